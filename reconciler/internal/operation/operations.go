// Package operation is the part of the loop that concerns Operations, their groups and their tasks.
package operation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/clusterconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/rollout"
)

// What one pass may spend here, so that an Operation over thousands of nodes leaves time for a repair.
const (
	maxChores = 200
	maxWork   = 8 * time.Second
)

// Operations are all of them during one pass.
type Operations struct {
	*clusterconfiguration.Cluster

	api kubernetes.Interface
	// open are those that had not finished when the pass began. Both lists are oldest first.
	open     []*operation
	finished []*v1alpha1.Operation
	// groups and tasks are all that belong to no finished Operation, by name.
	groups map[string]*v1alpha1.RuntimeTaskGroup
	tasks  map[string]*v1alpha1.RuntimeTask
	chores int
}

// Read reads them, and takes in the results of their Jobs and the user's answers to failures. It writes nothing.
func Read(ctx context.Context, cluster *clusterconfiguration.Cluster, api kubernetes.Interface) (*Operations, error) {
	all := &Operations{Cluster: cluster, api: api, groups: map[string]*v1alpha1.RuntimeTaskGroup{}, tasks: map[string]*v1alpha1.RuntimeTask{}}
	var list v1alpha1.OperationList
	if err := all.Client.List(ctx, &list); err != nil {
		return nil, fmt.Errorf("list the Operations: %w", err)
	}
	slices.SortFunc(list.Items, func(a, b v1alpha1.Operation) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), strings.Compare(a.Name, b.Name))
	})
	var over []string
	for i, object := range list.Items {
		if object.Status.Phase.Finished() || object.DeletionTimestamp != nil {
			all.finished, over = append(all.finished, &list.Items[i]), append(over, object.Name)
		} else {
			all.open = append(all.open, &operation{Operations: all, object: &list.Items[i], status: *object.Status.DeepCopy()})
		}
	}
	if err := all.readChildren(ctx, over); err != nil {
		return nil, fmt.Errorf("list the Operations' groups and tasks: %w", err)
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

func (all *Operations) readChildren(ctx context.Context, over []string) error {
	selector := labels.Everything()
	if len(over) > 0 {
		others, err := labels.NewRequirement(v1alpha1.OperationLabel, selection.NotIn, over)
		if err != nil {
			return err
		}
		selector = selector.Add(*others)
	}
	var groups v1alpha1.RuntimeTaskGroupList
	var tasks v1alpha1.RuntimeTaskList
	for _, list := range []client.ObjectList{&groups, &tasks} {
		if err := all.Client.List(ctx, list, client.MatchingLabelsSelector{Selector: selector}); err != nil {
			return err
		}
	}
	for i, g := range groups.Items {
		all.groups[g.Name] = &groups.Items[i]
	}
	for i, t := range tasks.Items {
		all.tasks[t.Name] = &tasks.Items[i]
	}
	return nil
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
	return slices.ContainsFunc(all.open, func(o *operation) bool { return o.status.Phase == v1alpha1.PhasePending })
}

// Keeping is Running, except for an upgrade. That may take days, and lets changes of the specs go between its Jobs.
func (all *Operations) Keeping() string {
	if slices.ContainsFunc(all.open, func(o *operation) bool { return o.holds() && o.object.Spec.Upgrade != nil }) {
		return ""
	}
	return all.Running()
}

// Writing returns the commands whose writers have been decided on and have no result yet.
func (all *Operations) Writing() (steps []rollout.Step) {
	for _, o := range all.open {
		if t := o.working(); t != nil && !t.dryRun() {
			steps = append(steps, rollout.Step{Node: t.node, Command: t.command().String()})
		}
	}
	return steps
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

// Advance takes each Operation one step further, and stores that. state is nil while the operator is idle or adopting.
func (all *Operations) Advance(ctx context.Context, state *rollout.State, decision rollout.Decision) error {
	var errs []error
	for _, o := range all.open {
		switch running := all.Running(); {
		case state == nil:
			o.queued = "the cluster has yet to be adopted"
			if idle := all.Idle(); idle != nil {
				o.queued = idle.Message
			}
		case o.status.Seal == "":
			if o.queued = "its groups and tasks are being laid down"; o.stop() == "" || o.stop() == v1alpha1.PhasePaused {
				errs = append(errs, o.layDown(ctx))
			}
		case running == "":
			if o.queued = state.Ahead(decision); o.queued == "" && o.stop() == "" && len(o.due()) > 0 {
				o.status.Phase = v1alpha1.PhaseRunning
			}
		case running != o.object.Name:
			o.queued = "Operation " + running + " is running"
		}
		if state != nil && all.Running() == o.object.Name && o.stop() == "" {
			work, cancel := context.WithTimeout(ctx, maxWork)
			for _, t := range o.due() {
				if o.stop() == "" && work.Err() == nil {
					errs = append(errs, t.step(work, moment{state, decision}))
				}
			}
			cancel()
		}
		errs = append(errs, o.save(ctx))
	}
	return errors.Join(errs...)
}

// WantJobs asks for the Job of each command that is stored as running.
func (all *Operations) WantJobs() {
	for _, o := range all.open {
		for t := range o.allTasks() {
			if at := slices.IndexFunc(t.object.Status.Commands, inJob); at >= 0 {
				c := t.object.Status.Commands[at]
				all.Jobs.Want(c.Job, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: t.node, UID: c.NodeUID}})
			}
		}
	}
}

// mayDoChore counts a write that can as well wait for the next pass.
func (all *Operations) mayDoChore() bool {
	all.chores++
	all.Moved = all.Moved || all.chores > maxChores
	return all.chores <= maxChores
}

func (all *Operations) now() *metav1.Time { return new(metav1.NewTime(all.Now.Truncate(time.Second))) }
