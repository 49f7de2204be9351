//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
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

// calm waits until the mirror pods have caught up, which Ready does not wait for, and until what an API server's restart
// has knocked over is back.
func (c *cluster) calm(t testing.TB) {
	t.Helper()
	for _, node := range c.ControlPlanes {
		for _, component := range c.options.Shape.Components() {
			eventually(t, fmt.Sprintf("the mirror pod of %s on %s is Ready", component, node), func() error {
				mirror, err := c.readyMirror(t, node, component)
				file := &corev1.Pod{}
				must(t, yaml.Unmarshal([]byte(c.run(t, node, "cat", manifestPath(component))), file))
				if err == nil && mirror.Annotations[staticpod.NonceAnnotation] != file.Annotations[staticpod.NonceAnnotation] {
					err = errors.New("it is that of an earlier manifest")
				}
				return err
			})
		}
	}
}
