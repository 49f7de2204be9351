// Package backups saves, verifies, uploads and fetches a node's backups of etcd.
//
// A backup is plan.BackupsDir/<name>.tar, with a record beside it. It is not encrypted there, because the same disk holds the
// same keys and the same data. Only saving needs the node's lock. Every other step replaces whole files, and can be repeated.
package backups

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// An archive has one of these extensions until it is complete.
const (
	saving   = ".saving"
	fetching = ".fetching"
)

func archivePath(name string) string { return path.Join(plan.BackupsDir, name+backup.PlainExtension) }
func recordPath(name string) string  { return path.Join(plan.BackupsDir, name+backup.RecordExtension) }

// List returns the node's backups, oldest first. An archive without a record counts as not verified.
func List(n *local.Node) (all []v1alpha1.Backup) {
	entries, _ := n.Disk.ReadDir(n.Path(plan.BackupsDir)) // The directory exists only after the first backup.
	for _, entry := range entries {
		name, isArchive := strings.CutSuffix(entry.Name(), backup.PlainExtension)
		if _, isBackup := backup.TimeOf(name); isArchive && isBackup {
			all = append(all, readRecord(n, name).Backup)
		}
	}
	slices.SortFunc(all, func(a, b v1alpha1.Backup) int { return strings.Compare(a.Name, b.Name) })
	return all
}

func readRecord(n *local.Node, name string) backup.Record {
	data, _ := n.ReadFile(recordPath(name))
	if record, err := format.Decode[backup.Record](format.BackupRecord, data); err == nil && record.Name == name {
		return *record
	}
	taken, _ := backup.TimeOf(name)
	return backup.Record{CommandBackup: v1alpha1.CommandBackup{Backup: v1alpha1.Backup{Name: name, Time: metav1.NewTime(taken)}}}
}

func writeRecord(n *local.Node, described v1alpha1.CommandBackup) error {
	data, err := json.Marshal(backup.Record{Version: format.BackupRecord.Version(), CommandBackup: described})
	if err != nil {
		return err
	}
	return n.WriteFile(recordPath(described.Name), data)
}

// describe returns what a record says about an archive that has not been verified yet.
func describe(archive *backup.Archive, size int64) v1alpha1.CommandBackup {
	return v1alpha1.CommandBackup{Digest: archive.Digest, Images: archive.Images, Backup: v1alpha1.Backup{
		Name: archive.Name, Time: metav1.NewTime(archive.Time), Revision: archive.Revision, Size: size,
		KubernetesVersion: kubeadm.ImageVersion(archive.Images[v1alpha1.ComponentAPIServer]),
	}}
}

// Stream calls use with the plain archive of one of the node's backups, and its size.
func Stream(n *local.Node, name string, use func(io.Reader, int64) error) error {
	if _, isBackup := backup.TimeOf(name); !isBackup {
		return fmt.Errorf("%q is not the name of a backup", name)
	}
	if !n.Exists(archivePath(name)) {
		return fmt.Errorf("there is no backup %s in %s on this node", name, plan.BackupsDir)
	}
	return n.ReadLarge(archivePath(name), use)
}

// Open reads one of the node's backups, compares it with its digest, and copies its snapshot to snapshot.
func Open(n *local.Node, name string, snapshot io.Writer) (archive *backup.Archive, described v1alpha1.CommandBackup, _ error) {
	err := Stream(n, name, func(file io.Reader, size int64) (err error) {
		if archive, err = backup.Read(file, snapshot); err != nil {
			return fmt.Errorf("read %s: %w", archivePath(name), err)
		}
		described = describe(archive, size)
		return checkName(archive, name)
	})
	return archive, described, err
}

// Unpack works like Open, and saves the snapshot as a file. The file's directory must exist.
func Unpack(n *local.Node, name, snapshot string) (archive *backup.Archive, described v1alpha1.CommandBackup, _ error) {
	err := n.WriteLarge(snapshot, func(file io.WriteSeeker) (err error) {
		archive, described, err = Open(n, name, file)
		return err
	})
	return archive, described, err
}

func checkName(archive *backup.Archive, name string) error {
	if archive.Name != name {
		return fmt.Errorf("the file of backup %s holds backup %s instead, so somebody has renamed it", name, archive.Name)
	}
	return nil
}

// prune deletes the surplus backups. It spares newest even if the clock has gone back, so that its name sorts first.
func prune(n *local.Node, request *plan.BackupRequest, newest string) {
	for _, name := range backup.Surplus(List(n), request.Keep) {
		if name == newest || slices.Contains(request.Needed, name) {
			continue
		}
		if err := errors.Join(n.Remove(archivePath(name)), n.Remove(recordPath(name))); err != nil {
			n.Say("could not delete the old backup %s, so the next backup tries again: %v", name, err)
		}
	}
}

// removeUnfinished deletes the archives with that extension that killed Jobs have left, if they are at least that old.
func removeUnfinished(n *local.Node, extension string, age time.Duration) {
	entries, _ := n.Disk.ReadDir(n.Path(plan.BackupsDir))
	for _, entry := range entries {
		isOld := func(info fs.FileInfo, err error) bool {
			return err == nil && n.Clock.Since(info.ModTime()).Abs() >= age
		}
		if path.Ext(entry.Name()) == extension && isOld(entry.Info()) {
			_ = n.Remove(path.Join(plan.BackupsDir, entry.Name())) // If it stays, it only wastes space.
		}
	}
}

func succeeded(id string, described *v1alpha1.CommandBackup, text string, args ...any) plan.Result {
	result := plan.NewResult(id, v1alpha1.OutcomeApplied, fmt.Sprintf(text, args...))
	result.Backup = described
	return result
}
