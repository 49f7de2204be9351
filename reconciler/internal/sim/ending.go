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
	// restAfter is longer than a probation, and than any wait for a component that is starting.
	restAfter = 140 * time.Second
	// patience is longer than a rollback with a stand-in, and than a kubelet's longest back-off.
	patience = 16 * time.Minute
	// nextIdlePass is a little longer than the time between two passes of a manager that nothing wakes.
	nextIdlePass = 6 * time.Minute
	// longestRun bounds a rollout, however busy it keeps.
	longestRun = 3 * time.Hour
)

// end is played once the faults and the user's actions are over. The cluster has to come to rest, matching the specs or
// naming a real cause. Then the user takes every cause away, and it has to match the specs and stay quiet.
func (w *world) end() {
	const promise = "once the faults stop, the cluster matches the specs or names a real cause"
	w.note("end", "the faults have stopped")
	if !w.awaitRest(func() bool { return w.converged() || w.realCause() }) && w.needsLogin() == nil {
		w.violate(promise, "Ready is %s", w.describeReady())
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
		if idle > restAfter && goodEnough() {
			return true
		}
		if idle > patience {
			break
		}
	}
	return w.violation != ""
}

// converged is true if status says Ready, and that is the truth.
func (w *world) converged() bool {
	config := w.config()
	if ready := readyOf(config); ready.Status != metav1.ConditionTrue || ready.ObservedGeneration != config.Generation || w.operationUnderWay() {
		return false
	}
	policy := config.Spec.Rollout
	return !slices.ContainsFunc(w.nodes, func(n *node) bool {
		return n.unwell() || !slices.Contains(policy.ExcludeNodes, n.name) && policy.DriftPolicy != v1alpha1.DriftReport && n.difference() != ""
	})
}

// operationUnderWay is false for one that waits for the user.
func (w *world) operationUnderWay() bool {
	return slices.ContainsFunc(w.openOperations(), func(o *v1alpha1.Operation) bool {
		return o.Status.Phase == "" || o.Status.Phase == v1alpha1.PhasePending || o.Status.Phase == v1alpha1.PhaseRunning
	})
}

// unwell is also true for a node with a component that works for now, and is going to fail.
func (n *node) unwell() bool {
	return !n.inTouch() || !n.worker && slices.ContainsFunc(v1alpha1.Components(), func(component v1alpha1.Component) bool {
		p := n.serving(component)
		return p == nil || p.fate == failsLate
	})
}

// doomed reports whether a node's own files keep something there from working.
func (n *node) doomed(components ...v1alpha1.Component) bool {
	return n.kubelet.doomed || !n.worker && slices.ContainsFunc(components, func(component v1alpha1.Component) bool {
		return !fateOf(n.manifest(component), n.disk.Get).runsOn()
	})
}

// realCause reports whether the reason that Ready gives is true, and is one that only the user can take away.
func (w *world) realCause() bool {
	config := w.config()
	ready := readyOf(config)
	if config == nil || ready.ObservedGeneration != config.Generation {
		return false
	}
	policy := config.Spec.Rollout
	some := func(has func(*node) bool) bool { return slices.ContainsFunc(w.nodes, has) }
	paused := some(func(n *node) bool { return n.config() != nil && n.config().Spec.Paused })
	doomed := some(func(n *node) bool { return n.doomed(v1alpha1.Components()...) })
	windowClosed := outsideWindow(&policy, time.Now().Add(policy.Timeout.Duration)) || outsideWindow(&policy, time.Now())
	if len(w.podsWithoutPlan()) > 0 && w.statusSays("its plan was deleted") {
		return true
	}
	switch ready.Reason {
	case v1alpha1.ReasonUpgradeStopped:
		return len(w.upgrades(v1alpha1.PhaseFailed, v1alpha1.PhaseAborted, v1alpha1.PhaseInvalid)) > 0
	case v1alpha1.ReasonUpgrading:
		othersWait := policy.Paused || policy.Mode == v1alpha1.ModeControlled || windowClosed || w.onTrial(time.Now()) != nil
		if len(w.upgrades(v1alpha1.PhaseAwaitingApproval, v1alpha1.PhasePaused)) > 0 || othersWait && w.operationUnderWay() {
			return true
		}
		fallthrough
	case v1alpha1.ReasonConverged, v1alpha1.ReasonDriftReported:
		// An undo can take the kubelet's image out of the spec, and an upgrade then asks the user to install each kubelet.
		if config.Spec.Kubelet.Upgrade.Method != v1alpha1.KubeletUpgradeImage && w.statusSays("install kubelet") {
			return true
		}
		// An Operation may wait for a node, or a component may have yet to fail.
		return doomed || w.operationUnderWay() && (paused || some((*node).held) || len(policy.ExcludeNodes) > 0)
	case v1alpha1.ReasonPaused:
		return policy.Paused || paused
	case v1alpha1.ReasonHeld:
		return some((*node).held)
	case v1alpha1.ReasonOutsideWindow:
		return windowClosed
	case v1alpha1.ReasonOnTrial, v1alpha1.ReasonAwaitingConfirmation:
		return w.onTrial(time.Now()) != nil && (doomed || some((*node).held))
	case v1alpha1.ReasonAwaitingApproval:
		return policy.Mode == v1alpha1.ModeControlled
	case string(v1alpha1.OutcomeRefused), string(v1alpha1.OutcomeRolledBack), string(v1alpha1.OutcomeFailed), string(v1alpha1.OutcomeUnknown), v1alpha1.ReasonStopped:
		return w.somethingFailed()
	case v1alpha1.ReasonGuarded:
		return len(w.user.keys) > 0 || w.tally["user: NodeConfiguration deleted"] > 0
	case v1alpha1.ReasonConflict:
		return policy.DriftPolicy == v1alpha1.DriftReport
	case v1alpha1.ReasonRestartNotAllowed:
		return config.Spec.Kubelet.AllowRestart == nil
	case v1alpha1.ReasonUnhealthy, v1alpha1.ReasonNodeNotReady, v1alpha1.ReasonStarting:
		return doomed
	case v1alpha1.ReasonWaitingAtGate:
		// A node that is adopted again in the middle of a rollout keeps what it has, as an override.
		overridden := some(func(n *node) bool {
			return n.config() != nil && slices.Contains(n.config().Spec.APIServer.RemoveArgs, encryption.Flag)
		})
		othersWait := len(policy.ExcludeNodes) > 0 || policy.Paused || paused || some((*node).held) || policy.Mode == v1alpha1.ModeControlled || windowClosed
		return doomed || overridden || len(w.user.keys) > 0 && othersWait
	case v1alpha1.ReasonQueued:
		return (w.operationUnderWay() || w.onTrial(time.Now()) != nil) && (doomed || paused || some((*node).held))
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

// somethingFailed reports whether a writer or a rehearsal has failed, or the user has deleted what held its result. A
// jump of the manager's clock can make a rehearsal's time run out.
func (w *world) somethingFailed() bool {
	return len(w.judge.failures) > 0 || slices.ContainsFunc([]string{
		"outcome: Refused", "outcome: RolledBack", "outcome: Failed", "outcome: Unknown", "outcome: rehearsal failed", "user: hand edit",
		"trial: NotTakenBack", "user: plan or record deleted", "fault: clock jump",
	}, func(name string) bool { return w.tally[name] > 0 })
}

// checkQuiet allows status to follow components that keep failing.
func (w *world) checkQuiet(duration time.Duration) {
	began := time.Now()
	steady := time.Since(w.judge.restarted) > restAfter && !slices.ContainsFunc(w.nodes, (*node).unwell)
	onProbation := w.controllerManagersOnProbation()
	nextWindow := w.config().Status.NextWindow
	w.runFor(duration)
	// Status follows the opening and the closing of a window, and a short one can do both meanwhile.
	steady = steady && nextWindow.Equal(w.config().Status.NextWindow)
	// The manager does not watch the lease, so it may end the probation of a standby that has come to lead only at its next idle pass.
	steady = steady && w.controllerManagersOnProbation() >= onProbation
	// The manager does not watch its own records, and notices that one was deleted only at its next idle pass.
	noticed := w.judge.written.Sub(w.user.acted) > nextIdlePass || w.tally["user: plan or record deleted"] == 0
	// Nothing wakes it either when its clock goes back, after which it corrects the times that it has stored.
	noticed = noticed && w.judge.written.Sub(w.judge.clockWentBack) > nextIdlePass
	if steady && noticed && w.judge.restarted.Before(began) && w.judge.written.After(began) {
		w.violate("a cluster at rest stays quiet", "the manager went on to %s", w.judge.lastWrite)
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
