package reconciler

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

const kubeletConfig = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: 100\n"

// kubeletWorld has a control-plane node and a worker, and kubeadm's kubelet-config.
func kubeletWorld(t *testing.T) *world {
	w := pluginWorld(t, 1)
	w.addKubeletConfig()
	w.join("w-1", kubeletConfig)
	return w
}

func (w *world) addKubeletConfig() {
	must(w.t, admin.Create(w.ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "kubelet-config"}, Data: map[string]string{"kubelet": kubeletConfig}}))
}

func (w *world) configMap(name, key string) string {
	stored := &corev1.ConfigMap{}
	must(w.t, admin.Get(w.ctx, client.ObjectKey{Namespace: "kube-system", Name: name}, stored))
	return stored.Data[key]
}

// join adds a worker that runs Jobs.
func (w *world) join(name, config string) *kubelet {
	k := &kubelet{w: w, name: name, root: w.t.TempDir()}
	must(w.t, os.MkdirAll(filepath.Dir(k.path(etcd)), 0o700))
	k.register(nil, config)
	return k
}

func (k *kubelet) configFile() string { return filepath.Join(k.root, "var/lib/kubelet/config.yaml") }

func (w *world) set(spec string) {
	w.t.Helper()
	must(w.t, patch(w.config(), spec))
	w.settle()
}

func (w *world) setOn(node, spec string) {
	w.t.Helper()
	must(w.t, patch(w.nodeConfig(node), spec))
	w.settle()
}

// requireMaxPods checks maxPods. want lists the value in each node's file, followed by the value in the ConfigMap kubelet-config.
func (w *world) requireMaxPods(want string) {
	w.t.Helper()
	var texts string
	for _, k := range w.nodes {
		data, err := os.ReadFile(k.configFile())
		must(w.t, err)
		texts += string(data)
	}
	found := regexp.MustCompile(`maxPods: \d+`).FindAllString(texts+w.configMap("kubelet-config", "kubelet"), -1)
	requireEqual(w.t, "maxPods", want, strings.ReplaceAll(strings.Join(found, ""), "maxPods:", "")[1:])
}

func TestAKubeletSettingRollsOutAndCanBeRemoved(t *testing.T) {
	w := kubeletWorld(t)
	w.settle()
	requireEqual(t, "the worker has no NodeConfiguration yet",
		true, admin.Get(w.ctx, client.ObjectKey{Name: "w-1"}, &v1alpha1.NodeConfiguration{}) != nil)
	w.pluginWith("apiVersion: kubeadm-operator.dev/v1alpha1\nkind: ClusterConfiguration\nmetadata: {name: cluster}\nspec: {kubelet: {allowRestart: true, config: {maxPods: 50}}}",
		"diff -f - --server-side").want(1, "kubelet on w-1: restarts\n  maxPods: 100 → 50")
	w.set("kubelet: {config: {maxPods: 50}}")
	w.requireReady(v1alpha1.ReasonRestartNotAllowed, "the change to the kubelet on w-1 (maxPods: 100 → 50) has not started yet",
		"allowRestart")
	w.plugin("status").want(1, "kubelet   ", "change pending")
	requireEqual(t, "hostPID", false, strings.Contains(strings.Join(w.shown, ""), "HostPID:true"))

	w.setOn("w-1", "kubelet: {config: {maxPods: 60}}")
	w.set("kubelet: {allowRestart: true}, rollout: {mode: Controlled}")
	w.requireWrites()
	w.plugin("rollout approve --all").want(0, "approved kubelet on w-1")
	w.settle()
	w.requireReady(v1alpha1.ReasonConverged)
	w.requireWrites("w-1/", "cp-1/")
	w.requireMaxPods("50 60 50")
	requireEqual(t, "effective", `{"maxPods":60}`, string(w.nodeConfig("w-1").Status.Effective.Kubelet.Config.Raw))
	requireEqual(t, "another pass changed something", false, w.turn())

	// A worker that joins needs no restart, and a hand edit is found within an hour.
	w.set("rollout: {mode: Auto}")
	w.join("w-2", w.configMap("kubelet-config", "kubelet"))
	must(t, os.WriteFile(w.nodes[0].configFile(), []byte(kubeletConfig), 0o600))
	w.settleAfter(time.Hour)
	w.requireWrites("cp-1/")

	w.remove(w.nodeConfig("w-1"))
	w.settle()
	w.requireReady(string(v1alpha1.OutcomeRefused), "has since been deleted (maxPods: 60 → 50)")
	w.setOn("w-1", "kubelet: {config: {maxPods: 60}}")
	w.set("kubelet: {config: null}")
	w.requireMaxPods("100 60 100 100")
	w.plugin("rollout history").want(0, "kubelet: maxPods")
	w.setOn("w-1", "kubelet: null")
	w.requireReady(v1alpha1.ReasonConverged)
	w.requireMaxPods("100 100 100 100")
	requireEqual(t, "the kubelet's status after its settings were removed", v1alpha1.KubeletStatus{}, w.nodeConfig("w-2").Status.Kubelet)
	requireEqual(t, "another pass changed something", false, w.turn())
}

func TestAKubeletThatFailsStopsTheOthers(t *testing.T) {
	w := kubeletWorld(t)
	w.set("kubelet: {allowRestart: true, config: {maxPod: 50}}")
	w.requireReady(v1alpha1.ReasonInvalidSpec, "maxPod")
	w.set("kubelet: {config: {maxPod: null, cpuManagerPolicy: static}}")
	w.requireReady(string(v1alpha1.OutcomeRefused), "Drain the node")
	w.nodes[1].failWrites("it exited")
	w.set("kubelet: {config: {cpuManagerPolicy: null, maxPods: 50}}")
	w.requireReady(string(v1alpha1.OutcomeRolledBack), "the kubelet on w-1 was rolled back: it exited")
	w.requireWrites("w-1/")
	w.requireMaxPods("100 100 100")

	// The other kubelets wait for the writer on w-1, even after its NodeConfiguration is deleted. The control plane does not wait.
	w.nodes[1].answer, w.nodes[1].stalled = nil, true
	w.set("rollout: {retry: again}")
	w.remove(w.nodeConfig("w-1"))
	w.setFlags(scheduler, "--v=2")
	w.requireWrites("cp-1/kube-scheduler")
	w.nodes[1].stalled = false
	w.settle()
	w.requireWrites("w-1/", "cp-1/")
}

func TestAManagerKilledAtAnyWriteRestartsEachKubeletOnce(t *testing.T) {
	w := kubeletWorld(t)
	w.stopAtEachWrite()
	w.set("kubelet: {allowRestart: true, config: {maxPods: 50}}")
	w.requireMaxPods("50 50 50")
	w.set("kubelet: {config: null}")
	w.requireMaxPods("100 100 100")
	requireEqual(t, "writers", 4, len(w.writes))
	w.requireStops(4)
}

func TestAWaitingWorkersStatusIsNotUpdatedAtEachStep(t *testing.T) {
	w := kubeletWorld(t)
	second := w.join("w-2", kubeletConfig)
	w.join("w-3", kubeletConfig)
	w.nodes[1].stalled, second.stalled = true, true
	w.set("kubelet: {allowRestart: true, config: {maxPods: 50}}")
	version := w.nodeConfig("w-3").ResourceVersion
	w.nodes[1].stalled = false
	w.settle()
	w.requireWrites("w-1/")
	requireEqual(t, "the resource version of w-3's NodeConfiguration", version, w.nodeConfig("w-3").ResourceVersion)
}

func TestStaticPodPathStaysOnTheNodesWhenItLeavesTheSpec(t *testing.T) {
	const line = "staticPodPath: /etc/kubernetes/manifests"
	w := kubeletWorld(t)
	w.set("kubelet: {allowRestart: true, config: {" + line + "}}")
	w.requireReady(v1alpha1.ReasonConverged)
	w.writes = nil
	w.set("kubelet: {config: null}")
	w.requireReady(v1alpha1.ReasonConverged)
	w.requireWrites()
	text, err := os.ReadFile(w.nodes[0].configFile())
	must(t, err)
	requireWords(t, string(text), "staticPodPath", "/etc/kubernetes/manifests")
}
