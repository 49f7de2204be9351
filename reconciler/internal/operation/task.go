package operation

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodejob"
)

type task struct {
	*operation
	object *v1alpha1.RuntimeTask
	status v1alpha1.RuntimeTaskStatus
	node   string
	edited bool
	// stranded is true while its Job waits for a worker that is not Ready.
	stranded bool
}

// index is that of the first command which is not done.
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

// command returns the current one. An edit may have taken it away.
func (t *task) command() v1alpha1.Command {
	if t.done() {
		return v1alpha1.Command{}
	}
	return t.object.Spec.Commands[t.index()]
}

// state returns the status of the current command, or nil if that has not been reached.
func (t *task) state() *v1alpha1.CommandStatus {
	if t.index() == len(t.status.Commands) {
		return nil
	}
	return &t.status.Commands[t.index()]
}

func (t *task) say(format string, args ...any) {
	t.state().Message = plan.Shorten(fmt.Sprintf(format, args...), 4096)
}

func (t *task) end(phase v1alpha1.Phase, format string, args ...any) {
	t.say(format, args...)
	t.state().CompletionTime = t.now()
	t.state().Phase, t.Moved = phase, true
}

func (t *task) succeed(format string, args ...any) { t.end(v1alpha1.PhaseSucceeded, format, args...) }
func (t *task) fail(format string, args ...any)    { t.end(v1alpha1.PhaseFailed, format, args...) }

// recover follows the user's answer to the current failure.
func (t *task) recover() {
	for _, r := range t.operation.object.Spec.Recovery {
		if !t.failed() || r.Task != t.object.Name || r.Attempt != t.status.Attempt {
			continue
		}
		if t.status.Attempt++; r.Action == v1alpha1.RecoverySkip {
			t.end(v1alpha1.PhaseSkipped, "skipped after it had failed: %s", t.state().Message)
		} else {
			*t.state() = v1alpha1.CommandStatus{Phase: v1alpha1.PhasePending}
		}
	}
}

// suspend has a command that the manager runs start afresh later, so that a pause does not count against its timeout.
func (t *task) suspend() {
	if c := t.state(); c != nil && c.Phase == v1alpha1.PhaseRunning && !inJob(*c) && t.command().Wait == nil {
		*c = v1alpha1.CommandStatus{Phase: v1alpha1.PhasePending}
	}
}

// dryRun is true for a task that only makes checks.
func (t *task) dryRun() bool { return t.operation.dryRun() || t.object.Spec.CheckOnly }

// dispensable is true for an upgrade's task on a worker, which may leave the cluster at any time.
func (t *task) dispensable() bool {
	return t.operation.object.Spec.Upgrade != nil && t.Node(t.node) == nil &&
		slices.ContainsFunc(t.object.Spec.Commands, func(c v1alpha1.Command) bool { return c.UpgradeKubelet != nil })
}

func (t *task) announce(message string) {
	condition.Announce(t.Events, t.object, condition.Finding{Reason: string(v1alpha1.PhaseRunning), Message: message})
}

// overdue reports whether the current command has had the time that a component has.
func (t *task) overdue() bool {
	return t.Now.Sub(t.state().StartTime.Time) >= t.schedule.Rollout.Timeout.Duration
}

// failIfRefused fails the command for an error that admission has given, and returns any other.
func (t *task) failIfRefused(err error) error {
	if nodejob.Denied(err) {
		t.fail("%v", err)
		return nil
	}
	return err
}

// step does what can be done for the current command without waiting.
func (t *task) step(ctx context.Context) error {
	if t.state() == nil {
		t.status.Commands = append(t.status.Commands, v1alpha1.CommandStatus{Phase: v1alpha1.PhasePending})
	}
	c, command := t.state(), t.command()
	if c.StartTime == nil {
		c.StartTime = t.now()
	}
	switch {
	case inJob(*c):
		return nil
	case c.Phase == v1alpha1.PhasePending && !needsControlPlane(command): // that it has begun is stored first, so that an abort can tell what it may have done
		c.Phase, t.Moved = v1alpha1.PhaseRunning, true
		return nil
	case command.Wait != nil:
		t.wait(command.Wait)
		return nil
	}
	node := &corev1.Node{}
	switch err := t.Client.Get(ctx, client.ObjectKey{Name: t.node}, node); {
	case t.dispensable() && (apierrors.IsNotFound(err) || t.Excludes(t.node)):
		t.end(v1alpha1.PhaseSkipped, "the node is gone, or in spec.rollout.excludeNodes")
	case apierrors.IsNotFound(err):
		t.fail("the Node is gone")
	case err != nil:
		return fmt.Errorf("read Node %s: %w", t.node, err)
	case command.UpgradeComponent != nil, command.UpgradeKubelet != nil:
		return t.upgrade(ctx, node)
	case needsControlPlane(command):
		return t.runOnControlPlane(ctx, node)
	case command.Preflight != nil:
		return t.preflight(ctx, node, command.Preflight)
	case command.Drain != nil && t.operation.object.Spec.Upgrade != nil:
		return t.drainForUpgrade(ctx, node)
	case command.Drain != nil:
		return t.drain(ctx, node, command.Drain)
	case command.Uncordon != nil:
		return t.uncordon(ctx, node)
	default:
		t.fail("it cannot be run")
	}
	return nil
}

func (t *task) wait(w *v1alpha1.WaitCommand) {
	switch {
	case t.dryRun():
		t.succeed("would wait for %s", w.Duration.Duration)
	case t.Now.Sub(t.state().StartTime.Time) >= w.Duration.Duration:
		t.succeed("waited for %s", w.Duration.Duration)
	default:
		t.say("waiting for %s", w.Duration.Duration)
	}
}

func (t *task) preflight(ctx context.Context, node *corev1.Node, command *v1alpha1.PreflightCommand) error {
	switch controlPlane := t.Node(t.node) != nil; {
	case !nodeconfiguration.Ready(node):
		t.fail("the node is not Ready")
	case controlPlane && !t.passes(t.unwell(node), ""):
	case command.Upgrade != nil:
		return t.preflightUpgrade(ctx, *command.Upgrade)
	case controlPlane:
		t.succeed("the node is Ready, and each of its components could be restarted")
	default:
		t.succeed("the node is Ready")
	}
	return nil
}

// passes is for a check, which waits only for what is still settling, and no longer than a component may take.
func (t *task) passes(why string, prefix string) bool {
	switch {
	case why == "":
		return true
	case t.schedule.Settling(t.node) && !t.overdue():
		t.say("%s", why)
	default:
		t.fail("%s%s", prefix, why)
	}
	return false
}
