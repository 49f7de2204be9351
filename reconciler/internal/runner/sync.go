package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodejob"
)

// Sync deletes the Jobs, pods and plans that have not been asked for in this pass, and only then creates the missing
// Jobs. So a finished writer is gone before the next one is created.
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
		return fmt.Errorf("prune the Jobs: %w", err)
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

// CreatePods creates the pod of each Job that has had none for that long. The Job controller is part of the controller
// manager, which may be the very thing to repair.
func (r *Runner) CreatePods(ctx context.Context, patience time.Duration) {
	var missing []client.Object
	for _, name := range slices.Sorted(maps.Keys(r.jobs)) {
		job := r.jobs[name]
		if job.object == nil || job.object.DeletionTimestamp != nil || slices.ContainsFunc(job.pods, alive) || r.now.Sub(job.Requested) < patience {
			continue
		}
		owner := metav1.NewControllerRef(job.object, batchv1.SchemeGroupVersion.WithKind("Job"))
		owner.BlockOwnerDeletion = nil // which would take the right to update Jobs
		pod := &corev1.Pod{ObjectMeta: job.object.Spec.Template.ObjectMeta, Spec: job.object.Spec.Template.Spec}
		pod.Namespace = job.object.Namespace
		pod.Name = job.Name
		pod.OwnerReferences = []metav1.OwnerReference{*owner}
		if at := slices.IndexFunc(job.pods, func(p *corev1.Pod) bool { return p.Name == pod.Name }); at < 0 {
			missing = append(missing, pod)
		} else if r.now.Sub(job.pods[at].CreationTimestamp.Time) > time.Minute { // so as not to flood a kubelet that rejects it
			_ = r.remove(ctx, job.pods[at]) // the next pass tries again
		}
	}
	r.create(ctx, missing)
}

// create notes each failure instead of returning it. Admission may refuse every pod, or hang, and the loop has to go on
// so that status can say so. All objects share one time limit, and writers go first.
func (r *Runner) create(ctx context.Context, objects []client.Object) {
	ctx, cancel := context.WithTimeout(ctx, nodejob.AdmissionTimeout)
	defer cancel()
	for _, writers := range []bool{true, false} {
		for _, object := range objects {
			if (object.GetLabels()[nodejob.KindLabel] == nodejob.KindWriter) != writers {
				continue
			}
			delete(r.refusals, object.GetName())
			err := client.IgnoreAlreadyExists(r.client.Create(ctx, object))
			if err != nil && ctx.Err() != nil {
				err = errAdmissionHangs
			}
			if err != nil {
				r.refusals[object.GetName()] = err
			}
		}
	}
}

var errAdmissionHangs = fmt.Errorf("the API server did not create it or its pod within %s: check whether an admission webhook hangs", nodejob.AdmissionTimeout)

func (r *Runner) prune(ctx context.Context) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(r.jobs)) {
		job := r.jobs[name]
		if _, wanted := r.wanted[name]; wanted {
			continue
		}
		if job.object != nil {
			errs = append(errs, r.remove(ctx, job.object))
		}
		for _, pod := range job.pods { // the garbage collector may be away too
			errs = append(errs, r.remove(ctx, pod))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.plans)) {
		if _, wanted := r.wanted[name]; !wanted {
			errs = append(errs, r.remove(ctx, r.plans[name]))
		}
	}
	return errors.Join(errs...)
}

func (r *Runner) remove(ctx context.Context, object client.Object) error {
	if object.GetDeletionTimestamp() != nil {
		return nil
	}
	return client.IgnoreNotFound(r.client.Delete(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground)))
}
