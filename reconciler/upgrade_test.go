package reconciler

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const kubeletUpgradeByImage = "kubelet: {allowRestart: true, upgrade: {method: Image, image: localhost/kubelet}}"

// olderWorld returns an adopted world that runs the given Kubernetes version and etcd 3.5.21.
func olderWorld(t *testing.T, nodes int, version string) *world {
	w := newWorldAt(t, nodes, version, "3.5.21-0")
	w.settle()
	w.runManager()
	return w
}

func (w *world) node(name string) *corev1.Node {
	node := &corev1.Node{}
	must(w.t, admin.Get(w.ctx, client.ObjectKey{Name: name}, node))
	return node
}

func (k *kubelet) report(version string) {
	node := k.w.node(k.name)
	node.Status.NodeInfo.KubeletVersion = version
	must(k.w.t, admin.Status().Update(k.w.ctx, node))
}

func (w *world) upgradeTo(name, version, more string) {
	w.t.Helper()
	w.operate(name, "upgrade: {version: "+version+"}"+more)
}

func TestRaisingTheVersionUpgradesAfterApproval(t *testing.T) {
	w := olderWorld(t, 2, "v1.33.4")
	worker := w.join("w-1", kubeletConfig)
	must(t, patch(w.node("w-1"), "unschedulable: true"))
	w.editNode("cp-2", func(spec *nodeSpec) { spec.Scheduler.ExtraArgs = args("--v=3") })
	w.set("kubernetesVersion: v1.32.0")
	w.requireReady(v1alpha1.ReasonConverged)
	w.set("kubernetesVersion: v1.99.0")
	w.requireReady(v1alpha1.ReasonInvalidSpec, "v1.99.0 of Kubernetes is not supported")

	const name = "upgrade-v1-34-3"
	w.writes, w.rehearsals = nil, nil
	w.set("kubernetesVersion: v1.34.3, " + kubeletUpgradeByImage)
	w.requireReady(v1alpha1.ReasonUpgrading, "add {task: "+name+".snapshot-1-34.cp-1}")
	requireEqual(t, "rehearsals", 10, len(w.rehearsals))
	w.patchOperation(name, "abort: true")
	w.requireReady(v1alpha1.ReasonUpgradeStopped, "To start the upgrade again, run `kubectl delete operation "+name+"`")
	w.requireWrites()

	w.remove(newOperation(t, name, ""))
	must(t, admin.Create(w.ctx, &v1alpha1.NodeConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "w-1"}}))
	w.setOn("w-1", "kubelet: {upgrade: {method: Manual}}")
	w.plugin("upgrade apply 1.34.3 --wait=false").want(0, "continuing Operation "+name)
	w.settle()
	w.requirePhase(name, running, "install kubelet v1.34.3 on the node")
	w.requireWrites(strings.Fields(`cp-1/ cp-1/etcd cp-2/etcd cp-1/etcd cp-2/etcd cp-1/kube-apiserver cp-2/kube-apiserver
		cp-1/kube-controller-manager cp-1/kube-scheduler cp-2/kube-controller-manager cp-2/kube-scheduler cp-1/etcd cp-2/etcd cp-1/ cp-1/ cp-2/ cp-2/ w-1/`)...)
	w.requireEvent("etcd on cp-2", "3.5.32-0 → localhost/etcd:3.6.5-0", "the earlier version is to restore the backup on cp-1",
		"`kubectl kubeadm etcd restore "+w.nodes[0].disk.backups[0].Name+"`")
	w.setFlags(controllerManager, "--v=2") // This change does not wait for the manual upgrade of the kubelet.
	w.requireWrites(everywhere(controllerManager)[:2]...)
	worker.report("v1.34.3")
	w.settle()
	w.requirePhase(name, succeeded)
	w.requireReady(v1alpha1.ReasonConverged)
	w.requireWrites()
	requireWords(t, w.configMap("kubeadm-config", "ClusterConfiguration"), "kubernetesVersion: v1.34.3")
	requireWords(t, w.nodes[1].manifest(scheduler), "kube-scheduler:v1.34.3", "--v=3")
	requireEqual(t, "cordoned", "false true", fmt.Sprint(w.node("cp-1").Spec.Unschedulable, w.node("w-1").Spec.Unschedulable))
}

func TestALongJumpEndsUpgradedWhereverTheManagerIsKilled(t *testing.T) {
	w := olderWorld(t, 1, "v1.33.4")
	must(t, os.MkdirAll(filepath.Join(w.nodes[0].root, "sys/fs/cgroup/cgroup.controllers"), 0o700))
	w.stopAtEachWrite()
	w.set("kubernetesVersion: v1.35.5, upgrade: {mode: Auto, renewCertificates: false}, " + kubeletUpgradeByImage)
	w.requirePhase("upgrade-v1-35-5", succeeded)
	const hop = "cp-1/etcd cp-1/kube-apiserver cp-1/kube-controller-manager cp-1/kube-scheduler cp-1/ cp-1/ "
	w.requireWrites(strings.Fields("cp-1/ cp-1/etcd " + hop + "cp-1/ " + hop)...)
	requireEqual(t, "the version", "v1.35.5", w.config().Status.Version)
	w.requireStops(15)
}

func TestAnUpgradeIsRefusedBeforeAnyWrite(t *testing.T) {
	w := olderWorld(t, 2, "v1.32.3")
	round := 0
	refused := func(version string, phase v1alpha1.Phase, words ...string) {
		t.Helper()
		round++
		name := fmt.Sprint("o", round)
		w.upgradeTo(name, version, "")
		w.requirePhase(name, phase, words...)
		w.requireWrites()
		w.patchOperation(name, "abort: true")
	}
	refused("v1.32.2", invalid, "v1.32.2 would be a downgrade")
	refused("v1.99.0", invalid, "is not supported")
	w.plugin("upgrade apply v1.31.0").want(1, "would be a downgrade")

	w.join("w-1", kubeletConfig).report("v1.29.4")
	refused("v1.33.4", failed, "the kubelet on w-1 runs v1.29.4")
	w.plugin("upgrade plan v1.33.4").want(1, "The upgrade is blocked:\n- the kubelet on w-1")
	w.nodes[2].report("v1.32.3")
	w.set("rollout: {excludeNodes: [cp-2]}")
	refused("v1.33.4", failed, "an upgrade must include every control-plane node")
	w.set("rollout: {excludeNodes: null}")
	requireEqual(t, "the excluded node has its tasks", true, slices.Contains(w.tasksIn(aborted), fmt.Sprintf("o%d.etcd-1-33.cp-2", round)))
	w.nodes[1].setReady(corev1.ConditionUnknown)
	refused("v1.33.4", failed, "cp-2 is not Ready")
	w.nodes[1].setReady(corev1.ConditionTrue)
	w.nodes[1].crashing[scheduler] = true
	refused("v1.33.4", failed, "kube-scheduler on cp-2 is unhealthy")
	w.nodes[1].crashing[scheduler] = false

	w.operate("skew", workflow("name: g, nodeFilter: Head, template: {commands: [{upgradeComponent: {component: kube-scheduler, version: v1.33.4}}]}"))
	w.requirePhase("skew", failed, "no component may have a newer minor version than an API server")
	w.operate("jump", workflow("name: g, nodeFilter: Head, template: {commands: [{upgradeComponent: {component: kube-apiserver, version: v1.34.3}}]}"))
	w.requirePhase("jump", failed, "one minor version at a time")
	w.operate("etcd", workflow("name: g, nodeFilter: Head, template: {commands: [{upgradeComponent: {component: etcd, version: v1.34.3}}]}"))
	w.requirePhase("etcd", failed, "3.5.32 or later")

	// Only the rehearsal of the second hop fails.
	w.nodes[1].verdict = func(request plan.Request) string {
		return map[string]string{"localhost/kube-scheduler:v1.34.3": "unknown flag"}[request.Target.Upgrade.Image]
	}
	refused("v1.34.3", failed, "kube-scheduler on cp-2 failed: unknown flag")
}

func TestAWorkerWithAProblemDoesNotBlockAnUpgradeForever(t *testing.T) {
	w := adoptedWorld(t, 1)
	w.version = "v1.33.4"
	worker := w.join("w-1", kubeletConfig)
	w.set(kubeletUpgradeByImage)
	must(t, os.MkdirAll(worker.root+plan.HoldFile, 0o700))
	const onWorker = "name: g, nodeFilter: Tail, template: {commands: [{upgradeComponent: {component: kubelet-files, version: v1.34.3}}, {upgradeKubelet: {version: v1.34.3}}]}"
	w.operate("o", workflow(onWorker))
	w.requirePhase("o", running, plan.HoldFile)
	w.requireWrites("w-1/")

	must(t, os.Remove(worker.root+plan.HoldFile))
	worker.unpulled = "localhost/kubelet:v1.34.3"
	w.settleAfter(2 * time.Minute)
	w.requirePhase("o", failed, "localhost/kubelet:v1.34.3 cannot be pulled")
	requireEqual(t, "Jobs", nil, w.writerJobs())

	worker.unpulled = ""
	w.upgradeTo("u", "v1.34.3", ", mode: Controlled")
	w.set("rollout: {excludeNodes: [w-1]}")
	w.patchOperation("u", "mode: Auto")
	w.requirePhase("u", succeeded, "skipped")
	requireEqual(t, "cordoned", false, w.node("w-1").Spec.Unschedulable)
}

func TestThePluginPlansFromAMirror(t *testing.T) {
	w := olderWorld(t, 1, "v1.32.3")
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "stable.txt"), []byte("\ufeffv1.34.3\r\n"), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "latest.txt"), []byte("<html>"), 0o600))
	mirror := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer mirror.Close()
	w.plugin("upgrade plan v1.33.4").want(0, "wait until you have installed its kubelet")
	w.plugin("upgrade plan v1.34.3").want(0, "etcd moves to a new minor version")
	w.set(kubeletUpgradeByImage)
	if plan := w.plugin("upgrade plan v1.33.4").want(0); strings.Contains(plan, "way back") || strings.Contains(plan, "installed") {
		t.Errorf("the plan warns about something that this upgrade does not do:\n%s", plan)
	}
	for _, source := range []string{dir, dir + "/stable.txt", mirror.URL} {
		w.plugin("upgrade plan --via=1.33.9 --release-markers="+source).want(0, "From v1.32.3 to v1.34.3", "Hop to v1.33.9",
			"localhost/kubelet:v1.34.3", "The API will be unavailable")
	}
	w.plugin("upgrade plan latest --release-markers="+mirror.URL).want(2, `"<html>" is not a version`)
	w.plugin("upgrade plan stable-1.33 --release-markers="+mirror.URL).want(2, "404")
	w.plugin("upgrade plan soon").want(2, "or a marker such as")
	w.plugin("images list --kubernetes-version=v1.34.3").want(0, "localhost/kube-apiserver:v1.33.4", "localhost/etcd:3.6.5-0",
		"localhost/kubelet:v1.33.4")
	w.plugin("upgrade apply v1.33.4 --dry-run").until("", func() { w.turn() }).want(0, "nothing was changed")
	w.requireWrites()
}

func TestCoreDNSKeepsItsEditsAndIsRolledBack(t *testing.T) {
	w := adoptedWorld(t, 1)
	const corefile = "# mine\n.:53 {\n    health\n    kubernetes cluster.local {\n       upstream\n    }\n}\n"
	meta := metav1.ObjectMeta{Namespace: "kube-system", Name: "coredns"}
	labels := map[string]string{"k8s-app": "kube-dns"}
	dns := &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "coredns", Image: "localhost/coredns:v1.6.2", Args: []string{"mine"}}}},
	}}}
	must(t, admin.Create(w.ctx, dns))
	t.Cleanup(func() { w.remove(dns) })
	must(t, admin.Create(w.ctx, &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{"Corefile": corefile}}))
	container := func() string {
		must(t, admin.Get(w.ctx, client.ObjectKeyFromObject(dns), dns))
		return fmt.Sprint(dns.Spec.Template.Spec.Containers[0].Image, dns.Spec.Template.Spec.Containers[0].Args, len(dns.Annotations))
	}
	w.operate("o", workflow("name: g, template: {commands: [{upgradeComponent: {component: kube-proxy, version: v1.34.3}}, {upgradeComponent: {component: coredns, version: v1.34.3}}]}"))
	w.requireEvent("kube-proxy on cp-1: ", "is not upgraded, because it has been removed")
	requireEqual(t, "the migrated Corefile still has the option upstream",
		false, strings.Contains(w.configMap("coredns", "Corefile"), "upstream"))
	w.settleAfter(5 * time.Minute)
	w.requirePhase("o", failed, "rolled back to localhost/coredns:v1.6.2")
	requireEqual(t, "the Corefile and the container after the rollback",
		corefile+"localhost/coredns:v1.6.2[mine] 0", w.configMap("coredns", "Corefile")+container())

	w.patchOperation("o", "recovery: [{task: o.g.cp-1, attempt: 1, action: Retry}]")
	container()
	dns.Status = appsv1.DeploymentStatus{ObservedGeneration: dns.Generation, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1}
	must(t, admin.Status().Update(w.ctx, dns))
	w.settle()
	w.requirePhase("o", succeeded)
	requireEqual(t, "the container", "localhost/coredns:v1.12.1[mine] 0", container())
}
