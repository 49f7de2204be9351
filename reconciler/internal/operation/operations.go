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

// These limit the writes and the time that one pass spends on Operations, so that an Operation over thousands of nodes does not
// delay a repair.
const (
	maxDeferrableWrites = 200
	maxStepTime         = 8 * time.Second
)

// Operations holds all of the cluster's Operations during one pass.
type Operations struct {
	*clusterconfiguration.Cluster
	// CheckNode has to be set before Advance.
	CheckNode command.CheckNode

	api kubernetes.Interface
	// open are the Operations that had not finished when the pass began. open and finished are both sorted oldest first.
	open     []*operation
	finished []*v1alpha1.Operation
	// groups and tasks hold, by name, every group and task that does not belong to a finished Operation.
	groups           map[string]*v1alpha1.RuntimeTaskGroup
	tasks            map[string]*v1alpha1.RuntimeTask
	deferrableWrites int
	// waves is nil unless an upgrade is open, and spec.rollout.maxUnavailableWorkers is set.
	waves *waveInputs
	// schedule is the state on which the scheduler will base its decision. proposals are the work that it is asked to start.
	schedule  *schedule.State
	proposals []work.Proposal
}

// Collect reads the results of the Operations' Jobs, and applies the retries and skips in spec.recovery. It writes nothing.
func Collect(ctx context.Context, cluster *clusterconfiguration.Cluster, api kubernetes.Interface) (*Operations, error) {
	found := cluster.OperationObjects
	all := &Operations{Cluster: cluster, api: api, finished: found.Finished, groups: found.Groups, tasks: found.Tasks}
	for _, object := range found.Open {
		all.open = append(all.open, &operation{Operations: all, object: object, status: *object.Status.DeepCopy()})
	}
	for _, o := range all.open {
		o.status.FirstRevision = clusterconfiguration.FirstRevision(o.object, o.status.FirstRevision)
		o.loadChildren()
		for t := range o.allTasks() {
			if err := t.collect(ctx); err != nil {
				return nil, err
			}
			t.recover()
		}
		o.ending = o.endingByRestore()
	}
	return all, nil
}

// Running returns the name of the Operation whose turn it is, or "".
func (all *Operations) Running() string {
	if at := slices.IndexFunc(all.open, (*operation).holdsTurn); at >= 0 {
		return all.open[at].object.Name
	}
	return ""
}

// Queued reports whether an Operation is waiting only for its turn.
func (all *Operations) Queued() bool {
	return slices.ContainsFunc(all.open, func(o *operation) bool { return o.status.Phase == v1alpha1.PhasePending && !o.awaitsWindow() })
}

// Keeping returns the name of the Operation that makes changes of the specs wait, or "". An upgrade never makes them wait,
// because it may take days.
func (all *Operations) Keeping() string {
	if slices.ContainsFunc(all.open, func(o *operation) bool { return o.holdsTurn() && o.object.Spec.Upgrade != nil }) {
		return ""
	}
	return all.Running()
}

// Attempts returns the commands whose Jobs have no result yet.
func (all *Operations) Attempts() []work.Attempt {
	return all.attempts(func(t *task) []v1alpha1.CommandStatus { return t.status.Commands })
}

// StoredAttempts is like Attempts, but goes by the stored statuses. The two differ if a task's status could not be saved.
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

// Unfinished returns the Operations that have not finished.
func (all *Operations) Unfinished() (objects []*v1alpha1.Operation) {
	for _, o := range all.open {
		if !o.object.Status.Phase.Finished() {
			objects = append(objects, o.object)
		}
	}
	return objects
}

// Advance creates the groups and tasks of new Operations, and takes the running Operation one step further. It returns the work
// that the scheduler has to allow: the Jobs of commands, and the turn of each Operation that could run. state is nil while the
// operator is idle or adopting.
func (all *Operations) Advance(ctx context.Context, state *schedule.State) ([]work.Proposal, error) {
	all.schedule = state
	var errs []error
	for _, o := range all.open {
		if state != nil {
			errs = append(errs, o.addJoinedNodes(ctx))
		}
		switch running := all.Running(); {
		case state == nil:
			o.queued = "waiting for the operator to adopt the cluster. Run `kubectl kubeadm status` to see its progress"
			if idle := all.Idle(); idle != nil {
				o.queued = idle.Message
			}
		case o.ending != nil:
		case all.RestoreHold() != "" && !o.runsDuringRestoreHold():
			o.queued = all.RestoreHold()
		case o.status.Seal == "" && (o.object.Spec.RestoreEtcd != nil || o.repairsMember() || o.rotates()) && state.Uninspected() != "":
			o.queued = state.Uninspected()
		case o.earlierAuthorityChange() != "":
			o.queued = "waiting for Operation " + o.earlierAuthorityChange() + " to end, because only one CA or key changes at a time"
		case o.status.Seal == "":
			o.queued = "creating the Operation's groups and tasks. No action is needed"
			if o.stop() == "" || o.stop() == v1alpha1.PhasePaused {
				errs = append(errs, o.createChildren(ctx))
			}
		case o.lacksTasks():
			o.queued = "creating tasks for a node that has just joined. No action is needed"
		case running == o.object.Name, o.needsNoTurn():
			errs = append(errs, o.stepTasks(ctx))
		case running != "":
			o.queued = "waiting for its turn, because Operation " + running + " is running"
			if o.repairsMember() {
				o.queued += ". If that one is waiting for this member of etcd, run `kubectl kubeadm operation pause " + running + "`"
			}
			o.lacksTurn = true
		case o.stop() == "" && o.taskWithJob() == nil && len(o.due()) > 0:
			o.proposeTurn()
		}
	}
	return all.proposals, errors.Join(errs...)
}

func (o *operation) stepTasks(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, maxStepTime)
	defer cancel()
	if err := o.addJoinedWorkers(ctx); err != nil {
		return err
	}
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
		Work: work.Work{Step: work.Step{Command: "Operation " + o.object.Name}, Purpose: work.Turn, Repair: o.repairsMember()},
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

// mayWriteInThisPass counts a write that could also wait for the next pass. It returns false once this pass has reached its limit
// of such writes, and then asks for the next pass to follow at once.
func (all *Operations) mayWriteInThisPass() bool {
	all.deferrableWrites++
	all.Moved = all.Moved || all.deferrableWrites > maxDeferrableWrites
	return all.deferrableWrites <= maxDeferrableWrites
}
