//go:build e2e

package e2e

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/lab"
)

// TestTutorial runs all commands of the tutorial in one shell, as a reader would, and compares their output with the page.
func TestTutorial(t *testing.T) {
	skipIfShort(t, "it creates a cluster of its own")
	const demo, separator = "demo", "--- end of block ---"
	if _, err := lab.Open(demo); err == nil {
		t.Fatal("The tutorial would replace the demo's cluster. Run make demo-down first.")
	}
	spare = nil
	must(t, lab.Down(clusterName))
	t.Cleanup(func() { must(t, lab.Down(demo)) })

	blocks := commandBlocks(t, "tutorial.md")
	var script strings.Builder
	for _, block := range blocks {
		script.WriteString(block.Script + "echo " + separator + "\n")
	}
	// If the tutorial fails to set KUBECONFIG, its commands must not reach the developer's own cluster.
	noCluster := "KUBECONFIG=" + filepath.Join(t.TempDir(), "absent")
	outputs := strings.Split(runOnHost(t, "..", script.String(), noCluster), separator)
	for i, block := range blocks {
		requireSample(t, block, outputs[i])
		// The script continues if the plugin exits with 1, and the page shows no output for these commands.
		for command, success := range map[string]string{
			"kubectl kubeadm install":      `(?m)^Kubernetes \S+ Ready: `,
			"kubectl kubeadm diff":         `(?m)^kube-scheduler on \S+: restarts$`,
			"kubectl kubeadm rollout undo": `(?m)^Ready: `,
			"kubectl kubeadm check":        `(?m)^CHECK .*(\n\w+ +passed .*){2}`,
		} {
			if strings.Contains(block.Script, command) && !regexp.MustCompile(success).MatchString(outputs[i]) {
				t.Errorf("the output of %s under %q does not match %s:\n%s", command, block.Heading, success, outputs[i])
			}
		}
	}
}
