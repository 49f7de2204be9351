package kubelets

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/rollout"
)

const checksAtOnce = 10

// node is one kubelet.
type node struct {
	*Kubelets
	object *corev1.Node
	worker bool
	// config is nil until the node has one. status is the one that it is to get.
	config *v1alpha1.NodeConfiguration
	status *v1alpha1.KubeletStatus

	assessed bool
	invalid  error
	request  plan.Kubelet
	// checked is true if status.drift is for this request, and checkJob is the check that is due, if any.
	checked  bool
	checkJob string
	// wait is why its change does not start.
	wait *condition.Finding
	news []condition.Finding
}

func (n *node) step() rollout.Step { return rollout.Step{Node: n.object.Name, Command: "the kubelet"} }

func (n *node) spec() v1alpha1.NodeConfigurationSpec {
	return cmp.Or(n.config, &v1alpha1.NodeConfiguration{}).Spec
}

// prepare works out what the file should say, and returns the part of that which the specs set.
func (n *node) prepare() (desired kubelet.Values) {
	if desired, n.invalid = kubelet.Merge(n.Config.Spec.Kubelet.Config, n.spec().Kubelet.Config); n.invalid != nil {
		return nil
	}
	own, _ := kubelet.Merge(n.spec().Kubelet.Config) // it has just passed
	fields, fresh := n.status.Fields, n.status.AppliedRevision == ""
	if fresh { // it may have joined with what was written back
		fields = slices.Concat(fields, n.defaults.replaced.Fields())
	}
	n.request = plan.Kubelet{Config: n.defaults.values().Only(fields).With(desired), Own: own.Fields(), Fresh: fresh}
	n.status.DesiredRevision, n.status.Change = desired.Revision(), ""
	return desired
}

func (n *node) assess(ctx context.Context) {
	desired := n.prepare()
	if n.assessed = true; n.invalid != nil {
		return
	}
	if len(n.request.Config) == 0 && !n.writing() {
		// The revisions stay for as long as a node without them would be taken to have just joined.
		if *n.status, n.checked = (v1alpha1.KubeletStatus{}), true; len(n.defaults.replaced) > 0 {
			n.status.DesiredRevision, n.status.AppliedRevision = desired.Revision(), desired.Revision()
		}
		return
	}
	n.collectCheck(ctx)
	applied := n.checked && len(n.status.Drift) == 0 && n.status.LastCheck.Refusal == ""
	if applied {
		n.status.AppliedRevision, n.status.Fields = desired.Revision(), desired.Fields()
	} else if n.checked && !n.reported() {
		n.status.Change = n.change()
	}
	if a := n.status.LastAttempt; a != nil && nodeconfiguration.Failed(a.Outcome) {
		a.Superseded = a.Superseded || applied || a.Revision != desired.Revision() || a.Retry != n.Config.Spec.Rollout.Retry
	}
}

func (n *node) change() string {
	return effective.Change(n.status.AppliedRevision, n.status.DesiredRevision)
}

// reported is true for a hand edit that is to stay.
func (n *node) reported() bool {
	return n.Config.Spec.Rollout.DriftPolicy == v1alpha1.DriftReport && n.status.AppliedRevision == n.status.DesiredRevision
}

func (n *node) plan() plan.Request {
	policy := n.Config.Spec.Rollout
	return plan.Request{Version: plan.Version, Kubelet: &n.request, Wait: plan.WaitFor(policy), Change: n.change(), Waived: policy.Waived(n.change())}
}

// subject changes with all that may have changed the answer. `kubeadm upgrade` rewrites the file, and shows only in
// the version that follows.
func (n *node) subject() string {
	policy, info := n.Config.Spec.Rollout, n.object.Status.NodeInfo
	return digest.Of(string(n.object.UID), n.status.DesiredRevision, info.KubeletVersion, info.BootID, policy.Retry, digest.JSON(policy.AllowUnsafe),
		cmp.Or(n.status.LastAttempt, &v1alpha1.Attempt{}).Job, cmp.Or(n.config, &v1alpha1.NodeConfiguration{}).Annotations[v1alpha1.InspectAnnotation])
}

// checkAge is an hour, or longer where that would make more than two Jobs a minute.
func (n *node) checkAge() time.Duration {
	age := max(time.Hour, time.Duration(len(n.nodes))*30*time.Second)
	if last := n.status.LastCheck; last.Held || last.Refusal != "" {
		return age / 60
	}
	return age
}

func (n *node) collectCheck(ctx context.Context) {
	last := cmp.Or(n.status.LastCheck, &v1alpha1.KubeletCheck{})
	n.checked = last.Subject == n.subject() && !n.writing()
	if n.config == nil || n.writing() || n.Jobs.Writer(n.object.UID) != nil || n.checked && n.Now.Sub(last.Time.Time) < n.checkAge() {
		return
	}
	n.checkJob = "check-kubelet-" + digest.Of(n.subject(), last.Time.UTC().Format(time.RFC3339))
	if !n.Jobs.HasPlan(n.checkJob) {
		return
	}
	result := n.Jobs.Verdict(ctx, n.checkJob, n.Config.Spec.Rollout.Timeout.Duration)
	if result == nil {
		return
	}
	n.checked, n.checkJob, n.status.Drift = true, "", result.Drift
	n.status.LastCheck = &v1alpha1.KubeletCheck{Subject: n.subject(), Time: metav1.NewTime(n.Now), Held: result.Outcome == v1alpha1.OutcomeHeld}
	if !result.Good() && !n.status.LastCheck.Held {
		n.status.LastCheck.Refusal = plan.Shorten(result.Message, 4096)
	}
}

// check starts or goes on with the Job that reads the file.
func (n *node) check(ctx context.Context) error {
	if n.checkJob == "" || !nodeconfiguration.Ready(n.object) {
		return nil
	}
	if !n.Jobs.HasPlan(n.checkJob) {
		if n.checks++; n.checks > checksAtOnce {
			return nil
		}
		request := n.plan()
		request.ID, request.DryRun = n.checkJob, true
		if err := n.Jobs.StorePlan(ctx, request); err != nil {
			return err
		}
	}
	n.Jobs.Want(n.checkJob, n.object)
	return nil
}

func (n *node) report() condition.Report {
	r := condition.Report{Sync: condition.InSync}
	finding := func(reason, format string, args ...any) condition.Finding {
		return condition.Finding{Reason: reason, Message: n.step().String() + " " + fmt.Sprintf(format, args...)}
	}
	switch {
	case n.writing():
		r = condition.Blind(n.writingFinding())
	case n.Idle() != nil:
		return condition.Blind(*n.Idle())
	case n.invalid != nil:
		return condition.Blind(finding(v1alpha1.ReasonInvalidSpec, "cannot take spec.kubelet.config, and nothing was written: %v", n.invalid))
	case n.assessed && !n.checked && n.status.AppliedRevision == n.status.DesiredRevision && len(n.status.Drift) == 0: // it is only read again
	case !n.checked && !nodeconfiguration.Ready(n.object):
		r = condition.Blind(finding(v1alpha1.ReasonWaitingAtGate, "cannot be read, since the node is not Ready: bring it back, or add it to spec.rollout.excludeNodes"))
	case !n.checked:
		r = condition.Blind(finding(v1alpha1.ReasonInspecting, "is read first%s", n.Jobs.Trouble(n.checkJob)))
	case n.status.LastCheck != nil && n.status.LastCheck.Refusal != "":
		r = condition.Blind(finding(string(v1alpha1.OutcomeRefused), "is not changed: %s", n.status.LastCheck.Refusal))
	case len(n.status.Drift) > 0 && n.reported():
		r.Sync = condition.Sync{Status: metav1.ConditionFalse, Finding: finding(v1alpha1.ReasonDriftReported,
			"was edited by hand, and spec.rollout.driftPolicy leaves it so (%s)", effective.Describe(n.status.Drift))}
	case len(n.status.Drift) > 0:
		r.Sync = condition.Sync{Status: metav1.ConditionFalse, Finding: finding(v1alpha1.ReasonDrifted, "differs from the specs (%s)", effective.Describe(n.status.Drift))}
	}
	if n.failed() {
		r.Findings = append(r.Findings, n.outcomeFinding())
	}
	if n.wait != nil {
		r.Findings = append(r.Findings, *n.wait)
	}
	return r
}
