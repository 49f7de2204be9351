package operation

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
)

// kept is how many finished Operations stay whole.
const kept = 10

// Tidy prunes finished Operations, and tells groups and tasks that belong to none that they will not run.
func (all *Operations) Tidy(ctx context.Context) error {
	var errs []error
	finished := slices.DeleteFunc(slices.Clone(all.finished), func(o *v1alpha1.Operation) bool { return o.DeletionTimestamp != nil || o.Status.CompletionTime == nil })
	slices.SortStableFunc(finished, func(a, b *v1alpha1.Operation) int {
		return a.Status.CompletionTime.Compare(b.Status.CompletionTime.Time)
	})
	for i, object := range finished {
		status, old := *object.Status.DeepCopy(), i < len(finished)-kept
		stays := applied(object) || all.floorOperation() != nil && all.floorOperation().Name == object.Name
		if old && (len(status.Groups) > 0 || !stays) {
			if err := all.removeChildren(ctx, object.Name); err != nil {
				return err
			}
			status.Groups = nil
		}
		if old && !stays {
			errs = append(errs, client.IgnoreNotFound(all.Client.Delete(ctx, object, client.Preconditions{UID: &object.UID})))
			continue
		}
		status.ObservedGeneration = object.Generation
		for i := range status.Conditions {
			status.Conditions[i].ObservedGeneration = object.Generation
		}
		errs = append(errs, store(ctx, all.Client, object, &object.Status, status))
	}
	for _, child := range all.children() {
		errs = append(errs, all.disown(ctx, child))
	}
	return errors.Join(errs...)
}

// applied is true for an Operation that may be in git. It is left there, or the next sync would run it again.
func applied(object *v1alpha1.Operation) bool {
	return object.Annotations[corev1.LastAppliedConfigAnnotation] != "" ||
		slices.ContainsFunc(object.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Operation == metav1.ManagedFieldsOperationApply
		})
}

// disown marks a child that somebody made by hand.
func (all *Operations) disown(ctx context.Context, child client.Object) error {
	var run *v1alpha1.Run
	switch child := child.(type) {
	case *v1alpha1.RuntimeTaskGroup:
		run = &child.Status.Run
	case *v1alpha1.RuntimeTask:
		run = &child.Status.Run
	}
	if run.Phase != "" || metav1.GetControllerOf(child) != nil || !all.mayDoChore() {
		return nil
	}
	run.Phase = v1alpha1.PhaseInvalid
	run.ObservedGeneration = child.GetGeneration()
	condition.ApplyPhase(&run.Conditions, run.ObservedGeneration, run.Phase, "only what an Operation has laid down runs: put this into the spec.custom.workflow of one")
	if err := all.Client.Status().Update(ctx, child); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("update the status of %s %s: %w", kindOf(child), child.GetName(), err)
	}
	return nil
}
