package manifestwriter

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// manifestFile is one file of the manifests folder, or a kept copy of one.
type manifestFile struct {
	name string
	data []byte
	// parsed and pod are nil if the file is no Pod.
	parsed    *staticpod.Manifest
	pod       *corev1.Pod
	podDigest string
	// problem says why the file must not be edited. With blocked set, it must not be replaced either.
	problem error
	blocked bool
	// unreadable says that the file may well be there, and nothing is known about it.
	unreadable bool
	// files are the delivered files that go with it, as far as they exist and are of interest.
	files effective.Contents
}

func parseManifest(name string, data []byte) *manifestFile {
	f := &manifestFile{name: name, data: data}
	if f.parsed, f.problem = staticpod.Parse(name, data); f.problem == nil {
		f.pod = f.parsed.Pod()
		f.podDigest = staticpod.Digest(f.pod)
	}
	return f
}

func (h *Host) readManifest(name, path string) *manifestFile {
	const limit = 1<<20 + 1 // just enough for the parser to refuse it
	file, err := h.machine.Disk.OpenFile(path, os.O_RDONLY, 0)
	if err != nil {
		return &manifestFile{name: name, problem: err, blocked: !errors.Is(err, fs.ErrNotExist), unreadable: !errors.Is(err, fs.ErrNotExist)}
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, limit))
	if err != nil {
		return &manifestFile{name: name, problem: err, blocked: true, unreadable: true}
	}
	known, _ := h.parsed.Load(path)
	last, _ := known.(*manifestFile)
	if last == nil || !bytes.Equal(last.data, data) {
		last = parseManifest(name, data)
		last.blocked = len(data) == limit // a backup would not be whole
		h.parsed.Store(path, last)
	}
	return new(*last) // Callers set fields of their copy, but never change its Pod.
}

func (h *Host) manifest(name string) *manifestFile {
	return h.readManifest(name, h.path(manifestsDir, name))
}

// digest is empty for a file that is no Pod.
func (f *manifestFile) digest() string { return f.podDigest }

func (f *manifestFile) nonce() string {
	if f.pod == nil {
		return ""
	}
	return f.pod.Annotations[staticpod.NonceAnnotation]
}

// edited returns the file changed to say want. It drops metadata.uid, under which the kubelet would restart nothing.
func (f *manifestFile) edited(want *corev1.Pod) (*manifestFile, error) {
	want = want.DeepCopy()
	want.UID = ""
	data, err := f.parsed.Edit(want)
	if err != nil {
		return nil, err
	}
	edited := parseManifest(f.name, data)
	edited.files = f.files
	return edited, edited.problem
}

// undoMark begins the nonce of a manifest that a rollback has put back. Where a change is to files alone, nothing
// else tells that manifest from the one that failed.
const undoMark = "undo-"

func (f *manifestFile) undone() bool { return strings.HasPrefix(f.nonce(), undoMark) }

// stamped returns the file with a fresh nonce.
func (f *manifestFile) stamped(undone bool) (*manifestFile, error) {
	nonce := strings.ToLower(rand.Text()[:12])
	if undone {
		nonce = undoMark + nonce
	}
	return f.withNonce(nonce)
}

func (f *manifestFile) withNonce(nonce string) (*manifestFile, error) {
	if f.pod == nil {
		return nil, cmp.Or(f.problem, fs.ErrNotExist)
	}
	pod := f.pod.DeepCopy()
	staticpod.SetAnnotation(pod, staticpod.NonceAnnotation, nonce)
	return f.edited(pod)
}

// manifestFiles has an entry for each component that has a manifest.
type manifestFiles map[v1alpha1.Component]*manifestFile

func (all manifestFiles) pods() map[v1alpha1.Component]*corev1.Pod {
	pods := map[v1alpha1.Component]*corev1.Pod{}
	for component, f := range all {
		pods[component] = f.pod
	}
	return pods
}

func (all manifestFiles) nodeIP() string { return effective.NewNode("", all.pods(), nil).Facts.NodeIP }

func (h *Host) healthy(ctx context.Context, all manifestFiles, component v1alpha1.Component) bool {
	pod := all.pods()[component]
	return pod != nil && !h.down(ctx, pod, component, all.nodeIP())
}

// stale reports whether a request was made for another manifest.
func (all manifestFiles) stale(request plan.Request) bool {
	f := all[request.Target.Component]
	return f == nil || f.digest() != request.Expect
}

// scan finds each component's manifest.
func (h *Host) scan() (manifestFiles, error) { return h.find(v1alpha1.Components()...) }

// find looks among the files that the kubelet reads: all that do not start with a dot.
func (h *Host) find(components ...v1alpha1.Component) (manifestFiles, error) {
	entries, err := h.machine.Disk.ReadDir(h.path(manifestsDir))
	if err != nil {
		return nil, fmt.Errorf("read the static pod manifests: %w", err)
	}
	files := map[string]*manifestFile{}
	for _, entry := range entries {
		info, err := h.machine.Disk.Stat(h.path(manifestsDir, entry.Name()))
		if strings.HasPrefix(entry.Name(), ".") || err == nil && !info.Mode().IsRegular() {
			continue
		}
		f := h.manifest(entry.Name())
		if entry.Type()&fs.ModeSymlink != 0 {
			f.problem, f.blocked = fmt.Errorf("%s is a symbolic link, which a write would replace: put the file itself there", f.name), true
		}
		files[f.name] = f
	}
	found := manifestFiles{}
	for _, component := range components {
		if f := manifestOf(component, files); f != nil {
			found[component] = f
		}
	}
	return found, nil
}

func manifestOf(component v1alpha1.Component, files map[string]*manifestFile) *manifestFile {
	var claims []*manifestFile
	for _, extension := range []string{".yaml", ".yml", ".json"} {
		if f := files[string(component)+extension]; f != nil {
			claims = append(claims, f)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		f := files[name]
		if f.pod != nil && f.pod.Name == string(component) && f.pod.Namespace == metav1.NamespaceSystem && !slices.Contains(claims, f) {
			claims = append(claims, f)
		}
	}
	if len(claims) == 0 {
		return nil
	}
	f := claims[0]
	if f.problem == nil {
		if _, err := staticpod.Container(f.pod, string(component)); err != nil {
			f.problem = fmt.Errorf("%s: %w", f.name, err)
		}
	}
	if len(claims) > 1 {
		f.problem, f.blocked = fmt.Errorf("%s lies beside %s, and the kubelet may run either: move one out of %s", claims[1].name, f.name, manifestsDir), true
	}
	return f
}
