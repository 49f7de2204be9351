package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
)

func followCommand(k *connection) *cobra.Command {
	var output format
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Follow a rollout until it ends, even if the API server restarts",
		Long: `Follow a rollout until it ends, even if the API server restarts. The exit code is 1 if the cluster does not become Ready.
With --output, the progress goes to standard error, and the final status goes to standard output.`,
		Example: "  kubectl apply -f cluster.yaml && kubectl kubeadm rollout status --timeout=30m",
		Args:    cobra.NoArgs,
		RunE: k.connected(func(cmd *cobra.Command, _ []string) error {
			s, err := k.follow(cmd, timeout, output)
			if err != nil {
				return err
			}
			if output != "" {
				k.addNodes(cmd.Context(), s)
				k.addOperations(cmd.Context(), s)
			}
			if err := show(cmd, output, s, func() { cli.Say(cmd, "%s", s.headline(cmd)) }); err != nil || s.Ready {
				return err
			}
			return cli.ErrDiffers
		}),
	}
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "how long to wait (default: no limit)")
	output.addFlag(cmd)
	return cmd
}

// follow waits until the cluster is Ready, or until it cannot become Ready without the user's help.
func (k *connection) follow(cmd *cobra.Command, timeout time.Duration, output format) (s *summary, err error) {
	if output != "" {
		defer sayToStderr(cmd)()
	}
	err = k.waitFor(cmd, timeout, func(ctx context.Context) (_ string, err error) {
		s, err = k.summary(ctx)
		if err != nil || s.Ready || s.stuck {
			return "", err
		}
		return s.headline(cmd), nil
	})
	return s, err
}

// spec is a ClusterConfiguration or a NodeConfiguration.
type spec struct {
	object   client.Object
	name     string
	settings *v1alpha1.ControlPlane
	paused   *bool
	// rollout is nil for a NodeConfiguration, and its pools are empty.
	rollout *v1alpha1.Rollout
	pools   *[]v1alpha1.Pool
}

// spec reads the NodeConfiguration that the arguments name. With no arguments it reads the ClusterConfiguration.
func (k *connection) spec(ctx context.Context, args []string) (spec, error) {
	if len(args) == 0 {
		c, err := k.cluster(ctx)
		if err != nil {
			return spec{}, err
		}
		return spec{c, "the cluster", &c.Spec.ControlPlane, &c.Spec.Rollout.Paused, &c.Spec.Rollout, &c.Spec.Pools}, nil
	}
	n := &v1alpha1.NodeConfiguration{}
	return spec{n, "node " + args[0], &n.Spec.ControlPlane, &n.Spec.Paused, nil, new([]v1alpha1.Pool)}, k.Get(ctx, client.ObjectKey{Name: args[0]}, n)
}

// edit changes a spec, and prints the message that change returns. It patches only the changed fields, and starts again
// if somebody else has edited the object in the meantime.
func (k *connection) edit(cmd *cobra.Command, args []string, change func(spec) (message string, err error)) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		s, err := k.spec(cmd.Context(), args)
		if err != nil {
			return err
		}
		patch := client.MergeFromWithOptions(s.object.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
		message, err := change(s)
		if err == nil {
			err = k.Patch(cmd.Context(), s.object, patch)
		}
		if err == nil {
			cli.Say(cmd, "%s", message)
		}
		return err
	})
}

func pauseCommand(k *connection, pause bool) *cobra.Command {
	verb := "resume"
	short := "Let changes start again"
	message := "%s is no longer paused"
	if pause {
		verb = "pause"
		short = "Stop new changes from starting, everywhere or on one node"
		message = "%s is paused. A change that has already started will finish"
	}
	return &cobra.Command{
		Use: verb + " [NODE]", Short: short, Example: "  kubectl kubeadm rollout " + verb + " cp-2",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: k.completeNodes,
		RunE: k.connected(func(cmd *cobra.Command, args []string) error {
			return k.edit(cmd, args, func(s spec) (string, error) {
				*s.paused = pause
				return fmt.Sprintf(message, s.name), nil
			})
		}),
	}
}

func retryCommand(k *connection) *cobra.Command {
	return &cobra.Command{
		Use: "retry", Short: "Try a refused or rolled-back change again", Example: "  kubectl kubeadm rollout retry", Args: cobra.NoArgs,
		RunE: k.connected(func(cmd *cobra.Command, _ []string) error {
			return k.edit(cmd, nil, func(s spec) (string, error) {
				s.rollout.Retry = time.Now().UTC().Format(time.RFC3339Nano)
				return "the operator will try the failed changes again", nil
			})
		}),
	}
}

func approveCommand(k *connection) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: "approve [NODE]", Short: "Approve the next restart in Controlled mode",
		Example: "  kubectl kubeadm rollout approve\n  kubectl kubeadm rollout approve cp-2 --all",
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: k.completeNodes,
		RunE: k.connected(func(cmd *cobra.Command, args []string) error {
			objects, err := k.state(cmd.Context())
			if err != nil {
				return err
			}
			return k.edit(cmd, nil, func(s spec) (string, error) { return objects.approve(s.rollout, args, all) })
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "approve every change that is pending, not only the next")
	return cmd
}

// approve adds approvals, and removes the approvals of finished changes. The same change can come up again later, and
// an old approval would then let it start without asking.
func (o *state) approve(rollout *v1alpha1.Rollout, only []string, all bool) (message string, err error) {
	if rollout.Mode != v1alpha1.ModeControlled {
		return "", fmt.Errorf("spec.rollout.mode is %s, and only Controlled mode needs approvals", rollout.Mode)
	}
	if o.summary().Reason == reasonUnseen {
		return "", errors.New("the operator has not seen the latest edit yet, so the pending changes are not known. Try again in a few seconds")
	}
	var approvals []v1alpha1.Approval
	for node, c := range o.rolloutTargets() {
		if c.Change == "" {
			continue
		}
		approval := v1alpha1.Approval{Node: node.Name, Change: c.Change}
		chosen := slices.Contains(only, node.Name) || len(only) == 0 && !node.Spec.Paused && !slices.Contains(rollout.ExcludeNodes, node.Name)
		if slices.Contains(rollout.Approvals, approval) {
			approvals = append(approvals, approval)
		} else if chosen && (all || message == "") {
			approvals = append(approvals, approval)
			message += fmt.Sprintf("approved %s on %s: %s\n", c.Name, node.Name, effective.Describe(c.Drift))
		}
	}
	if message == "" {
		return "", errors.New("no change is waiting for an approval" + strings.Join(append([]string{""}, only...), " on "))
	}
	rollout.Approvals = approvals
	return strings.TrimSpace(message), nil
}
