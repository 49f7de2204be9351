package plugin

import (
	"context"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// maxEarlierTasks limits how many tasks are read for their measurements. One upgrade of a large cluster has thousands.
const maxEarlierTasks = 1000

// earlierSteps returns the steps that each Operation had finished at the first call, by the Operation's name. Without them
// there are only fewer estimates, so an error is ignored and the next call tries again.
func (k *connection) earlierSteps(ctx context.Context) map[string][]step {
	if k.earlier != nil {
		return k.earlier
	}
	var tasks v1alpha1.RuntimeTaskList
	if k.List(ctx, &tasks, client.Limit(maxEarlierTasks)) != nil {
		return nil
	}
	operations, err := k.operations(ctx)
	if err != nil {
		return nil
	}
	tasksOf := map[string][]v1alpha1.RuntimeTask{}
	for _, task := range tasks.Items {
		name := task.Labels[v1alpha1.OperationLabel]
		tasksOf[name] = append(tasksOf[name], task)
	}
	k.earlier = map[string][]step{}
	for _, o := range operations {
		// The gaps in a Controlled Operation include the time that the user took to approve.
		if o.Spec.Mode != v1alpha1.ModeControlled {
			k.earlier[o.Name] = succeededSteps(tasksOf[o.Name], o.Spec.Mode == v1alpha1.ModeDryRun)
		}
	}
	return k.earlier
}

// commandStep describes a task's command. A command that only checks is much quicker than one that writes, so the two are
// different kinds. finished is true if the command has succeeded or was skipped.
func commandStep(task v1alpha1.RuntimeTask, index int, dryRun bool) (s step, finished bool) {
	command := task.Spec.Commands[index]
	s.kind = command.String()
	if command.Wait != nil {
		s.kind += " " + command.Wait.Duration.String()
	}
	if dryRun || task.Spec.CheckOnly {
		s.kind += " (check)"
	}
	if index >= len(task.Status.Commands) {
		return s, false
	}
	status := task.Status.Commands[index]
	if status.StartTime != nil {
		s.start = status.StartTime.Time
	}
	if status.CompletionTime != nil {
		s.end = status.CompletionTime.Time
	}
	return s, status.Phase == v1alpha1.PhaseSucceeded || status.Phase == v1alpha1.PhaseSkipped
}

// succeededSteps returns the commands that can serve as measurements.
func succeededSteps(tasks []v1alpha1.RuntimeTask, dryRun bool) (steps []step) {
	for _, task := range tasks {
		for i := range task.Spec.Commands {
			s, finished := commandStep(task, i, dryRun)
			if finished && task.Status.Commands[i].Phase == v1alpha1.PhaseSucceeded && !s.start.IsZero() && !s.end.IsZero() {
				steps = append(steps, s)
			}
		}
	}
	return steps
}

// measure collects the durations of the commands in this Operation, and in earlier ones.
func (k *connection) measure(ctx context.Context, t *tree) measurements {
	measured := measurements{}
	measured.add(succeededSteps(t.tasks(""), t.dryRun()))
	for name, steps := range k.earlierSteps(ctx) {
		if name != t.Operation.Name {
			measured.add(steps)
		}
	}
	return measured
}

func (t *tree) dryRun() bool { return t.Operation.Spec.Mode == v1alpha1.ModeDryRun }

// operationProgress counts one step for each command on each node. It returns nil until all the tasks have been
// created, and after the Operation has finished.
func (k *connection) operationProgress(ctx context.Context, t *tree, now time.Time) *progress {
	status := t.Operation.Status
	if status.Seal == "" || status.Phase.Finished() {
		return nil
	}
	previousEnd := t.Operation.CreationTimestamp.Time
	done := 0
	var remaining []step
	// current is the first group that has steps left, and inCurrent is how many.
	var current *groupTasks
	var inCurrent int
	// The steps of a parallel group overlap, so their durations cannot be added up.
	var parallel bool
	for i, g := range t.Groups {
		if t.Operation.Spec.Abort && t.Operation.Spec.Rotates() != "" && !g.Group.Spec.Template.GoesBack() {
			continue
		}
		for _, task := range g.Tasks {
			for index := range task.Spec.Commands {
				s, finished := commandStep(task, index, t.dryRun())
				if finished {
					done++
					previousEnd = later(previousEnd, s.end)
					continue
				}
				remaining = append(remaining, s)
				parallel = parallel || g.parallel()
			}
		}
		if current == nil && len(remaining) > 0 {
			current = &t.Groups[i]
			inCurrent = len(remaining)
		}
	}
	if current == nil {
		return nil
	}
	p := &progress{Step: done + 1, Steps: done + len(remaining)}
	if phase, _ := phaseOf(t.Operation); phase != v1alpha1.PhaseRunning || t.Operation.Spec.Mode == v1alpha1.ModeControlled || current.parallel() {
		return p
	}
	measured := k.measure(ctx, t)
	if !parallel {
		p.SecondsLeft = measured.secondsLeft(remaining, previousEnd, now)
	}
	if p.SecondsLeft == nil {
		p.SecondsLeft = measured.secondsLeft(remaining[:inCurrent], previousEnd, now)
		if p.SecondsLeft != nil {
			p.Group = strings.TrimPrefix(current.Group.Name, t.Operation.Name+".")
		}
	}
	return p
}

// parallel reports whether several of the group's tasks run at the same time.
func (g groupTasks) parallel() bool {
	return g.Group.Spec.Strategy == v1alpha1.StrategyParallel && g.Group.Spec.MaxUnavailable != 1 && len(g.Tasks) > 1
}
