package sim

import (
	"fmt"
	"reflect"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/memapi"
)

const (
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	// nodeGrace is how long a kubelet may be silent before its Node is no longer Ready.
	nodeGrace = 50 * time.Second
)

// controllers models the controllers of the kube-controller-manager that leads.
type controllers struct {
	node              *node
	process           *process
	acquired, renewed time.Time
	// acquiredStamp is what the node's clock showed when the lease was acquired. The lease stores that time.
	acquiredStamp time.Time
	// watchingSince is when this controller manager began to watch the API.
	watchingSince time.Time
}

func (w *world) runControllers() {
	if !w.electControllerManager() {
		return
	}
	w.publishRootCA()
	for _, nodes := range [][]*node{w.nodes, w.gone} {
		for _, n := range nodes {
			silent := time.Since(n.heartbeat) > nodeGrace && time.Since(w.controllers.watchingSince) > nodeGrace
			if silent && n.object() != nil && nodeReady(n.object()) {
				w.markNotReady(n)
			}
		}
	}
	for pod := range memapi.All[*corev1.Pod](&w.api) {
		switch {
		case !w.hasNode(pod.Spec.NodeName), pod.Namespace == metav1.NamespaceDefault && pod.DeletionTimestamp != nil:
			w.api.Remove(pod)
		case pod.Namespace == namespace && orphaned[*batchv1.Job](w, pod):
			w.api.Delete(pod)
		}
	}
	podsOf := map[types.UID][]*corev1.Pod{}
	for pod := range memapi.All[*corev1.Pod](&w.api) {
		if pod.Namespace == namespace {
			owner := metav1.GetControllerOfNoCopy(pod).UID
			podsOf[owner] = append(podsOf[owner], pod)
		}
	}
	for job := range memapi.All[*batchv1.Job](&w.api) {
		w.createPod(job, podsOf[job.UID])
	}
	for group := range memapi.All[*v1alpha1.RuntimeTaskGroup](&w.api) {
		if orphaned[*v1alpha1.Operation](w, group) {
			w.api.Remove(group)
		}
	}
	for task := range memapi.All[*v1alpha1.RuntimeTask](&w.api) {
		if orphaned[*v1alpha1.RuntimeTaskGroup](w, task) {
			w.api.Remove(task)
		}
	}
}

// electControllerManager runs one step of the leader election. It reports whether a controller manager leads and can reach the
// API.
func (w *world) electControllerManager() bool {
	c := &w.controllers
	if c.node != nil && c.node.serving(controllerManager) == c.process {
		switch {
		case c.process.fate == failsAsLeader && time.Since(c.acquired) > 2*time.Second:
			c.node.listener(controllerManager).exit(1, "a controller could not start")
		case c.node.apiServes:
			if time.Since(c.renewed) >= 2*time.Second {
				w.renewControllerLease()
			}
			return true
		case time.Since(c.renewed) > renewDeadline:
			c.node.listener(controllerManager).exit(1, "it has lost its lease")
		}
		return false
	}
	if time.Since(c.renewed) < leaseDuration {
		return false
	}
	for _, n := range w.controlPlane() {
		if p := n.serving(controllerManager); p != nil && n.apiServes && w.oneIn(4) {
			*c = controllers{node: n, process: p, acquired: time.Now(), acquiredStamp: n.now(), watchingSince: time.Now()}
			w.note(n.name, "%s leads", controllerManager)
			w.renewControllerLease()
			break
		}
	}
	return false
}

func (w *world) renewControllerLease() {
	c := &w.controllers
	c.renewed = time.Now()
	w.api.Put(&coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: string(controllerManager)},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: new(c.node.name + "_1"),
			AcquireTime:    new(metav1.NewMicroTime(c.acquiredStamp)),
			RenewTime:      new(metav1.NewMicroTime(c.node.now())),
		},
	})
}

func (w *world) markNotReady(n *node) {
	w.note(n.name, "is no longer Ready")
	n.history.notReadySince = time.Now()
	memapi.Edit(&w.api, n.object(), func(object *corev1.Node) { object.Status.Conditions[0].Status = corev1.ConditionUnknown })
	for pod := range memapi.All[*corev1.Pod](&w.api) {
		if pod.Spec.NodeName == n.name && podReady(pod) {
			memapi.Edit(&w.api, pod, func(pod *corev1.Pod) { setPodReady(pod, false, w.controllers.node.timestamp()) })
		}
	}
}

func (w *world) hasNode(name string) bool { return memapi.Get[*corev1.Node](&w.api, "", name) != nil }

func orphaned[Owner client.Object](w *world, object client.Object) bool {
	reference := metav1.GetControllerOfNoCopy(object)
	owner := memapi.Get[Owner](&w.api, object.GetNamespace(), reference.Name)
	return reflect.ValueOf(owner).IsNil() || owner.GetUID() != reference.UID
}

// createPod models the Job controller. It creates a pod for a Job that needs one, and marks a Job as succeeded once its pod has.
func (w *world) createPod(job *batchv1.Job, pods []*corev1.Pod) {
	if job.Status.Succeeded > 0 || !w.hasNode(job.Spec.Template.Spec.NodeName) {
		return
	}
	for _, pod := range pods {
		if pod.Status.Phase == corev1.PodSucceeded {
			memapi.Edit(&w.api, job, func(job *batchv1.Job) { job.Status.Succeeded = 1 })
		}
		if pod.Status.Phase != corev1.PodFailed {
			return
		}
	}
	template := job.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace = job.Namespace
	pod.Name = fmt.Sprintf("%s-%05x", job.Name, w.random.IntN(1<<20))
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))}
	w.api.Put(pod)
}
