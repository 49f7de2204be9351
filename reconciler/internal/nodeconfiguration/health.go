package nodeconfiguration

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
)

// startingTime is how long a mirror pod may be not Ready before that means something. An API server's stays Pending
// for half a minute after it serves.
const startingTime = 2 * time.Minute

// health judges a component by its mirror pod and the node's inspection. Unless it is healthy, it also says why.
func (n *Node) health(component v1alpha1.Component, manifest plan.Manifest) (schedule.Health, string) {
	if !Ready(n.Object) || !n.Known() {
		return schedule.Unknown, "has yet to be inspected"
	}
	if n.probed(component) {
		return schedule.Healthy, ""
	}
	mirror := n.Mirrors[component]
	if mirror == nil || n.lags(component, mirror, manifest.Pod) {
		if manifest.Down || manifest.Pod == nil && mirror == nil {
			return schedule.Broken, "does not answer, and the kubelet shows no pod for its manifest"
		}
		if n.Now.Sub(n.record.MirrorsSince) > startingTime {
			return schedule.Unhealthy, "answers, but has no up-to-date mirror pod: admission may refuse it, or it has lost kubeadm's labels"
		}
		return schedule.Unknown, "has no up-to-date mirror pod yet"
	}
	ready, since := PodReady(mirror)
	if ready {
		return schedule.Healthy, ""
	}
	why := fmt.Sprintf("has not been Ready since %s", since.UTC().Format(time.RFC3339))
	crashing := slices.ContainsFunc(mirror.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool {
		return s.State.Waiting != nil && s.State.Waiting.Reason == "CrashLoopBackOff"
	})
	// The controller manager and the scheduler exit while their API server is away, and come back by themselves.
	if !component.CarriesAPI() && n.recovering() {
		return schedule.Unknown, "is starting"
	}
	if crashing {
		why = "keeps crashing"
	} else if n.justStarted(since) {
		return schedule.Unknown, "is starting"
	}
	why += fmt.Sprintf(": see `kubectl -n kube-system logs %s`", mirror.Name)
	if manifest.Down {
		return schedule.Broken, why
	}
	return schedule.Unhealthy, why
}

// justStarted reports whether a pod's time lies within startingTime. That time is by the node's clock. If that clock is far
// ahead, the time at which the manager first saw the mirror pods stands in for it.
func (n *Node) justStarted(since time.Time) bool {
	return n.Now.Sub(since).Abs() < startingTime || since.After(n.Now) && n.Now.Sub(n.record.MirrorsSince) < startingTime
}

// recovering reports whether a write takes the node's API server out, or just has. Its kubelet talks to no other, so
// for that time the node may well be not Ready.
func (n *Node) recovering() bool {
	const longestWrite = 5 * time.Minute
	during := func(component v1alpha1.Component, started, ended time.Time) bool {
		return component.CarriesAPI() && (ended.IsZero() && n.Now.Sub(started) < longestWrite || n.Now.Sub(ended) < startingTime)
	}
	if c := n.record.Command; c != nil && during(c.Component, c.Started, c.Ended) {
		return true
	}
	return slices.ContainsFunc(n.status.Components, func(c v1alpha1.ComponentStatus) bool {
		a := c.LastAttempt
		return a != nil && during(c.Name, a.StartTime.Time, ptr.Deref(a.CompletionTime, metav1.Time{}).Time)
	})
}

// lags reports whether a mirror is still that of an earlier manifest. It may look Ready while the new one crashes.
func (n *Node) lags(component v1alpha1.Component, mirror, file *corev1.Pod) bool {
	if file == nil {
		return false
	}
	shown, written := mirror.Annotations[staticpod.NonceAnnotation], file.Annotations[staticpod.NonceAnnotation]
	if shown == "" { // from before the first write, unless admission strips the nonce
		return written != "" && observe.MirrorHash(mirror) == n.record.of(component).MirrorBefore
	}
	return shown != written
}

// PodReady reports whether a pod is Ready, and since when that has been as it is.
func PodReady(pod *corev1.Pod) (ready bool, since time.Time) {
	since = pod.CreationTimestamp.Time
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			ready = c.Status == corev1.ConditionTrue
			if c.LastTransitionTime.After(since) {
				since = c.LastTransitionTime.Time
			}
		}
	}
	return ready, since
}

// Serves reports whether the node's instance of a component is Ready, whatever its manifest says.
func (n *Node) Serves(component v1alpha1.Component) bool {
	ready := n.probed(component)
	if mirror := n.Mirrors[component]; mirror != nil && !ready {
		ready, _ = PodReady(mirror)
	}
	return ready && Ready(n.Object)
}
