package operation

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/wave"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// waveInputs is what the waves of an upgrade need to know about the workers.
type waveInputs struct {
	// outside has the limit, and the workers that are unavailable whatever the upgrade does.
	outside *wave.Wave
	workers map[string]*corev1.Node
}

// PrepareWaves reads the workers, if an upgrade may need them for its waves. others are the writers that belong to no task.
func (all *Operations) PrepareWaves(ctx context.Context, others []work.Attempt) error {
	if all.Config == nil || all.Config.Spec.Rollout.MaxUnavailableWorkers == nil ||
		!slices.ContainsFunc(all.open, func(o *operation) bool { return o.object.Spec.Upgrade != nil }) {
		return nil
	}
	nodes, err := all.KnownNodes(ctx)
	if err != nil {
		return err
	}
	all.waves = &waveInputs{
		outside: wave.New(wave.Limit(all.Config.Spec.Rollout, len(nodes)-len(all.Nodes)), wave.LargestOfUpgrade),
		workers: map[string]*corev1.Node{},
	}
	for _, node := range nodes {
		if all.Node(node.Name) != nil || all.Excludes(node.Name) {
			continue
		}
		all.waves.workers[node.Name] = node
		if !nodeconfiguration.RunsWorkloads(node) {
			all.waves.outside.Unavailable(node.Name, wave.NotReady)
		}
	}
	for _, a := range others {
		if a.Purpose.Writes() && all.waves.workers[a.Node] != nil {
			all.waves.outside.Unavailable(a.Node, wave.Changing)
		}
	}
	return nil
}

// upgradesInWaves reports whether tasks with that template upgrade the workers' kubelets in waves.
func (o *operation) upgradesInWaves(template v1alpha1.TaskTemplate) bool {
	return o.waves != nil && !template.CheckOnly && !o.dryRun() && o.kubeletRelease(template) != ""
}

func (t *task) inWave() bool {
	return t.upgradesInWaves(t.object.Spec.TaskTemplate) && t.Node(t.node) == nil
}

// Upgrading names the workers that an upgrade has begun with and has not finished, and that may therefore be drained.
func (all *Operations) Upgrading() (nodes []string) {
	for _, o := range all.open {
		for t := range o.allTasks() {
			if t.begun() && !t.done() && t.inWave() && all.waves.workers[t.node] != nil {
				nodes = append(nodes, t.node)
			}
		}
	}
	return nodes
}

// nextWave returns the tasks of a group that have begun or may begin. The control-plane nodes go first, one at a time. If there are
// no such tasks, blocked says why.
func (o *operation) nextWave(g *group) (tasks []*task, blocked string) {
	w := o.waves.outside.Clone()
	var waiting, down []*task
	for _, t := range g.tasks {
		switch {
		case !t.begun():
			waiting = append(waiting, t)
		case !t.done():
			tasks = append(tasks, t)
		case o.waves.workers[t.node] != nil:
			w.Ended(cmp.Or(t.status.CompletionTime, o.Timestamp()).Time)
			if !t.skippedAny() && nodeconfiguration.RunsWorkloads(o.waves.workers[t.node]) {
				w.Succeeded(t.waveChange())
			} else if !t.skippedAny() {
				down = append(down, t)
			}
		}
	}
	for _, t := range down {
		w.InDoubt(t.waveChange(), wave.NotReady)
	}
	onControlPlane := func(t *task) bool { return o.Node(t.node) != nil }
	if at := slices.IndexFunc(waiting, onControlPlane); at >= 0 && len(tasks) == 0 {
		return waiting[at : at+1], ""
	} else if at >= 0 || slices.ContainsFunc(tasks, onControlPlane) {
		return tasks, ""
	}
	for _, t := range tasks {
		if !o.Excludes(t.node) {
			w.Running(t.waveChange(), cmp.Or(t.status.StartTime, o.Timestamp()).Time)
		}
	}
	tasks = append(tasks, o.admit(w, waiting)...)
	if len(tasks) == 0 && w.Blocked() == "" && len(waiting) > 0 {
		return waiting[:1], "" // Only workers that are not Ready are left. The task says what it is waiting for.
	}
	return tasks, w.Blocked()
}

// admit returns the waiting tasks that join the wave. A pool's first worker gets its place before any other.
func (o *operation) admit(w *wave.Wave, waiting []*task) (admitted []*task) {
	for _, hasSucceeded := range []bool{false, true} {
		for _, t := range waiting {
			switch node := o.waves.workers[t.node]; {
			case o.Excludes(t.node) && !hasSucceeded: // The task is only skipped.
				admitted = append(admitted, t)
			case o.Excludes(t.node), node != nil && !nodeconfiguration.Ready(node):
			case w.HasSucceeded(t.waveChange()) == hasSucceeded && w.Admits(t.waveChange()):
				w.Add(t.waveChange())
				admitted = append(admitted, t)
			}
		}
	}
	return admitted
}

// waveChange puts a Node that the watch does not know into no pool. It may have been deleted, or have just registered again.
func (t *task) waveChange() wave.Change {
	change := wave.Change{Node: t.node}
	if node := t.waves.workers[t.node]; node != nil {
		change.Pools = t.Pools.For(node.Labels).Names
	}
	return change
}

// waveBlocked says why the Operation cannot begin its next wave, or returns "".
func (o *operation) waveBlocked() string {
	g := o.current()
	if g == nil || !o.upgradesInWaves(g.object.Spec.Template) {
		return ""
	}
	if tasks, blocked := o.nextWave(g); len(tasks) == 0 {
		return blocked
	}
	return ""
}
