// Package staticpod reads, compares and edits static pod manifests. It is pure:
// it touches no file and no cluster.
//
// A manifest is read as the kubelet reads it. It is edited by changing a copy
// of its Pod and handing that to [Manifest.Edit], which rewrites only the text
// that has to change.
package staticpod

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/internal/memo"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/yamledit"
)

// maxManifestSize is hundreds of times what kubeadm writes.
const maxManifestSize = 1 << 20

// Manifest is the text of a static pod's file, and the Pod that it describes. It is immutable.
type Manifest struct {
	file string
	data []byte
	pod  *corev1.Pod
}

// Parse decodes data as the kubelet does: it is JSON or YAML, only the first
// document counts, keys are case-sensitive and unknown fields are ignored. It
// must be a v1 Pod with a name and a container, in at most 1 MiB.
//
// An error names file and the line. It never quotes a value, which may be
// secret.
func Parse(file string, data []byte) (*Manifest, error) {
	pod, err := decodedPod(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return &Manifest{file: file, data: bytes.Clone(data), pod: pod}, nil
}

var decodedPods = memo.New[*corev1.Pod](128)

// decodedPod returns a Pod that is shared, and must not be changed.
func decodedPod(data []byte) (*corev1.Pod, error) {
	return decodedPods.Get(func() (*corev1.Pod, error) { return decodePod(data) }, data)
}

func decodePod(data []byte) (*corev1.Pod, error) {
	if len(data) > maxManifestSize {
		return nil, errors.New("the manifest is larger than 1 MiB")
	}
	doc, err := yamledit.First(data)
	if err != nil {
		return nil, err
	}
	if string(doc.JSON) == "null" {
		return nil, errors.New("the file, or its first document, is empty")
	}

	// Check the kind first. Otherwise an object of another kind would get a confusing error about its fields.
	var meta metav1.TypeMeta
	if err := yamledit.Decode(doc, &meta, false); err != nil {
		return nil, err
	}
	switch {
	case meta.Kind != "Pod":
		return nil, fmt.Errorf("line %d: kind: must be Pod", doc.LineOf("kind"))
	case meta.APIVersion != "v1":
		return nil, fmt.Errorf("line %d: apiVersion: must be v1", doc.LineOf("apiVersion"))
	}

	pod := &corev1.Pod{}
	if err := yamledit.Decode(doc, pod, false); err != nil {
		return nil, err
	}
	switch {
	case pod.Name == "":
		return nil, fmt.Errorf("line %d: metadata.name: the Pod has no name", doc.LineOf("metadata.name"))
	case len(pod.Spec.Containers) == 0:
		return nil, fmt.Errorf("line %d: spec.containers: the Pod has no container", doc.LineOf("spec.containers"))
	}
	return pod, nil
}

// Pod returns a copy of the Pod, without defaults.
func (m *Manifest) Pod() *corev1.Pod { return m.pod.DeepCopy() }

// Edit returns the file's text with the differences from m.Pod() to want
// applied, and the same bytes if there are none. Comments, unknown fields,
// quoting and layout stay as they are.
//
// The result is parsed again, and Edit fails unless it equals want. It also fails if a change affects an alias, a merge key or a
// duplicate key.
func (m *Manifest) Edit(want *corev1.Pod) ([]byte, error) {
	if equality.Semantic.DeepEqual(m.pod, want) {
		return bytes.Clone(m.data), nil
	}
	edited, err := m.edit(want)
	if err != nil {
		return nil, fmt.Errorf("edit %s: %w", m.file, err)
	}
	return edited, nil
}

func (m *Manifest) edit(want *corev1.Pod) ([]byte, error) {
	before, err := json.Marshal(m.pod)
	if err != nil {
		return nil, err
	}
	after, err := json.Marshal(want)
	if err != nil {
		return nil, err
	}
	return yamledit.Apply(m.data, before, after, func(edited []byte) error {
		got, err := decodedPod(edited)
		if err != nil {
			return fmt.Errorf("the result would not be a valid manifest: %w", err)
		}
		if !equality.Semantic.DeepEqual(got, want) {
			return errors.New("the edited manifest would not match the requested Pod")
		}
		return nil
	})
}
