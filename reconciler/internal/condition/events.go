package condition

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// Announce makes an Event of a finding: a warning, if it is one that makes an object Degraded.
func Announce(recorder events.EventRecorder, object runtime.Object, f Finding) {
	const noteLimit = 1024
	kind := corev1.EventTypeNormal
	if slices.Contains(degraded, f.Reason) {
		kind = corev1.EventTypeWarning
	}
	recorder.Eventf(object, nil, kind, f.Reason, "Reconcile", "%s", plan.Shorten(f.Message, noteLimit))
}
