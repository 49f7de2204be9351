//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/lab"
	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/probe"
)

func TestSurge(t *testing.T) {
	c := installed(t, lab.Options{}, "it restarts the API server five times")
	node := c.ControlPlanes[0]
	c.step(t, "turning Surge on needs an ordinary restart, with the short grace period", func(t *testing.T) {
		began := fmt.Sprint("@", time.Now().Unix())
		c.set(t, "", "rollout: {apiServerStrategy: Surge}")
		c.waitReady(t)
		must(t, c.runsWith(t, node, apiServer, "--permit-port-sharing=true"))
		requireWords(t, c.nodeConfig(t, node).Status.Component(apiServer).LastAttempt.Message, "replaced without Surge")
		// Only the container runtime can show which grace period the kubelet has used.
		requireWords(t, c.run(t, node, "journalctl", "--unit=containerd", "--grep=StopContainer", "--since="+began), "with timeout 15 (s)")
	})
	c.step(t, "a good change refuses no connection", func(t *testing.T) {
		c.requireClientsUnaffected(t, func() {
			c.addFlags(t, apiServer, "--v=2")
			c.waitReady(t)
		})
		must(t, c.runsWith(t, node, apiServer, "--v=2"))
	})
	c.step(t, "a bad change refuses no connection", c.rollBackWithSurge)
	c.step(t, "a change is rolled back if the node reboots while the temporary API server runs", func(t *testing.T) {
		revert := c.addFlags(t, apiServer, wrongCA)
		eventually(t, "the bad manifest is in place", func() error {
			_, err := c.Exec(t.Context(), node, nil, "grep", "-qF", "--", wrongCA, manifestPath(apiServer))
			return err
		})
		c.reboot(t, node)
		c.waitFor(t, rolledBack)
		revert()
		c.requireNoTemporaryPod(t)
	})
}

func TestSurgeOnThreeNodes(t *testing.T) {
	c := installed(t, lab.Options{ControlPlanes: 3}, "it restarts each API server twice")
	c.set(t, "", "rollout: {apiServerStrategy: Surge}")
	c.waitReady(t)

	c.step(t, "a good change refuses no connection", func(t *testing.T) {
		c.requireClientsUnaffected(t, func() {
			c.addFlags(t, apiServer, "--v=2")
			c.waitReady(t)
		})
		for _, node := range c.ControlPlanes {
			must(t, c.runsWith(t, node, apiServer, "--v=2"))
			requireSurged(t, c.nodeConfig(t, node).Status.Component(apiServer).LastAttempt.Message)
		}
	})
	c.step(t, "a bad change refuses no connection", c.rollBackWithSurge)
}

// TestSurgeInAnUpgrade shows that the upgrade of a single node's control plane is an outage only while etcd restarts.
func TestSurgeInAnUpgrade(t *testing.T) {
	c := upgradable(t, lab.Options{Version: older})
	c.stage(t, newer)
	c.set(t, "", "rollout: {apiServerStrategy: Surge}")
	c.waitReady(t)

	whole := c.probeAPI(t, 1, false)
	c.set(t, "", "kubernetesVersion: v"+newer+", upgrade: {mode: Auto}")
	c.awaitGroup(t, "etcd")
	c.requireClientsUnaffected(t, func() { c.awaitGroup(t, "cluster") })
	t.Log("the whole upgrade:", whole())
	requireWords(t, c.kubectl(t, "get", "--raw=/version"), "v"+newer)
	requireSurged(t, c.kubectl(t, "get", "runtimetasks", "--output=yaml"))
}

func requireSurged(t *testing.T, message string) {
	t.Helper()
	if strings.Contains(message, "without Surge") {
		t.Error(message)
	}
}

func (c *cluster) rollBackWithSurge(t *testing.T) {
	c.requireClientsUnaffected(t, func() {
		revert := c.addFlags(t, apiServer, wrongCA)
		c.waitFor(t, rolledBack, "certificate signed by unknown authority")
		revert()
	})
}

// requireClientsUnaffected makes the change while three clients read from the API without retries. No connection may be refused. Two reads may
// fail for each node, because two servers stop there, and each may drop a connection that it has accepted but not yet read from.
func (c *cluster) requireClientsUnaffected(t *testing.T, change func()) {
	clients := map[string]func() probe.Report{"the Service": c.probeService(t), "new connections": c.probeAPI(t, 1, false), "one connection": c.probeAPI(t, 1, true)}
	change()
	c.requireNoTemporaryPod(t)
	for name, end := range clients {
		report := end()
		t.Log(name+":", report)
		if report.Refused > 0 || report.Failed > 2*len(c.ControlPlanes) || report.Reads == 0 {
			t.Errorf("the client that uses %s was refused, failed too often or made no read", name)
		}
	}
}

func (c *cluster) requireNoTemporaryPod(t *testing.T) {
	eventually(t, "the temporary API server and its EndpointSlice are removed", func() error {
		left := c.kubectl(t, "get", "endpointslices", "--output=name")
		for _, node := range c.ControlPlanes {
			left += c.run(t, node, "ls", "/etc/kubernetes/manifests") + c.run(t, node, "pgrep", "--list-full", "^kube-apiserver")
		}
		if strings.Contains(left, "stand-in") || strings.Contains(left, "--endpoint-reconciler-type") {
			return errors.New(left)
		}
		return nil
	})
}
