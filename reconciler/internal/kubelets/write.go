package kubelets

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/rollout"
)

// suspectFor is how long after its change a node that is not Ready holds up the others.
const suspectFor = time.Hour

func (n *node) writing() bool {
	return n.status.LastAttempt != nil && n.status.LastAttempt.Outcome == ""
}

func (n *node) failed() bool {
	a := n.status.LastAttempt
	return a != nil && nodeconfiguration.Failed(a.Outcome) && !a.Superseded
}

func (n *node) pending() bool {
	return n.invalid == nil && n.checked && n.status.Change != "" && n.status.LastCheck.Refusal == "" && !n.failed()
}

// stops returns why this node's last change keeps all others from starting, or "".
func (n *node) stops() string {
	switch a := n.status.LastAttempt; {
	case n.failed():
		return "the rollout has stopped at " + n.step().String() + ", until the spec or spec.rollout.retry changes"
	case a != nil && a.CompletionTime != nil && n.Now.Sub(a.CompletionTime.Time) < suspectFor && !nodeconfiguration.Ready(n.object):
		return "node " + n.object.Name + " is not Ready after its own change: bring it back, or add it to spec.rollout.excludeNodes"
	}
	return ""
}

// mayStart notes why not. ahead names what goes first, and is set if this change holds up those behind it.
func (n *node) mayStart(state *rollout.State, stop string, ahead *string) bool {
	name, summary := n.object.Name, effective.Describe(n.status.Drift)
	reason, why := state.Withheld(
		rollout.Node{Name: name, Ready: nodeconfiguration.Ready(n.object), Paused: n.spec().Paused, Held: n.status.LastCheck.Held},
		rollout.Component{Change: n.status.Change, Revision: n.status.DesiredRevision, Health: rollout.Healthy})
	switch {
	case !n.spec().Kubelet.MayRestart(n.Config.Spec.Kubelet):
		reason, why = v1alpha1.ReasonRestartNotAllowed, "that takes a restart, and spec.kubelet.allowRestart is not set"
	case reason != "":
	case stop != "":
		reason, why = v1alpha1.ReasonWaitingAtGate, stop
	case *ahead != "":
		reason, why = v1alpha1.ReasonQueued, *ahead
	default:
		if *ahead = n.step().String() + " goes first"; n.worker {
			return true
		}
		// Should it stay down, the cluster has to be able to do without this node.
		if reason, why = v1alpha1.ReasonWaitingAtGate, state.Gate(name, []v1alpha1.Component{v1alpha1.ComponentEtcd, v1alpha1.ComponentAPIServer}); why == "" {
			return true
		}
		n.Watched = append(n.Watched, name)
	}
	n.wait = &condition.Finding{Reason: reason, Message: fmt.Sprintf("%s is to change (%s), but %s", n.step(), summary, why)}
	return false
}

func (n *node) begin(ctx context.Context) error {
	attempt := &v1alpha1.Attempt{
		Number: cmp.Or(n.status.LastAttempt, &v1alpha1.Attempt{}).Number + 1, Revision: n.status.DesiredRevision, Retry: n.Config.Spec.Rollout.Retry,
		StartTime: metav1.NewTime(n.Now), Message: plan.Shorten(effective.Describe(n.status.Drift), 1000),
	}
	// The count starts again with a new status, while the node's journal still knows the old names.
	request := n.plan()
	request.ID = "write-kubelet-" + digest.Of(string(n.config.UID), strconv.FormatInt(n.config.Generation+n.Config.Generation, 10),
		strconv.FormatInt(attempt.Number, 10), digest.JSON(n.status.LastCheck), digest.JSON(request))
	if err := n.Jobs.StorePlan(ctx, request); err != nil {
		return err
	}
	const most = 1024
	fields := slices.Compact(slices.Sorted(slices.Values(slices.Concat(n.status.Fields, n.request.Config.Fields()))))
	attempt.Job, n.status.LastAttempt, n.status.Fields = request.ID, attempt, fields[:min(len(fields), most)]
	n.news = append(n.news, n.writingFinding())
	return nil
}

func (n *node) collectWrite() {
	if !n.writing() {
		return
	}
	if attempt := n.status.LastAttempt; n.Conclude(attempt, n.ResultOf(attempt.Job)) {
		n.news = append(n.news, n.outcomeFinding())
	}
}

func (n *node) writingFinding() condition.Finding {
	a := n.status.LastAttempt
	return condition.Finding{Reason: v1alpha1.ReasonWriting, Message: fmt.Sprintf("changing %s: %s%s", n.step(), a.Message, n.Jobs.Trouble(a.Job))}
}

func (n *node) outcomeFinding() condition.Finding {
	return nodeconfiguration.OutcomeFinding(n.step(), "kubelet.config", n.status.LastAttempt)
}
