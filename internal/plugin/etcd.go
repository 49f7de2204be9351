package plugin

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler"
)

func etcdCommand(k *connection) *cobra.Command {
	return cli.Group("etcd", "Back up, restore and repair etcd",
		etcdStatusCommand(k), etcdBackupCommand(k), etcdBackupsCommand(k), etcdDownloadCommand(k), etcdRestoreCommand(k), etcdAcceptCommand(k),
		etcdDefragmentCommand(k), etcdReplaceCommand(k), etcdRemoveCommand(k))
}

// withLocalEtcd returns a command's RunE, which first refuses a cluster with an external etcd.
func (k *connection) withLocalEtcd(
	run func(cmd *cobra.Command, config *v1alpha1.ClusterConfiguration, args []string) error,
) func(*cobra.Command, []string) error {
	return k.connected(func(cmd *cobra.Command, args []string) error {
		config, err := k.cluster(cmd.Context())
		if err != nil {
			return err
		}
		if err := reconciler.CheckLocalEtcd(cmd.Context(), k); err != nil {
			return err
		}
		return run(cmd, config, args)
	})
}

func etcdStatusCommand(k *connection) *cobra.Command {
	var output format
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show etcd's members, its last backup and its last restore",
		Long: `Show etcd's members, its last verified backup, the next scheduled one, and its last restore.

The exit code is 1 if a member is not healthy, there is a warning, or a restore has not been accepted yet.`,
		Example: "  kubectl kubeadm etcd status",
		Args:    cobra.NoArgs,
		RunE: k.withLocalEtcd(func(cmd *cobra.Command, config *v1alpha1.ClusterConfiguration, _ []string) error {
			status := config.Status.Etcd
			if err := show(cmd, output, status, func() { printEtcdStatus(cmd, config) }); err != nil {
				return err
			}
			well := len(status.Members) > 0 && len(status.Warnings) == 0 && (status.Restore == nil || status.Restore.Accepted)
			for _, member := range status.Members {
				well = well && member.Healthy
			}
			if !well {
				return cli.ErrDiffers
			}
			return nil
		}),
	}
	output.addFlag(cmd)
	return cmd
}

func printEtcdStatus(cmd *cobra.Command, config *v1alpha1.ClusterConfiguration) {
	status := config.Status.Etcd
	rows := []string{"MEMBER\tNODE\t" + plain.paint(cmd, "HEALTH") + "\tVERSION\tROLE\tSIZE\tIN USE\tQUOTA"}
	for _, m := range status.Members {
		health := red.paint(cmd, "NotHealthy")
		if m.Healthy {
			health = green.paint(cmd, "Healthy")
		}
		role := "-"
		if m.Leader {
			role = "leader"
		}
		rows = append(rows, strings.Join([]string{
			m.Name, cmp.Or(m.Node, "none"), health, cmp.Or(m.Version, "unknown"), role, mebibytes(m.Size), mebibytes(m.SizeInUse), mebibytes(m.Quota),
		}, "\t"))
	}
	if len(status.Members) == 0 {
		rows = []string{"The members are not known, because no inspection has reached etcd. Run `kubectl kubeadm status`."}
	}
	table(cmd, rows)
	last := "none. To take one, run `kubectl kubeadm etcd backup`"
	if b := status.LastBackup; b != nil {
		last = strings.TrimSuffix(fmt.Sprintf("%s, taken %s ago, %s. %s", b.Name, ageOf(b.Time), whereIs(*b), b.Note), ". ")
	}
	cli.Say(cmd, "\nLast verified backup: %s", last)
	cli.Say(cmd, "Next backup: %s", nextBackup(config))
	if r := status.Restore; r != nil {
		state := "accepted"
		if !r.Accepted {
			state = "not accepted yet, so the operator changes nothing. Look at `kubectl kubeadm diff`, then run `kubectl kubeadm etcd accept`"
		}
		cli.Say(cmd, "Last restore: from %s, %s ago, %s", cmp.Or(r.Backup, plan.OwnData), ageOf(r.Time), state)
	}
	for _, warning := range status.Warnings {
		cli.Say(cmd, "warning: %s", warning)
	}
}

func nextBackup(config *v1alpha1.ClusterConfiguration) string {
	switch next, settings := config.Status.Etcd.NextBackup, config.Spec.Etcd.Backup; {
	case next != nil:
		return next.UTC().Format(time.RFC3339)
	case settings == nil || settings.Schedule == "":
		return "none, because spec.etcd.backup.schedule is not set"
	}
	return "none is planned. `kubectl kubeadm status` says why"
}

// mebibytes shows a size, of which 0 means that it is not known.
func mebibytes(bytes int64) string {
	if bytes == 0 {
		return "-"
	}
	return fmt.Sprintf("%d MiB", bytes>>20)
}

func ageOf(since metav1.Time) string { return duration.HumanDuration(time.Since(since.Time)) }

func whereIs(b v1alpha1.Backup) string {
	switch {
	case b.Node == "":
		return "only in S3"
	case b.InS3:
		return "on " + b.Node + " and in S3"
	}
	return "only on " + b.Node
}

func etcdBackupCommand(k *connection) *cobra.Command {
	var options startOptions
	cmd := &cobra.Command{
		Use:   "backup",
		Short: "Take a backup of etcd now",
		Long: `Create an Operation that takes a backup of etcd on a control-plane node, and follow it. The Operation verifies the backup,
and copies it to the S3 store if spec.etcd.backup.s3 is set. Nothing is restarted.`,
		Example: "  kubectl kubeadm etcd backup",
		Args:    cobra.NoArgs,
		RunE: k.withLocalEtcd(func(cmd *cobra.Command, _ *v1alpha1.ClusterConfiguration, _ []string) error {
			return k.startOperation(cmd, options, &v1alpha1.Operation{
				ObjectMeta: metav1.ObjectMeta{GenerateName: "backup-etcd-"},
				Spec:       v1alpha1.OperationSpec{BackupEtcd: &v1alpha1.NoOptions{}},
			})
		}),
	}
	options.addFlags(cmd)
	return cmd
}

func etcdBackupsCommand(k *connection) *cobra.Command {
	var output format
	cmd := &cobra.Command{
		Use:     "backups",
		Short:   "List the backups of etcd, newest first",
		Long:    "List the backups on the control-plane nodes, and those that the S3 store had at the last upload.",
		Example: "  kubectl kubeadm etcd backups",
		Args:    cobra.NoArgs,
		RunE: k.withLocalEtcd(func(cmd *cobra.Command, config *v1alpha1.ClusterConfiguration, _ []string) error {
			all := append([]v1alpha1.Backup{}, config.Status.Etcd.Backups...)
			return show(cmd, output, all, func() { printBackups(cmd, all) })
		}),
	}
	output.addFlag(cmd)
	return cmd
}

func printBackups(cmd *cobra.Command, all []v1alpha1.Backup) {
	if len(all) == 0 {
		cli.Say(cmd, "There is no backup. To take one, run `kubectl kubeadm etcd backup`.")
		return
	}
	rows := []string{"NAME\tAGE\tSIZE\tVERSION\tWHERE\tVERIFIED"}
	for _, b := range all {
		verified := "no"
		if b.Verified {
			verified = "yes"
		}
		rows = append(rows, row(b.Name, ageOf(b.Time), mebibytes(b.Size), b.KubernetesVersion, whereIs(b), strings.TrimSuffix(verified+": "+b.Note, ": ")))
	}
	table(cmd, rows)
}

func (k *connection) completeBackups(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) == 0 && k.open() == nil {
		if config, err := k.cluster(cmd.Context()); err == nil {
			for _, b := range config.Status.Etcd.Backups {
				names = append(names, b.Name)
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
