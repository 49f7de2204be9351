package plugin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/deploy"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
)

func etcdRestoreCommand(k *connection) *cobra.Command {
	var options startOptions
	var wanted v1alpha1.RestoreEtcdOperation
	var identityFile string
	cmd := &cobra.Command{
		Use:   "restore BACKUP",
		Short: "Replace all of the cluster's data with a backup, after an approval",
		Long: `Create an Operation that restores a backup of etcd, and follow it until it waits for your approval. Up to then it only
verifies the backup, checks the nodes and takes a backup of the present data. It then says what would be lost.

To go ahead, run "kubectl kubeadm operation approve NAME". To stop, run "kubectl kubeadm operation abort NAME".`,
		Example: "  kubectl kubeadm etcd restore etcd-20270102-060000\n  kubectl kubeadm etcd restore etcd-20270102-060000 --identity key.txt",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: k.completeBackups,
		RunE: k.withLocalEtcd(func(cmd *cobra.Command, _ *v1alpha1.ClusterConfiguration, args []string) error {
			wanted.Backup = args[0]
			// The name is chosen here, so that the Secret can have the same one.
			object := &v1alpha1.Operation{
				ObjectMeta: metav1.ObjectMeta{Name: "restore-etcd-" + rand.String(5)}, Spec: v1alpha1.OperationSpec{RestoreEtcd: &wanted},
			}
			options.untilApproval = true
			if identityFile == "" {
				return k.startOperation(cmd, options, object)
			}
			return k.startWithIdentity(cmd, options, object, identityFile)
		}),
	}
	options.addFlags(cmd)
	cmd.Flags().StringVar(&identityFile, "identity", "", "file with the age private key, to restore from the S3 store (- for standard input)")
	cmd.Flags().StringVar(&wanted.IdentitySecret, "identity-secret", "", "Secret in the operator's namespace with that key, instead of --identity")
	cmd.Flags().StringSliceVar(&wanted.GoneNodes, "gone", nil, "control-plane nodes that are gone for good, and will not be members of etcd")
	cmd.MarkFlagsMutuallyExclusive("identity", "identity-secret")
	return cmd
}

// startWithIdentity puts the private key into a Secret for as long as the Operation needs it.
func (k *connection) startWithIdentity(cmd *cobra.Command, options startOptions, object *v1alpha1.Operation, file string) error {
	secret, err := cli.ParseInput(cmd, file, func(name string, data []byte) (*corev1.Secret, error) {
		if _, err := backup.ParseIdentities(string(data)); err != nil {
			return nil, fmt.Errorf("read %s: %w", name, err)
		}
		return &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: deploy.Namespace, Name: object.Name}, Data: map[string][]byte{"identity": data},
		}, nil
	})
	if err != nil {
		return err
	}
	if err := k.Create(cmd.Context(), secret); err != nil {
		return err
	}
	object.Spec.RestoreEtcd.IdentitySecret = secret.Name
	err = k.startOperation(cmd, options, object)
	if fetched := err == nil && options.follow; !fetched && object.UID != "" {
		cli.Say(cmd, "The private key stays in the cluster, because the Operation may still need it. To delete it, run "+
			"`kubectl -n %s delete secret %s`.", secret.Namespace, secret.Name)
		return err
	}
	return errors.Join(err, k.Delete(context.WithoutCancel(cmd.Context()), secret))
}

// erasedByRestore is for an Operation that does not exist. If a restore has erased its own Operation, it returns that Operation
// as it would have ended. Otherwise it returns nil.
func (k *connection) erasedByRestore(ctx context.Context, name string) (*tree, error) {
	config, err := k.cluster(ctx)
	if err != nil || config.Status.Etcd.Restore == nil || config.Status.Etcd.Restore.Operation != name {
		return nil, err
	}
	restore := config.Status.Etcd.Restore
	message := fmt.Sprintf("etcd was restored from backup %s at %s. The restore has erased this Operation",
		restore.Backup, restore.Time.UTC().Format(time.RFC3339))
	if !restore.Accepted {
		message += ". Look at `kubectl kubeadm diff`, then run `kubectl kubeadm etcd accept`"
	}
	object := &v1alpha1.Operation{ObjectMeta: metav1.ObjectMeta{Name: name}}
	object.Spec = v1alpha1.OperationSpec{Mode: v1alpha1.ModeAuto, RestoreEtcd: &v1alpha1.RestoreEtcdOperation{Backup: restore.Backup}}
	object.Status.Phase = v1alpha1.PhaseSucceeded
	object.Status.Conditions = []metav1.Condition{{
		Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: string(v1alpha1.PhaseSucceeded), Message: message,
		LastTransitionTime: restore.Time,
	}}
	return &tree{Operation: object, Groups: []groupTasks{}}, nil
}

func etcdAcceptCommand(k *connection) *cobra.Command {
	return &cobra.Command{
		Use:   "accept",
		Short: "Accept the older specs that came back with a restore",
		Long: `Let the operator continue after a restore of etcd, by setting spec.rollout.acceptRestore.

A restore also brings back the specs of the time of the backup. Once you accept them, the operator makes the nodes match them.
Run "kubectl kubeadm diff" first, to see what would change.`,
		Example: "  kubectl kubeadm diff; kubectl kubeadm etcd accept",
		Args:    cobra.NoArgs,
		RunE: k.connected(func(cmd *cobra.Command, _ []string) error {
			return k.edit(cmd, nil, func(s spec) (string, error) {
				restore := s.object.(*v1alpha1.ClusterConfiguration).Status.Etcd.Restore
				if restore == nil || restore.Accepted {
					return "", errors.New("no restore is waiting to be accepted. If etcd has only just been restored, " +
						"wait until `kubectl kubeadm status` shows the reason " + v1alpha1.ReasonRestored)
				}
				s.rollout.AcceptRestore = restore.ID
				return fmt.Sprintf("spec.rollout.acceptRestore is now %q, so the operator makes the nodes match the specs again", restore.ID), nil
			})
		}),
	}
}
