package loop

import (
	"context"
	"errors"

	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// waiter tells one Work from another across passes.
type waiter struct {
	work.Step
	work.Purpose
}

// schedule asks the scheduler, logs what is new in its decision, and tells each proposal its verdict.
func (l *Loop) schedule(ctx context.Context, p *pass, proposals []work.Proposal) error {
	if p.state == nil {
		return nil
	}
	all := make([]work.Work, len(proposals))
	for i, proposal := range proposals {
		all[i] = proposal.Work
	}
	p.decision = schedule.Decide(*p.state, all)
	waits := map[waiter]string{}
	var errs []error
	for i, verdict := range p.decision.Verdicts {
		proposal := proposals[i]
		if verdict.Wait == nil {
			work.Log(ctx, "Starting work", proposal.Step, proposal.Purpose, "Scheduled")
			errs = append(errs, proposal.Start(ctx))
			continue
		}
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
