package reconciler

import (
	"os"
	"testing"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// halfway returns a world in which only cp-1 has --v=2. The other nodes are paused until resumeOtherNodes is called.
func halfway(t *testing.T) *world {
	w := adoptedWorld(t, 3)
	w.setOn("cp-2", "paused: true")
	w.setOn("cp-3", "paused: true")
	w.setFlags(scheduler, "--v=2")
	w.requireWrites("cp-1/kube-scheduler")
	w.clock.Step(time.Minute)
	return w
}

func (w *world) resumeOtherNodes() {
	w.setOn("cp-2", "paused: false")
	w.setOn("cp-3", "paused: false")
}

func TestAHoldOnTheChangedNodeStopsTheRollout(t *testing.T) {
	w := halfway(t)
	must(t, os.WriteFile(w.nodes[0].root+plan.HoldFile, nil, 0o600))
	w.resumeOtherNodes()
	w.requireWrites()
	w.requireReady(v1alpha1.ReasonHeld, "cp-1 was put on hold after it received this change")

	must(t, os.Remove(w.nodes[0].root+plan.HoldFile))
	w.settleAfter(time.Minute)
	w.requireWrites("cp-2/kube-scheduler", "cp-3/kube-scheduler")
}

func TestAChangeThatIsUndoneByHandStopsTheRollout(t *testing.T) {
	w := halfway(t)
	w.nodes[0].handEdit(scheduler, "    - --v=2\n", "")
	w.resumeOtherNodes()
	w.requireWrites()
	w.requireReady(string(v1alpha1.OutcomeRolledBack), "was undone on the node", "by hand")

	w.set("rollout: {retry: again}")
	w.requireWrites(everywhere(scheduler)...)
}

func TestAnotherHandEditDoesNotStopARollout(t *testing.T) {
	w := halfway(t)
	w.nodes[0].addFlag(scheduler, "--profiling=false")
	w.resumeOtherNodes()
	w.requireVerbose(true, true, true)
	w.requireReady(v1alpha1.ReasonConverged)
}

func TestAChangeThatIsUndoneByHandStopsTheRolloutWhenHandEditsAreOnlyReported(t *testing.T) {
	w := halfway(t)
	w.set("rollout: {driftPolicy: Report}")
	w.nodes[0].handEdit(scheduler, "    - --v=2\n", "")
	w.resumeOtherNodes()
	w.requireWrites()
	w.requireReady(string(v1alpha1.OutcomeRolledBack), "was undone on the node", "by hand")
}
