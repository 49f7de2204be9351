//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/lab"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
)

// tryShape creates a cluster, and runs the steps that have to work on every shape of cluster.
func tryShape(t *testing.T, options lab.Options) *cluster {
	skipIfShort(t, "it needs a cluster of its own")
	c := newCluster(t, options)
	c.step(t, "installing changes nothing", func(t *testing.T) {
		c.calm(t)
		before := c.snapshot(t)
		c.installOperator(t)
		c.requireUnchanged(t, before)
	})
	c.step(t, "an API server flag rolls out", func(t *testing.T) {
		c.addFlags(t, apiServer, "--v=2")
		c.waitReady(t)
		for _, node := range c.ControlPlanes {
			must(t, c.runsWith(t, node, apiServer, "--v=2"))
			if checks := c.nodeConfig(t, node).Status.Component(apiServer).LastAttempt.Checks; checks == nil || len(checks.FailedBefore) > 0 || len(checks.Passed) == 0 {
				t.Errorf("the cluster checks do not work on %s: %+v", node, checks)
			}
		}
	})
	c.step(t, "a bad API server flag is rolled back", c.stopBadAPIServer)
	c.step(t, "certificates are renewed", c.renewAndServe)
	return c
}

// stopBadAPIServer works with any number of nodes, and requires the others to stay as they are.
func (c *cluster) stopBadAPIServer(t *testing.T) {
	first, bad := c.ControlPlanes[0], "--etcd-cafile="+c.options.Shape.CertificatesDir()+"/ca.crt"
	writers := c.watchWriters(t)
	revert := c.addFlags(t, apiServer, bad)
	c.waitFor(t, rolledBack, first, "certificate signed by unknown authority")
	if c.runsWith(t, first, apiServer, bad) == nil {
		t.Error("the bad API server still runs")
	}
	revert()
	writers(first + "/kube-apiserver")
}

func (c *cluster) renewAndServe(t *testing.T) {
	before := map[string]time.Time{}
	for _, node := range c.ControlPlanes {
		before[node] = c.servedCertificate(t, node, "6443").NotAfter
	}
	c.cli(t, "certs renew", 0, "every command has succeeded")
	c.waitReady(t)
	for node, expired := range before {
		if now := c.servedCertificate(t, node, "6443").NotAfter; !now.After(expired) {
			t.Errorf("the API server on %s served a certificate until %s, and now serves one until %s", node, expired, now)
		}
	}
}

func TestKubesprayLayout(t *testing.T) {
	c := tryShape(t, lab.Options{Shape: lab.Kubespray})
	c.step(t, "a kubelet's setting goes into the file that it reads", func(t *testing.T) {
		node := c.ControlPlanes[0]
		unused := c.run(t, node, "cat", kubelet.ConfigFile)
		c.set(t, "", "kubelet: {allowRestart: true, config: {maxPods: 77}}")
		c.waitReady(t)
		c.requireConfigz(t, node, `"maxPods":77`)
		if c.run(t, node, "cat", kubelet.ConfigFile) != unused {
			t.Error("the file that the kubelet does not read has changed")
		}
		requireWords(t, c.run(t, node, "stat", "--format=%n %U", "/etc/kubernetes", "/etc/kubernetes/manifests"), "kubernetes kube", "manifests kube")
	})
}

func TestRHELModes(t *testing.T) {
	c := tryShape(t, lab.Options{Version: newer, Shape: lab.RHEL})
	c.step(t, "the kubelet is swapped in a directory with the mode 0555", func(t *testing.T) {
		node := c.ControlPlanes[0]
		must(t, c.LoadKubelet(t.Context(), newer))
		c.installKubelet(t, node, older)
		c.swapKubelets(t)
		c.operate(t, "swap", workflow("name: g, template: {commands: [{upgradeKubelet: {version: v"+newer+"}}]}"))
		c.awaitPhase(t, "swap", v1alpha1.PhaseSucceeded)
		requireWords(t, c.run(t, node, "sh", "-ec", "/usr/bin/kubelet --version; stat --format=%a /usr/bin"), "v"+newer, "555")
	})
}

// installKubelet does what an administrator's package manager would, and waits until the Node reports it.
func (c *cluster) installKubelet(t *testing.T, node, version string) {
	c.putFile(t, node, filepath.Join(kubernetesBinaries(t, version), "kubelet"), "/opt/kubelet")
	c.run(t, node, "sh", "-ec", `install /opt/kubelet "$(command -v kubelet)"; systemctl restart kubelet`)
	eventually(t, node+" reports "+version, func() error {
		has, err := c.Kubectl(t.Context(), "get", "node", node, "--output=jsonpath={.status.nodeInfo.kubeletVersion}")
		if err == nil && has != "v"+version {
			return errors.New(has)
		}
		return err
	})
}

func TestExternalEtcd(t *testing.T) {
	c := tryShape(t, lab.Options{Shape: lab.ExternalEtcd})
	requireWords(t, c.run(t, c.ControlPlanes[0], "systemctl", "show", "etcd", "--property=NRestarts,ActiveState"), "NRestarts=0", "ActiveState=active")
	c.cli(t, "etcd backup", 2, "external etcd", "does not offer backups or restores")
}

func TestIPv6Only(t *testing.T) {
	c := tryShape(t, lab.Options{Shape: lab.IPv6})
	if addresses := c.run(t, c.ControlPlanes[0], "ip", "-4", "-brief", "address", "show", "scope", "global"); addresses != "" {
		t.Errorf("the node has IPv4 addresses: %s", addresses)
	}
}

func TestNoProxyAndNoDNS(t *testing.T) {
	c := tryShape(t, lab.Options{Shape: lab.Bare})
	if found := c.kubectl(t, "get", "daemonsets,deployments", "--namespace=kube-system", "--output=name"); found != "" {
		t.Errorf("the cluster has add-ons: %s", found)
	}
}

func TestFloatingAddress(t *testing.T) {
	c := tryShape(t, lab.Options{Shape: lab.Floating, ControlPlanes: 3})
	c.step(t, "each holder of the address has the renewed admin.conf", func(t *testing.T) {
		for _, node := range c.ControlPlanes {
			p, err := c.process(t, node, "/node/opt/floater")
			must(t, err)
			c.run(t, node, "cmp", "/etc/kubernetes/admin.conf", fmt.Sprintf("/proc/%s/root/etc/kubernetes/admin.conf", p.PID))
		}
	})
}
