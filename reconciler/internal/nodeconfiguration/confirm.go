package nodeconfiguration

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// Trial sums up the trials of all nodes that are not excluded. They are confirmed together, or all taken back.
type Trial struct {
	// Deadline is the earliest of those that are running, or zero if none is.
	Deadline time.Time

	nodes []*Node
	// name is a digest of the writes that the nodes remember. So nobody can know it before the last write, and it stays
	// the same while the nodes learn of the confirmation.
	name string
	// subjects names the components that are on trial.
	subjects string
	// complete is true if no node has yet to get the change, and confirmed if the spec has the name.
	complete, confirmed bool
	// expired is true while a node takes a change back, and lost says why the others are going to.
	expired bool
	lost    string
	// toCome is the time that the writes which are still to be made may need.
	toCome time.Duration
}

// JudgeTrials follows the assessment of every node.
func (p *Pass) JudgeTrials(ctx context.Context, shared Shared) {
	t := Trial{nodes: shared.included()}
	var ids []string
	var onTrial []string
	for _, n := range t.nodes {
		for _, component := range v1alpha1.Components() {
			if trial := n.trial(component); trial != nil {
				ids = append(ids, trial.ID)
				t.add(n, trial, shared.Config.Spec.Rollout)
			}
			if n.trial(component).Running() && !slices.Contains(onTrial, string(component)) {
				onTrial = append(onTrial, string(component))
			}
		}
	}
	t.name = digest.Of(ids...)
	t.subjects = strings.Join(onTrial, " and ")
	t.confirmed = shared.Config.Spec.Rollout.Confirmed == t.name && t.lost == ""
	t.complete = t.lost == ""
	for _, n := range t.nodes {
		t.complete = t.complete && n.Writing() == nil && len(n.components) > 0
		for _, a := range n.components {
			if a.Change != "" {
				t.toCome += schedule.TrialAllowance(a.Name, shared.Config.Spec.Rollout)
			}
			t.complete = t.complete && (a.Change == "" || a.Failed) && (a.proposed == "" || !slices.Contains(onTrial, string(a.Name)))
		}
	}
	p.Trial = t
	for _, n := range t.nodes {
		n.collectConfirmation(ctx)
		n.takeBackConfirmed()
	}
}

func (t *Trial) add(n *Node, trial *plan.Trial, policy v1alpha1.Rollout) {
	if trial.Running() && (t.Deadline.IsZero() || trial.Deadline.Before(t.Deadline)) {
		t.Deadline = trial.Deadline
	}
	t.expired = t.expired || trial.State == plan.TrialExpired
	stillWanted := slices.ContainsFunc(n.components, func(a *assessment) bool { return a.Name == trial.Component && a.Revision == trial.Revision })
	if trial.State == plan.TrialExpired || trial.Failed() && n.retryOf(trial) == policy.Retry && stillWanted {
		t.lost = "the trial of " + n.step(trial.Component).String() + " has ended without a confirmation"
	}
}

// Status returns nil if no trial is running.
func (t Trial) Status() *v1alpha1.Trial {
	if t.Deadline.IsZero() {
		return nil
	}
	status := &v1alpha1.Trial{Deadline: metav1.NewTime(t.Deadline.Truncate(time.Second))}
	if t.complete || t.confirmed {
		status.Name = t.name
	}
	return status
}

// State returns what the scheduler needs to know.
func (t Trial) State(now time.Time) schedule.Trial {
	return schedule.Trial{Running: !t.Deadline.IsZero(), Ending: t.confirmed || t.expired || t.lost != "", Left: t.Deadline.Sub(now)}
}

// toConfirm returns the IDs of the node's trials that it has yet to learn the confirmation of.
func (n *Node) toConfirm() (ids []string) {
	for _, component := range v1alpha1.Components() {
		if trial := n.trial(component); n.Trial.confirmed && n.Known() && trial.Running() {
			ids = append(ids, trial.ID)
		}
	}
	return ids
}

func (n *Node) confirmation() work.Attempt {
	job := "confirm-" + digest.Of(string(n.Object.UID), n.Trial.name, strconv.Itoa(n.record.Inspections))
	attempt := n.attempt(work.Step{Node: n.Object.Name, Command: "the confirmation"}, work.Confirmation, job)
	attempt.Limit = slowJob
	return attempt
}

// collectConfirmation ignores what the Job says. The next inspection shows what the journal has.
func (n *Node) collectConfirmation(ctx context.Context) {
	if len(n.toConfirm()) > 0 && n.Jobs.Result(ctx, n.confirmation()) != nil {
		n.record.invalidate()
	}
}

// ConfirmTrials tells all nodes at once, so that the deadline is unlikely to fall between two of them. No pause and no hold
// keeps it from that.
func (p *Pass) ConfirmTrials(ctx context.Context) error {
	var errs []error
	for _, n := range p.Trial.nodes {
		if ids := n.toConfirm(); len(ids) > 0 && !n.Unsaved {
			errs = append(errs, p.Jobs.Run(ctx, n.confirmation(), func() (plan.Request, error) {
				return plan.Request{Confirm: &plan.Confirmation{Name: p.Trial.name, IDs: ids}}, nil
			}))
		}
	}
	return errors.Join(errs...)
}

// takeBackConfirmed deals with a confirmation that has reached this node, and came too late for another. The change is
// then rolled back like one that has failed its probation, once the nodes that act by themselves are done.
func (n *Node) takeBackConfirmed() {
	if n.Trial.lost == "" || !n.Trial.Deadline.IsZero() || !n.Known() {
		return
	}
	for _, a := range n.components {
		trial, remembered := n.trial(a.Name), n.record.of(a.Name)
		if trial == nil || trial.State != plan.TrialConfirmed || trial.Confirmation != n.Trial.name || trial.Manifest != a.manifest.Digest || remembered.Probation.failed() {
			continue
		}
		remembered.Probation = &onProbation{
			Revision: trial.Revision, Manifest: trial.Manifest, Previous: trial.Previous,
			Before: remembered.BeforeTrial, BeforeRevision: trial.BeforeRevision, Failure: n.Trial.lost,
		}
		n.noteProbation(a)
	}
}
