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

// NotValidated is the message for a change that waits because its new Pod could not be validated.
const NotValidated = "the API server did not answer the dry run that validates the new Pod. " +
	"If this lasts, check whether the API server is overloaded or an admission webhook is down"

// unmetPrecondition returns why it is not safe to start a Work now, or "".
func (s State) unmetPrecondition(w work.Work) string {
	switch {
	case w.Unvalidated:
		return NotValidated
	case w.Unsafe != "":
		return w.Unsafe
	case w.StaticPod():
		return s.restartPrecondition(candidate{s.node(w.Node), Component{Name: w.Component, Health: s.health(w)}}, w.Purpose)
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
		if why := s.restartPrecondition(candidate{node, component}, w.Purpose); why != "" {
			return string(component.Name) + " cannot be restarted safely yet, because " + why
		}
	}
	// Check the age of the inspection last. Otherwise that message would replace a lasting reason every half minute.
	return cmp.Or(s.awaitsProbation(), when(!node.Recent, inspectedFirst), when(w.NeedsAllInspected, s.Uninspected()))
}

// needsInspection reports whether a Work depends on the state of the control plane on its node. Changes to static pods are
// handled separately.
func needsInspection(w work.Work) bool {
	return !w.On.Worker && (w.Purpose == work.Command || w.Purpose == work.CommandCheck || len(w.Disrupts) > 0)
}

// Hinders returns what a Work would wait for if the writer slots were free, or "".
func (s State) Hinders(w work.Work) string {
	if why := s.Withheld(w); why != nil {
		return why.Message
	}
	return s.unmetPrecondition(w)
}

// Preflight returns "" if every component of a control-plane node is healthy and could be restarted now. Otherwise it says
// what is wrong.
func (s State) Preflight(name string) string {
	node := s.node(name)
	for _, c := range node.Components {
		if c.Health != Healthy && !node.Down && node.Known {
			return notHealthy(node, c)
		}
	}
	return s.Hinders(work.Work{Step: work.Step{Node: name}, Purpose: work.Command, On: node.Node, Disrupts: v1alpha1.Components()})
}

func (s State) awaitsProbation() string {
	for _, node := range s.Nodes {
		for _, other := range node.Components {
			if other.OnProbation && !s.excluded(node.Name) {
				return work.Step{Node: node.Name, Component: other.Name}.String() +
					" is still on probation after its own change" + work.NoAction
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

// restartPrecondition returns why it is not safe to restart c now, or "".
func (s State) restartPrecondition(c candidate, purpose work.Purpose) string {
	name := c.component.Name
	if c.component.Health == Broken || purpose == work.Rollback && !name.CarriesAPI() {
		return ""
	}
	standbysMayStart := purpose == work.Change && s.hasNewLeader(name, c.node)
	if c.component.Health == Unknown && c.node.Known && !standbysMayStart {
		return notHealthy(c.node, c.component)
	}
	// The components that c depends on must be up. Otherwise c would fail its verification although the change is good.
	for _, other := range c.node.Components {
		if other.Name == name || !c.node.Known {
			break
		}
		if other.Name.CarriesAPI() && !c.mayRelyOn(other) {
			return notHealthy(c.node, other)
		}
	}
	for i := range s.Nodes {
		node := &s.Nodes[i]
		if node == c.node || s.excluded(node.Name) {
			continue
		}
		if node.Down {
			return fmt.Sprintf("control-plane node %s is not Ready. Fix that node, or add it to spec.rollout.excludeNodes", node.Name)
		}
		if !node.Known {
			return uninspected(node)
		}
		for _, other := range node.Components {
			switch {
			case other.Name != name && (name != etcd || other.Name != apiServer):
			case other.Health == Unknown && standbysMayStart:
			case !c.mayRelyOn(other):
				return notHealthy(node, other)
			case other.Probed && !node.Recent:
				return uninspected(node)
			}
		}
		if node.Unbalanced && name.CarriesAPI() {
			return fmt.Sprintf("the load balancer is not sending traffic to the restarted API server on %s yet", node.Name) +
				work.NoAction + ": the operator waits for at most spec.rollout.balancerTimeout"
		}
	}
	return s.etcdPrecondition(c)
}

// hasNewLeader reports whether a healthy instance on another node has just taken over the lease. The previous leader had to
// exit to hand the lease over, and it does not matter how soon it starts again.
func (s State) hasNewLeader(name v1alpha1.Component, except *Node) bool {
	return slices.ContainsFunc(s.Nodes, func(n Node) bool {
		return n.Name != except.Name && !n.Down && !s.excluded(n.Name) &&
			slices.ContainsFunc(n.Components, func(c Component) bool { return c.Name == name && c.JustLed && c.Health == Healthy })
	})
}

// mayRelyOn reports whether other is healthy enough for c to be restarted. An Unhealthy component may rely on another
// Unhealthy one, because both still serve. Otherwise a fault that affects every node could never be repaired.
func (c candidate) mayRelyOn(other Component) bool {
	return other.Health == Healthy || other.Health == Unhealthy && c.component.Health == Unhealthy
}

func uninspected(node *Node) string {
	return "the operator has to inspect node " + node.Name + " first" + work.NoActionYet
}

func notHealthy(node *Node, c Component) string {
	step := work.Step{Node: node.Name, Component: c.Name}
	if c.Health == Unknown {
		return step.String() + " is not known to be healthy yet, and may still be starting" + work.NoActionYet
	}
	return fmt.Sprintf("%s is unhealthy. Fix it first. To see its log, run `kubectl -n kube-system logs %s-%s`", step, c.Name, node.Name)
}

func (s State) etcdPrecondition(c candidate) string {
	if !c.node.Recent {
		// The node is inspected again before the work starts, and etcd is checked then.
		return ""
	}
	health := c.node.Etcd
	if health == nil {
		health = s.etcdByMirrors(c.node)
	}
	if len(health.Alarms) > 0 {
		return fmt.Sprintf("etcd has raised the alarm %s. Fix the cause, then run `etcdctl alarm disarm` in an etcd pod",
			strings.Join(health.Alarms, ", "))
	}
	if c.component.Name != etcd {
		return ""
	}
	if down := health.QuorumWaitsFor(); len(down) > 0 {
		return fmt.Sprintf("etcd would lose its quorum while %s is down and this member restarts. "+
			"Fix the member that is down, or remove it with `kubectl kubeadm etcd remove`", strings.Join(down, ", "))
	}
	return ""
}

// etcdByMirrors estimates etcd's health from the mirror pods, for when etcd itself could not be asked. Excluded nodes are
// counted, because they still count towards etcd's quorum.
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
