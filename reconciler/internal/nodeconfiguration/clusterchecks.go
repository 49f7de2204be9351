package nodeconfiguration

import (
	"context"
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/check"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/probation"
)

// checkedAsLeader reports whether a controller manager or a scheduler with the given revision has been the leader on some node
// and passed the cluster checks. The other nodes then skip the checks, because each of them would have to force another leader
// election.
//
// A write without check results counts too. Either it came after such a node, or an earlier release of the operator started
// the rollout, and upgrading the operator must not restart anything.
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

// isFirstToGet reports whether n is the first node that has, or will get, the revision. Only that node's rehearsal runs the
// cluster checks, because they require starting the API server a second time.
func (s Shared) isFirstToGet(n *Node, a *assessment) bool {
	return len(s.earlierWithRevision(n, a)) == 0
}

// earlierWithRevision returns the nodes that come before n in a rollout, and whose component is to have the same revision.
func (s Shared) earlierWithRevision(n *Node, a *assessment) []*Node {
	included := s.included()
	return slices.DeleteFunc(included[:max(0, slices.Index(included, n))], func(earlier *Node) bool {
		return !slices.ContainsFunc(earlier.components, func(its *assessment) bool { return its.Name == a.Name && its.Revision == a.Revision })
	})
}

// PutLeaderFirst makes a rollout of the controller manager begin on the leader's node. Call it after every node has been
// assessed.
//
// To be checked, a controller manager has to be the leader both before and after its change, so beginning with the leader
// saves two elections. This is done only if no other component has a pending change, because the components of a node have to
// be changed in order.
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
