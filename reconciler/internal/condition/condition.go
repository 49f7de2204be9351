// Package condition turns the reasons why an object is not Ready into its conditions, in the same way for every kind.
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

// Finding is one reason why an object is not Ready. Its message names the node, the component, the cause and what to do.
type Finding struct {
	Reason, Message string
}

// Sync says whether the manifests match the specs.
type Sync struct {
	Status metav1.ConditionStatus
	Finding
}

// InSync is the Sync for when every manifest matches the specs.
var InSync = Sync{metav1.ConditionTrue, Finding{v1alpha1.ReasonConverged, "every manifest matches the specs"}}

// Drifted returns the Sync of a subject that differs from the specs. reported is true for a hand edit that the drift
// policy leaves in place.
func Drifted(subject string, drift []v1alpha1.Drift, reported bool) Sync {
	if reported {
		message := subject + " was edited by hand (" + effective.Describe(drift) + "). " +
			"The edit stays in place because spec.rollout.driftPolicy is Report"
		return Sync{metav1.ConditionFalse, Finding{v1alpha1.ReasonDriftReported, message}}
	}
	message := subject + " differs from the specs (" + effective.Describe(drift) + ")"
	return Sync{metav1.ConditionFalse, Finding{v1alpha1.ReasonDrifted, message}}
}

// And combines two Syncs. The result is False if either is False, and otherwise Unknown if either is Unknown.
func (s Sync) And(other Sync) Sync {
	if s.Status == metav1.ConditionFalse || other.Status == metav1.ConditionTrue ||
		s.Status == metav1.ConditionUnknown && other.Status == metav1.ConditionUnknown {
		return s
	}
	return other
}

// Report holds everything that is needed to set one object's conditions.
type Report struct {
	Findings []Finding
	Sync     Sync
}

// Ready reports whether nothing is left to do or to wait for.
func (r Report) Ready() bool { return len(r.Findings) == 0 }

// And combines two reports.
func (r Report) And(other Report) Report {
	return Report{Findings: append(slices.Clip(r.Findings), other.Findings...), Sync: r.Sync.And(other.Sync)}
}

// Has reports whether any finding has the given reason.
func (r Report) Has(reason string) bool { return r.first([]string{reason}) != nil }

// Headline returns the finding that matters most, or nil if there is none.
func (r Report) Headline() *Finding {
	if r.Ready() {
		return nil
	}
	headline := cmp.Or(r.first(degraded), r.first(progressing), &r.Findings[0])
	if headline.Reason == v1alpha1.ReasonWaitingAtGate {
		// One node may be waiting for another whose change has been stopped. That wait does not end by itself.
		return cmp.Or(r.first([]string{v1alpha1.ReasonStopped}), headline)
	}
	return headline
}

// Apply sets Ready, Progressing, Degraded, Stalled and InSync. ready is the message of Ready if there are no findings.
func (r Report) Apply(conditions *[]metav1.Condition, generation int64, ready string) {
	converged := Finding{v1alpha1.ReasonConverged, ready}
	if r.Sync.Status == metav1.ConditionFalse {
		converged = r.Sync.Finding
	}
	r.Summarise(conditions, generation, converged)
	Set(conditions, generation, v1alpha1.ConditionInSync, r.Sync.Status, r.Sync.Finding)
}

// Summarise sets Ready, Progressing, Degraded and Stalled. If there are no findings, Ready gets the reason and the
// message of converged.
func (r Report) Summarise(conditions *[]metav1.Condition, generation int64, converged Finding) {
	if why := r.Headline(); why != nil {
		Set(conditions, generation, v1alpha1.ConditionReady, metav1.ConditionFalse, *why)
	} else {
		Set(conditions, generation, v1alpha1.ConditionReady, metav1.ConditionTrue, converged)
	}
	setIfFound(conditions, generation, v1alpha1.ConditionProgressing, r.first(progressing))
	setIfFound(conditions, generation, v1alpha1.ConditionDegraded, r.first(degraded))
	setIfFound(conditions, generation, v1alpha1.ConditionStalled, r.first(stalled))
}

// ApplyPhase sets Ready, Progressing, Degraded and Stalled for an Operation, a group or a task.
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
	if slices.Contains(stalled, why.Reason) {
		found[v1alpha1.ConditionStalled] = &why
	}
	Set(conditions, generation, v1alpha1.ConditionReady, ready, why)
	for _, kind := range []string{v1alpha1.ConditionProgressing, v1alpha1.ConditionDegraded, v1alpha1.ConditionStalled} {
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

// Unknown returns the Report of an object whose state is not known. why says why not.
func Unknown(why Finding) Report {
	return Report{Findings: []Finding{why}, Sync: Sync{metav1.ConditionUnknown, why}}
}

// Set sets one condition. Its transition time changes only when its status changes.
func Set(conditions *[]metav1.Condition, generation int64, kind string, status metav1.ConditionStatus, why Finding) {
	meta.SetStatusCondition(conditions, metav1.Condition{
		Type: kind, Status: status, ObservedGeneration: generation, Reason: why.Reason, Message: plan.Shorten(why.Message, 4096),
	})
}
