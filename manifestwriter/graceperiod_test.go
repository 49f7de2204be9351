package manifestwriter

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// heldByWatches makes the API server run for its whole grace period, beside a controller manager with kubeadm's flags.
func heldByWatches(n *node, _ *corev1.Pod) {
	n.shutdown = 30 * time.Second
	n.addControllerManager()
}

func (n *node) addControllerManager(flags ...string) {
	const name = string(v1alpha1.ComponentControllerManager)
	data, err := yaml.Marshal(&corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: name},
		Spec: corev1.PodSpec{Containers: []corev1.Container{
			{Name: "sidecar", Image: "sidecar:v1"},
			{Name: name, Image: name + ":v1.34.3", Command: append([]string{name}, flags...)},
		}},
	})
	must(n.t, err)
	write(n.t, n.path(manifestsDir, name+".yaml"), string(data))
}

func (n *node) requestOfAJob() plan.Request {
	request := n.request("a", healthy)
	request.Guard = &corev1.Pod{}
	return request
}

func TestAnAPIServerKeepsItsGracePeriodIfNoRecoveryPodCouldTidyUp(t *testing.T) {
	n := newNode(t, v1alpha1.ComponentAPIServer, heldByWatches)
	began := n.Now()
	n.apply(n.request("a", healthy), v1alpha1.OutcomeApplied)
	equal(t, "the time until the old process has ended", 30*time.Second, n.stopped.Sub(began).Truncate(time.Second))
}

func TestAnAPIServerGetsFifteenSecondsToStopUnlessTheUserHasChosen(t *testing.T) {
	withFlag := func(name, value string) func(*corev1.Pod) {
		return func(pod *corev1.Pod) { staticpod.SetFlag(&pod.Spec.Containers[0], name, []string{value}) }
	}
	for name, test := range map[string]struct {
		edit func(*corev1.Pod)
		want time.Duration
	}{
		"kubeadm's manifest": {func(*corev1.Pod) {}, 15 * time.Second},
		"a flag that is off": {withFlag("shutdown-send-retry-after", "false"), 15 * time.Second},
		"a delay":            {withFlag("shutdown-delay-duration", "20s"), 30 * time.Second},
		"a grace period":     {func(pod *corev1.Pod) { pod.Spec.TerminationGracePeriodSeconds = new(int64(30)) }, 30 * time.Second},
		"a hook":             {func(pod *corev1.Pod) { pod.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{} }, 30 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t, v1alpha1.ComponentAPIServer, heldByWatches, func(_ *node, pod *corev1.Pod) { test.edit(pod) })
			began := n.Now()
			n.apply(n.requestOfAJob(), v1alpha1.OutcomeApplied)
			n.wantRunning("a")
			equal(t, "the time until the old process has ended", test.want, n.stopped.Sub(began).Truncate(5*time.Second))
			equal(t, "pods", []fate{healthy}, n.started)
			equal(t, "the UID in the manifest", "", n.manifest().Pod.UID)
		})
	}
}

func TestAnAPIServerKeepsItsGracePeriodIfTheControllerManagerWaitsLonger(t *testing.T) {
	for _, flag := range []string{"--leader-elect-renew-deadline=20s", "--leader-elect-retry-period=8s"} {
		n := newNode(t, v1alpha1.ComponentAPIServer, heldByWatches)
		n.addControllerManager(flag)
		began := n.Now()
		n.apply(n.requestOfAJob(), v1alpha1.OutcomeApplied)
		equal(t, "with "+flag+", the time until the old process has ended", 30*time.Second, n.stopped.Sub(began).Truncate(5*time.Second))
	}
}

func TestAnInterruptedChangeLeavesNoUIDInTheManifest(t *testing.T) {
	for step := 1; ; step++ {
		n := newNode(t, v1alpha1.ComponentAPIServer, heldByWatches)
		n.killAt(step)
		request := n.requestOfAJob()
		if !n.applyUntilKilled(request) {
			t.Fatal("no step left the manifest with its short grace period")
		}
		if n.manifest().Pod.UID == "" {
			continue
		}
		n.pass(time.Second)
		must(t, n.host.Finish(t.Context(), request.Wait))
		n.pass(time.Minute)
		equal(t, "the manifest", string(n.original.Data), read(t, n.file))
		n.wantRunning("")
		equal(t, "pods", nil, n.started)
		return
	}
}
