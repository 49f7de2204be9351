package observe

import (
	"context"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodejob"
)

// SlotsName is the ConfigMap that keeps two managers from starting two writers. Package runner says how.
const SlotsName = "writer-slots"

// Jobs are the operator's own, with their pods and their plans.
type Jobs struct {
	// Slots has no resourceVersion if it does not exist yet.
	Slots *corev1.ConfigMap
	Jobs  []batchv1.Job
	Pods  []corev1.Pod
	Plans []corev1.Secret
}

// ReadJobs reads the slots first, so that a later change of them tells that the lists may be out of date.
func ReadJobs(ctx context.Context, r client.Reader, namespace string) (Jobs, error) {
	slots, err := ReadSlots(ctx, r, namespace)
	if err != nil {
		return Jobs{}, err
	}
	var jobs batchv1.JobList
	var pods corev1.PodList
	var plans corev1.SecretList
	for _, list := range []client.ObjectList{&jobs, &pods, &plans} {
		if err := r.List(ctx, list, client.InNamespace(namespace), client.HasLabels{nodejob.KindLabel}); err != nil {
			return Jobs{}, fmt.Errorf("list the Jobs: %w", err)
		}
	}
	return Jobs{Slots: slots, Jobs: jobs.Items, Pods: pods.Items, Plans: plans.Items}, nil
}

// ReadSlots returns an empty ConfigMap if there is none.
func ReadSlots(ctx context.Context, r client.Reader, namespace string) (*corev1.ConfigMap, error) {
	stored := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: SlotsName}}
	if err := r.Get(ctx, client.ObjectKeyFromObject(stored), stored); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read ConfigMap %s: %w", SlotsName, err)
	}
	return stored, nil
}

// hasWriter reports whether a node has a writer's Job or pod.
func (j Jobs) hasWriter(node types.UID) bool {
	writes := func(labels map[string]string) bool {
		return labels[nodejob.KindLabel] == nodejob.KindWriter && labels[nodejob.NodeUIDLabel] == string(node)
	}
	return slices.ContainsFunc(j.Jobs, func(job batchv1.Job) bool { return writes(job.Labels) }) ||
		slices.ContainsFunc(j.Pods, func(pod corev1.Pod) bool { return writes(pod.Labels) })
}
