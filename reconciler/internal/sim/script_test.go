package sim

import (
	"testing"
	"time"
)

const scriptHolds = "the course that the test plays goes as the manual says"

// playScript installs the operator on a new cluster, and then runs the script. No fault occurs unless the script causes it.
func playScript(t *testing.T, seed uint64, controlPlanes, workers int, script func(*world)) {
	t.Helper()
	outcome := run(t, seed, func(w *world) {
		defer w.line.Close()
		w.buildCluster(controlPlanes, workers)
		w.waves.workers = workers
		w.tick()
		w.runFor(30 * time.Second)
		w.installOperator()
		w.await("the cluster is adopted", w.converged)
		w.user.acted = time.Now()
		script(w)
	})
	outcome.Trace = outcome.Trace[max(0, len(outcome.Trace)-8):]
	requireNoViolation(t, outcome)
}

func (w *world) require(holds bool, what string) {
	if !holds {
		w.violate(scriptHolds, "it is not true that %s", what)
	}
}

func (w *world) await(what string, holds func() bool) {
	end := time.Now().Add(time.Hour)
	w.runUntil(func() bool { return holds() || reached(end) })
	w.require(holds(), what)
}
