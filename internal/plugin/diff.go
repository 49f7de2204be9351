package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/deploy"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/specfile"
	"kubeadm-operator.dev/kubeadm-operator/reconciler"
)

// inspectionPatience is how long a command waits for the operator to read a node that has just changed.
const inspectionPatience = 30 * time.Second

const apiAway = "The API will be away while etcd or the API server restarts."

func diffCommand(k *connection) *cobra.Command {
	var output format
	var files []string
	var how apply
	cmd := &cobra.Command{
		Use:   "diff -f FILE",
		Short: "Show what applying a file would change on each node",
		Long: `Show what "kubectl apply" of a file would change on each node, what guards would refuse, and what would restart.
It writes nothing, and rehearses nothing: spec.rollout.mode DryRun does that. The exit code is 1 if anything would change.`,
		Example: "  kubectl kubeadm diff -f cluster.yaml\n  kubectl kubeadm diff -f cluster.yaml --server-side --field-manager=kustomize-controller",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var objects [][]byte
			for _, name := range files {
				file, err := cli.ParseInput(cmd, name, specfile.ParseAny)
				if err != nil {
					return err
				}
				objects = append(objects, file.Objects...)
			}
			if err := k.open(); err != nil {
				return err
			}
			changes, err := k.preview(cmd, how, objects)
			if err != nil {
				return err
			}
			if err := show(cmd, output, changes, func() { printChanges(cmd, changes) }); err != nil || len(changes) == 0 {
				return err
			}
			return cli.ErrDiffers
		},
	}
	cmd.Flags().StringArrayVarP(&files, "filename", "f", nil, "file with specs, and the ConfigMaps and Secrets of their files; - is standard input")
	cmd.Flags().BoolVar(&how.serverSide, "server-side", false, "as for kubectl apply --server-side --force-conflicts")
	cmd.Flags().StringVar(&how.manager, "field-manager", "", "as for kubectl apply")
	_ = cmd.MarkFlagRequired("filename") // the flag is there
	output.addFlag(cmd)
	return cmd
}

func (k *connection) preview(cmd *cobra.Command, how apply, objects [][]byte) ([]reconciler.Change, error) {
	ctx := cmd.Context()
	changes := []reconciler.Change{}
	err := k.withView(ctx, func(view *reconciler.View) error {
		proposal, err := how.dryRun(ctx, k, objects)
		if err != nil {
			return err
		}
		found, err := view.Preview(ctx, proposal)
		changes = append(changes, found...)
		for _, node := range proposal.Nodes {
			if why := view.CheckNode(node.Name); err == nil && why != nil && node.Spec.Kubelet == (v1alpha1.Kubelet{}) && node.Spec.Proxy == (v1alpha1.Proxy{}) {
				cmd.PrintErrln("warning: a NodeConfiguration changes nothing for now:", why)
			}
		}
		return err
	})
	return changes, err
}

// withView tries again for as long as a node has yet to be inspected.
func (k *connection) withView(ctx context.Context, use func(*reconciler.View) error) error {
	for start := time.Now(); ; time.Sleep(pollInterval) {
		view, err := reconciler.Look(ctx, k, deploy.Namespace)
		if err == nil {
			err = use(view)
		}
		if !errors.Is(err, reconciler.ErrUninspected) {
			return err
		}
		if time.Since(start) > inspectionPatience {
			return fmt.Errorf("%w. `kubectl kubeadm status` says why, and a node in spec.rollout.excludeNodes is passed over", err)
		}
	}
}

func printChanges(cmd *cobra.Command, changes []reconciler.Change) {
	restarts := 0
	for _, c := range changes {
		what := map[int]string{0: red.paint(cmd, "refused"), 1: "restarts", 2: "restarts twice, first only to learn the new encryption key"}[c.Restarts]
		if c.Restarts == 0 && c.Refusal == "" {
			what = "gets a new certificate, which it reloads"
		}
		cli.Say(cmd, "%s on %s: %s", c.Component, c.Node, what)
		for _, d := range c.Drift {
			cli.Say(cmd, "  %s", d)
		}
		restarts += c.Restarts
		if c.Refusal != "" {
			cli.Say(cmd, "  %s", red.paint(cmd, c.Refusal))
		}
		for _, warning := range c.Warnings {
			cli.Say(cmd, "  %s", yellow.paint(cmd, "warning: "+warning))
		}
	}
	switch {
	case len(changes) == 0:
		cli.Say(cmd, "Nothing would change on any node.")
	case restarts == 0 && !slices.ContainsFunc(changes, func(c reconciler.Change) bool { return c.Refusal != "" }):
		cli.Say(cmd, "\nNothing restarts.")
	case restarts == 0 || slices.ContainsFunc(changes, func(c reconciler.Change) bool { return c.Stops }):
		cli.Say(cmd, "\nBecause of what is refused, no component that works would restart.")
	case slices.ContainsFunc(changes, func(c reconciler.Change) bool { return c.APIAway }):
		cli.Say(cmd, "\nRestarts: %d, one at a time. %s", restarts, yellow.paint(cmd, apiAway))
	default:
		cli.Say(cmd, "\nRestarts: %d, one at a time. The API stays up.", restarts)
	}
}
