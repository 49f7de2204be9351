package operation

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
)

// keptOperations is how many finished Operations are kept with their groups and tasks.
const keptOperations = 10

// Tidy deletes old finished Operations. It also marks groups and tasks that belong to no Operation as Invalid.
func (all *Operations) Tidy(ctx context.Context) error {
	var errs []error
	finished := slices.DeleteFunc(slices.Clone(all.finished), func(o *v1alpha1.Operation) bool {
		return o.DeletionTimestamp != nil || o.Status.CompletionTime == nil || isAutomaticBackup(o)
	})
	slices.SortStableFunc(finished, func(a, b *v1alpha1.Operation) int {
		return a.Status.CompletionTime.Compare(b.Status.CompletionTime.Time)
	})
	for i, object := range finished {
		status := *object.Status.DeepCopy()
		old := i < len(finished)-keptOperations
		stays := applied(object) || all.upgradeForSpec() != nil && all.upgradeForSpec().Name == object.Name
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
		// This moves the conditions to the current generation, and adds any that an earlier release did not set.
		if ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); ready != nil {
			condition.ApplyPhase(&status.Conditions, object.Generation, status.Phase, ready.Message)
		}
		errs = append(errs, store(ctx, all.Client, object, &object.Status, status))
	}
	for _, child := range all.children() {
		errs = append(errs, all.rejectOrphan(ctx, child))
	}
	return errors.Join(errs...)
}

// applied reports whether an Operation was applied, which means that it may be in git. Such an Operation is never deleted,
// because the next sync from git would create it and run it again.
func applied(object *v1alpha1.Operation) bool {
	return object.Annotations[corev1.LastAppliedConfigAnnotation] != "" ||
		slices.ContainsFunc(object.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Operation == metav1.ManagedFieldsOperationApply
		})
}

// rejectOrphan marks a group or a task as Invalid if somebody created it directly, without an Operation.
func (all *Operations) rejectOrphan(ctx context.Context, child client.Object) error {
	var run *v1alpha1.Run
	switch child := child.(type) {
	case *v1alpha1.RuntimeTaskGroup:
		run = &child.Status.Run
	case *v1alpha1.RuntimeTask:
		run = &child.Status.Run
	}
	if run.Phase != "" || metav1.GetControllerOf(child) != nil || !all.mayWriteInThisPass() {
		return nil
	}
	run.Phase = v1alpha1.PhaseInvalid
	run.ObservedGeneration = child.GetGeneration()
	condition.ApplyPhase(&run.Conditions, run.ObservedGeneration, run.Phase,
		"this object will not run, because only groups and tasks that an Operation has created are run. "+
			"Put its commands into spec.custom.workflow of an Operation instead")
	if err := all.Client.Status().Update(ctx, child); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("update the status of %s %s: %w", kindOf(child), child.GetName(), err)
	}
	return nil
}
