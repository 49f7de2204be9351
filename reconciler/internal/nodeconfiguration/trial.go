package nodeconfiguration

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
)

// A node keeps its trials in its journal and ends them by itself. The manager learns of them from inspections, so a
// deadline holds even if a record or a status is lost.

// trial returns the component's last trial on this node, or nil.
func (n *Node) trial(component v1alpha1.Component) *plan.Trial {
	return n.record.Inspection.Trial(component)
}

// unconfirmed is what the manager remembers of a trial, which somebody at the node may end in any way.
type unconfirmed struct {
	// Settled is the last revision that needed no confirmation, or got one.
	Settled string `json:"settled,omitempty"`
	// Retry is the last value of spec.rollout.retry that was seen while the trial ran.
	Retry string `json:"retry,omitempty"`
}

// settledRevision is the applied revision, unless that has never been confirmed.
func (n *Node) settledRevision(component v1alpha1.Component) string {
	if u := n.record.of(component).Unconfirmed; u != nil {
		return u.Settled
	}
	if own := n.trial(component); own.Running() || own.Failed() { // The record has been lost.
		return own.BeforeRevision
	}
	return n.status.Component(component).AppliedRevision
}

// retryOf returns the value of spec.rollout.retry under which a trial has ended.
func (n *Node) retryOf(trial *plan.Trial) string {
	if u := n.record.of(trial.Component).Unconfirmed; u != nil {
		return u.Retry
	}
	return trial.Retry
}

// trialTerms returns nil for a change that does not go on trial. beginTrial completes the terms.
func (n *Node) trialTerms(a *assessment, shared Shared) *plan.TrialTerms {
	policy, settled, own := shared.Config.Spec.Rollout, n.settledRevision(a.Name), n.trial(a.Name)
	within, triedElsewhere := policy.ConfirmWithin, false
	for _, other := range shared.included() {
		// A rollout that has begun on trial goes on like that, or only some of the nodes would take it back.
		if t := other.trial(a.Name); t.Running() {
			within = cmp.Or(within, &t.Within)
			triedElsewhere = triedElsewhere || t.Revision == a.Revision
		}
	}
	switch {
	case within == nil, settled == a.Revision: // The second only corrects the node, or goes back to what was confirmed.
		return nil
	case own.Running():
	case triedElsewhere && !a.Name.CarriesAPI(): // It may have exited only because it had to hand over its lease.
	case a.Health == schedule.Broken: // There is nothing good to go back to.
		return nil
	case triedElsewhere:
	case a.Health == schedule.Unhealthy, settled == "" && n.record.Joined: // A node that has joined only catches up.
		return nil
	}
	return &plan.TrialTerms{Within: *within, Revision: a.Revision, BeforeRevision: settled, Retry: policy.Retry}
}

// beginTrial is called before the write.
func (n *Node) beginTrial(a *assessment, policy v1alpha1.Rollout) {
	n.record.of(a.Name).Unconfirmed = &unconfirmed{Settled: a.trial.BeforeRevision, Retry: policy.Retry}
	a.trial.Later = metav1.Duration{Duration: n.Trial.toCome - schedule.TrialAllowance(a.Name, policy)}
	for _, other := range n.Trial.nodes {
		if address := other.apiServerAddress(); other != n && address != "" {
			a.trial.Peers = append(a.trial.Peers, address)
		}
	}
	if remembered := n.record.of(a.Name); !n.trial(a.Name).Running() {
		remembered.BeforeTrial = remembered.Applied
	}
}

// collectTrials takes in the trials that the node has ended by itself.
func (n *Node) collectTrials() {
	for i := range n.status.Components {
		status := &n.status.Components[i]
		trial, remembered := n.trial(status.Name), n.record.of(status.Name)
		if !n.Known() || !trial.Failed() {
			continue
		}
		if attempt := status.LastAttempt; attempt != nil && attempt.Job == trial.ID && attempt.Outcome == v1alpha1.OutcomeApplied {
			n.failAfterwards(status.Name, outcomeOf(trial), trial.Message)
		}
		if trial.State == plan.TrialTakenBack && status.AppliedRevision == trial.Revision {
			status.AppliedRevision = trial.BeforeRevision
			remembered.Applied = remembered.BeforeTrial
		}
	}
}

func outcomeOf(trial *plan.Trial) v1alpha1.Outcome {
	if trial.State == plan.TrialTakenBack {
		return v1alpha1.OutcomeRolledBack
	}
	return v1alpha1.OutcomeFailed
}

// followTrial keeps the record of what is unconfirmed up to date.
func (n *Node) followTrial(a *assessment, policy v1alpha1.Rollout) {
	trial, remembered := n.trial(a.Name), n.record.of(a.Name)
	last := n.status.Component(a.Name).LastAttempt
	switch {
	case remembered.Unconfirmed == nil, !n.Known():
	case trial.Running() && n.Now.Before(trial.Deadline):
		remembered.Unconfirmed.Retry = policy.Retry
	case trial != nil && trial.State == plan.TrialConfirmed,
		trial == nil && last != nil && last.Outcome == v1alpha1.OutcomeApplied && !remembered.Tried.wasOnTrial():
		remembered.Unconfirmed = nil
	}
}

func (t *tried) wasOnTrial() bool { return t != nil && t.OnTrial }

// stopAfterTrial keeps a revision that was not confirmed from being written again, on any node, until retry changes.
func (n *Node) stopAfterTrial(a *assessment, policy v1alpha1.Rollout) {
	trial := n.trial(a.Name)
	if trial != nil && trial.State == plan.TrialExpired && a.Change != "" && a.Revision == trial.Revision {
		a.block(false, v1alpha1.ReasonOnTrial, "is being taken back, because %s", trial.Message)
	}
	if !trial.Failed() || n.retryOf(trial) != policy.Retry {
		return
	}
	a.FailedRevision = trial.Revision
	if a.compared && a.Revision == trial.Revision {
		what := "was rolled back"
		if trial.State == plan.TrialNotTakenBack {
			what = "could not be rolled back"
		}
		a.block(true, string(outcomeOf(trial)), "%s: %s. Change spec.%s, or set spec.rollout.retry to a new value to try again", what, trial.Message, a.Name.SpecField())
	}
}

// endsTrial is true in the minutes after a deadline, in which only an inspection shows how far the node has got.
func (n *Node) endsTrial() bool {
	const usual = 5 * time.Minute
	return slices.ContainsFunc(v1alpha1.Components(), func(component v1alpha1.Component) bool {
		trial := n.trial(component)
		return trial.Running() && n.Now.After(trial.Deadline) && n.Now.Sub(trial.Deadline) < usual
	})
}

// trialFindings says what the node's trials are waiting for.
func (n *Node) trialFindings() (findings []condition.Finding) {
	whole := n.Trial
	for _, a := range n.components {
		trial := n.trial(a.Name)
		if !trial.Running() {
			continue
		}
		deadline := trial.Deadline.UTC().Format(time.RFC3339)
		finding := condition.Finding{Reason: v1alpha1.ReasonOnTrial}
		switch {
		case !slices.Contains(whole.nodes, n):
			finding.Message = fmt.Sprintf("%s is on trial, and is taken back at %s. An excluded node is not told of a confirmation", a.step, deadline)
		case trial.State == plan.TrialExpired:
			finding.Message = fmt.Sprintf("%s is being taken back, because %s", a.step, trial.Message)
		case whole.lost != "":
			finding.Message = fmt.Sprintf("%s is on trial, and is taken back at %s, because %s", a.step, deadline, whole.lost)
		case whole.confirmed:
			finding.Message = fmt.Sprintf("%s is confirmed, and the node has to learn that before %s%s", a.step, deadline, n.Jobs.Trouble(n.confirmation().Job))
		case n.Now.After(whole.Deadline):
			finding.Message = fmt.Sprintf("%s is on trial, and is taken back at %s, because no confirmation came in time", a.step, deadline)
		case whole.complete:
			finding.Reason = v1alpha1.ReasonAwaitingConfirmation
			finding.Message = fmt.Sprintf("the change of %s is on trial, and the nodes begin to take it back at %s. To keep it, run `kubectl kubeadm rollout confirm`, or set spec.rollout.confirmed to %q",
				whole.subjects, whole.Deadline.UTC().Format(time.RFC3339), whole.name)
		default:
			finding.Message = fmt.Sprintf("%s is on trial, and is taken back at %s. It can be confirmed once every control-plane node has the change", a.step, deadline)
		}
		findings = append(findings, finding)
	}
	return findings
}
