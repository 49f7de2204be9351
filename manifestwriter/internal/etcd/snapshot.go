package etcd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const (
	snapshotsDir = local.StateDir + "/snapshots"
	snapshotName = "etcd-20060102T150405Z.db"
	// snapshotGlob does not match a snapshot that somebody has renamed in order to keep it.
	snapshotGlob = "etcd-????????T??????Z.db"
	// unverified is the suffix of a snapshot's name until its hash has been verified.
	unverified = ".part"
)

// snapshots returns the paths of the files in the snapshots directory that match a pattern, oldest first.
func snapshots(n *local.Node, pattern string) (found []string) {
	entries, _ := n.Disk.ReadDir(n.Path(snapshotsDir)) // The directory exists only after the first snapshot.
	for _, entry := range entries {
		if matches, _ := path.Match(pattern, entry.Name()); matches {
			found = append(found, path.Join(snapshotsDir, entry.Name()))
		}
	}
	return found
}

// DescribeSnapshot checks whether Snapshot could run, and says what it would do.
func DescribeSnapshot(ctx context.Context, n *local.Node, _ plan.Request) (string, error) {
	_, size, err := checkSnapshot(ctx, n)
	return fmt.Sprintf("would save %d MiB in %s", size>>20, snapshotsDir), err
}

// Snapshot saves the member's data on the node. It removes the oldest snapshots only after it has verified the new one.
func Snapshot(ctx context.Context, n *local.Node, _ *transaction.Journal, request plan.Request) (plan.Result, error) {
	for _, name := range snapshots(n, snapshotGlob+unverified+"*") {
		_ = n.Remove(name) // A killed writer left this file. If it cannot be removed, it only wastes space.
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(request.Wait.Timeout.Duration, 5*time.Minute))
	defer cancel()
	member, size, err := checkSnapshot(ctx, n)
	if err == nil {
		err = n.MakeDir(snapshotsDir)
	}
	if err != nil {
		return transaction.Refused(request.ID, err), nil
	}
	name := path.Join(snapshotsDir, n.Clock.Now().UTC().Format(snapshotName))
	if err := save(ctx, n, member, name); err != nil {
		return transaction.Refused(request.ID, fmt.Errorf("save %s: %w", name, err)), nil
	}
	// The new snapshot is kept even if the clock has gone back.
	older := slices.DeleteFunc(snapshots(n, snapshotGlob), func(other string) bool { return other == name })
	keep := max(1, int(request.Command.SnapshotEtcd.Keep))
	for _, old := range older[:max(0, len(older)+1-keep)] {
		_ = n.Remove(old) // The next snapshot tries again.
	}
	return plan.NewResult(request.ID, v1alpha1.OutcomeApplied, fmt.Sprintf("saved %s (%d MiB)", name, size>>20)), nil
}

func save(ctx context.Context, n *local.Node, member *corev1.Container, name string) error {
	defer func() { _ = n.Remove(name + unverified) }() // If it stays, the next snapshot removes it.
	hash := backup.NewSnapshotHash()
	err := n.WriteLarge(name+unverified, func(file io.WriteSeeker) error {
		return n.Etcd.Snapshot(ctx, member, io.MultiWriter(file, hash))
	})
	if err != nil {
		return err
	}
	if _, err := hash.Finish(); err != nil {
		return fmt.Errorf("%w, so it was deleted and the older snapshots were kept", err)
	}
	return n.Rename(name+unverified, name)
}

// checkSnapshot returns the node's member and the size of its data, if the disk has room for a snapshot.
func checkSnapshot(ctx context.Context, n *local.Node) (member *corev1.Container, size int64, err error) {
	member, err = Member(n)
	if err != nil {
		return nil, 0, err
	}
	size, err = n.Etcd.Size(ctx, member)
	if err != nil {
		return nil, 0, err
	}
	return member, size, n.CheckRoom(kubeadm.Dir, size, "a snapshot")
}
