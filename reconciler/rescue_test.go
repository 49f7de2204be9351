package reconciler

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// playRescueJob starts no pod. The new pod has not recorded anything until the test says so.
func (k *kubelet) playRescueJob(request *plan.Request) []byte {
	k.rescue = nil
	if pod := request.Rescue.Pod; pod != nil {
		k.rescue = &plan.RescueReport{Pod: plan.RescueDigest(pod), Running: true}
	}
	return k.encode(plan.NewResult(request.ID, v1alpha1.OutcomeApplied, ""))
}

func (w *world) enableRescue() {
	w.t.Helper()
	w.set("rescue: {enabled: true}")
	w.requireReady(v1alpha1.ReasonStarting, "has not recorded the manifests yet")
	for _, k := range w.nodes {
		k.rescue.Ready = true
	}
	w.settleAfter(time.Minute)
	w.requireReady(v1alpha1.ReasonConverged)
}

// rescueActs adds an action to the node's record.
func (k *kubelet) rescueActs(remedy v1alpha1.Remedy, outcome v1alpha1.Outcome) {
	k.rescue.Actions = append(k.rescue.Actions, v1alpha1.RescueAction{
		ID: string(remedy), Time: metav1.NewTime(k.w.clock.Now().Truncate(time.Second)), Remedy: remedy, Component: apiServer,
		Cause: "it kept crashing", Outcome: outcome, Message: "this was done",
	})
	k.touch(apiServer, string(remedy))
}

func TestRescuePodsFollowTheSpec(t *testing.T) {
	w := adoptedWorld(t, 2)
	w.set("rollout: {paused: true}, rescue: {enabled: true}")
	w.requireReady(v1alpha1.ReasonPaused, "start the rescue pod on cp-1")
	requireEqual(t, "the rescue pod while the rollout is paused", nil, w.nodes[0].rescue)
	w.set("rollout: {paused: false}")
	w.enableRescue()
	requireEqual(t, "the status", &v1alpha1.RescueStatus{Ready: true}, w.nodeConfig("cp-2").Status.Rescue)

	first := w.nodes[0].rescue.Pod
	w.set("rescue: {after: 5m}")
	requireEqual(t, "the pod was replaced", true, w.nodes[0].rescue.Pod != first)
	w.nodes[0].rescue.Running = false
	w.settleAfter(time.Hour)
	w.requireReady(v1alpha1.ReasonUnhealthy, "the rescue pod on cp-1 is not running")

	w.set("rescue: null")
	w.requireReady(v1alpha1.ReasonConverged)
	requireEqual(t, "the rescue pod", nil, w.nodes[0].rescue)
	requireEqual(t, "the status", nil, w.nodeConfig("cp-1").Status.Rescue)
	w.requireWrites()
}

func TestWhatTheRescuePodHasDoneIsAnnouncedOnce(t *testing.T) {
	w := pluginWorld(t, 1)
	w.enableRescue()
	w.nodes[0].rescueActs(v1alpha1.RemedyRestoreManifest, v1alpha1.OutcomeApplied)
	w.settle()
	w.nodes[0].rescueActs(v1alpha1.RemedyFreeSpace, v1alpha1.OutcomeFailed)
	w.settle()
	requireEqual(t, "the Events", []string{
		"Normal Rescued on cp-1, the rescue pod has acted, because it kept crashing. Result: this was done",
		"Warning Caution on cp-1, the rescue pod could not repair this fault: it kept crashing. Result: this was done",
	}, slices.DeleteFunc(w.events, func(event string) bool { return !strings.Contains(event, "it kept crashing") }))
	w.plugin("status").want(0, "on cp-1, the rescue pod has acted")
}

func TestChangeThatTheRescuePodHasUndoneIsNotWrittenAgain(t *testing.T) {
	w := adoptedWorld(t, 1)
	w.enableRescue()
	k := w.nodes[0]
	before := k.manifest(apiServer)
	w.setFlags(apiServer, "--v=3")
	w.requireWrites("cp-1/kube-apiserver")
	must(t, os.WriteFile(k.path(apiServer), []byte(before), 0o600))
	k.rescueActs(v1alpha1.RemedyUndoChange, v1alpha1.OutcomeApplied)
	w.settle()
	w.requireReady(string(v1alpha1.OutcomeRolledBack), "the rescue pod has undone the change, because it kept crashing")
	w.requireWrites()

	w.set("rollout: {retry: again}")
	w.requireWrites("cp-1/kube-apiserver")
	w.requireReady(v1alpha1.ReasonConverged)
}
