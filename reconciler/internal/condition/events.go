package condition

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// Announce makes an Event of a finding: a warning, if it is a caution or makes an object Degraded.
func Announce(recorder events.EventRecorder, object runtime.Object, f Finding) {
	const noteLimit = 1024
	kind := corev1.EventTypeNormal
	if slices.Contains(degraded, f.Reason) || f.Reason == v1alpha1.ReasonCaution {
		kind = corev1.EventTypeWarning
	}
	recorder.Eventf(object, nil, kind, f.Reason, "Reconcile", "%s", plan.Shorten(f.Message, noteLimit))
}
