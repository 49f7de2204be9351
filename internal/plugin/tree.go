package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
)

// tree is an Operation with its groups and tasks, in the order in which they run.
type tree struct {
	Operation *v1alpha1.Operation `json:"operation"`
	Groups    []groupTasks        `json:"groups"`
	// Progress is set while the Operation has commands left.
	Progress *progress `json:"progress,omitempty"`
}

type groupTasks struct {
	Group v1alpha1.RuntimeTaskGroup `json:"group"`
	Tasks []v1alpha1.RuntimeTask    `json:"tasks"`
}

func (k *connection) tree(ctx context.Context, name string) (t *tree, err error) {
	t = &tree{Groups: []groupTasks{}}
	t.Operation, err = k.operation(ctx, name)
	if err != nil {
		return nil, err
	}
	var groups v1alpha1.RuntimeTaskGroupList
	var tasks v1alpha1.RuntimeTaskList
	for _, list := range []client.ObjectList{&groups, &tasks} {
		if err := k.List(ctx, list, client.MatchingLabels{v1alpha1.OperationLabel: name}); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(tasks.Items, func(a, b v1alpha1.RuntimeTask) int { return strings.Compare(a.Spec.NodeName, b.Spec.NodeName) })
	for _, name := range t.Operation.Status.Groups {
		at := slices.IndexFunc(groups.Items, func(g v1alpha1.RuntimeTaskGroup) bool { return g.Name == name })
		// The way back of a rotation is shown only after an abort.
		if at >= 0 && (t.Operation.Spec.Abort || !groups.Items[at].Spec.Template.GoesBack()) {
			own := slices.DeleteFunc(slices.Clone(tasks.Items), func(task v1alpha1.RuntimeTask) bool {
				return !strings.HasPrefix(task.Name, name+".")
			})
			t.Groups = append(t.Groups, groupTasks{groups.Items[at], own})
		}
	}
	t.Progress = k.operationProgress(ctx, t, time.Now())
	return t, nil
}

// tasks returns the tasks on a node, or all tasks if node is empty.
func (t *tree) tasks(node string) (tasks []v1alpha1.RuntimeTask) {
	for _, g := range t.Groups {
		for _, task := range g.Tasks {
			if node == "" || task.Spec.NodeName == node {
				tasks = append(tasks, task)
			}
		}
	}
	return tasks
}

// phaseOf returns an Operation's phase and message. The phase is Unseen if the status is older than the latest edit.
func phaseOf(object *v1alpha1.Operation) (v1alpha1.Phase, string) {
	c := currentCondition(object.Status.Conditions, object.Generation, v1alpha1.ConditionReady)
	if object.Status.Phase == "" {
		c.Message = "the operator has not seen this Operation yet"
	}
	return v1alpha1.Phase(c.Reason), c.Message
}

func paintPhase(cmd *cobra.Command, phase v1alpha1.Phase) string {
	colours := map[v1alpha1.Phase]colour{
		v1alpha1.PhaseSucceeded: green, v1alpha1.PhasePending: plain,
		v1alpha1.PhaseFailed: red, v1alpha1.PhaseInvalid: red, v1alpha1.PhaseAborted: red,
	}
	phase = cmp.Or(phase, v1alpha1.PhasePending)
	return cmp.Or(colours[phase], yellow).paint(cmd, string(phase))
}

func (t *tree) headline(cmd *cobra.Command) string {
	phase, message := phaseOf(t.Operation)
	return t.Progress.prefix() + paintPhase(cmd, phase) + ": " + message
}

func (t *tree) text(cmd *cobra.Command) string {
	lines := []string{fmt.Sprintf("%s (%s) %s", t.Operation.Name, t.Operation.Spec.Mode, t.Operation.Status.Progress)}
	fork := func(indent string, i, of int) (own, below string) {
		if i == of-1 {
			return indent + "└─ ", indent + "   "
		}
		return indent + "├─ ", indent + "│  "
	}
	for i, g := range t.Groups {
		own, below := fork("", i, len(t.Groups))
		name := strings.TrimPrefix(g.Group.Name, t.Operation.Name+".")
		lines = append(lines, fmt.Sprintf("%s%s (%s) %s %s",
			own, name, g.Group.Spec.Strategy, g.Group.Status.Progress, paintPhase(cmd, g.Group.Status.Phase)))
		for i, task := range g.Tasks {
			own, below := fork(below, i, len(g.Tasks))
			lines = append(lines, fmt.Sprintf("%s%s %s %s", own, task.Spec.NodeName, task.Status.Progress, paintPhase(cmd, task.Status.Phase)))
			for i, command := range task.Spec.Commands {
				own, _ := fork(below, i, len(task.Spec.Commands))
				own += command.String()
				if i < len(task.Status.Commands) {
					c := task.Status.Commands[i]
					own += strings.TrimSuffix(" "+paintPhase(cmd, c.Phase)+": "+c.Message, ": ")
				}
				lines = append(lines, own)
			}
		}
	}
	lines = append(lines, "", t.headline(cmd))
	next := map[v1alpha1.Phase]string{
		v1alpha1.PhaseAwaitingApproval: "kubectl kubeadm operation approve NAME",
		v1alpha1.PhasePaused:           "kubectl kubeadm operation resume NAME",
		v1alpha1.PhaseFailed: "fix the cause, then run `kubectl kubeadm operation retry NAME`. " +
			"Instead of retry, use skip to continue without the failed command, or abort to end the Operation",
	}
	if t.Operation.Spec.Rotates() == v1alpha1.AuthorityCluster && t.Operation.Status.Approval != nil {
		next[v1alpha1.PhaseAwaitingApproval] += " --kubeconfig FILE, where FILE is a kubeconfig that the new CA has issued"
	}
	if phase, _ := phaseOf(t.Operation); next[phase] != "" {
		lines = append(lines, "Next: "+strings.Replace(next[phase], "NAME", t.Operation.Name, 1))
	}
	return strings.Join(lines, "\n")
}

// followOptions say how a command shows an Operation.
type followOptions struct {
	follow  bool
	timeout time.Duration
	output  format
	// untilApproval ends the wait, with the exit code 0, before a step that cannot be undone.
	untilApproval bool
}

func (f followOptions) endsAt(o *v1alpha1.Operation) bool {
	phase, _ := phaseOf(o)
	return !f.follow || phase.Finished() || phase == v1alpha1.PhaseFailed || f.untilApproval && o.Status.Approval != nil
}

func operationStatusCommand(k *connection) *cobra.Command {
	var f followOptions
	cmd := &cobra.Command{
		Use: "status NAME", Short: "Show an Operation as a tree of groups, tasks and commands",
		Example: "  kubectl kubeadm operation status pool-a --follow",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: k.completeOperations,
		RunE: k.connected(func(cmd *cobra.Command, args []string) error { return k.showOperation(cmd, args[0], f) }),
	}
	cmd.Flags().BoolVarP(&f.follow, "follow", "w", false, "follow the Operation until it finishes or fails, even if the API server restarts")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 0, "how long to follow (default: no limit)")
	f.output.addFlag(cmd)
	return cmd
}

// showOperation redraws the tree on a terminal. Elsewhere it prints a line for each step, and the tree at the end.
func (k *connection) showOperation(cmd *cobra.Command, name string, f followOptions) error {
	var clear string
	if f.follow && f.output == "" && isTerminal(cmd.OutOrStdout()) {
		clear = "\x1b[H\x1b[2J"
	}
	t, err := k.awaitOperation(cmd, name, f, clear)
	if err != nil {
		return err
	}
	if err := show(cmd, f.output, t, func() { cli.Say(cmd, "%s%s", clear, t.text(cmd)) }); err != nil {
		return err
	}
	if status := t.Operation.Status; status.Phase != v1alpha1.PhaseSucceeded && (!f.untilApproval || status.Approval == nil) {
		return cli.ErrDiffers
	}
	return nil
}

// awaitOperation reads an Operation, and with f.follow waits until it has finished or failed. clear is the code that
// clears the terminal, or "" to print single lines.
func (k *connection) awaitOperation(cmd *cobra.Command, name string, f followOptions, clear string) (t *tree, err error) {
	if f.output != "" {
		defer sayToStderr(cmd)()
	}
	var restoring bool
	err = k.waitFor(cmd, f.timeout, func(ctx context.Context) (_ string, err error) {
		t, err = k.tree(ctx, name)
		if missing, isMissing := errors.AsType[noOperationError](err); isMissing {
			t, err = k.erasedByRestore(ctx, name)
			if t == nil && err == nil && restoring {
				return "the API is back without this Operation. Waiting for the operator to report the restore", nil
			}
			if t == nil {
				return "", cmp.Or(err, error(missing))
			}
		}
		if err != nil {
			return "", err
		}
		restoring = t.Operation.Spec.RestoreEtcd != nil && slices.ContainsFunc(t.Operation.Spec.Approvals, func(a v1alpha1.TaskApproval) bool {
			return a.Value != ""
		})
		if f.endsAt(t.Operation) {
			return "", nil
		} else if clear != "" {
			return clear + t.text(cmd), nil
		}
		return t.headline(cmd), nil
	})
	return t, err
}

func operationListCommand(k *connection) *cobra.Command {
	var output format
	cmd := &cobra.Command{
		Use: "list", Short: "List the Operations, oldest first", Example: "  kubectl kubeadm operation list", Args: cobra.NoArgs,
		RunE: k.connected(func(cmd *cobra.Command, _ []string) error {
			all, err := k.operations(cmd.Context())
			if err != nil {
				return err
			}
			rows := []string{"NAME\tMODE\tGROUPS\tAGE\tSTATE"}
			for _, o := range all {
				age := ageOf(o.CreationTimestamp)
				headline := (&tree{Operation: &o}).headline(cmd)
				rows = append(rows, strings.Join([]string{o.Name, string(o.Spec.Mode), o.Status.Progress, age, headline}, "\t"))
			}
			return show(cmd, output, append([]v1alpha1.Operation{}, all...), func() { table(cmd, rows) })
		}),
	}
	output.addFlag(cmd)
	return cmd
}
