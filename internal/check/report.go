package check

import (
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
)

// State is how a check has ended.
type State string

// The states. What could not be tried is never Passed.
const (
	Passed     State = "Passed"
	Failed     State = "Failed"
	NotChecked State = "NotChecked"
)

// Finding is one thing that a check has tried.
type Finding struct {
	Check string `json:"check"`
	// Subject is what should be true, such as "a Job gets its Pod". It is the same from one run to the next.
	Subject string `json:"subject"`
	State   State  `json:"state"`
	// Why is empty if it has passed.
	Why string `json:"why,omitempty"`
	// NoVerdict is true if it has failed only in that its result, which comes from elsewhere, did not arrive.
	NoVerdict bool `json:"noVerdict,omitempty"`
}

// Report is the result of one run.
type Report struct {
	Findings []Finding `json:"findings"`
	// Slowest is the longest time that something took to pass.
	Slowest time.Duration `json:"slowest,omitempty"`
	// Leader is who held the lease of a controller manager or a scheduler that was about to be changed.
	Leader string `json:"leader,omitempty"`
	// token was issued during the run, for the next run to try. It is a credential, so it is never stored or shown.
	token authenticationv1.TokenRequestStatus
}

// Add notes that a subject has passed, or has failed with an error.
func (r *Report) Add(check, subject string, err error) {
	f := Finding{Check: check, Subject: subject, State: Passed}
	if err != nil {
		f.State = Failed
		f.Why = err.Error()
	}
	r.Findings = append(r.Findings, f)
}

// Skip notes that a subject could not be checked.
func (r *Report) Skip(check, subject, why string) {
	r.Findings = append(r.Findings, Finding{Check: check, Subject: subject, State: NotChecked, Why: why})
}

// Miss notes that the verdict on a subject has not arrived.
func (r *Report) Miss(check, subject, why string) {
	r.Findings = append(r.Findings, Finding{Check: check, Subject: subject, State: Failed, Why: why, NoVerdict: true})
}

func (r Report) with(more Report) Report {
	r.Findings = slices.Concat(r.Findings, more.Findings)
	return r
}

// doubt takes back everything that has passed.
func (r *Report) doubt(why string) {
	for i, f := range r.Findings {
		if f.State == Passed {
			r.Findings[i].State = NotChecked
			r.Findings[i].Why = why
		}
	}
}

// Regressions returns what has failed in r, and had passed before. What had already failed does not count, even if
// something else of the same check is new.
func (r Report) Regressions(before Report) []Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool {
		return f.State != Failed || before.stateOf(f.Check, f.Subject) != Passed
	})
}

// State sums up one check. It has passed only if everything was tried and has passed.
func (r Report) State(check string) State {
	has := func(state State) bool {
		return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Check == check && f.State == state })
	}
	switch {
	case has(Failed):
		return Failed
	case has(NotChecked) || !has(Passed):
		return NotChecked
	}
	return Passed
}

// stateOf returns "" for a subject that was not there.
func (r Report) stateOf(check, subject string) State {
	if at := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.Check == check && f.Subject == subject }); at >= 0 {
		return r.Findings[at].State
	}
	return ""
}
