package manifestwriter

import (
	"os"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// reboot leaves a kubelet that holds on to the failed pod until a stand-in has served for longer than any timeout, and
// then needs a fresh nonce, since it has rejected the restored manifest. The function checks that there was a stand-in.
func (n *node) reboot() (wantStandIn func()) {
	n.stuck = true
	var standIn *corev1.Pod
	var since time.Time
	server := &playedKubelet{t: n.t, component: n.component, port: n.port, pod: &runningPod{fate: healthy}}
	n.t.Cleanup(server.closeServer)
	n.onPoll = func() {
		switch found := n.host.node.Manifest(standInFile).Pod; {
		case found != nil && standIn == nil:
			n.pod.fate = rejected // it is in its back-off, and leaves the port free
			n.closeServer()
			server.listen()
			standIn, since = found, n.Now()
		case found != nil && n.stuck && n.Since(since) > 150*time.Second:
			n.stuck, n.pod, n.wanted = false, nil, n.manifest().Pod
		case found == nil:
			server.closeServer()
		}
	}
	return func() {
		if c := standIn.Spec.Containers[0]; fateOf(standIn) != healthy || standIn.Labels["component"] != "" || c.Ports != nil || c.LivenessProbe != nil {
			n.t.Errorf("the stand-in: %v", standIn)
		}
		entries, err := os.ReadDir(n.path(manifestsDir))
		must(n.t, err)
		equal(n.t, "manifests", 1, len(entries))
	}
}

func TestTheGuardGetsAStuckKubeletGoing(t *testing.T) {
	for _, component := range []v1alpha1.Component{etcd, v1alpha1.ComponentAPIServer} {
		t.Run(string(component), func(t *testing.T) {
			n := newNode(t, component)
			request := n.request("a", crashes)
			request.Guard = &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "guard"}}}}
			n.once(n.begun(1), func() { panic(death{}) })
			equal(t, "killed", true, n.applyUntilKilled(request))
			equal(t, "the guard's container", "guard", n.host.node.Manifest(guardFile).Pod.Spec.Containers[0].Name)

			wantStandIn := n.reboot()
			must(t, n.host.Guard(t.Context()))
			n.wantRunning("")
			n.apply(request, v1alpha1.OutcomeRolledBack, "no luck")
			wantStandIn()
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
	wantStandIn := n.reboot()
	n.restore(RestoreRequest{Component: etcd, Wait: testWait}, v1alpha1.OutcomeApplied)
	n.wantRunning("")
	wantStandIn()

	n = broken()
	n.stuck, n.pod.fate = true, rejected
	n.restore(RestoreRequest{Component: etcd, Wait: testWait}, v1alpha1.OutcomeFailed, "systemctl restart kubelet")
	equal(t, "the change in place", "", n.change())
}

func TestAnOrdinaryRollbackNeedsNoStandIn(t *testing.T) {
	n := newNode(t, etcd)
	n.mirrorDelay = 34 * time.Second
	n.onPoll = func() {
		if n.host.node.Manifest(standInFile).Pod != nil {
			t.Fatal("there is a stand-in")
		}
	}
	n.apply(n.request("a", crashes), v1alpha1.OutcomeRolledBack)
}
