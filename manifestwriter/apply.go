package manifestwriter

import (
	"context"
	"errors"
	"fmt"
	"os"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/guard"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const heldMessage = plan.HoldFile + " exists, so nothing is written on this node"

// Apply brings one manifest to a target, and undoes that if the component does not come back healthy. An error means
// that nothing is decided: the same request, made again, goes on from the journal.
func (h *Host) Apply(ctx context.Context, request plan.Request) (plan.Result, error) {
	return h.withJournal(ctx, request.ID, func(j *journal) (plan.Result, error) {
		// A hold does not stop a request halfway, since that could leave its own bad manifest in place.
		if resuming := j.Open != nil && j.Open.ID == request.ID; resuming || verifies(request.Wait) && !h.held() {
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
		if h.held() {
			return end(v1alpha1.OutcomeHeld, heldMessage)
		}
		if h.kubeadmRun() == plan.KubeadmRunning {
			return end(v1alpha1.OutcomeHeld, "a fresh folder in "+kubeadmTmpDir+" shows that `kubeadm upgrade` is under way, so nothing is written on this node")
		}
		files, err := h.scan()
		if err != nil {
			return end(v1alpha1.OutcomeRefused, err.Error())
		}
		current := files[request.Target.Component]
		if current == nil || current.digest() != request.Expect {
			return end(v1alpha1.OutcomeStale, "the manifest changed after it was read, so nothing was written")
		}
		next, drift, err := render(current, request.Target)
		if err != nil {
			return end(v1alpha1.OutcomeRefused, err.Error())
		}
		if len(drift) == 0 {
			return end(v1alpha1.OutcomeUnchanged, "the manifest already means that")
		}
		if err := guard.Refuse(h.objections(request.Target.Component, current, next), request.Change, request.Waived); err != nil {
			return end(v1alpha1.OutcomeRefused, err.Error())
		}
		return h.replace(ctx, j, &transaction{
			ID: request.ID, Component: request.Target.Component, NodeIP: request.Target.Facts.NodeIP,
			Summary: plan.Shorten(effective.Describe(drift), 1000), Wait: request.Wait,
		}, current, next)
	})
}

func render(current *manifestFile, target effective.Target) (*manifestFile, []v1alpha1.Drift, error) {
	if current.problem != nil {
		return nil, nil, current.problem
	}
	want, drift, err := target.Render(current.pod)
	if err != nil || len(drift) == 0 {
		return nil, nil, err
	}
	next, err := current.edited(want)
	if err != nil {
		return nil, nil, err
	}
	// A manifest that still drifts once written would be restarted for ever.
	if _, left, err := target.Render(next.pod); err != nil || len(left) > 0 {
		return nil, nil, errors.Join(errors.New("the patches give another result each time that they are applied"), err)
	}
	return next, drift, nil
}

// objections runs the guards once more on the node, where they can also read the files that flags name.
func (h *Host) objections(component v1alpha1.Component, current, next *manifestFile) []guard.Objection {
	return guard.Change{
		Component: component, Before: current.pod, After: next.pod,
		ReadFile: func(hostPath string) ([]byte, error) { return os.ReadFile(h.path(hostPath)) },
	}.Objections()
}

// withJournal runs a request under the lock. A lock or a journal that cannot be had refuses it, with nothing touched.
func (h *Host) withJournal(ctx context.Context, id string, run func(*journal) (plan.Result, error)) (plan.Result, error) {
	refuse := func(err error) (plan.Result, error) {
		return plan.Result{Version: plan.Version, ID: id, Outcome: v1alpha1.OutcomeRefused, Message: err.Error()}, ctx.Err()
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
	result, err := run(j)
	if j.Open == nil {
		h.sweep()
	}
	return result, err
}

// Finish ends the change that an interrupted writer left unfinished, if there is one and the node is not held.
func (h *Host) Finish(ctx context.Context) error {
	if unfinished, err := h.Unfinished(); err != nil || unfinished == "" || h.held() {
		return err
	}
	_, err := h.withJournal(ctx, "", func(j *journal) (plan.Result, error) {
		if err := h.settle(ctx, j); err != nil {
			return plan.Result{}, err
		}
		return plan.Result{}, h.writeJournal(j) // a change that never came to the write is dropped without a result
	})
	return err
}
