package command

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/check"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
)

// CheckNode runs the cluster checks of a kubelet or of kube-proxy. It has to be called in every pass until it returns a
// report, with an id that is new for each run.
type CheckNode func(ctx context.Context, node *corev1.Node, id string, moment check.Moment, names []string) (*check.Report, error)

// nodeChecks are the cluster checks that run before and after the upgrade of a kubelet or of kube-proxy.
type nodeChecks struct {
	*Step
	node    *corev1.Node
	subject string
	release v1alpha1.Version
	names   []string
}

func (s *Step) checksOfKubelet(node *corev1.Node, release v1alpha1.Version) nodeChecks {
	return nodeChecks{s, node, "the kubelet", release, []string{check.Leases, check.Pods, check.Logs}}
}

// checksOfAddOn returns the check of kube-proxy. CoreDNS has none.
func (s *Step) checksOfAddOn(node *corev1.Node, part v1alpha1.Part, release v1alpha1.Version) nodeChecks {
	c := nodeChecks{Step: s, node: node, subject: string(part), release: release}
	if part == v1alpha1.PartKubeProxy {
		c.names = []string{check.Services}
	}
	return c
}

// change is the name by which a waiver refers to the upgrade, on every node.
func (c nodeChecks) change() string { return effective.Change(c.subject, string(c.release)) }

// run returns nil until it has a report. It leaves out what is waived.
func (c nodeChecks) run(ctx context.Context, moment check.Moment, names []string) (*check.Report, error) {
	waived := c.Schedule.Rollout.WaivedChecks(c.change())
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(waived, name) })
	if len(names) == 0 {
		return &check.Report{}, nil
	}
	return c.CheckNode(ctx, c.node, fmt.Sprint(c.Task.UID, c.TaskStatus.Attempt, len(c.TaskStatus.Commands)), moment, names)
}

// ranBefore is false while the task has no results, or only those of an earlier command.
func (c nodeChecks) ranBefore() bool {
	results := c.TaskStatus.ChecksBefore
	if results == nil {
		return false
	}
	ours := func(name string) bool { return slices.Contains(c.names, name) }
	return slices.ContainsFunc(results.Passed, ours) ||
		slices.ContainsFunc(slices.Concat(results.Notes()...), func(note v1alpha1.CheckNote) bool { return ours(note.Name) })
}

// before reports whether it is known what works before the upgrade.
func (c nodeChecks) before(ctx context.Context) (known bool, _ error) {
	if c.DryRun || len(c.names) == 0 || c.PodLog == nil || c.ranBefore() {
		return true, nil
	}
	report, err := c.run(ctx, check.BeforeChange, c.names)
	if report == nil || err != nil {
		c.Say("the node is checked first")
		return false, err
	}
	c.TaskStatus.ChecksBefore = check.SumUp(c.names, nil, *report, *report, "it was not run")
	// The change waits until the results are stored, or a new manager would have nothing to compare with.
	c.Moved = true
	return false, nil
}

// after runs the checks that had passed before. Once they have ended, failure says what no longer works, or is empty.
func (c nodeChecks) after(ctx context.Context) (ended bool, failure string, _ error) {
	if !c.ranBefore() {
		return true, "", nil
	}
	names := slices.DeleteFunc(slices.Clone(c.names), func(name string) bool { return !slices.Contains(c.TaskStatus.ChecksBefore.Passed, name) })
	after, err := c.run(ctx, check.AfterChange, names)
	if after == nil || err != nil {
		return false, "", err
	}
	var before check.Report
	for _, f := range after.Findings {
		before.Add(f.Check, f.Subject, nil)
	}
	if results := check.SumUp(names, nil, before, *after, ""); len(results.Failed)+len(results.NoVerdict) > 0 {
		return true, check.Explain(c.subject, results, c.change(), true), nil
	}
	return true, "", nil
}
