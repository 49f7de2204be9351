package sim

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/memapi"
)

// upgrades returns the upgrade Operations that are in one of those phases.
func (w *world) upgrades(phases ...v1alpha1.Phase) []*v1alpha1.Operation {
	return slices.DeleteFunc(slices.Collect(memapi.All[*v1alpha1.Operation](&w.api)), func(o *v1alpha1.Operation) bool {
		return o.Spec.Upgrade == nil || !slices.Contains(phases, o.Status.Phase)
	})
}

// joinDuringUpgrade adds a control-plane node that runs firstVersion. As with kubeadm, the join needs a healthy etcd. The new
// node gets no delivered files, so it does not join a cluster that encrypts its Secrets.
func (w *world) joinDuringUpgrade() {
	busy := func(n *node) bool { return n.worker || n.unhealthy() || len(n.writers()) > 0 || w.restoreHasBegun() }
	if len(w.nodes) < 2 || len(w.upgrades(v1alpha1.PhaseRunning)) == 0 || len(w.user.keys) > 0 || slices.ContainsFunc(w.nodes, busy) {
		return
	}
	// The new node would get the name and the address of the one that is gone, or the certificates of the first CAs.
	if len(w.gone) > 0 || w.changesAuthority() {
		return
	}
	n := w.addControlPlaneNode()
	n.joined = time.Now()
	n.boot()
	w.allowAllRepeats()
	w.user.acted = time.Now()
	w.note("user", "joins %s", n.name)
	w.count("user", "node joined during an upgrade")
}

// leftBehind returns the name of a node that still has its old kubelet, although it joined more than a minute before an upgrade
// succeeded with nothing skipped. It returns "" if there is no such node.
func (w *world) leftBehind() string {
	for _, o := range w.upgrades(v1alpha1.PhaseSucceeded) {
		complete := o.Spec.Mode != v1alpha1.ModeDryRun &&
			!strings.Contains(meta.FindStatusCondition(o.Status.Conditions, v1alpha1.ConditionReady).Message, "skipped")
		for _, n := range w.nodes {
			if complete && !n.joined.IsZero() && o.Status.CompletionTime.Sub(n.joined) > time.Minute && n.kubelet.version != nextVersion {
				return n.name
			}
		}
	}
	return ""
}
