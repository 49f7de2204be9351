package reconciler

import (
	"testing"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/probation"
)

func only(component v1alpha1.Component) map[v1alpha1.Component]bool {
	return map[v1alpha1.Component]bool{component: true}
}

func TestTheNextNodeWaitsForNoJobAndNoStartupProbe(t *testing.T) {
	w := adoptedWorld(t, 3)
	for _, k := range w.nodes {
		k.starting = only(scheduler)
	}
	w.inspections = 0
	w.setFlags(scheduler, "--v=2")
	w.requireWrites(everywhere(scheduler)...)
	w.requireReady(v1alpha1.ReasonConverged)
	requireEqual(t, "inspections", 0, w.inspections)

	// In the end it is the kubelet's word that counts.
	w.nodes[0].starting, w.nodes[1].starting = nil, nil
	w.settleAfter(3 * time.Minute)
	w.requireReady(v1alpha1.ReasonUnhealthy, "kube-scheduler on cp-3")
}

func TestTheMirrorOfAnAPIServerCatchesUpUnnoticed(t *testing.T) {
	w := adoptedWorld(t, 1)
	k := w.nodes[0]
	w.logs = func(string) probation.Verdict { return probation.Verdict{Passed: true} }
	k.lagging[apiServer] = true
	w.setFlags(apiServer, "--v=2")
	w.requireReady(v1alpha1.ReasonConverged)
	version := w.config().ResourceVersion
	k.lagging[apiServer] = false
	w.settle()
	requireEqual(t, "the resource version", version, w.config().ResourceVersion)

	// A hand edit in that time is not taken for the writer's.
	k.lagging[apiServer] = true
	w.setFlags(apiServer, "--v=3")
	k.handEdit(apiServer, "--v=3", "--v=4")
	k.lagging[apiServer] = false
	w.settle()
	requireEqual(t, "it is corrected", true, k.has(apiServer, "--v=3"))
}

func TestAnAPIServerThatDiesBehindItsMirrorStopsTheNext(t *testing.T) {
	w := adoptedWorld(t, 3)
	answers := false
	w.logs = func(string) probation.Verdict { return probation.Verdict{Passed: answers} }
	w.nodes[0].lagging[apiServer], w.nodes[1].stalled = true, true
	w.setFlags(apiServer, "--v=2")
	w.requireWrites("cp-1/kube-apiserver")
	w.requireReady(v1alpha1.ReasonWaitingAtGate, "kube-apiserver on cp-1 is not known to be healthy")

	// One that answers the manager lets the next go, and is inspected again before the third.
	answers = true
	w.settleAfter(10 * time.Second)
	w.nodes[0].down, w.nodes[1].stalled = only(apiServer), false
	w.settleAfter(10 * time.Second)
	w.requireWrites("cp-2/kube-apiserver")
	w.requireReady(v1alpha1.ReasonUnhealthy, "kube-apiserver on cp-1")
}

func TestAHandEditBesideAWriteIsSeen(t *testing.T) {
	w := adoptedWorld(t, 1)
	k := w.nodes[0]
	k.stalled = true
	w.setFlags(scheduler, "--v=2")
	k.addFlag(controllerManager, "--v=5")
	k.stalled = false
	w.settle()
	w.requireWrites("cp-1/kube-scheduler", "cp-1/kube-controller-manager")
}
