package nodeservice

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// notReadyBlocksFor is how long after its change a node that is not Ready blocks the changes on other nodes.
const notReadyBlocksFor = time.Hour

func (s *service) writing() bool { return work.Open(s.status.LastAttempt) }

func (s *service) failed() bool { return work.Stops(s.status.LastAttempt) }

func (s *service) pending() bool {
	return s.invalid == nil && s.checked && s.status.Change != "" && s.status.LastCheck.Refusal == "" && !s.failed()
}

// awaitsCheck reports whether the service is waiting for a check that can run, and that will show whether there is a change to
// make.
func (s *service) awaitsCheck() bool {
	return s.wanted && s.invalid == nil && !s.checked && s.status.AppliedRevision != s.status.DesiredRevision &&
		nodeconfiguration.Ready(s.object) && !s.Excludes(s.object.Name)
}

// stops returns why the last change on this node blocks the changes on all other nodes, or nil if it does not.
func (s *service) stops() *condition.Finding {
	switch last := s.status.LastAttempt; {
	case s.failed():
		return &condition.Finding{Reason: v1alpha1.ReasonStopped, Message: schedule.StoppedAt(s.step())}
	case last == nil || last.CompletionTime == nil || s.Now.Sub(last.CompletionTime.Time) >= notReadyBlocksFor:
	case s.inWave() && s.checked && s.hasKeptChange() && s.wasRefused():
		return &condition.Finding{Reason: v1alpha1.ReasonStopped, Message: schedule.StoppedAt(s.step())}
	case !nodeconfiguration.Ready(s.object):
		return &condition.Finding{
			Reason: v1alpha1.ReasonWaitingAtGate,
			Message: "node " + s.object.Name + " is not Ready after its own change, so the change may be the cause. " +
				"Fix that node, or add it to spec.rollout.excludeNodes",
		}
	}
	return nil
}

func (s *service) work(purpose work.Purpose) work.Work {
	on := work.Node{Worker: s.worker, Down: !nodeconfiguration.Ready(s.object), Paused: s.spec.Paused}
	on.Held = s.status.LastCheck != nil && s.status.LastCheck.Held
	return work.Work{Step: s.step(), Purpose: purpose, On: on}
}

// noteRepetition makes the other nodes wait for a worker whose change had no check result, because the change itself may be the
// reason. Waves have their own rule for this.
func (s *service) noteRepetition() {
	if last := s.status.LastAttempt; !s.inWave() && last != nil && last.MissedVerdicts > 0 && s.mayTryAgain() {
		s.repeatedOn[s.waveChange().What] = s.object.Name
	}
}

func (s *service) propose(after string) work.Proposal {
	w := s.work(work.Change)
	w.Change = s.status.Change
	w.Revision = s.status.DesiredRevision
	w.Summary = effective.Describe(s.status.Drift)
	w.After = after
	if s.inWave() {
		w.InWave = true
		w.Joins = new(s.waveChange())
	}
	s.kind.describe(&w)
	if first := s.repeatedOn[s.waveChange().What]; first != "" && first != s.object.Name && !w.Repair {
		w.After = cmp.Or(after, "the change is tried again on "+first+" first"+work.NoAction)
	}
	return work.Proposal{
		Work:  w,
		Start: func(ctx context.Context) error { return s.begin(ctx, work.Change) },
		Wait: func(why condition.Finding) {
			// Do not name the change that is ahead, because the status of thousands of workers would then be rewritten at each
			// step.
			if s.worker && why.Reason == v1alpha1.ReasonQueued && !strings.HasPrefix(why.Message, "Operation ") {
				why.Message = "another change goes first" + work.NoAction + " unless that change is stuck"
				if s.inWave() {
					why.Message = schedule.LaterWave
				}
			}
			s.wait = new(w.Waiting(why))
		},
	}
}

func (s *service) begin(ctx context.Context, purpose work.Purpose) error {
	attempt := work.Next(s.status.LastAttempt, purpose, s.status.DesiredRevision, s.Config.Spec.Rollout, s.Now)
	attempt.Message = plan.Shorten(effective.Describe(s.status.Drift), 1000)
	request := s.newRequest()
	if err := s.kind.start(ctx, &request, attempt); err != nil {
		s.wait = new(s.finding(v1alpha1.ReasonWaitingAtGate, "cannot be changed yet, and the operator keeps trying: %v", err))
		return work.CannotStart{Cause: err}
	}
	job, err := s.Jobs.Begin(ctx, s.attempt(work.PurposeOf(attempt), ""), "write-"+s.specField, request)
	if err != nil {
		return err
	}
	attempt.Job = job
	s.status.LastAttempt = attempt
	s.announcements = append(s.announcements, s.writingFinding())
	return nil
}

func (s *service) lastAttempt() work.Attempt {
	return s.attempt(work.PurposeOf(s.status.LastAttempt), s.status.LastAttempt.Job)
}

func (s *service) collectWrite(ctx context.Context) {
	if !s.writing() {
		return
	}
	attempt := s.status.LastAttempt
	if result := s.Jobs.Result(ctx, s.lastAttempt()); result != nil {
		work.Conclude(attempt, result, s.Now)
		s.kind.noteResult(result, attempt)
		s.announcements = append(s.announcements, s.outcomeFinding())
	}
}

func (s *service) writingFinding() condition.Finding {
	last := s.status.LastAttempt
	return condition.Finding{
		Reason: v1alpha1.ReasonWriting, Message: fmt.Sprintf("changing %s: %s%s", s.step(), last.Message, s.Jobs.Trouble(last.Job)),
	}
}

func (s *service) outcomeFinding() condition.Finding {
	return work.Outcome(s.step(), s.specField+".config", s.status.LastAttempt)
}

// wasRefused reports whether the last check of the service has refused the desired revision.
func (s *service) wasRefused() bool {
	return s.status.LastCheck != nil && s.status.LastCheck.Refusal != ""
}
