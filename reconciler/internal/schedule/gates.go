package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

const (
	etcd      = v1alpha1.ComponentEtcd
	apiServer = v1alpha1.ComponentAPIServer
)

// gate returns why it is not safe to start a Work now, or "".
func (s State) gate(w work.Work) string {
	switch {
	case w.Unvalidated:
		return "the API server has not judged a dry run of its Pod: it may be overloaded, or an admission webhook may be down"
	case w.Unsafe != "":
		return w.Unsafe
	case w.StaticPod():
		return s.restartGate(candidate{s.node(w.Node), Component{Name: w.Component, Health: s.health(w)}}, w.Purpose)
	case !needsInspection(w):
		return ""
	}
	node := s.node(w.Node)
	if !node.Known {
		return inspectedFirst
	}
	if node.Held {
		return nodeHeld
	}
	for _, component := range node.Components {
		if !slices.Contains(w.Disrupts, component.Name) {
			continue
		}
		if why := s.restartGate(candidate{node, component}, w.Purpose); why != "" {
			return string(component.Name) + " may not restart yet: " + why
		}
	}
	// The inspection's age comes last, so that a lasting reason is not replaced by it every half minute.
	return cmp.Or(s.awaitsProbation(), when(!node.Recent, inspectedFirst), when(w.NeedsAllInspected, s.Uninspected()))
}

// needsInspection is true for work other than a static pod's change that depends on the control plane of its node.
func needsInspection(w work.Work) bool {
	return !w.On.Worker && (w.Purpose == work.Command || w.Purpose == work.CommandCheck || len(w.Disrupts) > 0)
}

// Hinders returns what a Work would wait for if the slots were free, or "".
func (s State) Hinders(w work.Work) string {
	if why := s.Withheld(w); why != nil {
		return why.Message
	}
	return s.gate(w)
}

// Preflight returns why not every component of a control-plane node is healthy and could be restarted now, or "".
func (s State) Preflight(name string) string {
	node := s.node(name)
	for _, c := range node.Components {
		if c.Health != Healthy && !node.Down && node.Known {
			return unwell(node, c)
		}
	}
	return s.Hinders(work.Work{Step: work.Step{Node: name}, Purpose: work.Command, On: node.Node, Disrupts: v1alpha1.Components()})
}

func (s State) awaitsProbation() string {
	for _, node := range s.Nodes {
		for _, other := range node.Components {
			if other.OnProbation && !s.excluded(node.Name) {
				return work.Step{Node: node.Name, Component: other.Name}.String() + " is on probation"
			}
		}
	}
	return ""
}

// candidate is a component that may be restarted.
type candidate struct {
	node      *Node
	component Component
}

// restartGate returns why it is not safe to restart c now, or "".
func (s State) restartGate(c candidate, purpose work.Purpose) string {
	name := c.component.Name
	if c.component.Health == Broken || purpose == work.Rollback && !name.CarriesAPI() {
		return ""
	}
	standbysMayStart := purpose == work.Change && s.hasNewLeader(name, c.node)
	if c.component.Health == Unknown && c.node.Known && !standbysMayStart {
		return "it is not known to be healthy yet"
	}
	// What it depends on must be up, or it would fail its verification through no fault of the change.
	for _, other := range c.node.Components {
		if other.Name == name || !c.node.Known {
			break
		}
		if other.Name.CarriesAPI() && !c.mayRelyOn(other) {
			return unwell(c.node, other)
		}
	}
	for i := range s.Nodes {
		node := &s.Nodes[i]
		if node == c.node || s.excluded(node.Name) {
			continue
		}
		if node.Down {
			return fmt.Sprintf("node %s is not Ready: bring it back, or add it to spec.rollout.excludeNodes", node.Name)
		}
		if !node.Known {
			return uninspected(node)
		}
		for _, other := range node.Components {
			switch {
			case other.Name != name && (name != etcd || other.Name != apiServer):
			case other.Health == Unknown && standbysMayStart:
			case !c.mayRelyOn(other):
				return unwell(node, other)
			case other.Probed && !node.Recent:
				return uninspected(node)
			}
		}
		if node.Unbalanced && name.CarriesAPI() {
			return fmt.Sprintf("the load balancer has not taken the API server on %s back yet", node.Name)
		}
	}
	return s.etcdGate(c)
}

// hasNewLeader reports whether another node's healthy instance has just been handed the lease. The earlier leader has exited
// for that, and nothing depends on how soon it is back.
func (s State) hasNewLeader(name v1alpha1.Component, except *Node) bool {
	return slices.ContainsFunc(s.Nodes, func(n Node) bool {
		return n.Name != except.Name && !n.Down && !s.excluded(n.Name) &&
			slices.ContainsFunc(n.Components, func(c Component) bool { return c.Name == name && c.JustLed && c.Health == Healthy })
	})
}

// mayRelyOn lets one that is Unhealthy rely on another that is too, since both serve. With one cause on every node,
// none could otherwise be repaired.
func (c candidate) mayRelyOn(other Component) bool {
	return other.Health == Healthy || other.Health == Unhealthy && c.component.Health == Unhealthy
}

func uninspected(node *Node) string { return "node " + node.Name + " has yet to be inspected" }

func unwell(node *Node, c Component) string {
	if c.Health == Unknown {
		return fmt.Sprintf("%s is not known to be healthy yet", work.Step{Node: node.Name, Component: c.Name})
	}
	return fmt.Sprintf("%s is unhealthy: repair it first", work.Step{Node: node.Name, Component: c.Name})
}

func (s State) etcdGate(c candidate) string {
	if !c.node.Recent {
		return "" // it is inspected before it starts, and judged then
	}
	health := c.node.Etcd
	if health == nil {
		health = s.etcdByMirrors(c.node)
	}
	if len(health.Alarms) > 0 {
		return fmt.Sprintf("etcd has the alarm %s: remove its cause, then run `etcdctl alarm disarm`", strings.Join(health.Alarms, ", "))
	}
	if c.component.Name != etcd {
		return ""
	}
	if down := health.QuorumWaitsFor(); len(down) > 0 {
		return fmt.Sprintf("etcd would lose its quorum while %s is down: bring that member back, or remove it from etcd", strings.Join(down, ", "))
	}
	return ""
}

// etcdByMirrors stands in where etcd could not be asked. Excluded nodes count, as they do for etcd.
func (s State) etcdByMirrors(local *Node) *plan.EtcdHealth {
	health := &plan.EtcdHealth{}
	for _, node := range s.Nodes {
		at := slices.IndexFunc(node.Components, func(c Component) bool { return c.Name == etcd })
		if at >= 0 || !node.Known {
			health.Members = append(health.Members, plan.EtcdMember{
				Name: node.Name, Local: node.Name == local.Name, Healthy: at >= 0 && node.Components[at].Health == Healthy,
			})
		}
	}
	return health
}
