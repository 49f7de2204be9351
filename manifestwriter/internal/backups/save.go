package backups

import (
	"context"
	"fmt"
	"io"
	"path"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/etcd"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// saveLimit is how long a snapshot may keep other writers waiting. It allows 8 GiB, etcd's advised limit, at 10 MiB a second.
const saveLimit = 15 * time.Minute

// draft is a backup that lacks only its snapshot.
type draft struct {
	*backup.Archive
	member        *corev1.Container
	databaseBytes int64
}

// prepare collects everything but the snapshot, if the disk has room for the backup.
func prepare(ctx context.Context, n *local.Node, request *plan.BackupRequest) (*draft, error) {
	member, err := etcd.Member(n)
	if err != nil {
		return nil, err
	}
	size, err := n.Etcd.Size(ctx, member)
	if err != nil {
		return nil, err
	}
	if err := n.CheckRoom(kubeadm.Dir, size, "a backup"); err != nil {
		return nil, err
	}
	manifests, err := n.Scan()
	if err != nil {
		return nil, err
	}
	now := n.Clock.Now().UTC().Truncate(time.Second)
	archive := &backup.Archive{Contents: backup.Contents{
		Name: backup.Name(now, request.Suffix), Cluster: request.Cluster, Namespace: request.Namespace, Node: request.Node, Time: now,
		Images: map[v1alpha1.Component]string{}, Manifests: map[v1alpha1.Component]string{},
	}}
	for _, component := range v1alpha1.Components() {
		m := manifests[component]
		if m == nil || m.Pod == nil {
			return nil, fmt.Errorf("%s has no manifest that can be read, so a backup from this node could not rebuild the control plane", component)
		}
		archive.Images[component] = staticpod.Image(m.Pod, string(component))
		archive.Manifests[component] = path.Join(local.ManifestsDir, m.Name)
	}
	if err := collectFiles(n, manifests, archive); err != nil {
		return nil, err
	}
	members, err := n.Etcd.Members(ctx, member)
	if err != nil {
		return nil, fmt.Errorf("list etcd's members: %w", err)
	}
	for _, m := range members {
		archive.Members = append(archive.Members, m.Peer)
	}
	archive.Revision, err = n.Etcd.Revision(ctx, member)
	return &draft{archive, member, size}, err
}

// DescribeSave checks whether a backup could be saved and then verified, and says what Save would do.
func DescribeSave(ctx context.Context, n *local.Node, request plan.Request) (string, error) {
	d, err := prepare(ctx, n, request.Backup)
	if err != nil {
		return "", err
	}
	// The verification's scratch directory is on the kubelet's disk, which may also be the one that holds the backup.
	if err := n.CheckRoom(kubelet.Dir, d.databaseBytes+RoomToRebuild(d.databaseBytes), "a backup with its verification"); err != nil {
		return "", err
	}
	return fmt.Sprintf("would save a backup of %d MiB in %s", d.databaseBytes>>20, plan.BackupsDir), nil
}

// Save saves a new backup. It deletes no older one, because the new one has not been verified yet.
func Save(ctx context.Context, n *local.Node, _ *transaction.Journal, request plan.Request) (plan.Result, error) {
	removeUnfinished(n, saving, 0)
	removeUnfinished(n, fetching, 24*time.Hour)
	ctx, cancel := context.WithTimeout(ctx, saveLimit)
	defer cancel()
	described, err := save(ctx, n, request.Backup)
	if err != nil {
		return transaction.Refused(request.ID, err), nil
	}
	return succeeded(request.ID, &described, "saved backup %s (%d MiB)", described.Name, described.Size>>20), nil
}

func save(ctx context.Context, n *local.Node, request *plan.BackupRequest) (described v1alpha1.CommandBackup, _ error) {
	// Two backups in the same second would get the same name.
	n.Poll(ctx, time.Minute, func() bool { return !n.Exists(archivePath(backup.Name(n.Clock.Now(), request.Suffix))) })
	d, err := prepare(ctx, n, request)
	if err != nil {
		return described, err
	}
	if err := n.MakeDir(plan.BackupsDir); err != nil {
		return described, err
	}
	unfinished := archivePath(d.Name) + saving
	defer func() { _ = n.Remove(unfinished) }() // If it stays, the next backup removes it.
	var size int64
	err = n.WriteLarge(unfinished, func(file io.WriteSeeker) (err error) {
		if err := d.Write(file, func(to io.Writer) error { return n.Etcd.Snapshot(ctx, d.member, to) }); err != nil {
			return err
		}
		size, err = file.Seek(0, io.SeekCurrent)
		return err
	})
	if err != nil {
		return described, fmt.Errorf("save %s: %w", archivePath(d.Name), err)
	}
	described = describe(d.Archive, size)
	if err := n.Rename(unfinished, archivePath(d.Name)); err != nil {
		return described, err
	}
	return described, writeRecord(n, described)
}
