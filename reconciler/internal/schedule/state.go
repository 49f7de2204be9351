// Package schedule decides which work starts. It reads nothing and changes nothing.
package schedule

import (
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// Health is the state of one component.
type Health int

// The states. Only Broken goes around the gates.
const (
	// Unknown is a component that is starting, or whose mirror pod is missing or behind.
	Unknown Health = iota
	Healthy
	// Unhealthy is not Ready, but may still be serving.
	Unhealthy
	// Broken is Unhealthy and was seen not to serve, so that restarting it costs nothing.
	Broken
)

// Disturbs reports whether a write to a component, or to none, may change what an inspection of another node finds.
func Disturbs(component v1alpha1.Component) bool {
	return component != v1alpha1.ComponentScheduler && component != v1alpha1.ComponentControllerManager
}

// Component is the state of one static pod.
type Component struct {
	Name   v1alpha1.Component
	Health Health
	// Revision is what the specs ask for.
	Revision string
	// Probed is true if it is Healthy by the node's inspection alone, which then has to be Recent.
	Probed bool
	// OtherVersion is true if its image is not of the version that kubeadm has recorded for the cluster.
	OtherVersion bool
	// OnProbation is true while its last change is being checked through the API.
	OnProbation bool
	// GoesFirst is true if its change is to come before that on the other nodes.
	GoesFirst bool
	// JustLed is true for a short time after it has passed the cluster checks as the leader, with Revision.
	JustLed bool
	// JustChanged is true if it has been given a change that another node has yet to get.
	JustChanged bool
	// Failed is true if Revision was refused or rolled back here.
	Failed bool
	// FailedRevision failed here too, though the node may no longer ask for it.
	FailedRevision string
}

// Node is the state of one control-plane node.
type Node struct {
	Name string
	work.Node
	// Known is false while its manifests may have changed since they were read.
	Known bool
	// Recent is true if it was inspected moments ago, and after the last write on any node that Disturbs.
	Recent bool
	// Late is true if that inspection was asked for over a minute ago, so that an outage may have come after it.
	Late bool
	// Stuck says why the node's next inspection does not end, if that has lasted.
	Stuck string
	// Unbalanced is true while the load balancer has yet to take its API server back.
	Unbalanced bool
	Kubeadm    plan.KubeadmRun
	Etcd       *plan.EtcdHealth
	// Components are in the order in which they are changed.
	Components []Component
}

// State is the cluster at one moment.
type State struct {
	Rollout v1alpha1.Rollout
	// Nodes are those of the control plane, sorted by name.
	Nodes []Node
	// Attempts are those that have no result yet.
	Attempts []work.Attempt
	// Operation names the one that is running. Between its Jobs, only repairs and rollbacks may start.
	Operation string
	// TooNew says why nothing may be changed on this minor of Kubernetes, or is empty.
	TooNew string
	// WindowClosed says why spec.rollout.windows let no change start now, or is empty.
	WindowClosed string
	Trial        Trial
	// ServiceFailure is the failure of a kubelet or of a kube-proxy that keeps all others from changing.
	ServiceFailure *condition.Finding
}

// Writing returns what holds the control plane's slot, or nil.
func (s State) Writing() *work.Step { return s.holder(false) }

// holder returns what holds a slot. Nobody waits for an excluded worker, which may never come back.
func (s State) holder(workers bool) *work.Step {
	for _, a := range s.Attempts {
		if a.Purpose.Writes() && a.OnWorker == workers && (!workers || !s.excluded(a.Node)) {
			return &a.Step
		}
	}
	return nil
}

func (s State) excluded(node string) bool { return slices.Contains(s.Rollout.ExcludeNodes, node) }

func (s State) node(name string) *Node {
	return &s.Nodes[slices.IndexFunc(s.Nodes, func(n Node) bool { return n.Name == name })]
}

// health is that of the static pod which a Work changes. All other work counts as being for something healthy.
func (s State) health(w work.Work) Health {
	if !w.StaticPod() {
		return Healthy
	}
	return s.componentOf(w).Health
}

// componentOf is for the Work of a static pod.
func (s State) componentOf(w work.Work) Component {
	components := s.node(w.Node).Components
	return components[slices.IndexFunc(components, func(c Component) bool { return c.Name == w.Component })]
}

// repairs reports whether a Work is for something that is not healthy.
func (s State) repairs(w work.Work) bool {
	return w.Repair || s.health(w) == Broken || s.health(w) == Unhealthy
}

// urgent is true for a rollback, and for the repair of a component that does not serve.
func (s State) urgent(w work.Work) bool { return w.Purpose == work.Rollback || s.health(w) == Broken }

// Uninspected says which node's manifests are about to be read, or returns "".
func (s State) Uninspected() string {
	if at := slices.IndexFunc(s.Nodes, func(n Node) bool { return !n.Down && !n.Known && !s.excluded(n.Name) }); at >= 0 {
		return uninspected(&s.Nodes[at])
	}
	return ""
}

// Settling reports whether a gate before the named node may be closed only because something is still starting, or has
// yet to be looked at.
func (s State) Settling(name string) bool {
	return s.Writing() != nil || slices.ContainsFunc(s.Nodes, func(n Node) bool {
		return !n.Down && !s.excluded(n.Name) && (!n.Known || n.Name == name && !n.Recent || n.Unbalanced ||
			slices.ContainsFunc(n.Components, func(c Component) bool { return c.Health == Unknown || c.OnProbation || c.Probed && !n.Recent }))
	})
}
