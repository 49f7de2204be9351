package sim

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/memapi"
)

// jobPod is what a kubelet knows about the pod of one of the operator's Jobs. The kubelet forgets it in a reboot.
type jobPod struct {
	pod *corev1.Pod
	// request is nil until the Secret with the request has been mounted. It stays nil for a Job that has no request.
	request *plan.Request
	// container is nil while no container runs. The next container starts at startAt.
	container *container
	startAt   time.Time
	crashes   int
	deleted   bool
	// unposted is true if the kubelet has not yet sent this status to the API.
	status   corev1.PodStatus
	unposted bool
}

func (j *jobPod) ended() bool {
	return j.status.Phase == corev1.PodSucceeded || j.status.Phase == corev1.PodFailed
}

func (n *node) runJobPods() {
	if n.online() {
		n.admitJobPods()
		n.jobs = slices.DeleteFunc(n.jobs, n.postJobPod)
	}
	for _, j := range n.jobs {
		if j.container == nil && !j.ended() && !j.deleted && n.kubelet.sawAPI && reached(j.startAt) && n.mountRequest(j) {
			n.startJobPod(j)
		}
	}
}

func (n *node) admitJobPods() {
	for _, pod := range n.w.jobPods[n.name] {
		if pod.Status.Phase != corev1.PodSucceeded &&
			!slices.ContainsFunc(n.jobs, func(j *jobPod) bool { return j.pod.UID == pod.UID }) {
			n.w.checkNotFromBackup(pod)
			n.jobs = append(n.jobs, &jobPod{pod: pod, startAt: time.Now().Add(n.w.between(tick, 2*time.Second))})
		}
	}
}

// postJobPod syncs a Job's pod with the API, and reports whether the kubelet is done with the pod.
func (n *node) postJobPod(j *jobPod) (done bool) {
	stored := memapi.Get[*corev1.Pod](&n.w.api, namespace, j.pod.Name)
	gone := stored == nil || stored.UID != j.pod.UID
	if (gone || stored.DeletionTimestamp != nil) && !j.deleted {
		j.deleted = true
		j.container.terminate()
	}
	if !gone {
		n.syncCheckResults(j, stored)
	}
	switch {
	case gone:
		return j.container == nil
	case j.deleted && j.container == nil:
		n.w.api.Remove(stored)
		return true
	case j.unposted:
		j.unposted = false
		memapi.Edit(&n.w.api, stored, func(pod *corev1.Pod) { pod.Status = *j.status.DeepCopy() })
	}
	return j.ended()
}

// mountRequest reports whether the pod's request is mounted, or the pod needs none. The first mount needs the API. After that, the
// container can restart without the API.
func (n *node) mountRequest(j *jobPod) bool {
	for _, volume := range j.pod.Spec.Volumes {
		if volume.Secret != nil && j.request == nil {
			secret := memapi.Get[*corev1.Secret](&n.w.api, namespace, volume.Secret.SecretName)
			if secret == nil || !n.online() {
				return false
			}
			j.request = requestIn(secret)
		}
	}
	return true
}

// podsWithoutRequest returns the pods of writers that cannot start again, because the Secret with their request was deleted before a
// reboot.
func (w *world) podsWithoutRequest() (pods []*corev1.Pod) {
	for _, n := range w.nodes {
		for _, j := range n.jobs {
			stored := memapi.Get[*corev1.Pod](&w.api, namespace, j.pod.Name)
			if stored != nil && j.request == nil && j.pod.Labels[jobLabel] == "writer" && n.online() && !n.mountRequest(j) {
				pods = append(pods, stored)
			}
		}
	}
	return pods
}

func requestIn(secret *corev1.Secret) *plan.Request {
	return must(plan.Decode[plan.Request](secret.Data["plan.json"]))
}

func (n *node) startJobPod(j *jobPod) {
	status := corev1.ContainerStatus{Name: "node", RestartCount: int32(j.crashes)}
	if len(j.status.ContainerStatuses) > 0 {
		status.LastTerminationState = j.status.ContainerStatuses[0].State
	}
	started := n.timestamp()
	status.State.Running = &corev1.ContainerStateRunning{StartedAt: started}
	j.status = corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{status}}
	j.unposted = true
	j.container = n.startContainer(j.pod, j.request, func(code int32, message string) {
		j.container = nil
		j.unposted = true
		j.status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
			ExitCode: code, Message: message[:min(len(message), plan.MessageLimit)], StartedAt: started, FinishedAt: n.timestamp(),
		}}
		if code == 0 {
			j.status.Phase = corev1.PodSucceeded
			return
		}
		j.crashes++
		j.startAt = time.Now().Add(backOff(j.crashes))
	})
}
