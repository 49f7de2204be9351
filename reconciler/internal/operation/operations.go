// Package operation is the part of the loop that concerns Operations, their groups and their tasks.
package operation

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/client-go/kubernetes"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/clusterconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/command"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// What one pass may spend here, so that an Operation over thousands of nodes leaves time for a repair.
const (
	maxChores = 200
	maxWork   = 8 * time.Second
)

// Operations are all of them during one pass.
type Operations struct {
	*clusterconfiguration.Cluster
	// CheckNode has to be set before Advance.
	CheckNode command.CheckNode

	api kubernetes.Interface
	// open are those that had not finished when the pass began. Both lists are oldest first.
	open     []*operation
	finished []*v1alpha1.Operation
	// groups and tasks are all that belong to no finished Operation, by name.
	groups map[string]*v1alpha1.RuntimeTaskGroup
	tasks  map[string]*v1alpha1.RuntimeTask
	chores int
	// schedule is the state that the scheduler will decide on, and proposals are what it is asked for.
	schedule  *schedule.State
	proposals []work.Proposal
}

// Collect takes in the results of their Jobs, and the user's answers to failures. It writes nothing.
func Collect(ctx context.Context, cluster *clusterconfiguration.Cluster, api kubernetes.Interface) (*Operations, error) {
	found := cluster.OperationObjects
	all := &Operations{Cluster: cluster, api: api, finished: found.Finished, groups: found.Groups, tasks: found.Tasks}
	for _, object := range found.Open {
		all.open = append(all.open, &operation{Operations: all, object: object, status: *object.Status.DeepCopy()})
	}
	for _, o := range all.open {
		o.gather()
		for t := range o.allTasks() {
			if err := t.collect(ctx); err != nil {
				return nil, err
			}
			t.recover()
		}
	}
	return all, nil
}

// Running names the Operation that holds the slot, or is empty.
func (all *Operations) Running() string {
	if at := slices.IndexFunc(all.open, (*operation).holds); at >= 0 {
		return all.open[at].object.Name
	}
	return ""
}

// Queued reports whether one waits for nothing but the slot.
func (all *Operations) Queued() bool {
	return slices.ContainsFunc(all.open, func(o *operation) bool { return o.status.Phase == v1alpha1.PhasePending && !o.awaitsWindow() })
}

// Keeping names the Operation that blocks changes of the specs. An upgrade never does, because it may take days.
func (all *Operations) Keeping() string {
	if slices.ContainsFunc(all.open, func(o *operation) bool { return o.holds() && o.object.Spec.Upgrade != nil }) {
		return ""
	}
	return all.Running()
}

// Attempts returns the commands whose Jobs have no result yet.
func (all *Operations) Attempts() []work.Attempt {
	return all.attempts(func(t *task) []v1alpha1.CommandStatus { return t.status.Commands })
}

// StoredAttempts returns those that the stored statuses name, which differ if a task could not be saved.
func (all *Operations) StoredAttempts() []work.Attempt {
	return all.attempts(func(t *task) []v1alpha1.CommandStatus { return t.object.Status.Commands })
}

func (all *Operations) attempts(commands func(*task) []v1alpha1.CommandStatus) (attempts []work.Attempt) {
	for _, o := range all.open {
		for t := range o.allTasks() {
			if at := slices.IndexFunc(commands(t), inJob); at >= 0 {
				attempts = append(attempts, t.attempt(at, commands(t)[at]))
			}
		}
	}
	return attempts
}

// Unfinished returns those that have not finished.
func (all *Operations) Unfinished() (objects []*v1alpha1.Operation) {
	for _, o := range all.open {
		if !o.object.Status.Phase.Finished() {
			objects = append(objects, o.object)
		}
	}
	return objects
}

// Advance lays down new Operations, and takes the running one a step further. It returns what needs the scheduler's
// consent: the Jobs of commands, and the turn of each Operation that could run. state is nil while the operator is idle
// or adopting.
func (all *Operations) Advance(ctx context.Context, state *schedule.State) ([]work.Proposal, error) {
	all.schedule = state
	var errs []error
	for _, o := range all.open {
		if state != nil {
			errs = append(errs, o.bringAlong(ctx))
		}
		switch running := all.Running(); {
		case state == nil:
			o.queued = "the cluster has yet to be adopted"
			if idle := all.Idle(); idle != nil {
				o.queued = idle.Message
			}
		case o.status.Seal == "":
			o.queued = "its groups and tasks are being laid down"
			if o.stop() == "" || o.stop() == v1alpha1.PhasePaused {
				errs = append(errs, o.layDown(ctx))
			}
		case o.lacksTasks():
			o.queued = "a node that has joined is being given its tasks"
		case running == o.object.Name:
			errs = append(errs, o.stepTasks(ctx))
		case running != "":
			o.queued = "Operation " + running + " is running"
			o.behind = true
		case o.stop() == "" && o.working() == nil && len(o.due()) > 0:
			o.proposeTurn()
		}
	}
	return all.proposals, errors.Join(errs...)
}

func (o *operation) stepTasks(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, maxWork)
	defer cancel()
	var errs []error
	for _, t := range o.due() {
		if o.stop() == "" && ctx.Err() == nil {
			errs = append(errs, t.step(ctx))
		}
	}
	return errors.Join(errs...)
}

func (o *operation) proposeTurn() {
	o.proposals = append(o.proposals, work.Proposal{
		Work: work.Work{Step: work.Step{Command: "Operation " + o.object.Name}, Purpose: work.Turn},
		Start: func(context.Context) error {
			o.status.Phase = v1alpha1.PhaseRunning
			return nil
		},
		Wait: func(why condition.Finding) { o.queued = why.Message },
	})
}

// Save stores the status of each Operation, and of its groups and tasks.
func (all *Operations) Save(ctx context.Context) error {
	var errs []error
	for _, o := range all.open {
		errs = append(errs, o.save(ctx))
	}
	return errors.Join(errs...)
}

// mayDoChore counts a write that can as well wait for the next pass.
func (all *Operations) mayDoChore() bool {
	all.chores++
	all.Moved = all.Moved || all.chores > maxChores
	return all.chores <= maxChores
}
