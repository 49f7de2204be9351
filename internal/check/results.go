package check

import (
	"fmt"
	"slices"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// Results sums up each check of a change, for status. whyNotRun is given for a check that has no finding.
func (c Change) Results(before, after Report, whyNotRun string) *v1alpha1.CheckResults {
	results := &v1alpha1.CheckResults{}
	regressions := after.Regressions(before)
	for _, name := range forChangeOf[c.Component] {
		note := func(findings []Finding, state State) (v1alpha1.CheckNote, bool) {
			at := slices.IndexFunc(findings, func(f Finding) bool { return f.Check == name && f.State == state })
			if at < 0 {
				return v1alpha1.CheckNote{}, false
			}
			return v1alpha1.CheckNote{Name: name, Message: findings[at].sentence()}, true
		}
		broken, isBroken := note(regressions, Failed)
		failing, isFailing := note(after.Findings, Failed)
		unseen, isUnseen := note(after.Findings, NotChecked)
		switch {
		case !c.Needs(name):
			results.NotChecked = append(results.NotChecked, v1alpha1.CheckNote{Name: name, Message: "spec.rollout.allowUnsafe waives it"})
		case isBroken:
			results.Failed = append(results.Failed, broken)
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
	if f.State == NotChecked {
		return fmt.Sprintf("it could not see whether %s: %s", f.Subject, f.Why)
	}
	return fmt.Sprintf("it expects that %s, but: %s", f.Subject, f.Why)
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
