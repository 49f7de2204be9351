package operation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
)

// phase is Running for as long as a Job is, since nothing ends one. Only a failure shows at once. An Operation whose
// worker is down and that has lost its turn is Pending, so that it does not take the turn back when the worker returns.
func (o *operation) phase() v1alpha1.Phase {
	switch stop := o.stop(); {
	case stop == "" && o.behind && o.working() != nil:
		return v1alpha1.PhasePending
	case stop != v1alpha1.PhaseFailed && o.working() != nil, stop == "" && o.holds() && o.queued == "":
		return v1alpha1.PhaseRunning
	case stop != "":
		return stop
	case o.status.Seal != "" && len(o.due()) == 0 && !o.awaitsWindow() && !o.lacksTasks():
		return v1alpha1.PhaseAwaitingApproval
	}
	return v1alpha1.PhasePending
}

// save stores tasks, then groups, then the Operation, which is no longer looked into once it has finished.
func (o *operation) save(ctx context.Context) (err error) {
	phase := o.phase()
	if phase.Finished() {
		o.status.Cordoned, err = o.stillCordoned(ctx)
		if err != nil {
			return err
		}
	}
	_, unapproved := o.turn()
	current := o.current()
	o.status.ChangesBegun = o.hasChanged()
	var phases []v1alpha1.Phase
	started, postponed, stopped := false, false, o.stop() != "" || o.behind
	for _, g := range o.laid {
		var tasks []v1alpha1.Phase
		for _, t := range g.tasks {
			if stopped || g != current { // A node that has joined can take the Operation back to an earlier group.
				t.suspend()
			}
			t.describe(phase, slices.Contains(unapproved, t))
			tasks = append(tasks, t.status.Phase)
			started = started || t.begun()
			if equality.Semantic.DeepEqual(t.status, t.object.Status) {
				continue
			}
			if !t.begun() && !o.mayDoChore() {
				postponed = true
			} else if err := t.save(ctx); err != nil {
				return err
			}
		}
		g.describe(o, phase, tasks)
		if err := store(ctx, o.Client, g.object, &g.object.Status, g.status); err != nil {
			return err
		}
		phases = append(phases, g.status.Phase)
	}
	if postponed && phase.Finished() {
		return nil
	}
	was := o.object.Status.Phase
	counts := count(phases, len(o.status.Groups), o.faulty)
	message := o.message(phase, unapproved)
	o.describeRun(&o.status.Run, o.object, phase, message, counts, started)
	if err := store(ctx, o.Client, o.object, &o.object.Status, o.status); err != nil || phase == was {
		return err
	}
	o.Moved = true // the slot may be another's now
	condition.Announce(o.Events, o.object, condition.Finding{Reason: string(phase), Message: message})
	return nil
}

// stillCordoned returns the nodes that the operation has begun to drain, and that are cordoned.
func (o *operation) stillCordoned(ctx context.Context) ([]string, error) {
	drained := map[string]bool{}
	for t := range o.allTasks() {
		for _, command := range t.object.Spec.Commands[:min(len(t.status.Commands), len(t.object.Spec.Commands))] {
			drained[t.node] = drained[t.node] || command.Drain != nil && !t.dryRun()
		}
	}
	names, err := o.NodeNames(ctx, client.MatchingFields{"spec.unschedulable": "true"})
	names = slices.DeleteFunc(names, func(name string) bool { return !drained[name] })
	return names[:min(len(names), v1alpha1.MaxGroupNodes)], err
}

// store leaves the object as it is stored if it fails.
func store[S any](ctx context.Context, c client.Client, object client.Object, stored *S, status S) error {
	before := *stored
	if equality.Semantic.DeepEqual(before, status) {
		return nil
	}
	*stored = status
	if err := c.Status().Update(ctx, object); err != nil {
		*stored = before
		return fmt.Errorf("update the status of %s: %w", object.GetName(), err)
	}
	return nil
}

func (t *task) save(ctx context.Context) error {
	before := t.object.Status.Commands
	if err := store(ctx, t.Client, t.object, &t.object.Status, *t.status.DeepCopy()); err != nil {
		return err
	}
	for i, c := range t.status.Commands[:min(len(t.status.Commands), len(t.object.Spec.Commands))] {
		if c.CompletionTime != nil && (i >= len(before) || before[i].Phase != c.Phase) {
			condition.Announce(t.Events, t.object, condition.Finding{Reason: string(c.Phase), Message: t.subject(t.object.Spec.Commands[i]) + ": " + c.Message})
		}
	}
	return nil
}

func count(phases []v1alpha1.Phase, total int, invalid int32) v1alpha1.ChildCounts {
	of := map[v1alpha1.Phase]int32{}
	for _, phase := range phases {
		of[phase]++
	}
	return v1alpha1.ChildCounts{
		Total: int32(total), Running: of[v1alpha1.PhaseRunning], Succeeded: of[v1alpha1.PhaseSucceeded] + of[v1alpha1.PhaseSkipped],
		Failed: of[v1alpha1.PhaseFailed], Invalid: max(invalid, of[v1alpha1.PhaseInvalid]),
	}
}

func (all *Operations) describeRun(run *v1alpha1.Run, object client.Object, phase v1alpha1.Phase, message string, counts v1alpha1.ChildCounts, started bool) {
	run.ObservedGeneration = object.GetGeneration()
	run.Phase = phase
	run.Counts = counts
	run.Progress = fmt.Sprintf("%d/%d", counts.Succeeded, counts.Total)
	if started {
		run.StartTime = cmp.Or(run.StartTime, all.Timestamp())
	}
	if phase.Finished() {
		run.CompletionTime = cmp.Or(run.CompletionTime, all.Timestamp())
	}
	condition.ApplyPhase(&run.Conditions, run.ObservedGeneration, phase, message)
}

func (t *task) describe(operation v1alpha1.Phase, unapproved bool) {
	phase, message := v1alpha1.PhaseRunning, t.doing()
	switch {
	case t.edited:
		phase = v1alpha1.PhaseInvalid
		message = "it was edited"
	case t.done():
		phase = v1alpha1.PhaseSucceeded
		message = t.status.Commands[len(t.status.Commands)-1].Message
	case operation.Finished():
		phase = v1alpha1.PhaseAborted
		message = "the Operation ended first"
		if t.state() != nil && !t.failed() {
			t.current().End(v1alpha1.PhaseAborted, "%s", message)
		}
	case t.failed():
		phase = v1alpha1.PhaseFailed
	case unapproved:
		phase = v1alpha1.PhaseAwaitingApproval
		message = t.approvalHint()
	case !t.begun():
		phase = v1alpha1.PhasePending
		message = "it has not started"
	case t.working() != t && (operation != v1alpha1.PhaseRunning || t.stop() != ""):
		phase = v1alpha1.PhasePaused
		message = "it waits for the Operation to go on"
	}
	var phases []v1alpha1.Phase
	for _, c := range t.status.Commands {
		phases = append(phases, c.Phase)
	}
	t.status.Attempt = max(1, t.status.Attempt)
	t.describeRun(&t.status.Run, t.object, phase, message, count(phases, len(t.object.Spec.Commands), 0), t.begun())
}

// subject names a command of the task, so that a check cannot be taken for the change itself.
func (t *task) subject(c v1alpha1.Command) string {
	if t.dryRun() {
		return "the check of " + c.String() + " on " + t.node
	}
	return c.String() + " on " + t.node
}

func (t *task) doing() string {
	doing := t.subject(t.command())
	if t.failed() {
		return fmt.Sprintf("%s failed: %s. To go on, add {task: %s, attempt: %d, action: Retry} to the Operation's spec.recovery, or Skip",
			doing, t.state().Message, t.object.Name, t.status.Attempt)
	}
	if c := t.state(); c != nil && c.Message != "" {
		doing += ": " + c.Message
	}
	return doing
}

// reassure says what a task is doing, and that nothing has changed while the Operation has only made checks.
func (o *operation) reassure(t *task) string {
	if t.dryRun() && !o.hasChanged() {
		return "nothing has changed yet; " + t.doing()
	}
	return t.doing()
}

func (t *task) approvalHint() string {
	return fmt.Sprintf("the task on %s needs {task: %s} in the Operation's spec.approvals", t.node, t.object.Name)
}

func (g *group) describe(o *operation, operation v1alpha1.Phase, tasks []v1alpha1.Phase) {
	counts := count(tasks, len(g.nodes()), g.faulty)
	phase, message := v1alpha1.PhasePending, "it waits for its turn"
	switch {
	case g.edited || g.faulty > 0:
		phase = v1alpha1.PhaseInvalid
		message = "it or one of its tasks was edited or deleted"
	case counts.Succeeded == counts.Total:
		phase = v1alpha1.PhaseSucceeded
		message = "every task has succeeded"
	case operation.Finished():
		phase = v1alpha1.PhaseAborted
		message = "the Operation ended first"
	case g == o.current() && operation != v1alpha1.PhasePending:
		_, unapproved := o.turn()
		phase = operation
		message = o.message(operation, unapproved)
	}
	o.describeRun(&g.status.Run, g.object, phase, message, counts, slices.ContainsFunc(g.tasks, (*task).begun))
}

func (o *operation) message(phase v1alpha1.Phase, unapproved []*task) (message string) {
	switch working := o.working(); phase {
	case v1alpha1.PhasePending:
		if o.awaitsWindow() {
			return o.Window.Closed
		}
		return cmp.Or(o.queued, "it starts next")
	case v1alpha1.PhaseAwaitingApproval:
		return unapproved[0].approvalHint()
	case v1alpha1.PhasePaused:
		return "spec.paused is set"
	case v1alpha1.PhaseFailed:
		return o.reassure(o.findTask((*task).failed))
	case v1alpha1.PhaseRunning:
		if working == nil {
			return o.reassure(o.due()[0])
		}
		if o.stop() != "" {
			return fmt.Sprintf("it will be %s once this has ended: %s", o.stop(), working.doing())
		}
		return o.reassure(working)
	case v1alpha1.PhaseInvalid:
		message = strings.Join(o.faults[:min(len(o.faults), 5)], "; ") + ". Nothing more runs: create another Operation"
	case v1alpha1.PhaseAborted:
		message = "it was aborted, and no node is half written"
	case v1alpha1.PhaseSucceeded:
		message = "every command has succeeded"
		if o.dryRun() {
			message = "every check has passed, and nothing was changed"
		}
		if o.findTask(func(t *task) bool {
			return slices.ContainsFunc(t.status.Commands, func(c v1alpha1.CommandStatus) bool { return c.Phase == v1alpha1.PhaseSkipped })
		}) != nil {
			message += ", apart from what was skipped"
		}
	}
	if len(o.status.Cordoned) > 0 {
		message += ". These nodes stay cordoned: " + strings.Join(o.status.Cordoned, ", ")
	}
	return message
}
