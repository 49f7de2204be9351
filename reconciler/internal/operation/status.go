package operation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// phase returns the Operation's phase. It stays Running while a Job runs, because a Job is never interrupted. Only a failure is
// shown at once. An Operation that has lost its turn because its worker is down is Pending, so that it does not take the turn
// back when the worker returns.
func (o *operation) phase() v1alpha1.Phase {
	switch stop := o.stop(); {
	case stop == "" && o.lacksTurn && o.taskWithJob() != nil:
		return v1alpha1.PhasePending
	case stop != v1alpha1.PhaseFailed && o.taskWithJob() != nil, stop == "" && o.queued == "" && (o.holdsTurn() || o.needsNoTurn() && len(o.due()) > 0):
		return v1alpha1.PhaseRunning
	case stop != "":
		return stop
	case o.status.Seal != "" && len(o.due()) == 0 && !o.awaitsWindow() && !o.lacksTasks() && o.waveBlocked() == "":
		return v1alpha1.PhaseAwaitingApproval
	}
	return v1alpha1.PhasePending
}

// save stores the statuses of the tasks, then of the groups, and then of the Operation. The Operation comes last, because no pass
// reads its groups and tasks once it is stored as finished.
func (o *operation) save(ctx context.Context) (err error) {
	phase := o.phase()
	if phase.Finished() {
		o.status.Cordoned, err = o.stillCordoned(ctx)
		if err != nil {
			return err
		}
	}
	_, unapproved := o.nextTasks()
	current := o.current()
	o.status.ChangesBegun = o.hasChanged()
	o.status.Approval = nil
	if phase == v1alpha1.PhaseAwaitingApproval && unapproved[0].isIrreversible() {
		o.status.Approval = new(unapproved[0].approval())
	}
	var phases []v1alpha1.Phase
	var started, postponed bool
	stopped := o.stop() != "" || o.lacksTurn
	active := o.activeGroups()
	for _, g := range o.childGroups {
		var tasks []v1alpha1.Phase
		// The groups of a rotation's other direction are not waited for.
		phase, isActive := phase, slices.Contains(active, g)
		if !isActive && !g.object.Spec.Template.GoesBack() {
			phase = v1alpha1.PhaseAborted
		}
		for _, t := range g.tasks {
			if stopped || g != current { // A node that has joined can take the Operation back to an earlier group.
				t.suspend()
			}
			t.describe(phase, slices.Contains(unapproved, t))
			tasks = append(tasks, t.status.Phase)
			started = started || t.begun()
			if condition.Unchanged(&t.object.Status, &t.status) {
				continue
			}
			if !t.begun() && !o.mayWriteInThisPass() {
				postponed = true
			} else if err := t.save(ctx); err != nil {
				return err
			}
		}
		g.describe(o, phase, tasks)
		if err := store(ctx, o.Client, g.object, &g.object.Status, g.status); err != nil {
			return err
		}
		if isActive {
			phases = append(phases, g.status.Phase)
		}
	}
	if postponed && phase.Finished() {
		return nil
	}
	was := o.object.Status.Phase
	counts := count(phases, len(o.status.Groups)-len(o.childGroups)+len(active), o.invalidChildren)
	message := o.message(phase, unapproved)
	o.describeRun(&o.status.Run, o.object, phase, message, counts, started)
	if err := store(ctx, o.Client, o.object, &o.object.Status, o.status); err != nil || phase == was {
		return err
	}
	o.Moved = true // It may be another Operation's turn now.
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

// store updates an object's status if it has changed. If the update fails, the object in memory keeps its old status.
func store[S any](ctx context.Context, c client.Client, object client.Object, stored *S, status S) error {
	if condition.Unchanged(stored, &status) {
		return nil
	}
	before := *stored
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
			message := t.subject(t.object.Spec.Commands[i]) + ": " + c.Message
			condition.Announce(t.Events, t.object, condition.Finding{Reason: string(c.Phase), Message: message})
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

func (all *Operations) describeRun(
	run *v1alpha1.Run, object client.Object, phase v1alpha1.Phase, message string, counts v1alpha1.ChildCounts, started bool,
) {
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

const notNeeded = "the way back was not needed, because the rotation has succeeded"

func (t *task) describe(operation v1alpha1.Phase, unapproved bool) {
	phase := v1alpha1.PhaseRunning
	message := t.activity()
	switch {
	case t.edited:
		phase = v1alpha1.PhaseInvalid
		message = "somebody edited this task, which is not allowed, so its Operation has stopped. Create a new Operation"
	case t.done():
		phase = v1alpha1.PhaseSucceeded
		message = t.status.Commands[len(t.status.Commands)-1].Message
	case operation == v1alpha1.PhaseSucceeded && t.object.Spec.GoesBack():
		phase = v1alpha1.PhaseSkipped
		message = notNeeded
	case operation.Finished() && !slices.ContainsFunc(t.status.Commands, inJob):
		phase = v1alpha1.PhaseAborted
		message = "the Operation ended before this task could finish"
		// An aborted rotation keeps running on its way back, so many passes describe this task.
		if t.state() != nil && !t.failed() && t.state().Phase != v1alpha1.PhaseAborted {
			t.current().End(v1alpha1.PhaseAborted, "%s", message)
		}
	case t.failed():
		phase = v1alpha1.PhaseFailed
	case unapproved:
		phase = v1alpha1.PhaseAwaitingApproval
		message = t.approvalHint()
	case !t.begun():
		phase = v1alpha1.PhasePending
		message = "the task has not started yet"
	case t.taskWithJob() != t && (operation != v1alpha1.PhaseRunning || t.stop() != ""):
		phase = v1alpha1.PhasePaused
		message = "the task has started, and is waiting for its Operation to continue"
	}
	var phases []v1alpha1.Phase
	for _, c := range t.status.Commands {
		phases = append(phases, c.Phase)
	}
	t.status.Attempt = max(1, t.status.Attempt)
	t.describeRun(&t.status.Run, t.object, phase, message, count(phases, len(t.object.Spec.Commands), 0), t.begun())
}

// subject names a command of the task and its node. A check is called a check, so that nobody mistakes it for the change itself.
func (t *task) subject(c v1alpha1.Command) string {
	if t.dryRun() {
		return "the advance check of " + c.String() + " on " + t.node
	}
	return c.String() + " on " + t.node
}

// activity says what the task's current command is doing, or why it failed and how to continue.
func (t *task) activity() string {
	activity := t.subject(t.command())
	if t.failed() {
		return fmt.Sprintf("%s failed: %s. %s", activity, t.state().Message, t.recoveryHint())
	}
	if c := t.state(); c != nil && c.Message != "" {
		return activity + ": " + c.Message
	}
	return t.commandActivity()
}

// commandActivity says in ordinary words what the task's current command does.
func (t *task) commandActivity() string {
	activity := work.Step{Node: t.node, Command: t.command().String()}.Activity()
	if t.dryRun() && t.command().Preflight == nil && !strings.HasPrefix(activity, "checking") {
		return "checking in advance for problems with " + activity
	}
	return activity
}

// progressMessage says what a task is doing. While the Operation has only made checks, it adds that nothing has changed.
func (o *operation) progressMessage(t *task) string {
	if t.dryRun() && !o.hasChanged() {
		return "nothing has changed yet; " + t.activity()
	}
	if o.goesBack() {
		return "going back to the old " + o.object.Spec.Rotates().Description() + "; " + t.activity()
	}
	return t.activity()
}

func (t *task) recoveryHint() string {
	name := t.operation.object.Name
	var special string
	if t.rotates() && t.isIn(recheckGroup) && t.Node(t.node) == nil {
		special = "A worker that has missed a phase will be locked out if you skip it, so take it through the phases instead. " +
			t.howToStartAgain() + ". "
	}
	if t.operation.dryRun() {
		special = "This was a dry run. To end it, run `kubectl kubeadm operation abort " + name + "`. You can also continue it. "
	}
	if t.isIn("undo-check") {
		special = "If an earlier Operation has begun to drop the old " + t.operation.object.Spec.Rotates().Description() +
			", there is no way back. " + t.howToStartAgain() + ". If it has not, you can continue to undo the rotation. "
	}
	return special + fmt.Sprintf("Fix the cause, then run `kubectl kubeadm operation retry %s`. "+
		"To continue without this command, run `kubectl kubeadm operation skip %s %s`. "+
		"If you do not use the plugin, add {task: %s, attempt: %d, action: Retry} to the Operation's spec.recovery, "+
		"or the same entry with the action Skip",
		name, name, t.node, t.object.Name, t.status.Attempt)
}

func (t *task) approvalHint() string {
	if t.startsRestore() {
		return t.restoreWarning() + ". " + t.howToApprove()
	}
	if t.isIrreversible() && t.rotates() {
		return t.rotationWarning() + ". " + t.howToApprove()
	}
	if t.isIrreversible() {
		return t.memberWarning() + ". " + t.howToApprove()
	}
	return fmt.Sprintf("the next task on %s is waiting for your approval. Run `kubectl kubeadm operation approve %s %s`, "+
		"or add {task: %s} to the Operation's spec.approvals", t.node, t.operation.object.Name, t.node, t.object.Name)
}

func (g *group) describe(o *operation, operation v1alpha1.Phase, tasks []v1alpha1.Phase) {
	counts := count(tasks, len(g.nodes()), g.invalidChildren)
	phase := v1alpha1.PhasePending
	message := "the group is waiting for its turn"
	switch {
	case g.edited || g.invalidChildren > 0:
		phase = v1alpha1.PhaseInvalid
		message = "somebody edited this group, or edited or deleted one of its tasks, so its Operation has stopped. Create a new Operation"
	case operation == v1alpha1.PhaseSucceeded && g.object.Spec.Template.GoesBack():
		phase = v1alpha1.PhaseSkipped
		message = notNeeded
	case counts.Succeeded == counts.Total:
		phase = v1alpha1.PhaseSucceeded
		message = "every task has succeeded"
	case operation.Finished():
		phase = v1alpha1.PhaseAborted
		message = "the Operation ended before this group could finish"
	case g == o.current() && operation != v1alpha1.PhasePending:
		_, unapproved := o.nextTasks()
		phase = operation
		message = o.message(operation, unapproved)
	}
	o.describeRun(&g.status.Run, g.object, phase, message, counts, slices.ContainsFunc(g.tasks, (*task).begun))
}

func (o *operation) message(phase v1alpha1.Phase, unapproved []*task) (message string) {
	if o.ending != nil && phase == o.ending.phase {
		return o.ending.message
	}
	switch busy := o.taskWithJob(); phase {
	case v1alpha1.PhasePending:
		if o.awaitsWindow() {
			return o.Window.Closed
		}
		return cmp.Or(o.queued, o.waveBlocked(), "the Operation is about to start")
	case v1alpha1.PhaseAwaitingApproval:
		return unapproved[0].approvalHint()
	case v1alpha1.PhasePaused:
		return "the Operation is paused, because its spec.paused is set. " +
			"To continue, run `kubectl kubeadm operation resume " + o.object.Name + "`"
	case v1alpha1.PhaseFailed:
		return o.progressMessage(o.failedTask())
	case v1alpha1.PhaseRunning:
		if busy == nil {
			return o.progressMessage(o.due()[0])
		}
		if o.stop() != "" {
			return fmt.Sprintf("the Operation will be %s once its running Job has ended, because a Job is never interrupted. In progress: %s",
				o.stop(), busy.activity())
		}
		return o.progressMessage(busy)
	case v1alpha1.PhaseInvalid:
		message = strings.Join(o.problems[:min(len(o.problems), 5)], "; ") +
			". This Operation is invalid, and will run no more commands. Fix the cause, then create a new Operation"
	case v1alpha1.PhaseAborted:
		message = cmp.Or(o.abortedRotation(), "the Operation was aborted. Its finished commands were not undone, and no change was interrupted halfway")
	case v1alpha1.PhaseSucceeded:
		message = "every command has succeeded"
		if o.dryRun() {
			message = "every check has passed, and nothing was changed"
		}
		if o.findTask((*task).skippedAny) != nil {
			message += ", apart from the commands that were skipped"
		}
	}
	if phase == v1alpha1.PhaseSucceeded {
		message += o.afterRemoval() + o.afterContinuedRotation()
	}
	if len(o.status.Cordoned) > 0 {
		message += ". These nodes stay cordoned until you run `kubectl uncordon` for them: " + strings.Join(o.status.Cordoned, ", ")
	}
	return message
}
