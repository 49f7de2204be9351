package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kubeadm-operator.dev/kubeadm-operator/cmd/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
	"kubeadm-operator.dev/kubeadm-operator/reconciler"
)

func imagesCommand(k *connection) *cobra.Command {
	var output format
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List every image that the operator runs in this cluster",
		Long:    "List the operator's image, and those of the control plane, which rehearsals run. No other is ever pulled.",
		Example: "  kubectl kubeadm images list",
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
			images := []string{defaultImage()}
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
			slices.Sort(images[1:])
			images = slices.Compact(images)
			return show(cmd, output, images, func() { cli.Say(cmd, "%s", strings.Join(images, "\n")) })
		}),
	}
	output.addFlag(cmd)
	return cmd
}
