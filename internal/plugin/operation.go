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
	approve := k.editOperationCommand("approve NAME [NODE]", "Approve the next task in Controlled mode, or a step that cannot be undone",
		func(t *tree, node string) (string, error) {
			if err := k.refuseLockOut(t); err != nil {
				return "", err
			}
			return t.approve(node, all)
		})
	approve.Flags().BoolVar(&all, "all", false, "approve every task that has not started, not only the next")
	return cli.Group("operation", "Follow and control Operations",
		operationListCommand(k), operationStatusCommand(k), approve,
		k.editOperationCommand("pause NAME", "Stop an Operation from starting more commands", func(t *tree, _ string) (string, error) {
			t.Operation.Spec.Paused = true
			return "the Operation is paused. A Job that has already started will finish", nil
		}),
		k.editOperationCommand("resume NAME", "Resume a paused Operation", func(t *tree, _ string) (string, error) {
			t.Operation.Spec.Paused = false
			return "the Operation is no longer paused", nil
		}),
		k.editOperationCommand("abort NAME", "End an Operation permanently. Only a rotation undoes its changes", (*tree).abort),
		k.editOperationCommand("retry NAME [NODE]", "Run a failed command again",
			func(t *tree, node string) (string, error) { return t.recover(node, v1alpha1.RecoveryRetry) }),
		k.editOperationCommand("skip NAME [NODE]", "Skip a failed command and continue",
			func(t *tree, node string) (string, error) { return t.recover(node, v1alpha1.RecoverySkip) }),
	)
}

// startOptions are the flags of a command that creates an Operation.
type startOptions struct {
	followOptions
	dryRun, controlled bool
}

func (s *startOptions) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&s.dryRun, "dry-run", false, "only run the checks on each node, and change nothing")
	cmd.Flags().BoolVar(&s.controlled, "controlled", false, "wait for an approval before each task")
	cmd.Flags().BoolVar(&s.follow, "wait", true, "follow the Operation")
	cmd.Flags().DurationVar(&s.timeout, "timeout", 0, "how long to follow (default: no limit)")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "controlled")
}

func (k *connection) startOperation(cmd *cobra.Command, s startOptions, object *v1alpha1.Operation) error {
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
	return k.showOperation(cmd, object.Name, s.followOptions)
}

// editOperationCommand returns a command that edits an unfinished Operation, and prints the message that change returns.
func (k *connection) editOperationCommand(use, short string, change func(t *tree, node string) (string, error)) *cobra.Command {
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
					return fmt.Errorf("the Operation %s has finished as %s, so it can no longer be changed", args[0], phase)
				}
				patch := client.MergeFromWithOptions(t.Operation.DeepCopy(), client.MergeFromWithOptimisticLock{})
				message, err := change(t, strings.Join(args[1:], ""))
				if err == nil {
					err = k.Patch(cmd.Context(), t.Operation, patch)
				}
				if err == nil {
					cli.Say(cmd, "%s", message)
				}
				return err
			})
		}),
	}
}

func (t *tree) abort(string) (string, error) {
	t.Operation.Spec.Abort = true
	follow := "run `kubectl kubeadm operation status " + t.Operation.Name + " --follow`"
	if authority := t.Operation.Spec.Rotates(); authority != "" {
		if authority == v1alpha1.AuthorityCluster {
			follow += " with your old kubeconfig"
		}
		return "the Operation will undo what it has changed so far, unless it has begun to drop the old " + authority.Description() +
			". To follow that, " + follow, nil
	}
	return "the Operation will end as soon as any running Job has finished. To see which nodes stay cordoned, " + follow, nil
}

func (t *tree) approve(node string, all bool) (string, error) {
	spec := &t.Operation.Spec
	if approval := t.Operation.Status.Approval; approval != nil {
		if !slices.Contains(spec.Approvals, *approval) {
			spec.Approvals = append(spec.Approvals, *approval)
		}
		return "approved " + approval.Task + ". To follow it, run `kubectl kubeadm operation status " + t.Operation.Name + " --follow`", nil
	}
	if spec.Mode == v1alpha1.ModeAuto && spec.RestoreEtcd != nil {
		return "", errors.New("the restore is not waiting for an approval. It cannot be approved before it has said what will be lost")
	}
	if spec.Mode == v1alpha1.ModeAuto && (spec.ReplaceEtcdMember != nil || spec.RemoveEtcdMember != nil) {
		return "", errors.New("the Operation is not waiting for an approval. It cannot be approved before its checks have passed")
	}
	if spec.Mode == v1alpha1.ModeAuto && spec.Rotates() != "" {
		return "", errors.New("the rotation is not waiting for an approval. It cannot be approved before it has said what would be locked out")
	}
	if spec.Mode != v1alpha1.ModeControlled {
		return "", fmt.Errorf("the Operation's mode is %s, and only Controlled mode needs approvals", spec.Mode)
	}
	var message []string
	for _, task := range t.tasks(node) {
		approval := v1alpha1.TaskApproval{Task: task.Name}
		unapproved := len(task.Status.Commands) == 0 && !task.Spec.CheckOnly && !slices.Contains(spec.Approvals, approval)
		next := len(message) == 0 && (node != "" || task.Status.Phase == v1alpha1.PhaseAwaitingApproval)
		if unapproved && (all || next) {
			spec.Approvals = append(spec.Approvals, approval)
			message = append(message, "approved "+task.Name)
		}
	}
	if len(message) == 0 {
		return "", errors.New("no task" + listed(" on ", strings.Fields(node)) + " is waiting for an approval")
	}
	return strings.Join(message, "\n"), nil
}

func (t *tree) recover(node string, action v1alpha1.RecoveryAction) (string, error) {
	var message []string
	for _, task := range t.tasks(node) {
		if task.Status.Phase == v1alpha1.PhaseFailed && !t.hasRecovery(task) {
			recovery := v1alpha1.Recovery{Task: task.Name, Attempt: task.Status.Attempt, Action: action}
			t.Operation.Spec.Recovery = append(t.Operation.Spec.Recovery, recovery)
			message = append(message, fmt.Sprintf("%s: %s on %s", action, task.Spec.Commands[len(task.Status.Commands)-1], task.Spec.NodeName))
		}
	}
	if len(message) == 0 {
		return "", errors.New("no failed command" + listed(" on ", strings.Fields(node)) + " is waiting to be retried or skipped")
	}
	return strings.Join(message, "\n"), nil
}

func (t *tree) hasRecovery(task v1alpha1.RuntimeTask) bool {
	return slices.ContainsFunc(t.Operation.Spec.Recovery, func(r v1alpha1.Recovery) bool {
		return r.Task == task.Name && r.Attempt == task.Status.Attempt
	})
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
		err = noOperationError(name)
	}
	return object, err
}

// noOperationError is the name of an Operation that does not exist.
type noOperationError string

func (e noOperationError) Error() string {
	return "there is no Operation " + string(e) + ". To see the Operations, run `kubectl kubeadm operation list`"
}

func (k *connection) completeOperations(cmd *cobra.Command, args []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) > 0 {
		return k.completeNodes(cmd, args, prefix)
	}
	if k.open() == nil {
		all, _ := k.operations(cmd.Context()) // Shell completion has no way to show an error.
		for _, object := range all {
			names = append(names, object.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
