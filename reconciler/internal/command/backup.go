package command

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup/settings"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/clusterconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
)

func always(v1alpha1.CommandStatus) bool             { return true }
func afterSaving(status v1alpha1.CommandStatus) bool { return status.Backup != nil }

// backupEtcd takes two Jobs. The first saves the backup. It is a writer, so that no manifest or key changes meanwhile. The second
// verifies the backup, which takes longer and keeps nothing else waiting.
func (s *Step) backupEtcd(_ context.Context, node *corev1.Node) error {
	switch {
	case s.HasExternalEtcd():
		s.Fail("%v", clusterconfiguration.ErrExternalEtcd)
	case s.Status.Backup != nil:
		s.verifyBackup(node, s.keptBackups())
	default:
		s.proposeBackupJob(node, plan.BackupSave, func(_ context.Context, request *plan.BackupRequest) error {
			if s.Operation.Spec.Upgrade != nil {
				request.Suffix = backup.BeforeUpgrade
			} else if s.Operation.Spec.RestoreEtcd != nil {
				request.Suffix = backup.BeforeRestore
			}
			return nil
		})
	}
	return nil
}

// keptBackups is zero, which deletes nothing, while the spec is an older one that the user has not accepted.
func (s *Step) keptBackups() int {
	if s.RestoreHold() != "" {
		return 0
	}
	return s.Backups.Settings.Kept()
}

// verifyBackup verifies the backup in the step's status with the images that the backup was taken with, and then ends the step.
func (s *Step) verifyBackup(node *corev1.Node, keep int) {
	saved := s.Status.Backup
	if saved.Verified {
		s.succeedOnceListed()
		return
	}
	s.proposeBackupJob(node, plan.BackupVerify, func(_ context.Context, request *plan.BackupRequest) error {
		request.Name = saved.Name
		request.Keep = keep
		request.EtcdImage = saved.Images[v1alpha1.ComponentEtcd]
		request.APIServer = s.Node(s.NodeName).Inspection().Pods()[v1alpha1.ComponentAPIServer].DeepCopy()
		if request.APIServer == nil {
			return errors.New("the node has no API server manifest that can be read, so the backup cannot be verified there")
		}
		container, err := staticpod.Container(request.APIServer, string(v1alpha1.ComponentAPIServer))
		if err == nil {
			container.Image = saved.Images[v1alpha1.ComponentAPIServer]
		}
		return err
	})
}

// succeedOnceListed ends the step with its Job's message, once status.etcd shows what the Job has done.
func (s *Step) succeedOnceListed() {
	if s.Node(s.NodeName).BackupsKnown() || s.Overdue() {
		s.Succeed("%s", s.Status.Message)
	}
}

func (s *Step) uploadBackups(_ context.Context, node *corev1.Node) error {
	switch {
	case s.afterJob():
		s.succeedOnceListed()
	case s.Backups.S3() == nil:
		s.Succeed("nothing was uploaded, because spec.etcd.backup.s3 is not set")
	case s.Automatic && !s.NeedsUpload(s.Node(s.NodeName)):
		s.Succeed("nothing is waiting to be uploaded from this node")
	default:
		s.proposeBackupJob(node, plan.BackupUpload, func(ctx context.Context, request *plan.BackupRequest) (err error) {
			request.Keep = s.keptBackups()
			request.Recipients = s.Backups.Settings.Recipients
			request.Store, err = settings.Store(ctx, s.Reader, s.Namespace, s.Backups.S3())
			return err
		})
	}
	return nil
}

// proposeBackupJob proposes a Job for a step of a backup. complete fills in what only that step needs.
func (s *Step) proposeBackupJob(node *corev1.Node, step plan.BackupStep, complete func(context.Context, *plan.BackupRequest) error) {
	s.ProposeJob(node, func(ctx context.Context) (_ plan.Request, err error) {
		request := &plan.BackupRequest{
			Step: step, Namespace: s.Namespace, Node: s.NodeName, Needed: s.NeededBackups,
			Directories: s.Node(s.NodeName).OtherDirectories(),
		}
		request.Cluster, err = settings.ClusterID(ctx, s.Reader)
		if err != nil {
			return plan.Request{}, nodeconfiguration.Temporary(err)
		}
		err = complete(ctx, request)
		if reason := apierrors.ReasonForError(err); reason != "" && !apierrors.IsNotFound(err) {
			err = nodeconfiguration.Temporary(err)
		}
		return plan.Request{Backup: request}, err
	})
}
