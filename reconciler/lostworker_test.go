package reconciler

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// stallUpgradeOnWorker returns a world in which Operation u waits for its Job on w-1.
func stallUpgradeOnWorker(t *testing.T) *world {
	w := adoptedWorld(t, 1)
	w.version = "v1.33.4"
	w.join("w-1", kubeletConfig).stalled = true
	w.set(kubeletUpgradeByImage)
	w.upgradeTo("u", "v1.34.3", "")
	w.requirePhase("u", running, "on w-1: Job upgradecomponent-", " is preparing the kubelet's files on w-1", "No action is needed")
	w.writes = nil
	return w
}

func TestADeadWorkerDoesNotHoldUpTheControlPlane(t *testing.T) {
	w := stallUpgradeOnWorker(t)
	w.nodes[1].setReady(corev1.ConditionUnknown)
	w.setFlags(scheduler, "--v=2")
	w.requireWrites("cp-1/kube-scheduler")
	w.operate("restart", "restart: {components: [kube-scheduler]}")
	w.requirePhase("restart", succeeded)

	w.nodes[1].stalled = false
	w.nodes[1].setReady(corev1.ConditionTrue)
	w.settle()
	w.requirePhase("u", succeeded)
}

func TestAnExcludedDeadWorkerDoesNotHoldUpOtherWorkers(t *testing.T) {
	w := kubeletWorld(t)
	w.join("w-2", kubeletConfig)
	w.nodes[1].stalled = true
	w.set("kubelet: {allowRestart: true, config: {maxPods: 50}}")
	w.nodes[1].setReady(corev1.ConditionUnknown)
	w.settle()
	w.requireWrites()
	w.set("rollout: {excludeNodes: [w-1]}")
	w.requireWrites("w-2/", "cp-1/")
}

func TestAnUpgradeSkipsAWorkerThatLeavesDuringItsJob(t *testing.T) {
	w := stallUpgradeOnWorker(t)
	w.remove(w.node("w-1"))
	w.nodes = w.nodes[:1]
	w.settle()
	w.requirePhase("u", succeeded, "skipped")
	requireEqual(t, "Jobs", nil, w.writerJobs())
}

func TestTheJobOfASkippedWorkerDoesNotRunWhenTheWorkerReturns(t *testing.T) {
	w := stallUpgradeOnWorker(t)
	w.nodes[1].setReady(corev1.ConditionUnknown)
	w.set("rollout: {excludeNodes: [w-1]}")
	w.requirePhase("u", succeeded, "skipped")
	requireEqual(t, "Jobs", nil, w.writerJobs())
}

func TestAnOperationKeepsItsTurnWhenAnEarlierOnesWorkerReturns(t *testing.T) {
	w := stallUpgradeOnWorker(t)
	w.nodes[1].setReady(corev1.ConditionUnknown)
	w.settle()
	w.operate("wait", workflow("name: g, nodeFilter: Head, template: {commands: [{wait: {duration: 1h}}]}"))
	w.requirePhase("wait", running)

	w.nodes[1].stalled = false
	w.nodes[1].setReady(corev1.ConditionTrue)
	w.settle()
	w.requirePhase("wait", running)
	w.requirePhase("u", v1alpha1.PhasePending, "Operation wait is running")
	w.settleAfter(time.Hour)
	w.requirePhase("u", succeeded)
}
