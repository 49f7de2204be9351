package check

import (
	"fmt"
	"slices"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// Results sums up each check of a change, for status. whyNotRun is given for a check that has no finding.
func (c Change) Results(before, after Report, whyNotRun string) *v1alpha1.CheckResults {
	names := slices.Clone(forChangeOf[c.Component])
	for _, own := range c.Custom {
		if !slices.Contains(names, own.Name) {
			names = append(names, own.Name)
		}
	}
	return SumUp(names, c.Waived, before, after, whyNotRun)
}

// SumUp is Results for the checks with those names.
func SumUp(names, waived []string, before, after Report, whyNotRun string) *v1alpha1.CheckResults {
	results := &v1alpha1.CheckResults{}
	regressions := after.Regressions(before)
	certain := slices.DeleteFunc(slices.Clone(regressions), func(f Finding) bool { return f.NoVerdict })
	for _, name := range names {
		note := func(findings []Finding, state State) (v1alpha1.CheckNote, bool) {
			at := slices.IndexFunc(findings, func(f Finding) bool { return f.Check == name && f.State == state })
			if at < 0 {
				return v1alpha1.CheckNote{}, false
			}
			return v1alpha1.CheckNote{Name: name, Message: findings[at].sentence()}, true
		}
		broken, isBroken := note(certain, Failed)
		missed, isMissed := note(regressions, Failed)
		failing, isFailing := note(after.Findings, Failed)
		unseen, isUnseen := note(after.Findings, NotChecked)
		switch {
		case slices.Contains(waived, name):
			results.NotChecked = append(results.NotChecked, v1alpha1.CheckNote{Name: name, Message: "spec.rollout.allowUnsafe waives it"})
		case isBroken:
			results.Failed = append(results.Failed, broken)
		case isMissed:
			results.NoVerdict = append(results.NoVerdict, missed)
		case isFailing:
			results.FailedBefore = append(results.FailedBefore, failing)
		case isUnseen:
			results.NotChecked = append(results.NotChecked, unseen)
		case after.State(name) == Passed:
			results.Passed = append(results.Passed, name)
		default:
			results.NotChecked = append(results.NotChecked, v1alpha1.CheckNote{Name: name, Message: whyNotRun})
		}
	}
	return results
}

func (f Finding) sentence() string {
	if f.State == NotChecked || f.NoVerdict {
		return fmt.Sprintf("it could not see whether %s: %s", f.Subject, f.Why)
	}
	return fmt.Sprintf("it expects that %s, but: %s", f.Subject, f.Why)
}

// Explain says what has stopped working after a change of the subject. If waivable is true, it also says how to let the
// change through.
func Explain(subject string, results *v1alpha1.CheckResults, change string, waivable bool) string {
	if len(results.Failed) == 0 {
		return explain(subject+" passed its probes, but it is not known whether the cluster still works", results.NoVerdict, "has no result", change, waivable)
	}
	return explain(subject+" passed its probes, but the cluster no longer works as it did", results.Failed, "has failed", change, waivable)
}

func explain(headline string, notes []v1alpha1.CheckNote, what, change string, waivable bool) string {
	const mostQuoted = 3 // The entries for allowUnsafe name the others.
	sentences := []string{headline}
	var names []string
	for i, note := range notes {
		if i < mostQuoted {
			sentences = append(sentences, fmt.Sprintf("The check %s %s: %s", note.Name, what, note.Message))
		}
		names = append(names, note.Name)
	}
	if more := len(names) - mostQuoted; more > 0 {
		sentences = append(sentences, fmt.Sprintf("%d more of the checks failed too", more))
	}
	if waivable {
		sentences = append(sentences, HowToWaive(change, names...))
	}
	return strings.Join(sentences, ". ")
}

// HowToWaive is the sentence that quotes the entries for allowUnsafe.
func HowToWaive(change string, names ...string) string {
	var waivers []string
	for _, name := range names {
		waivers = append(waivers, fmt.Sprintf("{guard: %s, check: %s, change: %q}", v1alpha1.GuardCheck, name, change))
	}
	return fmt.Sprintf("If you intend this, add %s to spec.rollout.allowUnsafe", strings.Join(waivers, " and "))
}

// Describe says in one line how the checks have ended, with the reasons for those that do not count against the change.
func Describe(results *v1alpha1.CheckResults) string {
	var parts []string
	if len(results.Passed) > 0 {
		parts = append(parts, "these passed: "+strings.Join(results.Passed, ", "))
	}
	add := func(notes []v1alpha1.CheckNote, what string) {
		for len(notes) > 0 {
			why := notes[0].Message
			var names []string
			for ; len(notes) > 0 && notes[0].Message == why; notes = notes[1:] {
				names = append(names, notes[0].Name)
			}
			parts = append(parts, fmt.Sprintf("%s: %s (%s)", what, strings.Join(names, ", "), why))
		}
	}
	add(results.FailedBefore, "failing, but did not pass before the change either")
	add(results.NotChecked, "not checked")
	return strings.Join(parts, "; ")
}
