package plugin

import (
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

func secretsRewriteCommand(k *connection) *cobra.Command {
	var options startOptions
	cmd := &cobra.Command{
		Use:   "rewrite",
		Short: "Encrypt every Secret with the current encryption key",
		Long: `Create an Operation that stores every Secret again, and follow it. The API server encrypts each Secret with the first key
in its encryption config. Run this after a new key has reached every node, and before you remove the old key.
The Operation ends by compacting and defragmenting etcd, which removes the earlier copies from its database.
Other encrypted resources are not rewritten.`,
		Example: "  kubectl kubeadm rollout status && kubectl kubeadm secrets rewrite",
		Args:    cobra.NoArgs,
		RunE: k.connected(func(cmd *cobra.Command, _ []string) error {
			return k.startOperation(cmd, options, &v1alpha1.Operation{
				ObjectMeta: metav1.ObjectMeta{GenerateName: "rewrite-secrets-"},
				Spec:       v1alpha1.OperationSpec{RewriteSecrets: &v1alpha1.NoOptions{}},
			})
		}),
	}
	options.addFlags(cmd)
	return cmd
}
