package agents

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/rollout"
)

// suspectFor is how long after its change a node that is not Ready holds up the others.
const suspectFor = time.Hour

func (a *agent) writing() bool {
	return a.status.LastAttempt != nil && a.status.LastAttempt.Outcome == ""
}

func (a *agent) failed() bool { return failed(a.status) }

func failed(status *v1alpha1.AgentStatus) bool {
	last := status.LastAttempt
	return last != nil && nodeconfiguration.Failed(last.Outcome) && !last.Superseded
}

func (a *agent) pending() bool {
	return a.invalid == nil && a.checked && a.status.Change != "" && a.status.LastCheck.Refusal == "" && !a.failed()
}

// unread is true while a check that can run has yet to tell whether there is a change to make.
func (a *agent) unread() bool {
	return a.wanted && a.invalid == nil && !a.checked && a.status.AppliedRevision != a.status.DesiredRevision && nodeconfiguration.Ready(a.object) && !a.Excludes(a.object.Name)
}

// stops returns why this node's last change keeps all others from starting, or nil.
func (a *agent) stops() *condition.Finding {
	switch last := a.status.LastAttempt; {
	case a.failed():
		return &condition.Finding{Reason: v1alpha1.ReasonStopped, Message: rollout.StoppedAt(a.step())}
	case last != nil && last.CompletionTime != nil && a.Now.Sub(last.CompletionTime.Time) < suspectFor && !nodeconfiguration.Ready(a.object):
		return &condition.Finding{
			Reason: v1alpha1.ReasonWaitingAtGate, Message: "node " + a.object.Name + " is not Ready after its own change: bring it back, or add it to spec.rollout.excludeNodes",
		}
	}
	return nil
}

// mayStart notes why not. ahead names what goes first, and is set if this change holds up those behind it.
func (a *agent) mayStart(state *rollout.State, stop *condition.Finding, ahead *string) bool {
	name, summary := a.object.Name, effective.Describe(a.status.Drift)
	reason, why := state.Withheld(
		rollout.Node{Name: name, Ready: nodeconfiguration.Ready(a.object), Paused: a.spec().Paused, Held: a.status.LastCheck.Held},
		rollout.Component{Change: a.status.Change, Revision: a.status.DesiredRevision, Health: rollout.Healthy})
	switch ownReason, ownWhy := a.program.withheld(); {
	case ownReason != "":
		reason, why = ownReason, ownWhy
	case reason != "":
	case stop != nil:
		reason, why = stop.Reason, stop.Message
	case *ahead != "" && a.worker: // or each step would rewrite the status of thousands
		reason, why = v1alpha1.ReasonQueued, "another change goes first"
	case *ahead != "":
		reason, why = v1alpha1.ReasonQueued, *ahead
	default:
		*ahead = a.step().String() + " goes first"
		if reason, why = v1alpha1.ReasonWaitingAtGate, a.program.gate(state); why == "" {
			return true
		}
	}
	a.wait = &condition.Finding{Reason: reason, Message: fmt.Sprintf("%s is to change (%s), but %s", a.step(), summary, why)}
	return false
}

func (a *agent) begin(ctx context.Context, upkeep bool) error {
	attempt := &v1alpha1.Attempt{
		Number: cmp.Or(a.status.LastAttempt, &v1alpha1.Attempt{}).Number + 1, Purpose: v1alpha1.PurposeChange, Revision: a.status.DesiredRevision, Retry: a.Config.Spec.Rollout.Retry,
		StartTime: metav1.NewTime(a.Now), Message: plan.Shorten(effective.Describe(a.status.Drift), 1000),
	}
	// The count starts again with a new status, while the node's journal still knows the old names.
	request := a.plan()
	if err := a.program.start(ctx, &request, attempt, upkeep); err != nil { // which must not hold up the rest of the loop
		a.wait = new(a.finding(v1alpha1.ReasonWaitingAtGate, "cannot be written yet: %v", err))
		return nil
	}
	request.ID = "write-" + a.block + "-" + digest.Of(string(a.config.UID), strconv.FormatInt(a.config.Generation+a.Config.Generation, 10),
		strconv.FormatInt(attempt.Number, 10), digest.JSON(a.status.LastCheck), digest.JSON(request))
	if err := a.Jobs.StorePlan(ctx, request); err != nil {
		return err
	}
	attempt.Job, a.status.LastAttempt = request.ID, attempt
	a.news = append(a.news, a.writingFinding())
	return nil
}

func (a *agent) collectWrite() {
	if !a.writing() {
		return
	}
	attempt := a.status.LastAttempt
	if result := a.ResultOf(attempt.Job); a.Conclude(attempt, result) {
		a.program.take(result, attempt)
		a.news = append(a.news, a.outcomeFinding())
	}
}

func (a *agent) writingFinding() condition.Finding {
	last := a.status.LastAttempt
	return condition.Finding{Reason: v1alpha1.ReasonWriting, Message: fmt.Sprintf("changing %s: %s%s", a.step(), last.Message, a.Jobs.Trouble(last.Job))}
}

func (a *agent) outcomeFinding() condition.Finding {
	return nodeconfiguration.OutcomeFinding(a.step(), a.block+".config", a.status.LastAttempt)
}
