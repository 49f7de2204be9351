package schedule

import (
	"time"

	"k8s.io/utils/ptr"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// Trial is the state of the changes that are on trial.
type Trial struct {
	Running bool
	// Ending is true while the nodes are being told of the confirmation, or are rolling the changes back.
	Ending bool
	// Left is the time until the first node rolls a change back.
	Left time.Duration
}

// overdueTrial is longer than a node needs to roll a trial back, including its wait for the other API servers.
const overdueTrial = 5 * time.Minute

// TrialAllowance returns the time that one write adds to the trial deadlines of the writes before it in the same rollout. It
// is more than twice as long as such a write usually takes. The spare time keeps the nodes from rolling the change back at the
// same moment.
func TrialAllowance(component v1alpha1.Component, policy v1alpha1.Rollout) time.Duration {
	const usualMinReady, customChecks = 5, 6 * time.Minute
	allowance := 90 * time.Second
	if component.CarriesAPI() {
		allowance = 3 * time.Minute
	}
	if len(policy.CustomChecks) > 0 {
		allowance += customChecks
	}
	return allowance + 2*time.Duration(max(0, ptr.Deref(policy.MinReadySeconds, 0)-usualMinReady))*time.Second
}

// behindTrial keeps writers from running when a node may roll back a trial, which it does by itself and without a writer slot.
// During a trial, only repairs and the changes that become part of the trial may start.
func (s State) behindTrial(w work.Work) string {
	switch t := s.Trial; {
	case !t.Running, w.Repair, s.health(w) == Broken:
		return ""
	case w.RepairsMember && t.Left < -overdueTrial:
		// A node does not roll etcd back while the quorum depends on it, so the trial may be waiting for this very work.
		return ""
	case !w.StaticPod():
		return "a change to the control plane is on trial, and has to be confirmed or rolled back first. " +
			"To keep that change, run `kubectl kubeadm rollout confirm`"
	case t.Ending:
		return "the trial of an earlier change is ending, and the nodes have to keep or roll back that change first" + work.NoActionYet
	case t.Left < 0:
		return "the trial of an earlier change is over, but a node has not rolled that change back yet. " +
			"Check whether a control-plane node is on hold or down"
	case t.Left < TrialAllowance(w.Component, s.Rollout)*2/3:
		return "a change that is on trial would reach its deadline before this change could finish. " +
			"This change waits until that trial has been confirmed or rolled back"
	}
	return ""
}
