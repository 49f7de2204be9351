package etcdrestore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/backups"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
)

// These are inside etcd's data directory, because that may be a mount, and a rename cannot leave a mount.
const (
	memberDir = "member"
	// oldDataDir keeps the data from before the last restore.
	oldDataDir   = "member.before-restore"
	stagingDir   = "restore.tmp"
	stagedCopy   = stagingDir + "/etcd.db"
	stagedData   = stagingDir + "/data"
	stagedMember = stagedData + "/" + memberDir
)

func (r *run) inDataDir(name string) string { return path.Join(r.DataDir, name) }

// prepare makes the new data directory while the old cluster still runs, so that nothing is stopped if the backup is bad.
func (r *run) prepare(ctx context.Context) (phase, error) {
	n := r.node
	if err := errors.Join(r.removeStagedData(), n.Disk.MkdirAll(n.Path(r.inDataDir(stagingDir)), 0o700)); err != nil {
		return "", err
	}
	saved, err := r.copyDatabase()
	if err != nil {
		return "", err
	}
	revision, err := n.EtcdFiles.Check(n.Path(r.inDataDir(stagedCopy)))
	if err != nil {
		return "", fmt.Errorf("the database is not sound: %w", err)
	}
	r.Revision = startingRevision(revision, r.currentRevision(ctx), n.Clock.Now())
	err = n.EtcdFiles.Rebuild(machine.Rebuild{
		Database: n.Path(r.inDataDir(stagedCopy)), DataDir: n.Path(r.inDataDir(stagedData)),
		Member: r.Coordinator, Token: "restore-" + r.ID, Bump: r.Revision - revision,
	})
	if err != nil {
		return "", fmt.Errorf("the new data directory cannot be made: %w", err)
	}
	if err := n.Remove(r.inDataDir(stagedCopy)); err != nil {
		return "", err
	}
	syncTree(n, r.inDataDir(stagingDir))
	n.Sync(r.DataDir)
	n.Sync(path.Dir(r.DataDir))
	return stopping, r.planBeforeStopping(ctx, saved)
}

// copyDatabase copies the database to restore into the staging directory. It returns the backup's manifests, if there is a backup.
func (r *run) copyDatabase() (local.Manifests, error) {
	if r.Backup == "" {
		return nil, copyOwnDatabase(r.node, r.DataDir, stagedCopy)
	}
	archive, _, err := backups.Unpack(r.node, r.Backup, r.inDataDir(stagedCopy))
	if err != nil {
		return nil, err
	}
	if archive.Digest != r.Digest {
		return nil, fmt.Errorf("backup %s has changed since it was checked", r.Backup)
	}
	return r.adopt(archive)
}

// adopt takes from a backup what the restore needs besides the data.
func (r *run) adopt(archive *backup.Archive) (local.Manifests, error) {
	saved, err := backups.Manifests(archive)
	if err != nil {
		return nil, err
	}
	r.Namespace = archive.Namespace
	r.Needs, err = needsOf(archive, saved)
	if err != nil {
		return nil, err
	}
	if current, _ := r.node.Scan(); r.ByHand && current[etcd] == nil {
		return saved, installMissingFiles(r.node, archive)
	}
	return saved, nil
}

// copyOwnDatabase gives a consistent copy only if the member is stopped or has no quorum, so that it writes nothing.
func copyOwnDatabase(n *local.Node, dataDir, to string) error {
	database := path.Join(dataDir, local.DatabaseFile)
	before, err := n.Disk.Stat(n.Path(database))
	if err != nil {
		return err
	}
	err = n.ReadLarge(database, func(original io.Reader, _ int64) error {
		return n.WriteLarge(path.Join(dataDir, to), func(file io.WriteSeeker) error {
			_, err := io.Copy(file, original)
			return err
		})
	})
	if after, errStat := n.Disk.Stat(n.Path(database)); errStat != nil || !after.ModTime().Equal(before.ModTime()) {
		return errors.New("etcd has written to its database while that was being copied. If the quorum is really lost, try again")
	}
	return err
}

// currentRevision returns the revision of the old cluster, or 0 if it cannot be asked.
func (r *run) currentRevision(ctx context.Context) int64 {
	member, err := r.member()
	if err != nil || !etcdIsRunning(r.node) {
		return 0
	}
	revision, _ := r.node.Etcd.Revision(ctx, member)
	return revision
}

// startingRevision returns a revision above any that a client may have seen.
//
// Adding a fixed number to the backup's revision is not enough, because a second restore of the same backup would then reuse
// revisions. The old cluster's revision is not always known either. So the revision is at least the number of microseconds since
// 2020, which grows faster than any cluster writes. The other two terms cover a clock that is wrong.
func startingRevision(inBackup, current int64, now time.Time) int64 {
	const unknownWrites, writesUntilTheStop = 1e9, 1e7
	byClock := now.Sub(time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)).Microseconds()
	if current == 0 {
		return max(byClock, inBackup+unknownWrites)
	}
	return max(byClock, max(inBackup, current)+writesUntilTheStop)
}

func syncTree(n *local.Node, name string) {
	entries, _ := n.Disk.ReadDir(n.Path(name)) // A file has no entries.
	for _, entry := range entries {
		syncTree(n, path.Join(name, entry.Name()))
	}
	n.Sync(name)
}

// makeWayForOldData deletes the data that an earlier restore has set aside. After that, whatever is in oldDataDir belongs to this
// restore.
func (r *run) makeWayForOldData() error {
	r.HadData = r.node.Exists(r.inDataDir(memberDir))
	if !r.HadData {
		return nil
	}
	return r.node.RemoveAll(r.inDataDir(oldDataDir))
}

// swap finds out from the directories how far an earlier run has got.
func (r *run) swap(context.Context) (phase, error) {
	if !r.node.Exists(r.inDataDir(stagedMember)) {
		r.node.Sync(r.DataDir)
		return verifying, nil
	}
	if r.node.Exists(r.inDataDir(memberDir)) {
		if err := r.move(memberDir, oldDataDir); err != nil {
			return "", err
		}
	}
	return verifying, r.move(stagedMember, memberDir)
}

// swapBack stops the restored etcd, and reverses as much of swap or setAside as has happened.
func (r *run) swapBack(ctx context.Context) (phase, error) {
	if err := r.stopControlPlane(ctx); err != nil {
		return "", err
	}
	var err error
	switch {
	case r.Coordinates && !r.node.Exists(r.inDataDir(stagedMember)):
		err = r.move(memberDir, stagedMember)
	case !r.Coordinates && (!r.HadData || r.node.Exists(r.inDataDir(oldDataDir))):
		err = r.node.RemoveAll(r.inDataDir(memberDir))
	}
	if err != nil {
		return "", err
	}
	if r.HadData && !r.node.Exists(r.inDataDir(memberDir)) {
		return resuming, r.move(oldDataDir, memberDir)
	}
	r.node.Sync(r.DataDir)
	return resuming, nil
}

// setAside empties a follower's data directory.
func (r *run) setAside(context.Context) (phase, error) {
	if !r.node.Exists(r.inDataDir(memberDir)) {
		r.node.Sync(r.DataDir)
		return joining, nil
	}
	if err := r.node.RemoveAll(r.inDataDir(oldDataDir)); err != nil {
		return "", err
	}
	return joining, r.move(memberDir, oldDataDir)
}

// move syncs both directories, so that after a power cut the data is neither in both places nor in none.
func (r *run) move(from, to string) error {
	if err := r.node.Rename(r.inDataDir(from), r.inDataDir(to)); err != nil {
		return err
	}
	r.node.Sync(path.Dir(r.inDataDir(from)))
	return nil
}

func (r *run) removeStagedData() error {
	if r.DataDir == "" {
		return nil
	}
	return r.node.RemoveAll(r.inDataDir(stagingDir))
}

// checkRoom refuses a disk that cannot hold the restored data beside the old data.
func checkRoom(n *local.Node, dataDir string, backupBytes int64, coordinates bool) error {
	needed := backups.RoomToRebuild(backupBytes)
	if !coordinates {
		needed -= backupBytes // A follower gets the database from the coordinator, and makes no copy.
	}
	for !n.Exists(dataDir) && dataDir != "/" {
		dataDir = path.Dir(dataDir)
	}
	return n.CheckRoom(dataDir, needed, "the restored data")
}
