// Package kubelet merges kubelet settings, and edits the files that kubeadm keeps for a kubelet. It does no I/O.
package kubelet

import (
	"cmp"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kubelet/config/v1beta1"
	"k8s.io/utils/ptr"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/partial"
)

// StaticPodPath is the field that says where the control plane runs from. A spec can only repeat kubeadm's value.
const StaticPodPath = "staticPodPath"

// Schema is that of a KubeletConfiguration.
var Schema = partial.Schema{
	Kind: "KubeletConfiguration",
	New:  func() runtime.Object { return &v1beta1.KubeletConfiguration{} },
	Refused: map[string]string{
		StaticPodPath:        "the control plane runs from there",
		"staticPodURLHeader": "it may hold a secret, which status and kubelet-config would show",
	},
	// Any copy of a whole configuration that kubeadm wrote has this.
	Accepted: map[string]string{StaticPodPath: strconv.Quote(kubeadm.Dir + "/manifests")},
}

// Effective returns the block for a status. A config that is not valid is left out.
func Effective(cluster, node v1alpha1.Kubelet) v1alpha1.Kubelet {
	merged, _ := Schema.Merge(cluster.Config, node.Config) // whoever acts on it says why
	shown := v1alpha1.Kubelet{Config: merged.Raw(), AllowRestart: cmp.Or(node.AllowRestart, cluster.AllowRestart)}
	if node.Upgrade != (v1alpha1.KubeletUpgrade{}) || cluster.Upgrade != (v1alpha1.KubeletUpgrade{}) {
		shown.Upgrade = node.Upgrade.Over(cluster.Upgrade)
	}
	return shown
}

// Changed names the fields in which two blocks differ.
func Changed(from, to v1alpha1.Kubelet) (fields []string) {
	fields = partial.Changed(from.Config, to.Config)
	if !ptr.Equal(from.AllowRestart, to.AllowRestart) {
		fields = append(fields, "allowRestart")
	}
	if digest.JSON(from.Upgrade) != digest.JSON(to.Upgrade) {
		fields = append(fields, "upgrade")
	}
	return fields
}
