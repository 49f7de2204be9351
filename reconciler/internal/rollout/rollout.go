// Package rollout decides who may go next. There is a single slot, and gates stand before it.
package rollout

import (
	"cmp"
	"fmt"
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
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

// Step is one component on one node.
type Step struct {
	Node      string
	Component v1alpha1.Component
	// Command names a step that is no change of a control-plane component's settings.
	Command string
}

func (s Step) String() string {
	if s.Node == "" {
		return s.Command
	}
	return cmp.Or(s.Command, string(s.Component)) + " on " + s.Node
}

// Disturbs reports whether a write to a component, or to none, may change what an inspection of another node finds.
func Disturbs(component v1alpha1.Component) bool {
	return component != v1alpha1.ComponentScheduler && component != v1alpha1.ComponentControllerManager
}

// Component is what the decision needs to know of one static pod.
type Component struct {
	Name     v1alpha1.Component
	Health   Health
	Revision string
	// Change is empty if there is nothing to write. Summary says what it is.
	Change, Summary string
	// Probed is true if it is Healthy by the node's inspection alone, which then has to be Recent.
	Probed bool
	// OtherVersion is true if its image is not of the version that kubeadm has recorded for the cluster.
	OtherVersion bool
	// Unvalidated is true while the API server has not judged the candidate Pod.
	Unvalidated bool
	// Unrehearsed is true while the change has yet to pass its rehearsal.
	Unrehearsed bool
	// Undo is true if the change takes back one that failed its probation.
	Undo bool
	// OnTrial is true while its last change is being checked through the API.
	OnTrial bool
	// Failed is true if Revision was refused or rolled back here.
	Failed bool
	// FailedRevision failed here too, though the node may no longer ask for it.
	FailedRevision string
}

// Node is what the decision needs to know of one control-plane node.
type Node struct {
	Name         string
	Ready        bool
	Paused, Held bool
	// Known is false while its manifests may have changed since they were read.
	Known bool
	// Recent is true if it was inspected moments ago, and after the last write on any node that Disturbs.
	Recent bool
	// Unbalanced is true while the load balancer has yet to take its API server back.
	Unbalanced bool
	Kubeadm    plan.KubeadmRun
	Etcd       *plan.EtcdHealth
	// Components are in the order in which they are changed.
	Components []Component
}

// State is the whole control plane at one moment.
type State struct {
	Rollout v1alpha1.Rollout
	// Nodes are sorted by name.
	Nodes []Node
	// Writing holds the control plane's slot, and WorkerWriting that of the workers.
	Writing, WorkerWriting *Step
	// Operation names the one that is running. Between its Jobs it keeps the slot from all but repairs.
	Operation string
}

// Decision is what to do about a State.
type Decision struct {
	// Start is the step that takes the slot now, if any.
	Start *Step
	// Waits says why each other change does not.
	Waits map[Step]condition.Finding
	// Watched are the nodes that a decision waits on, whose inspections should therefore be kept recent.
	Watched []string
	// Rehearse are the steps whose rehearsals run now.
	Rehearse []Step
	// Upgrading is true while `kubeadm upgrade` is at work.
	Upgrading bool
}

const (
	nodePaused     = "spec.paused is set in its NodeConfiguration"
	nodeDown       = "the node is not Ready: bring it back"
	nodeHeld       = plan.HoldFile + " exists on the node: remove it to go on"
	inspectedFirst = "the node is inspected first"
)

type candidate struct {
	node      *Node
	component Component
}

func (c candidate) step() Step { return Step{Node: c.node.Name, Component: c.component.Name} }

// Decide picks the next step: a broken component first, then nodes by name, and on a node the components in order.
// A step that waits for a person is passed over. One that waits at a gate holds up those behind it.
func Decide(s State) Decision {
	d := Decision{Waits: map[Step]condition.Finding{}, Upgrading: s.upgrading() != ""}
	ahead := s.Writing
	d.Rehearse = s.rehearsals()
	for _, c := range s.candidates() {
		step := c.step()
		wait := func(reason, why string) {
			d.Waits[step] = condition.Finding{Reason: reason, Message: fmt.Sprintf("%s is to change (%s), but %s", step, c.component.Summary, why)}
		}
		if slices.Contains(d.Rehearse, step) {
			if len(d.Watched) == 0 { // the first to be written to need not wait for both in turn
				d.Watched = []string{step.Node}
			}
			wait(v1alpha1.ReasonRehearsing, "that is rehearsed first")
			continue
		}
		reason, why := s.withheld(c)
		if (reason == "" || reason == v1alpha1.ReasonHeld) && (s.Writing == nil || !Disturbs(s.Writing.Component)) && !slices.Contains(d.Watched, step.Node) {
			d.Watched = append(d.Watched, step.Node)
		}
		if reason != "" {
			wait(reason, why)
			continue
		}
		if ahead != nil {
			wait(v1alpha1.ReasonQueued, ahead.String()+" goes first")
			continue
		}
		closed, first := s.gate(c), s.checkedFirst(c)
		if closed == "" || !c.component.Undo { // what an undo waits for may be a repair behind it
			ahead = &step
		}
		switch {
		case c.component.Unvalidated:
			wait(v1alpha1.ReasonWaitingAtGate, "the API server has not judged a dry run of its Pod: it may be overloaded, or an admission webhook may be down")
		case closed != "":
			wait(v1alpha1.ReasonWaitingAtGate, closed)
		case !c.node.Known || !c.node.Recent || c.component.Unrehearsed:
			wait(v1alpha1.ReasonInspecting, inspectedFirst)
		case first != "":
			wait(v1alpha1.ReasonQueued, first)
		default:
			d.Start = &step
		}
	}
	return d
}

func (s State) candidates() []candidate {
	var broken, unhealthy, others []candidate
	for i := range s.Nodes {
		for _, component := range s.Nodes[i].Components {
			switch c := (candidate{&s.Nodes[i], component}); {
			case component.Change == "" || component.Failed && !component.Undo || s.Writing != nil && *s.Writing == c.step():
			case component.Health == Broken || component.Undo:
				broken = append(broken, c)
			case component.Health == Unhealthy: // or its twins would wait for it, and it for them
				unhealthy = append(unhealthy, c)
			default:
				others = append(others, c)
			}
		}
	}
	return slices.Concat(broken, unhealthy, others)
}

func (s State) excluded(node *Node) bool { return slices.Contains(s.Rollout.ExcludeNodes, node.Name) }

// Withheld is for the change of something that is no static pod.
func (s State) Withheld(node Node, change Component) (reason, why string) {
	return s.withheld(candidate{&node, change})
}

// withheld returns why a change waits for a person or for kubeadm, or "" twice.
func (s State) withheld(c candidate) (reason, why string) {
	switch stop := s.stoppedBy(c); {
	case s.excluded(c.node):
		return v1alpha1.ReasonExcluded, "the node is in spec.rollout.excludeNodes"
	case c.component.Undo && c.node.Ready && !c.node.Held && s.upgrading() == "":
		return "", "" // it is the end of a change that has begun
	case s.Rollout.Mode == v1alpha1.ModeDryRun:
		return v1alpha1.ReasonDryRun, "spec.rollout.mode is DryRun"
	case s.Rollout.Paused:
		return v1alpha1.ReasonPaused, "spec.rollout.paused is set"
	case c.node.Paused:
		return v1alpha1.ReasonPaused, nodePaused
	case s.upgrading() != "":
		return v1alpha1.ReasonWaitingAtGate, s.awaitsKubeadm()
	case stop != nil:
		return v1alpha1.ReasonStopped, StoppedAt(*stop)
	case !c.node.Ready:
		return v1alpha1.ReasonWaitingAtGate, nodeDown + ", or add it to spec.rollout.excludeNodes"
	case c.node.Held:
		return v1alpha1.ReasonHeld, nodeHeld
	case s.Rollout.Mode == v1alpha1.ModeControlled &&
		!slices.Contains(s.Rollout.Approvals, v1alpha1.Approval{Node: c.node.Name, Change: c.component.Change}):
		return v1alpha1.ReasonAwaitingApproval, fmt.Sprintf("needs {node: %s, change: %q} in spec.rollout.approvals", c.node.Name, c.component.Change)
	case s.behindOperation(c):
		return v1alpha1.ReasonQueued, "Operation " + s.Operation + " is running: pause it to go first"
	}
	return "", ""
}

// StoppedAt says that a step's failure holds up the others.
func StoppedAt(step Step) string {
	return "the rollout has stopped at " + step.String() + ", until the spec or spec.rollout.retry changes"
}

// stoppedBy returns the failure that stops c. A broken component may still be repaired, but not with what failed.
func (s State) stoppedBy(c candidate) *Step {
	for i, node := range s.Nodes {
		for _, other := range node.Components {
			stops := other.Failed && (c.component.Health != Broken || other.Revision == c.component.Revision)
			if (stops || other.FailedRevision == c.component.Revision) && !s.excluded(&s.Nodes[i]) {
				return &Step{Node: node.Name, Component: other.Name}
			}
		}
	}
	return nil
}
