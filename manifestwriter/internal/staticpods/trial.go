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

// A change on trial is applied like any other, and the journal then keeps its deadline. The reboot guard stays on the
// node and takes the change back at that time, because the change may have locked out the manager too.

const (
	// guardStart is how long the reboot guard may take to start, once the component is ready.
	guardStart = time.Minute
	// longestReason keeps the trials of all components from filling an inspection.
	longestReason = 600
)

// runningTrial is for code that does not hold the node's lock. A writer reports a journal that cannot be read.
func runningTrial(n *local.Node, component v1alpha1.Component) *transaction.Trial {
	j, err := transaction.ReadJournal(n)
	if err != nil {
		return nil
	}
	return j.RunningTrial(component)
}

// OnTrial reports whether any trial is running. It asks the disk too, which may have been too full to store the end of one.
func OnTrial(n *local.Node, j *transaction.Journal) bool {
	stored, err := transaction.ReadJournal(n)
	return slices.ContainsFunc(j.ReportTrials(), isRunning) || err == nil && slices.ContainsFunc(stored.ReportTrials(), isRunning)
}

func isRunning(t plan.Trial) bool { return t.Running() }

// fallback returns what a trial of the change would go back to. After an earlier trial that is still open, that is the
// last revision which was confirmed, together with the files that only the new change touches.
func (c *Change) fallback(n *local.Node) (*local.Manifest, error) {
	earlier := runningTrial(n, c.Entry.Component)
	if earlier == nil {
		return c.Current, nil
	}
	confirmed, err := readRevision(n, c.Entry.Component, earlier.Previous)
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

// prepareTrial refuses a trial of what cannot be undone.
func prepareTrial(n *local.Node, c *Change, request plan.Request) error {
	component := c.Entry.Component
	back, err := c.fallback(n)
	if err != nil {
		return err
	}
	const refusal = "this change cannot be put on trial, because it could not be taken back: %s. Take spec.rollout.confirmWithin out for it"
	afterChange := func(name string) ([]byte, error) {
		if content, delivered := c.Next.Files[name]; delivered {
			return content.Data, nil
		}
		return n.ReadFile(name)
	}
	wayBack := guard.Change{Component: component, Before: c.Next.Pod, After: back.Pod, ReadFile: afterChange, Delivered: back.Files.Data()}
	if slices.ContainsFunc(wayBack.Objections(), func(o guard.Objection) bool { return o.Guard == v1alpha1.GuardEncryption }) {
		return fmt.Errorf(refusal, "the earlier settings may not be able to decrypt what is stored with the new ones")
	}
	if component == v1alpha1.ComponentEtcd && etcd.RefuseEarlierMinor(n, c.Next.Pod, back.Pod) != nil {
		return fmt.Errorf(refusal, "the earlier etcd cannot open the data of a new minor version")
	}
	c.Entry.Trial = &plan.Trial{
		TrialTerms: *request.Trial, ID: request.ID, Component: component, State: plan.TrialOpen, Manifest: c.Next.Digest,
		Deadline: n.Clock.Now().Add(request.Trial.Length()),
	}
	return nil
}

// stageTrial follows the backup of the manifest in place.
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
	back, err := r.fallback(r.node)
	if err != nil {
		return err
	}
	e.Trial.BeforeRevision = earlier.BeforeRevision
	e.Trial.Previous, err = keep(r.node, e.Component, back, "the last that was confirmed")
	return err
}

// awaitGuard fails a trial whose deadline nobody would enforce.
func (r *replacement) awaitGuard(ctx context.Context) error {
	if r.Entry.Trial == nil {
		return nil
	}
	var stands bool
	r.node.Poll(ctx, guardStart, func() bool {
		stands = guardStands(r.node)
		return stands
	})
	if stands || ctx.Err() != nil {
		return ctx.Err()
	}
	return instance.Failure("the static pod " + guardName + " did not start, so nothing would have taken the change back at the end of its trial")
}

// settleTrial records what a change that has ended means for the component's trial. The journal is saved with the result.
func (r *replacement) settleTrial(result *plan.Result) {
	e := r.Entry
	last := r.journal.Trials[e.Component]
	applied := result.Outcome == v1alpha1.OutcomeApplied
	switch {
	case applied && e.Trial != nil:
		next := &transaction.Trial{Trial: *e.Trial, NodeIP: e.NodeIP, Wait: e.Wait}
		next.Deadline = r.node.Clock.Now().Add(next.Length()).UTC().Truncate(time.Second)
		r.journal.SetTrial(e.Component, next)
		result.Message += ". It is on trial until " + next.Deadline.Format(time.RFC3339)
	case last == nil:
	case applied && e.TakesBack:
		endTrial(r.journal, last, plan.TrialTakenBack, e.Summary)
	case e.ID == takeBackID(last) && result.Outcome != v1alpha1.OutcomeStale:
		endTrial(r.journal, last, plan.TrialNotTakenBack, e.Summary+", and then "+result.Message)
	case applied && (e.Before != e.After || len(e.Files) > 0): // A mere restart leaves the trial as it is.
		r.journal.SetTrial(e.Component, nil)
	}
}

func endTrial(j *transaction.Journal, t *transaction.Trial, state plan.TrialState, why string) {
	ended := *t
	ended.State = state
	ended.Message = plan.Shorten(why, longestReason)
	j.SetTrial(t.Component, &ended)
}

func takeBackID(t *transaction.Trial) string { return t.ID + "/back" }

// Confirm keeps the trials that a request names, unless the node has begun to take them back.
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

// TakeBack ends the trial with that ID, unless it has been confirmed or replaced meanwhile. After an error it can be called again.
func TakeBack(ctx context.Context, n *local.Node, j *transaction.Journal, id string) error {
	running := j.RunningTrials()
	at := slices.IndexFunc(running, func(t *transaction.Trial) bool { return t.ID == id })
	if at < 0 || n.Held() {
		return nil
	}
	t := running[at]
	why := plan.NotConfirmed + t.Deadline.Format(time.RFC3339)
	n.Say("%s is taken back, because %s", t.Component, why)
	endTrial(j, t, plan.TrialExpired, why)
	if err := j.Save(); err != nil {
		return err
	}
	change, err := wayBack(n, t, why)
	switch {
	case errors.Is(err, errAlreadyBack):
		endTrial(j, t, plan.TrialTakenBack, why)
		return j.Save()
	case errors.Is(err, errUnreadable):
		return err
	case err != nil:
		endTrial(j, t, plan.TrialNotTakenBack, why+", but it stays: "+err.Error())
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
	errAlreadyBack = errors.New("the earlier manifest is already back")
	errUnreadable  = errors.New("the manifest cannot be read")
)

func wayBack(n *local.Node, t *transaction.Trial, why string) (*Change, error) {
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
	// As a repair it is never rolled back, which would lock the administrator out for good.
	c := &Change{Current: current, Entry: &transaction.StaticPod{
		Record: transaction.Record{ID: takeBackID(t)}, Component: t.Component, NodeIP: t.NodeIP, Wait: t.Wait, Repair: true,
	}}
	if err := prepareUndo(n, c, plan.Request{Undo: &plan.Undo{Revision: t.Previous, Reason: why}}); err != nil {
		return nil, err
	}
	c.Entry.Summary = why // It must not quote an earlier crash, as from a reboot, which is not the cause.
	if !differs(n, current, c.Next) {
		return nil, errAlreadyBack
	}
	if current.Digest != t.Manifest {
		return nil, errOvertaken
	}
	return c, nil
}
