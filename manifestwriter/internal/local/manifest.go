package local

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// Manifest is one file of the manifests directory, or a backup of one.
type Manifest struct {
	Name string
	Data []byte
	// Pod is nil if the file is not a Pod. It is shared between readers, so copy it before you change it.
	Pod *corev1.Pod
	// Digest is the staticpod.Digest of Pod, or empty if there is none.
	Digest string
	// Problem says why the file must not be edited. If Blocked is set, the file must not be replaced either.
	Problem error
	Blocked bool
	// Unreadable is true if the file may exist, but nothing is known about it.
	Unreadable bool
	// Files are the delivered files that belong to the manifest. They include only those that exist and that the caller has read.
	Files effective.Contents

	parsed *staticpod.Manifest
}

// ParseManifest returns the manifest with that content. If the content is not a Pod, Problem says why.
func ParseManifest(name string, data []byte) *Manifest {
	parsed, err := staticpod.Parse(name, data)
	if err != nil {
		return &Manifest{Name: name, Data: data, Problem: err}
	}
	pod := parsed.Pod()
	return &Manifest{Name: name, Data: data, Pod: pod, Digest: staticpod.Digest(pod), parsed: parsed}
}

// ReadManifest reads the manifest at any path. It parses the file only if its bytes have changed since the last call.
func (n *Node) ReadManifest(file string) *Manifest {
	const limit = 1<<20 + 1 // This is just enough for the parser to refuse the file.
	name := path.Base(file)
	opened, err := n.Disk.OpenFile(n.Path(file), os.O_RDONLY, 0)
	if err != nil {
		mayExist := !errors.Is(err, fs.ErrNotExist)
		return &Manifest{Name: name, Problem: err, Blocked: mayExist, Unreadable: mayExist}
	}
	defer func() { _ = opened.Close() }()
	data, err := io.ReadAll(io.LimitReader(opened, limit))
	if err != nil {
		return &Manifest{Name: name, Problem: err, Blocked: true, Unreadable: true}
	}
	known, _ := n.parsed.Load(file)
	last, _ := known.(*Manifest)
	if last == nil || !bytes.Equal(last.Data, data) {
		last = ParseManifest(name, data)
		last.Blocked = len(data) == limit // A backup of the file would be incomplete.
		n.parsed.Store(file, last)
	}
	return new(*last)
}

// Manifest reads the file with that name in the manifests directory.
func (n *Node) Manifest(name string) *Manifest { return n.ReadManifest(path.Join(ManifestsDir, name)) }

// Nonce returns the annotation whose change makes the kubelet replace the pod.
func (m *Manifest) Nonce() string {
	if m.Pod == nil {
		return ""
	}
	return m.Pod.Annotations[staticpod.NonceAnnotation]
}

// Edited returns a copy of the manifest that has been edited to match want. It drops metadata.uid, because the kubelet does not
// restart a pod whose UID stays the same.
func (m *Manifest) Edited(want *corev1.Pod) (*Manifest, error) {
	want = want.DeepCopy()
	staticpod.ClearUID(want)
	return m.editedExactly(want)
}

// WithGracePeriod returns a manifest that makes the kubelet update the running pod with that UID, and shorten its grace period.
func (m *Manifest) WithGracePeriod(uid types.UID, seconds int64) (*Manifest, error) {
	want := m.Pod.DeepCopy()
	want.UID = uid
	want.DeletionGracePeriodSeconds = &seconds
	return m.editedExactly(want)
}

func (m *Manifest) editedExactly(want *corev1.Pod) (*Manifest, error) {
	data, err := m.parsed.Edit(want)
	if err != nil {
		return nil, err
	}
	edited := ParseManifest(m.Name, data)
	edited.Files = m.Files
	return edited, edited.Problem
}

// WithNonce returns the manifest with another nonce, or with none if nonce is empty.
func (m *Manifest) WithNonce(nonce string) (*Manifest, error) {
	if m.Pod == nil {
		return nil, cmp.Or(m.Problem, fs.ErrNotExist)
	}
	pod := m.Pod.DeepCopy()
	staticpod.SetAnnotation(pod, staticpod.NonceAnnotation, nonce)
	return m.Edited(pod)
}

// SameText reports whether two manifests have the same bytes, apart from their nonces.
func (m *Manifest) SameText(other *Manifest) bool {
	if bytes.Equal(m.Data, other.Data) {
		return true
	}
	a, errA := m.WithNonce("")
	b, errB := other.WithNonce("")
	return errA == nil && errB == nil && bytes.Equal(a.Data, b.Data)
}
