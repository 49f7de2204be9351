// Package plugin has the commands of kubectl-kubeadm, the kubectl plugin.
package plugin

import (
	"context"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
)

// Run runs one command line and returns its exit code. The version is the plugin's own, and also the tag of the
// image that it installs. Run may be called several times at once.
func Run(ctx context.Context, version string, s cli.Streams, args []string) int {
	k := &connection{flags: genericclioptions.NewConfigFlags(false)}
	// Hide --namespace and --cache-dir, because all our kinds are cluster-scoped and the plugin caches nothing.
	k.flags.Namespace = nil
	k.flags.CacheDir = nil
	root := &cobra.Command{
		Use:   "kubectl-kubeadm",
		Short: "Change the control plane of a kubeadm cluster, through kubeadm-operator",
		Long: `Change the control plane of a kubeadm cluster, through kubeadm-operator.

The exit code is 0 if all is well, 1 if something differs, is not Ready or was refused, and 2 for an error.`,
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl kubeadm"},
	}
	k.flags.AddFlags(root.PersistentFlags())
	root.AddCommand(
		installCommand(k, version), uninstallCommand(k), statusCommand(k), checkCommand(k), diffCommand(k),
		importCommand(k), adoptCommand(k),
		restartCommand(k), reportCommand(k, version), versionCommand(k, version),
		cli.Group("rollout", "Follow and control a rollout",
			followCommand(k), pauseCommand(k, true), pauseCommand(k, false), approveCommand(k), confirmCommand(k),
			retryCommand(k), historyCommand(k), undoCommand(k)),
		addonCommand(k), operationCommand(k), etcdCommand(k),
		cli.Group("secrets", "Work with the encryption of Secrets", secretsRewriteCommand(k)),
		cli.Group("certs", "Work with the control plane's certificates", certsListCommand(k), certsRenewCommand(k),
			certsExtendCommand(k), certsRotateCommand(k), certsRotateKeyCommand(k), certsKubeconfigCommand(k)),
		cli.Group("upgrade", "Upgrade Kubernetes", upgradePlanCommand(k), upgradeApplyCommand(k)),
		cli.Group("files", "Work with delivered files", exportCommand(k)),
		cli.Group("images", "Work with the images that the operator runs", imagesCommand(k, version)),
	)
	return cli.Execute(ctx, root, s, args, func(err error) error { return k.explain(ctx, err) })
}
