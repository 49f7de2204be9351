package nodeconfiguration

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// Writing returns the write that holds the writer slot on this node, or nil.
func (n *Node) Writing() *work.Attempt {
	if attempts := n.Attempts(); len(attempts) > 0 {
		return &attempts[0]
	}
	return nil
}

// Attempts returns the node's writes that have no result yet. It looks at the status, which names a write before its Job
// exists, and at the Jobs, which are still there if the NodeConfiguration has been deleted.
func (n *Node) Attempts() (attempts []work.Attempt) {
	for _, c := range n.status.Components {
		if work.Open(c.LastAttempt) {
			attempts = append(attempts, n.attempt(n.step(c.Name), work.PurposeOf(c.LastAttempt), c.LastAttempt.Job))
		}
	}
	if job := n.Jobs.Writer(n.Object.UID); job != nil && !n.concluded(job.Name) {
		attempts = append(attempts, job.Attempt(false))
	}
	return attempts
}

func (n *Node) attempt(step work.Step, purpose work.Purpose, job string) work.Attempt {
	return work.Attempt{Step: step, Purpose: purpose, Job: job, NodeUID: n.Object.UID}
}

// concluded reports whether a Job's result has been collected. The Job controller may still create a second pod for the Job,
// but that pod can only repeat the result.
func (n *Node) concluded(job string) bool {
	if c := n.record.Command; c != nil && c.Job == job {
		return !c.Ended.IsZero()
	}
	return slices.ContainsFunc(n.status.Components, func(c v1alpha1.ComponentStatus) bool {
		return c.LastAttempt != nil && c.LastAttempt.Job == job
	})
}

func (n *Node) step(component v1alpha1.Component) work.Step {
	return work.Step{Node: n.Object.Name, Component: component}
}

func (a *assessment) request(policy v1alpha1.Rollout) plan.Request {
	return plan.Request{
		Target: a.target, Expect: a.manifest.Digest, ExpectFiles: a.files,
		Wait: plan.WaitFor(policy), Change: a.Change, Waived: policy.Waived(a.Change), Validity: metav1.Duration{Duration: a.validity},
		Trial: a.trial,
	}
}

// begin takes the writer slot for a component. No Job runs until Save has stored the attempt.
func (n *Node) begin(ctx context.Context, a *assessment, policy v1alpha1.Rollout) error {
	component := a.Name
	status := n.status.Component(component)
	remembered := n.record.of(component)
	request := a.request(policy)
	request.Afterwards = n.Afterwards(component)
	if request.Trial != nil {
		n.beginTrial(a, policy)
	}
	if component.CarriesAPI() || request.Trial != nil {
		request.Guard = n.Jobs.Template.Guard()
	}
	if component.CarriesAPI() {
		n.NoteEndpoint(ctx)
	}
	attempt := work.Next(status.LastAttempt, work.Change, a.Revision, policy, n.Now)
	if a.Undo {
		attempt = work.Next(status.LastAttempt, work.Rollback, remembered.Probation.Revision, policy, n.Now)
		request.Undo = &plan.Undo{Revision: remembered.Probation.Previous, Reason: remembered.Probation.Failure}
	} else if !a.checkedAsLeader {
		request.Checks = plan.ChecksFor(policy, n.Namespace, a.Change)
	}
	job, err := n.Jobs.Begin(ctx, n.attempt(a.step, work.PurposeOf(attempt), ""), "write-"+string(component), request)
	if err != nil {
		return err
	}
	attempt.Job = job
	attempt.Message = plan.Shorten(a.Summary, 1000)
	if a.handEdited && a.target.Since == nil && !a.Undo {
		attempt.Message += ", which overwrites a hand edit"
	}
	status.LastAttempt = attempt
	n.beginProbation(ctx, a, job, policy.WaivedChecks(a.Change))
	remembered.Writing = &a.target.Settings
	remembered.InputDigest = a.inputDigest()
	if a.restarts() {
		remembered.MirrorBefore = observe.MirrorHash(n.Mirrors[component])
		remembered.Started = nil
	}
	remembered.Tried = &tried{
		Job: job, Revision: attempt.Revision, Cluster: a.clusterRevision, Retry: policy.Retry,
		OnTrial: request.Trial != nil, Differences: differencesOf(a.candidate.Drift), LastUndo: n.lastUndo(component).ID,
	}
	n.record.invalidate()
	n.announcements = append(n.announcements, n.writingFinding())
	return nil
}

func (n *Node) collectWrite(ctx context.Context) {
	for component, remembered := range n.record.Components {
		if t := remembered.Tried; t != nil && n.Jobs.Get(t.Job) != nil && !n.concluded(t.Job) {
			// The status does not know this Job, so the NodeConfiguration was deleted while the Job ran.
			result := n.Jobs.Result(ctx, n.attempt(n.step(component), work.Change, t.Job))
			t.Failed = result != nil && work.Failed(result.Outcome)
		}
	}
	for i := range n.status.Components {
		status := &n.status.Components[i]
		attempt := status.LastAttempt
		if !work.Open(attempt) {
			continue
		}
		result := n.Jobs.Result(ctx, n.attempt(n.step(status.Name), work.PurposeOf(attempt), attempt.Job))
		if result == nil {
			continue
		}
		remembered := n.record.of(status.Name)
		// The node record is stored before the status, so it may already describe a later write that never started.
		if remembered.Tried != nil && remembered.Tried.Job != attempt.Job {
			remembered.Writing = nil
			remembered.InputDigest = ""
		}
		n.collectProbation(status, result)
		work.Conclude(attempt, result, n.Now)
		if result.Outcome == v1alpha1.OutcomeUnchanged {
			remembered.Verified = remembered.InputDigest
		}
		if result.Outcome == v1alpha1.OutcomeApplied {
			status.AppliedRevision = attempt.Revision
			if remembered.Writing != nil {
				remembered.Applied = remembered.Writing
			}
		}
		remembered.Writing = nil
		if remembered.Tried != nil && remembered.Tried.Job == attempt.Job {
			remembered.Tried.Failed = work.Stops(attempt)
		}
		n.collectAfterwards(status.Name, result)
		n.announcements = append(n.announcements, n.outcomeFinding(status.Name, attempt))
	}
}

func (n *Node) outcomeFinding(component v1alpha1.Component, attempt *v1alpha1.Attempt) condition.Finding {
	return work.Outcome(n.step(component), component.SpecField(), attempt)
}

func (n *Node) writingFinding() condition.Finding {
	w := n.Writing()
	message := w.Activity()
	if w.Purpose == work.Rollback {
		message = "rolling back " + w.String()
	}
	if status := n.status.Component(w.Component); status != nil && status.LastAttempt != nil && status.LastAttempt.Job == w.Job {
		message += ": " + status.LastAttempt.Message
	}
	return condition.Finding{Reason: v1alpha1.ReasonWriting, Message: message + n.Jobs.Trouble(w.Job)}
}

// LastWrite returns when the latest write to any of the chosen components ended, and the name of its Job. The time is zero if
// there was no such write.
func (n *Node) LastWrite(chosen func(v1alpha1.Component) bool) (ended time.Time, job string) {
	for _, c := range n.status.Components {
		if a := c.LastAttempt; chosen(c.Name) && a != nil && a.CompletionTime != nil && a.CompletionTime.After(ended) {
			ended = a.CompletionTime.Time
			job = a.Job
		}
	}
	if c := n.record.Command; c != nil && chosen(c.Component) && c.Ended.After(ended) {
		return c.Ended, c.Job
	}
	return ended, job
}
