package manifestwriter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

const (
	snapshotsDir = stateDir + "/snapshots"
	snapshotName = "etcd-20060102T150405Z.db"
	// snapshotGlob passes over a copy that somebody has renamed in order to keep it.
	snapshotGlob = "etcd-????????T??????Z.db"
)

// snapshots returns the paths of the files in the snapshots directory that match a pattern, oldest first.
func (h *Host) snapshots(pattern string) (found []string) {
	entries, _ := h.machine.Disk.ReadDir(h.path(snapshotsDir)) // The directory exists only after the first snapshot.
	for _, entry := range entries {
		if matches, _ := path.Match(pattern, entry.Name()); matches {
			found = append(found, h.path(snapshotsDir, entry.Name()))
		}
	}
	return found
}

// snapshot saves one, and only then drops the oldest.
func (h *Host) snapshot(ctx context.Context, manifests manifestFiles, request plan.Request) (message string, err error) {
	f := manifests[v1alpha1.ComponentEtcd]
	if f == nil || f.pod == nil {
		return "", errors.New("this node has no readable manifest of etcd, and an external etcd is never touched")
	}
	c, err := staticpod.Container(f.pod, string(v1alpha1.ComponentEtcd))
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(request.Wait.Timeout.Duration, 5*time.Minute))
	defer cancel()
	size, err := h.machine.Etcd.Size(ctx, c)
	if err != nil {
		return "", err
	}
	leftovers := h.snapshots(snapshotGlob + ".part") // of a writer that was killed
	for _, name := range leftovers {
		if !request.DryRun {
			_ = h.machine.Disk.Remove(name)
		}
	}
	// By default the kubelet evicts pods once less than a tenth is free, and etcd may well share the disk.
	if free, total, err := h.machine.Disk.Space(h.path(kubeadm.Dir)); err != nil {
		return "", err
	} else if free-size < total/10 {
		return "", fmt.Errorf("a snapshot of %d MiB would leave less than a tenth of the disk under %s free, which has %d of %d MiB left", size>>20, kubeadm.Dir, free>>20, total>>20)
	}
	if request.DryRun {
		return fmt.Sprintf("would save %d MiB in %s", size>>20, snapshotsDir), nil
	}
	name := path.Join(snapshotsDir, h.machine.Clock.Now().UTC().Format(snapshotName))
	if err := h.machine.Disk.MkdirAll(h.path(snapshotsDir), 0o700); err != nil {
		return "", err
	}
	if err := h.machine.Etcd.Snapshot(ctx, c, h.path(name)); err != nil {
		return "", fmt.Errorf("save %s: %w", name, err)
	}
	h.syncDir(h.path(snapshotsDir))
	older := h.snapshots(snapshotGlob)
	older = slices.DeleteFunc(older, func(other string) bool { return other == h.path(name) }) // whatever the clock has done
	for _, old := range older[:max(0, len(older)+1-max(1, int(request.Command.SnapshotEtcd.Keep)))] {
		_ = h.machine.Disk.Remove(old) // the next one tries again
	}
	return fmt.Sprintf("saved %s (%d MiB)", name, size>>20), nil
}
