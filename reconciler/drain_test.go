package reconciler

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// drainWorld has a worker with three pods: one that a PodDisruptionBudget protects, a DaemonSet's pod, and a pod of the operator.
func drainWorld(t *testing.T) (*world, *policyv1.PodDisruptionBudget) {
	w := adoptedWorld(t, 1)
	w.addWorker("w-1")
	w.addPod("web", "ReplicaSet", nil)
	w.addPod("own", "ReplicaSet", func(pod *corev1.Pod) { pod.Labels["app.kubernetes.io/name"] = "kubeadm-operator" })
	agent := w.addPod("agent", "DaemonSet", nil)
	must(t, admin.Create(w.ctx, &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "agent"}, Spec: appsv1.DaemonSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: agent.Labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: agent.Labels}, Spec: corev1.PodSpec{Containers: agent.Spec.Containers}},
	}}))
	return w, w.addBudget()
}

// addBudget protects the pods with the label app=web, and allows no disruption yet.
func (w *world) addBudget() *policyv1.PodDisruptionBudget {
	t := w.t
	t.Cleanup(func() {
		for _, kind := range []client.Object{&corev1.Pod{}, &policyv1.PodDisruptionBudget{}, &appsv1.DaemonSet{}} {
			w.removeAll(kind, "default")
		}
	})
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "keep-web"}, Spec: policyv1.PodDisruptionBudgetSpec{
		MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}},
	}}
	must(t, admin.Create(w.ctx, budget))
	budget.Status = policyv1.PodDisruptionBudgetStatus{ObservedGeneration: 1, CurrentHealthy: 1, DesiredHealthy: 1, ExpectedPods: 1}
	must(t, admin.Status().Update(w.ctx, budget))
	return budget
}

func (w *world) addPod(name, controller string, change func(*corev1.Pod)) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, Labels: map[string]string{"app": name}},
		Spec:       corev1.PodSpec{NodeName: "w-1", Containers: []corev1.Container{{Name: "c", Image: "localhost/c"}}},
	}
	if controller != "" {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: controller, Name: name, UID: "1", Controller: new(true)}}
	}
	if change != nil {
		change(pod)
	}
	must(w.t, admin.Create(w.ctx, pod))
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	must(w.t, admin.Status().Update(w.ctx, pod))
	return pod
}

// requireWorker checks whether w-1 is cordoned and which pods were evicted. It then removes those pods, as the kubelet would.
func (w *world) requireWorker(cordoned bool, evicted ...string) {
	w.t.Helper()
	node, pods, ending := &corev1.Node{}, &corev1.PodList{}, []string{}
	must(w.t, admin.Get(w.ctx, client.ObjectKey{Name: "w-1"}, node))
	must(w.t, admin.List(w.ctx, pods, client.InNamespace("default")))
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp != nil {
			ending = append(ending, pod.Name)
			w.remove(&pod)
		}
	}
	requireEqual(w.t, "cordoned", cordoned, node.Spec.Unschedulable)
	requireEqual(w.t, "evicted", evicted, ending)
	w.settle()
}

func drainOf(options string) string {
	return workflow("name: g, nodeSelector: {matchLabels: {pool: a}}, template: {commands: [{drain: {" + options + "}}, {uncordon: {}}]}")
}

func TestADrainHonoursABudgetAndNamesItAtTheTimeout(t *testing.T) {
	w, budget := drainWorld(t)
	w.operate("dry", "mode: DryRun, "+drainOf(""))
	w.requirePhase("dry", failed, "pod default/web cannot be evicted", "keep-web")
	w.requireWorker(false)

	w.operate("o", drainOf("timeout: 2m"))
	w.settleAfter(time.Minute)
	w.patchOperation("o", "paused: true")
	w.clock.Step(time.Hour) // Time during a pause does not count towards the timeout.
	w.patchOperation("o", "paused: false")
	w.requirePhase("o", running, "keep-web")
	w.settleAfter(2 * time.Minute)
	w.requirePhase("o", failed, "not drained within 2m0s", "pod default/web cannot be evicted", "keep-web")
	w.requireWorker(true)

	budget.Status.DisruptionsAllowed = 1
	must(t, admin.Status().Update(w.ctx, budget))
	w.patchOperation("dry", "recovery: [{task: dry.g.w-1, attempt: 1, action: Retry}]")
	w.requirePhase("dry", succeeded, "nothing was changed")
	w.requireWorker(true)
	w.patchOperation("o", "recovery: [{task: o.g.w-1, attempt: 1, action: Retry}]")
	w.requirePhase("o", running, "pod default/web is still terminating")
	w.requireWorker(true, "web")
	requireEqual(t, "cordoned", nil, w.requirePhase("o", succeeded).Cordoned)
	w.requireWorker(false)
}

func TestADrainDeletesDataOnlyIfAllowedAndAnAbortNamesTheCordonedNode(t *testing.T) {
	w, _ := drainWorld(t)
	w.addPod("bare", "", nil)
	w.addPod("cache", "ReplicaSet", func(pod *corev1.Pod) {
		pod.Spec.Volumes = []corev1.Volume{{Name: "v", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	})
	w.operate("a", drainOf("deleteUnmanagedPods: true"))
	w.requirePhase("a", failed, "set deleteEmptyDirData", "default/cache")
	w.operate("b", drainOf("deleteEmptyDirData: true"))
	w.requirePhase("b", failed, "set deleteUnmanagedPods to true in a new Operation", "default/bare")
	w.requireWorker(false)
	w.operate("c", drainOf("deleteEmptyDirData: true, deleteUnmanagedPods: true"))
	w.requireWorker(true, "bare", "cache")
	w.patchOperation("c", "abort: true")
	requireEqual(t, "cordoned",
		[]string{"w-1"}, w.requirePhase("c", aborted, "stay cordoned until you run `kubectl uncordon` for them: w-1").Cordoned)
}
