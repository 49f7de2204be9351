package operation

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/rehearsal"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// needsControlPlane is true for a command that works on the files of a control-plane node.
func needsControlPlane(c v1alpha1.Command) bool {
	part, _ := upgrading(c)
	return c.RenewCertificates != nil || c.RestartComponent != nil || c.SnapshotEtcd != nil || c.RewriteSecrets != nil || part.Component() != ""
}

func inJob(c v1alpha1.CommandStatus) bool { return c.Phase == v1alpha1.PhaseRunning && c.Job != "" }

// runOnControlPlane is for the commands that need nothing but their Job.
func (t *task) runOnControlPlane(ctx context.Context, node *corev1.Node) error {
	n := t.Node(t.node)
	if n == nil {
		t.fail("it is a control-plane node no longer")
		return nil
	}
	t.proposeJob(node, func(context.Context) (plan.Request, error) {
		request, err := n.Request(t.command())
		if request.Validity.Duration = t.Kubeadm.CertificateValidity; err == nil && t.command().RewriteSecrets != nil {
			err = nodeconfiguration.WriteAlike(t.Nodes)
		}
		return request, err
	})
	return nil
}

// work describes the current command for the scheduler.
func (t *task) work(node *corev1.Node) work.Work {
	a := t.attempt(t.index(), v1alpha1.CommandStatus{})
	_, disrupts := nodeconfiguration.Restarts(t.command())
	return work.Work{
		Step: a.Step, Purpose: a.Purpose, Disrupts: disrupts, NeedsAllInspected: t.command().RewriteSecrets != nil,
		On: work.Node{Worker: a.OnWorker, Down: !nodeconfiguration.Ready(node), Paused: t.SpecOf(t.node).Paused},
	}
}

// proposeJob asks the scheduler for the current command's Job. prepare makes its request, once it may start.
func (t *task) proposeJob(node *corev1.Node, prepare func(context.Context) (plan.Request, error)) {
	if t.Excludes(t.node) {
		t.fail("the node is in spec.rollout.excludeNodes")
		return
	}
	if t.state().StartTime.After(t.Now) {
		return
	}
	t.proposals = append(t.proposals, work.Proposal{
		Work:  t.work(node),
		Start: func(ctx context.Context) error { return t.beginJob(ctx, node, prepare) },
		Wait:  t.waitForJob,
	})
}

func (t *task) waitForJob(why condition.Finding) {
	switch {
	case why.Reason == v1alpha1.ReasonQueued:
		t.say("another Job has the slot")
		t.state().StartTime = nil
	case t.retrying() && t.schedule.Settling(t.node): // a routine inspection must not restart the time for retries
	case t.dryRun():
		t.passes(why.Message, "a real run would wait here: ")
	default:
		t.say("%s", why.Message)
	}
}

// beginJob stores the plan. Nothing runs until the task's status names it.
func (t *task) beginJob(ctx context.Context, node *corev1.Node, prepare func(context.Context) (plan.Request, error)) error {
	// Another task may have failed since this one asked. Checks take no slot, so there may be thousands.
	if t.stop() != "" || t.dryRun() && !t.mayDoChore() {
		return nil
	}
	request, err := prepare(ctx)
	if _, temporary := errors.AsType[nodeconfiguration.TemporaryError](err); temporary {
		t.retry(err)
		return nil
	}
	if err != nil {
		t.fail("%v", err)
		return nil
	}
	command := t.command()
	request.Command = &command
	request.Wait = plan.WaitFor(t.schedule.Rollout)
	request.DryRun = t.dryRun()
	if restarts, _ := nodeconfiguration.Restarts(command); len(restarts) == 1 && !t.dryRun() {
		request.Afterwards = t.Node(t.node).Afterwards(restarts[0])
	}
	verb, _, _ := strings.Cut(command.String(), " ")
	job, err := t.Jobs.Begin(ctx, t.attempt(t.index(), v1alpha1.CommandStatus{NodeUID: node.UID}), strings.ToLower(verb), request)
	if err != nil {
		return err
	}
	*t.state() = v1alpha1.CommandStatus{Phase: v1alpha1.PhaseRunning, StartTime: t.now(), Job: job, NodeUID: node.UID}
	return t.awaitJob(ctx, t.state())
}

const retryNote = "trying again, because "

func (t *task) retrying() bool { return strings.HasPrefix(t.state().Message, retryNote) }

// retry fails the command once temporary errors have lasted for the rollout's timeout.
func (t *task) retry(err error) {
	if !t.retrying() {
		t.state().StartTime = t.now()
	}
	if t.overdue() {
		t.fail("it could not start within %s, because %v", t.schedule.Rollout.Timeout.Duration, err)
		return
	}
	t.say("%s%v", retryNote, err)
}

// collect takes in the result of the current command's Job, or says how that is doing.
func (t *task) collect(ctx context.Context) error {
	c := t.state()
	if c == nil || !inJob(*c) {
		return nil
	}
	switch result := t.Jobs.Result(ctx, t.attempt(t.index(), *c)); {
	case result == nil:
		return t.awaitJob(ctx, c)
	case result.Good() && followsUp(t.command()) && !t.dryRun():
		*c, t.Moved = v1alpha1.CommandStatus{Phase: v1alpha1.PhaseRunning, StartTime: t.now(), NodeUID: c.NodeUID}, true
		t.say("%s", result.Message)
	case result.Good():
		t.succeed("%s", result.Message)
	case result.Outcome == v1alpha1.OutcomeStale, result.Outcome == v1alpha1.OutcomeHeld:
		// No inspection shows a worker's hold file, so there only time keeps the next Job back.
		if *c = (v1alpha1.CommandStatus{Phase: v1alpha1.PhasePending}); t.Node(t.node) == nil {
			c.StartTime = new(metav1.NewTime(t.now().Add(time.Minute)))
		}
		t.say("%s", result.Message)
	case result.Outcome == v1alpha1.OutcomeRolledBack && t.command().RestartComponent == nil:
		t.fail("it was rolled back: %s", result.Message)
	default:
		t.fail("%s", result.Message)
	}
	return nil
}

// attempt describes the Job of the task's command with that index and that status.
func (t *task) attempt(index int, c v1alpha1.CommandStatus) work.Attempt {
	a := work.Attempt{Step: work.Step{Node: t.node}, Purpose: work.Command, Job: c.Job, NodeUID: c.NodeUID, OnWorker: t.Node(t.node) == nil}
	if index < len(t.object.Spec.Commands) { // an edit may have taken it away
		a.Command = t.object.Spec.Commands[index].String()
	}
	if t.dryRun() {
		a.Purpose = work.CommandCheck
		a.Limit = math.MaxInt64
	}
	if t.dryRun() && t.Config != nil {
		a.Limit = t.Config.Spec.Rollout.Timeout.Duration + rehearsal.Limit
	}
	return a
}

func (t *task) awaitJob(ctx context.Context, c *v1alpha1.CommandStatus) error {
	node := &corev1.Node{}
	if err := t.Client.Get(ctx, client.ObjectKey{Name: t.node}, node); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("read Node %s: %w", t.node, err)
	}
	t.stranded = t.Node(t.node) == nil && !nodeconfiguration.Ready(node)
	if t.dispensable() && (node.UID != c.NodeUID || t.stranded && t.Excludes(t.node)) {
		t.end(v1alpha1.PhaseSkipped, "the node is gone, or in spec.rollout.excludeNodes, and Job %s had no result", c.Job)
		return nil
	}
	if node.UID != c.NodeUID {
		t.fail("the Node went away before Job %s had a result", c.Job)
		return nil
	}
	t.say("in Job %s%s", c.Job, t.Jobs.Trouble(c.Job))
	if n := t.Node(t.node); n != nil && !t.dryRun() {
		n.NoteCommand(c.Job, t.command())
	}
	return nil
}
