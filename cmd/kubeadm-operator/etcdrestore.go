package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kubeadm-operator.dev/kubeadm-operator/deploy"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// apiServerLimit is how long `node etcd restore` waits for the API server at its end.
const apiServerLimit = 5 * time.Minute

type etcdRestoreOptions struct {
	backupSource
	gone                       []string
	follow                     string
	ownData, resume, undo, yes bool
}

func etcdRestoreCommand(node *nodeOptions) *cobra.Command {
	var o etcdRestoreOptions
	cmd := &cobra.Command{
		Use:   "restore [BACKUP]",
		Short: "Replace etcd's data with a backup, when the API server is down",
		Long: `Replace etcd's data with a backup. Everything that was stored after the backup is lost.

BACKUP is the name of a backup on this node, a file, or an address such as s3://bucket/prefix. If the address names no
backup, the newest one below it is used. On a machine with no etcd manifest, the command also writes the backup's
certificates, keys and manifests. That machine needs the address and the name of the node on which the backup was taken.

Without --yes, the command only checks the backup and says what would happen. If etcd has other members, each of them
either takes part with --follow, or is named with --gone.

The exit code is 0 if the data was restored, 1 if it was not, and 2 for an error.`,
		Example: `  kubeadm-operator node etcd restore etcd-20270102-060000
  kubeadm-operator node etcd restore --own-data --gone cp-2,cp-3 --yes
  kubeadm-operator node etcd restore s3://backups/prod --identity key.txt --s3-endpoint https://s3.example.org \
    --s3-credentials s3.env --yes`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return o.run(cmd, node.host(cmd), strings.Join(args, ""))
		},
	}
	o.addFlags(cmd)
	cmd.Flags().BoolVar(&o.ownData, "own-data", false, "after a lost quorum, make a new cluster from this member's own data instead of a backup")
	cmd.Flags().StringSliceVar(&o.gone, "gone", nil, "etcd members that are gone for good, and must never be started with their old data")
	cmd.Flags().StringVar(&o.follow, "follow", "", "take part in the restore that runs on the control-plane node with this address")
	cmd.Flags().BoolVar(&o.resume, "resume", false, "continue a restore that was interrupted on this node")
	cmd.Flags().BoolVar(&o.undo, "undo", false, "stop waiting for the other nodes, and start this node's old data again")
	cmd.Flags().BoolVar(&o.yes, "yes", false, "carry the restore out, instead of only checking it")
	cmd.MarkFlagsMutuallyExclusive("own-data", "follow", "resume", "undo")
	for _, flag := range []string{"follow", "resume", "undo"} {
		cmd.MarkFlagsMutuallyExclusive("gone", flag)
	}
	return cmd
}

func (o *etcdRestoreOptions) run(cmd *cobra.Command, host *manifestwriter.Host, backup string) error {
	if withoutBackup := o.ownData || o.follow != "" || o.resume || o.undo; withoutBackup == (backup != "") {
		return errors.New("name either a backup, or one of --own-data, --follow, --resume and --undo. " +
			"`kubeadm-operator node inspect` lists the backups on this node")
	}
	var err error
	switch inProgress := host.EtcdRestoreInProgress(); {
	case o.resume && inProgress == "":
		err = errors.New("no restore of etcd is in progress on this node")
	case o.undo && inProgress != "" && !o.yes:
		return askForYes(cmd, inProgress+". Undoing it is safe on the coordinating node. On another node, undo it only if "+
			"the coordinating node is switched off for good. Otherwise two clusters with different data could serve at the same time")
	case o.undo:
		err = host.UndoEtcdRestore()
	case !o.resume:
		err = o.begin(cmd, host, backup)
	}
	if err != nil {
		return err
	}
	return finishEtcdRestore(cmd, host, o.undo)
}

func (o *etcdRestoreOptions) begin(cmd *cobra.Command, host *manifestwriter.Host, backup string) (err error) {
	var planned *manifestwriter.EtcdRestorePlan
	if o.follow != "" {
		planned, err = host.PlanToFollowEtcdRestore(o.follow)
	} else {
		planned, err = o.plan(cmd, host, backup)
	}
	if err != nil {
		return err
	}
	if !o.yes {
		return askForYes(cmd, describeEtcdRestore(planned))
	}
	cli.Say(cmd, "%s.", describeEtcdRestore(planned))
	return host.BeginEtcdRestore(cmd.Context(), planned)
}

func (o *etcdRestoreOptions) plan(cmd *cobra.Command, host *manifestwriter.Host, backup string) (_ *manifestwriter.EtcdRestorePlan, err error) {
	restore := manifestwriter.EtcdRestore{Gone: o.gone, Namespace: deploy.Namespace}
	if backup != "" {
		restore.Backup, err = o.ontoNode(cmd, host, backup)
		if err != nil {
			return nil, err
		}
	}
	return host.PlanEtcdRestore(cmd.Context(), restore)
}

func askForYes(cmd *cobra.Command, consequences string) error {
	cli.Say(cmd, "%s.\nNothing has been stopped or replaced. To go ahead, run the same command with --yes.", consequences)
	return cli.ErrDiffers
}

func describeEtcdRestore(planned *manifestwriter.EtcdRestorePlan) string {
	if !planned.Coordinates {
		return fmt.Sprintf("Once the restore starts on %s, this node stops its control plane, sets its etcd data aside, and joins the "+
			"restored cluster", planned.Coordinator.Name)
	}
	text := "This member's own data becomes a new etcd cluster. Writes that had not reached this member are lost"
	if planned.Backup != "" {
		text = fmt.Sprintf("Backup %s is intact. Restoring it loses everything that was stored in the cluster after %s",
			planned.Backup, planned.BackupTime.Format(time.RFC3339))
	}
	if len(planned.Followers) == 0 {
		return text
	}
	var names []string
	for _, follower := range planned.Followers {
		names = append(names, follower.Name)
	}
	own, _ := url.Parse(planned.Coordinator.URL)
	return fmt.Sprintf("%s.\netcd has other members: %s. The restore waits until each of them has stopped, so run this on each of them:\n"+
		"  kubeadm-operator node etcd restore --follow %s --yes\nIf one of them is gone for good, name it here with --gone instead",
		text, strings.Join(names, ", "), cmp.Or(own, &url.URL{}).Hostname())
}

func finishEtcdRestore(cmd *cobra.Command, host *manifestwriter.Host, undoes bool) error {
	restore, err := host.RunEtcdRestore(cmd.Context())
	if err == nil && restore == nil { // The restore pod has done the work.
		restore, err = lastRestore(host)
	}
	switch {
	case err != nil:
		return fmt.Errorf("%w. The restore is unfinished. To continue it, run `kubeadm-operator node etcd restore --resume`", err)
	case restore.Outcome == plan.Replaced:
		cli.Say(cmd, "The member has joined the cluster again, with a fresh copy of the data. The other components are starting.")
		return nil
	case restore.ReplacesMember:
		cli.Say(cmd, "The member was not replaced, because %s.", restore.Message)
		return cli.ErrDiffers
	case undoes && restore.Outcome == plan.Restored:
		cli.Say(cmd, "The restore had passed its point of no return, so this node has the restored data. It waits for no other node now.")
		return cli.ErrDiffers
	case restore.Outcome != plan.Restored:
		cli.Say(cmd, "Nothing was restored, and this node has its old data, because %s.", restore.Message)
		if undoes {
			return nil
		}
		return cli.ErrDiffers
	}
	cli.Say(cmd, "etcd runs with the restored data, from revision %d. Waiting for the API server.", restore.Revision)
	if !host.AwaitAPIServer(cmd.Context(), apiServerLimit) {
		return errors.New("the data is restored, but the API server has not become ready. Its log is in /var/log/pods. " +
			"If the certificates have expired, run `kubeadm-operator node renew`")
	}
	cli.Say(cmd, "The API server is ready. The operator changes nothing until you run `kubectl kubeadm etcd accept`.")
	return nil
}

func lastRestore(host *manifestwriter.Host) (*plan.Restore, error) {
	found, err := host.Read()
	if err != nil {
		return nil, err
	}
	if len(found.Restores) == 0 {
		return nil, errors.New("the node has no record of how the restore ended")
	}
	return &found.Restores[len(found.Restores)-1], nil
}
