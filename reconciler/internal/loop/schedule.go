package loop

import (
	"context"
	"errors"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// waiter tells one Work from another across passes.
type waiter struct {
	work.Step
	work.Purpose
}

// schedule asks the scheduler, starts what it allows, and tells the other proposals why they wait.
func (l *Loop) schedule(ctx context.Context, p *pass, proposals []work.Proposal) error {
	if p.state == nil {
		return nil
	}
	all := make([]work.Work, len(proposals))
	for i, proposal := range proposals {
		all[i] = proposal.Work
	}
	started := make([]bool, len(all))
	var errs []error
	for decided := false; !decided; {
		p.decision = schedule.Decide(*p.state, all)
		decided = true
		for i, verdict := range p.decision.Verdicts {
			if verdict.Wait != nil || started[i] {
				continue
			}
			err := proposals[i].Start(ctx)
			if obstacle, found := errors.AsType[work.CannotStart](err); found {
				obstruct(all, started, all[i].Subject(), obstacle)
				decided = false
				break
			}
			if err == nil {
				work.Log(ctx, "Starting work", all[i].Step, all[i].Purpose, "Scheduled")
			} else {
				// Work that neither runs nor waits would leave its node Ready. It keeps its slot, which it may have reserved.
				proposals[i].Wait(condition.Finding{Reason: v1alpha1.ReasonRetrying, Message: "the manager has to try again after an error: " + err.Error()})
			}
			started[i] = true
			errs = append(errs, err)
		}
	}
	return errors.Join(append(errs, l.tellWaiting(ctx, proposals, p.decision.Verdicts, started))...)
}

// obstruct has all work on a subject wait, so that the next decision passes over it. Work that has started keeps its slot.
func obstruct(all []work.Work, started []bool, subject string, why error) {
	for i, w := range all {
		if w.Subject() == subject && w.Obstacle == nil && !started[i] {
			all[i].Obstacle = &condition.Finding{Reason: v1alpha1.ReasonWaitingAtGate, Message: "it cannot be written yet: " + why.Error()}
		}
	}
}

// tellWaiting logs a reason only when it is new.
func (l *Loop) tellWaiting(ctx context.Context, proposals []work.Proposal, verdicts []schedule.Verdict, started []bool) error {
	waits := map[waiter]string{}
	var errs []error
	for i, verdict := range verdicts {
		if started[i] {
			continue
		}
		proposal := proposals[i]
		key := waiter{proposal.Step, proposal.Purpose}
		waits[key] = verdict.Wait.Reason
		if l.waits[key] != verdict.Wait.Reason {
			work.Log(ctx, "Work is waiting", proposal.Step, proposal.Purpose, verdict.Wait.Reason, "detail", verdict.Wait.Message)
		}
		proposal.Wait(*verdict.Wait)
		if verdict.Rehearse {
			errs = append(errs, proposal.Rehearse(ctx))
		}
	}
	l.waits = waits
	return errors.Join(errs...)
}
