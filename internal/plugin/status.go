package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/duration"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/internal/proxy"
)

// finishedShown is how many finished Operations status lists.
const finishedShown = 3

type nodeSummary struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
	// Missing is true if no Node has the NodeConfiguration's name.
	Missing bool                             `json:"missing,omitempty"`
	Health  map[v1alpha1.Component]health    `json:"health"`
	Sync    map[v1alpha1.Component]syncState `json:"sync"`
	// Components is Sync with the older names of the states, for scripts that read this field.
	Components map[v1alpha1.Component]string `json:"components"`
}

type operationSummary struct {
	Name     string         `json:"name"`
	Mode     v1alpha1.Mode  `json:"mode"`
	Phase    v1alpha1.Phase `json:"phase"`
	Message  string         `json:"message"`
	Created  time.Time      `json:"created"`
	Progress *progress      `json:"progress,omitempty"`
}

func statusCommand(k *connection) *cobra.Command {
	var output format
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show each component's health and sync, the Operations, and what to do next",
		Long: `Show whether each component works (HEALTH), and whether its settings match the specs (SYNC).
Also list the unfinished Operations, and the newest finished ones. The exit code is 1 if the cluster is not Ready.`,
		Example: "  kubectl kubeadm status\n  kubectl kubeadm status -o json",
		Args:    cobra.NoArgs,
		RunE: k.connected(func(cmd *cobra.Command, _ []string) error {
			s, err := k.summary(cmd.Context())
			if err != nil {
				return err
			}
			if why := k.whyFull(cmd.Context()); why != "" {
				s.Ready = false
				s.stuck = true
				s.Progress = nil
				s.Reason = reasonEtcdFull
				s.Message = why
			}
			k.addNodes(cmd.Context(), s)
			k.addOperations(cmd.Context(), s)
			if err := show(cmd, output, s, func() { s.print(cmd) }); err != nil || s.Ready {
				return err
			}
			return cli.ErrDiffers
		}),
	}
	output.addFlag(cmd)
	return cmd
}

// addNodes adds the health and the sync of each component. A user who cannot read Nodes or Pods still gets the rest.
func (k *connection) addNodes(ctx context.Context, s *summary) {
	reports, err := k.kubeletReports(ctx)
	if err != nil {
		s.Notes = append(s.Notes, "warning: health is unknown, because the plugin could not "+err.Error())
	}
	cluster := s.objects.Cluster
	clusterOutdated := s.Reason == reasonNoManager || s.Reason == reasonEtcdFull || cluster.Status.ObservedGeneration != cluster.Generation
	for _, node := range s.objects.Nodes {
		n := summarizeNode(node, reports, clusterOutdated)
		if n.Missing && n.Reason != v1alpha1.ReasonNoControlPlaneNode { // With that reason, the manager's message is in the notes.
			s.Notes = append(s.Notes, noSuchNode(node.Name))
		}
		// There may be thousands of workers, so show only those that need attention.
		if len(node.Status.Components) > 0 || n.Reason != v1alpha1.ReasonConverged || n.Missing {
			s.Nodes = append(s.Nodes, n)
		}
	}
}

func summarizeNode(node v1alpha1.NodeConfiguration, reports *kubeletReports, clusterOutdated bool) nodeSummary {
	n := nodeSummary{
		Name: node.Name, Reason: readyCondition(node).Reason, Missing: reports != nil && reports.nodes[node.Name] == nil,
		Health: map[v1alpha1.Component]health{}, Sync: map[v1alpha1.Component]syncState{}, Components: map[v1alpha1.Component]string{},
	}
	nodeDown := hasReason(node, v1alpha1.ReasonNodeNotReady) || reports != nil && reports.kubeletHealth(node.Name) != healthHealthy
	outdated := clusterOutdated || nodeDown || n.Reason == reasonUnseen
	add := func(c v1alpha1.ComponentStatus, sync syncState) {
		n.Health[c.Name] = reports.health(node, c)
		n.Sync[c.Name] = sync
		n.Components[c.Name] = sync.legacyName()
	}
	for _, c := range node.Status.Components {
		add(c, staticPodSync(node, c, outdated))
	}
	for name, service := range nodeServicesOf(node) {
		if service.DesiredRevision != "" {
			add(asComponent(name, service), nodeServiceSync(node, name, service, outdated))
		}
	}
	return n
}

func noSuchNode(name string) string {
	return fmt.Sprintf("there is no Node named %s, so its NodeConfiguration has no effect until a node joins with that name. "+
		"To check the name, run `kubectl get nodes`", name)
}

// addOperations adds the unfinished Operations and the newest finished ones.
func (k *connection) addOperations(ctx context.Context, s *summary) {
	all, err := k.operations(ctx)
	if err != nil && !apierrors.IsForbidden(err) {
		s.Notes = append(s.Notes, "warning: the Operations could not be listed: "+err.Error())
	}
	finished := 0
	for _, o := range slices.Backward(all) {
		phase, message := phaseOf(&o)
		shown := operationSummary{Name: o.Name, Mode: o.Spec.Mode, Phase: phase, Message: message, Created: o.CreationTimestamp.UTC()}
		if o.Status.Phase.Finished() {
			finished++
			if finished > finishedShown {
				continue
			}
		} else {
			s.Notes = append(s.Notes, fmt.Sprintf("Operation %s is %s: %s", o.Name, phase, message))
			if t, err := k.tree(ctx, o.Name); err == nil { // The Operation may have been deleted since it was listed.
				shown.Progress = t.Progress
			}
		}
		s.Operations = slices.Insert(s.Operations, 0, shown)
	}
}

func (s *summary) print(cmd *cobra.Command) {
	s.printNodes(cmd)
	s.printPools(cmd)
	s.printOperations(cmd)
	cli.Say(cmd, "\nKubernetes %s. %s", s.Version, s.headline(cmd))
	for _, note := range s.Notes {
		cli.Say(cmd, "- %s", note)
	}
	if next := nextStep[s.Reason]; next != "" {
		cli.Say(cmd, "Next: %s", next)
	}
}

var (
	healthColours = map[health]colour{healthHealthy: green, healthCrashing: red}
	syncColours   = map[syncState]colour{
		syncInSync: green, syncRolledBack: red, syncFailed: red, syncRefused: red, syncUnmanaged: red, syncNotCompared: red,
	}
)

// printNodes prints a row for each component. Only a node's first row has the node's name and state.
func (s *summary) printNodes(cmd *cobra.Command) {
	rows := []string{"NODE\tSTATE\tCOMPONENT\t" + plain.paint(cmd, "HEALTH") + "\tSYNC"}
	listed, leftOut := s.listedNodes()
	for _, node := range listed {
		start := node.Name + "\t" + node.Reason
		if node.Missing {
			rows = append(rows, start+"\t-\t"+red.paint(cmd, "no such node")+"\t-")
			continue
		}
		if len(node.Sync) == 0 {
			rows = append(rows, start+"\t-\t"+plain.paint(cmd, "-")+"\t-")
		}
		for _, component := range append(v1alpha1.Components(), componentKubelet, proxy.Component) {
			sync, managed := node.Sync[component]
			if !managed {
				continue
			}
			healthCell := cmp.Or(healthColours[node.Health[component]], yellow).paint(cmd, string(node.Health[component]))
			syncCell := cmp.Or(syncColours[sync], yellow).paint(cmd, string(sync))
			rows = append(rows, strings.Join([]string{start, string(component), healthCell, syncCell}, "\t"))
			start = "\t"
		}
	}
	table(cmd, rows)
	for _, note := range leftOut {
		cli.Say(cmd, "%s", note)
	}
}

func (s *summary) printOperations(cmd *cobra.Command) {
	if len(s.Operations) == 0 {
		return
	}
	rows := []string{"", "OPERATION\tMODE\t" + plain.paint(cmd, "PHASE") + "\tAGE\tPROGRESS"}
	for _, o := range s.Operations {
		age := duration.HumanDuration(time.Since(o.Created))
		rows = append(rows, strings.Join([]string{o.Name, string(o.Mode), paintPhase(cmd, o.Phase), age, cmp.Or(o.Progress.String(), "-")}, "\t"))
	}
	table(cmd, rows)
}

func (s *summary) headline(cmd *cobra.Command) string {
	switch {
	case s.Ready:
		return green.paint(cmd, "Ready") + ": " + s.Message
	case s.stuck:
		return s.Progress.prefix() + red.paint(cmd, s.Reason) + ": " + s.Message
	}
	return s.Progress.prefix() + yellow.paint(cmd, s.Reason) + ": " + s.Message
}

var nextStep = map[string]string{
	v1alpha1.ReasonPaused:               "kubectl kubeadm rollout resume [NODE]",
	v1alpha1.ReasonAwaitingApproval:     "kubectl kubeadm rollout approve",
	v1alpha1.ReasonAwaitingConfirmation: "kubectl kubeadm rollout confirm",
	v1alpha1.ReasonDriftReported:        "to keep the manual edit, run `kubectl kubeadm adopt NODE`",
	v1alpha1.ReasonHeld:                 "to keep a manual repair, run `kubectl kubeadm adopt NODE`",
	v1alpha1.ReasonWriting:              "kubectl kubeadm rollout status",
	v1alpha1.ReasonRehearsing:           "kubectl kubeadm rollout status",
	v1alpha1.ReasonGuarded:              undoHint,
	v1alpha1.ReasonInvalidSpec:          undoHint,
	string(v1alpha1.OutcomeRefused):     undoHint + retryHint,
	string(v1alpha1.OutcomeRolledBack):  undoHint + retryHint,
}

const (
	// undoHint starts with the history, because the cause may be a ConfigMap or a manual edit. An undo would then revert
	// an unrelated change.
	undoHint = "run `kubectl kubeadm rollout history [NODE]`. If the last edit there is the cause, run `kubectl kubeadm rollout undo [NODE]`"

	retryHint = ". To try the same change again, run `kubectl kubeadm rollout retry`"
)
