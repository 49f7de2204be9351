// Package work has the values that the parts of the loop hand to each other: a Work is something to be done, and an
// Attempt is a Work that has begun.
package work

import (
	"cmp"
	"context"
	"fmt"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
)

// Purpose says why something is done. It decides which rules the scheduler applies, and how the runner treats the Job.
type Purpose string

// These purposes write to a node, and so take a slot.
const (
	// Change brings a node in line with the specs.
	Change = Purpose(v1alpha1.PurposeChange)
	// Rollback takes back a change that failed its probation.
	Rollback = Purpose(v1alpha1.PurposeRollback)
	// Renewal replaces a token, and restarts nothing.
	Renewal = Purpose(v1alpha1.PurposeRenewal)
	// Command is a command of an Operation.
	Command Purpose = "Command"
)

// These purposes only read a node.
const (
	// Rehearsal tries a change without making it.
	Rehearsal Purpose = "Rehearsal"
	// Check compares the files of a kubelet or of kube-proxy with the specs.
	Check Purpose = "Check"
	// CommandCheck is a command of an Operation in a dry run.
	CommandCheck Purpose = "CommandCheck"
)

// Confirmation tells a node to keep the changes that are on trial. It changes only the node's journal, so it takes no slot.
const Confirmation Purpose = "Confirmation"

// These purposes need no Job.
const (
	// Turn lets an Operation run.
	Turn Purpose = "Turn"
	// NewOperation creates the Operation that a spec calls for, such as an upgrade or a renewal of certificates.
	NewOperation Purpose = "NewOperation"
	// WriteBack puts the cluster's settings into kubeadm's ConfigMaps.
	WriteBack Purpose = "WriteBack"
)

// Writes reports whether a Job with this purpose may change its node.
func (p Purpose) Writes() bool { return p == Change || p == Rollback || p == Renewal || p == Command }

// Step is one component on one node.
type Step struct {
	Node      string
	Component v1alpha1.Component
	// Command names a step that is not a change of a control-plane component's settings.
	Command string
}

// StaticPod reports whether the step changes the settings of a control-plane component.
func (s Step) StaticPod() bool { return s.Command == "" && s.Component != "" }

// Subject names what the step works on.
func (s Step) Subject() string { return cmp.Or(s.Command, string(s.Component)) }

func (s Step) String() string {
	if s.Node == "" {
		return s.Command
	}
	return s.Subject() + " on " + s.Node
}

// Work is something that could be done now. It has all that the scheduler needs to know about it.
type Work struct {
	Step
	Purpose Purpose
	On      Node

	// Change is the name by which it is approved, Revision is what it writes, and Summary says what differs.
	Change, Revision, Summary string
	// Harmless is true for a change that restarts nothing, and so needs no approval.
	Harmless bool
	// Repair is true for a change of a kube-proxy that does not work. The scheduler knows the health of static pods itself.
	Repair bool
	// Disrupts has the control-plane components that it may take down, apart from the component of its Step.
	Disrupts []v1alpha1.Component

	// Unvalidated is true until the API server has judged the new Pod, and Unrehearsed until the rehearsal has passed.
	Unvalidated, Unrehearsed bool
	// NeedsAllInspected is true if it relies on the manifests of every control-plane node.
	NeedsAllInspected bool
	// Obstacle is a reason to wait that comes before all of the scheduler's.
	Obstacle *condition.Finding
	// After says what must finish first.
	After string
	// Unsafe says why it would not be safe now. Like any closed gate, that also holds up the work behind it.
	Unsafe string
}

// Node is the state of the node that a Work is for. Its zero value stands in the way of nothing.
type Node struct {
	Worker bool
	// Down is true if it is not Ready, Paused if its NodeConfiguration says so, and Held if it has the hold file.
	Down, Paused, Held bool
}

// Waiting puts the reason why a change waits into a sentence for its status.
func (w Work) Waiting(why condition.Finding) condition.Finding {
	why.Message = fmt.Sprintf("%s is to change (%s), but %s", w.Step, w.Summary, why.Message)
	return why
}

// CannotStart is the error of a Start that has changed nothing, for a cause that holds for all work on the same subject.
// That work waits, and the scheduler gives its turn to other work.
type CannotStart struct{ Cause error }

func (e CannotStart) Error() string { return e.Cause.Error() }

// Proposal is a Work together with what to do about the scheduler's verdict.
type Proposal struct {
	Work
	// Start begins the work. It must create no Job before the attempt is stored.
	Start func(context.Context) error
	// Rehearse starts or goes on with the rehearsal. It is needed only for work that is Unrehearsed.
	Rehearse func(context.Context) error
	// Wait notes why the work does not start.
	Wait func(condition.Finding)
}
