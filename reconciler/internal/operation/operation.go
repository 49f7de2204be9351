package operation

import (
	"cmp"
	"iter"
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// operation, group and task each hold the object as it is stored, and the new status that this pass is building for it.
type operation struct {
	*Operations
	object *v1alpha1.Operation
	status v1alpha1.OperationStatus
	// childGroups are those of the Operation's groups that exist.
	childGroups []*group
	// problems say why the Operation is invalid. invalidChildren counts the groups and tasks that make it invalid.
	problems        []string
	invalidChildren int32
	// queued says why the Operation cannot run now.
	queued string
	// lacksTurn is true while it is another Operation's turn.
	lacksTurn bool
	// ending is set if a restore of etcd has ended the Operation.
	ending *ending
}

type group struct {
	object *v1alpha1.RuntimeTaskGroup
	status v1alpha1.RuntimeTaskGroupStatus
	tasks  []*task
	// edited is true if the group itself was edited. invalidChildren counts the tasks that make the group invalid.
	edited          bool
	invalidChildren int32
}

func (o *operation) allTasks() iter.Seq[*task] {
	return func(yield func(*task) bool) {
		for _, g := range o.childGroups {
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

// taskWithJob returns a task whose Job is in progress, or nil.
func (o *operation) taskWithJob() *task {
	return o.findTask(func(t *task) bool { return slices.ContainsFunc(t.status.Commands, inJob) })
}

// failedTask returns a task that waits for a retry or a skip, or nil.
func (o *operation) failedTask() *task {
	for _, g := range o.activeGroups() {
		if at := slices.IndexFunc(g.tasks, (*task).failed); at >= 0 {
			return g.tasks[at]
		}
	}
	return nil
}

// stop returns the phase that keeps the Operation from starting any more commands, or "" if it may continue.
func (o *operation) stop() v1alpha1.Phase {
	switch {
	case o.ending != nil:
		return o.ending.phase
	case o.isUnstoppable():
		return ""
	case len(o.problems) > 0:
		return v1alpha1.PhaseInvalid
	case o.status.Seal != "" && o.current() == nil && !o.lacksTasks() && !o.goesBack():
		return v1alpha1.PhaseSucceeded
	case o.object.Spec.Abort && (!o.goesBack() || o.current() == nil):
		return v1alpha1.PhaseAborted
	case o.failedTask() != nil:
		return v1alpha1.PhaseFailed
	case o.object.Spec.Paused:
		return v1alpha1.PhasePaused
	}
	return ""
}

// holdsTurn reports whether it is this Operation's turn. An Operation gives up its turn while it waits for a person or for a
// worker that is down, so that other work can continue.
func (o *operation) holdsTurn() bool {
	if o.status.Phase != v1alpha1.PhaseRunning || o.needsNoTurn() {
		return false
	}
	if t := o.taskWithJob(); t != nil {
		// The other workers of a wave may be drained, and must not have to wait for this one.
		return !t.workerDown || t.inWave() && o.stop() == "" && slices.ContainsFunc(o.due(), func(t *task) bool { return !t.workerDown })
	}
	return o.stop() == "" && len(o.due()) > 0
}

// current returns the first group that has work left, or nil.
func (o *operation) current() *group {
	for _, g := range o.activeGroups() {
		if slices.ContainsFunc(g.tasks, func(t *task) bool { return !t.done() }) {
			return g
		}
	}
	return nil
}

func (o *operation) due() []*task {
	due, _ := o.nextTasks()
	return due
}

// nextTasks returns the tasks that are running or may start, and the tasks that only need an approval to start.
func (o *operation) nextTasks() (due, unapproved []*task) {
	g := o.current()
	if g == nil || o.status.Seal == "" {
		return nil, nil
	}
	if busy := o.taskWithJob(); busy != nil && o.goesBack() && !busy.object.Spec.GoesBack() {
		return []*task{busy}, nil // The way back begins once the last Job of the way forward has ended.
	}
	tasks, limit := g.tasks, 1
	parallel := g.object.Spec.Strategy == v1alpha1.StrategyParallel
	if o.upgradesInWaves(g.object.Spec.Template) {
		tasks, _ = o.nextWave(g)
		parallel = true
	}
	if parallel {
		limit = cmp.Or(int(g.object.Spec.MaxUnavailable), len(tasks))
	}
	for _, t := range tasks {
		switch {
		case !t.begun() || t.done():
		case t.waitsForWindow(): // A task that has begun waits only on the control plane, so no later task may start either.
			return due, nil
		default:
			due = append(due, t)
		}
	}
	for _, t := range tasks {
		switch {
		case t.begun() || len(due) >= limit:
		case t.approved() && t.waitsForWindow():
			return due, unapproved
		case t.approved():
			due = append(due, t)
		case parallel:
			unapproved = append(unapproved, t)
		default: // In a Serial group, no later task may start before this one.
			return due, []*task{t}
		}
	}
	return due, unapproved
}

// hasChanged reports whether the Operation has begun a task that makes changes, as opposed to checks.
func (o *operation) hasChanged() bool {
	return o.status.ChangesBegun || o.findTask(func(t *task) bool { return t.begun() && !t.dryRun() }) != nil
}

func (o *operation) dryRun() bool { return o.object.Spec.Mode == v1alpha1.ModeDryRun }
