package plugin

import (
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

func etcdDefragmentCommand(k *connection) *cobra.Command {
	return k.etcdOperationCommand(&cobra.Command{
		Use:   "defragment",
		Short: "Give the unused space in etcd's databases back",
		Long: `Create an Operation that defragments one member of etcd at a time, and follow it. A member answers no request while it is
being defragmented, and neither does the API server on its node. That usually takes a few seconds.`,
		Example: "  kubectl kubeadm etcd defragment",
		Args:    cobra.NoArgs,
	}, func([]string) v1alpha1.OperationSpec {
		return v1alpha1.OperationSpec{DefragmentEtcd: &v1alpha1.NoOptions{}}
	})
}

const memberApproval = `

The Operation first checks the other members and takes a backup. It then waits for "kubectl kubeadm operation approve NAME".`

func etcdReplaceCommand(k *connection) *cobra.Command {
	return k.etcdOperationCommand(&cobra.Command{
		Use:   "replace NODE",
		Short: "Give a node's etcd member a fresh copy of the data, after an approval",
		Long: `Create an Operation that removes the etcd member of a node, and adds it again with no data. The member then gets a copy from
the others. Use this if a member's database is corrupt.` + memberApproval,
		Example: "  kubectl kubeadm etcd replace cp-2",
		Args:    cobra.ExactArgs(1),
	}, func(args []string) v1alpha1.OperationSpec {
		return v1alpha1.OperationSpec{ReplaceEtcdMember: &v1alpha1.EtcdMemberOf{Node: args[0]}}
	})
}

func etcdRemoveCommand(k *connection) *cobra.Command {
	return k.etcdOperationCommand(&cobra.Command{
		Use:   "remove NODE",
		Short: "Remove the etcd member of a node that is gone for good, after an approval",
		Long: `Create an Operation that removes the etcd member of a dead node. Until that is done, the member counts towards the quorum,
and no new control-plane node can join. If the Node has been deleted, give the member's name.` + memberApproval,
		Example: "  kubectl kubeadm etcd remove cp-2",
		Args:    cobra.ExactArgs(1),
	}, func(args []string) v1alpha1.OperationSpec {
		return v1alpha1.OperationSpec{RemoveEtcdMember: &v1alpha1.EtcdMemberOf{Node: args[0]}}
	})
}

// etcdOperationCommand completes a command that creates an Operation with the spec for its arguments.
func (k *connection) etcdOperationCommand(cmd *cobra.Command, specFor func(args []string) v1alpha1.OperationSpec) *cobra.Command {
	var options startOptions
	cmd.RunE = k.withLocalEtcd(func(cmd *cobra.Command, _ *v1alpha1.ClusterConfiguration, args []string) error {
		object := &v1alpha1.Operation{ObjectMeta: metav1.ObjectMeta{GenerateName: cmd.Name() + "-etcd-"}, Spec: specFor(args)}
		options.untilApproval = object.Spec.DefragmentEtcd == nil
		return k.startOperation(cmd, options, object)
	})
	options.addFlags(cmd)
	return cmd
}
