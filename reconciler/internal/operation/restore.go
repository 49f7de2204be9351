package operation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/command"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
)

// The groups of a restore whose nodes matter to the others. The coordinator is the node of fetchGroup.
const (
	fetchGroup   = "verify"
	checkGroup   = "check-nodes"
	backupGroup  = "backup"
	restoreGroup = "restore"
)

func restoreStep(step v1alpha1.RestoreStep) v1alpha1.Command {
	return v1alpha1.Command{RestoreEtcd: &v1alpha1.RestoreEtcdCommand{Step: step}}
}

// restoreWorkflow starts the followers' restore pods first. They do nothing until the coordinator's pod has stopped its node.
func (o *operation) restoreWorkflow() []v1alpha1.WorkflowGroup {
	controlPlane := onControlPlane(v1alpha1.NodeSelector{})
	checks := []v1alpha1.WorkflowGroup{
		serial(fetchGroup, controlPlane, v1alpha1.NodeFilterHead, restoreStep(v1alpha1.RestoreFetch)),
		checking(checkGroup, controlPlane, restoreStep(v1alpha1.RestoreCheck)),
	}
	if o.dryRun() {
		return checks
	}
	return append(checks,
		serial(backupGroup, controlPlane, v1alpha1.NodeFilterHead, backupCommand),
		serial("prepare", controlPlane, v1alpha1.NodeFilterTail, restoreStep(v1alpha1.RestoreStart)),
		serial(restoreGroup, controlPlane, v1alpha1.NodeFilterHead, restoreStep(v1alpha1.RestoreStart)))
}

// coordinatorFirst drops the nodes that are gone, and puts the coordinator first. That is a node that has the backup, if one does.
func (o *operation) coordinatorFirst(names []string) []string {
	wanted := o.object.Spec.RestoreEtcd
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(wanted.GoneNodes, name) })
	if chosen := o.nodesOf(fetchGroup); len(chosen) > 0 {
		return append(slices.Clip(chosen), slices.DeleteFunc(names, func(name string) bool { return name == chosen[0] })...)
	}
	return o.preferring(names, func(n *nodeconfiguration.Node) bool {
		return slices.ContainsFunc(n.Inspection().Backups, func(b v1alpha1.Backup) bool { return b.Name == wanted.Backup })
	})
}

func (o *operation) nodesOf(group string) []string {
	if g := o.groups[o.object.Name+"."+group]; g != nil && metav1.IsControlledBy(g, o.object) {
		return g.Status.Nodes
	}
	return nil
}

// startsRestore reports whether the task starts a restore pod, which cannot be undone.
func (t *task) startsRestore() bool {
	return t.operation.object.Spec.RestoreEtcd != nil && slices.ContainsFunc(t.object.Spec.Commands, func(c v1alpha1.Command) bool {
		return c.RestoreEtcd != nil && c.RestoreEtcd.Step == v1alpha1.RestoreStart
	})
}

// restore gathers what the tasks of a restore have settled.
func (o *operation) restore() command.Restore {
	found := command.Restore{Nodes: slices.Clone(o.nodesOf(fetchGroup))}
	for _, name := range o.nodesOf(checkGroup) {
		if !slices.Contains(found.Nodes, name) {
			found.Nodes = append(found.Nodes, name)
		}
	}
	for t := range o.allTasks() {
		for _, c := range t.status.Commands {
			switch {
			case t.startsRestore():
				found.SkippedStart = found.SkippedStart || c.Phase == v1alpha1.PhaseSkipped
			case t.isIn(backupGroup):
				found.Safety = c.Backup
			case c.Backup != nil:
				found.Backup = c.Backup
			}
		}
	}
	found.ID = o.approvalValue()
	return found
}

// restoreWarning says what a restore will lose.
func (o *operation) restoreWarning() string {
	restore := o.restore()
	b := cmp.Or(restore.Backup, &v1alpha1.CommandBackup{})
	sentences := []string{fmt.Sprintf("the restore is waiting for your approval. It replaces all of the cluster's data with backup %s. "+
		"Everything that was created, changed or deleted after %s will be lost, and pods that are not in the backup will be stopped",
		b.Name, b.Time.UTC().Format(time.RFC3339))}
	if !b.Verified {
		sentences = append(sentences, "That backup has NOT passed its verification")
	}
	if safety := restore.Safety; safety != nil && safety.Verified {
		sentences = append(sentences, fmt.Sprintf("Backup %s on %s has the cluster as it was %s later",
			safety.Name, restore.Coordinator(), duration.HumanDuration(safety.Time.Sub(b.Time.Time))))
	} else {
		sentences = append(sentences, "There is NO verified backup of the present data")
	}
	if n := o.Node(restore.Coordinator()); n != nil {
		runs := kubeadm.ImageVersion(staticpod.Image(n.Inspection().Pods()[v1alpha1.ComponentAPIServer], string(v1alpha1.ComponentAPIServer)))
		if runs != b.KubernetesVersion {
			sentences = append(sentences, fmt.Sprintf("The control plane will return from version %s to %s, and the kubelets will not",
				runs, b.KubernetesVersion))
		}
	}
	for _, name := range restore.Nodes {
		if n := o.Node(name); n != nil && n.Object.CreationTimestamp.After(b.Time.Time) {
			sentences = append(sentences, name+" has joined since the backup, so you will have to give it its control-plane label and taint again")
		}
	}
	if gone := o.object.Spec.RestoreEtcd.GoneNodes; len(gone) > 0 {
		sentences = append(sentences, "These will no longer be members of etcd: "+strings.Join(gone, ", "))
	}
	return strings.Join(append(sentences, "The API will be down during the restore, and every kubelet and kube-proxy will be restarted"), ". ")
}

// ending is a final phase that an Operation gets because of a restore, whatever its tasks say.
type ending struct {
	phase   v1alpha1.Phase
	message string
}

// endingByRestore returns nil unless a restore has ended the Operation.
func (o *operation) endingByRestore() *ending {
	if o.CameBack(o.status.FirstRevision) {
		next := "It was ended, because the nodes have changed since then. Create a new Operation if you still need it"
		if o.object.Spec.BackupEtcd != nil {
			next = "Every backup contains the unfinished Operation that took it, so no action is needed"
		}
		return &ending{v1alpha1.PhaseAborted, "this Operation came back with a restore of etcd, as it was at the time of the backup. " + next}
	}
	wanted := o.object.Spec.RestoreEtcd
	if wanted == nil || o.dryRun() {
		return nil
	}
	for _, r := range o.Restores() {
		if r.Outcome == plan.Restored && r.Operation == o.object.Name && r.Backup == wanted.Backup {
			return &ending{v1alpha1.PhaseSucceeded, fmt.Sprintf("an Operation with this name has already restored backup %s, at %s, so nothing "+
				"was done. To restore that backup once more, create an Operation with another name", r.Backup, r.Time.Format(time.RFC3339))}
		}
	}
	if restore := o.restore(); o.Node(restore.Coordinator()) != nil {
		for _, r := range o.Node(restore.Coordinator()).Inspection().Restores {
			if r.Outcome == plan.NotRestored && r.ID == restore.ID {
				return &ending{v1alpha1.PhaseAborted, fmt.Sprintf("the restore failed on %s, because %s. The cluster has its old data, "+
					"and nothing was lost. Fix the cause, then create a new Operation", restore.Coordinator(), r.Message)}
			}
		}
	}
	return nil
}

// runsDuringRestoreHold reports whether the Operation may run before the user has accepted a restore. Another restore may, because
// the user may have chosen the wrong backup.
func (o *operation) runsDuringRestoreHold() bool {
	return o.object.Spec.RestoreEtcd != nil || o.needsNoTurn() || o.object.Name == o.AfterRestoreOperation()
}

// neededBackups returns the backups that restores are waiting to use.
func (all *Operations) neededBackups() (names []string) {
	for _, o := range all.open {
		if wanted := o.object.Spec.RestoreEtcd; wanted != nil {
			names = append(names, wanted.Backup)
		}
	}
	return names
}

// RestartAfterRestore creates the Operation that restarts the workers' kubelets and kube-proxies. The restore pods have already
// done that on the control plane.
func (all *Operations) RestartAfterRestore(ctx context.Context) error {
	name := all.AfterRestoreOperation()
	if !all.JustRestored() || slices.ContainsFunc(all.objects(), func(o *v1alpha1.Operation) bool { return o.Name == name }) {
		return nil
	}
	selector, err := labels.Parse("!" + observe.RoleLabel)
	if err != nil {
		return err
	}
	if names, err := all.NodeNames(ctx, client.MatchingLabelsSelector{Selector: selector}); err != nil || len(names) == 0 {
		return err
	}
	group := serial("workers", workers(), v1alpha1.NodeFilterAll, restoreStep(v1alpha1.RestoreRestartServices))
	// The Jobs still run one at a time, but a worker that is down does not keep the others waiting.
	group.Strategy = v1alpha1.StrategyParallel
	group.MaxUnavailable = checksAtOnce
	return all.create(ctx, name, v1alpha1.OperationSpec{Custom: &v1alpha1.CustomOperation{Workflow: []v1alpha1.WorkflowGroup{group}}})
}
