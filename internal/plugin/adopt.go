package plugin

import (
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler"
)

func adoptCommand(k *connection) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "adopt NODE",
		Short: "Turn a hand repair of a node's manifests into its spec",
		Long: `Rewrite a node's NodeConfiguration so that its manifests, as they are, have no drift. That includes overriding any change of
the cluster's that has not reached the node. A delivered file that was edited by hand is not adopted: change its source.`,
		Example: "  kubectl kubeadm adopt cp-2 --dry-run\n  kubectl kubeadm adopt cp-2",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: k.completeNodes,
		RunE: k.connected(func(cmd *cobra.Command, args []string) error {
			// The mirror pods, by which the operator notices an edit, may be behind a repair that was just made.
			if err := k.edit(cmd, args, func(s spec) (string, error) {
				metav1.SetMetaDataAnnotation(&s.object.(*v1alpha1.NodeConfiguration).ObjectMeta, v1alpha1.InspectAnnotation, time.Now().UTC().Format(time.RFC3339Nano))
				return "reading the manifests of " + args[0], nil
			}); err != nil {
				return err
			}
			return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
				return k.withView(cmd.Context(), func(view *reconciler.View) error { return k.adopt(cmd, view, args[0], dryRun) })
			})
		}),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only name the settings that would change")
	return cmd
}

func (k *connection) adopt(cmd *cobra.Command, view *reconciler.View, node string, dryRun bool) error {
	adopted, err := view.Adopt(node)
	if err != nil {
		return err
	}
	before, err := k.spec(cmd.Context(), []string{node})
	if err != nil {
		return err
	}
	fields := strings.Join(changed(*before.settings, adopted.Spec.ControlPlane), "; ")
	if !dryRun {
		if err := k.Update(cmd.Context(), adopted); err != nil {
			return err
		}
	}
	switch {
	case fields == "":
		cli.Say(cmd, "the spec of %s already says what its manifests do", node)
	case dryRun:
		cli.Say(cmd, "the spec of %s would change in %s", node, fields)
	default:
		cli.Say(cmd, "the spec of %s has changed in %s\nIf you have created %s there, you can remove it now.", node, fields, plan.HoldFile)
	}
	return nil
}
