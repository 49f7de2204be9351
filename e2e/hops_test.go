//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/lab"
	"kubeadm-operator.dev/kubeadm-operator/internal/programs"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// TestHops upgrades a single node from 1.32 to 1.34 while several things go wrong, and then restores the earlier etcd.
func TestHops(t *testing.T) {
	c := upgradable(t, lab.Options{Version: "1.32.3"})
	c.swapKubelets(t)
	c.stage(t, older)
	c.step(t, "upgrades that cannot succeed are refused before any write", c.refuseUpgrades)
	c.step(t, "two hops survive a failure, a killed manager and a reboot", c.hopTwice)
	c.step(t, "the upgrade's backup restores the earlier version", c.returnToEarlierVersion)
}

func (c *cluster) refuseUpgrades(t *testing.T) {
	node, round := c.ControlPlanes[0], 0
	refuse := func(version string, phase v1alpha1.Phase, words ...string) {
		t.Helper()
		before, name := c.files(t, "manifests", "/var/lib/kubelet/config.yaml"), fmt.Sprint("refused-", round)
		round++
		c.operate(t, name, "upgrade: {version: v"+version+"}")
		c.awaitPhase(t, name, phase, words...)
		c.kubectl(t, "delete", "operation", name)
		if diff := cmp.Diff(before, c.files(t, "manifests", "/var/lib/kubelet/config.yaml")+c.run(t, node, "sh", "-c", "ls "+plan.BackupsDir+" 2>/dev/null; true")); diff != "" {
			t.Fatalf("something was written:\n%s", diff)
		}
	}
	c.cli(t, "upgrade apply v1.32.2", 1, "would be a downgrade")
	refuse("1.31.4", v1alpha1.PhaseInvalid, "would be a downgrade")
	refuse("1.99.0", v1alpha1.PhaseInvalid, "is not supported")
	c.set(t, "", "kubernetesVersion: v1.31.4")
	c.waitReady(t)

	// The lab has no room for more machines, so a bare Node object plays first a worker and then a control-plane node.
	other := &corev1.Node{}
	other.Name, other.Status.NodeInfo.KubeletVersion = "old", "v1.29.4"
	must(t, c.client.Create(t.Context(), other))
	refuse(older, v1alpha1.PhaseFailed, "the kubelet on old runs v1.29.4")
	c.kubectl(t, "label", "node/old", "node-role.kubernetes.io/control-plane=")
	refuse(older, v1alpha1.PhaseFailed, "node old is not Ready")
	must(t, c.client.Delete(t.Context(), other))

	c.run(t, node, "mount", "-t", "tmpfs", "-o", "size=1m", "small", "/mnt")
	c.run(t, node, "sh", "-ec", "cp -a /etc/kubernetes/. /mnt; mount --bind /mnt /etc/kubernetes")
	refuse(older, v1alpha1.PhaseFailed, "less than a tenth of the disk")
	c.run(t, node, "sh", "-ec", "umount --lazy /etc/kubernetes /mnt")

	refuse(newer, v1alpha1.PhaseFailed, "etcd:3.6.5-0 cannot be pulled")
	c.stage(t, newer)
	const gate = "DevicePluginCDIDevices" // This feature gate was removed in 1.34.
	revert := c.addFlags(t, scheduler, "--feature-gates="+gate+"=true")
	c.waitReady(t)
	refuse(newer, v1alpha1.PhaseFailed, "upgradeComponent kube-scheduler", "unrecognized feature gate: "+gate)
	revert()
}

func (c *cluster) hopTwice(t *testing.T) {
	const name = "upgrade-v1-34-3"
	node := c.ControlPlanes[0]
	// Each release accepts only the previous minor as this flag's value. It checks that after it has parsed its flags.
	c.addFlags(t, controllerManager, "--show-hidden-metrics-for-version=1.31")
	c.waitReady(t)
	c.set(t, "", "kubernetesVersion: v"+newer+", upgrade: {mode: Auto}")
	c.onNodeWhen(t, node, manifestHas(apiServer, "v"+older), "true")
	c.killManagers(t)
	c.awaitPhase(t, name, v1alpha1.PhaseFailed, "kube-controller-manager on "+node, "rolled back", "show-hidden-metrics-for-version")
	requireWords(t, c.run(t, node, "cat", manifestPath(controllerManager), manifestPath(scheduler)), "kube-controller-manager:v1.32.3", "kube-scheduler:v1.32.3")

	c.edit(t, func(spec *v1alpha1.ClusterConfigurationSpec) { spec.ControllerManager.ExtraArgs = nil })
	c.cli(t, "operation retry "+name, 0)
	c.awaitPhase(t, name, v1alpha1.PhaseRunning, "kube-proxy")
	c.kubectl(t, "create", "configmap", "before-the-backup")
	c.onNodeWhen(t, node, manifestHas(apiServer, "v"+newer), "true")
	c.reboot(t, node)
	c.awaitPhase(t, name, v1alpha1.PhaseSucceeded)
	c.waitReady(t)
	c.requireVersion(t, newer)
}

// returnToEarlierVersion follows docs/upgrades.md.
func (c *cluster) returnToEarlierVersion(t *testing.T) {
	node := c.ControlPlanes[0]
	c.kubectl(t, "create", "configmap", "after-the-backup")
	c.putFile(t, node, "../bin/kubeadm-operator", "/usr/local/bin/kubeadm-operator")
	out, err := c.Exec(t.Context(), node, nil, "kubeadm-operator", "node", "restore", "etcd")
	requireWords(t, fmt.Sprint(out, err), "cannot open the data", "node etcd restore")

	revision, last := c.revision(t), c.config(t).Status.Etcd.LastBackup
	requireWords(t, last.Name+" "+last.KubernetesVersion, "-before-upgrade", older)
	c.installKubelet(t, node, older)
	c.approveRestore(t, last.Name)
	c.awaitRestore(t, revision)
	names := c.kubectl(t, "get", "configmaps", "--output=name")
	requireWords(t, c.kubectl(t, "get", "--raw=/version")+names, "v"+older, "before-the-backup")
	if strings.Contains(names, "after-the-backup") {
		t.Error("the restored cluster has a ConfigMap that was created after the backup")
	}
	requireWords(t, c.run(t, node, append([]string{"curl", "--silent", etcdGateway[0] + "/version"}, etcdGateway[1:]...)...), `"etcdcluster":"3.5`)
	c.awaitPhase(t, "upgrade-v1-34-3", v1alpha1.PhaseAborted, "came back with a restore")
	c.set(t, "", "kubernetesVersion: null")
	c.accept(t)
}

func kubernetesBinaries(t *testing.T, version string) string {
	dir, err := programs.Kubernetes(version)
	must(t, err)
	return dir
}
