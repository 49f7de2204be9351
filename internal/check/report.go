package check

import "slices"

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
}

// Report is the result of one run.
type Report struct {
	Findings []Finding `json:"findings"`
	// token was issued during the run, for the next run to try. It is a credential, so it is never stored or shown.
	token string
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
