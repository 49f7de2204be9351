package operation

import (
	"cmp"
	"fmt"
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
)

// A step that cannot be undone needs an approval in every mode. The approval has to quote a value that status shows only while the
// Operation is waiting for it.

// isIrreversible reports whether the task is such a step.
func (t *task) isIrreversible() bool {
	return t.startsRestore() || t.rotates() && t.isIn(approvalGroup) ||
		!t.dryRun() && t.repairsMember() && slices.ContainsFunc(t.object.Spec.Commands, changesMembers)
}

// approvalValue cannot be known before the last check has ended. It differs for an Operation that is created again with the same
// spec.
func (o *operation) approvalValue() string {
	parts := []string{string(o.object.UID)}
	for t := range o.allTasks() {
		if t.isIrreversible() {
			continue
		}
		for _, c := range t.status.Commands {
			parts = append(parts, c.Job, cmp.Or(c.Backup, &v1alpha1.CommandBackup{}).Digest)
		}
	}
	return digest.Of(parts...)
}

// approval returns the entry in spec.approvals that lets an irreversible task start. One entry covers all tasks of a restore.
func (t *task) approval() v1alpha1.TaskApproval {
	name := t.object.Name
	if t.startsRestore() {
		name = taskName(t.operation.object.Name+"."+restoreGroup, t.restore().Coordinator())
	}
	return v1alpha1.TaskApproval{Task: name, Value: t.approvalValue()}
}

func (t *task) approved() bool {
	spec := t.operation.object.Spec
	if t.isIrreversible() {
		return slices.Contains(spec.Approvals, t.approval())
	}
	// Earlier releases ended rewriteSecrets after its first task, so a script approves only that one.
	followsRewrite := spec.RewriteSecrets != nil && t.command().DefragmentEtcd != nil
	return spec.Mode != v1alpha1.ModeControlled || t.dryRun() || followsRewrite || t.goesBack() ||
		slices.Contains(spec.Approvals, v1alpha1.TaskApproval{Task: t.object.Name})
}

// howToApprove ends the message of an irreversible task that is waiting.
func (t *task) howToApprove() string {
	approval := t.approval()
	return fmt.Sprintf("To go ahead, run `kubectl kubeadm operation approve %s`, or add {task: %s, value: %q} to the Operation's spec.approvals",
		t.operation.object.Name, approval.Task, approval.Value)
}

// isUnstoppable reports whether a restore pod is carrying the Operation out. Nothing in the API can stop it then.
func (o *operation) isUnstoppable() bool {
	spec := o.object.Spec
	return (spec.RestoreEtcd != nil || spec.ReplaceEtcdMember != nil) && o.findTask(func(t *task) bool {
		c := t.state()
		return c != nil && c.Phase == v1alpha1.PhaseRunning && c.NodeUID != "" && t.isIrreversible() &&
			(spec.RestoreEtcd == nil || t.node == o.restore().Coordinator())
	}) != nil
}
