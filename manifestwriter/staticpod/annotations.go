package staticpod

import (
	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
)

// The annotations that a write may leave in a manifest. Neither counts as drift.
const (
	// NonceAnnotation is changed to make the kubelet see a new Pod.
	NonceAnnotation = "kubeadm-operator.dev/nonce"
	// ReplacedAnnotation holds what patches and overridden node facts replaced, so that removing them can put it
	// back. It lives in the manifest so that it is written, copied and lost together with what it describes.
	ReplacedAnnotation = "kubeadm-operator.dev/replaced"
)

// SetAnnotation sets an annotation, or removes it if value is empty.
func SetAnnotation(pod *corev1.Pod, key, value string) {
	if value == "" {
		delete(pod.Annotations, key)
		return
	}
	if pod.Annotations == nil {
		pod.Annotations = map[string]string{}
	}
	pod.Annotations[key] = value
}

// Digest identifies what a manifest says. Its comments and layout do not count, nor do the nonce and the UID, which
// any write may change.
func Digest(pod *corev1.Pod) string {
	pod = pod.DeepCopy()
	pod.UID = ""
	SetAnnotation(pod, NonceAnnotation, "")
	return digest.JSON(pod)
}
