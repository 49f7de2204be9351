// Package backup defines a backup of etcd: its name, its archive, its encryption, its schedule, and which backups are deleted.
// It touches no disk and no network. docs/backups.md describes the format for users.
package backup

import (
	"regexp"
	"slices"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// A backup's name ends with one of these if it was not taken on the schedule or at the user's request.
const (
	BeforeUpgrade = "-before-upgrade"
	BeforeRestore = "-before-restore"
)

// The extensions of a backup's files. A node has the plain archive, and a store has the encrypted one. Both have the Record.
const (
	PlainExtension     = ".tar"
	EncryptedExtension = ".tar.age"
	RecordExtension    = ".json"
)

const nameLayout = "etcd-20060102-150405"

var namePattern = regexp.MustCompile(`^etcd-[0-9]{8}-[0-9]{6}(` + BeforeUpgrade + `|` + BeforeRestore + `)?$`)

// Name returns the name of a backup that is taken at a moment. Names sort by time.
func Name(at time.Time, suffix string) string { return at.UTC().Format(nameLayout) + suffix }

// TimeOf returns the time in a backup's name. It returns false if the text is not the name of a backup.
func TimeOf(name string) (time.Time, bool) {
	if !namePattern.MatchString(name) {
		return time.Time{}, false
	}
	at, err := time.Parse(nameLayout, name[:len(nameLayout)])
	return at, err == nil
}

// SuffixOf returns the end of a name that says why the backup was taken. It is empty for an ordinary backup.
func SuffixOf(name string) string { return name[min(len(name), len(nameLayout)):] }

// Record is the small file beside a backup. It holds no secret.
type Record struct {
	Version int `json:"version"`
	v1alpha1.CommandBackup
	// StoredSHA256 is the SHA-256 of the encrypted file. It is set only in a store.
	StoredSHA256 string `json:"storedSHA256,omitempty"`
}

// leastKept is how many backups with a suffix are kept however low keep is. Each hop of an upgrade takes one, and the user may
// need several restores to find the right backup.
var leastKept = map[string]int{BeforeUpgrade: 10, BeforeRestore: 5}

// Surplus returns the names of the backups that may be deleted, or none if keep is zero. Each suffix is counted separately, so
// that scheduled backups never push out the way back from an upgrade. Only verified backups can push out a verified one.
func Surplus(all []v1alpha1.Backup, keep int) (names []string) {
	if keep == 0 {
		return nil
	}
	for _, b := range all {
		newer := 0
		for _, other := range all {
			if other.Name > b.Name && SuffixOf(other.Name) == SuffixOf(b.Name) && (other.Verified || !b.Verified) {
				newer++
			}
		}
		if newer >= max(keep, leastKept[SuffixOf(b.Name)]) {
			names = append(names, b.Name)
		}
	}
	return names
}

// ToUpload returns the verified backups of a node that the store lacks, except those that it would not keep anyway.
func ToUpload(local, stored []v1alpha1.Backup, keep int) []v1alpha1.Backup {
	missing := slices.DeleteFunc(slices.Clone(local), func(b v1alpha1.Backup) bool {
		return !b.Verified || slices.ContainsFunc(stored, func(other v1alpha1.Backup) bool { return other.Name == b.Name })
	})
	surplus := Surplus(slices.Concat(stored, missing), keep)
	return slices.DeleteFunc(missing, func(b v1alpha1.Backup) bool { return slices.Contains(surplus, b.Name) })
}
