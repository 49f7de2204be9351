//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
)

// What follows is the documented way with no human delay, for the benchmarks to measure against.

// byHand prepares each node's config file, and returns the change: `kubeadm init phase` on one node after another, each
// time until the mirror pod is Ready. The last flag has to be new.
func (c *cluster) byHand(t testing.TB, component v1alpha1.Component, flags ...string) (change func()) {
	stored := c.kubectl(t, "get", "configmap", kubeadm.ConfigMapName, "--namespace=kube-system", "--output=jsonpath={.data."+kubeadm.ConfigMapKey+"}")
	var added string
	for _, arg := range args(flags...) {
		added += fmt.Sprintf("  - {name: %s, value: %q}\n", arg.Name, arg.Value)
	}
	// kind gives the API server flags, and the scheduler none.
	edited := strings.Replace(stored, "scheduler: {}\n", "scheduler:\n  extraArgs:\n"+added, 1)
	if component == apiServer {
		edited = strings.Replace(stored, "  extraArgs:\n", "  extraArgs:\n"+added, 1)
	}
	for _, node := range c.ControlPlanes {
		address := c.kubectl(t, "get", "node", node, "--output=jsonpath={.status.addresses[0].address}")
		c.put(t, node, "/opt/kubeadm.yaml", []byte(edited+"\n---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\nlocalAPIEndpoint: {advertiseAddress: "+address+"}\n"))
	}
	return func() {
		for _, node := range c.ControlPlanes {
			c.run(t, node, "kubeadm", "init", "phase", "control-plane", strings.TrimPrefix(string(component), "kube-"), "--config=/opt/kubeadm.yaml")
			c.run(t, node, "grep", "-qF", "--", flags[len(flags)-1], manifestPath(component))
			c.waitRunning(t, node, component, flags[len(flags)-1])
		}
	}
}

func (c *cluster) upgradeByHand(t testing.TB) {
	c.run(t, c.ControlPlanes[0], "kubeadm", "upgrade", "apply", "v"+newer, "--yes", kubeadmLeniency)
	for _, node := range c.ControlPlanes[1:] {
		c.run(t, node, "kubeadm", "upgrade", "node", kubeadmLeniency)
	}
}

// calm waits until what an API server's restart has knocked over is back, so that no run pays for the one before.
func (c *cluster) calm(t testing.TB) {
	eventually(t, "the control plane is Ready", func() error {
		_, err := c.Kubectl(t.Context(), "wait", "pods", "--namespace=kube-system", "--selector=tier=control-plane", "--for=condition=Ready", "--timeout=10s")
		return err
	})
}
