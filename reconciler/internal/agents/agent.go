package agents

import (
	"cmp"
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

const checksAtOnce = 10

// agent is the kubelet or kube-proxy, on one node. A Job reads its files, and another writes them if they differ.
type agent struct {
	*node
	program program
	// name is for messages, and block is its part of a spec.
	name, block string
	status      *v1alpha1.AgentStatus

	// wanted is true if there is something to compare its files with.
	assessed, wanted bool
	invalid          error
	// checked is true if status.drift is for what is wanted, and checkJob is the check that is due, if any.
	checked  bool
	checkJob string
	// wait is why its change does not start.
	wait *condition.Finding
	news []condition.Finding
}

// program is what differs between the two.
type program interface {
	// prepare works out what the files should say, and sets the desired revision.
	prepare() (wanted bool, err error)
	// forget clears the status, once nothing is wanted.
	forget()
	fill(*plan.Request)
	// basis changes with anything further that makes a check stale.
	basis() string
	// take is given the result of each Job, with the attempt if that was a writer.
	take(*plan.Result, *v1alpha1.Attempt)
	applied()
	// describe adds what the scheduler has to know about a change of this program.
	describe(*work.Work)
	// renewal proposes a write that is due and restarts nothing, if there is one.
	renewal() []work.Proposal
	// start completes a writer's request and its attempt.
	start(context.Context, *plan.Request, *v1alpha1.Attempt) error
	// settling says what has yet to come up after its change, or returns "".
	settling() string
	findings() []condition.Finding
	act(context.Context) error
	preview() (change nodeconfiguration.Pending, found bool)
}

func (a *agent) step() work.Step { return work.Step{Node: a.object.Name, Command: a.name} }

func (a *agent) attempt(purpose work.Purpose, job string) work.Attempt {
	return work.Attempt{Step: a.step(), Purpose: purpose, Job: job, NodeUID: a.object.UID, OnWorker: a.worker}
}

func (a *agent) checkAttempt() work.Attempt {
	attempt := a.attempt(work.Check, a.checkJob)
	attempt.Limit = a.Config.Spec.Rollout.Timeout.Duration
	return attempt
}

func (a *agent) finding(reason, format string, args ...any) condition.Finding {
	return condition.Finding{Reason: reason, Message: a.step().String() + " " + fmt.Sprintf(format, args...)}
}

func (a *agent) assess(ctx context.Context) {
	a.assessed, a.status.Change = true, ""
	if a.wanted, a.invalid = a.program.prepare(); a.invalid != nil {
		return
	}
	if !a.wanted && !a.writing() {
		a.program.forget()
		a.checked = true
		return
	}
	a.collectCheck(ctx)
	applied := a.checked && len(a.status.Drift) == 0 && a.status.LastCheck.Refusal == ""
	if applied {
		a.status.AppliedRevision = a.status.DesiredRevision
		a.program.applied()
	} else if a.checked && !a.reported() {
		a.status.Change = a.change()
	}
	supersede(a.status, applied, a.Config.Spec.Rollout)
}

// supersede lets a failure stop the rollout no longer, once something else is asked for.
func supersede(status *v1alpha1.AgentStatus, applied bool, policy v1alpha1.Rollout) {
	if last := status.LastAttempt; work.Stops(status.LastAttempt) {
		last.Superseded = applied || last.Revision != status.DesiredRevision || last.Retry != policy.Retry
	}
}

func (a *agent) change() string {
	return effective.Change(a.status.AppliedRevision, a.status.DesiredRevision)
}

// reported is true for a hand edit that is to stay.
func (a *agent) reported() bool {
	return a.Config.Spec.Rollout.DriftPolicy == v1alpha1.DriftReport && a.status.AppliedRevision == a.status.DesiredRevision
}

func (a *agent) plan() plan.Request {
	policy := a.Config.Spec.Rollout
	request := plan.Request{Wait: plan.WaitFor(policy), Change: a.change(), Waived: policy.Waived(a.change())}
	a.program.fill(&request)
	return request
}

// subject changes with all that may have changed the answer. `kubeadm upgrade` rewrites the file, and shows only in
// the version that follows.
func (a *agent) subject() string {
	policy, info := a.Config.Spec.Rollout, a.object.Status.NodeInfo
	return digest.Of(string(a.object.UID), a.status.DesiredRevision, info.KubeletVersion, info.BootID, policy.Retry, digest.JSON(policy.AllowUnsafe), a.program.basis(),
		cmp.Or(a.status.LastAttempt, &v1alpha1.Attempt{}).Job, cmp.Or(a.config, &v1alpha1.NodeConfiguration{}).Annotations[v1alpha1.InspectAnnotation])
}

// checkAge is an hour, or a minute after a hold or a refusal. It is longer where that would make more than two Jobs a
// minute, were every node so.
func (a *agent) checkAge() time.Duration {
	spread := time.Duration(len(a.agents)) * 30 * time.Second
	switch last := a.status.LastCheck; {
	case last.Held: // a person does that, a node at a time
		return max(time.Minute, spread/60)
	case last.Refusal != "":
		return max(time.Minute, spread)
	}
	return max(time.Hour, spread)
}

func (a *agent) collectCheck(ctx context.Context) {
	last := cmp.Or(a.status.LastCheck, &v1alpha1.AgentCheck{})
	a.checked = last.Subject == a.subject() && !a.writing()
	if a.config == nil || a.writing() || a.Jobs.Writer(a.object.UID) != nil || a.checked && a.Now.Sub(last.Time.Time) < a.checkAge() {
		return
	}
	a.checkJob = "check-" + a.block + "-" + digest.Of(a.subject(), last.Time.UTC().Format(time.RFC3339))
	result := a.Jobs.Result(ctx, a.checkAttempt())
	if result == nil {
		return
	}
	a.checked, a.checkJob, a.status.Drift, a.status.LastCheck = true, "", result.Drift, checkOf(a.subject(), result, a.Now)
	a.program.take(result, nil)
}

func checkOf(subject string, result *plan.Result, now time.Time) *v1alpha1.AgentCheck {
	check := &v1alpha1.AgentCheck{Subject: subject, Time: metav1.NewTime(now), Held: result.Outcome == v1alpha1.OutcomeHeld}
	if !result.Good() && !check.Held {
		check.Refusal = plan.Shorten(result.Message, 4096)
	}
	return check
}

// check starts or goes on with the Job that reads the file.
func (a *agent) check(ctx context.Context) error {
	if a.checkJob == "" || !nodeconfiguration.Ready(a.object) {
		return nil
	}
	if !a.Jobs.Planned(a.checkJob) {
		a.checks++
		if a.checks > checksAtOnce {
			return nil
		}
	}
	return a.Jobs.Run(ctx, a.checkAttempt(), func() (plan.Request, error) {
		request := a.plan()
		request.DryRun = true
		return request, nil
	})
}

func (a *agent) report() condition.Report {
	r := condition.Report{Sync: condition.InSync}
	finding := a.finding
	switch {
	case a.writing():
		r = condition.Blind(a.writingFinding())
	case a.Idle() != nil:
		return condition.Blind(*a.Idle())
	case a.invalid != nil:
		r = condition.Blind(finding(v1alpha1.ReasonInvalidSpec, "cannot take spec.%s, and nothing was written: %v", a.block, a.invalid))
	case a.assessed && !a.checked && a.status.AppliedRevision == a.status.DesiredRevision && len(a.status.Drift) == 0: // it is only read again
	case !a.checked && !nodeconfiguration.Ready(a.object):
		r = condition.Blind(finding(v1alpha1.ReasonWaitingAtGate, "cannot be read, since the node is not Ready: bring it back, or add it to spec.rollout.excludeNodes"))
	case !a.checked:
		r = condition.Blind(finding(v1alpha1.ReasonInspecting, "is read first%s", a.Jobs.Trouble(a.checkJob)))
	case a.status.LastCheck != nil && a.status.LastCheck.Refusal != "":
		r = condition.Blind(finding(string(v1alpha1.OutcomeRefused), "is not changed: %s", a.status.LastCheck.Refusal))
	case len(a.status.Drift) > 0:
		r.Sync = condition.Drifted(a.step().String(), a.status.Drift, a.reported())
	}
	if a.failed() {
		r.Findings = append(r.Findings, a.outcomeFinding())
	}
	if a.wait != nil {
		r.Findings = append(r.Findings, *a.wait)
	}
	r.Findings = append(r.Findings, a.program.findings()...)
	return r
}
