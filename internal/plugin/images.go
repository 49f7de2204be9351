package plugin

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
	"kubeadm-operator.dev/kubeadm-operator/reconciler"
)

func imagesCommand(k *connection, version string) *cobra.Command {
	var output format
	var d upgradeFlags
	var release string
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List every image that the operator runs in this cluster",
		Long: `List the operator's image and the control plane's images, which rehearsals run.
With --kubernetes-version, also list the images for every hop of an upgrade to that version.
The only other images that the operator pulls are kube-proxy's current image and the images of Addons.`,
		Example: "  kubectl kubeadm images list\n  kubectl kubeadm images list --kubernetes-version=v1.34.3",
		Args:    cobra.NoArgs,
		RunE: k.connected(func(cmd *cobra.Command, _ []string) error {
			survey, err := reconciler.SurveyCluster(cmd.Context(), k)
			if err != nil {
				return err
			}
			manager, err := k.manager(cmd.Context())
			if err != nil {
				return err
			}
			images := []string{defaultImage(version)}
			if manager != nil {
				images[0] = manager.Spec.Template.Spec.Containers[0].Image
			}
			for _, mirrors := range survey.Mirrors {
				for component, pod := range mirrors {
					if image := staticpod.Image(pod, string(component)); image != "" {
						images = append(images, image)
					}
				}
			}
			if release != "" {
				more, err := k.upgradeImages(cmd.Context(), survey, &d, release)
				if err != nil {
					return err
				}
				images = append(images, more...)
			}
			slices.Sort(images[1:])
			images = slices.Compact(images)
			return show(cmd, output, images, func() { cli.Say(cmd, "%s", strings.Join(images, "\n")) })
		}),
	}
	cmd.Flags().StringVar(&release, "kubernetes-version", "", "a version, or a marker such as stable, to upgrade to")
	d.addFlags(cmd)
	output.addFlag(cmd)
	return cmd
}

// upgradeImages also works without the operator. If the operator is installed, its specs say where the kubelets come from.
func (k *connection) upgradeImages(ctx context.Context, survey *reconciler.Survey, d *upgradeFlags, release string) ([]string, error) {
	objects, err := k.state(ctx)
	if lacksClusterConfiguration(err) {
		objects = &state{Cluster: &v1alpha1.ClusterConfiguration{}}
	} else if err != nil {
		return nil, err
	}
	to, err := d.resolve(ctx, release, objects.Cluster.Spec.Upgrade.Via)
	if err != nil {
		return nil, err
	}
	kubelets := []v1alpha1.KubeletUpgrade{objects.Cluster.Spec.Kubelet.Upgrade}
	for _, p := range objects.Cluster.Spec.Pools {
		kubelets = append(kubelets, p.Kubelet.Upgrade.Over(kubelets[0]))
	}
	for _, node := range objects.Nodes {
		// The status also has what the node gets from its pools.
		kubelets = append(kubelets, node.Spec.Kubelet.Upgrade.Over(node.Status.Effective.Kubelet.Upgrade.Over(kubelets[0])))
	}
	return survey.UpgradeImages(ctx, k, to, kubelets)
}
