package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// A kubelet that has lost its own API server leaves its Node and its mirror pods Ready for a while, and for as long as
// the whole API was down. It runs no inspection, though. So a node that has just run one is a witness that its API
// server serves, and that its etcd member has a quorum.

func (n *Node) witness() bool { return n.Recent && !n.Late }

// MissingWitnesses returns the nodes that should be inspected before a Work starts, and says so. It returns nothing if
// there are witnesses enough.
func (s State) MissingWitnesses(w work.Work) (nodes []string, why string) {
	nodes, why = s.missingServers(w)
	for _, node := range s.justChanged(w) { // No mirror pod shows a hold.
		if !node.Recent && !node.Down && !slices.Contains(nodes, node.Name) {
			nodes = append(nodes, node.Name)
			why = cmp.Or(why, s.awaitWitnesses([]string{node.Name}, "", "nobody has stopped the change there"))
		}
	}
	return nodes, why
}

// missingServers is for a Work that takes etcd or an API server away.
func (s State) missingServers(w work.Work) (nodes []string, why string) {
	takes := func(component v1alpha1.Component) bool {
		return w.StaticPod() && w.Component == component || slices.Contains(w.Disrupts, component)
	}
	if !takes(etcd) && !takes(apiServer) || !w.Purpose.Writes() || w.On.Worker || s.health(w) == Broken {
		return nil, ""
	}
	others := 0
	for _, node := range s.Nodes {
		if node.Name == w.Node || node.Down || s.excluded(node.Name) {
			continue
		}
		others++
		if !node.witness() {
			nodes = append(nodes, node.Name)
		}
	}
	own := s.node(w.Node)
	takesMember := takes(etcd) && slices.ContainsFunc(own.Components, func(c Component) bool { return c.Name == etcd })
	switch {
	case others == 0:
		return nil, ""
	case takesMember && own.Etcd == nil && len(nodes) > 0: // the gate counts mirror pods, so each has to be true
		return nodes, s.awaitWitnesses(nodes, " and ", "etcd keeps its quorum")
	case len(nodes) == others:
		return nodes, s.awaitWitnesses(nodes, " or ", "another API server serves")
	case takesMember && own.Late:
		return []string{own.Name}, s.awaitWitnesses([]string{own.Name}, "", "etcd keeps its quorum")
	}
	return nil, ""
}

func (s State) awaitWitnesses(nodes []string, conjunction, fact string) string {
	why := fmt.Sprintf("the operator first inspects %s, to be sure that %s", strings.Join(nodes, conjunction), fact)
	for _, name := range nodes {
		if stuck := s.node(name).Stuck; stuck != "" {
			return fmt.Sprintf("%s. That is stuck (%s): repair the node, or add it to spec.rollout.excludeNodes", why, stuck)
		}
	}
	return why
}
