package staticpods

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/guard"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/etcd"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// A change on trial is applied like any other, and its deadline is then stored in the journal. The recovery pod stays on the node
// and rolls the change back at the deadline. The manager cannot do that, because the change may have locked it out too.

const (
	// recoveryPodTimeout is how long the recovery pod may take to start, once the component is ready.
	recoveryPodTimeout = time.Minute
	// longestReason limits a trial's message, so that the trials of all components together do not fill an inspection.
	longestReason = 600
)

// runningTrial is for code that does not hold the node's lock. It ignores a journal that cannot be read, because a writer reports
// that.
func runningTrial(n *local.Node, component v1alpha1.Component) *transaction.Trial {
	j, err := transaction.ReadJournal(n)
	if err != nil {
		return nil
	}
	return j.RunningTrial(component)
}

// OnTrial reports whether any trial is running. It also reads the journal on disk, because the disk may have been too full to
// store the end of a trial.
func OnTrial(n *local.Node, j *transaction.Journal) bool {
	stored, err := transaction.ReadJournal(n)
	return slices.ContainsFunc(j.ReportTrials(), isRunning) || err == nil && slices.ContainsFunc(stored.ReportTrials(), isRunning)
}

func isRunning(t plan.Trial) bool { return t.Running() }

// rollbackTarget returns the manifest and files that a trial of this change would roll back to. Normally those are the current
// ones. If an earlier trial is still open, they are the last confirmed backup, plus the current content of the files that only
// the new change touches.
func (c *Change) rollbackTarget(n *local.Node) (*local.Manifest, error) {
	earlier := runningTrial(n, c.Entry.Component)
	if earlier == nil {
		return c.Current, nil
	}
	confirmed, err := readBackup(n, c.Entry.Component, earlier.Previous)
	if err != nil {
		return nil, err
	}
	for name, content := range c.Current.Files {
		if _, kept := confirmed.Files[name]; !kept {
			confirmed.Files[name] = content
		}
	}
	return confirmed, nil
}

// prepareTrial adds the trial to the change. It returns an error if the change could not be rolled back.
func prepareTrial(n *local.Node, c *Change, request plan.Request) error {
	component := c.Entry.Component
	target, err := c.rollbackTarget(n)
	if err != nil {
		return err
	}
	const refusal = "this change cannot be put on trial, because it could not be rolled back: %s. " +
		"To apply it without a trial, remove spec.rollout.confirmWithin"
	afterChange := func(name string) ([]byte, error) {
		if content, delivered := c.Next.Files[name]; delivered {
			return content.Data, nil
		}
		return n.ReadFile(name)
	}
	rollback := guard.Change{Component: component, Before: c.Next.Pod, After: target.Pod, ReadFile: afterChange, Delivered: target.Files.Data()}
	if slices.ContainsFunc(rollback.Objections(), func(o guard.Objection) bool { return o.Guard == v1alpha1.GuardEncryption }) {
		return fmt.Errorf(refusal, "the earlier settings may not be able to decrypt what is stored with the new ones")
	}
	if component == v1alpha1.ComponentEtcd && etcd.RefuseEarlierMinor(n, c.Next.Pod, target.Pod) != nil {
		return fmt.Errorf(refusal, "the earlier etcd version cannot open the data of a newer minor version")
	}
	c.Entry.Trial = &plan.Trial{
		TrialTerms: *request.Trial, ID: request.ID, Component: component, State: plan.TrialOpen, Manifest: c.Next.Digest,
		Deadline: n.Clock.Now().Add(request.Trial.Length()),
	}
	return nil
}

// stageTrial records which backup the trial rolls back to. Call it after the current manifest has been backed up.
func (r *replacement) stageTrial() error {
	e := r.Entry
	if e.Trial == nil {
		return nil
	}
	e.Trial.Previous = e.Previous
	earlier := r.journal.RunningTrial(e.Component)
	if earlier == nil {
		return nil
	}
	target, err := r.rollbackTarget(r.node)
	if err != nil {
		return err
	}
	e.Trial.BeforeRevision = earlier.BeforeRevision
	e.Trial.Previous, err = saveBackup(r.node, e.Component, target, "the last that was confirmed")
	return err
}

// awaitRecoveryPod fails a trial if the recovery pod does not start, because nothing would then enforce the deadline.
func (r *replacement) awaitRecoveryPod(ctx context.Context) error {
	if r.Entry.Trial == nil {
		return nil
	}
	var running bool
	r.node.Poll(ctx, recoveryPodTimeout, func() bool {
		running = recoveryPodIsRunning(r.node)
		return running
	})
	if running || ctx.Err() != nil {
		return ctx.Err()
	}
	return instance.Failure("the recovery pod " + recoveryPodName + " did not start, " +
		"so nothing would have rolled the change back at the end of its trial. Run `journalctl -u kubelet` on the node to see why")
}

// updateTrial starts, ends or forgets the component's trial according to the result of a change. The caller saves the journal
// together with the result.
func (r *replacement) updateTrial(result *plan.Result) {
	e := r.Entry
	last := r.journal.Trials[e.Component]
	applied := result.Outcome == v1alpha1.OutcomeApplied
	switch {
	case applied && e.Trial != nil:
		next := &transaction.Trial{Trial: *e.Trial, NodeIP: e.NodeIP, Wait: e.Wait}
		next.Deadline = r.node.Clock.Now().Add(next.Length()).UTC().Truncate(time.Second)
		r.journal.SetTrial(e.Component, next)
		result.Message += ". The change is on trial until " + next.Deadline.Format(time.RFC3339)
	case last == nil:
	case applied && e.TakesBack:
		endTrial(r.journal, last, plan.TrialTakenBack, e.Summary)
	case e.ID == rollbackID(last) && result.Outcome != v1alpha1.OutcomeStale:
		endTrial(r.journal, last, plan.TrialNotTakenBack, e.Summary+", but the rollback failed: "+result.Message)
	case applied && (e.Before != e.After || len(e.Files) > 0): // A plain restart does not affect the trial.
		r.journal.SetTrial(e.Component, nil)
	}
}

func endTrial(j *transaction.Journal, t *transaction.Trial, state plan.TrialState, why string) {
	ended := *t
	ended.State = state
	ended.Message = plan.Shorten(why, longestReason)
	j.SetTrial(t.Component, &ended)
}

func rollbackID(t *transaction.Trial) string { return t.ID + rollbackSuffix }

const rollbackSuffix = "/back"

// Confirm confirms the trials that a request names, unless the node has already started to roll them back.
func Confirm(j *transaction.Journal, request plan.Request) (plan.Result, error) {
	result := plan.NewResult(request.ID, v1alpha1.OutcomeUnchanged, "no trial was open")
	for _, t := range j.RunningTrials() {
		if t.State == plan.TrialOpen && slices.Contains(request.Confirm.IDs, t.ID) {
			confirmed := *t
			confirmed.State = plan.TrialConfirmed
			confirmed.Confirmation = request.Confirm.Name
			j.SetTrial(t.Component, &confirmed)
			result = plan.NewResult(request.ID, v1alpha1.OutcomeApplied, "the change is confirmed")
		}
	}
	return result, j.Save()
}

// TakeBack rolls back the trial with the given ID, unless it has been confirmed or replaced in the meantime. It is safe to call
// again after an error.
func TakeBack(ctx context.Context, n *local.Node, j *transaction.Journal, id string) error {
	running := j.RunningTrials()
	at := slices.IndexFunc(running, func(t *transaction.Trial) bool { return t.ID == id })
	if at < 0 || n.Held() {
		return nil
	}
	t := running[at]
	why := plan.NotConfirmed + t.Deadline.Format(time.RFC3339)
	n.Say("rolling back the change of %s, because %s", t.Component, why)
	endTrial(j, t, plan.TrialExpired, why)
	if err := j.Save(); err != nil {
		return err
	}
	change, err := prepareTrialRollback(n, t, why)
	switch {
	case errors.Is(err, errAlreadyRestored):
		endTrial(j, t, plan.TrialTakenBack, why)
		return j.Save()
	case errors.Is(err, errUnreadable):
		return err
	case err != nil:
		endTrial(j, t, plan.TrialNotTakenBack, why+", but it could not be rolled back: "+err.Error())
		return j.Save()
	}
	result, err := Replace(ctx, n, j, *change)
	if err != nil {
		return err
	}
	j.Decide(result)
	if j.RunningTrial(t.Component) != nil {
		return errors.New(result.Message)
	}
	return nil
}

var (
	errAlreadyRestored = errors.New("the earlier manifest has already been restored")
	errUnreadable      = errors.New("the manifest cannot be read")
)

func prepareTrialRollback(n *local.Node, t *transaction.Trial, why string) (*Change, error) {
	manifests, err := n.Scan()
	if err != nil {
		return nil, errors.Join(errUnreadable, err)
	}
	current, err := restartable(manifests, t.Component)
	if current != nil && current.Unreadable {
		return nil, errors.Join(errUnreadable, err)
	}
	if err != nil {
		return nil, err
	}
	// Mark this change as a repair, so that it is never rolled back itself. That would lock the administrator out permanently.
	c := &Change{Current: current, Entry: &transaction.StaticPod{
		Record: transaction.Record{ID: rollbackID(t)}, Component: t.Component, NodeIP: t.NodeIP, Wait: t.Wait, Repair: true,
	}}
	if err := prepareUndo(n, c, plan.Request{Undo: &plan.Undo{Revision: t.Previous, Reason: why}}); err != nil {
		return nil, err
	}
	c.Entry.Summary = why // Drop the quoted log. An earlier crash, such as one after a reboot, is not why the trial ends.
	if !differs(n, current, c.Next) {
		return nil, errAlreadyRestored
	}
	if current.Digest != t.Manifest {
		return nil, errOvertaken
	}
	return c, nil
}
