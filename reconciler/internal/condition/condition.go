// Package condition turns what stands between an object and Ready into its conditions, the same way for every kind.
package condition

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// Finding is one reason for not being Ready. Its message names the node, the component, the cause and what to do.
type Finding struct {
	Reason, Message string
}

// Each list is in the order in which an administrator wants to hear of them.
var (
	degraded = []string{
		v1alpha1.ReasonUnsupported,
		string(v1alpha1.OutcomeFailed), string(v1alpha1.OutcomeRolledBack), string(v1alpha1.OutcomeRefused), string(v1alpha1.OutcomeUnknown),
		v1alpha1.ReasonInvalidSpec, v1alpha1.ReasonMissingSource, v1alpha1.ReasonGuarded, v1alpha1.ReasonConflict, v1alpha1.ReasonNotOwned,
		v1alpha1.ReasonBlocked, v1alpha1.ReasonNodeNotReady, v1alpha1.ReasonUnhealthy,
		v1alpha1.ReasonUnmanaged, v1alpha1.ReasonCannotReissue, v1alpha1.ReasonUpgradeStopped, string(v1alpha1.PhaseInvalid), string(v1alpha1.PhaseAborted),
	}
	progressing = []string{
		v1alpha1.ReasonRetrying, v1alpha1.ReasonUpgrading, v1alpha1.ReasonWriting, v1alpha1.ReasonAwaitingConfirmation, v1alpha1.ReasonRehearsing, v1alpha1.ReasonProbation, v1alpha1.ReasonWaitingAtGate,
		v1alpha1.ReasonAwaitingApproval, v1alpha1.ReasonHeld, v1alpha1.ReasonPaused, v1alpha1.ReasonDryRun, v1alpha1.ReasonInspecting, v1alpha1.ReasonStarting, v1alpha1.ReasonQueued,
		v1alpha1.ReasonRestartNotAllowed, v1alpha1.ReasonOutsideWindow, v1alpha1.ReasonOnTrial,
	}
)

// Sync says whether manifests mean what the specs say.
type Sync struct {
	Status metav1.ConditionStatus
	Finding
}

// InSync is the Sync of manifests that all do.
var InSync = Sync{metav1.ConditionTrue, Finding{v1alpha1.ReasonConverged, "every manifest means what the specs say"}}

// Drifted is the Sync of something that differs from the specs. reported is for a hand edit that is to stay.
func Drifted(subject string, drift []v1alpha1.Drift, reported bool) Sync {
	if reported {
		return Sync{metav1.ConditionFalse, Finding{v1alpha1.ReasonDriftReported, subject + " was edited by hand, and spec.rollout.driftPolicy leaves it so (" + effective.Describe(drift) + ")"}}
	}
	return Sync{metav1.ConditionFalse, Finding{v1alpha1.ReasonDrifted, subject + " differs from the specs (" + effective.Describe(drift) + ")"}}
}

// And combines two answers: any drift makes the whole False, and otherwise any doubt makes it Unknown.
func (s Sync) And(other Sync) Sync {
	if s.Status == metav1.ConditionFalse || other.Status == metav1.ConditionTrue ||
		s.Status == metav1.ConditionUnknown && other.Status == metav1.ConditionUnknown {
		return s
	}
	return other
}

// Report is all that the conditions of one object are made from.
type Report struct {
	Findings []Finding
	Sync     Sync
}

// Ready reports whether nothing is left to do or to wait for.
func (r Report) Ready() bool { return len(r.Findings) == 0 }

// And adds up two reports.
func (r Report) And(other Report) Report {
	return Report{Findings: append(slices.Clip(r.Findings), other.Findings...), Sync: r.Sync.And(other.Sync)}
}

// Has reports whether a finding has that reason.
func (r Report) Has(reason string) bool { return r.first([]string{reason}) != nil }

// Headline returns the finding that matters most, or nil if there is none.
func (r Report) Headline() *Finding {
	if r.Ready() {
		return nil
	}
	return cmp.Or(r.first(degraded), r.first(progressing), &r.Findings[0])
}

// Apply sets Ready, Progressing, Degraded and InSync. ready is the message for when all is well.
func (r Report) Apply(conditions *[]metav1.Condition, generation int64, ready string) {
	well := Finding{v1alpha1.ReasonConverged, ready}
	if r.Sync.Status == metav1.ConditionFalse {
		well = r.Sync.Finding
	}
	r.Summarise(conditions, generation, well)
	Set(conditions, generation, v1alpha1.ConditionInSync, r.Sync.Status, r.Sync.Finding)
}

// Summarise sets Ready, Progressing and Degraded. well is for Ready if there is no finding.
func (r Report) Summarise(conditions *[]metav1.Condition, generation int64, well Finding) {
	if why := r.Headline(); why != nil {
		Set(conditions, generation, v1alpha1.ConditionReady, metav1.ConditionFalse, *why)
	} else {
		Set(conditions, generation, v1alpha1.ConditionReady, metav1.ConditionTrue, well)
	}
	setIfFound(conditions, generation, v1alpha1.ConditionProgressing, r.first(progressing))
	setIfFound(conditions, generation, v1alpha1.ConditionDegraded, r.first(degraded))
}

// ApplyPhase sets Ready, Progressing and Degraded for an operation, a group or a task.
func ApplyPhase(conditions *[]metav1.Condition, generation int64, phase v1alpha1.Phase, message string) {
	why := Finding{string(phase), message}
	ready, found := metav1.ConditionFalse, map[string]*Finding{}
	switch {
	case phase == v1alpha1.PhaseSucceeded:
		ready = metav1.ConditionTrue
	case slices.Contains(degraded, why.Reason):
		found[v1alpha1.ConditionDegraded] = &why
	default:
		found[v1alpha1.ConditionProgressing] = &why
	}
	Set(conditions, generation, v1alpha1.ConditionReady, ready, why)
	for _, kind := range []string{v1alpha1.ConditionProgressing, v1alpha1.ConditionDegraded} {
		setIfFound(conditions, generation, kind, found[kind])
	}
}

func setIfFound(conditions *[]metav1.Condition, generation int64, kind string, found *Finding) {
	if found == nil {
		Set(conditions, generation, kind, metav1.ConditionFalse, Finding{Reason: v1alpha1.ReasonAsExpected})
	} else {
		Set(conditions, generation, kind, metav1.ConditionTrue, *found)
	}
}

func (r Report) first(reasons []string) *Finding {
	for _, reason := range reasons {
		if at := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.Reason == reason }); at >= 0 {
			return &r.Findings[at]
		}
	}
	return nil
}

// Unknown is the Report of an object about which nothing is known, for one reason.
func Unknown(why Finding) Report {
	return Report{Findings: []Finding{why}, Sync: Sync{metav1.ConditionUnknown, why}}
}

// Set sets one condition. Its transition time moves only with its status.
func Set(conditions *[]metav1.Condition, generation int64, kind string, status metav1.ConditionStatus, why Finding) {
	meta.SetStatusCondition(conditions, metav1.Condition{
		Type: kind, Status: status, ObservedGeneration: generation, Reason: why.Reason, Message: plan.Shorten(why.Message, 4096),
	})
}
