package manifestwriter

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

var errOvertaken = errors.New("somebody else changed the manifest meanwhile, and their version was left in place")

func (h *Host) logs() instance.Logs { return instance.Logs(h.path(podLogsDir)) }

// replace is the one way in which a manifest changes: back up, journal, write, and then verify or roll back.
// t has its ID, Component, Summary, NodeIP and Wait set.
func (h *Host) replace(ctx context.Context, j *journal, t *transaction, current, next *manifestFile) (plan.Result, error) {
	if err := h.begin(j, t, current, next); err != nil {
		return h.decide(j, t.ID, v1alpha1.OutcomeRefused, err.Error()), nil
	}
	h.say("%s: written (%s)", t.Component, t.Summary)
	if t.Wait.Timeout.Duration == 0 {
		return h.commit(j, t), nil
	}
	return h.finish(ctx, j)
}

// begin leaves the manifest as it was if it fails.
func (h *Host) begin(j *journal, t *transaction, current, next *manifestFile) (err error) {
	t.File, t.Before, t.After = current.name, current.digest(), next.digest()
	verified := t.Wait.Timeout.Duration > 0
	if verified {
		probe, err := instance.NewProbe(next.pod, t.Component, t.NodeIP)
		if err != nil {
			return err
		}
		if probe == nil && !h.logs().Usable() {
			return fmt.Errorf("%s could not be verified: it would have no probe, and %s is empty", t.Component, podLogsDir)
		}
		if next, err = next.stamped(); err != nil {
			return err
		}
	}
	if len(current.data) > 0 {
		previous, err := h.keep(t.Component, current, "found on the node")
		if err != nil {
			return fmt.Errorf("back up %s: %w", current.name, err)
		}
		t.Previous = previous.Number
	}
	if verified {
		t.Known, j.Open = h.logs().Instances(next.pod), t
		if err := h.writeJournal(j); err != nil {
			return err
		}
	}
	return h.writeFile(h.path(manifestsDir, t.File), next.data)
}

// finish takes the open transaction to its end, from wherever it stands. After an error it is still open.
func (h *Host) finish(ctx context.Context, j *journal) (plan.Result, error) {
	t := j.Open
	previous, unusable := h.revision(t.Component, t.Previous)
	if t.Failure == "" {
		var old *corev1.Pod
		if unusable == nil {
			old = previous.pod
		}
		var failure instance.Failure
		switch err := h.await(ctx, t, old, t.After); {
		case err == nil:
			return h.commit(j, t), nil
		case errors.Is(err, errOvertaken):
			return h.decide(j, t.ID, v1alpha1.OutcomeStale, err.Error()), nil
		case !errors.As(err, &failure):
			return plan.Result{}, err
		}
		t.Failure = failure.Error()
		h.say("%s", t.Failure)
	}
	if unusable != nil {
		return h.decide(j, t.ID, v1alpha1.OutcomeFailed, t.Failure+". There is no usable earlier manifest to go back to"), nil
	}

	var failure instance.Failure
	switch err := h.rollBack(ctx, j, previous); {
	case err == nil:
		return h.decide(j, t.ID, v1alpha1.OutcomeRolledBack, t.Failure), nil
	case errors.Is(err, errOvertaken):
		return h.decide(j, t.ID, v1alpha1.OutcomeFailed, fmt.Sprintf("%s. It was not rolled back: %v", t.Failure, err)), nil
	case errors.As(err, &failure):
		return h.decide(j, t.ID, v1alpha1.OutcomeFailed, fmt.Sprintf("%s. The earlier manifest is back, but with it %v", t.Failure, failure)), nil
	default:
		return plan.Result{}, err
	}
}

func (h *Host) rollBack(ctx context.Context, j *journal, previous *manifestFile) error {
	t := j.Open
	var failed *corev1.Pod
	if current := h.manifest(t.File); current.digest() == t.After {
		failed, t.Known = current.pod, h.logs().Instances(current.pod)
		if err := h.writeJournal(j); err != nil {
			h.say("%v", err) // getting the component back matters more
		}
		// The same bytes would be the same pod to the kubelet, which may still be ending that one.
		restored, err := previous.stamped()
		if err != nil {
			return err
		}
		if err := h.writeFile(h.path(manifestsDir, t.File), restored.data); err != nil {
			return err
		}
		h.say("%s: put revision %d back", t.Component, t.Previous)
	}
	return h.await(ctx, t, failed, t.Before)
}

// await waits for the instance of the manifest with that digest, for as long as it is the one in place.
func (h *Host) await(ctx context.Context, t *transaction, old *corev1.Pod, digest string) error {
	current := h.manifest(t.File)
	if current.digest() != digest {
		return errOvertaken
	}
	return instance.Replacement{
		Component: t.Component, Old: old, New: current.pod, NodeIP: t.NodeIP,
		Logs: h.logs(), Known: t.Known, Wait: t.Wait, Patient: t.Failure != "", Clock: h.clock,
		Tick: func(stamp bool) error {
			current := h.manifest(t.File)
			if current.digest() != digest {
				return errOvertaken
			}
			if stamp {
				h.stamp(current)
			}
			return nil
		},
	}.Await(ctx)
}

// stamp only hurries the kubelet, so its failure is none of the transaction's.
func (h *Host) stamp(f *manifestFile) {
	stamped, err := f.stamped()
	if err == nil {
		err = h.writeFile(h.path(manifestsDir, f.name), stamped.data)
	}
	if err != nil {
		h.say("stamp %s: %v", f.name, err)
	}
}

// commit keeps the new manifest too: it is the one to go back to after a bad hand edit.
func (h *Host) commit(j *journal, t *transaction) plan.Result {
	if _, err := h.keep(t.Component, h.manifest(t.File), plan.Shorten(t.Summary, 200)); err != nil {
		h.say("keep %s: %v", t.File, err)
	}
	message := t.Summary
	if t.Previous > 0 {
		message += fmt.Sprintf(". The manifest before it is kept on the node as revision %d", t.Previous)
	}
	return h.decide(j, t.ID, v1alpha1.OutcomeApplied, message)
}

// settle ends the transaction that a killed writer left open. Unless verify is set, it is given up as it stands.
func (h *Host) settle(ctx context.Context, j *journal, verify bool) error {
	t := j.Open
	if t == nil {
		return nil
	}
	switch current := h.manifest(t.File); {
	case t.Failure == "" && current.digest() == t.Before:
		j.Open = nil // it never came to the write
	case !verify:
		h.decide(j, t.ID, v1alpha1.OutcomeUnknown, "it was interrupted, and then overtaken by a command on the node")
	default:
		h.say("%s: finishing an interrupted change (%s)", t.Component, t.Summary)
		if current.pod != nil && !h.logs().Usable() {
			h.stamp(current) // only a restart that is watched can tell the new instance from the old
		}
		result, err := h.finish(ctx, j)
		if err != nil {
			return err
		}
		h.say("%s: %s: %s", t.Component, result.Outcome, result.Message)
	}
	return nil
}
