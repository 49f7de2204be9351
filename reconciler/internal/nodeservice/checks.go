package nodeservice

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/internal/check"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodejob"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/runner"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// The manager runs the cluster checks for kubelets and kube-proxy. Each run has one Job on the node, called the probe. That
// Job is the only state that is kept from one pass to the next.

const (
	checkTimeout = time.Minute
	// checkTimeoutBefore applies before the change. It is short, because every change waits this long if a check is already
	// failing.
	checkTimeoutBefore = 15 * time.Second
)

var checkSubjects = map[string]string{
	check.Pods:     "a new Pod starts on the node",
	check.Leases:   "the kubelet renews the node's lease",
	check.Logs:     "the log of a Pod on the node can be read",
	check.Services: "the node can connect to a new Service",
}

// nodeCheck is one run of some checks on one node.
type nodeCheck struct {
	*Services
	object *corev1.Node
	names  []string
	moment check.Moment
	// id is different for each run. service is the name of the Service that the run may create.
	id, service string
	// owners let the garbage collector delete a Service whose name no later run will use.
	owners []metav1.OwnerReference

	// probe and result are set once the probe has ended.
	probe  *runner.Job
	result *plan.Result
	// looked is true once leaseError and logError are known.
	looked               bool
	leaseError, logError error
}

// checksFor returns the named checks for a writer's request, or nil if none of them will run.
func (all *Services) checksFor(change string, names ...string) *plan.Checks {
	waived := all.Config.Spec.Rollout.WaivedChecks(change)
	if all.PodLog == nil || !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(waived, name) }) {
		return nil
	}
	return &plan.Checks{Namespace: all.Namespace, Waived: waived, ByManager: names}
}

// CheckNode runs checks for a command of an Operation. It returns nil until every check has a result.
func (all *Services) CheckNode(ctx context.Context, node *corev1.Node, id string, moment check.Moment, names []string) (*check.Report, error) {
	run := &nodeCheck{Services: all, object: node, names: names, moment: moment, id: id, service: "check-operation"}
	return run.advance(ctx)
}

// advance starts or continues the run. It returns nil until every check has a result, and has to be called in every pass until
// then.
func (c *nodeCheck) advance(ctx context.Context) (*check.Report, error) {
	if refused, err := c.runProbe(ctx); c.result == nil {
		return refused, err
	}
	c.look(ctx)
	return c.conclude(ctx)
}

func (c *nodeCheck) probeName() string { return nodejob.ProbeName(c.id, c.moment, c.object.UID) }

// runProbe starts or continues the probe. It returns a report only if the API server refuses the probe.
func (c *nodeCheck) runProbe(ctx context.Context) (*check.Report, error) {
	attempt := work.Attempt{
		Step: work.Step{Node: c.object.Name, Command: "the probe"}, Purpose: work.Check, NodeUID: c.object.UID, Limit: checkTimeout,
		Job: c.probeName(),
	}
	result := c.Jobs.Result(ctx, attempt)
	err := c.Jobs.Run(ctx, attempt, func() (request plan.Request, err error) {
		request = plan.Request{DryRun: true, Probe: &plan.Probe{}}
		if slices.Contains(c.names, check.Services) {
			request.Probe.Service, err = c.createService(ctx)
		}
		return request, err
	})
	if refusal := cmp.Or(err, c.Jobs.Refusal(attempt.Job)); result == nil && (nodejob.Denied(refusal) || apierrors.IsInternalError(refusal)) {
		return c.refusedReport(refusal), c.cleanUp(ctx)
	}
	if err == nil {
		c.probe = c.Jobs.Get(attempt.Job)
		c.result = result
	}
	return nil, err
}

// look makes the requests that the checks need after the probe. It changes only c, so it may run for several nodes at once.
func (c *nodeCheck) look(ctx context.Context) {
	c.looked = true
	pod := c.probe.AnsweringPod()
	if pod != nil && slices.Contains(c.names, check.Leases) {
		c.leaseError = c.leaseRenewed(ctx, c.probe.Ended())
	}
	if c.leaseError != nil && c.hasTimeLeft() {
		c.looked = false // The run has to wait for the lease anyway.
	} else if pod != nil && slices.Contains(c.names, check.Logs) {
		c.logError = c.PodLog(ctx, pod)
	}
}

func (c *nodeCheck) hasTimeLeft() bool {
	if c.moment == check.BeforeChange {
		return c.Now.Sub(c.probe.Requested) < checkTimeoutBefore
	}
	return c.Now.Sub(c.probe.Requested) < checkTimeout
}

// conclude returns the results of the checks, or nil if it is too early to tell. A failure to read the logs counts only when the
// time for the checks has run out.
func (c *nodeCheck) conclude(ctx context.Context) (*check.Report, error) {
	if !c.looked {
		return nil, nil
	}
	report := &check.Report{}
	for _, name := range c.names {
		c.judge(ctx, name, report)
	}
	if slices.Contains(c.names, check.Pods) {
		report.Add(check.Pods, "the node has room for its Pods", c.pressure())
	}
	if report.State(check.Logs) == check.Failed && c.hasTimeLeft() {
		return nil, nil
	}
	return report, c.cleanUp(ctx)
}

func (c *nodeCheck) cleanUp(ctx context.Context) error {
	if !slices.Contains(c.names, check.Services) {
		return nil
	}
	return c.deleteService(ctx)
}

// refusedReport returns the report for a run whose Job or Service the API server refuses, for example because of a quota or a webhook
// that is down.
func (c *nodeCheck) refusedReport(refusal error) *check.Report {
	report := &check.Report{}
	note := report.Skip
	if c.moment == check.AfterChange {
		note = report.Miss
	}
	for _, name := range c.names {
		note(name, checkSubjects[name], plan.Shorten(refusal.Error(), longestReason))
	}
	return report
}

// pressure returns an error if the node reports resource pressure. That detects eviction thresholds that would evict all of
// its pods.
func (c *nodeCheck) pressure() error {
	for _, state := range c.object.Status.Conditions {
		if strings.HasSuffix(string(state.Type), "Pressure") && state.Status == corev1.ConditionTrue {
			return fmt.Errorf("the node reports %s", state.Type)
		}
	}
	return nil
}

func (c *nodeCheck) judge(ctx context.Context, name string, report *check.Report) {
	subject, pod, result := checkSubjects[name], c.probe.AnsweringPod(), c.result
	var failure error
	if !result.Good() {
		failure = errors.New(plan.Shorten(result.Message, longestReason))
	}
	switch {
	case name == check.Pods && pod != nil:
		report.Add(name, subject, nil)
	case name == check.Pods:
		report.Add(name, subject, failure)
	case name == check.Services && pod == nil:
		report.Miss(name, subject, "the test Pod that connects to the Service did not run: "+plan.Shorten(result.Message, longestReason))
	case name == check.Services:
		report.Add(name, subject, failure)
	case pod == nil:
		report.Skip(name, subject, "the test Pod did not start")
	case name == check.Leases:
		report.Add(name, subject, c.leaseError)
	default:
		c.judgeLogs(ctx, report)
	}
}

// longestReason is short enough for the check results to fit into a writer's result.
const longestReason = 400

// leaseRenewed returns an error unless the node's lease was renewed after since. Both times come from the node's own clock.
// Before the change, it is enough that the node is Ready.
func (c *nodeCheck) leaseRenewed(ctx context.Context, since time.Time) error {
	lease := &coordinationv1.Lease{}
	if err := c.Reader.Get(ctx, client.ObjectKey{Namespace: corev1.NamespaceNodeLease, Name: c.object.Name}, lease); err != nil {
		return err
	}
	if c.moment == check.BeforeChange && nodeconfiguration.Ready(c.object) || lease.Spec.RenewTime != nil && lease.Spec.RenewTime.After(since) {
		return nil
	}
	return fmt.Errorf("the lease was not renewed within %s", checkTimeout)
}

// judgeLogs checks that a pod's log can be read. It skips the check if the kubelet is waiting for a certificate, because only
// a person can approve that, and the change is not at fault.
func (c *nodeCheck) judgeLogs(ctx context.Context, report *check.Report) {
	subject, err := checkSubjects[check.Logs], c.logError
	if err == nil {
		report.Add(check.Logs, subject, nil)
	} else if request, _ := c.pendingCertificate(ctx, c.object.Name); request != "" {
		// If the requests cannot be listed, request is empty, and the error from reading the log is reported.
		report.Skip(check.Logs, subject, "the kubelet's request "+request+" for a serving certificate has not been approved")
	} else {
		report.Add(check.Logs, subject, errors.New(plan.Shorten(err.Error(), longestReason)))
	}
}
