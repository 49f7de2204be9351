//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/e2e/lab"
)

func TestKubeadmUpgrade(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a second node image and minutes of restarts; make e2e-full runs it")
	}
	c := newCluster(t, lab.Options{Version: "1.33.4"})
	node := c.ControlPlanes[0]
	must(t, c.Stage(t.Context(), lab.DefaultVersion))
	must(t, c.Install(t.Context()))
	c.waitReady(t)

	c.step(t, "the cluster's and the node's settings are in place afterwards", func(t *testing.T) {
		c.edit(t, func(spec *v1alpha1.ClusterConfigurationSpec) { spec.Scheduler.ExtraArgs = args("--v=2") })
		c.editNode(t, node, func(spec *v1alpha1.NodeConfigurationSpec) { spec.ControllerManager.ExtraArgs = args("--v=3") })
		c.waitReady(t)

		writers := c.watchWriters(t)
		// The lab has no CoreDNS image to pull, and its pause does not exit on -v as kubeadm's test Job expects.
		out := c.run(t, node, "kubeadm", "upgrade", "apply", "v"+lab.DefaultVersion, "--yes", "--ignore-preflight-errors=ImagePull,SystemVerification,CreateJob")
		if !strings.Contains(out, "SUCCESS") {
			t.Fatal(out)
		}
		c.waitRunning(t, node, controllerManager, "--v=3")
		c.waitReady(t)
		must(t, c.runsWith(t, node, scheduler, "--v=2"))
		// kubeadm itself kept the scheduler's flag, from kubeadm-config.
		writers(node + "/kube-controller-manager")
		if version := c.config(t).Status.Version; version != "v"+lab.DefaultVersion {
			t.Errorf("the version is %s", version)
		}
	})
}
