package nodeservice

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/internal/check"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
)

// firstPodUptimeSeconds is how many seconds the first new pod has to run before the next is replaced, unless it passes its check sooner.
const firstPodUptimeSeconds = 60

func (d *daemonSet) canBeChecked() bool {
	return d.checksFor(effective.Change(d.Proxy.AppliedRevision, d.Proxy.DesiredRevision), check.Services) != nil &&
		d.object.Status.NumberReady > 0 && d.object.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType
}

// runCheck checks the first node whose pod is Ready and satisfies hasConfig. It returns nil while there is no such node, or no
// result yet.
func (d *daemonSet) runCheck(ctx context.Context, moment check.Moment, hasConfig func(*corev1.Pod) bool) (*check.Report, error) {
	nodes, err := d.KnownNodes(ctx)
	at := slices.IndexFunc(nodes, func(node *corev1.Node) bool {
		pod := cmp.Or(d.pods[node.Name], &corev1.Pod{})
		ready, _ := nodeconfiguration.PodReady(pod)
		return ready && hasConfig(pod) && nodeconfiguration.Ready(node) && !d.Excludes(node.Name)
	})
	if at < 0 {
		return nil, err
	}
	id := string(d.object.UID) + strconv.FormatInt(d.object.Generation, 10)
	run := &nodeCheck{
		Services: d.Services, object: nodes[at], names: []string{check.Services}, moment: moment, id: id, service: "check-daemon-set",
	}
	report, err := run.advance(ctx)
	if report != nil && report.Findings[0].Why != "" {
		report.Findings[0].Why += ", on " + nodes[at].Name
	}
	return report, err
}

// checkBefore runs the check that comes before the ConfigMap is written.
func (d *daemonSet) checkBefore(ctx context.Context, previous *previousConfig) error {
	status := d.object.Status
	if !d.canBeChecked() {
		previous.Checking = ""
		return d.storePrevious(ctx, previous)
	}
	// Wait until all Ready pods are available. The DaemonSet controller replaces every unavailable old pod at once, and with
	// the longer minReadySeconds a recently started pod counts as unavailable.
	if status.ObservedGeneration < d.object.Generation || status.NumberAvailable < status.NumberReady {
		return nil
	}
	before, err := d.runCheck(ctx, check.BeforeChange, func(*corev1.Pod) bool { return true })
	if before == nil || err != nil {
		return err
	}
	previous.Checking = check.AfterChange
	if before.State(check.Services) != check.Passed {
		previous.Checking = ""
		previous.Checks = check.SumUp([]string{check.Services}, nil, *before, *before, "")
	}
	return d.storePrevious(ctx, previous)
}

// checkAfter checks the first pod whose config has the given digest. It reports whether it has stored a result.
func (d *daemonSet) checkAfter(ctx context.Context, previous *previousConfig, config string) (judged bool, _ error) {
	after, err := d.runCheck(ctx, check.AfterChange, func(pod *corev1.Pod) bool { return pod.Annotations[configDigestAnnotation] == config })
	if after == nil || err != nil {
		return false, err
	}
	var before check.Report
	before.Add(check.Services, checkSubjects[check.Services], nil)
	previous.Checking = ""
	previous.Checks = check.SumUp([]string{check.Services}, nil, before, *after, "")
	if len(previous.Checks.Passed) == 0 {
		previous.Failure = check.Explain("kube-proxy", previous.Checks,
			effective.Change(d.Proxy.AppliedRevision, d.Proxy.LastAttempt.Revision), true)
	}
	return true, d.storePrevious(ctx, previous)
}
