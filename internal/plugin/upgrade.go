package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/deploy"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/reconciler"
)

func upgradePlanCommand(k *connection) *cobra.Command {
	var output format
	var d upgradeFlags
	cmd := &cobra.Command{
		Use: "plan [VERSION|stable|latest]", Short: "Show an upgrade's hops, images and restarts, and what blocks it",
		Long: `Show what an upgrade would do. The default target is spec.kubernetesVersion if that is newer than the running version, or else stable.
The plan tests every drain without evicting a pod. It starts no Job, so it cannot find a missing image or a removed flag.
Use "upgrade apply --dry-run" to find those. The exit code is 1 if something blocks the upgrade.`,
		Example: "  kubectl kubeadm upgrade plan v1.34.3\n" +
			"  kubectl kubeadm upgrade plan stable-1.34 --release-markers=https://mirror.example.org/release",
		Args: cobra.MaximumNArgs(1),
		RunE: k.connected(func(cmd *cobra.Command, args []string) error {
			to, view, err := k.resolveUpgrade(cmd.Context(), &d, strings.Join(args, ""))
			if err != nil {
				return err
			}
			return k.showPlan(cmd, output, view, to)
		}),
	}
	d.addFlags(cmd)
	output.addFlag(cmd)
	return cmd
}

func (k *connection) resolveUpgrade(ctx context.Context, d *upgradeFlags, name string) (v1alpha1.UpgradeOperation, *reconciler.View, error) {
	var to v1alpha1.UpgradeOperation
	cluster, err := k.cluster(ctx)
	if err != nil {
		return to, nil, err
	}
	if floor := cluster.Spec.KubernetesVersion; name == "" && !kubeadm.Reached(cluster.Status.Version, floor) {
		name = string(floor)
	}
	to, err = d.resolve(ctx, cmp.Or(name, "stable"), cluster.Spec.Upgrade.Via)
	if err != nil {
		return to, nil, err
	}
	view, err := reconciler.Look(ctx, k, deploy.Namespace)
	return to, view, err
}

// showPlan returns cli.ErrDiffers if something blocks the upgrade.
func (k *connection) showPlan(cmd *cobra.Command, output format, view *reconciler.View, to v1alpha1.UpgradeOperation) error {
	api, err := kubernetes.NewForConfig(k.config)
	if err != nil {
		return err
	}
	p, err := view.PlanUpgrade(cmd.Context(), api, to)
	if err != nil {
		return err
	}
	if err := show(cmd, output, p, func() { printPlan(cmd, p) }); err != nil || len(p.Blockers) == 0 {
		return err
	}
	return cli.ErrDiffers
}

func printPlan(cmd *cobra.Command, p *reconciler.UpgradePlan) {
	cli.Say(cmd, "From %s to %s", p.From, p.To)
	waitsForKubelets := false
	for _, hop := range p.Hops {
		cli.Say(cmd, "\nHop to %s", hop.Version)
		var rows []string
		for _, step := range hop.Steps {
			where := "its pods are replaced"
			if len(step.Nodes) > 5 {
				where = fmt.Sprintf("restarts on %d nodes", len(step.Nodes))
			} else if len(step.Nodes) > 0 {
				where = "restarts on " + strings.Join(step.Nodes, ", ")
			}
			waitsForKubelets = waitsForKubelets || step.Image == ""
			rows = append(rows, fmt.Sprintf("  %s\t%s\t%s", step.Part, cmp.Or(step.Image, "installed by you"), where))
		}
		table(cmd, rows)
		if len(rows) == 0 {
			cli.Say(cmd, "  everything already runs this version or a newer one")
		}
		if hop.NewEtcdMinor {
			cli.Say(cmd, "  etcd moves to a new minor version. The only way back is to restore the backup that this hop takes first.")
		}
	}
	if waitsForKubelets {
		cli.Say(cmd, "\n%s", yellow.paint(cmd, "The upgrade will drain each node, and wait until you have installed its kubelet. "+
			"To have the operator replace the kubelets, set spec.kubelet.upgrade.method to Image."))
	}
	if p.RenewsCertificates {
		cli.Say(cmd, "\nThe last hop also renews the certificates, which restarts each controller manager and scheduler once more.")
	}
	if p.APIAway {
		cli.Say(cmd, "\n%s", yellow.paint(cmd, apiUnavailable))
	}
	for _, note := range p.NotChecked {
		cli.Say(cmd, "\n%s", yellow.paint(cmd, note))
	}
	if len(p.Blockers) == 0 {
		cli.Say(cmd, "\nFound nothing that blocks the upgrade.")
		return
	}
	cli.Say(cmd, "\nThe upgrade is blocked:")
	for _, blocker := range p.Blockers {
		cli.Say(cmd, "- %s", red.paint(cmd, blocker))
	}
}

func upgradeApplyCommand(k *connection) *cobra.Command {
	var d upgradeFlags
	var s startOptions
	cmd := &cobra.Command{
		Use: "apply VERSION|stable|latest", Short: "Upgrade the cluster, and follow the progress",
		Long: `Create an Operation that upgrades the cluster, and follow it. If an Operation for that version is already waiting for
approvals, this approves all its tasks. Every hop is checked before anything is written.
The ClusterConfiguration is not edited, because its spec.kubernetesVersion is only a minimum.`,
		Example: "  kubectl kubeadm upgrade apply v1.34.3 --dry-run\n  kubectl kubeadm upgrade apply v1.34.3",
		Args:    cobra.ExactArgs(1),
		RunE: k.connected(func(cmd *cobra.Command, args []string) error {
			to, view, err := k.resolveUpgrade(cmd.Context(), &d, args[0])
			if err != nil {
				return err
			}
			// Refuse only an impossible version here. The Operation finds the other blockers, and there the user can skip them.
			if !view.CanUpgradeTo(to) {
				return k.showPlan(cmd, "", view, to)
			}
			all, err := k.operations(cmd.Context())
			if err != nil {
				return err
			}
			at := slices.IndexFunc(all, func(o v1alpha1.Operation) bool {
				return o.Spec.Upgrade != nil && !o.Status.Phase.Finished() && !o.Spec.Abort && o.Spec.Mode != v1alpha1.ModeDryRun
			})
			if at < 0 || s.dryRun {
				name := "upgrade-" + strings.ReplaceAll(string(to.Version), ".", "-") + "-"
				return k.startOperation(cmd, s, &v1alpha1.Operation{
					ObjectMeta: metav1.ObjectMeta{GenerateName: name}, Spec: v1alpha1.OperationSpec{Upgrade: &to},
				})
			}
			return k.continueUpgrade(cmd, s, &all[at], to)
		}),
	}
	d.addFlags(cmd)
	s.addFlags(cmd)
	return cmd
}

// continueUpgrade continues an unfinished upgrade. Unless --controlled is given, it approves all the remaining tasks.
func (k *connection) continueUpgrade(cmd *cobra.Command, s startOptions, open *v1alpha1.Operation, to v1alpha1.UpgradeOperation) error {
	if have := open.Spec.Upgrade; have.Version != to.Version || len(to.Via) > 0 && !slices.Equal(have.Via, to.Via) {
		return fmt.Errorf("another upgrade has not finished: Operation %s, to %s via %s. "+
			"To end it, run `kubectl kubeadm operation abort %[1]s`", open.Name, have.Version, have.Via)
	}
	if !s.controlled {
		patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"mode":%q}}`, v1alpha1.ModeAuto))
		if err := k.Patch(cmd.Context(), open, patch); err != nil {
			return err
		}
	}
	cli.Say(cmd, "continuing Operation %s", open.Name)
	if !s.follow {
		return nil
	}
	return k.showOperation(cmd, open.Name, s.followOptions)
}
