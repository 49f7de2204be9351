package loop

import (
	"context"
	"errors"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/status"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// workKey identifies a Work across passes.
type workKey struct {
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
				markBlocked(all, started, all[i].Subject(), obstacle)
				decided = false
				break
			}
			if err == nil {
				work.Log(ctx, "Starting work", all[i].Step, all[i].Purpose, "Scheduled")
			} else {
				// Report the work as waiting, or its node would be shown as Ready. The work keeps its writer slot, because it may
				// already have reserved it.
				proposals[i].Wait(status.Retrying(err))
			}
			started[i] = true
			errs = append(errs, err)
		}
	}
	return errors.Join(append(errs, l.tellWaiting(ctx, proposals, p.decision.Verdicts, started))...)
}

// markBlocked makes all work on a subject wait, so that the scheduler's next decision skips it. Work that has already started
// keeps its writer slot.
func markBlocked(all []work.Work, started []bool, subject string, why error) {
	for i, w := range all {
		if w.Subject() == subject && w.Obstacle == nil && !started[i] {
			all[i].Obstacle = &condition.Finding{
				Reason: v1alpha1.ReasonWaitingAtGate, Message: "the manager could not prepare it: " + why.Error(),
			}
		}
	}
}

// tellWaiting tells each proposal that did not start why it waits, and starts the rehearsals that the scheduler allows. It logs a
// reason only when the reason is new.
func (l *Loop) tellWaiting(ctx context.Context, proposals []work.Proposal, verdicts []schedule.Verdict, started []bool) error {
	waits := map[workKey]string{}
	var errs []error
	for i, verdict := range verdicts {
		if started[i] {
			continue
		}
		proposal := proposals[i]
		key := workKey{proposal.Step, proposal.Purpose}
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
