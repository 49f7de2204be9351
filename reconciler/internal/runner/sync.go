package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodejob"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// Sync deletes the Jobs, pods and requests that this pass has not asked for, and only then creates the missing Jobs. That way a
// finished writer is deleted before the next one is created.
func (r *Runner) Sync(ctx context.Context) error {
	for name, job := range r.jobs {
		if r.frozen[job.NodeUID] {
			r.wanted[name] = nil
		}
	}
	if err := r.releaseSlots(ctx); err != nil {
		return err
	}
	if err := r.prune(ctx); err != nil {
		return fmt.Errorf("delete the Jobs that are no longer needed: %w", err)
	}
	maps.DeleteFunc(r.refusals, func(name string, _ error) bool {
		_, wanted := r.wanted[name]
		return !wanted
	})
	err := r.startWriters(ctx)
	var missing []client.Object
	for _, name := range slices.Sorted(maps.Keys(r.wanted)) {
		if object := r.wanted[name]; object != nil && !r.jobs[name].exists() {
			missing = append(missing, object)
		}
	}
	r.create(ctx, missing)
	return err
}

// CreatePods creates the pod directly for each Job that has been without one for longer than patience. The Job controller is part
// of the controller manager, which may be the component that the Job has to repair.
func (r *Runner) CreatePods(ctx context.Context, patience time.Duration) {
	var missing []client.Object
	for _, name := range slices.Sorted(maps.Keys(r.jobs)) {
		job := r.jobs[name]
		if job.object == nil || job.object.DeletionTimestamp != nil || slices.ContainsFunc(job.pods, alive) ||
			r.now.Sub(job.Requested) < patience {
			continue
		}
		owner := metav1.NewControllerRef(job.object, batchv1.SchemeGroupVersion.WithKind("Job"))
		owner.BlockOwnerDeletion = nil // Setting this would need permission to update Jobs.
		pod := &corev1.Pod{ObjectMeta: job.object.Spec.Template.ObjectMeta, Spec: job.object.Spec.Template.Spec}
		pod.Namespace = job.object.Namespace
		pod.Name = job.Name
		pod.OwnerReferences = []metav1.OwnerReference{*owner}
		if at := slices.IndexFunc(job.pods, func(p *corev1.Pod) bool { return p.Name == pod.Name }); at < 0 {
			missing = append(missing, pod)
		} else if r.now.Sub(job.pods[at].CreationTimestamp.Time) > time.Minute {
			// Replace a failed pod at most once a minute, so that a kubelet that rejects it is not flooded.
			_ = r.remove(ctx, job.pods[at]) // If this fails, the next pass tries again.
		}
	}
	r.create(ctx, missing)
}

// create records each error instead of returning it. Admission may deny every pod, or hang, and the pass has to continue so that
// the status can report that. All objects share one time limit. The control plane's writer goes first, and then the other writers.
func (r *Runner) create(ctx context.Context, objects []client.Object) {
	ctx, cancel := context.WithTimeout(ctx, nodejob.AdmissionTimeout)
	defer cancel()
	type creation struct {
		object client.Object
		err    error
	}
	var rounds [3][]*creation
	for _, object := range objects {
		round := 2
		if r.slots.slotOfJob(object.GetName()) == observe.ControlPlaneSlot {
			round = 0
		} else if object.GetLabels()[nodejob.KindLabel] == nodejob.KindWriter {
			round = 1
		}
		rounds[round] = append(rounds[round], &creation{object: object})
	}
	var created atomic.Int32
	for _, round := range rounds {
		_ = work.Each(ctx, r.Parallel, round, func(ctx context.Context, c *creation) error {
			c.err = client.IgnoreAlreadyExists(r.client.Create(ctx, c.object))
			if c.err == nil {
				created.Add(1)
			} else if ctx.Err() != nil {
				c.err = errAdmissionHangs
			}
			return nil
		})
		for _, c := range round {
			delete(r.refusals, c.object.GetName())
			// If many objects were created, the time was only too short for all of them, and the next pass continues.
			if c.err != nil && (!errors.Is(c.err, errAdmissionHangs) || created.Load() < work.ParallelRequests) {
				r.refusals[c.object.GetName()] = c.err
			}
		}
	}
}

var errAdmissionHangs = fmt.Errorf("the API server did not create the Job or its pod within %s. "+
	"Check whether an admission webhook is not responding", nodejob.AdmissionTimeout)

// prune deletes each Job with its pods, because the garbage collector may be unavailable, and then its request.
func (r *Runner) prune(ctx context.Context) error {
	unwanted := map[string][]client.Object{}
	for name, job := range r.jobs {
		if job.object != nil {
			unwanted[name] = append(unwanted[name], job.object)
		}
		for _, pod := range job.pods {
			unwanted[name] = append(unwanted[name], pod)
		}
	}
	for name, request := range r.requests {
		unwanted[name] = append(unwanted[name], request)
	}
	for name := range r.wanted {
		delete(unwanted, name)
	}
	return work.Each(ctx, r.Parallel, slices.Sorted(maps.Keys(unwanted)), func(ctx context.Context, name string) (err error) {
		for _, object := range unwanted[name] {
			err = errors.Join(err, r.remove(ctx, object))
		}
		return err
	})
}

func (r *Runner) remove(ctx context.Context, object client.Object) error {
	if object.GetDeletionTimestamp() != nil {
		return nil
	}
	return client.IgnoreNotFound(r.client.Delete(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground)))
}
