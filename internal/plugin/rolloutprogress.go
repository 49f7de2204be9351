package plugin

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// movingReasons are the reasons with which a rollout continues without waiting for a person or for a window.
var movingReasons = []string{
	v1alpha1.ReasonInspecting, v1alpha1.ReasonRehearsing, v1alpha1.ReasonWriting, v1alpha1.ReasonProbation,
	v1alpha1.ReasonStarting, v1alpha1.ReasonQueued, v1alpha1.ReasonWaitingAtGate,
}

// rolloutProgress counts one step for each component on each node. The rollout began when the cluster stopped being
// Ready. The last write to each component is the measurement, also if it belongs to an earlier rollout.
// It returns nil if no change is left.
func (o *state) rolloutProgress(reason string, now time.Time) *progress {
	ready := meta.FindStatusCondition(o.Cluster.Status.Conditions, v1alpha1.ConditionReady)
	if ready == nil || ready.Status == metav1.ConditionTrue {
		return nil
	}
	rollout := o.Cluster.Spec.Rollout
	needsUser := rollout.Paused || rollout.Mode != v1alpha1.ModeAuto || !slices.Contains(movingReasons, reason)
	began := ready.LastTransitionTime.Time
	previousEnd := began
	done := 0
	var remaining, finished []step
	for node, c := range o.rolloutTargets() {
		attempt := c.LastAttempt
		applied := isChange(attempt) && attempt.Outcome == v1alpha1.OutcomeApplied && attempt.CompletionTime != nil
		if applied {
			finished = append(finished, step{kind: stepKind(node, c), start: attempt.StartTime.Time, end: attempt.CompletionTime.Time})
		}
		switch {
		case isWriting(c) && isChange(attempt):
			remaining = slices.Insert(remaining, 0, step{kind: stepKind(node, c), start: attempt.StartTime.Time})
		case o.excludes(node.Name):
		case c.Change != "":
			remaining = append(remaining, step{kind: stepKind(node, c)})
			needsUser = needsUser || node.Spec.Paused
		case applied && attempt.CompletionTime.After(began):
			done++
			previousEnd = later(previousEnd, attempt.CompletionTime.Time)
		}
	}
	if len(remaining) == 0 {
		return nil
	}
	p := &progress{Step: done + 1, Steps: done + len(remaining)}
	if !needsUser && rollout.MaxUnavailableWorkers == nil { // The estimate assumes that one step follows another.
		measured := measurements{}
		measured.add(finished)
		p.SecondsLeft = measured.secondsLeft(remaining, previousEnd, now)
	}
	return p
}

// isChange is false for a rollback and for the renewal of a token. An attempt from an earlier release has no purpose.
func isChange(attempt *v1alpha1.Attempt) bool {
	return attempt != nil && (attempt.Purpose == v1alpha1.PurposeChange || attempt.Purpose == "")
}

func stepKind(node v1alpha1.NodeConfiguration, c v1alpha1.ComponentStatus) string {
	if node.Name == v1alpha1.ProxyDaemonSetNode { // This replaces the pods on all nodes, so it takes longer than one static pod.
		return node.Name
	}
	return string(c.Name)
}
