package nodeconfiguration

import (
	"context"
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/check"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/probation"
)

// checkedAsLeader reports whether a controller manager or a scheduler with that revision has led on some node, and has
// passed the cluster checks. The other nodes then do without them, because each would have to unseat the leader again.
//
// A write with no results counts too. Either it followed such a node, or an earlier release began the rollout, and
// replacing the operator must restart nothing.
func (s Shared) checkedAsLeader(component v1alpha1.Component, revision string) bool {
	return !component.CarriesAPI() && slices.ContainsFunc(s.Nodes, func(n *Node) bool {
		status := n.status.Component(component)
		if status == nil || status.LastAttempt == nil {
			return false
		}
		last := status.LastAttempt
		return last.Revision == revision && last.Outcome == v1alpha1.OutcomeApplied &&
			(last.Checks == nil || slices.Contains(last.Checks.Passed, check.Leases))
	})
}

func (n *Node) justLed(a *assessment) bool {
	last := n.status.Component(a.Name).LastAttempt
	return last != nil && last.Revision == a.Revision && last.Outcome == v1alpha1.OutcomeApplied && last.CompletionTime != nil &&
		n.Now.Sub(last.CompletionTime.Time) < startingTime && last.Checks != nil && slices.Contains(last.Checks.Passed, check.Leases)
}

// isFirstToGet reports whether no earlier node is to get that revision, or has it. The checks take a rehearsal a second
// start of the API server, so only one node's runs them.
func (s Shared) isFirstToGet(n *Node, a *assessment) bool {
	included := s.included()
	return !slices.ContainsFunc(included[:max(0, slices.Index(included, n))], func(earlier *Node) bool {
		return slices.ContainsFunc(earlier.components, func(its *assessment) bool { return its.Name == a.Name && its.Revision == a.Revision })
	})
}

// PutLeaderFirst follows the assessment of every node. A controller manager has to lead before and after its change in order
// to be checked, so a rollout that begins with the leader spares the cluster two elections. That is done only if no other
// component is to change, because those have to stay in their order on each node.
func (p *Pass) PutLeaderFirst(ctx context.Context, nodes []*Node) {
	unchecked := map[string]*assessment{}
	for _, n := range nodes {
		for _, a := range n.components {
			if a.Change != "" && a.Name != v1alpha1.ComponentControllerManager {
				return
			}
			if a.Change != "" && !a.checkedAsLeader {
				unchecked[n.Object.Name] = a
			}
		}
	}
	if len(unchecked) < 2 {
		return
	}
	lease := p.controllerManagersLease(ctx)
	for node, a := range unchecked {
		a.GoesFirst = probation.Holds(lease, node)
	}
}
