package nodeconfiguration

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/encryption"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
)

// loaded is what a component has read. Putting a file on the node restarts nothing, so that is what its files held when
// its manifest was first seen.
type loaded struct {
	Manifest string `json:"manifest"`
	// Files has a digest for each inspected path, which is empty where there was no file.
	Files map[string]string   `json:"files,omitempty"`
	Keys  *encryption.Keyring `json:"keys,omitempty"`
}

// WatchFiles has the node's inspections cover the files that the specs deliver.
func (n *Node) WatchFiles(cluster *v1alpha1.ControlPlane) {
	if n.Config == nil {
		return
	}
	paths := effective.AllFilePaths(cluster, &n.Config.Spec.ControlPlane)
	if slices.ContainsFunc(paths, func(path string) bool { return !slices.Contains(n.record.Paths, path) }) {
		n.record.invalidate()
	}
	n.record.Paths = paths
}

func (n *Node) noteLoaded(found *plan.Inspection) {
	for component, pod := range found.Pods() {
		remembered := n.record.of(component)
		was, now := cmp.Or(remembered.Loaded, &loaded{}), &loaded{Files: map[string]string{}}
		now.Manifest = found.Manifests[component].Digest + pod.Annotations[staticpod.NonceAnnotation]
		running := was.Manifest == now.Manifest
		for _, path := range n.record.Paths {
			now.Files[path] = found.Files[path].Digest
			if running {
				if earlier, seen := was.Files[path]; seen {
					now.Files[path] = earlier
				}
			}
		}
		// A config that is damaged or gone is still the one in use.
		if component == v1alpha1.ComponentAPIServer && running {
			now.Keys = cmp.Or(was.Keys, found.Keyring())
		} else if component == v1alpha1.ComponentAPIServer {
			now.Keys = cmp.Or(found.Keyring(), was.Keys)
		}
		remembered.Loaded = now
	}
}

// Keyrings returns the node's entry of effective.Keyrings.
func (n *Node) Keyrings() []*encryption.Keyring {
	if n.record.Inspection == nil {
		return []*encryption.Keyring{nil}
	}
	inFile := n.record.Inspection.Keyring()
	started := cmp.Or(cmp.Or(n.record.of(v1alpha1.ComponentAPIServer).Loaded, &loaded{}).Keys, inFile)
	if inFile == nil || digest.JSON(inFile) == digest.JSON(started) {
		return []*encryption.Keyring{started}
	}
	return []*encryption.Keyring{started, inFile}
}

// unloaded is the Loaded of a component's target.
func (n *Node) unloaded(a *assessment) map[string]string {
	var keysFile string
	if a.Name == v1alpha1.ComponentAPIServer && len(n.Keyrings()) > 1 {
		keysFile, _ = encryption.ConfigPath(a.manifest.Pod)
	}
	digests := map[string]string{}
	for path, now := range a.files {
		if was, seen := cmp.Or(n.record.of(a.Name).Loaded, &loaded{}).Files[path]; seen && was != now {
			digests[path] = was
		} else if path == keysFile { // it changed before any spec named it
			digests[path] = "other keys"
		}
	}
	return digests
}

// keyFinding is for a node that has done its part of an encryption change while another has not, or else nil.
func (a *assessment) keyFinding() *condition.Finding {
	wait := func(format string, nodes []string) *condition.Finding {
		return &condition.Finding{Reason: v1alpha1.ReasonWaitingAtGate, Message: a.step.String() + " " + fmt.Sprintf(format, strings.Join(nodes, ", ")) +
			". A node that is down or excluded counts too: bring it back into the rollout, or delete its Node. " +
			"If its NodeConfiguration overrides --" + encryption.Flag + ", take that out"}
	}
	switch l := a.laggards; {
	case len(l.WriteDropped) > 0:
		return wait("drops no encryption key while the API server on %s writes with it", l.WriteDropped)
	case a.Change != "" || a.blocked != nil:
	case len(l.CannotRead) > 0:
		return wait("does not write with the new encryption key until the API server on %s can read it", l.CannotRead)
	case len(l.WriteOther) > 0:
		return wait("has its encryption config, but the API server on %s still writes with another key", l.WriteOther)
	}
	return nil
}

// awaitsKeys reports whether an API server's encryption config has yet to become the one that the specs give it.
func (a *assessment) awaitsKeys() bool {
	path, _ := encryption.ConfigPath(a.candidate.Pod)
	return len(a.laggards.CannotRead) > 0 || slices.ContainsFunc(a.drift, func(d v1alpha1.Drift) bool {
		return d.Field == staticpod.FlagField(encryption.Flag) || d.Field == staticpod.FileField(path)
	})
}
