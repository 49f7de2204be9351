package kubelets

import (
	"cmp"
	"fmt"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
)

// Pending calls found for each kubelet whose specs are not those last applied. No file is read, so what one has now
// is taken from its status and from kubelet-config.
func (all *Kubelets) Pending(found func(node string, change nodeconfiguration.Pending)) {
	for _, n := range all.nodes {
		if all.Excludes(n.object.Name) {
			continue
		}
		change := nodeconfiguration.Pending{Component: "kubelet"}
		applied, status := cmp.Or(n.status.AppliedRevision, kubelet.Values{}.Revision()), cmp.Or(n.config, &v1alpha1.NodeConfiguration{}).Status
		var has kubelet.Values
		if status.Kubelet.DesiredRevision == applied {
			has, _ = kubelet.Merge(status.Effective.Kubelet.Config) // status has only a valid one
		}
		if n.prepare(); n.invalid == nil && n.status.DesiredRevision == applied {
			continue
		}
		change.Name, change.Drift = n.change(), n.defaults.values().With(has).Drift(n.request.Config)
		switch err := cmp.Or(n.invalid, kubelet.CheckDrift(change.Drift)); {
		case err != nil:
			change.Refusal = fmt.Sprintf("%s is not changed: %v", n.step(), err)
		case len(change.Drift) == 0:
			continue
		case !n.spec().Kubelet.MayRestart(n.Config.Spec.Kubelet):
			change.Refusal = "that takes a restart, and spec.kubelet.allowRestart is not set"
		default:
			change.Restarts = 1
		}
		found(n.object.Name, change)
	}
}
