package operation

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/rehearsal"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
)

// needsControlPlane is true for a command that works on the files of a control-plane node.
func needsControlPlane(c v1alpha1.Command) bool {
	part, _ := upgrading(c)
	return c.RenewCertificates != nil || c.RestartComponent != nil || c.SnapshotEtcd != nil || c.RewriteSecrets != nil || part.Component() != ""
}

func inJob(c v1alpha1.CommandStatus) bool { return c.Phase == v1alpha1.PhaseRunning && c.Job != "" }

// runOnControlPlane is for the commands that need nothing but their Job.
func (t *task) runOnControlPlane(ctx context.Context, node *corev1.Node, m moment) error {
	n := t.Node(t.node)
	if n == nil {
		t.fail("it is a control-plane node no longer")
		return nil
	}
	return t.startJob(ctx, node, m, func() (plan.Request, error) {
		request, err := n.Request(t.command())
		if request.Validity.Duration = t.Kubeadm.CertificateValidity; err == nil && t.command().RewriteSecrets != nil {
			err = nodeconfiguration.WriteAlike(t.Nodes)
		}
		return request, err
	})
}

// gate returns why the current command may not touch its node now, or "".
func (t *task) gate(node *corev1.Node, m moment) string {
	if t.Node(t.node) == nil {
		return m.state.WorkerGate(nodeconfiguration.Ready(node), t.SpecOf(t.node).Paused)
	}
	_, restarts := nodeconfiguration.Restarts(t.command())
	why := m.state.Gate(t.node, restarts)
	if why != "" {
		t.Watched = append(t.Watched, t.node)
	} else if t.command().RewriteSecrets != nil {
		why = m.state.Uninspected()
	}
	return why
}

// startJob stores the plan once the slot is free and the gates are open. Nothing runs until the task's status names it.
// Checks hold no slot, so they run side by side.
func (t *task) startJob(ctx context.Context, node *corev1.Node, m moment, prepare func() (plan.Request, error)) error {
	command := t.command()
	switch {
	case t.Excludes(t.node):
		t.fail("the node is in spec.rollout.excludeNodes")
		return nil
	case t.state().StartTime.After(t.Now):
		return nil
	case t.working() != nil && !t.working().dryRun() || m.state.Writing != nil || m.state.WorkerWriting != nil && t.Node(t.node) == nil || m.decision.Start != nil || len(m.decision.Rehearse) > 0:
		t.say("another Job has the slot")
		t.state().StartTime = nil
		return nil
	}
	if why := t.gate(node, m); why != "" && t.retrying() && m.state.Settling(t.node) {
		return nil // a routine inspection must not restart the time for retries
	} else if t.dryRun() && !t.passes(why, m, "a real run would wait here: ") {
		return nil
	} else if why != "" {
		t.say("%s", why)
		return nil
	}
	request, err := prepare()
	if _, temporary := errors.AsType[nodeconfiguration.TemporaryError](err); temporary {
		t.retry(err, m)
		return nil
	}
	if err != nil {
		t.fail("%v", err)
		return nil
	}
	request.Version, request.Command, request.Wait, request.DryRun = format.Request.Version(), &command, plan.WaitFor(m.state.Rollout), t.dryRun()
	if restarts, _ := nodeconfiguration.Restarts(command); len(restarts) == 1 && !t.dryRun() {
		request.Afterwards = t.Node(t.node).Afterwards(restarts[0])
	}
	verb, _, _ := strings.Cut(command.String(), " ")
	// The version tells this start from an earlier one, whose result the node's journal still has.
	request.ID = strings.ToLower(verb) + "-" + digest.Of(string(t.object.UID), t.object.ResourceVersion, strconv.Itoa(t.index()), digest.JSON(request))
	if err := t.Jobs.StorePlan(ctx, request); err != nil {
		return err
	}
	*t.state() = v1alpha1.CommandStatus{Phase: v1alpha1.PhaseRunning, StartTime: t.now(), Job: request.ID, NodeUID: node.UID}
	return t.collect(ctx)
}

const retryNote = "trying again, because "

func (t *task) retrying() bool { return strings.HasPrefix(t.state().Message, retryNote) }

// retry fails the command once temporary errors have lasted for the rollout's timeout.
func (t *task) retry(err error, m moment) {
	if !t.retrying() {
		t.state().StartTime = t.now()
	}
	if t.overdue(m) {
		t.fail("it could not start within %s, because %v", m.state.Rollout.Timeout.Duration, err)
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
	switch result := t.result(ctx, c.Job); {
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

// result gives up on a check, but never on a writer.
func (t *task) result(ctx context.Context, name string) *plan.Result {
	if !t.dryRun() || t.Config == nil {
		return t.Jobs.Result(name)
	}
	if job := t.Jobs.Get(name); job != nil && job.Unpulled() != "" {
		return &plan.Result{Outcome: v1alpha1.OutcomeRefused, Message: job.Unpulled()}
	}
	return t.Jobs.Verdict(ctx, name, t.Config.Spec.Rollout.Timeout.Duration+rehearsal.Limit)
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
