package plugin

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/deploy"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/internal/proxy"
	"kubeadm-operator.dev/kubeadm-operator/reconciler"
)

// summary is the control plane on one screen.
type summary struct {
	Ready   bool          `json:"ready"`
	Reason  string        `json:"reason"`
	Message string        `json:"message"`
	Version string        `json:"version,omitempty"`
	Nodes   []nodeSummary `json:"nodes"`
	// Notes are the nodes' own messages, and warnings.
	Notes []string `json:"notes,omitempty"`

	// stuck is true if nothing more happens until somebody acts.
	stuck bool
}

type nodeSummary struct {
	Name       string                        `json:"name"`
	Reason     string                        `json:"reason"`
	Components map[v1alpha1.Component]string `json:"components"`
}

// The reasons of a summary that are none of a condition.
const (
	reasonUnseen    = "Unseen"
	reasonNoManager = "NoManager"

	unseen = "the operator has yet to see the latest edit"
)

func statusCommand(k *connection) *cobra.Command {
	var output format
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show each node's components, what is wrong, and what to do",
		Example: "  kubectl kubeadm status\n  kubectl kubeadm status -o json",
		Args:    cobra.NoArgs,
		RunE: k.connected(func(cmd *cobra.Command, _ []string) error {
			s, err := k.summary(cmd.Context())
			if err != nil {
				return err
			}
			// Whoever may not read Operations is still shown the rest.
			operations, _ := k.operations(cmd.Context())
			for _, o := range operations {
				if phase, message := phaseOf(&o); !o.Status.Phase.Finished() {
					s.Notes = append(s.Notes, fmt.Sprintf("Operation %s is %s: %s", o.Name, phase, message))
				}
			}
			if err := show(cmd, output, s, func() { s.print(cmd) }); err != nil || s.Ready {
				return err
			}
			return cli.ErrDiffers
		}),
	}
	output.addFlag(cmd)
	return cmd
}

func (k *connection) summary(ctx context.Context) (*summary, error) {
	objects, err := k.state(ctx)
	if err != nil {
		return nil, err
	}
	s := objects.summary()
	// Status stays as it was when its writer goes. Whoever may read only our kinds cannot tell.
	switch manager, err := k.manager(ctx); {
	case apierrors.IsForbidden(err):
	case err != nil:
		return nil, err
	case manager == nil:
		return nil, errNoOperator
	case manager.Status.AvailableReplicas == 0:
		s.Ready = false
		s.stuck = false
		s.Reason = reasonNoManager
		s.Message = "no manager is running, so this may be out of date: see `kubectl -n " + deploy.Namespace + " get pods`"
	case s.Ready && len(objects.filePaths()) > 0:
		// An edit of a file's source is no new generation, so Ready may be from before it.
		switch pending, err := k.pending(ctx); {
		case apierrors.IsForbidden(err):
		case err != nil:
			return nil, err
		case pending:
			s.Ready = false
			s.Reason = reasonUnseen
			s.Message = unseen
		}
	}
	return s, nil
}

// pending reports whether the operator has anything to write, or to look at.
func (k *connection) pending(ctx context.Context) (bool, error) {
	view, err := reconciler.Look(ctx, k, deploy.Namespace)
	if err != nil {
		return false, err
	}
	changes, err := view.Preview(ctx, reconciler.Proposal{})
	if errors.Is(err, reconciler.ErrUninspected) {
		return true, nil
	}
	return len(changes) > 0, err
}

// current returns a condition, which is Unknown until the operator has seen that generation.
func current(conditions []metav1.Condition, generation int64, kind string) metav1.Condition {
	if c := meta.FindStatusCondition(conditions, kind); c != nil && c.ObservedGeneration == generation {
		return *c
	}
	return metav1.Condition{Status: metav1.ConditionUnknown, Reason: reasonUnseen, Message: unseen}
}

// byItself are the reasons that may go with no one's help.
var byItself = []string{
	reasonUnseen, v1alpha1.ReasonInspecting, v1alpha1.ReasonRehearsing, v1alpha1.ReasonWriting, v1alpha1.ReasonProbation, v1alpha1.ReasonStarting,
	v1alpha1.ReasonQueued, v1alpha1.ReasonWaitingAtGate, v1alpha1.ReasonNodeNotReady, v1alpha1.ReasonUpgrading, v1alpha1.ReasonRetrying, v1alpha1.ReasonOutsideWindow,
	v1alpha1.ReasonOnTrial,
	// Somebody who follows a rollout in one window may steer it in another.
	v1alpha1.ReasonAwaitingApproval, v1alpha1.ReasonPaused, v1alpha1.ReasonHeld,
}

// outdates reports whether the cluster's condition still quotes a failure that the node has left behind. A node that had
// such a failure would report that, and not a reason which goes by itself.
func outdates(node string, own, overall metav1.Condition) bool {
	ofCluster := overall.Reason == v1alpha1.ReasonUpgradeStopped || overall.Reason == v1alpha1.ReasonBlocked
	return !ofCluster && !slices.Contains(byItself, overall.Reason) && slices.Contains(byItself, own.Reason) &&
		strings.Contains(overall.Message, " on "+node+" ")
}

func (o *state) summary() *summary {
	overall := current(o.Cluster.Status.Conditions, o.Cluster.Generation, v1alpha1.ConditionReady)
	s := &summary{Version: o.Cluster.Status.Version}
	for _, node := range o.Nodes {
		own := current(node.Status.Conditions, node.Generation, v1alpha1.ConditionReady)
		row := nodeSummary{Name: node.Name, Reason: own.Reason, Components: map[v1alpha1.Component]string{}}
		excluded := slices.Contains(o.Cluster.Spec.Rollout.ExcludeNodes, node.Name) || own.Reason == v1alpha1.ReasonNoControlPlaneNode
		// The cluster's status is written after the nodes', and does not tell which generation of theirs it has seen.
		if own.Status != metav1.ConditionTrue && !excluded && (overall.Status == metav1.ConditionTrue || own.Reason == reasonUnseen || outdates(node.Name, own, overall)) {
			overall = own
		}
		if own.Reason != v1alpha1.ReasonConverged && own.Reason != v1alpha1.ReasonQueued && own.Reason != v1alpha1.ReasonStopped {
			s.Notes = append(s.Notes, own.Message)
		}
		for _, c := range node.Status.Components {
			row.Components[c.Name] = componentState(c, meta.IsStatusConditionPresentAndEqual(node.Status.Conditions, v1alpha1.ConditionInSync, metav1.ConditionUnknown))
			for _, warning := range c.Warnings {
				s.Notes = append(s.Notes, fmt.Sprintf("warning: %s: %s", c.Name, warning))
			}
		}
		for _, warning := range node.Status.Kubelet.Warnings {
			s.Notes = append(s.Notes, "warning: kubelet: "+warning)
		}
		for name, agent := range agentsOf(node) {
			if agent.DesiredRevision != "" {
				row.Components[name] = agentState(agent)
			}
		}
		if len(node.Status.Components) > 0 || own.Reason != v1alpha1.ReasonConverged { // a worker is shown only while it needs a look
			s.Nodes = append(s.Nodes, row)
		}
	}
	for _, warning := range slices.Concat(o.Cluster.Status.KubeadmConfig.Warnings, o.Cluster.Status.Certificates.Warnings) {
		s.Notes = append(s.Notes, "warning: "+warning)
	}
	s.Ready = overall.Status == metav1.ConditionTrue
	s.Reason = overall.Reason
	s.Message = overall.Message
	working := slices.ContainsFunc(s.Nodes, func(n nodeSummary) bool { return n.Reason == v1alpha1.ReasonWriting }) ||
		(s.Reason == v1alpha1.ReasonUnhealthy || s.Reason == v1alpha1.ReasonUnmanaged) && meta.IsStatusConditionTrue(o.Cluster.Status.Conditions, v1alpha1.ConditionProgressing)
	s.stuck = !s.Ready && !slices.Contains(byItself, s.Reason) && !working
	slices.Sort(s.Notes)
	s.Notes = slices.DeleteFunc(slices.Compact(s.Notes), func(note string) bool { return note == s.Message })
	return s
}

const (
	inSync                           = "in sync"
	kubeletColumn v1alpha1.Component = "kubelet"
)

func agentsOf(node v1alpha1.NodeConfiguration) iter.Seq2[v1alpha1.Component, v1alpha1.AgentStatus] {
	return func(yield func(v1alpha1.Component, v1alpha1.AgentStatus) bool) {
		_ = yield(kubeletColumn, node.Status.Kubelet.AgentStatus) && yield(proxy.Component, node.Status.Proxy.AgentStatus)
	}
}

func agentState(k v1alpha1.AgentStatus) string {
	if k.LastCheck != nil && k.LastCheck.Refusal != "" {
		return "refused"
	}
	// The one flag stands for a comparison that has been made.
	return componentState(v1alpha1.ComponentStatus{Change: k.Change, Drift: k.Drift, LastAttempt: k.LastAttempt, Args: make([]v1alpha1.EffectiveArg, 1)}, k.AppliedRevision != k.DesiredRevision)
}

func componentState(c v1alpha1.ComponentStatus, doubtful bool) string {
	attempt, rehearsal := c.LastAttempt, c.LastRehearsal
	switch {
	case attempt != nil && attempt.Outcome == "":
		return "writing"
	case attempt != nil && !attempt.Superseded && attempt.Outcome == v1alpha1.OutcomeRolledBack:
		return "rolled back"
	case attempt != nil && !attempt.Superseded && attempt.Outcome == v1alpha1.OutcomeFailed:
		return "failed"
	case attempt != nil && !attempt.Superseded && attempt.Outcome == v1alpha1.OutcomeRefused,
		c.Change != "" && rehearsal != nil && !rehearsal.Passed && rehearsal.Revision == c.DesiredRevision:
		return "refused"
	case c.Change != "":
		return "to change"
	case len(c.Drift) > 0:
		return "drifted"
	case len(c.Args) == 0: // it could not be compared
		return "blocked"
	case c.TrialDeadline != nil:
		return "on trial"
	case c.OnProbation:
		return "on probation"
	case doubtful:
		return "not known"
	}
	return inSync
}

func (s *summary) print(cmd *cobra.Command) {
	head, columns := []string{"NODE"}, v1alpha1.Components()
	for _, agent := range []v1alpha1.Component{kubeletColumn, proxy.Component} {
		if slices.ContainsFunc(s.Nodes, func(n nodeSummary) bool { return n.Components[agent] != "" }) {
			columns = append(columns, agent)
		}
	}
	for _, component := range columns {
		head = append(head, plain.paint(cmd, strings.ToUpper(strings.TrimPrefix(string(component), "kube-"))))
	}
	rows := []string{strings.Join(append(head, "STATE"), "\t")}
	for _, node := range s.Nodes {
		cells := []string{node.Name}
		for _, component := range columns {
			switch text := node.Components[component]; text {
			case "":
				cells = append(cells, plain.paint(cmd, "-"))
			case inSync:
				cells = append(cells, green.paint(cmd, text))
			case "rolled back", "failed", "refused", "blocked":
				cells = append(cells, red.paint(cmd, text))
			default:
				cells = append(cells, yellow.paint(cmd, text))
			}
		}
		rows = append(rows, strings.Join(append(cells, node.Reason), "\t"))
	}
	table(cmd, rows)
	cli.Say(cmd, "\nKubernetes %s. %s", s.Version, s.headline(cmd))
	for _, note := range s.Notes {
		cli.Say(cmd, "- %s", note)
	}
	if next := nextStep[s.Reason]; next != "" {
		cli.Say(cmd, "Next: kubectl kubeadm %s", next)
	}
}

func (s *summary) headline(cmd *cobra.Command) string {
	switch {
	case s.Ready:
		return green.paint(cmd, "Ready") + ": " + s.Message
	case s.stuck:
		return red.paint(cmd, s.Reason) + ": " + s.Message
	}
	return yellow.paint(cmd, s.Reason) + ": " + s.Message
}

var nextStep = map[string]string{
	v1alpha1.ReasonPaused:               "rollout resume [NODE]",
	v1alpha1.ReasonAwaitingApproval:     "rollout approve",
	v1alpha1.ReasonAwaitingConfirmation: "rollout confirm",
	v1alpha1.ReasonDriftReported:        "adopt NODE, to keep the edit",
	v1alpha1.ReasonHeld:                 "adopt NODE, to keep a repair",
	v1alpha1.ReasonWriting:              "rollout status",
	v1alpha1.ReasonRehearsing:           "rollout status",
	v1alpha1.ReasonGuarded:              undoHint,
	v1alpha1.ReasonInvalidSpec:          undoHint,
	string(v1alpha1.OutcomeRefused):     undoHint + "; or rollout retry",
	string(v1alpha1.OutcomeRolledBack):  undoHint + "; or rollout retry",
}

// The cause may as well be a ConfigMap or a hand edit, and an undo would then take back something else.
const undoHint = "rollout history [NODE], and rollout undo [NODE] if the last edit there is the cause"
