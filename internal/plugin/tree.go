package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
)

// tree is an Operation with its children, in the order in which they run.
type tree struct {
	Operation *v1alpha1.Operation `json:"operation"`
	Groups    []branch            `json:"groups"`
}

type branch struct {
	Group v1alpha1.RuntimeTaskGroup `json:"group"`
	Tasks []v1alpha1.RuntimeTask    `json:"tasks"`
}

func (k *connection) tree(ctx context.Context, name string) (t *tree, err error) {
	t = &tree{Groups: []branch{}}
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
		if at := slices.IndexFunc(groups.Items, func(g v1alpha1.RuntimeTaskGroup) bool { return g.Name == name }); at >= 0 {
			own := slices.DeleteFunc(slices.Clone(tasks.Items), func(task v1alpha1.RuntimeTask) bool { return !strings.HasPrefix(task.Name, name+".") })
			t.Groups = append(t.Groups, branch{groups.Items[at], own})
		}
	}
	return t, nil
}

// tasks returns those on a node, or with no name all.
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

// phaseOf is Unseen for an Operation whose status is from before its latest edit.
func phaseOf(object *v1alpha1.Operation) (v1alpha1.Phase, string) {
	c := current(object.Status.Conditions, object.Generation, v1alpha1.ConditionReady)
	return v1alpha1.Phase(c.Reason), c.Message
}

func painted(cmd *cobra.Command, phase v1alpha1.Phase) string {
	colours := map[v1alpha1.Phase]colour{
		v1alpha1.PhaseSucceeded: green, v1alpha1.PhasePending: plain, v1alpha1.PhaseFailed: red, v1alpha1.PhaseInvalid: red, v1alpha1.PhaseAborted: red,
	}
	phase = cmp.Or(phase, v1alpha1.PhasePending)
	return cmp.Or(colours[phase], yellow).paint(cmd, string(phase))
}

func (t *tree) headline(cmd *cobra.Command) string {
	phase, message := phaseOf(t.Operation)
	return painted(cmd, phase) + ": " + message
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
		lines = append(lines, fmt.Sprintf("%s%s (%s) %s %s", own, name, g.Group.Spec.Strategy, g.Group.Status.Progress, painted(cmd, g.Group.Status.Phase)))
		for i, task := range g.Tasks {
			own, below := fork(below, i, len(g.Tasks))
			lines = append(lines, fmt.Sprintf("%s%s %s %s", own, task.Spec.NodeName, task.Status.Progress, painted(cmd, task.Status.Phase)))
			for i, command := range task.Spec.Commands {
				own, _ := fork(below, i, len(task.Spec.Commands))
				own += command.String()
				if i < len(task.Status.Commands) {
					c := task.Status.Commands[i]
					own += strings.TrimSuffix(" "+painted(cmd, c.Phase)+": "+c.Message, ": ")
				}
				lines = append(lines, own)
			}
		}
	}
	lines = append(lines, "", t.headline(cmd))
	next := map[v1alpha1.Phase]string{v1alpha1.PhaseAwaitingApproval: "approve", v1alpha1.PhasePaused: "resume", v1alpha1.PhaseFailed: "retry|skip|abort"}
	if phase, _ := phaseOf(t.Operation); next[phase] != "" {
		lines = append(lines, "Next: kubectl kubeadm operation "+next[phase]+" "+t.Operation.Name)
	}
	return strings.Join(lines, "\n")
}

// following is how a command shows an Operation.
type following struct {
	follow  bool
	timeout time.Duration
	output  format
}

func operationStatusCommand(k *connection) *cobra.Command {
	var f following
	cmd := &cobra.Command{
		Use: "status NAME", Short: "Show an Operation as a tree of groups, tasks and commands",
		Example: "  kubectl kubeadm operation status pool-a --follow",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: k.completeOperations,
		RunE: k.connected(func(cmd *cobra.Command, args []string) error { return k.showOperation(cmd, args[0], f) }),
	}
	cmd.Flags().BoolVarP(&f.follow, "follow", "w", false, "follow it until it has finished or failed, also while the API is away")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 0, "how long to follow (default: for ever)")
	f.output.addFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("follow", "output")
	return cmd
}

// showOperation redraws the tree on a terminal. Elsewhere it prints a line for each step, and the tree at the end.
func (k *connection) showOperation(cmd *cobra.Command, name string, f following) error {
	var t *tree
	var clear string
	if f.follow && terminal(cmd.OutOrStdout()) {
		clear = "\x1b[H\x1b[2J"
	}
	if err := waitFor(cmd, f.timeout, func(ctx context.Context) (_ string, err error) {
		t, err = k.tree(ctx, name)
		if err != nil {
			return "", err
		}
		if phase, _ := phaseOf(t.Operation); !f.follow || phase.Finished() || phase == v1alpha1.PhaseFailed {
			return "", nil
		} else if clear != "" {
			return clear + t.text(cmd), nil
		}
		return t.headline(cmd), nil
	}); err != nil {
		return err
	}
	if err := show(cmd, f.output, t, func() { cli.Say(cmd, "%s%s", clear, t.text(cmd)) }); err != nil || t.Operation.Status.Phase == v1alpha1.PhaseSucceeded {
		return err
	}
	return cli.ErrDiffers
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
				age := duration.HumanDuration(time.Since(o.CreationTimestamp.Time))
				rows = append(rows, strings.Join([]string{o.Name, string(o.Spec.Mode), o.Status.Progress, age, (&tree{Operation: &o}).headline(cmd)}, "\t"))
			}
			return show(cmd, output, append([]v1alpha1.Operation{}, all...), func() { table(cmd, rows) })
		}),
	}
	output.addFlag(cmd)
	return cmd
}
