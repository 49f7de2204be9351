package manifestwriter

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const heldMessage = plan.HoldFile + " exists, so nothing is written on this node"

// Apply brings one manifest to a target, and undoes that if the component does not come back healthy; or it carries out
// a command, or changes the kubelet or kube-proxy. An error means that nothing is decided: the same request, made again, goes on from the journal.
func (h *Host) Apply(ctx context.Context, request plan.Request) (result plan.Result, err error) {
	defer func() { result.Proxy = h.staticProxy(request) }()
	return h.withJournal(ctx, request.ID, func(j *journal) (plan.Result, error) {
		// A hold does not stop a request halfway, since that could leave its own bad manifest in place.
		if resuming := j.Open != nil && strings.HasPrefix(j.Open.ID+"/", request.ID+"/"); resuming || verifies(request.Wait) && !h.held() {
			if err := h.settle(ctx, j); err != nil {
				return plan.Result{}, err
			}
		}
		if result, decided := j.result(request.ID); decided {
			return result, nil
		}
		end := func(outcome v1alpha1.Outcome, message string) (plan.Result, error) {
			return h.decide(j, request.ID, outcome, message), nil
		}
		if j.Kubelet != nil && j.Kubelet.ID == request.ID {
			return h.changeKubelet(ctx, j, request)
		}
		if j.Reissue != nil && j.Reissue.ID == request.ID && request.Command != nil { // its files are in place already
			return h.run(ctx, j, request)
		}
		if h.held() {
			return end(v1alpha1.OutcomeHeld, heldMessage)
		}
		if h.kubeadmRun() == plan.KubeadmRunning {
			return end(v1alpha1.OutcomeHeld, "a fresh folder in "+kubeadmTmpDir+" shows that `kubeadm upgrade` is under way, so nothing is written on this node")
		}
		if request.Kubelet != nil {
			return h.changeKubelet(ctx, j, request)
		}
		if request.Proxy != nil {
			return h.changeProxy(ctx, j, request)
		}
		if request.Command != nil && request.Target.Upgrade == nil {
			return h.run(ctx, j, request)
		}
		c, objection := h.prepare(request)
		if len(request.Target.SANs) > 0 && (objection == nil || objection.Outcome == v1alpha1.OutcomeUnchanged) {
			// The names stay if the manifest is then rolled back, since a further name harms nothing.
			switch outcome, message, err := h.reissue(ctx, j, request, h.named); {
			case err != nil:
				return plan.Result{}, err
			case outcome == v1alpha1.OutcomeUnchanged:
			case outcome != v1alpha1.OutcomeApplied || objection != nil:
				return end(outcome, message)
			default:
				c.summary += "; " + j.Reissue.Summary
			}
		}
		if objection != nil {
			return end(objection.Outcome, objection.Message)
		}
		return h.replace(ctx, j, &transaction{
			ID: request.ID, Component: request.Target.Component, NodeIP: request.Target.Facts.NodeIP,
			Summary: plan.Shorten(c.summary, 1500), Wait: request.Wait, guard: request.Guard, OneWay: request.OneWay, unanswered: true,
		}, c.current, c.next)
	})
}

// withJournal runs a request under the lock. A lock or a journal that cannot be had refuses it, with nothing touched.
func (h *Host) withJournal(ctx context.Context, id string, run func(*journal) (plan.Result, error)) (plan.Result, error) {
	refuse := func(err error) (plan.Result, error) {
		return plan.NewResult(id, v1alpha1.OutcomeRefused, err.Error()), ctx.Err()
	}
	unlock, err := h.lock(ctx)
	if err != nil {
		return refuse(fmt.Errorf("take the node's lock: %w", err))
	}
	defer unlock()
	j, err := h.readJournal()
	if err != nil {
		return refuse(err)
	}
	if err := h.installReissue(j.Reissue); err != nil {
		return plan.Result{}, err
	}
	result, err := run(j)
	if j.Open == nil && (err == nil || j.Reissue == nil) {
		h.sweep()
	}
	return result, err
}

// Finish ends the change that an interrupted writer left unfinished, if there is one and the node is not held.
// wait is for certificates, which have none in the journal.
func (h *Host) Finish(ctx context.Context, wait plan.Wait) error {
	if unfinished, err := h.Unfinished(); err != nil || unfinished == "" || h.held() {
		return err
	}
	if err := h.Guard(ctx); err != nil {
		return err
	}
	return h.resume(ctx, func(j *journal) error {
		if j.Reissue == nil {
			return nil
		}
		outcome, message, err := h.takeUp(ctx, j, plan.Request{ID: j.Reissue.ID, Wait: wait})
		if err != nil {
			return err
		}
		h.say("certificates: %s: %s", outcome, message)
		j.Reissue = nil // with no result, since its request may have asked for a manifest too
		return h.writeJournal(j)
	})
}

// Guard waits for the node's writer to end, and finishes its change if it has not. A hold does not stop that, as it
// would not have stopped the writer.
func (h *Host) Guard(ctx context.Context) error {
	return h.resume(ctx, func(j *journal) error {
		if j.Open == nil {
			return nil
		}
		if err := h.settle(ctx, j); err != nil {
			return err
		}
		return h.writeJournal(j) // a change that never came to the write is dropped without a result
	})
}

// resume is withJournal for work that no request has asked for, so that a refusal is an error.
func (h *Host) resume(ctx context.Context, run func(*journal) error) error {
	result, err := h.withJournal(ctx, "", func(j *journal) (plan.Result, error) { return plan.Result{}, run(j) })
	if err == nil && result.Outcome == v1alpha1.OutcomeRefused {
		return errors.New(result.Message)
	}
	return err
}
