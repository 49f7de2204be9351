package nodeconfiguration

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/rollout"
)

// Failed is true for the outcomes after which a revision is not tried again unasked. A lost result may have been one.
func Failed(outcome v1alpha1.Outcome) bool {
	return slices.Contains([]v1alpha1.Outcome{v1alpha1.OutcomeRefused, v1alpha1.OutcomeRolledBack, v1alpha1.OutcomeFailed, v1alpha1.OutcomeUnknown}, outcome)
}

// Write is a write that has been decided on and has no result yet.
type Write struct {
	rollout.Step
	Job string
}

// Writing returns the write that holds the slot on this node, or nil. The intent in the status covers the time
// before there is a Job, and the Job covers a NodeConfiguration that was deleted.
func (n *Node) Writing() *Write {
	for _, c := range n.status.Components {
		if c.LastAttempt != nil && c.LastAttempt.Outcome == "" {
			return &Write{n.step(c.Name), c.LastAttempt.Job}
		}
	}
	if job := n.Jobs.Writer(n.Object.UID); job != nil && !n.concluded(job.Name) {
		step := n.step(job.Writes)
		step.Command = job.Command
		return &Write{step, job.Name}
	}
	return nil
}

// concluded is true for a Job whose result is in. The Job controller may still make it a second pod, which can only
// repeat that result.
func (n *Node) concluded(job string) bool {
	if c := n.record.Command; c != nil && c.Job == job {
		return !c.Ended.IsZero()
	}
	return slices.ContainsFunc(n.status.Components, func(c v1alpha1.ComponentStatus) bool {
		return c.LastAttempt != nil && c.LastAttempt.Job == job
	})
}

func (n *Node) step(component v1alpha1.Component) rollout.Step {
	return rollout.Step{Node: n.Object.Name, Component: component}
}

func (a *assessment) request(policy v1alpha1.Rollout) plan.Request {
	return plan.Request{
		Version: format.Request.Version(), Target: a.target, Expect: a.manifest.Digest, ExpectFiles: a.files,
		Wait: plan.WaitFor(policy), Change: a.Change, Waived: policy.Waived(a.Change), Validity: metav1.Duration{Duration: a.validity},
	}
}

// Begin takes the slot for a component. Nothing runs until Save has stored the intent.
func (n *Node) Begin(ctx context.Context, component v1alpha1.Component, policy v1alpha1.Rollout) error {
	a, status, remembered := n.assessment(component), n.status.Component(component), n.record.of(component)
	attempt := &v1alpha1.Attempt{Number: 1, Purpose: v1alpha1.PurposeChange, Revision: a.Revision, Retry: policy.Retry, StartTime: metav1.NewTime(n.Now)}
	if status.LastAttempt != nil {
		attempt.Number = status.LastAttempt.Number + 1
	}
	request := a.request(policy)
	if request.Afterwards = n.Afterwards(component); component.CarriesAPI() {
		request.Guard = n.Jobs.Guard()
	}
	if a.Undo {
		attempt.Purpose = v1alpha1.PurposeRollback
		attempt.Revision, request.Undo = remembered.Probation.Revision, &plan.Undo{Revision: remembered.Probation.Previous, Reason: remembered.Probation.Failure}
	}
	// The count starts again with a new NodeConfiguration, while the node's journal still knows the old names.
	request.ID = fmt.Sprintf("write-%s-%s", component,
		digest.Of(string(n.Object.UID), string(n.Config.UID), a.Revision, strconv.FormatInt(attempt.Number, 10), digest.JSON(request)))
	if err := n.Jobs.StorePlan(ctx, request); err != nil {
		return err
	}
	attempt.Job, status.LastAttempt = request.ID, attempt
	attempt.Message = plan.Shorten(a.Summary, 1000)
	if a.handEdited && a.target.Since == nil && !a.Undo {
		attempt.Message += ", which undoes a hand edit"
	}
	n.beginProbation(ctx, a, request.ID)
	remembered.Writing, remembered.Question = &a.target.Settings, a.question()
	if a.restarts() {
		remembered.MirrorBefore, remembered.Started = mirrorHash(n.Mirrors[component]), nil
	}
	remembered.Tried = &tried{Job: request.ID, Revision: attempt.Revision, Cluster: a.clusterRevision, Retry: policy.Retry}
	n.record.invalidate()
	n.news = append(n.news, n.writingFinding())
	return nil
}

func (n *Node) collectWrite() {
	for _, remembered := range n.record.Components {
		if t := remembered.Tried; t != nil && n.Jobs.Get(t.Job) != nil && !n.concluded(t.Job) { // its NodeConfiguration was deleted
			result := n.ResultOf(t.Job)
			t.Failed = result != nil && Failed(result.Outcome)
		}
	}
	for i := range n.status.Components {
		status := &n.status.Components[i]
		attempt := status.LastAttempt
		if attempt == nil || attempt.Outcome != "" {
			continue
		}
		result := n.ResultOf(attempt.Job)
		if result == nil {
			continue
		}
		remembered := n.record.of(status.Name)
		// The record is stored before the status, so it may already describe a later write that never started.
		if remembered.Tried != nil && remembered.Tried.Job != attempt.Job {
			remembered.Writing = nil
			remembered.Question = ""
		}
		n.collectProbation(status, result)
		n.Conclude(attempt, result)
		if result.Outcome == v1alpha1.OutcomeUnchanged {
			remembered.Verified = remembered.Question
		}
		if result.Outcome == v1alpha1.OutcomeApplied {
			status.AppliedRevision = attempt.Revision
			if remembered.Writing != nil {
				remembered.Applied = remembered.Writing
			}
		}
		remembered.Writing = nil
		if remembered.Tried != nil && remembered.Tried.Job == attempt.Job {
			remembered.Tried.Failed = Failed(result.Outcome)
		}
		n.collectAfterwards(status.Name, result)
		n.news = append(n.news, n.outcomeFinding(status.Name, attempt))
	}
}

// Conclude ends an attempt with its result, unless that is nil.
func (p *Pass) Conclude(attempt *v1alpha1.Attempt, result *plan.Result) (ended bool) {
	if result != nil {
		attempt.Outcome, attempt.Message, attempt.CompletionTime = result.Outcome, plan.Shorten(result.Message, 4096), new(metav1.NewTime(p.Now))
	}
	return result != nil
}

// ResultOf returns that of a writer, or nil while there may yet be one.
func (p *Pass) ResultOf(name string) *plan.Result {
	result := p.Jobs.Result(name)
	if result != nil && outcomeWords[result.Outcome] == "" {
		return &plan.Result{Outcome: v1alpha1.OutcomeUnknown, Message: fmt.Sprintf("the result of Job %s is not one to its plan", name)}
	}
	return result
}

var outcomeWords = map[v1alpha1.Outcome]string{
	v1alpha1.OutcomeApplied:    "was changed",
	v1alpha1.OutcomeUnchanged:  "needed no change",
	v1alpha1.OutcomeStale:      "is read again",
	v1alpha1.OutcomeHeld:       "was left alone",
	v1alpha1.OutcomeRefused:    "was not changed",
	v1alpha1.OutcomeRolledBack: "was rolled back",
	v1alpha1.OutcomeFailed:     "failed and did not come back",
	v1alpha1.OutcomeUnknown:    "may or may not have been changed",
}

func (n *Node) outcomeFinding(component v1alpha1.Component, attempt *v1alpha1.Attempt) condition.Finding {
	return OutcomeFinding(n.step(component), component.SpecField(), attempt)
}

// OutcomeFinding says how an attempt has ended. field is the block of the spec that it came from.
func OutcomeFinding(step rollout.Step, field string, attempt *v1alpha1.Attempt) condition.Finding {
	message := fmt.Sprintf("%s %s: %s", step, outcomeWords[attempt.Outcome], attempt.Message)
	if Failed(attempt.Outcome) {
		message += fmt.Sprintf(". Change spec.%s, or set spec.rollout.retry to a new value to try again", field)
	}
	return condition.Finding{Reason: string(attempt.Outcome), Message: message}
}

func (n *Node) writingFinding() condition.Finding {
	w := n.Writing()
	message := "changing " + w.String()
	if w.Command != "" {
		message = "running " + w.String()
	}
	if status := n.status.Component(w.Component); status != nil && status.LastAttempt != nil && status.LastAttempt.Job == w.Job {
		message += ": " + status.LastAttempt.Message
	}
	return condition.Finding{Reason: v1alpha1.ReasonWriting, Message: message + n.Jobs.Trouble(w.Job)}
}

// LastWrite returns when the latest write to a chosen component ended, and its Job. The time is zero for none.
func (n *Node) LastWrite(chosen func(v1alpha1.Component) bool) (ended time.Time, job string) {
	for _, c := range n.status.Components {
		if a := c.LastAttempt; chosen(c.Name) && a != nil && a.CompletionTime != nil && a.CompletionTime.After(ended) {
			ended, job = a.CompletionTime.Time, a.Job
		}
	}
	if c := n.record.Command; c != nil && chosen(c.Component) && c.Ended.After(ended) {
		return c.Ended, c.Job
	}
	return ended, job
}
