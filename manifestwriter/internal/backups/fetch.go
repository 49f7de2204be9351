package backups

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup/store"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// Fetch makes sure that the node has an intact copy of one of this cluster's backups, and describes it. It downloads the backup
// if the request has a store.
func Fetch(ctx context.Context, n *local.Node, request plan.Request) plan.Result {
	described, err := fetch(ctx, n, request.Backup)
	if err != nil {
		return transaction.Refused(request.ID, err)
	}
	return succeeded(request.ID, &described, "backup %s is on the node, and matches its digest", described.Name)
}

func fetch(ctx context.Context, n *local.Node, request *plan.BackupRequest) (described v1alpha1.CommandBackup, _ error) {
	if request.Store == nil {
		archive, described, err := Open(n, request.Name, io.Discard)
		if err != nil {
			return described, err
		}
		return described, CheckOrigin(n, archive, request.Cluster)
	}
	identities, err := backup.ParseIdentities(request.Identity)
	if err != nil {
		return described, fmt.Errorf("read the Secret with the private key: %w", err)
	}
	source, err := store.Open(*request.Store, request.Cluster)
	if err != nil {
		return described, err
	}
	encrypted, size, err := source.Get(ctx, request.Name)
	if err != nil {
		return described, err
	}
	defer func() { _ = encrypted.Close() }()
	plain, err := backup.Decrypt(encrypted, identities)
	if err == nil {
		described, err = Import(n, plain, size, func(archive *backup.Archive) error {
			return errors.Join(checkName(archive, request.Name), CheckOrigin(n, archive, request.Cluster))
		})
	}
	if err != nil {
		return described, fmt.Errorf("fetch %s from %s: %w", request.Name, source, err)
	}
	return described, nil
}

// Import adds a plain archive of about that size to the node's backups, if it is intact and accept returns nil.
func Import(n *local.Node, plain io.Reader, size int64, accept func(*backup.Archive) error) (described v1alpha1.CommandBackup, _ error) {
	if err := n.MakeDir(plan.BackupsDir); err != nil {
		return described, err
	}
	if err := n.CheckRoom(plan.BackupsDir, size, "the backup"); err != nil {
		return described, err
	}
	unfinished := path.Join(plan.BackupsDir, rand.Text()+fetching)
	defer func() { _ = n.Remove(unfinished) }() // If it stays, a later backup removes it.
	err := n.WriteLarge(unfinished, func(file io.WriteSeeker) error {
		archive, err := backup.Read(io.TeeReader(plain, file), io.Discard)
		if err != nil {
			return err
		}
		written, err := file.Seek(0, io.SeekCurrent)
		described = describe(archive, written)
		return errors.Join(err, accept(archive))
	})
	if err != nil {
		return described, err
	}
	if err := n.Rename(unfinished, archivePath(described.Name)); err != nil || readRecord(n, described.Name).Digest == described.Digest {
		return described, err
	}
	return described, writeRecord(n, described)
}
