package local

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// Manifests has an entry for each component that has a manifest.
type Manifests map[v1alpha1.Component]*Manifest

// Pods returns each manifest's Pod, which is nil for a damaged manifest.
func (all Manifests) Pods() map[v1alpha1.Component]*corev1.Pod {
	pods := map[v1alpha1.Component]*corev1.Pod{}
	for component, m := range all {
		pods[component] = m.Pod
	}
	return pods
}

// NodeIP returns the node's address as the manifests give it.
func (all Manifests) NodeIP() string { return effective.NewNode("", all.Pods(), nil).Facts.NodeIP }

// Scan finds the manifest of each control-plane component.
func (n *Node) Scan() (Manifests, error) { return n.Find(v1alpha1.Components()...) }

// Find returns the manifests of those components.
func (n *Node) Find(components ...v1alpha1.Component) (Manifests, error) {
	files, err := n.manifestFiles()
	if err != nil {
		return nil, err
	}
	found := Manifests{}
	for _, component := range components {
		if m := manifestOf(component, files); m != nil {
			found[component] = m
		}
	}
	return found, nil
}

// OtherManifests returns the static pods that are not control-plane components, sorted by file name.
func (n *Node) OtherManifests() (others []*Manifest, _ error) {
	files, err := n.manifestFiles()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if m := files[name]; m.Pod != nil && !slices.Contains(v1alpha1.Components(), v1alpha1.Component(m.Pod.Name)) {
			others = append(others, m)
		}
	}
	return others, err
}

// manifestFiles returns the files that the kubelet reads. It reads every file whose name does not start with a dot.
func (n *Node) manifestFiles() (map[string]*Manifest, error) {
	entries, err := n.Disk.ReadDir(n.Path(ManifestsDir))
	if err != nil {
		return nil, fmt.Errorf("read the static pod manifests: %w", err)
	}
	files := map[string]*Manifest{}
	for _, entry := range entries {
		info, err := n.Disk.Stat(n.Path(ManifestsDir, entry.Name()))
		if strings.HasPrefix(entry.Name(), ".") || err == nil && !info.Mode().IsRegular() {
			continue
		}
		m := n.Manifest(entry.Name())
		if entry.Type()&fs.ModeSymlink != 0 {
			m.Problem = linkError(m.Name)
			m.Blocked = true
		}
		files[m.Name] = m
	}
	return files, nil
}

func manifestOf(component v1alpha1.Component, files map[string]*Manifest) *Manifest {
	var claims []*Manifest
	for _, extension := range []string{".yaml", ".yml", ".json"} {
		if m := files[string(component)+extension]; m != nil {
			claims = append(claims, m)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		m := files[name]
		if m.Pod != nil && m.Pod.Name == string(component) && m.Pod.Namespace == metav1.NamespaceSystem && !slices.Contains(claims, m) {
			claims = append(claims, m)
		}
	}
	if len(claims) == 0 {
		return nil
	}
	m := claims[0]
	if m.Problem == nil {
		if _, err := staticpod.Container(m.Pod, string(component)); err != nil {
			m.Problem = fmt.Errorf("%s: %w", m.Name, err)
		}
	}
	if len(claims) > 1 {
		m.Problem = fmt.Errorf("%s and %s are both manifests for the same component, and the kubelet may run either. Move one of them out of %s",
			claims[1].Name, m.Name, ManifestsDir)
		m.Blocked = true
	}
	return m
}
