package operation

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/rehearsal"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/command"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// workerRetry is how long a command waits after it has found a worker held.
const workerRetry = time.Minute

func inJob(c v1alpha1.CommandStatus) bool { return c.Phase == v1alpha1.PhaseRunning && c.Job != "" }

// proposeJob asks the scheduler for the current command's Job. prepare makes its request, once it may start.
func (t *task) proposeJob(node *corev1.Node, prepare command.MakeRequest) {
	if t.Excludes(t.node) {
		t.current().Fail("the node is in spec.rollout.excludeNodes")
		return
	}
	if t.state().StartTime.After(t.Now) {
		return
	}
	t.proposals = append(t.proposals, work.Proposal{
		Work:  t.current().Work(node),
		Start: func(ctx context.Context) error { return t.beginJob(ctx, node, prepare) },
		Wait:  t.waitForJob,
	})
}

func (t *task) waitForJob(why condition.Finding) {
	switch {
	case why.Reason == v1alpha1.ReasonQueued:
		t.current().Say("another Job has the slot")
		t.state().StartTime = nil
	case t.retrying() && t.schedule.Settling(t.node): // a routine inspection must not restart the time for retries
	case t.dryRun() && why.Reason != v1alpha1.ReasonRetrying:
		t.current().Passes(why.Message, "a real run would wait here: ")
	default:
		t.current().Say("%s", why.Message)
	}
}

// beginJob stores the plan. Nothing runs until the task's status names it.
func (t *task) beginJob(ctx context.Context, node *corev1.Node, prepare command.MakeRequest) error {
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
		t.current().Fail("%v", err)
		return nil
	}
	request.Command = new(t.command())
	request.Wait = plan.WaitFor(t.schedule.Rollout)
	request.DryRun = t.dryRun()
	if restarts := t.row().Restarts; len(restarts) == 1 && !t.dryRun() {
		request.Afterwards = t.Node(t.node).Afterwards(restarts[0])
	}
	if n := t.Node(t.node); n != nil && !t.dryRun() && slices.ContainsFunc(t.row().MayRestart, v1alpha1.Component.CarriesAPI) {
		n.NoteEndpoint(ctx)
	}
	job, err := t.Jobs.Begin(ctx, t.attempt(t.index(), v1alpha1.CommandStatus{NodeUID: node.UID}), strings.ToLower(t.row().Name), request)
	if err != nil {
		return err
	}
	*t.state() = v1alpha1.CommandStatus{Phase: v1alpha1.PhaseRunning, StartTime: t.Timestamp(), Job: job, NodeUID: node.UID}
	return t.awaitJob(ctx, t.state())
}

const retryNote = "trying again, because "

func (t *task) retrying() bool { return strings.HasPrefix(t.state().Message, retryNote) }

// retry fails the command once temporary errors have lasted for the rollout's timeout.
func (t *task) retry(err error) {
	if !t.retrying() {
		t.state().StartTime = t.Timestamp()
	}
	if t.current().Overdue() {
		t.current().Fail("it could not start within %s, because %v", t.schedule.Rollout.Timeout.Duration, err)
		return
	}
	t.current().Say("%s%v", retryNote, err)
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
	case result.Good() && t.row().FollowsUp && !t.dryRun():
		*c = v1alpha1.CommandStatus{Phase: v1alpha1.PhaseRunning, StartTime: t.Timestamp(), NodeUID: c.NodeUID}
		t.Moved = true
		t.current().Say("%s", result.Message)
	case result.Good():
		t.current().Succeed("%s", result.Message)
	case kubelet.IsProgramPath(result.KubeletPath) && result.KubeletPath != t.status.KubeletPath:
		t.status.KubeletPath = result.KubeletPath
		*c = v1alpha1.CommandStatus{Phase: v1alpha1.PhasePending}
		t.current().Say("the kubelet was found at %s", result.KubeletPath)
	case result.Outcome == v1alpha1.OutcomeStale, result.Outcome == v1alpha1.OutcomeHeld:
		// No inspection shows a worker's hold file, so there only time keeps the next Job back.
		*c = v1alpha1.CommandStatus{Phase: v1alpha1.PhasePending}
		if t.Node(t.node) == nil {
			c.StartTime = new(metav1.NewTime(t.Timestamp().Add(workerRetry)))
		}
		t.current().Say("%s", result.Message)
	case result.Outcome == v1alpha1.OutcomeRolledBack && t.command().RestartComponent == nil:
		t.current().Fail("it was rolled back: %s", result.Message)
	default:
		t.current().Fail("%s", result.Message)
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
	if err := t.Reader.Get(ctx, client.ObjectKey{Name: t.node}, node); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("read Node %s: %w", t.node, err)
	}
	t.stranded = t.Node(t.node) == nil && !nodeconfiguration.Ready(node)
	if t.dispensable() && (node.UID != c.NodeUID || t.stranded && t.Excludes(t.node)) {
		t.current().End(v1alpha1.PhaseSkipped, "the node is gone, or in spec.rollout.excludeNodes, and Job %s had no result", c.Job)
		return nil
	}
	if node.UID != c.NodeUID {
		t.current().Fail("the Node went away before Job %s had a result", c.Job)
		return nil
	}
	t.current().Say("in Job %s%s", c.Job, t.Jobs.Trouble(c.Job))
	if n := t.Node(t.node); n != nil && !t.dryRun() {
		n.NoteCommand(c.Job, t.row().Restarts, t.row().MayRestart)
	}
	return nil
}
