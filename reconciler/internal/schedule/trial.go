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
	// Ending is true while the nodes learn of the confirmation, or take the changes back.
	Ending bool
	// Left is the time until the first node takes a change back.
	Left time.Duration
}

// TrialAllowance is how much later the deadlines of the earlier writes of a rollout are for each write that follows. It is
// more than twice what such a write usually takes, so the rest keeps the nodes apart when they take the change back.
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

// behindTrial keeps writers away from the time at which a node acts by itself, with no slot. Only the changes that join a
// trial may start during it.
func (s State) behindTrial(w work.Work) string {
	switch t := s.Trial; {
	case !t.Running, w.Repair, s.health(w) == Broken:
		return ""
	case !w.StaticPod():
		return "a change of the control plane is on trial, and has to be confirmed or taken back first"
	case t.Ending:
		return "the trial of an earlier change is ending"
	case t.Left < 0:
		return "a node has yet to take back a change whose trial is over. Look for a node that is held or down"
	case t.Left < TrialAllowance(w.Component, s.Rollout)*2/3:
		return "a change that is on trial reaches its deadline before another write could end"
	}
	return ""
}
