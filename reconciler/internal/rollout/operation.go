package rollout

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// behindOperation lets a repair pass, since the Operation may be waiting at a gate for it.
func (s State) behindOperation(c candidate) bool {
	return s.Operation != "" && !c.component.Undo && c.component.Health != Broken && c.component.Health != Unhealthy
}

// Ahead returns what an Operation has to let go first before it takes the slot, or "". That is any change which waits
// for no person, so that a fix of the config is in place when the Operation goes on.
func (s State) Ahead(d Decision) string {
	if step := cmp.Or(s.Writing, d.Start); step != nil {
		return step.String() + " goes first"
	}
	for _, step := range slices.SortedFunc(maps.Keys(d.Waits), func(a, b Step) int { return strings.Compare(a.String(), b.String()) }) {
		switch d.Waits[step].Reason {
		case v1alpha1.ReasonRehearsing, v1alpha1.ReasonInspecting, v1alpha1.ReasonQueued, v1alpha1.ReasonWaitingAtGate:
			return "the change of " + step.String() + " goes first, unless spec.rollout.paused is set"
		}
	}
	return ""
}

func (s State) node(name string) *Node {
	return &s.Nodes[slices.IndexFunc(s.Nodes, func(n Node) bool { return n.Name == name })]
}

// Gate returns why a command may not run on a control-plane node now, and restart those of its components, or "".
func (s State) Gate(name string, restarts []v1alpha1.Component) string {
	switch node := s.node(name); {
	case !node.Ready:
		return nodeDown
	case node.Paused:
		return nodePaused
	case !node.Known || !node.Recent:
		return inspectedFirst
	case node.Held:
		return nodeHeld
	case s.upgrading() != "":
		return s.awaitsKubeadm()
	default:
		for _, component := range node.Components {
			if why := s.gate(candidate{node, component}); why != "" && slices.Contains(restarts, component.Name) {
				return string(component.Name) + " may not restart yet: " + why
			}
		}
	}
	return s.onTrial()
}

// WorkerGate is Gate for a node that has no control plane.
func (s State) WorkerGate(ready, paused bool) string {
	switch {
	case !ready:
		return nodeDown
	case paused:
		return nodePaused
	case s.upgrading() != "":
		return s.awaitsKubeadm()
	}
	return ""
}

// Uninspected names a node whose manifests are about to be read, or returns "".
func (s State) Uninspected() string {
	if at := slices.IndexFunc(s.Nodes, func(n Node) bool { return n.Ready && !n.Known && !s.excluded(&n) }); at >= 0 {
		return uninspected(&s.Nodes[at])
	}
	return ""
}

// Preflight is Gate for every component, and none of them may need a repair.
func (s State) Preflight(name string) string {
	node := s.node(name)
	for _, c := range node.Components {
		if c.Health != Healthy && node.Ready && node.Known {
			return unwell(node, c)
		}
	}
	return s.Gate(name, v1alpha1.Components())
}

// Settling reports whether a gate before the named node may be closed only because something is still starting, or has
// yet to be looked at.
func (s State) Settling(name string) bool {
	return s.Writing != nil || slices.ContainsFunc(s.Nodes, func(n Node) bool {
		return n.Ready && !s.excluded(&n) && (!n.Known || n.Name == name && !n.Recent || n.Unbalanced ||
			slices.ContainsFunc(n.Components, func(c Component) bool { return c.Health == Unknown || c.OnTrial || c.Probed && !n.Recent }))
	})
}
