// Command kubectl-kubeadm is the kubectl plugin of kubeadm-operator.
package main

import (
	"context"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubeadm-operator.dev/kubeadm-operator/cmd/internal/cli"
)

// version is set by the linker.
var version = "unknown"

func main() { cli.Main(run) }

func run(ctx context.Context, s cli.Streams, args []string) int {
	// Whatever the libraries have to say comes back as an error too.
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())

	k := &connection{flags: genericclioptions.NewConfigFlags(false)}
	k.flags.Namespace, k.flags.CacheDir = nil, nil // every kind is cluster-scoped, and nothing is cached
	root := &cobra.Command{
		Use:   "kubectl-kubeadm",
		Short: "Change the control plane of a kubeadm cluster, through kubeadm-operator",
		Long: `Change the control plane of a kubeadm cluster, through kubeadm-operator.

The exit code is 0 if all is well, 1 if something differs, is not Ready or was refused, and 2 for an error.`,
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl kubeadm"},
	}
	k.flags.AddFlags(root.PersistentFlags())
	root.AddCommand(
		installCommand(k), uninstallCommand(k), statusCommand(k), diffCommand(k), importCommand(k), adoptCommand(k), reportCommand(k), versionCommand(k),
		cli.Group("rollout", "Follow and steer a rollout",
			followCommand(k), pauseCommand(k, true), pauseCommand(k, false), approveCommand(k), retryCommand(k), historyCommand(k), undoCommand(k)),
		addonCommand(k), operationCommand(k), cli.Group("certs", "Work with the control plane's certificates", certsListCommand(k), certsRenewCommand(k)),
		cli.Group("upgrade", "Upgrade Kubernetes", upgradePlanCommand(k), upgradeApplyCommand(k)),
		cli.Group("files", "Work with delivered files", exportCommand(k)),
		cli.Group("images", "Work with the images that the operator runs", imagesCommand(k)),
	)
	return cli.Execute(ctx, root, s, args, k.explain)
}
