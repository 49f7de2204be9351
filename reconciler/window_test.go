package reconciler

import (
	"context"
	"fmt"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// windowIn sets a weekly window of one hour that opens after about that time, and returns when it opens.
func (w *world) windowIn(wait time.Duration) time.Time {
	w.t.Helper()
	opens := w.clock.Now().Add(wait).Truncate(time.Minute).UTC()
	w.set(fmt.Sprintf("rollout: {windows: [{days: [%s], start: '%s', duration: 1h}]}", opens.Format("Mon"), opens.Format("15:04")))
	return opens
}

func (w *world) settleAt(at time.Time) {
	w.t.Helper()
	w.settleAfter(at.Sub(w.clock.Now()))
}

func TestOutsideAWindowOnlyARepairStarts(t *testing.T) {
	w := adoptedWorld(t, 3)
	opens := w.windowIn(3 * time.Hour)
	w.requireReady(v1alpha1.ReasonConverged)
	requireEqual(t, "the next window", opens, w.config().Status.NextWindow.UTC())

	w.setFlags(scheduler, "--v=2")
	w.requireWrites()
	requireEqual(t, "rehearsals", 3, len(w.rehearsals))
	w.requireReady(v1alpha1.ReasonOutsideWindow, "--v: (absent) → 2", opens.Format("Monday, 2006-01-02, at 15:04")+" (UTC)")
	w.requireConditions("Progressing=True", "Degraded=False")

	w.nodes[1].crashing[scheduler] = true
	w.settleAfter(time.Second)
	w.settleAfter(3 * time.Minute)
	w.requireWrites("cp-2/kube-scheduler")
	w.settleAt(opens.Add(-time.Minute))
	w.requireWrites()

	w.settleAt(opens)
	w.requireWrites("cp-1/kube-scheduler", "cp-3/kube-scheduler")
	w.requireReady(v1alpha1.ReasonConverged)
	requireEqual(t, "the next window while one is open", nil, w.config().Status.NextWindow)

	// If the window closes in less than the rollout's timeout, no change starts, not even the correction of a hand edit.
	w.settleAt(opens.Add(56 * time.Minute))
	w.nodes[0].handEdit(scheduler, "--v=2", "--v=5")
	w.settle()
	w.requireWrites()
	w.requireReady(v1alpha1.ReasonOutsideWindow)
	requireEqual(t, "the next window", opens.AddDate(0, 0, 7), w.config().Status.NextWindow.UTC())

	w.operate("by-hand", restartSchedulers)
	w.requirePhase("by-hand", succeeded)
}

func TestARollbackDoesNotWaitForAWindow(t *testing.T) {
	w := adoptedWorld(t, 1)
	w.probation = true
	w.setFlags(controllerManager, "--cidr-allocator-type=Wrong")
	w.requireWrites("cp-1/kube-controller-manager")
	w.windowIn(3 * time.Hour)
	w.nodes[0].lead(2*time.Second, true)
	w.requireWrites("cp-1/kube-controller-manager")
	w.requireReady(string(v1alpha1.OutcomeRolledBack))
}

func TestUpgradeIsCheckedAtOnceAndLeavesNoNodeDrainedWhenItsWindowCloses(t *testing.T) {
	w := olderWorld(t, 2, "v1.33.4")
	opens := w.windowIn(3 * time.Hour)
	const name = "upgrade-v1-34-3"
	w.set("kubernetesVersion: v1.34.3, upgrade: {mode: Auto}, kubelet: {allowRestart: true, upgrade: {method: Manual}}")
	requireEqual(t, "rehearsals", 10, len(w.rehearsals))
	w.requireWrites()
	w.requirePhase(name, pending, "spec.rollout.windows")
	w.requireReady(v1alpha1.ReasonOutsideWindow, name)

	w.settleAt(opens.Add(54 * time.Minute))
	w.requirePhase(name, running, "install kubelet v1.34.3 on the node")
	w.settleAfter(2 * time.Minute)
	w.nodes[0].report("v1.34.3")
	w.settle()
	w.requirePhase(name, pending, "spec.rollout.windows")
	requireEqual(t, "cordoned", []bool{false, false}, []bool{w.node("cp-1").Spec.Unschedulable, w.node("cp-2").Spec.Unschedulable})
}

func TestUpgradeThatWaitedForANodeDoesNotContinueAfterItsWindow(t *testing.T) {
	w := olderWorld(t, 2, "v1.33.4")
	opens := w.windowIn(3 * time.Hour)
	w.set(kubeletUpgradeByImage)
	w.upgradeTo("up", "v1.34.3", ", mode: Auto")
	w.setOn("cp-2", "paused: true")
	w.settleAt(opens)
	w.requirePhase("up", running, "on cp-2", "spec.paused")
	w.writes = nil

	w.settleAfter(2 * time.Hour)
	w.setOn("cp-2", "paused: false")
	w.requireWrites()
	w.requirePhase("up", pending, "spec.rollout.windows")
	w.settleAt(opens.AddDate(0, 0, 7))
	w.requirePhase("up", succeeded)
}

func TestRenewalWaitsForAWindowUnlessACertificateWouldExpireFirst(t *testing.T) {
	w := certifiedWorld(t, "", "", "certificateValidityPeriod: 20h\n")
	w.windowIn(3 * time.Hour)
	w.set("certificates: {autoRenew: true}")
	w.requirePhase(w.operations()[0], pending, "spec.rollout.windows")
	w.requireWrites()

	w.windowIn(30 * time.Hour)
	w.requirePhase(w.operations()[0], succeeded)
	requireEqual(t, "writers", 2, len(w.writes))
}

func TestAWindowThatCannotBeParsedIsStalled(t *testing.T) {
	w := adoptedWorld(t, 1)
	// This plays an API server that knows a time zone that the manager does not.
	w.faults = &interceptor.Funcs{Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, o client.Object, _ ...client.GetOption) error {
		err := c.Get(ctx, key, o)
		if config, is := o.(*v1alpha1.ClusterConfiguration); is && len(config.Spec.Rollout.Windows) > 0 {
			config.Spec.Rollout.Windows[0].TimeZone = "Europe/Atlantis"
		}
		return err
	}}
	w.set("rollout: {windows: [{start: '00:00', duration: 24h}]}")
	w.requireShown(bothConfigurations[:1], shownAsStalled, "correct the maintenance windows", "Europe/Atlantis")
	w.setFlags(scheduler, "--v=2")
	w.requireReady(v1alpha1.ReasonInvalidSpec, "spec.rollout.windows[0].timeZone")
	w.requireWrites()

	w.edit(func(spec *clusterSpec) { spec.Rollout.Windows = nil })
	w.requireWrites("cp-1/kube-scheduler")
	w.requireShown(bothConfigurations, shownAsReady)
}
