package work

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
)

// Attempt is work that has a Job, or is about to get one. The attempt of a writer is stored in the status of its
// NodeConfiguration or its RuntimeTask before the Job is created.
type Attempt struct {
	Step
	Purpose Purpose
	Job     string
	NodeUID types.UID
	// OnWorker is true for a node that has no control plane.
	OnWorker bool
	// InWave is true for a writer that may run beside the writers on other workers.
	InWave bool
	// Limit is how long the manager waits for the Job's result. It does not apply to a writer, which is never given up.
	Limit time.Duration
}

// Next returns the status of the attempt that follows last, which may be nil.
func Next(last *v1alpha1.Attempt, purpose Purpose, revision string, policy v1alpha1.Rollout, now time.Time) *v1alpha1.Attempt {
	next := &v1alpha1.Attempt{
		Number: 1, Purpose: v1alpha1.Purpose(purpose), Revision: revision, Retry: policy.Retry, StartTime: metav1.NewTime(now),
	}
	if last != nil {
		next.Number = last.Number + 1
	}
	if last != nil && last.Revision == revision && last.Retry == policy.Retry && last.MissedVerdicts < mostMissedVerdicts {
		next.MissedVerdicts = last.MissedVerdicts
	}
	return next
}

// Open reports whether there is an attempt that has no result yet.
func Open(status *v1alpha1.Attempt) bool { return status != nil && status.Outcome == "" }

// PurposeOf returns the purpose of a stored attempt. Earlier releases stored none.
func PurposeOf(status *v1alpha1.Attempt) Purpose { return cmp.Or(Purpose(status.Purpose), Change) }

// Conclude ends an attempt with its result.
func Conclude(status *v1alpha1.Attempt, result *plan.Result, now time.Time) {
	status.Outcome = result.Outcome
	status.Message = plan.Shorten(result.Message, 4096)
	status.Checks = result.Checks
	status.CompletionTime = new(metav1.NewTime(now))
	if result.Outcome == v1alpha1.OutcomeApplied {
		status.MissedVerdicts = 0
	}
	if !MissedVerdict(result) {
		return
	}
	status.MissedVerdicts++
	status.Superseded = status.MissedVerdicts < mostMissedVerdicts
	status.Message = fmt.Sprintf("%s. This was attempt %d of %d", plan.Shorten(result.Message, 4000), status.MissedVerdicts, mostMissedVerdicts)
}

// mostMissedVerdicts is how many times a revision is tried if it keeps being rolled back because a check result did not
// arrive.
const mostMissedVerdicts = 3

// MissedVerdict reports whether a change was rolled back only because the result of a check did not arrive.
func MissedVerdict(result *plan.Result) bool {
	return result.Outcome == v1alpha1.OutcomeRolledBack && result.Checks != nil && len(result.Checks.NoVerdict) > 0 &&
		len(result.Checks.Failed) == 0
}

// FailedChecks returns the checks that caused an attempt to be rolled back.
func FailedChecks(status *v1alpha1.Attempt) []v1alpha1.CheckNote {
	if status.Checks == nil {
		return nil
	}
	return slices.Concat(status.Checks.Failed, status.Checks.NoVerdict)
}

// WaivedSince reports whether the user has waived every check that an attempt failed. The change is then tried again, without
// a new value in spec.rollout.retry.
func WaivedSince(status *v1alpha1.Attempt, waived []string) bool {
	failed := FailedChecks(status)
	return len(failed) > 0 && !slices.ContainsFunc(failed, func(note v1alpha1.CheckNote) bool { return !slices.Contains(waived, note.Name) })
}

// Failed reports whether an outcome keeps its revision from being tried again until the user asks. Unknown counts, because the
// lost result may have been a failure.
func Failed(outcome v1alpha1.Outcome) bool {
	return slices.Contains([]v1alpha1.Outcome{
		v1alpha1.OutcomeRefused, v1alpha1.OutcomeRolledBack, v1alpha1.OutcomeFailed, v1alpha1.OutcomeUnknown,
	}, outcome)
}

// Stops reports whether there is a failed attempt that still stops the rollout.
func Stops(status *v1alpha1.Attempt) bool {
	return status != nil && Failed(status.Outcome) && !status.Superseded
}

var outcomeWords = map[v1alpha1.Outcome]string{
	v1alpha1.OutcomeApplied:    "was changed",
	v1alpha1.OutcomeUnchanged:  "needed no change",
	v1alpha1.OutcomeStale:      "will be compared with the spec again",
	v1alpha1.OutcomeHeld:       "was not changed, because the node is on hold",
	v1alpha1.OutcomeRefused:    "was not changed",
	v1alpha1.OutcomeRolledBack: "was rolled back",
	v1alpha1.OutcomeFailed:     "failed and could not be restored",
	v1alpha1.OutcomeUnknown:    "may or may not have been changed",
}

// EndsAWrite reports whether the outcome is one that a writer can return.
func EndsAWrite(outcome v1alpha1.Outcome) bool { return outcomeWords[outcome] != "" }

// HowToRetry says what to do after a change has failed. field is the block of the spec that the change came from.
func HowToRetry(field string) string {
	return "Change spec." + field + ", or fix the cause and try again with `kubectl kubeadm rollout retry`, " +
		"which sets spec.rollout.retry to a new value"
}

// Outcome describes how an attempt ended. field is the block of the spec that the change came from.
func Outcome(step Step, field string, status *v1alpha1.Attempt) condition.Finding {
	message := fmt.Sprintf("%s %s: %s", step, outcomeWords[status.Outcome], status.Message)
	if Stops(status) {
		message += ". " + HowToRetry(field)
	}
	return condition.Finding{Reason: string(status.Outcome), Message: message}
}
