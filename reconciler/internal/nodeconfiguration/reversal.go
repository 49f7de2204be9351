package nodeconfiguration

import (
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// If someone puts a node on hold in the middle of a rollout, or undoes the change there by hand, they have probably seen the
// change do harm. So the change must not continue to the other nodes.

// differencesOf returns a digest of each difference, so that the node record stores no value that may be secret.
func differencesOf(drift []v1alpha1.Drift) (digests []string) {
	for _, d := range drift[:min(len(drift), maxDrift)] {
		digests = append(digests, digest.JSON(d))
	}
	return digests
}

// isAhead reports whether the node has received a change to the cluster's spec that another node does not have yet.
func (n *Node) isAhead(a *assessment, shared Shared) bool {
	attempt, tried := n.status.Component(a.Name).LastAttempt, n.record.of(a.Name).Tried
	if attempt == nil || attempt.Outcome != v1alpha1.OutcomeApplied || attempt.Revision != a.Revision || tried == nil ||
		tried.Cluster != a.clusterRevision {
		return false
	}
	return slices.ContainsFunc(shared.included(), func(other *Node) bool {
		status, itsTried := other.status.Component(a.Name), other.record.of(a.Name).Tried
		return other != n && status != nil && status.AppliedRevision != status.DesiredRevision &&
			(itsTried == nil || itsTried.Cluster != a.clusterRevision)
	})
}

// noticeReversal counts a change as rolled back if a hand edit has restored an earlier value while the rollout is in progress.
func (n *Node) noticeReversal(a *assessment, shared Shared) {
	if !n.Known() || !a.handEdited || n.trial(a.Name).Failed() || !n.isAhead(a, shared) {
		return
	}
	tried := n.record.of(a.Name).Tried
	reversed := slices.DeleteFunc(slices.Clone(a.drift), func(d v1alpha1.Drift) bool {
		return !slices.Contains(tried.Differences, digest.JSON(d))
	})
	if len(reversed) > 0 {
		message := "the change (" + plan.Shorten(effective.Describe(reversed), 1000) + ") was undone on the node, either by hand, or " +
			"because the node rebooted before it could store that the change had worked"
		n.failAfterwards(a.Name, v1alpha1.OutcomeRolledBack, message)
	}
}

// failAfterwards changes the outcome of the last attempt from Applied to a failure.
func (n *Node) failAfterwards(component v1alpha1.Component, outcome v1alpha1.Outcome, message string) {
	attempt, remembered := n.status.Component(component).LastAttempt, n.record.of(component)
	attempt.Outcome = outcome
	attempt.Message = message
	remembered.Probation = nil
	if remembered.Tried != nil && remembered.Tried.Job == attempt.Job {
		remembered.Tried.Failed = true
	}
	n.announcements = append(n.announcements, n.outcomeFinding(component, attempt))
}

// included returns the control-plane nodes that are not in spec.rollout.excludeNodes.
func (s Shared) included() []*Node {
	return slices.DeleteFunc(slices.Clone(s.Nodes), func(n *Node) bool {
		return slices.Contains(s.Config.Spec.Rollout.ExcludeNodes, n.Object.Name)
	})
}
