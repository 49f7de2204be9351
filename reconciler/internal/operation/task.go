package operation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/command"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// noNode is stored as the Node's UID if the Node no longer existed when its task began.
const noNode = "gone"

type task struct {
	*operation
	object *v1alpha1.RuntimeTask
	status v1alpha1.RuntimeTaskStatus
	node   string
	edited bool
	// joined is true if the task's node joined the cluster after the Operation's tasks were created.
	joined bool
	// workerDown is true while the task's Job waits for a worker that is not Ready.
	workerDown bool
}

// index returns the index of the first command that has neither succeeded nor been skipped.
func (t *task) index() int {
	if at := slices.IndexFunc(t.status.Commands, func(c v1alpha1.CommandStatus) bool {
		return c.Phase != v1alpha1.PhaseSucceeded && c.Phase != v1alpha1.PhaseSkipped
	}); at >= 0 {
		return at
	}
	return len(t.status.Commands)
}

func (t *task) begun() bool  { return len(t.status.Commands) > 0 }
func (t *task) done() bool   { return t.index() >= len(t.object.Spec.Commands) }
func (t *task) failed() bool { return t.state() != nil && t.state().Phase == v1alpha1.PhaseFailed }

func (t *task) skippedAny() bool {
	return slices.ContainsFunc(t.status.Commands, func(c v1alpha1.CommandStatus) bool { return c.Phase == v1alpha1.PhaseSkipped })
}

// command returns the current command. It is empty if no command is left, which can also happen if somebody edits the task.
func (t *task) command() v1alpha1.Command {
	if t.done() {
		return v1alpha1.Command{}
	}
	return t.object.Spec.Commands[t.index()]
}

// state returns the status of the current command, or nil if that command has not started.
func (t *task) state() *v1alpha1.CommandStatus {
	if t.index() == len(t.status.Commands) {
		return nil
	}
	return &t.status.Commands[t.index()]
}

// recover retries or skips the failed command, if the Operation's spec.recovery has an entry for this attempt.
func (t *task) recover() {
	for _, r := range t.operation.object.Spec.Recovery {
		if !t.failed() || r.Task != t.object.Name || r.Attempt != t.status.Attempt {
			continue
		}
		t.status.Attempt++
		if r.Action == v1alpha1.RecoverySkip {
			t.current().End(v1alpha1.PhaseSkipped, "skipped after it had failed: %s", t.state().Message)
		} else {
			*t.state() = v1alpha1.CommandStatus{Phase: v1alpha1.PhasePending}
		}
	}
}

// suspend resets a command that runs in the manager, so that it starts from the beginning later. That way a pause does not count
// against the command's timeout.
func (t *task) suspend() {
	if c := t.state(); c != nil && c.Phase == v1alpha1.PhaseRunning && !inJob(*c) && !t.row().OnlyWaits {
		*c = v1alpha1.CommandStatus{Phase: v1alpha1.PhasePending}
	}
}

// dryRun is true for a task that only makes checks.
func (t *task) dryRun() bool { return t.operation.dryRun() || t.object.Spec.CheckOnly }

// commandIsDry is true if the current command only says what it would do.
func (t *task) commandIsDry() bool { return t.dryRun() && !t.row().AlsoInDryRun }

// nodeMayLeave reports whether this task is skipped, instead of failing, if its node leaves the cluster. That is so for a worker
// in an upgrade, and for a node that joined after the Operation had begun.
func (t *task) nodeMayLeave() bool {
	return t.Node(t.node) == nil && (t.joined || t.kubeletRelease(t.object.Spec.TaskTemplate) != "")
}

// losesNothingWithNode reports whether a change of an authority skips this task if its Node has been deleted, as an autoscaler does
// with workers. A control-plane node also has other tasks, which fail, because its etcd member may still be running.
func (t *task) losesNothingWithNode() bool {
	return t.operation.object.Spec.ChangesAuthority() && !slices.ContainsFunc(t.object.Spec.Commands, func(c v1alpha1.Command) bool {
		return c.ChangeAuthority == nil || !slices.Contains(stepsOfWorkers, c.ChangeAuthority.Step)
	})
}

// current returns the current command as a command.Step. The command must already have a status.
func (t *task) current() *command.Step {
	s := &command.Step{
		Cluster: t.Cluster, Row: t.row(), Command: t.command(), Status: t.state(), NodeName: t.node,
		Operation: t.operation.object, Task: t.object, TaskStatus: &t.status, DryRun: t.commandIsDry(),
		API: t.api, Schedule: t.schedule, ProposeJob: t.proposeJob, WayBack: t.lastBackup,
		Automatic: isAutomaticBackup(t.operation.object), NeededBackups: t.neededBackups(), Restore: t.restore, ApprovalValue: t.approvalValue,
		KubeletPath: t.kubeletPath, CheckNode: t.CheckNode, Authority: sync.OnceValue(t.authority),
	}
	if next := t.index() + 1; next < len(t.object.Spec.Commands) {
		s.Next = t.object.Spec.Commands[next]
	}
	return s
}

func (t *task) row() command.Row { return command.For(t.command()) }

// step does what can be done for the current command without waiting.
func (t *task) step(ctx context.Context) error {
	if t.state() == nil {
		t.status.Commands = append(t.status.Commands, v1alpha1.CommandStatus{Phase: v1alpha1.PhasePending})
	}
	s := t.current()
	if s.Status.StartTime == nil || work.InFuture(s.Status.StartTime.Time, t.Now.Add(workerRetry)) {
		s.Status.StartTime = t.Timestamp()
	}
	switch {
	case inJob(*s.Status):
		return nil
	case s.Status.Phase == v1alpha1.PhasePending && !s.Row.ControlPlaneOnly:
		// First store that the command has begun, so that after an abort it is known what the command may have changed.
		s.Status.Phase = v1alpha1.PhaseRunning
		t.Moved = true
		return nil
	case s.Row.OnlyWaits:
		return s.Row.Run(s, ctx, nil)
	}
	if err := t.RereadWorker(ctx, t.node); err != nil { // The worker may have just been paused.
		return err
	}
	node := &corev1.Node{}
	err := t.Reader.Get(ctx, client.ObjectKey{Name: t.node}, node)
	if client.IgnoreNotFound(err) == nil {
		t.status.NodeUID = cmp.Or(t.status.NodeUID, node.UID, noNode)
	}
	switch {
	case t.nodeMayLeave() && (apierrors.IsNotFound(err) || t.Excludes(t.node)):
		s.End(v1alpha1.PhaseSkipped, "skipped, because the node was deleted or is in spec.rollout.excludeNodes")
	case apierrors.IsNotFound(err) && t.losesNothingWithNode():
		s.End(v1alpha1.PhaseSkipped, "skipped, because the node was deleted")
	case apierrors.IsNotFound(err) && t.rotates():
		s.Fail("the Node no longer exists. Remove its etcd member, if it still has one. %s", t.howToStartAgain())
	case apierrors.IsNotFound(err):
		s.Fail("the Node no longer exists")
	case err != nil:
		return fmt.Errorf("read Node %s: %w", t.node, err)
	case t.joined && !nodeconfiguration.Ready(node) && !s.Overdue():
		s.Say("waiting for the node, which has just joined, to become Ready")
	case s.Row.ControlPlaneOnly && t.Node(t.node) == nil:
		s.Fail("the node is no longer a control-plane node")
	default:
		return s.Row.Run(s, ctx, node)
	}
	return nil
}
