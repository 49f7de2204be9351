package schedule

import (
	"time"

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
func TrialAllowance(component v1alpha1.Component) time.Duration {
	if component.CarriesAPI() {
		return 3 * time.Minute
	}
	return 90 * time.Second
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
	case t.Left < TrialAllowance(w.Component)*2/3:
		return "the deadline of a change that is on trial is too near for another write. If that deadline has passed, look for a node that is held or down"
	}
	return ""
}
