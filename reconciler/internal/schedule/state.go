// Package schedule decides which work starts. It reads nothing and changes nothing.
package schedule

import (
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/wave"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// Health is the state of one component.
type Health int

// The values of Health. Only the repair of a Broken component skips the preconditions.
const (
	// Unknown means that the component is starting, or that its mirror pod is missing or out of date.
	Unknown Health = iota
	Healthy
	// Unhealthy means that the component is not Ready, but may still be serving.
	Unhealthy
	// Broken means that the component is not Ready and was seen not to serve, so restarting it does no harm.
	Broken
)

// Disturbs reports whether a write to a component may change what an inspection of another node finds. The component is empty
// for a write that is not for any one component.
func Disturbs(component v1alpha1.Component) bool {
	return component != v1alpha1.ComponentScheduler && component != v1alpha1.ComponentControllerManager
}

// Component is the state of one static pod.
type Component struct {
	Name   v1alpha1.Component
	Health Health
	// Revision is what the specs ask for.
	Revision string
	// Probed is true if only the node's inspection, and not yet the mirror pod, shows the component to be Healthy. That counts
	// only while the inspection is Recent.
	Probed bool
	// OtherVersion is true if its image is not of the version that kubeadm has recorded for the cluster.
	OtherVersion bool
	// OnProbation is true while its last change is being checked through the API.
	OnProbation bool
	// GoesFirst is true if the component should be changed on this node before the other nodes.
	GoesFirst bool
	// JustLed is true for a short time after the component has passed the cluster checks as the leader, with Revision.
	JustLed bool
	// JustChanged is true if the component has received a change that another node does not have yet.
	JustChanged bool
	// Failed is true if Revision was refused or rolled back here.
	Failed bool
	// FailedRevision is a revision that has failed here, even if this node's spec no longer asks for it.
	FailedRevision string
}

// Node is the state of one control-plane node.
type Node struct {
	Name string
	work.Node
	// Known is false while the node's manifests may have changed since they were last inspected.
	Known bool
	// Recent is true if the node was inspected moments ago, and after the last write on any node for which Disturbs is true.
	Recent bool
	// Late is true if that inspection was requested over a minute ago, so an outage may have happened since it ran.
	Late bool
	// Stuck says why the node's next inspection does not finish. It is set only once the inspection has failed or is overdue.
	Stuck string
	// Unbalanced is true until the load balancer sends traffic to the node's API server again after a restart.
	Unbalanced bool
	Kubeadm    plan.KubeadmRun
	Etcd       *plan.EtcdHealth
	// Components are in the order in which they are changed.
	Components []Component
}

// State is the cluster at one moment.
type State struct {
	Rollout v1alpha1.Rollout
	// Nodes are the control-plane nodes, sorted by name.
	Nodes []Node
	// Attempts are the attempts that have no result yet.
	Attempts []work.Attempt
	// Operation is the name of the running Operation, unless that is an upgrade. Between its Jobs, only repairs and rollbacks may start.
	Operation string
	// TooNew says why nothing may be changed on this minor version of Kubernetes, or is empty.
	TooNew string
	// RestoreHold is the message to show while a restore of etcd waits for the user to accept it. Otherwise it is empty.
	RestoreHold string
	// WindowClosed says why spec.rollout.windows does not allow a change to start now, or is empty.
	WindowClosed string
	Trial        Trial
	// ServiceFailure is the failure of a kubelet or of a kube-proxy that blocks the changes to all other node services.
	ServiceFailure *condition.Finding
	// Wave has the changes of the workers' node services. It is nil unless spec.rollout.maxUnavailableWorkers is set.
	Wave *wave.Wave
}

// Writing returns the step that holds the control plane's writer slot, or nil.
func (s State) Writing() *work.Step { return s.holder(false) }

// holder returns the step that holds a writer slot. It ignores an excluded worker, because that may never come back.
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

// health returns the health of the static pod that a Work changes. For any other work it returns Healthy.
func (s State) health(w work.Work) Health {
	if !w.StaticPod() {
		return Healthy
	}
	return s.componentOf(w).Health
}

// componentOf returns the component that a Work changes. The Work must be for a static pod.
func (s State) componentOf(w work.Work) Component {
	components := s.node(w.Node).Components
	return components[slices.IndexFunc(components, func(c Component) bool { return c.Name == w.Component })]
}

// repairs reports whether a Work changes something that is not healthy.
func (s State) repairs(w work.Work) bool {
	return w.Repair || s.health(w) == Broken || s.health(w) == Unhealthy
}

// urgent is true for a rollback, and for the repair of a component that does not serve.
func (s State) urgent(w work.Work) bool { return w.Purpose == work.Rollback || s.health(w) == Broken }

// Uninspected returns a message about the first node that still has to be inspected, or "" if there is none.
func (s State) Uninspected() string {
	if at := slices.IndexFunc(s.Nodes, func(n Node) bool { return !n.Down && !n.Known && !s.excluded(n.Name) }); at >= 0 {
		return uninspected(&s.Nodes[at])
	}
	return ""
}

// Settling reports whether a precondition for work on the named node may be unmet only for the moment, because something is
// still starting up or has not been inspected yet.
func (s State) Settling(name string) bool {
	return s.Writing() != nil || slices.ContainsFunc(s.Nodes, func(n Node) bool {
		return !n.Down && !s.excluded(n.Name) && (!n.Known || n.Name == name && !n.Recent || n.Unbalanced ||
			slices.ContainsFunc(n.Components, func(c Component) bool { return c.Health == Unknown || c.OnProbation || c.Probed && !n.Recent }))
	})
}
