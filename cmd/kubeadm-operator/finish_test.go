package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
)

func TestFinishEndsAKubeletsChangeOnAWorker(t *testing.T) {
	const config = "var/lib/kubelet/config.yaml"
	h := newHost(t, nil)
	h.node("", "finish").want(0, "no change is unfinished")

	h.write(config, "maxPods: 13\n")
	h.write("var/lib/kubelet/.kubeadm-operator.undo.config.yaml", "maxPods: 110\n")
	h.write("etc/kubernetes/kubeadm-operator/journal.json", fmt.Sprintf(
		`{"version": 1, "kubelet": {"id": "a", "summary": "maxPods: 110 → 13", "files": [{"path": "/%s", "before": %q, "after": %q}]}}`,
		config, effective.FileDigest([]byte("maxPods: 110\n")), effective.FileDigest([]byte("maxPods: 13\n"))))
	hold := h.write("etc/kubernetes/kubeadm-operator/hold", "")
	h.node("", "finish", "--no-wait").want(1, "hold")

	if err := os.Remove(hold); err != nil {
		t.Fatal(err)
	}
	h.node("", "finish", "--no-wait").want(0, "RolledBack")
	if text, err := os.ReadFile(filepath.Join(h.root, config)); string(text) != "maxPods: 110\n" {
		t.Errorf("the config is %q (%v)", text, err)
	}
	h.node("", "finish").want(0, "no change is unfinished")
}
