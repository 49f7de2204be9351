package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
)

func operationCommand(k *connection) *cobra.Command {
	var all bool
	approve := k.steer("approve NAME [NODE]", "Approve the next task in Controlled mode", func(t *tree, node string) (string, error) { return t.approve(node, all) })
	approve.Flags().BoolVar(&all, "all", false, "approve every task that has not started, not only the next")
	return cli.Group("operation", "Follow and steer Operations",
		operationListCommand(k), operationStatusCommand(k), approve,
		k.steer("pause NAME", "Keep further commands from starting", func(t *tree, _ string) (string, error) {
			t.Operation.Spec.Paused = true
			return "it is paused; a Job that has started runs to its end", nil
		}),
		k.steer("resume NAME", "Let a paused Operation go on", func(t *tree, _ string) (string, error) {
			t.Operation.Spec.Paused = false
			return "it is no longer paused", nil
		}),
		k.steer("abort NAME", "End an Operation for good, and undo nothing", func(t *tree, _ string) (string, error) {
			t.Operation.Spec.Abort = true
			return "it ends once a Job that has started has; `kubectl kubeadm operation status " + t.Operation.Name + " --follow` then names the nodes that stay cordoned", nil
		}),
		k.steer("retry NAME [NODE]", "Run a failed command again", func(t *tree, node string) (string, error) { return t.recover(node, v1alpha1.RecoveryRetry) }),
		k.steer("skip NAME [NODE]", "Go on without a failed command", func(t *tree, node string) (string, error) { return t.recover(node, v1alpha1.RecoverySkip) }),
	)
}

// starting is the flags of a command that creates an Operation.
type starting struct {
	following
	dryRun, controlled bool
}

func (s *starting) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&s.dryRun, "dry-run", false, "only make the checks, on each node")
	cmd.Flags().BoolVar(&s.controlled, "controlled", false, "wait for an approval before each task")
	cmd.Flags().BoolVar(&s.follow, "wait", true, "follow the Operation")
	cmd.Flags().DurationVar(&s.timeout, "timeout", 0, "how long to follow (default: for ever)")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "controlled")
}

func (k *connection) startOperation(cmd *cobra.Command, s starting, object *v1alpha1.Operation) error {
	if manager, err := k.manager(cmd.Context()); manager == nil && !apierrors.IsForbidden(err) {
		return cmp.Or(err, errNoOperator)
	}
	if s.dryRun {
		object.Spec.Mode = v1alpha1.ModeDryRun
	} else if s.controlled {
		object.Spec.Mode = v1alpha1.ModeControlled
	}
	if err := k.Create(cmd.Context(), object); err != nil {
		return err
	}
	cli.Say(cmd, "created Operation %s", object.Name)
	if !s.follow {
		return nil
	}
	return k.showOperation(cmd, object.Name, s.following)
}

// steer returns a command that edits an Operation which has not finished.
func (k *connection) steer(use, short string, change func(t *tree, node string) (said string, err error)) *cobra.Command {
	words := strings.Fields(use)
	return &cobra.Command{
		Use: use, Short: short, Example: "  kubectl kubeadm operation " + words[0] + " pool-a",
		Args: cobra.RangeArgs(1, len(words)-1), ValidArgsFunction: k.completeOperations,
		RunE: k.connected(func(cmd *cobra.Command, args []string) error {
			return retry.RetryOnConflict(retry.DefaultRetry, func() error {
				t, err := k.tree(cmd.Context(), args[0])
				if err != nil {
					return err
				}
				if phase := t.Operation.Status.Phase; phase.Finished() {
					return fmt.Errorf("the Operation %s has finished as %s", args[0], phase)
				}
				patch := client.MergeFromWithOptions(t.Operation.DeepCopy(), client.MergeFromWithOptimisticLock{})
				said, err := change(t, strings.Join(args[1:], ""))
				if err == nil {
					err = k.Patch(cmd.Context(), t.Operation, patch)
				}
				if err == nil {
					cli.Say(cmd, "%s", said)
				}
				return err
			})
		}),
	}
}

func (t *tree) approve(node string, all bool) (string, error) {
	spec := &t.Operation.Spec
	if spec.Mode != v1alpha1.ModeControlled {
		return "", fmt.Errorf("its mode is %s, and only Controlled asks for approvals", spec.Mode)
	}
	var said []string
	for _, task := range t.tasks(node) {
		approval := v1alpha1.TaskApproval{Task: task.Name}
		if len(task.Status.Commands) == 0 && !task.Spec.CheckOnly && !slices.Contains(spec.Approvals, approval) && (all || len(said) == 0 && (node != "" || task.Status.Phase == v1alpha1.PhaseAwaitingApproval)) {
			spec.Approvals = append(spec.Approvals, approval)
			said = append(said, "approved "+task.Name)
		}
	}
	if len(said) == 0 {
		return "", errors.New("no task" + listed(" on ", strings.Fields(node)) + " is waiting for an approval")
	}
	return strings.Join(said, "\n"), nil
}

func (t *tree) recover(node string, action v1alpha1.RecoveryAction) (string, error) {
	var said []string
	for _, task := range t.tasks(node) {
		if task.Status.Phase == v1alpha1.PhaseFailed && !t.answered(task) {
			t.Operation.Spec.Recovery = append(t.Operation.Spec.Recovery, v1alpha1.Recovery{Task: task.Name, Attempt: task.Status.Attempt, Action: action})
			said = append(said, fmt.Sprintf("%s: %s on %s", action, task.Spec.Commands[len(task.Status.Commands)-1], task.Spec.NodeName))
		}
	}
	if len(said) == 0 {
		return "", errors.New("no failed command" + listed(" on ", strings.Fields(node)) + " is waiting for an answer")
	}
	return strings.Join(said, "\n"), nil
}

func (t *tree) answered(task v1alpha1.RuntimeTask) bool {
	return slices.ContainsFunc(t.Operation.Spec.Recovery, func(r v1alpha1.Recovery) bool { return r.Task == task.Name && r.Attempt == task.Status.Attempt })
}

func (k *connection) operations(ctx context.Context) ([]v1alpha1.Operation, error) {
	var list v1alpha1.OperationList
	err := k.List(ctx, &list)
	slices.SortStableFunc(list.Items, func(a, b v1alpha1.Operation) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return list.Items, err
}

func (k *connection) operation(ctx context.Context, name string) (*v1alpha1.Operation, error) {
	object := &v1alpha1.Operation{}
	err := k.Get(ctx, client.ObjectKey{Name: name}, object)
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("there is no Operation %s: `kubectl kubeadm operation list` shows those that there are", name)
	}
	return object, err
}

func (k *connection) completeOperations(cmd *cobra.Command, args []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) > 0 {
		return k.completeNodes(cmd, args, prefix)
	}
	if k.open() == nil {
		all, _ := k.operations(cmd.Context()) // a completion has nowhere to show an error
		for _, object := range all {
			names = append(names, object.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
