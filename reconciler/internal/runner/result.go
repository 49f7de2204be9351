package runner

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodejob"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// Result returns how an attempt has ended, or nil while its Job may still return a result.
func (r *Runner) Result(ctx context.Context, a work.Attempt) *plan.Result {
	result := r.result(ctx, a)
	if result == nil && a.Purpose.Writes() {
		r.open[a.Job] = true
	}
	if result != nil && !r.logged[a.Job] {
		r.logged[a.Job] = true
		if job := r.jobs[a.Job]; job != nil && a.Purpose == work.Command {
			a.Step = job.Step // The node record does not name the command, so take it from the Job.
		}
		work.Log(ctx, "A Job has ended", a.Step, a.Purpose, string(result.Outcome), "job", a.Job)
	}
	return result
}

func (r *Runner) result(ctx context.Context, a work.Attempt) *plan.Result {
	job := r.jobs[a.Job]
	if job != nil {
		if answer, answered := job.answer(); answered {
			return decode(a, answer)
		}
	}
	if a.Purpose.Writes() {
		return r.writerWithoutResult(a, job)
	}
	return r.readerWithoutResult(ctx, a, job)
}

func ended(outcome v1alpha1.Outcome, format string, args ...any) *plan.Result {
	return &plan.Result{Outcome: outcome, Message: fmt.Sprintf(format, args...)}
}

func decode(a work.Attempt, answer []byte) *plan.Result {
	result, err := plan.Decode[plan.Result](answer)
	switch {
	case err != nil:
		return ended(v1alpha1.OutcomeUnknown, "the result of Job %s cannot be read: %v", a.Job, err)
	case result.ID != a.Job, a.Purpose.Writes() && !work.EndsAWrite(result.Outcome):
		return ended(v1alpha1.OutcomeUnknown, "Job %s returned the result of a different request", a.Job)
	}
	return result
}

// writerWithoutResult ends the attempt of a writer only if its Job can never run.
func (r *Runner) writerWithoutResult(a work.Attempt, job *Job) *plan.Result {
	switch {
	case job != nil && job.imagePullFailure() != "":
		return ended(v1alpha1.OutcomeRefused, "%s", job.imagePullFailure())
	case job == nil && r.slots.lost(a):
		return ended(v1alpha1.OutcomeStale, "Job %s did not start, because other work got its turn first", a.Job)
	case r.Planned(a.Job), job.mayRunWithoutRequest(), r.slots.state(a.Job) == reserved:
		return nil
	}
	return ended(v1alpha1.OutcomeUnknown, "it is not known what Job %s did, "+
		"because the Secret with its request was deleted before the Job returned a result", a.Job)
}

// readerWithoutResult gives up on a Job without a writer slot that cannot start or takes too long. That is safe, because such a
// Job restarts no component.
func (r *Runner) readerWithoutResult(ctx context.Context, a work.Attempt, job *Job) *plan.Result {
	switch lost := !r.Planned(a.Job) && !job.Started(); {
	case lost && a.Purpose.IsCommandWithoutSlot():
		return ended(v1alpha1.OutcomeStale, "the Secret with the request of Job %s was deleted, so the command starts again", a.Job)
	case lost, job == nil:
		return nil
	case a.Purpose.IsCommandWithoutSlot() && job.pullError() != "":
		return ended(v1alpha1.OutcomeRefused, "%s", job.pullError())
	}
	if message := r.missingHostPath(ctx, job); message != "" {
		return ended(v1alpha1.OutcomeRefused, "the kubelet could not start the pod of Job %s: %s", a.Job, message)
	}
	if job.waited(r.now) > a.Limit {
		return ended(v1alpha1.OutcomeRefused, "Job %s returned no result within %s%s", a.Job, a.Limit, r.Trouble(a.Job))
	}
	return nil
}

// missingHostPath returns the kubelet's error if a Job's pod cannot start because a host path is missing or has the wrong type.
// The kubelet reports that only in an Event.
func (r *Runner) missingHostPath(ctx context.Context, job *Job) string {
	const ordinaryStart = 3 * time.Second
	if job.Started() || r.now.Sub(job.Requested) < ordinaryStart {
		return ""
	}
	for _, pod := range job.pods {
		var found corev1.EventList
		// If the Events cannot be read now, the next pass tries again.
		_ = r.client.List(ctx, &found, client.InNamespace(pod.Namespace),
			client.MatchingFields{"involvedObject.uid": string(pod.UID), "reason": "FailedMount"})
		for _, event := range found.Items {
			if strings.Contains(event.Message, "hostPath type check failed") {
				return event.Message
			}
		}
	}
	return ""
}

// Trouble says what keeps a Job from running, or returns "". The text starts with a semicolon, so that it can be appended to a
// message.
func (r *Runner) Trouble(name string) string {
	var trouble string
	if err := r.Refusal(name); err != nil {
		trouble = err.Error()
	}
	if job := r.jobs[name]; job != nil && len(job.pods) > 0 {
		trouble = job.trouble()
		if job.mayHaveStarted {
			trouble = "the Secret with its request was deleted, and its node has not reported yet whether the Job has started"
		} else if job.writer && job.Running() && !r.Planned(name) {
			trouble = "the Secret with its request was deleted, so the Job cannot start again after a reboot. " +
				"If its node has rebooted, delete the Job's pod"
		}
	}
	if trouble == "" {
		return ""
	}
	return "; Job " + name + " has a problem: " + trouble
}

// Refusal returns why a Job or its pod could not be created, or nil.
func (r *Runner) Refusal(name string) error {
	if job := r.jobs[name]; job != nil && len(job.pods) > 0 {
		return nil
	}
	return r.refusals[name]
}

// Blocked returns a finding if admission denies a Job, its pod or the Secret with its request. Otherwise it returns nil.
func (r *Runner) Blocked() *condition.Finding {
	blocked := func(what string, err error) *condition.Finding {
		return &condition.Finding{Reason: v1alpha1.ReasonBlocked, Message: fmt.Sprintf(
			"%s. Exempt namespace %s from the policy or quota that this error names: %v", what, r.Template.Namespace, err)}
	}
	if nodejob.Denied(r.requestRefusal) {
		return blocked("a Job cannot run, because the API server refuses to create the Secret with the Job's request", r.requestRefusal)
	}
	for _, name := range slices.Sorted(maps.Keys(r.refusals)) {
		if err := r.Refusal(name); nodejob.Denied(err) {
			return blocked("Job "+name+" cannot run, because the API server refuses to create the Job or its pod", err)
		}
	}
	return nil
}
