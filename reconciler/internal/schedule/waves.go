package schedule

import (
	"cmp"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/wave"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// mostStarts limits the writers of a wave that one pass starts, so that a large wave does not delay a repair of the control plane.
const mostStarts = 100

// LaterWave is the message for a worker that is waiting for its turn in a rollout with waves.
const LaterWave = "the worker waits for a later wave" + work.NoAction + " unless another change is stuck"

// sharedSlot is the workers' writer slot, as the work of a wave sees it.
type sharedSlot struct {
	// wave is nil if no change has to ask it.
	wave *wave.Wave
	// alone is a writer that is not part of a wave, and so has the slot to itself.
	alone *work.Step
	// writing has the step that runs on each worker.
	writing map[string]*work.Step
	starts  int
	// blockReported is true once one change has said why no wave can begin. The statuses of the others then stay as they are.
	blockReported bool
}

func (s State) sharedSlot() sharedSlot {
	slot := sharedSlot{writing: map[string]*work.Step{}}
	if s.Wave != nil {
		slot.wave = s.Wave.Clone()
	}
	// A writer is listed twice: once from its stored attempt, and once from its Job, which does not know about waves.
	inWave := map[string]bool{}
	for _, a := range s.Attempts {
		inWave[a.Job] = inWave[a.Job] || a.InWave
	}
	for _, a := range s.Attempts {
		if a.Purpose.Writes() && a.OnWorker && !s.excluded(a.Node) {
			slot.hold(a.Step, inWave[a.Job])
		}
	}
	return slot
}

func (s *sharedSlot) hold(step work.Step, inWave bool) {
	s.writing[step.Node] = &step
	if !inWave {
		s.alone = cmp.Or(s.alone, &step)
	}
}

// ahead returns a message about the writer that the work of a wave has to wait for, or "".
func (s *sharedSlot) ahead(w work.Work) string { return goesFirst(cmp.Or(s.alone, s.writing[w.Node])) }

func (s *sharedSlot) judge(w work.Work) Verdict {
	if s.starts < mostStarts && (w.Joins == nil || s.wave.Admits(*w.Joins)) {
		return Verdict{}
	}
	if w.Joins != nil && !s.blockReported {
		s.blockReported = true
		if why := s.wave.Blocked(); why != "" {
			return wait(v1alpha1.ReasonWaitingAtGate, why)
		}
	}
	return wait(v1alpha1.ReasonQueued, LaterWave)
}

// add records a writer that starts on a worker.
func (s *sharedSlot) add(w work.Work) {
	s.hold(w.Step, w.InWave)
	s.starts++
	if w.Joins != nil {
		s.wave.Add(*w.Joins)
	}
}
