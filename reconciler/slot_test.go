package reconciler

import (
	"slices"
	"strings"
)

// requireOneWriterPerSlot allows one writer Job on the control plane, and one on the workers that are in touch.
func (w *world) requireOneWriterPerSlot() {
	w.t.Helper()
	writers := map[bool][]string{}
	for _, job := range w.writerJobs() {
		node := job.Spec.Template.Spec.NodeName
		controlPlane := strings.HasPrefix(node, "cp-")
		if !controlPlane && slices.ContainsFunc(w.nodes, func(k *kubelet) bool { return k.name == node && k.frozen }) {
			continue
		}
		writers[controlPlane] = append(writers[controlPlane], job.Name)
		if len(writers[controlPlane]) > 1 {
			w.t.Fatalf("these writer Jobs exist at once: %v", writers[controlPlane])
		}
	}
}
