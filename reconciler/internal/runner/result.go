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

// Result returns how an attempt has ended, or nil while there may yet be a result.
func (r *Runner) Result(ctx context.Context, a work.Attempt) *plan.Result {
	result := r.result(ctx, a)
	if result != nil && !r.logged[a.Job] {
		r.logged[a.Job] = true
		if job := r.jobs[a.Job]; job != nil && a.Purpose == work.Command {
			a.Step = job.Step // A node's record does not name the command.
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
		return r.unansweredWriter(a, job)
	}
	return r.unansweredReader(ctx, a, job)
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

// unansweredWriter ends the attempt only if its Job can never run.
func (r *Runner) unansweredWriter(a work.Attempt, job *Job) *plan.Result {
	switch {
	case job != nil && job.imagePullFailure() != "":
		return ended(v1alpha1.OutcomeRefused, "%s", job.imagePullFailure())
	case job == nil && r.slots.lost(a):
		return ended(v1alpha1.OutcomeStale, "Job %s did not start, because other work took the slot first", a.Job)
	case r.Planned(a.Job), job.runsWithoutPlan(), r.slots.state(a.Job) == reserved:
		return nil
	}
	return ended(v1alpha1.OutcomeUnknown, "the plan of Job %s was deleted before its result came in", a.Job)
}

// unansweredReader gives up on a Job that cannot start or takes too long. That is safe, because it writes nothing.
func (r *Runner) unansweredReader(ctx context.Context, a work.Attempt, job *Job) *plan.Result {
	switch lost := !r.Planned(a.Job) && (job == nil || !job.Started()); {
	case lost && a.Purpose == work.CommandCheck:
		return ended(v1alpha1.OutcomeStale, "the plan of Job %s was deleted, so the check starts again", a.Job)
	case lost, job == nil:
		return nil
	case a.Purpose == work.CommandCheck && job.unpulled() != "":
		return ended(v1alpha1.OutcomeRefused, "%s", job.unpulled())
	}
	if words := r.missingHostPath(ctx, a.Job); words != "" {
		return ended(v1alpha1.OutcomeRefused, "the kubelet would not start it: %s", words)
	}
	if job.waited(r.now) > a.Limit {
		return ended(v1alpha1.OutcomeRefused, "it had no result within %s%s", a.Limit, r.Trouble(a.Job))
	}
	return nil
}

// missingHostPath returns the kubelet's words if a Job's pod waits for a host path that is not as its volume demands.
// Only an Event tells that.
func (r *Runner) missingHostPath(ctx context.Context, name string) string {
	const ordinaryStart = 3 * time.Second
	job := r.jobs[name]
	if job == nil || job.Started() || r.now.Sub(job.Requested) < ordinaryStart {
		return ""
	}
	for _, pod := range job.pods {
		var found corev1.EventList
		// What cannot be read now is read by the next pass.
		_ = r.client.List(ctx, &found, client.InNamespace(pod.Namespace), client.MatchingFields{"involvedObject.uid": string(pod.UID), "reason": "FailedMount"})
		for _, event := range found.Items {
			if strings.Contains(event.Message, "hostPath type check failed") {
				return event.Message
			}
		}
	}
	return ""
}

// Trouble says what keeps a Job from running, in a form that can end a sentence, or returns "".
func (r *Runner) Trouble(name string) string {
	var trouble string
	if err := r.Refusal(name); err != nil {
		trouble = err.Error()
	}
	if job := r.jobs[name]; job != nil && len(job.pods) > 0 {
		trouble = job.trouble()
		if job.mayHaveStarted {
			trouble = "its plan was deleted, and its node has yet to report whether it has started"
		} else if job.writer && job.Running() && !r.Planned(name) {
			trouble = "its plan was deleted, so it cannot start again after a reboot. If its node has rebooted, delete the Job's pod"
		}
	}
	if trouble == "" {
		return ""
	}
	return "; Job " + name + " is in trouble: " + trouble
}

// Refusal returns why a Job or its pod could not be created, or nil.
func (r *Runner) Refusal(name string) error {
	if job := r.jobs[name]; job != nil && len(job.pods) > 0 {
		return nil
	}
	return r.refusals[name]
}

// Blocked returns a finding if admission denies a Job, its pod or its plan, and otherwise nil.
func (r *Runner) Blocked() *condition.Finding {
	blocked := func(what string, err error) *condition.Finding {
		return &condition.Finding{Reason: v1alpha1.ReasonBlocked, Message: fmt.Sprintf(
			"%s. Exempt namespace %s from the policy or quota that this error names: %v", what, r.Template.Namespace, err)}
	}
	if nodejob.Denied(r.planRefusal) {
		return blocked("a Job cannot run, because the API server denies the Secret with its plan", r.planRefusal)
	}
	for _, name := range slices.Sorted(maps.Keys(r.refusals)) {
		if err := r.Refusal(name); nodejob.Denied(err) {
			return blocked("Job "+name+" cannot run, because the API server denies it or its pod", err)
		}
	}
	return nil
}
