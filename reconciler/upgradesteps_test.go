package reconciler

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

func kubeletClientBinding() *rbacv1.ClusterRoleBinding {
	return &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: "kubeadm:apiserver-kubelet-client"}}
}

func upgradeKubeadmConfigTo(version string) string {
	return workflow("name: g, nodeFilter: Head, template: {commands: [{upgradeComponent: {component: kubeadm, version: " + version + "}}]}")
}

func TestEveryUpgradeBindsTheKubeletClient(t *testing.T) {
	w := newWorldAt(t, 1, "v1.33.12", "3.5.24-0")
	w.settle()
	w.operate("o", upgradeKubeadmConfigTo("v1.33.12"))
	w.requirePhase("o", succeeded)
	binding := kubeletClientBinding()
	must(t, admin.Get(w.ctx, client.ObjectKeyFromObject(binding), binding))
	requireEqual(t, "the binding",
		"system:kubelet-api-admin kube-apiserver-kubelet-client", binding.RoleRef.Name+" "+binding.Subjects[0].Name)
}

func TestOnlyAnEmptyModeOfKubeProxyIsSetExplicitlyFrom137(t *testing.T) {
	const head = "# mine\napiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\n"
	w := newWorldAt(t, 1, "v1.37.2", "3.7.0-0")
	stored := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "kube-proxy"}}
	must(t, admin.Create(w.ctx, stored))
	w.settle()
	for name, c := range map[string]struct{ version, has, want string }{
		"earlier": {"v1.36.3", `mode: ""`, `mode: ""`},
		"empty":   {"v1.37.2", `mode: ""`, "iptables"},
		"absent":  {"v1.37.2", "oomScoreAdj: 1", "mode: iptables"},
		"chosen":  {"v1.37.2", "mode: nftables", "mode: nftables"},
	} {
		stored.ResourceVersion = ""
		stored.Data = map[string]string{"config.conf": head + c.has + "\n"}
		must(t, admin.Update(w.ctx, stored))
		w.operate(name, upgradeKubeadmConfigTo(c.version))
		w.requirePhase(name, succeeded)
		requireWords(t, w.configMap("kube-proxy", "config.conf"), "# mine", c.want)
	}
}

func TestUpgradingRenewsCertificatesUnlessThatIsTurnedOff(t *testing.T) {
	w := certifiedWorld(t, "", "certificateValidityPeriod: 2400h")
	w.set(kubeletUpgradeByImage)
	renewed := func() bool {
		found, err := w.nodes[0].host().Read()
		must(t, err)
		return time.Until(found.Certificates.For(v1alpha1.SANsAPIServer).Expires) > 300*24*time.Hour
	}
	w.set("upgrade: {renewCertificates: false}")
	w.upgradeTo("off", "v1.34.4", "")
	w.requirePhase("off", succeeded)
	requireEqual(t, "renewed", false, renewed())

	w.set("upgrade: {renewCertificates: null}")
	w.operate("overridden", "upgrade: {version: v1.34.4, renewCertificates: false}")
	w.requirePhase("overridden", succeeded)
	requireEqual(t, "renewed", false, renewed())

	restore := w.nodes[0].hide("pki/ca.key")
	w.upgradeTo("external", "v1.34.4", "")
	w.requirePhase("external", succeeded)
	w.requireEvent("renewed 5 certificates", "the CA ca cannot sign")
	restore()

	w.upgradeTo("on", "v1.34.4", "")
	w.requirePhase("on", succeeded)
	requireEqual(t, "renewed", true, renewed())
}

func TestUpgradingUsesTheKubeletPathThatAJobHasFound(t *testing.T) {
	w := adoptedWorld(t, 1)
	w.set(kubeletUpgradeByImage)
	w.nodes[0].program = "/usr/local/bin/kubelet"
	w.upgradeTo("found", "v1.34.4", "")
	w.requirePhase("found", succeeded)
	requireEqual(t, "the paths that were tried",
		[]string{"/usr/bin/kubelet", "/usr/local/bin/kubelet", "/usr/local/bin/kubelet"}, w.nodes[0].programsTried)

	w.set("kubelet: {upgrade: {path: /opt/bin/kubelet}}")
	w.upgradeTo("set", "v1.34.5", "")
	w.requirePhase("set", failed, "the kubelet runs as /usr/local/bin/kubelet")
}

func TestUpgradingRunsTheClusterChecks(t *testing.T) {
	w := adoptedWorld(t, 2)
	w.checksNodes = true
	var checked []string
	for _, k := range w.nodes {
		must(t, os.MkdirAll(filepath.Join(k.root, "sys/fs/cgroup/cgroup.controllers"), 0o700))
		k.answer = func(request plan.Request) []byte {
			if request.Checks != nil {
				checked = append(checked, k.name+"/"+string(request.Target.Component)+map[bool]string{true: "*"}[request.Checks.NewMinor])
			}
			return nil
		}
	}
	w.operate("u", "upgrade: {version: v1.35.4, renewCertificates: false}")
	requireEqual(t, "the writers with checks, where * is a new minor", strings.Fields(
		"cp-1/etcd cp-2/etcd cp-1/kube-apiserver* cp-2/kube-apiserver* cp-1/kube-controller-manager* cp-1/kube-scheduler*"), checked)

	// cp-1 has no lease, so that check fails before the change and does not count.
	w.settleAfter(time.Minute)
	w.requirePhase("u", running, "install kubelet v1.35.4 on the node")
	w.nodes[0].startsNoProbe = true
	w.nodes[0].report("v1.35.4")
	w.settle()
	w.requirePhase("u", running, "the operator is running the cluster checks on the node")
	w.settleAfter(2 * time.Minute)
	w.requirePhase("u", failed, "The check pods has failed", "The node keeps kubelet v1.35.4")
	w.requireReady(v1alpha1.ReasonUpgradeStopped,
		"The cluster runs mixed versions: the control plane runs v1.35.4, but the kubelet on cp-2 runs v1.34.3")
	requireEqual(t, "cp-1 stays cordoned", true, w.node("cp-1").Spec.Unschedulable)

	w.nodes[0].startsNoProbe = false
	w.patchOperation("u", "recovery: [{task: u.kubelets-1-35.cp-1, attempt: 1, action: Retry}]")
	w.settleAfter(time.Minute)
	w.settleAfter(time.Minute)
	w.requirePhase("u", running, "upgradeKubelet on cp-2")
	w.requireReady(v1alpha1.ReasonUpgrading, "the upgrade to v1.35.4 (Operation u) is in the phase Running",
		"The cluster runs mixed versions")

	w.patchOperation("u", "abort: true")
	w.requireReady(v1alpha1.ReasonUpgradeStopped, "(Operation u) has ended in the phase Aborted, and the cluster runs mixed versions")
	w.nodes[1].report("v1.35.4")
	w.settle()
	w.requireReady(v1alpha1.ReasonConverged)
}

func TestUpgradingBringsAlongANodeThatJoinsWhereverTheManagerIsKilled(t *testing.T) {
	w := olderWorld(t, 1, "v1.32.3")
	w.set(kubeletUpgradeByImage)
	w.operate("u", "mode: Controlled, upgrade: {version: v1.33.4, renewCertificates: false}")
	w.patchOperation("u", "approvals: [{task: u.snapshot-1-33.cp-1}, {task: u.etcd-1-33.cp-1}, {task: u.api-servers-1-33.cp-1}]")
	requireWords(t, w.nodes[0].manifest(apiServer), "kube-apiserver:v1.33.4")

	w.stopAtEachWrite()
	joined := w.addNode("cp-2")
	w.writes = nil
	w.settle()
	requireEqual(t, "the new node's API server was rehearsed", true, slices.Contains(w.rehearsals, "cp-2/kube-apiserver"))
	w.requirePhase("u", v1alpha1.PhaseAwaitingApproval, "u.etcd-1-33.cp-2")
	w.patchOperation("u", "mode: Auto")
	w.requirePhase("u", succeeded)
	w.requireWrites(strings.Fields(`cp-2/kube-apiserver cp-1/kube-controller-manager cp-1/kube-scheduler cp-2/kube-controller-manager cp-2/kube-scheduler
		cp-1/ cp-1/ cp-2/ cp-2/`)...)
	requireWords(t, joined.manifest(scheduler), "kube-scheduler:v1.33.4")
	requireEqual(t, "the version of the new node's kubelet", "v1.33.4", w.node("cp-2").Status.NodeInfo.KubeletVersion)
	w.requireReady(v1alpha1.ReasonConverged)
}

func TestUpgradingStartsAgainOnANodeThatHasBeenReplaced(t *testing.T) {
	w := olderWorld(t, 2, "v1.32.3")
	w.set(kubeletUpgradeByImage)
	w.operate("u", "mode: Controlled, upgrade: {version: v1.33.4, renewCertificates: false}")
	w.patchOperation("u", "approvals: [{task: u.snapshot-1-33.cp-1}, {task: u.etcd-1-33.cp-1}, {task: u.etcd-1-33.cp-2}, "+
		"{task: u.api-servers-1-33.cp-1}, {task: u.api-servers-1-33.cp-2}]")
	w.remove(w.node("cp-2"))
	w.nodes = w.nodes[:1]
	w.settle()
	replacement := w.addNode("cp-2")
	w.patchOperation("u", "mode: Auto")
	w.settleAfter(15 * time.Minute)
	w.requirePhase("u", succeeded)
	requireWords(t, replacement.manifest(apiServer), "kube-apiserver:v1.33.4")
}

func TestUpgradingWaitsForANodeThatJoinsAndContinuesIfItLeaves(t *testing.T) {
	w := olderWorld(t, 1, "v1.32.3")
	w.operate("u", "upgrade: {version: v1.33.4, renewCertificates: false}")
	w.requirePhase("u", running, "install kubelet v1.33.4")

	w.addNode("cp-2").setReady(corev1.ConditionUnknown)
	w.settle()
	w.requirePhase("u", running, "waiting for the node, which has just joined, to become Ready")
	task := &v1alpha1.RuntimeTask{}
	must(t, admin.Get(w.ctx, client.ObjectKey{Name: "u.kubelets-1-33.cp-1"}, task))
	requireEqual(t, "the task still asks the user to upgrade cp-1's kubelet",
		false, strings.Contains(task.Status.Commands[2].Message, "install kubelet"))

	w.remove(w.node("cp-2"))
	w.nodes = w.nodes[:1]
	w.settle()
	w.requirePhase("u", running, "install kubelet v1.33.4")
	w.nodes[0].report("v1.33.4")
	w.settle()
	w.requirePhase("u", succeeded)
}

func TestARefusedUpgradeLeavesTheClusterReady(t *testing.T) {
	w := adoptedWorld(t, 1)
	w.join("w-1", kubeletConfig).report("v1.34.0")
	w.upgradeTo("u", "v1.99.0", "")
	w.requirePhase("u", invalid)
	w.requireReady(v1alpha1.ReasonConverged)
}
