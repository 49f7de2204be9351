package operation

import (
	"slices"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
)

// renewalMargin is how long a certificate has to outlast the next opening for its renewal to wait. Other work may go first then.
const renewalMargin = time.Hour

// waitsForWindow reports whether spec.rollout.windows hold a task back. They apply to upgrades and to automatic renewals.
func (t *task) waitsForWindow() bool {
	if t.Window.Closed == "" || t.dryRun() || t.mustGoOn() {
		return false
	}
	if t.operation.object.Spec.Upgrade != nil {
		return true
	}
	_, automatic := autoRenewTime(t.operation.object)
	return automatic && !t.Window.Opens.IsZero() && !t.certificateExpiresBy(t.Window.Opens.Add(renewalMargin))
}

// mustGoOn is true for a task that has begun, so that no node stays drained until the next window. The exception is a
// command on the control plane whose Job has yet to start, since that may have waited at a gate for days. A retry goes
// on too, because it may be a repair.
func (t *task) mustGoOn() bool {
	beforeJob := t.row().ControlPlaneOnly && (t.state() == nil || t.state().Phase == v1alpha1.PhasePending)
	return t.begun() && (!beforeJob || t.status.Attempt > 1)
}

// certificateExpiresBy looks at every node, because a renewal takes the nodes in order.
func (all *Operations) certificateExpiresBy(deadline time.Time) bool {
	return slices.ContainsFunc(all.Nodes, func(n *nodeconfiguration.Node) bool {
		return !all.Excludes(n.Object.Name) && slices.ContainsFunc(n.Certificates(), func(c pki.Certificate) bool {
			return c.Renewable() && c.Expires.Before(deadline)
		})
	})
}

// awaitsWindow reports whether the Operation would go on now if a window were open.
func (o *operation) awaitsWindow() bool {
	due, unapproved := o.turn()
	return o.status.Seal != "" && o.stop() == "" && len(due)+len(unapproved) == 0
}
