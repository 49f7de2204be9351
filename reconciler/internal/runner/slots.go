package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// slots is the ConfigMap that keeps two managers from starting two writers.
//
// For the control plane and for the workers, it names the last writer that was decided on. A pass reads it before
// anything else, and updates it twice: to reserve the slot before it stores the plan and the attempt, and to mark the
// writer as started before it creates the Job. An update fails if another manager has made one meanwhile. So whoever
// takes a slot has seen the attempt of the last writer that started, and a writer that has lost its slot never starts.
type slots struct{ *corev1.ConfigMap }

// The states of a slot. Its value is a state, a space and the name of a Job.
const (
	reserved = "reserved"
	started  = "started"
	released = "released"
)

func slotOf(a work.Attempt) string {
	if a.OnWorker {
		return observe.WorkerSlot
	}
	return observe.ControlPlaneSlot
}

func (s slots) holder(slot string) (state, job string) { return observe.SlotHolder(s.ConfigMap, slot) }

// naming returns the slot that names a Job, or "".
func (s slots) naming(job string) string {
	for _, slot := range []string{observe.ControlPlaneSlot, observe.WorkerSlot} {
		if _, holder := s.holder(slot); holder == job {
			return slot
		}
	}
	return ""
}

// state returns the state of the slot that names a Job, or "".
func (s slots) state(job string) string {
	state, _ := s.holder(s.naming(job))
	return state
}

// lost reports whether a writer may no longer be created. A slot that has never been used is open to the attempt that
// an earlier release left behind.
func (s slots) lost(a work.Attempt) bool {
	state := s.state(a.Job)
	return state != reserved && state != started && s.Data[slotOf(a)] != ""
}

// CheckSlots returns a conflict if another manager has begun a write since the Jobs were read. What this pass has read
// may then not fit together, such as an attempt without its plan.
func (r *Runner) CheckSlots(ctx context.Context) error {
	now, err := observe.ReadSlots(ctx, r.client, r.Template.Namespace)
	if err == nil && now.ResourceVersion != r.slots.ResourceVersion {
		return errOtherManager
	}
	return err
}

var errOtherManager = apierrors.NewConflict(corev1.Resource("configmaps"), observe.SlotsName, errors.New("another manager has begun a write"))

func (r *Runner) setSlot(ctx context.Context, slot, job, state string) error {
	next := r.slots.DeepCopy()
	if next.Data == nil {
		next.Data = map[string]string{}
	}
	next.Data[slot] = state + " " + job
	var err error
	if next.ResourceVersion == "" {
		err = r.client.Create(ctx, next)
	} else {
		err = r.client.Update(ctx, next)
	}
	if apierrors.IsAlreadyExists(err) {
		err = errOtherManager
	}
	if err != nil {
		return fmt.Errorf("mark the slot %s as %s in ConfigMap %s: %w", slot, state, observe.SlotsName, err)
	}
	r.slots = slots{next}
	return nil
}

// releaseSlots gives up each reservation that has no attempt or no plan. It has to succeed before that plan is deleted,
// because another manager may be about to start the Job.
func (r *Runner) releaseSlots(ctx context.Context) error {
	for _, slot := range []string{observe.ControlPlaneSlot, observe.WorkerSlot} {
		state, job := r.slots.holder(slot)
		if _, wanted := r.wanted[job]; state == reserved && (!wanted || !r.Planned(job)) {
			if err := r.setSlot(ctx, slot, job, released); err != nil {
				return err
			}
		}
	}
	return nil
}

// startWriters marks each wanted writer as started. One for which that is not possible is not created.
func (r *Runner) startWriters(ctx context.Context) error {
	var errs []error
	for _, a := range r.writers {
		if r.frozen[a.NodeUID] || r.slots.lost(a) {
			r.wanted[a.Job] = nil
			continue
		}
		if r.slots.state(a.Job) == started {
			continue
		}
		// The reserved slot counts, because the node may have gained or lost its control plane since.
		slot := cmp.Or(r.slots.naming(a.Job), slotOf(a))
		if err := r.setSlot(ctx, slot, a.Job, started); err != nil {
			r.wanted[a.Job] = nil
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
