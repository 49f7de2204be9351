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

// StaticPodPath is the field that names the directory of the control plane's manifests. A spec may only set it to kubeadm's
// value.
const StaticPodPath = "staticPodPath"

// Schema describes a KubeletConfiguration.
var Schema = partial.Schema{
	Kind: "KubeletConfiguration",
	New:  func() runtime.Object { return &v1beta1.KubeletConfiguration{} },
	Refused: map[string]string{
		StaticPodPath:        "the control plane's manifests are in that directory",
		"staticPodURLHeader": "it may hold a secret, which would be visible in the status and in the kubelet-config ConfigMap",
	},
	// Accept kubeadm's own value, because users copy whole configurations that kubeadm wrote, and those always contain it.
	Accepted: map[string]string{StaticPodPath: strconv.Quote(kubeadm.Dir + "/manifests")},
}

// Effective returns the merged kubelet settings to show in a status. An invalid config is left out.
func Effective(cluster, node v1alpha1.Kubelet) v1alpha1.Kubelet {
	merged, _ := Schema.Merge(cluster.Config, node.Config) // The code that applies the config reports the error.
	shown := v1alpha1.Kubelet{Config: merged.Raw(), AllowRestart: cmp.Or(node.AllowRestart, cluster.AllowRestart)}
	shown.ApproveServingCertificates = cmp.Or(node.ApproveServingCertificates, cluster.ApproveServingCertificates)
	if node.Upgrade != (v1alpha1.KubeletUpgrade{}) || cluster.Upgrade != (v1alpha1.KubeletUpgrade{}) {
		shown.Upgrade = node.Upgrade.Over(cluster.Upgrade)
	}
	return shown
}

// Changed returns the names of the fields that differ between two kubelet settings.
func Changed(from, to v1alpha1.Kubelet) (fields []string) {
	fields = partial.Changed(from.Config, to.Config)
	if !ptr.Equal(from.AllowRestart, to.AllowRestart) {
		fields = append(fields, "allowRestart")
	}
	if !ptr.Equal(from.ApproveServingCertificates, to.ApproveServingCertificates) {
		fields = append(fields, "approveServingCertificates")
	}
	if digest.JSON(from.Upgrade) != digest.JSON(to.Upgrade) {
		fields = append(fields, "upgrade")
	}
	return fields
}
