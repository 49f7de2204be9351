package operation

import (
	"iter"
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// operation, group and task each hold the object as it is stored, and the status that it is to get.
type operation struct {
	*Operations
	object *v1alpha1.Operation
	status v1alpha1.OperationStatus
	// laid are its groups, as far as they exist.
	laid []*group
	// faults say why it is invalid, and faulty counts the children among them.
	faults []string
	faulty int32
	// queued says why it does not get the slot.
	queued string
	// behind is true while another Operation has the turn.
	behind bool
}

type group struct {
	object *v1alpha1.RuntimeTaskGroup
	status v1alpha1.RuntimeTaskGroupStatus
	tasks  []*task
	// edited is true for the group itself, and faulty counts the tasks that make it invalid.
	edited bool
	faulty int32
}

func (o *operation) allTasks() iter.Seq[*task] {
	return func(yield func(*task) bool) {
		for _, g := range o.laid {
			for _, t := range g.tasks {
				if !yield(t) {
					return
				}
			}
		}
	}
}

func (o *operation) findTask(wanted func(*task) bool) *task {
	for t := range o.allTasks() {
		if wanted(t) {
			return t
		}
	}
	return nil
}

// working returns the task whose Job is under way, or nil.
func (o *operation) working() *task {
	return o.findTask(func(t *task) bool { return slices.ContainsFunc(t.status.Commands, inJob) })
}

// stop returns the phase in which nothing further starts, or "".
func (o *operation) stop() v1alpha1.Phase {
	switch {
	case len(o.faults) > 0:
		return v1alpha1.PhaseInvalid
	case o.status.Seal != "" && o.current() == nil && !o.lacksTasks():
		return v1alpha1.PhaseSucceeded
	case o.object.Spec.Abort:
		return v1alpha1.PhaseAborted
	case o.findTask((*task).failed) != nil:
		return v1alpha1.PhaseFailed
	case o.object.Spec.Paused:
		return v1alpha1.PhasePaused
	}
	return ""
}

// holds is false for one that waits for a person or for a dead worker, so that other work can go ahead.
func (o *operation) holds() bool {
	if o.status.Phase != v1alpha1.PhaseRunning {
		return false
	}
	if t := o.working(); t != nil {
		return !t.stranded
	}
	return o.stop() == "" && len(o.due()) > 0
}

// current returns the first group that has work left, or nil.
func (o *operation) current() *group {
	for _, g := range o.laid {
		if slices.ContainsFunc(g.tasks, func(t *task) bool { return !t.done() }) {
			return g
		}
	}
	return nil
}

func (o *operation) due() []*task {
	due, _ := o.turn()
	return due
}

// turn returns the tasks that run or may start, and those that lack only their approval.
func (o *operation) turn() (due, unapproved []*task) {
	g := o.current()
	if g == nil || o.status.Seal == "" {
		return nil, nil
	}
	limit := 1
	if spec := g.object.Spec; spec.Strategy == v1alpha1.StrategyParallel {
		limit = int(spec.MaxUnavailable)
		if limit == 0 {
			limit = len(g.tasks)
		}
	}
	for _, t := range g.tasks {
		switch {
		case !t.begun() || t.done():
		case t.waitsForWindow(): // Only Serial groups wait for a window, so no later task may start either.
			return due, nil
		default:
			due = append(due, t)
		}
	}
	for _, t := range g.tasks {
		switch {
		case t.begun() || len(due) >= limit:
		case t.approved() && t.waitsForWindow():
			return due, unapproved
		case t.approved():
			due = append(due, t)
		case g.object.Spec.Strategy == v1alpha1.StrategyParallel:
			unapproved = append(unapproved, t)
		default: // Serial keeps its order
			return due, []*task{t}
		}
	}
	return due, unapproved
}

func (t *task) approved() bool {
	spec := t.operation.object.Spec
	return spec.Mode != v1alpha1.ModeControlled || t.dryRun() || slices.Contains(spec.Approvals, v1alpha1.TaskApproval{Task: t.object.Name})
}

// hasChanged reports whether a task that is more than a check has begun.
func (o *operation) hasChanged() bool {
	return o.status.ChangesBegun || o.findTask(func(t *task) bool { return t.begun() && !t.dryRun() }) != nil
}

func (o *operation) dryRun() bool { return o.object.Spec.Mode == v1alpha1.ModeDryRun }
