//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"kubeadm-operator.dev/kubeadm-operator/internal/fixture"
)

// commandBlocks returns the sh blocks of a page of the manual.
func commandBlocks(t *testing.T, page string) []fixture.CommandBlock {
	blocks, err := fixture.CommandBlocks("../docs/" + page)
	must(t, err)
	return blocks
}

// strictScript makes a script stop at the first command that fails. The plugin's exit code 1 is allowed, because it
// is an answer, such as "the cluster is not Ready", and not an error.
func strictScript(script string) string {
	const trap = `trap 'code=$?; [[ $code == 1 && $BASH_COMMAND == "kubectl kubeadm "* ]] || exit $code' ERR`
	return "exec 2>&1\n" + trap + "\n" + script + "exit 0\n"
}

// runOnHost runs commands from the manual in a directory of this machine, and returns what they printed.
func runOnHost(t *testing.T, dir, script string, variables ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-c", strictScript(script))
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "KUBECACHEDIR="+t.TempDir())
	cmd.Env = append(cmd.Env, variables...)
	out, err := cmd.Output()
	t.Logf("%s", out)
	must(t, err)
	return string(out)
}

// requireSample requires each piece of the block's sample to be in the output.
func requireSample(t *testing.T, b fixture.CommandBlock, output string) {
	t.Helper()
	for _, piece := range strings.FieldsFunc(b.Sample, func(r rune) bool { return r == '\n' || r == '…' }) {
		requireWords(t, output, strings.TrimSpace(piece))
	}
}
