package reconciler

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// poolOf returns a pool that selects the nodes which have its name as a label.
func poolOf(name, settings string) string {
	return fmt.Sprintf("{name: %[1]s, nodeSelector: {matchExpressions: [{key: %[1]s, operator: Exists}]}, %s}", name, settings)
}

// putInPools replaces a node's labels.
func (w *world) putInPools(name string, pools ...string) {
	node := w.node(name)
	node.Labels = map[string]string{}
	for _, pool := range pools {
		node.Labels[pool] = ""
	}
	must(w.t, admin.Update(w.ctx, node))
}

func TestNodesFollowTheirLabelsIntoAndOutOfPools(t *testing.T) {
	w := kubeletWorld(t)
	w.join("w-2", kubeletConfig)
	w.putInPools("w-1", "gpu")
	w.putInPools("w-2", "gpu")
	pools := "pools: [" + poolOf("gpu", "kubelet: {allowRestart: true, config: {maxPods: 60}}") + ", " +
		poolOf("big", "kubelet: {config: {maxPods: 200}}") + "]"
	w.pluginWith(clusterHead+"spec: {"+pools+"}", "diff -f - --server-side").
		want(1, "kubelet on 2 nodes in the pool gpu (w-1, w-2): restarts\n  maxPods: 100 → 60", "Restarts: 2, one at a time.")
	w.set(pools)
	w.requireReady(v1alpha1.ReasonConverged)
	w.requireWrites("w-1/", "w-2/")
	w.requireMaxPods("100 60 60 100")
	requireEqual(t, "the pools", []v1alpha1.PoolStatus{{Name: "gpu", Nodes: 2, InSync: 2}, {Name: "big"}}, w.config().Status.Pools)
	requireWords(t, fmt.Sprint(w.nodeConfig("w-1").Status.Origins), "{kubelet.config.maxPods Pool gpu}")
	w.plugin("status").want(0, "POOL   NODES   IN SYNC", "gpu    2       2")
	requireEqual(t, "another pass changed something", false, w.turn())

	w.putInPools("w-2", "gpu", "big")
	w.settle()
	w.requireReady(v1alpha1.ReasonInvalidSpec, "on w-2", "spec.pools", "the pools gpu and big", "kubelet.config.maxPods to 60", "to 200")
	w.plugin("status").want(1, "not compared")
	w.requireWrites()
	requireEqual(t, "failed", int32(1), w.config().Status.Pools[1].Failed)
	requireEqual(t, "effective", `{"maxPods":60}`, string(w.nodeConfig("w-2").Status.Effective.Kubelet.Config.Raw))

	// The node that leaves also loses the pool's permission to restart its kubelet.
	w.putInPools("w-2")
	w.settle()
	w.requireReady(v1alpha1.ReasonRestartNotAllowed, "on w-2 (maxPods: 60 → 100)")
	w.set("kubelet: {allowRestart: true}")
	w.requireMaxPods("100 60 100 100")

	w.set("pools: [{name: gpu, nodeSelector: {matchLabels: {gpu: 'two words'}}}]")
	w.requireReady(v1alpha1.ReasonInvalidSpec, "the nodeSelector of the pool gpu is not valid")
	w.requireMaxPods("100 60 100 100")
	w.plugin("rollout undo").want(0, "pool gpu: nodeSelector", "pool big: added")
	w.settle()
	w.requireReady(v1alpha1.ReasonConverged)
}

// waveWorld has the workers w-1 to w-7. The last two are in the pool b, and the others in a. No writer ends until nextWave is called.
func waveWorld(t *testing.T, version string) *world {
	w := kubeletWorld(t)
	w.version = version
	w.nodes[1].report(version)
	for i := 2; i <= 7; i++ {
		w.join(fmt.Sprint("w-", i), kubeletConfig)
	}
	for i, k := range w.nodes[1:] {
		w.putInPools(k.name, []string{"a", "b"}[i/5])
		k.stalled = true
	}
	w.set("pools: [" + poolOf("a", "") + ", " + poolOf("b", "") + "]")
	return w
}

func (w *world) requireWriting(want string) {
	w.t.Helper()
	var nodes []string
	for _, job := range w.writerJobs() {
		nodes = append(nodes, job.Spec.Template.Spec.NodeName)
	}
	slices.Sort(nodes)
	requireEqual(w.t, "the nodes that have a writer", want, strings.Join(nodes, " "))
}

// finishWriters lets each of those nodes run the writer that it has now.
func (w *world) finishWriters(nodes string) {
	w.clock.Step(2 * time.Second)
	for _, k := range w.nodes {
		if slices.Contains(strings.Fields(nodes), k.name) {
			k.stalled = false
			k.sync()
			k.stalled = true
		}
	}
	w.settle()
}

func (w *world) nextWave(want string) {
	w.t.Helper()
	w.requireWriting(want)
	w.finishWriters(want)
}

func TestWorkersChangeInGrowingWaves(t *testing.T) {
	w := waveWorld(t, "v1.34.3")
	spec := "rollout: {maxUnavailableWorkers: 50%}, kubelet: {allowRestart: true, config: {maxPods: 50}}"
	w.pluginWith(clusterHead+"spec: {"+spec+"}", "diff -f - --server-side").want(1, "5 nodes in the pool a", "in waves on the workers")
	w.set(spec)
	w.nextWave("w-1 w-6")
	w.requireWriting("w-2 w-3 w-7")
	w.finishWriters("w-2 w-7")
	w.requireWriting("w-3")

	// The control plane does not wait for the wave.
	w.writes = nil
	w.setFlags(scheduler, "--v=2")
	w.requireWrites("cp-1/kube-scheduler")
	w.finishWriters("w-3")
	w.nextWave("w-4 w-5")
	w.requireReady(v1alpha1.ReasonConverged)

	// The waves also grow when the last setting is removed.
	w.set("kubelet: {config: null}")
	for _, wave := range []string{"w-1 w-6", "w-2 w-3 w-7", "w-4 w-5"} {
		w.nextWave(wave)
	}
	w.requireReady(v1alpha1.ReasonConverged)
	w.requireMaxPods("100 100 100 100 100 100 100 100 100")
	requireEqual(t, "another pass changed something", false, w.turn())
}

func TestWavesStopAtAFailureAndCountWorkersThatAreDown(t *testing.T) {
	w := waveWorld(t, "v1.34.3")
	w.nodes[4].setReady(corev1.ConditionUnknown)
	w.nodes[5].setReady(corev1.ConditionUnknown)
	w.set("rollout: {maxUnavailableWorkers: 2}, kubelet: {allowRestart: true, config: {maxPods: 50}}")
	w.requireReady(v1alpha1.ReasonWaitingAtGate, "allows only 2", "w-4 is not Ready, w-5 is not Ready")
	w.requireWriting("")

	w.nodes[1].failWrites("it exited")
	w.set("rollout: {excludeNodes: [w-4, w-5]}")
	w.nextWave("w-1 w-6")
	w.requireReady(string(v1alpha1.OutcomeRolledBack), "on w-1")
	w.requireWriting("")
	w.set("rollout: {retry: again}")
	w.requireWriting("w-1 w-7")
}

func TestWavesStopIfTheFirstWorkerDoesNotWorkAfterItsChange(t *testing.T) {
	w := waveWorld(t, "v1.34.3")
	first := w.nodes[1]
	w.set("rollout: {maxUnavailableWorkers: 3, excludeNodes: [w-6, w-7]}, kubelet: {allowRestart: true, config: {maxPods: 50}}")
	first.stalled = false
	first.sync()
	first.frozen = true // It stays Ready, but starts no more Pods.
	w.settle()
	w.settleAfter(6 * time.Minute)
	w.requireReady(string(v1alpha1.OutcomeRefused), "on w-1", "returned no result")
	w.requireWriting("")

	node := w.node("w-1")
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionFalse, Message: "container runtime network not ready"}}
	must(t, admin.Status().Update(w.ctx, node))
	first.frozen = false
	w.settleAfter(2 * time.Hour)
	w.requireReady(v1alpha1.ReasonWaitingAtGate, "w-1 was the first worker of its pool to get this change, and now is not Ready")
	w.requireWriting("")
	first.setReady(corev1.ConditionTrue)
	w.settle()
	w.requireWriting("w-2 w-3")
}

func TestUpgradingWorkersGoesInWavesAndKeepsToBudgets(t *testing.T) {
	w := waveWorld(t, "v1.33.4")
	budget := w.addBudget()
	allowOne := func() {
		must(t, admin.Get(w.ctx, client.ObjectKeyFromObject(budget), budget))
		budget.Status.DisruptionsAllowed = 1
		must(t, admin.Status().Update(w.ctx, budget))
	}
	var pods []*corev1.Pod
	for _, node := range []string{"w-2", "w-3"} {
		pods = append(pods, w.addPod("on-"+node, "ReplicaSet", func(pod *corev1.Pod) {
			pod.Spec.NodeName = node
			pod.Labels["app"] = "web"
		}))
	}
	allowOne()
	upgrade := func(nodes string) { // One Job changes the kubelet's files, and another its binary.
		t.Helper()
		w.nextWave(nodes)
		w.nextWave(nodes)
	}
	w.set(kubeletUpgradeByImage + ", rollout: {maxUnavailableWorkers: 3}")
	w.upgradeTo("u", "v1.34.3", "")

	// A worker that goes down does not leave the others of its wave drained.
	w.nodes[1].setReady(corev1.ConditionUnknown)
	w.finishWriters("w-6")
	w.finishWriters("w-6")
	requireEqual(t, "w-6 is cordoned", false, w.node("w-6").Spec.Unschedulable)
	w.nodes[1].setReady(corev1.ConditionTrue)
	upgrade("w-1")
	w.remove(pods[0])
	w.settle()
	upgrade("w-2 w-7")
	w.requirePhase("u", running, "on w-3", "keep-web")
	requireEqual(t, "w-4 is cordoned", false, w.node("w-4").Spec.Unschedulable)

	w.set("rollout: {maxUnavailableWorkers: 1}")
	w.nodes[1].setReady(corev1.ConditionUnknown)
	allowOne()
	w.settle()
	w.remove(pods[1])
	w.settle()
	upgrade("w-3")
	w.requirePhase("u", v1alpha1.PhasePending, "allows only 1", "w-1 is not Ready")
	w.set("rollout: {maxUnavailableWorkers: 3}")
	upgrade("w-4 w-5")
	w.requirePhase("u", succeeded)
}

func TestStaticKubeProxiesFollowTheirPoolsInWaves(t *testing.T) {
	w := proxyWorld(t)
	for _, name := range []string{"w-2", "w-3"} {
		w.join(name, kubeletConfig)
		w.putInPools(name, "a")
	}
	w.set("rollout: {maxUnavailableWorkers: 100%}, pools: [" + poolOf("a", "proxy: {config: {oomScoreAdj: 2}}") + "]")
	w.requireReady(v1alpha1.ReasonInvalidSpec, "only if spec.proxy.mode is StaticPod")
	w.set("proxy: {mode: StaticPod}")
	w.requireReady(v1alpha1.ReasonConverged)
	w.requireProxies("1 1 2 2")
	w.set("pools: [" + poolOf("a", "proxy: {config: {clusterCIDR: 10.9.0.0/16}}") + "]")
	w.requireReady(string(v1alpha1.OutcomeRefused), "must be the same on all nodes")
}

func TestTheManagerWakesForAWorkersLabelsWithoutListingTheWorkers(t *testing.T) {
	w := kubeletWorld(t)
	w.set("kubelet: {allowRestart: true, config: {maxPods: 50}}, pools: [" + poolOf("a", "kubelet: {config: {maxPods: 60}}") + "]")
	m := newMeter(t)
	startManager(w, &rest.Config{Host: m.URL, QPS: -1}, "watcher", "")
	m.untilQuiet(t)
	w.putInPools("w-1", "a")
	awaitManager(w, "the worker has the pool's setting", func() bool {
		w.nodes[1].sync()
		return slices.Equal(w.config().Status.Pools, []v1alpha1.PoolStatus{{Name: "a", Nodes: 1, InSync: 1}})
	})
	w.requireMaxPods("50 60 50")
	requireEqual(t, "lists of all workers", nil, slices.DeleteFunc(m.take(), func(request string) bool { return !strings.HasSuffix(request, inPages) }))
}
