package nodeservice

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

// service is the kubelet or kube-proxy, on one node. A Job reads its files, and another writes them if they differ.
type service struct {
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
	// certificate is set while a kubelet waits for its serving certificate.
	certificate *condition.Finding
	news        []condition.Finding
}

// program is what differs between the two.
type program interface {
	// prepare works out what the files should say, and sets the desired revision.
	prepare() (wanted bool, err error)
	// forget clears the status, once nothing is wanted.
	forget()
	fill(*plan.Request)
	// inputs changes with anything further that makes a check stale.
	inputs() string
	// take is given the result of each Job, with the attempt if that was a writer.
	take(*plan.Result, *v1alpha1.Attempt)
	applied()
	// asksForCertificate is true for a kubelet that has its serving certificate signed.
	asksForCertificate() bool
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

func (s *service) step() work.Step { return work.Step{Node: s.object.Name, Command: s.name} }

func (s *service) attempt(purpose work.Purpose, job string) work.Attempt {
	return work.Attempt{Step: s.step(), Purpose: purpose, Job: job, NodeUID: s.object.UID, OnWorker: s.worker}
}

func (s *service) checkAttempt() work.Attempt {
	attempt := s.attempt(work.Check, s.checkJob)
	attempt.Limit = s.Config.Spec.Rollout.Timeout.Duration
	return attempt
}

func (s *service) finding(reason, format string, args ...any) condition.Finding {
	return condition.Finding{Reason: reason, Message: s.step().String() + " " + fmt.Sprintf(format, args...)}
}

func (s *service) assess(ctx context.Context) {
	s.assessed = true
	s.status.Change = ""
	s.wanted, s.invalid = s.program.prepare()
	if s.invalid != nil {
		return
	}
	if !s.wanted && !s.writing() {
		s.program.forget()
		s.checked = true
		return
	}
	s.collectCheck(ctx)
	if s.program.asksForCertificate() {
		s.noteCertificate(ctx)
	}
	applied := s.checked && len(s.status.Drift) == 0 && s.status.LastCheck.Refusal == ""
	if applied {
		s.status.AppliedRevision = s.status.DesiredRevision
		s.program.applied()
	} else if s.checked && !s.reported() {
		s.status.Change = s.change()
	}
	supersede(s.status, applied, s.Config.Spec.Rollout)
}

// supersede lets a failure stop the rollout no longer, once something else is asked for.
func supersede(status *v1alpha1.AgentStatus, applied bool, policy v1alpha1.Rollout) {
	if last := status.LastAttempt; work.Stops(status.LastAttempt) {
		last.Superseded = applied || last.Revision != status.DesiredRevision || last.Retry != policy.Retry ||
			work.WaivedSince(last, policy.WaivedChecks(effective.Change(status.AppliedRevision, status.DesiredRevision)))
	}
}

func (s *service) change() string {
	return effective.Change(s.status.AppliedRevision, s.status.DesiredRevision)
}

// reported is true for a hand edit that is to stay.
func (s *service) reported() bool {
	return s.Config.Spec.Rollout.DriftPolicy == v1alpha1.DriftReport && s.status.AppliedRevision == s.status.DesiredRevision
}

func (s *service) plan() plan.Request {
	policy := s.Config.Spec.Rollout
	request := plan.Request{Wait: plan.WaitFor(policy), Change: s.change(), Waived: policy.Waived(s.change())}
	s.program.fill(&request)
	return request
}

// inputDigest changes with all that may have changed the answer. `kubeadm upgrade` rewrites the file, and shows only in
// the version that follows.
func (s *service) inputDigest() string {
	policy, info := s.Config.Spec.Rollout, s.object.Status.NodeInfo
	return digest.Of(string(s.object.UID), s.status.DesiredRevision, info.KubeletVersion, info.BootID, policy.Retry, digest.JSON(policy.AllowUnsafe), s.program.inputs(),
		cmp.Or(s.status.LastAttempt, &v1alpha1.Attempt{}).Job, cmp.Or(s.config, &v1alpha1.NodeConfiguration{}).Annotations[v1alpha1.InspectAnnotation])
}

// checkAge is an hour, or a minute after a hold or a refusal. It is longer where that would make more than two Jobs a
// minute, were every node so.
func (s *service) checkAge() time.Duration {
	spread := time.Duration(len(s.services)) * 30 * time.Second
	switch last := s.status.LastCheck; {
	case last.Held: // a person does that, a node at a time
		return max(time.Minute, spread/60)
	case last.Refusal != "":
		return max(time.Minute, spread)
	}
	return max(time.Hour, spread)
}

func (s *service) collectCheck(ctx context.Context) {
	last := cmp.Or(s.status.LastCheck, &v1alpha1.AgentCheck{})
	s.checked = last.Subject == s.inputDigest() && !s.writing()
	if s.config == nil || s.writing() || s.Jobs.Writer(s.object.UID) != nil || s.checked && s.Now.Sub(last.Time.Time) < s.checkAge() {
		return
	}
	s.checkJob = "check-" + s.block + "-" + digest.Of(s.inputDigest(), last.Time.UTC().Format(time.RFC3339))
	result := s.Jobs.Result(ctx, s.checkAttempt())
	if result == nil {
		return
	}
	s.checked = true
	s.checkJob = ""
	s.status.Drift = result.Drift
	s.status.LastCheck = checkOf(s.inputDigest(), result, s.Now)
	s.program.take(result, nil)
}

func checkOf(subject string, result *plan.Result, now time.Time) *v1alpha1.AgentCheck {
	check := &v1alpha1.AgentCheck{Subject: subject, Time: metav1.NewTime(now), Held: result.Outcome == v1alpha1.OutcomeHeld}
	if !result.Good() && !check.Held {
		check.Refusal = plan.Shorten(result.Message, 4096)
	}
	return check
}

// check starts or goes on with the Job that reads the file.
func (s *service) check(ctx context.Context) error {
	if s.checkJob == "" || !nodeconfiguration.Ready(s.object) {
		return nil
	}
	if !s.Jobs.Planned(s.checkJob) {
		s.checks++
		if s.checks > checksAtOnce {
			return nil
		}
	}
	return s.Jobs.Run(ctx, s.checkAttempt(), func() (plan.Request, error) {
		request := s.plan()
		request.DryRun = true
		return request, nil
	})
}

func (s *service) report() condition.Report {
	r := condition.Report{Sync: condition.InSync}
	finding := s.finding
	switch {
	case s.writing():
		r = condition.Unknown(s.writingFinding())
	case s.Idle() != nil:
		return condition.Unknown(*s.Idle())
	case s.invalid != nil:
		r = condition.Unknown(finding(v1alpha1.ReasonInvalidSpec, "cannot take spec.%s, and nothing was written: %v", s.block, s.invalid))
	case s.assessed && !s.checked && s.status.AppliedRevision == s.status.DesiredRevision && len(s.status.Drift) == 0: // it is only read again
	case !s.checked && !nodeconfiguration.Ready(s.object):
		r = condition.Unknown(finding(v1alpha1.ReasonWaitingAtGate, "cannot be read, since the node is not Ready: bring it back, or add it to spec.rollout.excludeNodes"))
	case !s.checked:
		r = condition.Unknown(finding(v1alpha1.ReasonInspecting, "is read first%s", s.Jobs.Trouble(s.checkJob)))
	case s.status.LastCheck != nil && s.status.LastCheck.Refusal != "":
		r = condition.Unknown(finding(string(v1alpha1.OutcomeRefused), "is not changed: %s", s.status.LastCheck.Refusal))
	case len(s.status.Drift) > 0:
		r.Sync = condition.Drifted(s.step().String(), s.status.Drift, s.reported())
	}
	if s.failed() {
		r.Findings = append(r.Findings, s.outcomeFinding())
	}
	if s.certificate != nil {
		r.Findings = append(r.Findings, *s.certificate)
	}
	if s.wait != nil {
		r.Findings = append(r.Findings, *s.wait)
	}
	r.Findings = append(r.Findings, s.program.findings()...)
	return r
}
