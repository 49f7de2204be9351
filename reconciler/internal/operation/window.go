package operation

import (
	"slices"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
)

// An automatic renewal waits for the next window only if every certificate is still valid for renewalMargin after that window
// opens. The margin is needed because other work may go first when the window opens.
const renewalMargin = time.Hour

// waitsForWindow reports whether a task has to wait for spec.rollout.windows. Windows apply to upgrades, and to automatic
// renewals and defragmentations.
func (t *task) waitsForWindow() bool {
	if t.Window.Closed == "" || t.dryRun() || t.mustContinue() {
		return false
	}
	if _, defragments := madeAt(autoDefragmentName, t.operation.object); defragments || t.operation.object.Spec.Upgrade != nil {
		return true
	}
	_, automatic := autoRenewTime(t.operation.object)
	return automatic && !t.Window.Opens.IsZero() && !t.certificateExpiresBy(t.Window.Opens.Add(renewalMargin))
}

// mustContinue reports whether a task continues outside a window. A task that has begun does, so that no node stays drained until
// the next window. The exception is a control-plane command whose Job has not started, because that command may have waited for a
// precondition for days. A retry always continues, because it may be a repair.
func (t *task) mustContinue() bool {
	beforeJob := t.row().ControlPlaneOnly && (t.state() == nil || t.state().Phase == v1alpha1.PhasePending)
	return t.begun() && (!beforeJob || t.status.Attempt > 1)
}

// certificateExpiresBy reports whether a renewable certificate expires before the deadline. It looks at every node, because a
// renewal goes through the nodes in order, so a later node has to wait for the earlier ones.
func (all *Operations) certificateExpiresBy(deadline time.Time) bool {
	return slices.ContainsFunc(all.Nodes, func(n *nodeconfiguration.Node) bool {
		return !all.Excludes(n.Object.Name) && slices.ContainsFunc(n.Certificates(), func(c pki.Certificate) bool {
			return c.Renewable() && c.Expires.Before(deadline)
		})
	})
}

// awaitsWindow reports whether the Operation would continue now if a window were open.
func (o *operation) awaitsWindow() bool {
	due, unapproved := o.nextTasks()
	return o.status.Seal != "" && o.stop() == "" && len(due)+len(unapproved) == 0 && o.waveBlocked() == ""
}
