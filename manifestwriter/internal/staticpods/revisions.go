package staticpods

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
)

const (
	keptBackups   = 5
	revisionIndex = "revision.json"
	// foundOnNode is the Reason of a backup that was made before a write. Every other backup is of a change that was kept.
	foundOnNode = "found on the node"
)

// Revision is a backup of a manifest. It is stored in revisions/<component>/<number>/, together with a revision.json.
type Revision struct {
	Version int       `json:"version"`
	File    string    `json:"file"`
	Time    time.Time `json:"time"`
	// Reason says where the content came from.
	Reason string `json:"reason"`
	// Files are the paths of the delivered files that are part of the backup.
	Files []string `json:"files,omitempty"`

	// Number counts up for each component. Path is the path of the saved manifest on the disk.
	Number int    `json:"-"`
	Path   string `json:"-"`
}

func revisionsDir(component v1alpha1.Component) string {
	return path.Join(local.StateDir, "revisions", string(component))
}

func revisionDir(component v1alpha1.Component, number int) string {
	return path.Join(revisionsDir(component), strconv.Itoa(number))
}

// Revisions returns the backups of a component's manifest, oldest first.
func Revisions(n *local.Node, component v1alpha1.Component) ([]Revision, error) {
	entries, err := n.Disk.ReadDir(n.Path(revisionsDir(component)))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var revisions []Revision
	for _, entry := range entries {
		number, err := strconv.Atoi(entry.Name())
		if err != nil || strconv.Itoa(number) != entry.Name() {
			continue
		}
		dir := revisionDir(component, number)
		// A damaged revision.json must not hide the other backups from an administrator, or prevent a repair.
		revision := Revision{File: string(component) + ".yaml", Reason: revisionIndex + " is unreadable"}
		if data, err := n.Disk.ReadFile(n.Path(dir, revisionIndex)); err == nil {
			if decoded, err := format.Decode[Revision](format.Revision, data); err == nil {
				revision = *decoded
			}
		}
		revision.Number = number
		revision.Path = n.Path(dir, path.Base(revision.File))
		revisions = append(revisions, revision)
	}
	slices.SortFunc(revisions, func(a, b Revision) int { return a.Number - b.Number })
	return revisions, nil
}

// loadBackup returns the manifest of a backup, with its delivered files.
func loadBackup(n *local.Node, component v1alpha1.Component, r Revision) *local.Manifest {
	dir := revisionDir(component, r.Number)
	m := n.ReadManifest(path.Join(dir, path.Base(r.File)))
	m.Files = effective.Contents{}
	for _, name := range r.Files {
		data, err := n.Disk.ReadFile(n.Path(local.BackupPath(dir, name)))
		if err != nil {
			m.Problem = errors.Join(m.Problem, err)
			continue
		}
		m.Files[name] = effective.Content{Data: data}
	}
	return m
}

func readBackup(n *local.Node, component v1alpha1.Component, number int) (*local.Manifest, error) {
	revisions, err := Revisions(n, component)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(revisions, func(r Revision) bool { return r.Number == number })
	if at < 0 {
		return nil, fmt.Errorf("there is no backup %d of %s. To list the backups, run `ls %s` on the node",
			number, component, revisionsDir(component))
	}
	m := loadBackup(n, component, revisions[at])
	return m, m.Problem
}

// NewestBackup returns a component's newest backup with its files, or nil. written is true if a writer has written and kept it.
func NewestBackup(n *local.Node, component v1alpha1.Component) (m *local.Manifest, written bool) {
	revisions, _ := Revisions(n, component) // Backups that cannot be listed count as none.
	if len(revisions) == 0 {
		return nil, false
	}
	newest := revisions[len(revisions)-1]
	m = loadBackup(n, component, newest)
	return m, m.Problem == nil && newest.Reason != foundOnNode
}

// BackUp saves a manifest that is about to be replaced or removed, and returns the number of the backup.
func BackUp(n *local.Node, component v1alpha1.Component, current *local.Manifest) (int, error) {
	number, err := saveBackup(n, component, current, foundOnNode)
	if err != nil {
		return 0, fmt.Errorf("back up %s: %w", current.Name, err)
	}
	return number, nil
}

// saveBackup saves a manifest as the newest backup and returns the backup's number. If the newest backup already has the same
// content, it is reused. The nonce is ignored in that comparison, or each rollback would push out a useful backup.
func saveBackup(n *local.Node, component v1alpha1.Component, m *local.Manifest, reason string) (int, error) {
	revisions, err := Revisions(n, component)
	if err != nil {
		return 0, err
	}
	number := 1
	if len(revisions) > 0 {
		newest := revisions[len(revisions)-1]
		if have := loadBackup(n, component, newest); have.SameText(m) && maps.EqualFunc(have.Files.Data(), m.Files.Data(), bytes.Equal) {
			n.Sync(revisionsDir(component)) // The writer that saved the backup may have been killed before it synced.
			return newest.Number, nil
		}
		number = newest.Number + 1
	}
	staging := path.Join(revisionsDir(component), ".new")
	if err := writeBackup(n, staging, m, reason); err != nil {
		return 0, err
	}
	return number, n.Rename(staging, revisionDir(component, number))
}

func writeBackup(n *local.Node, dir string, m *local.Manifest, reason string) error {
	revision := Revision{
		Version: format.Revision.Version(), File: m.Name, Time: n.Clock.Now().UTC().Truncate(time.Second), Reason: reason,
		Files: slices.Sorted(maps.Keys(m.Files)),
	}
	index, err := json.Marshal(revision)
	if err != nil {
		return err
	}
	if err := errors.Join(n.RemoveAll(dir), n.MakeDir(dir)); err != nil {
		return err
	}
	if err := n.WriteFile(path.Join(dir, m.Name), m.Data); err != nil {
		return err
	}
	for _, name := range revision.Files {
		if err := n.WriteBackup(dir, name, m.Files[name].Data); err != nil {
			return err
		}
	}
	return n.WriteFile(path.Join(dir, revisionIndex), index)
}

// Prune removes the oldest backups, except for one that a running trial would roll back to. Call it only at the end of a change,
// because the change may be restoring one of them. It ignores errors, because the next change tries again.
func Prune(n *local.Node, j *transaction.Journal, component v1alpha1.Component) {
	revisions, _ := Revisions(n, component)
	for _, old := range revisions[:max(0, len(revisions)-keptBackups)] {
		if trial := j.RunningTrial(component); trial == nil || trial.Previous != old.Number {
			_ = n.RemoveAll(revisionDir(component, old.Number))
		}
	}
}

// DeleteBackups deletes the backups of a component whose Pod could no longer work.
func DeleteBackups(n *local.Node, component v1alpha1.Component, isObsolete func(*corev1.Pod) bool) error {
	revisions, err := Revisions(n, component)
	for _, revision := range revisions {
		if m := loadBackup(n, component, revision); m.Pod != nil && isObsolete(m.Pod) {
			err = errors.Join(err, n.RemoveAll(revisionDir(component, revision.Number)))
		}
	}
	return err
}
