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

// workerRetry is how long a command waits before it tries again on a worker that is on hold.
const workerRetry = time.Minute

// backupsLimit is how long a Job may take to verify, upload or fetch backups. It allows 8 GiB at about 1 MiB a second.
const backupsLimit = 3 * time.Hour

func inJob(c v1alpha1.CommandStatus) bool { return c.Phase == v1alpha1.PhaseRunning && c.Job != "" }

// proposeJob asks the scheduler to start the current command's Job. prepare builds the Job's request once the Job may start.
func (t *task) proposeJob(node *corev1.Node, prepare command.MakeRequest) {
	if t.Excludes(t.node) {
		t.current().Fail("the command cannot run on this node, because the node is in the ClusterConfiguration's spec.rollout.excludeNodes")
		return
	}
	if t.state().StartTime.After(t.Now) {
		return
	}
	w := t.current().Work(node)
	w.InWave = t.inWave()
	t.proposals = append(t.proposals, work.Proposal{
		Work:  w,
		Start: func(ctx context.Context) error { return t.beginJob(ctx, node, prepare) },
		Wait:  t.waitForJob,
	})
}

func (t *task) waitForJob(why condition.Finding) {
	switch {
	case why.Reason == v1alpha1.ReasonQueued:
		t.current().Say("waiting for its turn, because another Job or a trial has to end first")
		t.state().StartTime = nil
	// Keep the message, or a routine inspection would restart the time limit for retries.
	case t.retrying() && t.schedule.Settling(t.node):
	case t.commandIsDry() && why.Reason != v1alpha1.ReasonRetrying:
		t.current().Passes(why.Message, "a real run would wait here: ")
	default:
		t.current().Say("the command has not started yet: %s", why.Message)
	}
}

// beginJob stores the Job's request. The Job is not created until the task's stored status names it.
func (t *task) beginJob(ctx context.Context, node *corev1.Node, prepare command.MakeRequest) error {
	// Another task may have failed since this one proposed its Job. Checks need no writer slot, so thousands could start at once.
	// They therefore count against the limit for one pass.
	if t.stop() != "" || t.dryRun() && !t.mayWriteInThisPass() {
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
	request.DryRun = t.commandIsDry()
	if restarts := t.row().Restarts; len(restarts) == 1 && !t.dryRun() {
		request.Afterwards = t.Node(t.node).Afterwards(restarts[0])
	}
	if n := t.Node(t.node); n != nil && !t.dryRun() && slices.ContainsFunc(t.row().MayRestart, v1alpha1.Component.CarriesAPI) {
		n.NoteEndpoint(ctx)
	}
	running := v1alpha1.CommandStatus{Phase: v1alpha1.PhaseRunning, StartTime: t.Timestamp(), NodeUID: node.UID, Backup: t.state().Backup}
	running.Job, err = t.Jobs.Begin(ctx, t.attempt(t.index(), running), strings.ToLower(t.row().Name), request)
	if err != nil {
		return err
	}
	*t.state() = running
	return t.awaitJob(ctx, t.state())
}

// retryNote starts the stored message of a command that is being retried. retrying looks for it, so it must not be reworded.
const retryNote = "trying again, because "

func (t *task) retrying() bool { return strings.HasPrefix(t.state().Message, retryNote) }

// retry reports a temporary error. It fails the command once such errors have lasted for spec.rollout.timeout.
func (t *task) retry(err error) {
	if !t.retrying() {
		t.state().StartTime = t.Timestamp()
	}
	if t.current().Overdue() {
		t.current().Fail("the command could not start within %s, because %v", t.schedule.Rollout.Timeout.Duration, err)
		return
	}
	t.current().Say("%s%v", retryNote, err)
}

// collect reads the result of the current command's Job. If there is no result yet, it reports the Job's progress.
func (t *task) collect(ctx context.Context) error {
	c := t.state()
	if c == nil || !inJob(*c) {
		return nil
	}
	result := t.Jobs.Result(ctx, t.attempt(t.index(), *c))
	if result == nil {
		return t.awaitJob(ctx, c)
	}
	switch {
	case result.Good() && t.row().FollowsUp && !t.commandIsDry():
		*c = v1alpha1.CommandStatus{Phase: v1alpha1.PhaseRunning, StartTime: t.Timestamp(), NodeUID: c.NodeUID, Backup: result.Backup}
		t.Moved = true
		t.current().Say("%s", result.Message)
	case result.Good():
		c.Authority = result.Authority
		t.current().Succeed("%s", result.Message)
	case kubelet.IsProgramPath(result.KubeletPath) && result.KubeletPath != t.status.KubeletPath:
		t.status.KubeletPath = result.KubeletPath
		*c = v1alpha1.CommandStatus{Phase: v1alpha1.PhasePending}
		t.current().Say("found the kubelet binary at %s, and will run the command again with that path", result.KubeletPath)
	case result.Outcome == v1alpha1.OutcomeStale, result.Outcome == v1alpha1.OutcomeHeld:
		// Workers are not inspected, so the manager cannot see when a worker's hold file is removed. It waits a fixed time
		// instead.
		*c = v1alpha1.CommandStatus{Phase: v1alpha1.PhasePending}
		if t.Node(t.node) == nil {
			c.StartTime = new(metav1.NewTime(t.Timestamp().Add(workerRetry)))
		}
		t.current().Say("%s", result.Message)
	case result.Outcome == v1alpha1.OutcomeRolledBack && t.command().RestartComponent == nil:
		t.current().Fail("the change was rolled back: %s", result.Message)
	default:
		t.current().Fail("%s", result.Message)
	}
	return nil
}

// attempt describes the Job of the task's command with that index and that status.
func (t *task) attempt(index int, c v1alpha1.CommandStatus) work.Attempt {
	a := work.Attempt{Step: work.Step{Node: t.node}, Job: c.Job, NodeUID: c.NodeUID, OnWorker: t.Node(t.node) == nil}
	a.InWave = t.inWave()
	var row command.Row
	if index < len(t.object.Spec.Commands) { // Somebody may have removed the command from the task.
		a.Command = t.object.Spec.Commands[index].String()
		row = command.For(t.object.Spec.Commands[index])
	}
	a.Purpose = row.Purpose(c, t.dryRun())
	switch {
	case a.Purpose == work.Backups:
		a.Limit = backupsLimit
	case t.dryRun() && t.Config != nil:
		a.Limit = t.Config.Spec.Rollout.Timeout.Duration + rehearsal.Limit
	case t.dryRun():
		a.Limit = math.MaxInt64
	}
	return a
}

// jobProgress describes a Job that has no result yet, and says whether the user has to do anything.
func (t *task) jobProgress(job string, node *corev1.Node) string {
	activity := t.commandActivity()
	switch trouble := t.Jobs.Trouble(job); {
	case trouble != "":
		return "the operator has not finished " + activity + trouble
	case !nodeconfiguration.Ready(node):
		return fmt.Sprintf("Job %s has not finished %s, and the node is not Ready. If the node does not recover, fix it", job, activity)
	}
	return fmt.Sprintf("Job %s is %s%s", job, activity, work.NoActionYet)
}

func (t *task) awaitJob(ctx context.Context, c *v1alpha1.CommandStatus) error {
	node := &corev1.Node{}
	if err := t.Reader.Get(ctx, client.ObjectKey{Name: t.node}, node); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("read Node %s: %w", t.node, err)
	}
	t.workerDown = t.Node(t.node) == nil && !nodeconfiguration.Ready(node)
	if t.nodeMayLeave() && (node.UID != c.NodeUID || t.workerDown && t.Excludes(t.node)) {
		t.current().End(v1alpha1.PhaseSkipped,
			"skipped, because the node was deleted or added to spec.rollout.excludeNodes before Job %s returned a result", c.Job)
		return nil
	}
	if node.UID == "" && t.losesNothingWithNode() {
		t.current().End(v1alpha1.PhaseSkipped, "skipped, because the node was deleted before Job %s returned a result", c.Job)
		return nil
	}
	if node.UID != c.NodeUID {
		t.current().Fail("the Node was deleted or replaced before Job %s returned a result", c.Job)
		return nil
	}
	t.current().Say("%s", t.jobProgress(c.Job, node))
	switch n, purpose := t.Node(t.node), t.row().Purpose(*c, t.dryRun()); {
	case n == nil:
	case purpose == work.Command:
		n.NoteCommand(c.Job, t.row().Restarts, t.row().MayRestart)
	case purpose == work.Backups:
		n.NoteBackupsJob(c.Job)
	}
	return nil
}
