package nodeservice

import (
	"cmp"
	"context"
	"errors"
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

// With waves, as many nodes are checked at once as may be changed at once, within these bounds.
const (
	fewestChecksAtOnce = 10
	mostChecksAtOnce   = 200
)

// service is the kubelet or kube-proxy on one node. One Job reads its files, and another Job writes them if they differ from
// the specs.
type service struct {
	*node
	kind serviceKind
	// name is used in messages. specField is the field of the spec that holds the service's settings.
	name, specField string
	status          *v1alpha1.AgentStatus

	// wanted is true if the specs have settings to compare the service's files with.
	assessed, wanted bool
	invalid          error
	// checked is true if status.drift was computed for the current specs. checkJob is the name of the check Job that is due,
	// if any.
	checked  bool
	checkJob string
	// justChecked is true if this pass has collected the result of a check.
	justChecked bool
	// wait says why the service's change does not start.
	wait *condition.Finding
	// certificate is set while a kubelet waits for its serving certificate.
	certificate   *condition.Finding
	announcements []condition.Finding
}

// serviceKind is the behaviour that differs between the kubelet and kube-proxy.
type serviceKind interface {
	// prepare works out what the files should contain, and sets the desired revision.
	prepare() (wanted bool, err error)
	// forget clears the status once the specs have no settings for the service.
	forget()
	// fillRequest adds the service's desired state to a request.
	fillRequest(*plan.Request)
	// inputs returns any further values whose change makes the last check out of date.
	inputs() string
	// noteResult receives the result of each Job. The attempt is nil unless the Job was a writer.
	noteResult(*plan.Result, *v1alpha1.Attempt)
	// applied is called when a check has found that the files match the specs.
	applied()
	// asksForCertificate is true for a kubelet that requests its serving certificate from the cluster.
	asksForCertificate() bool
	// describe adds what the scheduler has to know about a change to this service.
	describe(*work.Work)
	// renewal proposes a write that is due and restarts nothing, if there is one.
	renewal() []work.Proposal
	// start completes a writer's request and its attempt.
	start(context.Context, *plan.Request, *v1alpha1.Attempt) error
	// startingUp says what still has to start up after the service's change, or returns "".
	startingUp() string
	findings() []condition.Finding
	act(context.Context) error
	preview() (change nodeconfiguration.Pending, found bool)
}

func (s *service) step() work.Step { return work.Step{Node: s.object.Name, Command: s.name} }

func (s *service) attempt(purpose work.Purpose, job string) work.Attempt {
	return work.Attempt{
		Step: s.step(), Purpose: purpose, Job: job, NodeUID: s.object.UID, OnWorker: s.worker, InWave: s.inWave() && purpose == work.Change,
	}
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
	s.wanted, s.invalid = s.kind.prepare()
	if s.invalid != nil {
		return
	}
	if !s.wanted && !s.writing() {
		// The last attempt shows the other workers that removing the settings works, so that their waves can grow.
		if !s.inWave() || !s.hasSucceeded() || !s.rollingOut[s.status.DesiredRevision] {
			s.kind.forget()
		}
		s.checked = true
		return
	}
	s.collectCheck(ctx)
	if s.kind.asksForCertificate() {
		s.noteCertificate(ctx)
	}
	applied := s.checked && len(s.status.Drift) == 0 && s.status.LastCheck.Refusal == ""
	if applied {
		s.status.AppliedRevision = s.status.DesiredRevision
		s.kind.applied()
	} else if s.checked && !s.keepsHandEdit() {
		s.status.Change = s.change()
	}
	supersede(s.status, applied, s.Config.Spec.Rollout)
}

// supersede marks a failed attempt as superseded once the user has asked for something else, so that it no longer stops the
// rollout.
func supersede(status *v1alpha1.AgentStatus, applied bool, policy v1alpha1.Rollout) {
	if last := status.LastAttempt; work.Stops(status.LastAttempt) {
		last.Superseded = applied || last.Revision != status.DesiredRevision || last.Retry != policy.Retry ||
			work.WaivedSince(last, policy.WaivedChecks(effective.Change(status.AppliedRevision, status.DesiredRevision)))
	}
}

func (s *service) change() string {
	return effective.Change(s.status.AppliedRevision, s.status.DesiredRevision)
}

// keepsHandEdit is true if any drift is a hand edit that driftPolicy Report leaves in place.
func (s *service) keepsHandEdit() bool {
	return s.Config.Spec.Rollout.DriftPolicy == v1alpha1.DriftReport && s.status.AppliedRevision == s.status.DesiredRevision
}

func (s *service) newRequest() plan.Request {
	policy := s.Config.Spec.Rollout
	request := plan.Request{Wait: plan.WaitFor(policy), Change: s.change(), Waived: policy.Waived(s.change())}
	s.kind.fillRequest(&request)
	return request
}

// inputDigest changes whenever the result of a check may have changed. It includes the kubelet's version because `kubeadm
// upgrade` rewrites the config file, and the new version is the only visible sign of that.
func (s *service) inputDigest() string {
	policy, info := s.Config.Spec.Rollout, s.object.Status.NodeInfo
	return digest.Of(string(s.object.UID), s.status.DesiredRevision, info.KubeletVersion, info.BootID, policy.Retry,
		s.waivers, s.kind.inputs(), cmp.Or(s.status.LastAttempt, &v1alpha1.Attempt{}).Job,
		s.inspectionAsked())
}

func (n *node) inspectionAsked() string {
	if n.config == nil {
		return ""
	}
	return n.config.Annotations[v1alpha1.InspectAnnotation]
}

// checkAge returns how long a check stays valid: an hour, or a minute after a hold or a refusal. In a large cluster it is
// longer, so that there would be at most two Jobs a minute if every node were in the same state.
func (s *service) checkAge() time.Duration {
	spread := time.Duration(len(s.services)) * 30 * time.Second
	switch last := s.status.LastCheck; {
	case last.Held:
		// People put nodes on hold one at a time, so few nodes are in this state and they can be checked more often.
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
	s.checkJob = "check-" + s.specField + "-" + digest.Of(s.inputDigest(), last.Time.UTC().Format(time.RFC3339))
	result := s.Jobs.Result(ctx, s.checkAttempt())
	if result == nil {
		return
	}
	s.checked = true
	s.justChecked = true
	s.checkJob = ""
	s.status.Drift = result.Drift
	s.status.LastCheck = checkOf(s.inputDigest(), result, s.Now)
	s.kind.noteResult(result, nil)
}

func checkOf(subject string, result *plan.Result, now time.Time) *v1alpha1.AgentCheck {
	check := &v1alpha1.AgentCheck{Subject: subject, Time: metav1.NewTime(now), Held: result.Outcome == v1alpha1.OutcomeHeld}
	if !result.Good() && !check.Held {
		check.Refusal = plan.Shorten(result.Message, 4096)
	}
	return check
}

// check starts or continues the Job that reads the service's files.
func (s *service) check(ctx context.Context, hurry bool) error {
	if s.checkJob == "" || !nodeconfiguration.Ready(s.object) {
		return nil
	}
	if !s.Jobs.Planned(s.checkJob) {
		s.checks++
		if hurry && s.worker || s.checks > min(max(s.limit, fewestChecksAtOnce), mostChecksAtOnce) {
			return nil
		}
	}
	return s.Jobs.Run(ctx, s.checkAttempt(), func() (plan.Request, error) {
		request := s.newRequest()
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
		field := s.specField
		if errors.Is(s.invalid, s.pools.KubeletError) || errors.Is(s.invalid, s.pools.ProxyError) {
			field = "pools"
		}
		r = condition.Unknown(finding(v1alpha1.ReasonInvalidSpec, "cannot use the settings in spec.%s, so nothing was written: %v",
			field, s.invalid))
	case s.assessed && !s.checked && s.status.AppliedRevision == s.status.DesiredRevision && len(s.status.Drift) == 0:
		// The service matched the specs and is only being checked again, so there is nothing to report.
	case !s.checked && !nodeconfiguration.Ready(s.object):
		r = condition.Unknown(finding(v1alpha1.ReasonWaitingAtGate,
			"cannot be checked, because the node is not Ready. Fix the node, or add it to spec.rollout.excludeNodes"))
	case !s.checked:
		message := "comparing the config of " + s.step().String() + " with the specs" + cmp.Or(s.Jobs.Trouble(s.checkJob), work.NoAction)
		r = condition.Unknown(condition.Finding{Reason: v1alpha1.ReasonInspecting, Message: message})
	case s.wasRefused():
		r = condition.Unknown(finding(string(v1alpha1.OutcomeRefused), "cannot be changed: %s", s.status.LastCheck.Refusal))
	case len(s.status.Drift) > 0:
		r.Sync = condition.Drifted(s.step().String(), s.status.Drift, s.keepsHandEdit())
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
	r.Findings = append(r.Findings, s.kind.findings()...)
	return r
}
