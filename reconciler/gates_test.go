package reconciler

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

func TestTheRolloutWaitsForANodeThatIsDown(t *testing.T) {
	w := adoptedWorld(t, 3)
	w.nodes[2].setReady(corev1.ConditionUnknown)
	w.setFlags(scheduler, "--v=2")
	w.requireWrites()
	w.requireReady(v1alpha1.ReasonNodeNotReady, "cp-3", "node diagnose", "excludeNodes")
	w.requireConditions("Progressing=True", "Available=True")

	w.edit(func(spec *clusterSpec) { spec.Rollout.ExcludeNodes = []string{"cp-3"} })
	w.requireWrites("cp-1/kube-scheduler", "cp-2/kube-scheduler")
	w.requireReady(v1alpha1.ReasonConverged)
	w.nodes[2].setReady(corev1.ConditionTrue)
	w.edit(func(spec *clusterSpec) { spec.Rollout.ExcludeNodes = nil })
	w.requireWrites("cp-3/kube-scheduler")
}

func TestANodeThatAWriteDisconnectsIsNotDegradedAtOnce(t *testing.T) {
	w := adoptedWorld(t, 1)
	w.nodes[0].stalled = true
	w.setFlags(etcd, "--heartbeat-interval=250")
	w.nodes[0].setReady(corev1.ConditionUnknown)
	w.settleAfter(time.Minute)
	w.requireReady(v1alpha1.ReasonWriting)
	w.settleAfter(5 * time.Minute)
	w.requireReady(v1alpha1.ReasonNodeNotReady, "has no result yet")
}

func TestABrokenComponentIsChangedFirstAndOtherNodesWaitForIt(t *testing.T) {
	w := adoptedWorld(t, 3)
	w.nodes[2].crashing[scheduler] = true
	w.settleAfter(2 * time.Minute)
	w.requireReady(v1alpha1.ReasonUnhealthy, "kube-scheduler on cp-3 keeps crashing")
	w.editNode("cp-1", func(spec *nodeSpec) { spec.Scheduler.ExtraArgs = args("--v=4") })
	w.requireWrites()
	w.requireConditions("Progressing=True", "Degraded=True")

	w.setFlags(scheduler, "--v=2")
	w.requireWrites("cp-3/kube-scheduler", "cp-1/kube-scheduler", "cp-2/kube-scheduler")
	w.requireReady(v1alpha1.ReasonConverged)
}

func TestAMirrorPodThatLagsIsUnknownThoughItLooksReady(t *testing.T) {
	w := adoptedWorld(t, 2)
	for _, level := range []string{"2", "3"} { // The mirror pod has no nonce in the first round, and an old one in the second.
		w.nodes[0].lagging[scheduler] = true
		w.setFlags(scheduler, "--v="+level)
		w.settleAfter(time.Minute)
		w.requireWrites("cp-1/kube-scheduler")
		w.requireReady(v1alpha1.ReasonWaitingAtGate, "kube-scheduler on cp-1 is not known to be healthy")
		requireEqual(t, "nodes in sync", 0, w.config().Status.Nodes.InSync)

		w.nodes[0].lagging[scheduler] = false
		w.settle()
		w.requireWrites("cp-2/kube-scheduler")
	}
}

func TestAChangeThatHidesTheMirrorPodCanBeUndone(t *testing.T) {
	w := adoptedWorld(t, 2)
	w.edit(func(spec *clusterSpec) {
		spec.Scheduler.Patches = []v1alpha1.Patch{{Patch: "metadata: {labels: {tier: other}}"}}
	})
	w.settleAfter(3 * time.Minute)
	w.requireWrites("cp-1/kube-scheduler")
	w.requireReady(v1alpha1.ReasonUnhealthy, "kube-scheduler on cp-1", "mirror pod")
	w.edit(func(spec *clusterSpec) { spec.Scheduler.Patches = nil })
	w.requireWrites("cp-1/kube-scheduler")
	w.requireReady(v1alpha1.ReasonConverged)
}

func TestEtcdIsAskedAgainBeforeItIsRestarted(t *testing.T) {
	w := adoptedWorld(t, 2)
	// The third member's Node was deleted, so only etcd knows of it.
	w.nodes[0].etcd = &plan.EtcdHealth{Members: []plan.EtcdMember{{Name: "cp-1", Local: true, Healthy: true}, {Name: "cp-2", Healthy: true}, {Name: "gone"}}}
	w.clock.Step(time.Minute)
	w.setFlags(etcd, "--heartbeat-interval=250")
	w.requireWrites()
	w.requireReady(v1alpha1.ReasonWaitingAtGate, "quorum", "gone")

	w.nodes[0].etcd.Members = w.nodes[0].etcd.Members[:2]
	w.settleAfter(time.Minute)
	w.requireWrites("cp-1/etcd", "cp-2/etcd")
}

func TestTheNextAPIServerWaitsForTheBalancerUntilItsTimeout(t *testing.T) {
	w := adoptedWorld(t, 2)
	// These nodes have no serving certificate, so the manager could not tell which node answers at the endpoint. It does not
	// connect, and waits for the whole timeout.
	must(t, admin.Update(w.ctx, kubeadmConfigMap(kubeadmConfig+"controlPlaneEndpoint: 127.0.0.1:1\n")))
	w.setFlags(apiServer, "--v=2")
	w.requireWrites("cp-1/kube-apiserver")
	w.requireReady(v1alpha1.ReasonWaitingAtGate, "load balancer", "cp-1")
	w.settleAfter(30 * time.Second)
	w.requireWrites("cp-2/kube-apiserver")
}

func TestAnInspectionFromBeforeAnOutageDoesNotProveThatAnAPIServerIsUp(t *testing.T) {
	w := adoptedWorld(t, 2)
	other := w.nodes[1]
	other.frozen = true
	w.settleAfter(time.Minute)
	w.editNode("cp-1", func(spec *nodeSpec) { spec.APIServer.ExtraArgs = args("--v=2") })
	w.requireReady(v1alpha1.ReasonInspecting, "first inspects cp-2,")

	// The node answers, and then loses its API server before the manager has seen the answer.
	other.frozen = false
	other.sync()
	other.frozen = true
	w.settleAfter(90 * time.Second)
	w.requireWrites()
	w.settleAfter(time.Minute)
	w.settleAfter(3 * time.Minute)
	w.requireReady(v1alpha1.ReasonInspecting, "inspecting the manifests on node cp-2", "excludeNodes")

	other.frozen = false
	w.settle()
	w.requireWrites("cp-1/kube-apiserver")
}

func TestNobodyIsAskedToRestartTheKubeletOfTheLastAPIServer(t *testing.T) {
	w := adoptedWorld(t, 2)
	w.nodes[0].report("v1.33.4")
	w.nodes[1].frozen = true
	w.settleAfter(time.Minute)
	w.operate("o", workflow("name: g, nodeFilter: Head, template: {commands: [{upgradeKubelet: {version: v1.34.3}}]}"))
	w.requirePhase("o", running, "do not upgrade the kubelet on this node yet", "first inspects cp-2,")

	w.nodes[1].frozen = false
	w.settle()
	w.requirePhase("o", running, "install kubelet v1.34.3")
	w.settleAfter(time.Minute)
	w.requirePhase("o", running, "install kubelet v1.34.3")
}
