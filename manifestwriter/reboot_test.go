package manifestwriter

import (
	"os"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// reboot simulates a kubelet after a reboot. It keeps the failed pod until a temporary pod has served for longer than any
// timeout. After that it needs a new nonce, because it has rejected the restored manifest. The returned function checks the
// temporary pod that the writer started.
func (n *node) reboot() (wantTemporaryPod func()) {
	n.stuck = true
	var temporaryPod *corev1.Pod
	var since time.Time
	server := &fakeKubelet{t: n.t, component: n.component, port: n.port, pod: &runningPod{fate: healthy}}
	n.t.Cleanup(server.closeServer)
	n.onPoll = func() {
		switch found := n.host.node.Manifest(temporaryPodFile).Pod; {
		case found != nil && temporaryPod == nil:
			n.pod.fate = rejected // The failed pod is in back-off, so the port is free.
			n.closeServer()
			server.listen()
			temporaryPod = found
			since = n.Now()
		case found != nil && n.stuck && n.Since(since) > 150*time.Second:
			n.stuck = false
			n.pod = nil
			n.wanted = n.manifest().Pod
		case found == nil:
			server.closeServer()
		}
	}
	return func() {
		c := temporaryPod.Spec.Containers[0]
		if fateOf(temporaryPod) != healthy || temporaryPod.Labels["component"] != "" || c.Ports != nil || c.LivenessProbe != nil {
			n.t.Errorf("want a temporary pod with the good settings and no component label, ports or liveness probe, got %v", temporaryPod)
		}
		entries, err := os.ReadDir(n.path(manifestsDir))
		must(n.t, err)
		equal(n.t, "manifests", 1, len(entries))
	}
}

func TestTheRecoveryPodRollsBackDespiteAStuckKubelet(t *testing.T) {
	for _, component := range []v1alpha1.Component{etcd, v1alpha1.ComponentAPIServer} {
		t.Run(string(component), func(t *testing.T) {
			n := newNode(t, component)
			request := n.request("a", crashes)
			request.Guard = &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "guard"}}}}
			n.once(n.begun(1), func() { panic(death{}) })
			equal(t, "killed", true, n.applyUntilKilled(request))
			equal(t, "the recovery pod's container", "guard", n.host.node.Manifest(recoveryPodFile).Pod.Spec.Containers[0].Name)

			wantTemporaryPod := n.reboot()
			must(t, n.host.Guard(t.Context()))
			n.wantRunning("")
			n.apply(request, v1alpha1.OutcomeRolledBack, "no luck")
			wantTemporaryPod()
		})
	}
}

func TestRestoreAfterARebootNeverEndsWithTheBrokenManifest(t *testing.T) {
	broken := func() *node {
		n := newNode(t, etcd)
		request := n.request("a", crashes)
		request.Wait = plan.Wait{}
		n.apply(request, v1alpha1.OutcomeApplied)
		n.pass(20 * time.Second)
		return n
	}
	n := broken()
	wantTemporaryPod := n.reboot()
	n.restore(RestoreRequest{Component: etcd, Wait: testWait}, v1alpha1.OutcomeApplied)
	n.wantRunning("")
	wantTemporaryPod()

	// The real pod's first run finds its port still taken by the temporary pod.
	n = broken()
	n.reboot()
	n.forced = crashes
	n.stepOthers = func() {
		if !n.stuck && n.pod != nil && n.pod.run > 1 {
			n.pod.fate = healthy
		}
	}
	n.restore(RestoreRequest{Component: etcd, Wait: testWait}, v1alpha1.OutcomeApplied)
	n.wantRunning("")

	n = broken()
	n.stuck = true
	n.pod.fate = rejected
	n.restore(RestoreRequest{Component: etcd, Wait: testWait}, v1alpha1.OutcomeFailed, "systemctl restart kubelet")
	equal(t, "the change in place", "", n.change())
}

func TestAnOrdinaryRollbackNeedsNoTemporaryPod(t *testing.T) {
	n := newNode(t, etcd)
	n.mirrorDelay = 34 * time.Second
	n.onPoll = func() {
		if n.host.node.Manifest(temporaryPodFile).Pod != nil {
			t.Fatal("the writer started a temporary pod")
		}
	}
	n.apply(n.request("a", crashes), v1alpha1.OutcomeRolledBack)
}
