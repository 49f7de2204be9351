package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/deploy"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/specfile"
	"kubeadm-operator.dev/kubeadm-operator/reconciler"
)

// inspectionTimeout is how long a command waits for the operator to read a node that has just changed.
const inspectionTimeout = 30 * time.Second

const apiUnavailable = "The API will be unavailable while etcd or the API server restarts."

func diffCommand(k *connection) *cobra.Command {
	var output format
	var files []string
	var how applyOptions
	cmd := &cobra.Command{
		Use:   "diff [-f FILE]",
		Short: "Show what applying a file would change on each node",
		Long: `Show what "kubectl apply" of a file would change on each node, what guards would refuse, and what would restart.
Without a file, show the same for the specs that are in the cluster now, such as those that a restore has brought back.
It changes nothing and runs no rehearsal. To rehearse a change, set spec.rollout.mode to DryRun.
The exit code is 1 if anything would change.`,
		Example: "  kubectl kubeadm diff -f cluster.yaml\n" +
			"  kubectl kubeadm diff -f cluster.yaml --server-side --field-manager=kustomize-controller",
		Args: cobra.NoArgs,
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
			changes, missing, err := k.preview(cmd, how, objects)
			if err != nil {
				return err
			}
			if err := show(cmd, output, changes, func() { printChanges(cmd, changes, missing) }); err != nil || len(changes) == 0 {
				return err
			}
			return cli.ErrDiffers
		},
	}
	cmd.Flags().StringArrayVarP(&files, "filename", "f", nil,
		"a file with specs, and with the ConfigMaps and Secrets that their files come from; - is standard input")
	cmd.Flags().BoolVar(&how.serverSide, "server-side", false, "preview kubectl apply --server-side --force-conflicts")
	cmd.Flags().StringVar(&how.manager, "field-manager", "", "the --field-manager that kubectl apply will use")
	output.addFlag(cmd)
	return cmd
}

// preview returns the changes, and the names of the file's NodeConfigurations that have no Node.
func (k *connection) preview(cmd *cobra.Command, how applyOptions, objects [][]byte) (_ []reconciler.Change, missing []string, _ error) {
	ctx := cmd.Context()
	changes := []reconciler.Change{}
	err := k.withView(ctx, func(view *reconciler.View) error {
		proposal, err := how.dryRun(ctx, k, objects)
		if err != nil {
			return err
		}
		found, err := view.Preview(ctx, proposal)
		if err != nil {
			return err
		}
		changes = append(changes, found...)
		missing, err = k.warnOfUnusedSpecs(cmd, view, proposal.Nodes)
		return err
	})
	return changes, missing, err
}

// warnOfUnusedSpecs prints a warning for each NodeConfiguration that would have no effect. It returns those that have no Node.
func (k *connection) warnOfUnusedSpecs(cmd *cobra.Command, view *reconciler.View, specs []v1alpha1.NodeConfiguration) ([]string, error) {
	var missing []string
	for _, node := range specs {
		notControlPlane := view.CheckNode(node.Name)
		if notControlPlane == nil {
			continue
		}
		switch err := k.Get(cmd.Context(), client.ObjectKey{Name: node.Name}, &corev1.Node{}); {
		case apierrors.IsNotFound(err):
			missing = append(missing, node.Name)
			cmd.PrintErrln("warning:", noSuchNode(node.Name))
		case err != nil:
			return nil, err
		case node.Spec.Kubelet == (v1alpha1.Kubelet{}) && node.Spec.Proxy == (v1alpha1.Proxy{}):
			cmd.PrintErrf("warning: NodeConfiguration %s has no effect, because a worker uses only spec.kubelet and spec.proxy: %v\n",
				node.Name, notControlPlane)
		}
	}
	return missing, nil
}

// withView calls use with the current state of the control plane. It tries again while a node is waiting to be inspected.
func (k *connection) withView(ctx context.Context, use func(*reconciler.View) error) error {
	for start := time.Now(); ; time.Sleep(pollInterval) {
		view, err := reconciler.Look(ctx, k, deploy.Namespace)
		if err == nil {
			err = use(view)
		}
		if !errors.Is(err, reconciler.ErrUninspected) {
			return err
		}
		if time.Since(start) > inspectionTimeout {
			return fmt.Errorf("%w. Run `kubectl kubeadm status` to see why. To continue without the node, add it to spec.rollout.excludeNodes", err)
		}
	}
}

func printChanges(cmd *cobra.Command, changes []reconciler.Change, missing []string) {
	restarts := 0
	for _, c := range byPool(changes) {
		what := map[int]string{
			0: red.paint(cmd, "refused"), 1: "restarts", 2: "restarts twice, first only to learn the new encryption key",
		}[c.Restarts]
		if c.Restarts == 0 && c.Refusal == "" {
			what = "gets a new certificate, which it reloads"
		}
		if c.Component == plan.RescuePodName {
			what = "is started or removed"
		}
		cli.Say(cmd, "%s on %s: %s", c.Component, c.where(), what)
		for _, d := range c.Drift {
			cli.Say(cmd, "  %s", d)
		}
		restarts += c.Restarts * len(c.nodes)
		if c.Refusal != "" {
			cli.Say(cmd, "  %s", red.paint(cmd, c.Refusal))
		}
		for _, warning := range c.Warnings {
			cli.Say(cmd, "  %s", yellow.paint(cmd, "warning: "+warning))
		}
	}
	pace := "one at a time"
	if slices.ContainsFunc(changes, func(c reconciler.Change) bool { return c.InWave }) {
		pace = "one at a time on the control plane, and in waves on the workers"
	}
	switch {
	case len(changes) == 0 && len(missing) > 0:
		cli.Say(cmd, "%s. The nodes that exist would not change.", listed("There is no Node named ", missing))
	case len(changes) == 0:
		cli.Say(cmd, "Nothing would change on any node.")
	case restarts == 0 && !slices.ContainsFunc(changes, func(c reconciler.Change) bool { return c.Refusal != "" }):
		cli.Say(cmd, "\nNothing restarts.")
	case restarts == 0 || slices.ContainsFunc(changes, func(c reconciler.Change) bool { return c.Stops }):
		cli.Say(cmd, "\nAt least one change would be refused, so no healthy component would be changed or restarted.")
	case slices.ContainsFunc(changes, func(c reconciler.Change) bool { return c.APIAway }):
		cli.Say(cmd, "\nRestarts: %d, %s. %s", restarts, pace, yellow.paint(cmd, apiUnavailable))
	default:
		cli.Say(cmd, "\nRestarts: %d, %s. The API stays up.", restarts, pace)
	}
}
