package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

const (
	snapshotsDir = local.StateDir + "/snapshots"
	snapshotName = "etcd-20060102T150405Z.db"
	// snapshotGlob does not match a snapshot that somebody has renamed in order to keep it.
	snapshotGlob = "etcd-????????T??????Z.db"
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

// DescribeSnapshot makes the checks of Snapshot and says what it would do.
func DescribeSnapshot(ctx context.Context, n *local.Node, _ plan.Request) (string, error) {
	_, size, err := checkSnapshot(ctx, n)
	return fmt.Sprintf("would save %d MiB in %s", size>>20, snapshotsDir), err
}

// Snapshot saves the member's data on the node. It removes the oldest snapshots only after that.
func Snapshot(ctx context.Context, n *local.Node, _ *transaction.Journal, request plan.Request) (plan.Result, error) {
	for _, name := range snapshots(n, snapshotGlob+".part") {
		_ = n.Remove(name) // A writer that was killed has left it. If it stays, it only takes space.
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
	if err := n.Etcd.Snapshot(ctx, member, n.Path(name)); err != nil {
		return transaction.Refused(request.ID, fmt.Errorf("save %s: %w", name, err)), nil
	}
	n.Sync(snapshotsDir)
	// The new snapshot is kept even if the clock has gone back.
	older := slices.DeleteFunc(snapshots(n, snapshotGlob), func(other string) bool { return other == name })
	keep := max(1, int(request.Command.SnapshotEtcd.Keep))
	for _, old := range older[:max(0, len(older)+1-keep)] {
		_ = n.Remove(old) // The next snapshot tries again.
	}
	return plan.NewResult(request.ID, v1alpha1.OutcomeApplied, fmt.Sprintf("saved %s (%d MiB)", name, size>>20)), nil
}

// checkSnapshot returns the node's member and the size of its data, if the disk has room for a snapshot.
func checkSnapshot(ctx context.Context, n *local.Node) (member *corev1.Container, size int64, err error) {
	manifests, err := n.Scan()
	if err != nil {
		return nil, 0, err
	}
	pod := manifests.Pods()[v1alpha1.ComponentEtcd]
	if pod == nil {
		return nil, 0, errors.New("this node has no readable manifest of etcd, and an external etcd is never touched")
	}
	member, err = staticpod.Container(pod, string(v1alpha1.ComponentEtcd))
	if err != nil {
		return nil, 0, err
	}
	size, err = n.Etcd.Size(ctx, member)
	if err != nil {
		return nil, 0, err
	}
	free, total, err := n.Disk.Space(n.Path(kubeadm.Dir))
	if err != nil {
		return nil, 0, err
	}
	// By default the kubelet evicts pods once less than a tenth is free, and etcd may share the disk.
	if free-size < total/10 {
		return nil, 0, fmt.Errorf("a snapshot of %d MiB would leave less than a tenth of the disk under %s free, which has %d of %d MiB left", size>>20, kubeadm.Dir, free>>20, total>>20)
	}
	return member, size, nil
}
