package nodeconfiguration

import (
	"context"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// Propose returns the changes and rollbacks that Assess has found, in the order in which components are changed.
func (n *Node) Propose(policy v1alpha1.Rollout) (proposals []work.Proposal) {
	writing := n.Writing()
	for _, a := range n.components {
		if a.Change == "" || a.Failed && !a.Undo || writing != nil && writing.Step == a.step {
			continue
		}
		w := work.Work{
			Step: a.step, Purpose: work.Change, On: n.state(),
			Change: a.Change, Revision: a.Revision, Summary: a.Summary, Unvalidated: a.Unvalidated, Unrehearsed: a.Unrehearsed,
		}
		if a.Undo {
			w.Purpose = work.Rollback
		}
		proposals = append(proposals, work.Proposal{
			Work:     w,
			Start:    func(ctx context.Context) error { return n.begin(ctx, a, policy) },
			Rehearse: func(ctx context.Context) error { return n.rehearse(ctx, a, policy) },
			Wait:     func(why condition.Finding) { a.wait = new(w.Waiting(why)) },
		})
	}
	return proposals
}

func (n *Node) state() work.Node {
	state := work.Node{Down: !Ready(n.Object)}
	if len(n.components) > 0 {
		state.Paused = n.Config.Spec.Paused
		state.Held = n.record.Inspection.Hold
	}
	return state
}
