package operation

import (
	"context"
	"strconv"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/digest"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/rollout"
)

// needsJob is false for a command that the manager runs itself.
func needsJob(c v1alpha1.Command) bool {
	return c.RenewCertificates != nil || c.RestartComponent != nil || c.SnapshotEtcd != nil || c.RewriteSecrets != nil
}

func inJob(c v1alpha1.CommandStatus) bool { return c.Phase == v1alpha1.PhaseRunning && c.Job != "" }

// startJob stores the plan once the slot is free and the gates are open. Nothing runs until the task's status names it.
func (t *task) startJob(ctx context.Context, state *rollout.State, decision rollout.Decision) error {
	command, n := t.command(), t.Operations.node(t.node)
	switch {
	case n == nil:
		t.fail("the Node is gone, or is a control-plane node no longer")
		return nil
	case t.Excluded(n):
		t.fail("the node is in spec.rollout.excludeNodes")
		return nil
	case t.Writing() != nil || state.Writing != nil || decision.Start != nil || len(decision.Rehearse) > 0:
		t.say("another Job has the slot")
		t.state().StartTime = nil
		return nil
	}
	_, restarts := nodeconfiguration.Restarts(command)
	why := state.Gate(t.node, restarts)
	for _, other := range state.Nodes {
		if why == "" && command.RewriteSecrets != nil && other.Ready && !other.Known {
			why = "node " + other.Name + " has yet to be inspected"
		}
	}
	if t.dryRun() && !t.passes(why, state, "a real run would wait here: ") {
		return nil
	} else if why != "" {
		t.say("%s", why)
		t.Watched = append(t.Watched, t.node)
		return nil
	}
	request, err := n.Request(command, state.Rollout)
	if err == nil && command.RewriteSecrets != nil {
		err = nodeconfiguration.WriteAlike(t.Nodes)
	}
	if err != nil {
		t.fail("%v", err)
		return nil
	}
	request.DryRun, request.Validity.Duration = t.dryRun(), t.Kubeadm.CertificateValidity
	verb, _, _ := strings.Cut(command.String(), " ")
	// The version tells this start from an earlier one, whose result the node's journal still has.
	request.ID = strings.ToLower(verb) + "-" + digest.Of(string(t.object.UID), t.object.ResourceVersion, strconv.Itoa(t.index()), digest.JSON(request))
	if err := t.Jobs.StorePlan(ctx, request); err != nil {
		return err
	}
	*t.state() = v1alpha1.CommandStatus{Phase: v1alpha1.PhaseRunning, StartTime: t.now(), Job: request.ID, NodeUID: n.Object.UID}
	t.collect()
	return nil
}

// collect takes in the result of the current command's Job, or says how that is doing.
func (t *task) collect() {
	c, n := t.state(), t.Operations.node(t.node)
	if c == nil || !inJob(*c) {
		return
	}
	switch result := t.Jobs.Result(c.Job); {
	case result == nil && (n == nil || n.Object.UID != c.NodeUID):
		t.fail("the Node went away before Job %s had a result", c.Job)
	case result == nil:
		if t.say("in Job %s%s", c.Job, t.Jobs.Trouble(c.Job)); !t.dryRun() {
			n.NoteCommand(c.Job, t.command())
		}
	case result.Good():
		t.succeed("%s", result.Message)
	case result.Outcome == v1alpha1.OutcomeStale, result.Outcome == v1alpha1.OutcomeHeld:
		*c = v1alpha1.CommandStatus{Phase: v1alpha1.PhasePending}
		t.say("%s", result.Message)
	default:
		t.fail("%s", result.Message)
	}
}
