//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/lab"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// builtReleases returns the supported releases that are newer than lab.DefaultVersion, oldest first. They are built from source.
func builtReleases() []string {
	return slices.DeleteFunc(kubeadm.Versions(), func(version string) bool { return kubeadm.Reached(lab.DefaultVersion, version) })
}

func newestRelease() string { return builtReleases()[len(builtReleases())-1] }

func TestNewestRelease(t *testing.T) {
	c := installed(t, lab.Options{Version: newestRelease(), ControlPlanes: 3, Workers: 1}, "its Kubernetes has to be built")
	c.step(t, "every cluster check passes, starts no container and leaves nothing", c.runChecks)
	c.step(t, "bad changes are refused, and nothing restarts", c.refuseBadChanges)
	c.step(t, "secrets appear in no status, event or log", c.hideSecrets)
	c.step(t, "no file is delivered to a forbidden path", c.refuseForbiddenPaths)
	c.step(t, "the writer has one capability and no token", c.inspectWriter)
	c.step(t, "a crashing controller manager is repaired", c.repairControllerManager)
	c.step(t, "a change that stops the API server is rolled back", c.stopBadAPIServer)
	c.step(t, "node restore brings back an API server that was broken by hand", c.restoreAPIServer)
	c.step(t, "a change rolls out under Surge", func(t *testing.T) {
		c.set(t, "", "rollout: {apiServerStrategy: Surge}")
		c.waitReady(t)
		reads := c.watchAPI(t, 3)
		c.addFlags(t, apiServer, "--v=2")
		c.waitReady(t)
		reads()
		c.requireNoTemporaryPod(t)
		for _, node := range c.ControlPlanes {
			must(t, c.runsWith(t, node, apiServer, "--v=2"))
			t.Log(c.nodeConfig(t, node).Status.Component(apiServer).LastAttempt.Message)
		}
	})
	c.step(t, "a renewal covers the same certificates as kubeadm's, and no client notices", c.renew)
	c.step(t, "without allowRestart no kubelet restarts", c.requireNoKubeletRestart)
	c.step(t, "a kubelet's setting shows in configz, and a node's own setting overrides it", c.configureKubelets)
	c.step(t, "a config that stops the kubelet is rolled back", c.breakKubelet)
}

// TestUpgradeToNewest swaps the control-plane node's kubelet. The worker has the method Manual, so the upgrade waits
// after each hop.
func TestUpgradeToNewest(t *testing.T) {
	c := upgradable(t, lab.Options{Version: lab.DefaultVersion, Workers: 1})
	node, worker, name := c.ControlPlanes[0], c.Workers[0], "upgrade-v"+strings.ReplaceAll(newestRelease(), ".", "-")
	c.step(t, "the cluster gets custom settings", func(t *testing.T) {
		for _, version := range builtReleases() {
			c.stage(t, version)
		}
		c.addSettings(t)
		c.swapKubelets(t)
		c.set(t, "", "kubelet: {config: {failCgroupV1: false}}")
		c.set(t, worker, "kubelet: {upgrade: {method: Manual}}")
		c.waitReady(t)
	})
	c.step(t, "a pod with no controller blocks the upgrade plan", func(t *testing.T) {
		c.kubectl(t, "run", "bare", "--image=localhost/absent", `--overrides={"spec":{"nodeName":"`+worker+`"}}`)
		c.cli(t, "upgrade plan v"+newestRelease(), 1, worker+" cannot be drained", "default/bare")
		c.kubectl(t, "delete", "pod/bare", "--now")
	})
	expired := c.servedCertificate(t, node, "6443").NotAfter
	c.set(t, "", "kubernetesVersion: v"+newestRelease()+", upgrade: {mode: Auto}")
	for _, version := range builtReleases() {
		c.step(t, "after the hop to "+version+" the manifests match what that version's kubeadm writes", func(t *testing.T) {
			c.awaitPhase(t, name, v1alpha1.PhaseRunning, "upgradeKubelet on "+worker+": waiting for you to install kubelet v"+version)
			c.requireLikeKubeadm(t, node, version)
			c.installKubelet(t, worker, version)
		})
	}
	c.step(t, "the upgrade keeps the settings and renews the certificates", func(t *testing.T) {
		c.awaitPhase(t, name, v1alpha1.PhaseSucceeded)
		c.waitReady(t)
		c.requireVersion(t, newestRelease())
		must(t, c.runsWith(t, node, scheduler, "--v=2"))
		c.requireAudited(t, node)
		if !c.servedCertificate(t, node, "6443").NotAfter.After(expired) {
			t.Error("the API server's certificate was not renewed")
		}
	})
	c.step(t, "a control-plane node joins, and logs can be read through it", c.promoteWorker)
}

// requireLikeKubeadm has a release's kubeadm write the node's manifests from kubeadm-config, in a dry run.
func (c *cluster) requireLikeKubeadm(t *testing.T, node, version string) {
	address := c.kubectl(t, "get", "node", node, "--output=jsonpath={.status.addresses[0].address}")
	config := c.kubectl(t, "get", "configmap/kubeadm-config", "--namespace=kube-system", "--output=jsonpath={.data.ClusterConfiguration}")
	requireWords(t, config, "kubernetesVersion: v"+version)
	c.put(t, node, "/opt/kubeadm.yaml", fmt.Appendf(nil, "%s\n---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n"+
		"localAPIEndpoint: {advertiseAddress: %s}\nnodeRegistration: {name: %s}\n", config, address, node))
	c.putFile(t, node, kubernetesBinaries(t, version)+"/kubeadm", "/opt/kubeadm")
	c.run(t, node, "sh", "-ec", `export KUBEADM_INIT_DRYRUN_DIR=/opt/written; rm -rf /opt/written; mkdir /opt/written
		for phase in "control-plane all" "etcd local"; do /opt/kubeadm init phase $phase --dry-run --config=/opt/kubeadm.yaml; done`)
	for _, component := range v1alpha1.Components() {
		var ours, theirs corev1.Pod
		written := c.run(t, node, "find", "/opt/written", "-name", string(component)+".yaml", "-exec", "cat", "{}", ";")
		must(t, errors.Join(yaml.UnmarshalStrict([]byte(c.run(t, node, "cat", manifestPath(component))), &ours), yaml.UnmarshalStrict([]byte(written), &theirs)))
		drift, err := staticpod.Diff(&ours, &theirs, component)
		must(t, err)
		for _, d := range drift {
			t.Errorf("%s, from ours to kubeadm's: %s", component, d)
		}
	}
}

// promoteWorker removes the worker from the cluster, and joins it again as a control-plane node.
func (c *cluster) promoteWorker(t *testing.T) {
	first, worker := c.ControlPlanes[0], c.Workers[0]
	requireWords(t, c.run(t, worker, "kubeadm", "version"), "v"+newestRelease())
	c.run(t, worker, "kubeadm", "reset", "--force")
	c.kubectl(t, "delete", "node/"+worker, "nodeconfiguration/"+worker)
	c.run(t, worker, "rm", "-rf", "/etc/kubernetes/kubeadm-operator")
	// kubeadm-config names the audit policy, and a node that joins needs that file beforehand.
	c.copyAuthorities(t, first, worker, "audit")
	join := strings.Fields(c.run(t, first, "kubeadm", "token", "create", "--print-join-command"))
	c.run(t, worker, append(join, "--control-plane", "--ignore-preflight-errors=all")...)

	address := c.kubectl(t, "get", "node", worker, "--output=jsonpath={.status.addresses[0].address}")
	eventually(t, "a log can be read through the new API server", func() error {
		_, err := c.Exec(t.Context(), worker, nil, "kubectl", "--kubeconfig=/etc/kubernetes/admin.conf", "--server=https://"+address+":6443",
			"logs", "--namespace=kube-system", "--tail=1", "kube-scheduler-"+first)
		return err
	})
	c.ControlPlanes = append(c.ControlPlanes, worker)
	c.Workers = nil
	c.waitReady(t)
}
