package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/encryption"
)

const (
	// restAfter is how long no writer must have worked before the cluster counts as at rest. It is longer than a probation, and
	// longer than any wait for a component that is starting.
	restAfter = 140 * time.Second
	// patience is how long the simulator waits for an idle cluster to reach the expected state. It is longer than a rollback with
	// a temporary pod, and longer than a kubelet's longest back-off.
	patience = 16 * time.Minute
	// nextIdlePass is a little longer than the time between two passes of a manager that no event wakes.
	nextIdlePass = 6 * time.Minute
	// longestRun limits the wait for a rollout, even if writers keep working.
	longestRun = 3 * time.Hour
)

// end runs once the faults and the user's actions are over. The cluster has to come to rest, and either match the specs or name a
// real cause in status. Then the user removes every cause, after which the cluster has to match the specs and stay quiet.
func (w *world) end() {
	const promise = "once the faults stop, the cluster matches the specs or names a real cause"
	w.stopFaults()
	atRest := w.awaitRest(func() bool { return w.converged() || w.realCause() })
	if w.needsLogin() == nil {
		w.checkRestoresAtRest()
		if !atRest {
			w.violate(promise, "Ready is %s", w.describeReady())
		}
	}
	w.checkTrialsAtRest()
	if node := w.leftBehind(); node != "" {
		w.violate("an upgrade brings along a control-plane node that joins", "%s still has its old kubelet", node)
	}
	if !w.converged() || len(w.openOperations()) > 0 {
		w.checkQuiet(2 * time.Minute)
		w.repair()
	}
	if w.violation == "" && !w.converged() {
		w.violate(promise, "after the user has repaired the specs, Ready is %s", w.describeReady())
	}
	w.checkRestoresAtRest()
	w.finishAuthorityChange()
	for _, n := range w.controlPlane() {
		if m := n.manifest(apiServer); m != nil && m.pod.UID != "" {
			w.violate(wholeFiles, "the API server's manifest on %s has kept the UID of its pod", n.name)
		}
	}
	w.checkQuiet(6 * time.Minute)
}

func (w *world) describeReady() string {
	ready := readyOf(w.config())
	text := fmt.Sprintf("%s (%s: %s)", ready.Status, ready.Reason, ready.Message)
	for _, o := range w.openOperations() {
		text += fmt.Sprintf(", and Operation %s is %s", o.Name, o.Status.Phase)
	}
	return text
}

// awaitRest runs until no writer has worked for a while and goodEnough is true. It returns false if that never happens.
func (w *world) awaitRest(goodEnough func() bool) bool {
	for began := time.Now(); w.violation == "" && time.Since(began) < longestRun; w.runFor(5 * time.Second) {
		if slices.ContainsFunc(w.nodes, func(n *node) bool { return len(n.writers()) > 0 }) {
			w.judge.worked = time.Now()
		}
		idle := min(time.Since(w.judge.worked), time.Since(began))
		if idle > restAfter && !slices.ContainsFunc(w.nodes, (*node).restoring) && goodEnough() {
			return true
		}
		if idle > patience {
			break
		}
	}
	return w.violation != ""
}

// converged reports whether status says Ready, and the nodes really are healthy and match the specs.
func (w *world) converged() bool {
	config := w.config()
	if ready := readyOf(config); ready.Status != metav1.ConditionTrue || ready.ObservedGeneration != config.Generation ||
		w.operationInProgress() {
		return false
	}
	policy := config.Spec.Rollout
	return !w.etcd.live.full && !slices.ContainsFunc(w.nodes, func(n *node) bool {
		return n.unhealthy() ||
			!slices.Contains(policy.ExcludeNodes, n.name) && policy.DriftPolicy != v1alpha1.DriftReport && n.difference() != ""
	})
}

// operationInProgress reports whether an Operation is pending or running. An Operation that waits for the user does not count.
func (w *world) operationInProgress() bool {
	return slices.ContainsFunc(w.openOperations(), func(o *v1alpha1.Operation) bool {
		return o.Status.Phase == "" || o.Status.Phase == v1alpha1.PhasePending || o.Status.Phase == v1alpha1.PhaseRunning
	})
}

// unhealthy reports whether the node's kubelet cannot reach the API, or one of its components is not ready. A component that works
// for now but is going to fail also counts.
func (n *node) unhealthy() bool {
	return !n.online() || !n.worker && slices.ContainsFunc(v1alpha1.Components(), func(component v1alpha1.Component) bool {
		p := n.serving(component)
		return p == nil || p.fate == failsLate
	})
}

// misconfigured reports whether the files on the node keep its kubelet, or one of those components, from working.
func (n *node) misconfigured(components ...v1alpha1.Component) bool {
	return n.kubelet.misconfigured || !n.worker && slices.ContainsFunc(components, func(component v1alpha1.Component) bool {
		return !fateOf(n.manifest(component), n.disk.Get).keepsRunning()
	})
}

// realCause reports whether the reason that Ready gives is true, and is a cause that only the user can remove.
func (w *world) realCause() bool {
	config := w.config()
	ready := readyOf(config)
	if config == nil || ready.ObservedGeneration != config.Generation {
		return false
	}
	policy := config.Spec.Rollout
	some := func(has func(*node) bool) bool { return slices.ContainsFunc(w.nodes, has) }
	paused := some(func(n *node) bool { return n.config() != nil && n.config().Spec.Paused })
	// The Node of a machine that is gone holds things up just like a node with bad files.
	misconfigured := some(func(n *node) bool { return n.misconfigured(v1alpha1.Components()...) || n.hasCorruptDatabase() }) ||
		slices.ContainsFunc(w.gone, func(n *node) bool { return n.object() != nil })
	windowClosed := outsideWindow(&policy, time.Now().Add(policy.Timeout.Duration)) || outsideWindow(&policy, time.Now())
	if len(w.podsWithoutRequest()) > 0 && w.statusSays("its request was deleted,") {
		return true
	}
	switch ready.Reason {
	case v1alpha1.ReasonRestored:
		return w.judge.unaccepted
	case v1alpha1.ReasonUpgradeStopped:
		return len(w.upgrades(v1alpha1.PhaseFailed, v1alpha1.PhaseAborted, v1alpha1.PhaseInvalid)) > 0
	case v1alpha1.ReasonUpgrading:
		othersWait := policy.Paused || policy.Mode == v1alpha1.ModeControlled || windowClosed || w.onTrial(time.Now()) != nil
		if len(w.upgrades(v1alpha1.PhaseAwaitingApproval, v1alpha1.PhasePaused)) > 0 || othersWait && w.operationInProgress() {
			return true
		}
		fallthrough
	case v1alpha1.ReasonConverged, v1alpha1.ReasonDriftReported:
		// An undo can remove the kubelet's image from the spec. An upgrade then asks the user to install each kubelet.
		if config.Spec.Kubelet.Upgrade.Method != v1alpha1.KubeletUpgradeImage && w.statusSays("waiting for you to install kubelet") {
			return true
		}
		// An Operation may be waiting for a node, or a component may be about to fail.
		return misconfigured || w.operationInProgress() && (paused || some((*node).held) || len(policy.ExcludeNodes) > 0)
	case v1alpha1.ReasonPaused:
		return policy.Paused || paused
	case v1alpha1.ReasonHeld:
		return some((*node).held)
	case v1alpha1.ReasonOutsideWindow:
		return windowClosed
	case v1alpha1.ReasonOnTrial, v1alpha1.ReasonAwaitingConfirmation:
		return w.onTrial(time.Now()) != nil && (misconfigured || some((*node).held))
	case v1alpha1.ReasonAwaitingApproval:
		return policy.Mode == v1alpha1.ModeControlled
	case string(v1alpha1.OutcomeRefused), string(v1alpha1.OutcomeRolledBack), string(v1alpha1.OutcomeFailed),
		string(v1alpha1.OutcomeUnknown), v1alpha1.ReasonStopped:
		// A long power cut can make a good change fail, because the manager gives up on its rehearsal after a fixed time.
		cutOff := w.tally["fault: power cut"] > 0 && strings.Contains(ready.Message, "failed its rehearsal") &&
			strings.Contains(ready.Message, "returned no result within")
		// A restore deletes the Job of a worker's change, which status in the backup still shows as running.
		restored := len(w.judge.restoredBy) > 0 && strings.Contains(ready.Message, "may or may not have been changed")
		return w.somethingFailed() || cutOff || restored
	case v1alpha1.ReasonGuarded:
		return len(w.user.keys) > 0 || w.tally["user: NodeConfiguration deleted"] > 0
	case v1alpha1.ReasonInvalidSpec:
		return some((*node).hasPoolsThatDisagree)
	case v1alpha1.ReasonConflict:
		return policy.DriftPolicy == v1alpha1.DriftReport
	case v1alpha1.ReasonRestartNotAllowed:
		return config.Spec.Kubelet.AllowRestart == nil
	case v1alpha1.ReasonUnhealthy, v1alpha1.ReasonNodeNotReady, v1alpha1.ReasonStarting:
		return misconfigured
	case v1alpha1.ReasonWaitingAtGate:
		// If a node is adopted again in the middle of a rollout, its current settings become an override in its
		// NodeConfiguration.
		overridden := some(func(n *node) bool {
			return n.config() != nil && slices.Contains(n.config().Spec.APIServer.RemoveArgs, encryption.Flag)
		})
		othersWait := len(policy.ExcludeNodes) > 0 || policy.Paused || paused || some((*node).held) ||
			policy.Mode == v1alpha1.ModeControlled || windowClosed
		return misconfigured || overridden || len(w.openOperations()) > 0 && w.statusSays("is being upgraded") ||
			len(w.user.keys) > 0 && othersWait
	case v1alpha1.ReasonQueued:
		return (w.operationInProgress() || w.onTrial(time.Now()) != nil) && (misconfigured || paused || some((*node).held))
	}
	return false
}

// statusSays reports whether Ready or an open Operation has a message with that text.
func (w *world) statusSays(text string) bool {
	said := readyOf(w.config()).Message
	for _, o := range w.openOperations() {
		said += fmt.Sprint(o.Status.Conditions)
	}
	return strings.Contains(said, text)
}

// somethingFailed reports whether anything happened that can explain a failure in status: a writer or a rehearsal failed, the
// user edited a manifest, or the user deleted a Secret that the result depends on. A clock jump counts too, because it can make a
// rehearsal time out.
func (w *world) somethingFailed() bool {
	return len(w.judge.failures) > 0 || w.judge.clockJumped || w.judge.rolledBack || slices.ContainsFunc([]string{
		"outcome: Refused", "outcome: RolledBack", "outcome: Failed", "outcome: Unknown", "outcome: rehearsal failed", "user: hand edit",
		"trial: NotTakenBack", "rescue UndoChange: Applied", "rescue UndoChange: Failed", "rescue UndoChange: Unknown",
		"user: plan or record deleted",
	}, func(name string) bool { return w.tally[name] > 0 })
}

// checkQuiet runs for that duration, and checks that the manager writes nothing to the API meanwhile. It allows writes while a
// component keeps failing, because status has to follow that.
func (w *world) checkQuiet(duration time.Duration) {
	began := time.Now()
	steady := time.Since(w.judge.restarted) > restAfter && !slices.ContainsFunc(w.nodes, (*node).unhealthy)
	onProbation := w.controllerManagersOnProbation()
	nextWindow, nextBackup := w.config().Status.NextWindow, w.config().Status.Etcd.NextBackup
	operationRan := w.operationInProgress()
	w.runFor(duration)
	// An advance check that waits for a node fails once spec.rollout.timeout has passed.
	steady = steady && (!operationRan || !w.statusSays("a real run would wait here"))
	// Status changes when a window opens or closes, and a short window can do both during this check.
	steady = steady && nextWindow.Equal(w.config().Status.NextWindow)
	steady = steady && (nextBackup == nil || !reached(nextBackup.Time))
	// The manager does not watch the controller manager's lease. If a controller manager that is on probation becomes the leader,
	// the manager may end that probation only at its next idle pass.
	steady = steady && w.controllerManagersOnProbation() >= onProbation
	// A recovery pod that has failed on a full disk may finish minutes later, after its back-off. Status then has to follow.
	steady = steady && w.judge.written.Sub(w.judge.recovered) > nextIdlePass
	// The manager does not watch the node records, so it notices a deleted record only at its next idle pass.
	noticed := w.judge.written.Sub(w.user.acted) > nextIdlePass || w.tally["user: plan or record deleted"] == 0
	// Nothing wakes the manager when its clock goes back either. It corrects the times that it has stored at its next idle pass.
	noticed = noticed && w.judge.written.Sub(w.judge.clockWentBack) > nextIdlePass
	if steady && noticed && w.judge.restarted.Before(began) && w.judge.written.After(began) {
		w.violate("a cluster at rest stays quiet", "the manager still wrote to the API (%s)", w.judge.lastWrite)
	}
}

func (w *world) controllerManagersOnProbation() (count int) {
	for _, n := range w.nodes {
		if n.config() == nil {
			continue
		}
		if status := n.config().Status.Component(controllerManager); status != nil && status.OnProbation {
			count++
		}
	}
	return count
}
