package manifestwriter

import (
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const kubeadmTmpDir = "/etc/kubernetes/tmp"

// kubeadmRun looks for the traces of `kubeadm upgrade`, which takes no lock and leaves no mark in the cluster. It
// removes the folder of its new manifests when it is done with them, and leaves its backups.
func (h *Host) kubeadmRun() (run plan.KubeadmRun) {
	entries, _ := h.machine.Disk.ReadDir(h.path(kubeadmTmpDir)) // it exists only after an upgrade
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || !entry.IsDir() || h.machine.Clock.Since(info.ModTime()).Abs() > plan.KubeadmQuiet {
			continue
		}
		if strings.HasPrefix(entry.Name(), "kubeadm-upgraded-manifests") {
			return plan.KubeadmRunning
		}
		run = plan.KubeadmRecent
	}
	return run
}
