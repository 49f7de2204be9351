package manifestwriter

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

const (
	keptRevisions = 5
	revisionIndex = "revision.json"
	// revisionFiles is the folder that stands for /etc/kubernetes in a revision.
	revisionFiles = "files"
)

// Revision is a kept copy of a manifest, in revisions/<component>/<number>/ beside a revision.json.
type Revision struct {
	Version int       `json:"version"`
	File    string    `json:"file"`
	Time    time.Time `json:"time"`
	// Reason says where the content came from.
	Reason string `json:"reason"`
	// Files are the paths of the delivered files that are kept with it.
	Files []string `json:"files,omitempty"`

	// Number counts up for each component. Path is where the copy lies.
	Number int    `json:"-"`
	Path   string `json:"-"`
}

func (h *Host) revisionsDir(component v1alpha1.Component) string {
	return h.path(stateDir, "revisions", string(component))
}

// Revisions returns a component's kept manifests, oldest first.
func (h *Host) Revisions(component v1alpha1.Component) ([]Revision, error) {
	entries, err := h.machine.Disk.ReadDir(h.revisionsDir(component))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var revisions []Revision
	for _, entry := range entries {
		number, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		dir := filepath.Join(h.revisionsDir(component), entry.Name())
		// A damaged index must not stand between an administrator and the other copies, or stop a repair.
		revision := Revision{File: string(component) + ".yaml", Reason: revisionIndex + " is unreadable"}
		if data, err := h.machine.Disk.ReadFile(filepath.Join(dir, revisionIndex)); err == nil {
			if decoded, err := format.Decode[Revision](format.Revision, data); err == nil {
				revision = *decoded
			}
		}
		revision.Number, revision.Path = number, filepath.Join(dir, filepath.Base(revision.File))
		revisions = append(revisions, revision)
	}
	slices.SortFunc(revisions, func(a, b Revision) int { return a.Number - b.Number })
	return revisions, nil
}

func (h *Host) readRevision(r Revision) *manifestFile {
	f := h.readManifest(filepath.Base(r.Path), r.Path)
	f.files = effective.Contents{}
	for _, name := range r.Files {
		data, err := h.machine.Disk.ReadFile(keptFile(filepath.Dir(r.Path), name))
		if err != nil {
			f.problem = errors.Join(f.problem, err)
			continue
		}
		f.files[name] = effective.Content{Data: data}
	}
	return f
}

func keptFile(revisionDir, name string) string {
	rest, _ := staticpod.Within(kubeadm.Dir, name)
	return filepath.Join(revisionDir, revisionFiles, rest)
}

func (h *Host) keepFile(dir, name string, data []byte) error {
	if err := h.machine.Disk.MkdirAll(filepath.Dir(keptFile(dir, name)), 0o700); err != nil {
		return err
	}
	return h.writeFile(keptFile(dir, name), data)
}

func (h *Host) revision(component v1alpha1.Component, number int) (*manifestFile, error) {
	revisions, err := h.Revisions(component)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(revisions, func(r Revision) bool { return r.Number == number })
	if at < 0 {
		return nil, fmt.Errorf("no revision %d of %s is kept: `kubeadm-operator node inspect` lists them", number, component)
	}
	f := h.readRevision(revisions[at])
	return f, f.problem
}

// keep makes f the newest revision, unless it is already.
func (h *Host) keep(component v1alpha1.Component, f *manifestFile, reason string) (Revision, error) {
	revisions, err := h.Revisions(component)
	if err != nil {
		return Revision{}, err
	}
	kept := Revision{Version: format.Revision.Version(), File: f.name, Time: h.machine.Clock.Now().UTC().Truncate(time.Second), Reason: reason, Number: 1}
	kept.Files = slices.Sorted(maps.Keys(f.files))
	if len(revisions) > 0 {
		newest := revisions[len(revisions)-1]
		if have := h.readRevision(newest); sameText(have, f) && maps.EqualFunc(have.files.Data(), f.files.Data(), bytes.Equal) {
			return newest, nil
		}
		kept.Number = newest.Number + 1
	}
	index, err := json.Marshal(kept)
	if err != nil {
		return Revision{}, err
	}
	staging, dir := filepath.Join(h.revisionsDir(component), ".new"), filepath.Join(h.revisionsDir(component), strconv.Itoa(kept.Number))
	if err := errors.Join(h.machine.Disk.RemoveAll(staging), h.machine.Disk.MkdirAll(staging, 0o700)); err != nil {
		return Revision{}, err
	}
	if err := h.writeFile(filepath.Join(staging, f.name), f.data); err != nil {
		return Revision{}, err
	}
	for _, name := range kept.Files {
		if err := h.keepFile(staging, name, f.files[name].Data); err != nil {
			return Revision{}, err
		}
	}
	if err := h.writeFile(filepath.Join(staging, revisionIndex), index); err != nil {
		return Revision{}, err
	}
	if err := h.rename(staging, dir); err != nil {
		return Revision{}, err
	}
	kept.Path = filepath.Join(dir, f.name)
	return kept, nil
}

// prune drops the oldest revisions. It waits for the end of a transaction, which may be restoring one of them.
func (h *Host) prune(component v1alpha1.Component) {
	revisions, _ := h.Revisions(component) // whatever fails here, the next transaction tries again
	for _, old := range revisions[:max(0, len(revisions)-keptRevisions)] {
		_ = h.machine.Disk.RemoveAll(filepath.Dir(old.Path))
	}
}

// sameText overlooks the nonce, or each rollback would push a real revision out.
func sameText(a, b *manifestFile) bool {
	if bytes.Equal(a.data, b.data) {
		return true
	}
	a, errA := a.withNonce("")
	b, errB := b.withNonce("")
	return errA == nil && errB == nil && bytes.Equal(a.data, b.data)
}
