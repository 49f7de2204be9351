package nodeconfiguration

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// rescueRetry is how long the manager waits before it repeats a Job that has not brought the rescue pod in line with the spec.
const rescueRetry = time.Minute

// rescueJob is the last Job that was to start, replace or remove the node's rescue pod.
type rescueJob struct {
	Name string `json:"name"`
	// Pod is the plan.RescueDigest of the pod that was wanted.
	Pod   string    `json:"pod,omitempty"`
	Ended time.Time `json:"ended,omitzero"`
	// Problem is the Job's message if it has failed.
	Problem string `json:"problem,omitempty"`
}

// rescueState is what a pass has decided about the rescue pod.
type rescueState struct {
	// wanted is nil if the spec asks for no rescue pod.
	wanted *corev1.Pod
	// finding is nil if there is nothing to report.
	finding *condition.Finding
}

func (n *Node) rescueAttempt() work.Attempt {
	attempt := n.attempt(work.Step{Node: n.Object.Name, Command: "the rescue pod"}, work.Rescue, n.record.Rescue.Name)
	attempt.Limit = slowJob
	return attempt
}

func (n *Node) collectRescue(ctx context.Context) {
	job := n.record.Rescue
	if job == nil || !job.Ended.IsZero() {
		return
	}
	if result := n.Jobs.Result(ctx, n.rescueAttempt()); result != nil {
		job.Ended = n.Now
		if !result.Good() {
			job.Problem = plan.Shorten(result.Message, maxText)
		}
		n.record.invalidate()
	}
}

// AssessRescue compares the node's rescue pod with the spec, and decides whether a Job has to change it.
func (n *Node) AssessRescue(shared Shared, state *schedule.State) {
	if spec := shared.Config.Spec.Rescue; spec.Enabled {
		n.rescue.wanted = n.Jobs.Template.RescuePod(spec.Patience(), shared.Kubeadm.CertificateValidity)
	}
	found, wanted := cmp.Or(n.Inspection().Rescue, &plan.RescueReport{}), plan.RescueDigest(n.rescue.wanted)
	if job := n.record.Rescue; job != nil && job.Pod != wanted {
		n.record.Rescue = nil
		n.record.invalidate() // That Job may still have done its work.
	}
	if !n.Known() || !Ready(n.Object) || n.Config == nil {
		return
	}
	if (n.Inspection().Rescue != nil) == (wanted != "") && found.Pod == wanted {
		n.rescue.finding = n.rescueHealth(found)
		return
	}
	activity := "start the rescue pod on " + n.Object.Name
	if wanted == "" {
		activity = "remove the rescue pod from " + n.Object.Name
	}
	job := n.record.Rescue
	why := state.Withheld(work.Work{Step: n.step(""), Purpose: work.Rescue, On: n.state()})
	switch {
	case why != nil && (job == nil || !job.Ended.IsZero()):
		why.Message = "the operator has to " + activity + ", but has not done so yet: " + why.Message
		n.rescue.finding = why
		return
	case job == nil || !job.Ended.IsZero() && n.Now.Sub(job.Ended).Abs() >= rescueRetry:
		name := "rescue-" + digest.Of(string(n.Object.UID), wanted, strconv.Itoa(n.record.Inspections), strconv.FormatInt(n.Now.Unix(), 10))
		job = &rescueJob{Name: name, Pod: wanted}
		n.record.Rescue = job
	}
	n.rescue.finding = &condition.Finding{Reason: v1alpha1.ReasonWriting, Message: "a Job is about to " + activity + n.Jobs.Trouble(job.Name)}
	if job.Problem != "" {
		n.rescue.finding = &condition.Finding{Reason: v1alpha1.ReasonRetrying, Message: fmt.Sprintf(
			"the operator could not %s, and tries again every minute: %s", activity, job.Problem)}
	}
}

// rescueHealth is for a node whose rescue pod is the one in the spec.
func (n *Node) rescueHealth(found *plan.RescueReport) *condition.Finding {
	name, job := n.Object.Name, n.record.Rescue
	switch starting := job != nil && (job.Ended.IsZero() || n.Now.Sub(job.Ended).Abs() < startingTime); {
	case n.rescue.wanted == nil:
		n.record.Rescue = nil
	case !found.Running && !starting:
		return &condition.Finding{Reason: v1alpha1.ReasonUnhealthy, Message: fmt.Sprintf(
			"the rescue pod on %s is not running. To see why, run `kubectl -n kube-system describe pod %s-%s`", name, plan.RescuePodName, name)}
	case !found.Ready:
		return &condition.Finding{Reason: v1alpha1.ReasonStarting, Message: "the rescue pod on " + name +
			" has not recorded the manifests yet. It does so once the node's API server and etcd are healthy" + work.NoActionYet}
	case len(found.Actions) > 0 && found.Actions[len(found.Actions)-1].Outcome == "":
		return &condition.Finding{Reason: v1alpha1.ReasonWriting, Message: fmt.Sprintf("on %s, %s", name, found.Actions[len(found.Actions)-1])}
	}
	return nil
}

// RunRescueJob starts or continues the Job that AssessRescue has asked for.
func (n *Node) RunRescueJob(ctx context.Context) error {
	job := n.record.Rescue
	if job == nil || !job.Ended.IsZero() || n.Unsaved || job.Pod != plan.RescueDigest(n.rescue.wanted) {
		return nil
	}
	return n.Jobs.Run(ctx, n.rescueAttempt(), func() (plan.Request, error) {
		return plan.Request{Rescue: &plan.RescueRequest{Pod: n.rescue.wanted}}, nil
	})
}

// rescueMayHaveActed is true until the node has been inspected by the present leader. While etcd refuses writes nobody leads, and
// the rescue pod ends that without changing a manifest.
func (n *Node) rescueMayHaveActed() bool {
	return n.Inspection().Rescue != nil && n.record.Requested.Before(n.LeadingSince.Truncate(time.Second)) && !n.LeadingSince.After(n.Now)
}

// describeRescue updates the status, and announces the actions that have ended since it was last stored.
func (n *Node) describeRescue() {
	if n.record.Inspection == nil {
		return
	}
	known := cmp.Or(n.status.Rescue, &v1alpha1.RescueStatus{}).Actions
	n.status.Rescue = nil
	found := n.record.Inspection.Rescue
	if found == nil {
		return
	}
	n.status.Rescue = found.DeepCopy()
	for _, action := range found.Actions {
		if action.Outcome == "" || slices.ContainsFunc(known, func(a v1alpha1.RescueAction) bool { return a.ID == action.ID && a.Outcome != "" }) {
			continue
		}
		reason := v1alpha1.ReasonCaution
		if action.Outcome == v1alpha1.OutcomeApplied {
			reason = v1alpha1.ReasonRescued
		}
		n.announcements = append(n.announcements, condition.Finding{Reason: reason, Message: fmt.Sprintf("on %s, %s", n.Object.Name, action)})
	}
}

// lastUndo returns the last action with which the rescue pod has gone back on a change of a component. It is empty if there is none.
func (n *Node) lastUndo(component v1alpha1.Component) v1alpha1.RescueAction {
	for _, action := range slices.Backward(cmp.Or(n.Inspection().Rescue, &plan.RescueReport{}).Actions) {
		if action.Remedy == v1alpha1.RemedyUndoChange && action.Component == component && action.Outcome != v1alpha1.OutcomeRefused {
			return action
		}
	}
	return v1alpha1.RescueAction{}
}

// noticeRescue counts the last change as rolled back if the rescue pod has undone it. Otherwise the manager would take that for a
// hand edit, and would write the change again.
func (n *Node) noticeRescue(a *assessment) {
	attempt, tried, undo := n.status.Component(a.Name).LastAttempt, n.record.of(a.Name).Tried, n.lastUndo(a.Name)
	if !n.Known() || !a.handEdited || undo.ID == "" || tried == nil || tried.LastUndo == undo.ID {
		return
	}
	if attempt != nil && attempt.Outcome == v1alpha1.OutcomeApplied && attempt.Revision == a.Revision {
		n.failAfterwards(a.Name, v1alpha1.OutcomeRolledBack, "the rescue pod has undone the change, because "+undo.Cause)
	}
}

// WhenUnreachable says what to do about a control-plane node that is not Ready.
func (n *Node) WhenUnreachable() string {
	if n.Inspection().Rescue != nil {
		return "If its API server or etcd has failed, its rescue pod acts within a few minutes. Otherwise run `" + plan.RescueProgram +
			" node diagnose` on the node"
	}
	return "Its kubelet may use only the node's own API server, so a failure of that server or of etcd is enough to cause this. " +
		"To see why, run `kubeadm-operator node diagnose` on the node, as the runbook describes. With spec.rescue.enabled, a node repairs " +
		"most such faults by itself"
}
