// Package work defines the values that the parts of the manager's loop pass to each other. A Work is something that could be
// done now, and an Attempt is a Work that has started.
package work

import (
	"cmp"
	"context"
	"fmt"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/wave"
)

// Purpose says why something is done. It decides which rules the scheduler applies, and how the runner treats the Job.
type Purpose string

// Work with one of these purposes writes to a node, so it needs a writer slot.
const (
	// Change makes a node match the specs.
	Change = Purpose(v1alpha1.PurposeChange)
	// Rollback rolls back a change that failed its probation.
	Rollback = Purpose(v1alpha1.PurposeRollback)
	// Renewal replaces the token of a static kube-proxy. It restarts nothing.
	Renewal = Purpose(v1alpha1.PurposeRenewal)
	// Command is a command of an Operation.
	Command Purpose = "Command"
)

// Work with one of these purposes only reads a node.
const (
	// Rehearsal tries a change without making it.
	Rehearsal Purpose = "Rehearsal"
	// Check only looks at a kubelet or at kube-proxy. It reads their files or certificates, or tests that the node runs a Pod.
	Check Purpose = "Check"
	// CommandCheck is a command of an Operation in a dry run.
	CommandCheck Purpose = "CommandCheck"
)

// Backups is a command of an Operation that verifies, uploads or fetches backups of etcd. It changes nothing else, so it needs no
// writer slot.
const Backups Purpose = "Backups"

// Confirmation tells a node to keep the changes that are on trial. It changes only the node's journal, so it needs no writer
// slot.
const Confirmation Purpose = "Confirmation"

// Rescue starts, replaces or removes a node's rescue pod. It restarts no component, so it needs no writer slot.
const Rescue Purpose = "Rescue"

// Work with one of these purposes needs no Job.
const (
	// Turn lets an Operation run.
	Turn Purpose = "Turn"
	// NewOperation creates the Operation that a spec calls for, such as an upgrade or a renewal of certificates.
	NewOperation Purpose = "NewOperation"
	// WriteBack puts the cluster's settings into kubeadm's ConfigMaps.
	WriteBack Purpose = "WriteBack"
)

// Writes reports whether a Job with this purpose needs a writer slot.
func (p Purpose) Writes() bool { return p == Change || p == Rollback || p == Renewal || p == Command }

// IsCommandWithoutSlot reports whether a Job with this purpose belongs to an Operation, and may be given up at any time.
func (p Purpose) IsCommandWithoutSlot() bool { return p == CommandCheck || p == Backups }

// Step is one component on one node.
type Step struct {
	Node      string
	Component v1alpha1.Component
	// Command names the step if it is anything other than a change to the settings of a control-plane component.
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

// Work is something that could be done now. It holds everything that the scheduler needs to know to decide whether to start
// it.
type Work struct {
	Step
	Purpose Purpose
	On      Node

	// Change is the name that an approval has to quote, Revision is the revision to write, and Summary describes the
	// differences. For a rollback, Summary says why the rollback is needed.
	Change, Revision, Summary string
	// Harmless is true for a change that restarts nothing, and so needs no approval.
	Harmless bool
	// Repair is true for a change to a kube-proxy that does not work, and for the turn of an Operation that repairs etcd. It is
	// not set for a change to a control-plane component, because the scheduler knows the health of those itself.
	Repair bool
	// RepairsMember is true for the commands of an Operation that replaces or removes a member of etcd.
	RepairsMember bool
	// Disrupts lists the control-plane components that the work may take down, apart from the component of its Step.
	Disrupts []v1alpha1.Component

	// Unvalidated is true until the API server has validated the new Pod. Unrehearsed is true until the rehearsal has passed.
	Unvalidated, Unrehearsed bool
	// NeedsAllInspected is true if the work depends on the manifests of every control-plane node.
	NeedsAllInspected bool
	// InWave is true for work that may run beside the writers on other workers. If Joins is set, the wave has to admit it first.
	// Otherwise its Operation has already done that.
	InWave bool
	Joins  *wave.Change
	// Obstacle is a reason to wait. The scheduler reports it before any reason of its own.
	Obstacle *condition.Finding
	// After is a message about other work that has to finish first.
	After string
	// AfterKubelets says which change of the kubelets this change of a static pod needs. Usually the kubelets go last.
	AfterKubelets string
	// Unsafe says why it would not be safe to start now. Like any unmet precondition, it also delays the work that is queued
	// behind this one.
	Unsafe string
}

// Node is the state of the node that a Work is for. The zero value blocks nothing.
type Node struct {
	Worker bool
	// Down is true if the node is not Ready, Paused if its NodeConfiguration has spec.paused, and Held if it has the hold
	// file.
	Down, Paused, Held bool
}

// These sentences end a message about ordinary waiting, so that the reader does not look for a fault.
const (
	// NoAction is for a wait that always ends by itself.
	NoAction = ". No action is needed"
	// NoActionYet is for a wait that is normally short, but that a fault can prolong.
	NoActionYet = NoAction + " unless this lasts for more than a few minutes"
)

// Waiting turns the reason why a change is waiting into a complete status message.
func (w Work) Waiting(why condition.Finding) condition.Finding {
	switch {
	case w.Purpose == Rollback:
		why.Message = fmt.Sprintf("%s has to be rolled back, because %s. The rollback has not started yet: %s", w.Step, w.Summary, why.Message)
	case why.Reason == v1alpha1.ReasonRehearsing:
		why.Message = fmt.Sprintf("rehearsing %s (%s)", w.Step, w.Summary)
	default:
		why.Message = fmt.Sprintf("the change to %s (%s) has not started yet: %s", w.Step, w.Summary, why.Message)
	}
	return why
}

// CannotStart is the error that Start returns if it has changed nothing, and the cause applies to all work on the same
// subject. All of that work then waits, and the scheduler gives the turn to other work.
type CannotStart struct{ Cause error }

func (e CannotStart) Error() string { return e.Cause.Error() }

// Proposal is a Work together with the functions that carry out the scheduler's decision about it.
type Proposal struct {
	Work
	// Start begins the work. It must not create a Job before the attempt is stored.
	Start func(context.Context) error
	// Rehearse starts or continues the rehearsal. It is needed only for work that is Unrehearsed.
	Rehearse func(context.Context) error
	// Wait records why the work does not start.
	Wait func(condition.Finding)
}
