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
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// startingTime is how long a mirror pod may be not Ready before the component counts as unhealthy. The mirror pod of an API
// server stays Pending for half a minute after the server has started to serve.
const startingTime = 2 * time.Minute

// health judges a component from its mirror pod and the node's inspection. If the component is not healthy, it also says why.
func (n *Node) health(component v1alpha1.Component, manifest plan.Manifest) (schedule.Health, string) {
	if !Ready(n.Object) || !n.Known() {
		return schedule.Unknown, "has not been inspected yet"
	}
	if n.probed(component) {
		return schedule.Healthy, ""
	}
	mirror := n.Mirrors[component]
	if mirror == nil || n.mirrorIsOutdated(component, mirror, manifest.Pod) {
		if manifest.Down || manifest.Pod == nil && mirror == nil {
			return schedule.Broken, "is not responding, and the kubelet reports no pod for its current manifest. " +
				"To see why, run `journalctl -u kubelet` on the node"
		}
		if n.Now.Sub(n.record.MirrorsSince) > startingTime {
			return schedule.Unhealthy, "is responding, but has no up-to-date mirror pod. Check whether an admission policy refuses " +
				"the mirror pod, and whether the manifest still has kubeadm's labels `component` and `tier`"
		}
		return schedule.Unknown, "has no up-to-date mirror pod yet, so its health is not known" + work.NoActionYet
	}
	ready, since := PodReady(mirror)
	if ready {
		return schedule.Healthy, ""
	}
	why := fmt.Sprintf("has not been Ready since %s", since.UTC().Format(time.RFC3339))
	crashing := slices.ContainsFunc(mirror.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool {
		return s.State.Waiting != nil && s.State.Waiting.Reason == "CrashLoopBackOff"
	})
	// The controller manager and the scheduler exit while their API server is unavailable, and recover by themselves.
	if !component.CarriesAPI() && n.Recovering() {
		return schedule.Unknown, "is starting" + work.NoActionYet
	}
	if crashing {
		why = "keeps crashing"
	} else if n.justStarted(since) {
		return schedule.Unknown, "is starting" + work.NoActionYet
	}
	why += fmt.Sprintf(". To see why, run `kubectl -n kube-system logs %s`", mirror.Name)
	if manifest.Down {
		return schedule.Broken, why
	}
	return schedule.Unhealthy, why
}

// justStarted reports whether a time from a pod's status is within startingTime of now. That time comes from the node's clock.
// If the node's clock is far ahead, the time at which the manager first saw the mirror pods is used instead.
func (n *Node) justStarted(since time.Time) bool {
	return n.Now.Sub(since).Abs() < startingTime || since.After(n.Now) && n.Now.Sub(n.record.MirrorsSince) < startingTime
}

// Recovering reports whether a write is making the node's API server unavailable, or has just done so. The kubelet talks only
// to that API server, so it is normal for the node to be not Ready during that time.
func (n *Node) Recovering() bool {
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

// mirrorIsOutdated reports whether a mirror pod still belongs to an earlier manifest. Such a mirror pod may look Ready while
// the new pod is crashing.
func (n *Node) mirrorIsOutdated(component v1alpha1.Component, mirror, file *corev1.Pod) bool {
	if file == nil {
		return false
	}
	shown, written := mirror.Annotations[staticpod.NonceAnnotation], file.Annotations[staticpod.NonceAnnotation]
	if shown == "" {
		// Either the mirror pod is from before the first write, or admission removes the nonce. The hash tells which.
		return written != "" && observe.MirrorHash(mirror) == n.record.of(component).MirrorBefore
	}
	return shown != written
}

// PodReady reports whether a pod is Ready, and when that last changed.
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

// Serves reports whether the node's instance of a component is Ready, whether or not it runs the current manifest.
func (n *Node) Serves(component v1alpha1.Component) bool {
	ready := n.probed(component)
	if mirror := n.Mirrors[component]; mirror != nil && !ready {
		ready, _ = PodReady(mirror)
	}
	return ready && Ready(n.Object)
}
