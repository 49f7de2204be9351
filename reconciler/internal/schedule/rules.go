package schedule

import (
	"cmp"
	"fmt"
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

const (
	nodeDown       = "the node is not Ready, so no Job can start on it. Fix the node"
	nodeHeld       = "the node is on hold. To continue, remove the file " + plan.HoldFile + " on the node"
	inspectedFirst = "the operator has to inspect the node first" + work.NoActionYet
)

// A rule makes work wait for a person, for kubeadm or for a window. Such work is skipped, and does not delay other work.
type rule struct {
	reason   string
	purposes []work.Purpose
	// why returns the message for work that has to wait, or "" if the rule allows the work.
	why func(State, work.Work) string
}

// rules are in the order in which they are reported. Few of them apply to a rollback, because a rollback completes a change
// that has already started.
var rules = []rule{
	{
		v1alpha1.ReasonRestored, []work.Purpose{work.Change, work.Rollback, work.Rehearsal, work.WriteBack, work.Rescue},
		func(s State, _ work.Work) string { return s.RestoreHold },
	},
	{
		v1alpha1.ReasonUnsupported, []work.Purpose{work.Change, work.Rehearsal, work.WriteBack},
		func(s State, _ work.Work) string { return s.TooNew },
	},
	{v1alpha1.ReasonExcluded, []work.Purpose{
		work.Change, work.Rollback, work.Rehearsal, work.Renewal, work.Rescue,
	}, func(s State, w work.Work) string {
		return when(s.excluded(w.Node), "the node is in spec.rollout.excludeNodes. To continue, remove it from that list")
	}},
	{v1alpha1.ReasonDryRun, []work.Purpose{work.Change, work.Renewal, work.WriteBack, work.Rescue}, func(s State, _ work.Work) string {
		return when(s.Rollout.Mode == v1alpha1.ModeDryRun, "spec.rollout.mode is DryRun. To make changes, set it to Auto or Controlled")
	}},
	{v1alpha1.ReasonPaused, []work.Purpose{
		work.Change, work.Rehearsal, work.Renewal, work.WriteBack, work.NewOperation, work.Rescue,
	}, func(s State, _ work.Work) string {
		return when(s.Rollout.Paused, "spec.rollout.paused is set. To continue, run `kubectl kubeadm rollout resume`")
	}},
	{v1alpha1.ReasonWaitingAtGate, []work.Purpose{work.Command, work.CommandCheck, work.Backups}, func(_ State, w work.Work) string {
		return when(w.On.Down, nodeDown)
	}},
	{v1alpha1.ReasonPaused, []work.Purpose{
		work.Change, work.Rehearsal, work.Renewal, work.Command, work.CommandCheck, work.Rescue,
	}, func(_ State, w work.Work) string {
		return when(w.On.Paused, "spec.paused is set in the node's NodeConfiguration. "+
			"To continue, run `kubectl kubeadm rollout resume "+w.Node+"`")
	}},
	{
		v1alpha1.ReasonWaitingAtGate, []work.Purpose{
			work.Change, work.Rollback, work.Rehearsal, work.Renewal, work.Command, work.CommandCheck, work.WriteBack,
		}, State.awaitsKubeadm,
	},
	{v1alpha1.ReasonStopped, []work.Purpose{work.Change}, State.stopped},
	{v1alpha1.ReasonWaitingAtGate, []work.Purpose{work.Change, work.Rollback, work.Rehearsal, work.Renewal}, func(_ State, w work.Work) string {
		return when(w.On.Down, nodeDown+", or add it to spec.rollout.excludeNodes")
	}},
	{v1alpha1.ReasonHeld, []work.Purpose{work.Change, work.Rollback, work.Rehearsal, work.Rescue}, func(_ State, w work.Work) string {
		return when(w.On.Held, nodeHeld)
	}},
	{v1alpha1.ReasonHeld, []work.Purpose{work.Change}, State.heldElsewhere},
	{v1alpha1.ReasonQueued, []work.Purpose{work.Change, work.Rollback, work.Turn, work.Command}, State.behindTrial},
	{v1alpha1.ReasonAwaitingApproval, []work.Purpose{work.Change}, State.unapproved},
	{v1alpha1.ReasonOutsideWindow, []work.Purpose{work.Change}, State.outsideWindow},
	{v1alpha1.ReasonQueued, []work.Purpose{work.Change, work.Rehearsal}, State.behindOperation},
	{v1alpha1.ReasonQueued, []work.Purpose{work.Change}, func(s State, w work.Work) string { return when(!s.repairs(w), w.AfterKubelets) }},
}

func when(applies bool, why string) string {
	if applies {
		return why
	}
	return ""
}

// Withheld returns the first rule that makes a Work wait, or nil.
func (s State) Withheld(w work.Work) *condition.Finding {
	for _, r := range rules {
		if !slices.Contains(r.purposes, w.Purpose) {
			continue
		}
		if why := r.why(s, w); why != "" {
			return &condition.Finding{Reason: r.reason, Message: why}
		}
	}
	return nil
}

// Forbids returns why spec.rollout allows no work at all with the given purpose, or nil.
func Forbids(policy v1alpha1.Rollout, purpose work.Purpose) *condition.Finding {
	return State{Rollout: policy}.Withheld(work.Work{Purpose: purpose})
}

func (s State) unapproved(w work.Work) string {
	approval := v1alpha1.Approval{Node: cmp.Or(w.Node, v1alpha1.ProxyDaemonSetNode), Change: w.Change}
	if s.Rollout.Mode != v1alpha1.ModeControlled || w.Harmless || slices.Contains(s.Rollout.Approvals, approval) {
		return ""
	}
	return fmt.Sprintf("it needs your approval. Run `kubectl kubeadm rollout approve`, or add {node: %s, change: %q} to spec.rollout.approvals",
		approval.Node, approval.Change)
}

func (s State) outsideWindow(w work.Work) string {
	if s.WindowClosed == "" || s.repairs(w) {
		return ""
	}
	return s.WindowClosed
}

// behindOperation makes a change wait for the running Operation. A repair does not wait, because the Operation may itself be
// waiting for that repair.
func (s State) behindOperation(w work.Work) string {
	if s.Operation == "" || s.repairs(w) {
		return ""
	}
	return "Operation " + s.Operation + " is running, and changes wait until it ends. " +
		"To make this change first, run `kubectl kubeadm operation pause " + s.Operation + "`"
}

// stopped returns a message about the failure that stops a change, or "". A broken component may still be repaired, but not
// with the revision that failed.
func (s State) stopped(w work.Work) string {
	broken := s.health(w) == Broken
	for _, node := range s.Nodes {
		for _, other := range node.Components {
			stops := other.Failed && (!broken || other.Revision == w.Revision)
			if (stops || other.FailedRevision == w.Revision) && !s.excluded(node.Name) {
				return StoppedAt(work.Step{Node: node.Name, Component: other.Name})
			}
		}
	}
	return ""
}

// justChanged returns the other nodes that have already been given the change of a Work. It returns none for a repair.
func (s State) justChanged(w work.Work) (nodes []Node) {
	if !w.StaticPod() || w.Purpose != work.Change || s.repairs(w) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.Nodes), func(n Node) bool {
		return n.Name == w.Node || s.excluded(n.Name) ||
			!slices.ContainsFunc(n.Components, func(c Component) bool { return c.Name == w.Component && c.JustChanged })
	})
}

// heldElsewhere makes a change wait if a node that already has it is on hold, because someone may be undoing the change there.
func (s State) heldElsewhere(w work.Work) string {
	for _, node := range s.justChanged(w) {
		if node.Held {
			return fmt.Sprintf("%s was put on hold after it received this change, so the change may have done harm there. "+
				"To continue, remove %s on %s, or add that node to spec.rollout.excludeNodes",
				node.Name, plan.HoldFile, node.Name)
		}
	}
	return ""
}

// StoppedAt returns the message for changes that wait because another step has failed.
func StoppedAt(step work.Step) string {
	return "the rollout has stopped at " + step.String() + ", where a change failed or was refused. `kubectl kubeadm status` shows why. " +
		"The rollout continues when you change the spec or run `kubectl kubeadm rollout retry`, which sets spec.rollout.retry"
}
