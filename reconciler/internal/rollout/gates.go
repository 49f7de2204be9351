package rollout

import (
	"fmt"
	"slices"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const (
	etcd      = v1alpha1.ComponentEtcd
	apiServer = v1alpha1.ComponentAPIServer
)

// gate returns why it is not safe to restart c now, or "".
func (s State) gate(c candidate) string {
	name := c.component.Name
	if c.component.Health == Broken || c.component.Undo && !name.CarriesAPI() {
		return ""
	}
	if c.component.Health == Unknown && c.node.Known {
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
		if node == c.node || s.excluded(node) {
			continue
		}
		if !node.Ready {
			return fmt.Sprintf("node %s is not Ready: bring it back, or add it to spec.rollout.excludeNodes", node.Name)
		}
		if !node.Known {
			return uninspected(node)
		}
		for _, other := range node.Components {
			switch {
			case other.Name != name && (name != etcd || other.Name != apiServer):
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

// mayRelyOn lets one that is Unhealthy rely on another that is too, since both serve. With one cause on every node,
// none could otherwise be repaired.
func (c candidate) mayRelyOn(other Component) bool {
	return other.Health == Healthy || other.Health == Unhealthy && c.component.Health == Unhealthy
}

func uninspected(node *Node) string { return "node " + node.Name + " has yet to be inspected" }

func unwell(node *Node, c Component) string {
	if c.Health == Unknown {
		return fmt.Sprintf("%s is not known to be healthy yet", Step{Node: node.Name, Component: c.Name})
	}
	return fmt.Sprintf("%s is unhealthy: repair it first", Step{Node: node.Name, Component: c.Name})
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
	var down []string
	for _, member := range health.Members {
		if !member.Local && !member.Healthy {
			down = append(down, member.Name)
		}
	}
	// One or two members lose their quorum at any restart, so there is none to keep.
	if voters := len(health.Members); len(down) > 0 && voters-1-len(down) < voters/2+1 {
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
