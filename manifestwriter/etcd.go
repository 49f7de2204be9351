package manifestwriter

import (
	"context"
	"io"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/backups"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/etcdrestore"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// StageVerification is the first container's part in the verification of a backup of etcd.
func (h *Host) StageVerification(request plan.Request) error {
	return backups.StageVerification(h.node, request)
}

// FinishVerification is the last container's part in the verification of a backup of etcd. readSecrets is rehearsal.ReadSecrets,
// except in the simulator.
func (h *Host) FinishVerification(ctx context.Context, readSecrets backups.ReadSecrets) (plan.Result, error) {
	return backups.FinishVerification(ctx, h.node, readSecrets)
}

// EtcdBackups returns the node's backups of etcd, oldest first.
func (h *Host) EtcdBackups() []v1alpha1.Backup { return backups.List(h.node) }

// StreamEtcdBackup calls use with the plain archive of one of the node's backups of etcd, and its size.
func (h *Host) StreamEtcdBackup(name string, use func(plain io.Reader, size int64) error) error {
	return backups.Stream(h.node, name, use)
}

// ImportEtcdBackup adds a plain archive of about that size to the node's backups, and returns its name. It refuses a backup that
// is damaged, or whose CA is not the node's.
func (h *Host) ImportEtcdBackup(plain io.Reader, size int64) (name string, _ error) {
	described, err := backups.Import(h.node, plain, size, func(archive *backup.Archive) error {
		return backups.CheckOrigin(h.node, archive, "")
	})
	return described.Name, err
}

// EtcdRestore is a restore of etcd that somebody asks for on a node, and EtcdRestorePlan is one that has been checked.
type (
	EtcdRestore     = etcdrestore.ByHand
	EtcdRestorePlan = etcdrestore.Attempt
)

// PlanEtcdRestore checks a restore that this node would coordinate. It stops nothing.
func (h *Host) PlanEtcdRestore(ctx context.Context, restore EtcdRestore) (*EtcdRestorePlan, error) {
	return restore.Plan(ctx, h.node)
}

// PlanToFollowEtcdRestore checks that this node could take part in a restore that the node at another address coordinates.
func (h *Host) PlanToFollowEtcdRestore(coordinator string) (*EtcdRestorePlan, error) {
	return etcdrestore.Following(h.node, coordinator)
}

// BeginEtcdRestore stores a restore in the node's journal. RunEtcdRestore then carries it out.
func (h *Host) BeginEtcdRestore(ctx context.Context, planned *EtcdRestorePlan) error {
	return etcdrestore.Begin(ctx, h.node, planned)
}

// RunEtcdRestore is what the restore pod runs. It continues the node's restore of etcd from its journal, and returns the
// restore's record, or nil if none was in progress. After an error, call it again.
func (h *Host) RunEtcdRestore(ctx context.Context) (*plan.Restore, error) {
	return etcdrestore.Run(ctx, h.node)
}

// UndoEtcdRestore makes the node's restore stop waiting for the other nodes, and return to the old data if it still can.
func (h *Host) UndoEtcdRestore() error { return etcdrestore.AskToUndo(h.node) }

// EtcdRestoreInProgress describes the restore of etcd that has not finished on the node, or returns "".
func (h *Host) EtcdRestoreInProgress() string {
	description, _ := etcdrestore.InProgress(h.node)
	return description
}

// AwaitAPIServer reports whether the node's API server becomes ready within the limit.
func (h *Host) AwaitAPIServer(ctx context.Context, limit time.Duration) bool {
	return etcdrestore.AwaitAPIServer(ctx, h.node, limit)
}
