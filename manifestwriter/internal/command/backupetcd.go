package command

import (
	"context"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/backups"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/etcdrestore"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// backupHandler returns the handler of a request about etcd's backups. A verification has containers of its own, and no handler.
func backupHandler(step plan.BackupStep) Handler {
	switch step {
	case plan.BackupSave:
		return Handler{DryRun: asDryRun(backups.DescribeSave), Run: backups.Save}
	case plan.BackupUpload:
		return Handler{DryRun: asDryRun(backups.DescribeUpload), RunUnlocked: backups.Upload}
	case plan.BackupFetch:
		return Handler{RunUnlocked: backups.Fetch}
	}
	return Handler{}
}

// restoreHandler returns the handler of a step of a restore.
func restoreHandler(r plan.Request) Handler {
	switch {
	case r.Restore != nil:
		return Handler{DryRun: asDryRun(etcdrestore.Check), Run: etcdrestore.Start}
	case r.Command.RestoreEtcd.Step == v1alpha1.RestoreRestartServices:
		return Handler{Run: func(ctx context.Context, n *local.Node, _ *transaction.Journal, r plan.Request) (plan.Result, error) {
			return etcdrestore.RestartServices(ctx, n, r)
		}}
	}
	return Handler{}
}
