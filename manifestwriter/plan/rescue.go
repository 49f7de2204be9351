package plan

import (
	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
)

// RescuePodName is the name of the static pod that spec.rescue.enabled asks for.
const RescuePodName = "kubeadm-operator-rescue"

// RescueProgram is where the rescue pod keeps a copy of the operator's binary on its node.
const RescueProgram = effective.StateDir + "/bin/kubeadm-operator"

// StillFull begins the line that the rescue pod logs if etcd's data does not fit into the quota. No status can be stored then, so
// the plugin reads that line.
const StillFull = "etcd's data does not fit into its quota"

// RescueRequest is the part of a Request that concerns the rescue pod.
type RescueRequest struct {
	// Pod is the rescue pod, or nil if there should be none.
	Pod *corev1.Pod `json:"pod,omitempty"`
}

// RescueReport is what an inspection says about the rescue pod.
type RescueReport struct {
	v1alpha1.RescueStatus
	// Pod is the RescueDigest of the pod's manifest. Running is true if the pod of that manifest has started.
	Pod     string `json:"pod"`
	Running bool   `json:"running,omitempty"`
}

// RescueDigest identifies a rescue pod. It is empty if pod is nil.
func RescueDigest(pod *corev1.Pod) string {
	if pod == nil {
		return ""
	}
	return digest.JSON(pod.Spec)
}
