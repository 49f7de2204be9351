package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// slots is the ConfigMap with the writer slots. It keeps two managers from each starting a writer.
//
// There is one slot for the control plane and one for the workers. Each names the last writer that a manager decided to run. A
// pass reads the ConfigMap before anything else, and updates it twice. It reserves the slot before it stores the request and the
// attempt, and it marks the writer as started before it creates the Job. Either update fails if another manager has updated the
// ConfigMap in the meantime. So a manager that takes a slot has seen the attempt of the last writer that started, and a writer
// that has lost its slot never starts.
//
// The writers of a wave share the workers' slot. A manager that adds one keeps only those of the others whose attempts it has
// seen. So it has counted every writer that may still start.
type slots struct {
	*corev1.ConfigMap
	// holders has, for each slot, the state of each Job that holds it.
	holders map[string]map[string]string
}

// The states of a Job in a slot.
const (
	reserved = "reserved"
	started  = "started"
	released = "released"
)

var slotNames = []string{observe.ControlPlaneSlot, observe.WorkerSlot}

func newSlots(stored *corev1.ConfigMap) slots {
	s := slots{stored, map[string]map[string]string{}}
	for _, slot := range slotNames {
		s.holders[slot] = observe.SlotHolders(stored, slot)
	}
	return s
}

func slotOf(a work.Attempt) string {
	if a.OnWorker {
		return observe.WorkerSlot
	}
	return observe.ControlPlaneSlot
}

// slotOfJob returns the slot that names a Job, or "".
func (s slots) slotOfJob(job string) string {
	for _, slot := range slotNames {
		if s.holders[slot][job] != "" {
			return slot
		}
	}
	return ""
}

// state returns the state of a Job in the slot that names it, or "".
func (s slots) state(job string) string { return s.holders[s.slotOfJob(job)][job] }

// lost reports whether a writer has lost its slot, and so may no longer be created. If the slot has never been used, the attempt
// was stored by an earlier release of the operator, and may still run.
func (s slots) lost(a work.Attempt) bool {
	state := s.state(a.Job)
	return state != reserved && state != started && s.Data[slotOf(a)] != ""
}

// CheckSlots returns a conflict if another manager has begun a write since the Jobs were read. What this pass has read may then
// be inconsistent. For example, it may have read an attempt but not its request.
func (r *Runner) CheckSlots(ctx context.Context) error {
	now, err := observe.ReadSlots(ctx, r.client, r.Template.Namespace)
	if err == nil && now.ResourceVersion != r.slots.ResourceVersion {
		return errOtherManager
	}
	return err
}

var errOtherManager = apierrors.NewConflict(corev1.Resource("configmaps"), observe.SlotsName,
	errors.New("another manager has begun a write"))

// reserve gives a slot to a new writer.
func (r *Runner) reserve(ctx context.Context, a work.Attempt) error {
	holders := maps.Clone(r.slots.holders[slotOf(a)])
	maps.DeleteFunc(holders, func(job, _ string) bool { return !a.InWave || !r.open[job] })
	holders[a.Job] = reserved
	r.open[a.Job] = true
	return r.storeSlot(ctx, slotOf(a), holders, reserved)
}

// mark changes the state of some Jobs in one slot.
func (r *Runner) mark(ctx context.Context, slot string, jobs []string, state string) error {
	if len(jobs) == 0 {
		return nil
	}
	holders := maps.Clone(r.slots.holders[slot])
	for _, job := range jobs {
		holders[job] = state
	}
	return r.storeSlot(ctx, slot, holders, state)
}

func (r *Runner) storeSlot(ctx context.Context, slot string, holders map[string]string, state string) error {
	var lines []string
	for _, job := range slices.Sorted(maps.Keys(holders)) {
		lines = append(lines, holders[job]+" "+job)
	}
	next := r.slots.DeepCopy()
	if next.Data == nil {
		next.Data = map[string]string{}
	}
	next.Data[slot] = strings.Join(lines, "\n")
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
		return fmt.Errorf("mark the writer slot %s as %s in ConfigMap %s: %w", slot, state, observe.SlotsName, err)
	}
	r.slots.ConfigMap = next
	r.slots.holders[slot] = holders
	return nil
}

// releaseSlots releases each reservation whose Job has no attempt or no request. It must succeed before the request is deleted,
// because another manager may be about to start the Job.
func (r *Runner) releaseSlots(ctx context.Context) error {
	for _, slot := range slotNames {
		var unused []string
		for job, state := range r.slots.holders[slot] {
			if _, wanted := r.wanted[job]; state == reserved && (!wanted || !r.Planned(job)) {
				unused = append(unused, job)
			}
		}
		if err := r.mark(ctx, slot, unused, released); err != nil {
			return err
		}
	}
	return nil
}

// startWriters marks each wanted writer as started in its slot. If that is not possible, the writer's Job is not created.
func (r *Runner) startWriters(ctx context.Context) error {
	starting := map[string][]string{}
	for _, a := range r.writers {
		if r.frozen[a.NodeUID] || r.slots.lost(a) {
			r.wanted[a.Job] = nil
		} else if r.slots.state(a.Job) != started {
			// Use the slot that was reserved, because the node may have become or stopped being a control-plane node since.
			slot := cmp.Or(r.slots.slotOfJob(a.Job), slotOf(a))
			starting[slot] = append(starting[slot], a.Job)
		}
	}
	var errs []error
	for _, slot := range slotNames {
		if err := r.mark(ctx, slot, starting[slot], started); err != nil {
			for _, job := range starting[slot] {
				r.wanted[job] = nil
			}
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
