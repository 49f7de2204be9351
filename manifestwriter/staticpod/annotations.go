package staticpod

import (
	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
)

// The annotations that a write may leave in a manifest. Neither counts as drift.
const (
	// NonceAnnotation is changed to make the kubelet see a new Pod.
	NonceAnnotation = "kubeadm-operator.dev/nonce"
	// ReplacedAnnotation holds the values that patches and overridden node facts replaced, so that they can be restored when the
	// patch or override is removed. It is stored in the manifest so that it is always written, copied and deleted together with
	// the settings that it describes.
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

// Digest returns the digest of a manifest's Pod. Comments and layout do not affect it. Neither do the nonce and the fields
// that ClearUID removes, because any write may change those.
func Digest(pod *corev1.Pod) string {
	pod = pod.DeepCopy()
	ClearUID(pod)
	SetAnnotation(pod, NonceAnnotation, "")
	return digest.JSON(pod)
}

// ClearUID removes a Pod's UID, and the grace period that a writer sets together with it for a moment.
func ClearUID(pod *corev1.Pod) {
	if pod.UID != "" {
		pod.UID = ""
		pod.DeletionGracePeriodSeconds = nil
	}
}
