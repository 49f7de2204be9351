package observe

import (
	"context"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodejob"
)

// SlotsName is the ConfigMap that holds the writer slots. It keeps two managers from each starting a writer. Package runner
// explains how.
const SlotsName = "writer-slots"

// The keys of the writer slots in that ConfigMap.
const (
	ControlPlaneSlot = "control-plane"
	WorkerSlot       = "workers"
)

// SlotHolders returns the state of each Job that holds a writer slot. The slot's value has a line for each, with the state, a space
// and the Job's name. Only the workers' slot ever has more than one line.
func SlotHolders(slots *corev1.ConfigMap, slot string) map[string]string {
	holders := map[string]string{}
	for line := range strings.Lines(slots.Data[slot]) {
		state, job, _ := strings.Cut(strings.TrimSpace(line), " ")
		holders[job] = state
	}
	return holders
}

// Jobs are the operator's own Jobs, with their pods and the Secrets that hold their requests.
type Jobs struct {
	// Slots has no resourceVersion if it does not exist yet.
	Slots *corev1.ConfigMap
	Jobs  []batchv1.Job
	Pods  []corev1.Pod
	Plans []corev1.Secret
}

// ReadJobs reads the writer slots before it lists anything. If the slots change later, that shows that the lists may be out of
// date.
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
			return Jobs{}, fmt.Errorf("list the operator's Jobs, pods and request Secrets: %w", err)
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

// writers returns the labels of each writer's Job and pod.
func (j Jobs) writers() (all []map[string]string) {
	for _, job := range j.Jobs {
		all = append(all, job.Labels)
	}
	for _, pod := range j.Pods {
		all = append(all, pod.Labels)
	}
	return slices.DeleteFunc(all, func(labels map[string]string) bool { return labels[nodejob.KindLabel] != nodejob.KindWriter })
}

// hasWriter reports whether a node has a writer's Job or pod.
func (j Jobs) hasWriter(node types.UID) bool {
	return slices.ContainsFunc(j.writers(), func(labels map[string]string) bool { return labels[nodejob.NodeUIDLabel] == string(node) })
}

// controlPlaneWriter returns the node whose writer holds the control plane's writer slot, or "".
func (j Jobs) controlPlaneWriter() types.UID {
	holders := SlotHolders(j.Slots, ControlPlaneSlot)
	for _, labels := range j.writers() {
		if holders[labels[nodejob.NameLabel]] != "" {
			return types.UID(labels[nodejob.NodeUIDLabel])
		}
	}
	return ""
}
