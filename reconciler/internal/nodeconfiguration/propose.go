package nodeconfiguration

import (
	"context"
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// Propose returns the changes and rollbacks that Assess has found, in the order in which components are changed. unsignedKubelet
// describes a kubelet that is about to get a signed serving certificate, or is empty.
func (n *Node) Propose(policy v1alpha1.Rollout, unsignedKubelet string) (proposals []work.Proposal) {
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
		} else if unsignedKubelet != "" && a.startsVerifyingKubelets() {
			w.AfterKubelets = "with --" + kubeletCAFlag + ", the API server accepts only kubelets that have a signed serving certificate, so " +
				unsignedKubelet + " has to get one first"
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

const kubeletCAFlag = "kubelet-certificate-authority"

func (a *assessment) startsVerifyingKubelets() bool {
	return a.Name == v1alpha1.ComponentAPIServer && slices.ContainsFunc(a.candidate.Drift, func(d v1alpha1.Drift) bool {
		return d.Field == "--"+kubeletCAFlag && d.Actual == nil
	})
}

func (n *Node) state() work.Node {
	state := work.Node{Down: !Ready(n.Object)}
	if len(n.components) > 0 {
		state.Paused = n.Config.Spec.Paused
		state.Held = n.record.Inspection.Hold
	}
	return state
}
