package agents

import (
	"context"
	"fmt"
	"strings"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// suspectFor is how long after its change a node that is not Ready holds up the others.
const suspectFor = time.Hour

func (a *agent) writing() bool { return work.Open(a.status.LastAttempt) }

func (a *agent) failed() bool { return work.Stops(a.status.LastAttempt) }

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
		return &condition.Finding{Reason: v1alpha1.ReasonStopped, Message: schedule.StoppedAt(a.step())}
	case last != nil && last.CompletionTime != nil && a.Now.Sub(last.CompletionTime.Time) < suspectFor && !nodeconfiguration.Ready(a.object):
		return &condition.Finding{
			Reason: v1alpha1.ReasonWaitingAtGate, Message: "node " + a.object.Name + " is not Ready after its own change: bring it back, or add it to spec.rollout.excludeNodes",
		}
	}
	return nil
}

func (a *agent) work(purpose work.Purpose) work.Work {
	on := work.Node{Worker: a.worker, Down: !nodeconfiguration.Ready(a.object), Paused: a.spec().Paused}
	on.Held = a.status.LastCheck != nil && a.status.LastCheck.Held
	return work.Work{Step: a.step(), Purpose: purpose, On: on}
}

func (a *agent) propose(after string) work.Proposal {
	w := a.work(work.Change)
	w.Change = a.status.Change
	w.Revision = a.status.DesiredRevision
	w.Summary = effective.Describe(a.status.Drift)
	w.After = after
	a.program.describe(&w)
	return work.Proposal{
		Work:  w,
		Start: func(ctx context.Context) error { return a.begin(ctx, work.Change) },
		Wait: func(why condition.Finding) {
			// Naming the change that is ahead would rewrite the status of thousands of workers at each step.
			if a.worker && why.Reason == v1alpha1.ReasonQueued && !strings.HasPrefix(why.Message, "Operation ") {
				why.Message = "another change goes first"
			}
			a.wait = new(w.Waiting(why))
		},
	}
}

func (a *agent) begin(ctx context.Context, purpose work.Purpose) error {
	attempt := work.Next(a.status.LastAttempt, purpose, a.status.DesiredRevision, a.Config.Spec.Rollout, a.Now)
	attempt.Message = plan.Shorten(effective.Describe(a.status.Drift), 1000)
	request := a.plan()
	if err := a.program.start(ctx, &request, attempt); err != nil { // which must not hold up the rest of the loop
		a.wait = new(a.finding(v1alpha1.ReasonWaitingAtGate, "cannot be written yet: %v", err))
		return nil
	}
	job, err := a.Jobs.Begin(ctx, a.attempt(work.PurposeOf(attempt), ""), "write-"+a.block, request)
	if err != nil {
		return err
	}
	attempt.Job = job
	a.status.LastAttempt = attempt
	a.news = append(a.news, a.writingFinding())
	return nil
}

func (a *agent) lastAttempt() work.Attempt {
	return a.attempt(work.PurposeOf(a.status.LastAttempt), a.status.LastAttempt.Job)
}

func (a *agent) collectWrite(ctx context.Context) {
	if !a.writing() {
		return
	}
	attempt := a.status.LastAttempt
	if result := a.Jobs.Result(ctx, a.lastAttempt()); result != nil {
		work.Conclude(attempt, result, a.Now)
		a.program.take(result, attempt)
		a.news = append(a.news, a.outcomeFinding())
	}
}

func (a *agent) writingFinding() condition.Finding {
	last := a.status.LastAttempt
	return condition.Finding{Reason: v1alpha1.ReasonWriting, Message: fmt.Sprintf("changing %s: %s%s", a.step(), last.Message, a.Jobs.Trouble(last.Job))}
}

func (a *agent) outcomeFinding() condition.Finding {
	return work.Outcome(a.step(), a.block+".config", a.status.LastAttempt)
}
