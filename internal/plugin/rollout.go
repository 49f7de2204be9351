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
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Follow a rollout to its end, also while the API is away",
		Example: "  kubectl apply -f cluster.yaml && kubectl kubeadm rollout status --timeout=30m",
		Args:    cobra.NoArgs,
		RunE: k.connected(func(cmd *cobra.Command, _ []string) error {
			s, err := k.follow(cmd, timeout)
			if err != nil {
				return err
			}
			cli.Say(cmd, "%s", s.headline(cmd))
			if !s.Ready {
				return cli.ErrDiffers
			}
			return nil
		}),
	}
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "how long to wait (default: for ever)")
	return cmd
}

// follow waits until the cluster is Ready, or will not be without somebody's help.
func (k *connection) follow(cmd *cobra.Command, timeout time.Duration) (s *summary, err error) {
	err = waitFor(cmd, timeout, func(ctx context.Context) (_ string, err error) {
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
	// rollout is nil for a node's.
	rollout *v1alpha1.Rollout
}

// spec reads the NodeConfiguration that the arguments name, or with none the ClusterConfiguration.
func (k *connection) spec(ctx context.Context, args []string) (spec, error) {
	if len(args) == 0 {
		c, err := k.cluster(ctx)
		if err != nil {
			return spec{}, err
		}
		return spec{c, "the cluster", &c.Spec.ControlPlane, &c.Spec.Rollout.Paused, &c.Spec.Rollout}, nil
	}
	n := &v1alpha1.NodeConfiguration{}
	return spec{n, "node " + args[0], &n.Spec.ControlPlane, &n.Spec.Paused, nil}, k.Get(ctx, client.ObjectKey{Name: args[0]}, n)
}

// edit changes a spec and prints what change says of that. It overwrites nobody's edit, and touches no other field.
func (k *connection) edit(cmd *cobra.Command, args []string, change func(spec) (said string, err error)) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		s, err := k.spec(cmd.Context(), args)
		if err != nil {
			return err
		}
		patch := client.MergeFromWithOptions(s.object.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
		said, err := change(s)
		if err == nil {
			err = k.Patch(cmd.Context(), s.object, patch)
		}
		if err == nil {
			cli.Say(cmd, "%s", said)
		}
		return err
	})
}

func pauseCommand(k *connection, pause bool) *cobra.Command {
	verb, short, said := "resume", "Let changes start again", "%s is no longer paused"
	if pause {
		verb = "pause"
		short = "Keep new changes from starting, everywhere or on one node"
		said = "%s is paused; a write that has begun runs to its end"
	}
	return &cobra.Command{
		Use: verb + " [NODE]", Short: short, Example: "  kubectl kubeadm rollout " + verb + " cp-2",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: k.completeNodes,
		RunE: k.connected(func(cmd *cobra.Command, args []string) error {
			return k.edit(cmd, args, func(s spec) (string, error) {
				*s.paused = pause
				return fmt.Sprintf(said, s.name), nil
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
				return "what has failed is tried again", nil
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

// approve also drops the approvals whose changes are over. A step can come round again, and would then need none.
func (o *state) approve(rollout *v1alpha1.Rollout, only []string, all bool) (said string, err error) {
	if rollout.Mode != v1alpha1.ModeControlled {
		return "", fmt.Errorf("spec.rollout.mode is %s, and only Controlled asks for approvals", rollout.Mode)
	}
	if o.summary().Reason == reasonUnseen {
		return "", errors.New("the operator has yet to see the latest edit, so it is not known what would be approved: try again")
	}
	var approvals []v1alpha1.Approval
	daemonSet := v1alpha1.NodeConfiguration{}
	daemonSet.Name = v1alpha1.ProxyDaemonSetNode
	daemonSet.Status.Proxy.AgentStatus = o.Cluster.Status.Proxy
	for _, node := range append(slices.Clone(o.Nodes), daemonSet) {
		changes := slices.Clone(node.Status.Components)
		for name, agent := range agentsOf(node) {
			changes = append(changes, v1alpha1.ComponentStatus{Name: name, Change: agent.Change, Drift: agent.Drift})
		}
		for _, c := range changes {
			if c.Change == "" {
				continue
			}
			approval := v1alpha1.Approval{Node: node.Name, Change: c.Change}
			chosen := slices.Contains(only, node.Name) || len(only) == 0 && !node.Spec.Paused && !slices.Contains(rollout.ExcludeNodes, node.Name)
			if slices.Contains(rollout.Approvals, approval) {
				approvals = append(approvals, approval)
			} else if chosen && (all || said == "") {
				approvals = append(approvals, approval)
				said = said + fmt.Sprintf("approved %s on %s: %s\n", c.Name, node.Name, effective.Describe(c.Drift))
			}
		}
	}
	if said == "" {
		return "", errors.New("no change is waiting for an approval" + strings.Join(append([]string{""}, only...), " on "))
	}
	rollout.Approvals = approvals
	return strings.TrimSpace(said), nil
}
