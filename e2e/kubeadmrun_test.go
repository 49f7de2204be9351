//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/lab"
)

func TestKubeadmUpgrade(t *testing.T) {
	c := installed(t, lab.Options{Version: "1.33.4"}, "it takes a second node image and minutes of restarts")
	node := c.ControlPlanes[0]
	must(t, c.Stage(t.Context(), lab.DefaultVersion))

	c.step(t, "the rescue pod starts", c.enableRescue)
	c.step(t, "the cluster's and the node's settings are in place afterwards", func(t *testing.T) {
		c.addExamples(t, example(t, "audit-log.yaml"))
		c.add(t, scheduler, v1alpha1.Settings{ExtraArgs: args("--v=2"), Patches: []v1alpha1.Patch{{Patch: "spec: {terminationGracePeriodSeconds: 20}"}}})
		c.editNode(t, node, func(spec *v1alpha1.NodeConfigurationSpec) { spec.ControllerManager.ExtraArgs = args("--v=3") })
		c.waitReady(t)
		c.calm(t)

		writers := c.watchWriters(t)
		// The lab has no CoreDNS image to pull, and its pause does not exit on -v as kubeadm's test Job expects.
		out := c.run(t, node, "kubeadm", "upgrade", "apply", "v"+lab.DefaultVersion, "--yes", "--ignore-preflight-errors=ImagePull,SystemVerification,CreateJob")
		if !strings.Contains(out, "SUCCESS") {
			t.Fatal(out)
		}
		c.waitRunning(t, node, controllerManager, "--v=3")
		c.waitReady(t)
		must(t, c.runsWith(t, node, scheduler, "--v=2"))
		requireWords(t, c.run(t, node, "cat", manifestPath(scheduler)), "terminationGracePeriodSeconds: 20")
		c.requireAudited(t, node)
		c.requireRescueActions(t, 0)
		// kubeadm itself kept the API server's flags and mounts, from kubeadm-config.
		writers(node+"/kube-controller-manager", node+"/kube-scheduler")
		if version := c.config(t).Status.Version; version != "v"+lab.DefaultVersion {
			t.Errorf("the version is %s", version)
		}
	})
}
