package staticpods

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// Open watches keep an API server that is stopping alive for its whole grace period, although it accepts no connection by then.
// The kubelet takes that period from the pod that it is running, so the new manifest cannot shorten it. Instead, the writer
// first writes the old manifest again, with the running pod's UID and a shorter period. To the kubelet that is an update of the
// same pod, so it restarts nothing. To the operator it is still the old manifest, because staticpod.Digest ignores both fields.

const (
	// shortGracePeriod is in seconds. It must outlast the 12 s after which the node's controller manager gives up its lease. A leader
	// that survives the restart may resume its watches too late to see the heartbeats. With 5 s, every node was once marked as not Ready.
	shortGracePeriod = 15
	// kubeletReadsWithin is ample, because the kubelet watches the directory. If it misses the update, the restart is only slower.
	kubeletReadsWithin = 500 * time.Millisecond
)

// install writes the new manifest.
func (r *replacement) install() error {
	n := r.node
	shortened := r.withShortGracePeriod()
	if shortened == nil {
		return writeManifest(n, r.Current, r.Next.Data)
	}
	// The new manifest is staged first, so that a full disk cannot leave the shortened one in place.
	next := r.manifestPath() + ".next"
	if err := n.Stage(next, r.Next.Data, nil); err != nil {
		return err
	}
	if err := writeManifest(n, r.Current, shortened.Data); err != nil {
		return err
	}
	n.Clock.Sleep(kubeletReadsWithin)
	err := installManifest(n, local.StagedNew(next), shortened)
	if err != nil {
		r.restoreGracePeriod()
	}
	return err
}

// withShortGracePeriod returns nil if a shorter period gains nothing or is not safe, or if the user has said how the API server stops.
// It also returns nil for a change without a recovery pod, such as one by `node apply`, because nothing would tidy up if that
// writer were killed.
func (r *replacement) withShortGracePeriod() *local.Manifest {
	e, pod := r.Entry, r.Current.Pod
	if e.Component != v1alpha1.ComponentAPIServer || !local.Verifies(e.Wait) || r.Guard == nil || e.WasDown || e.Surge ||
		pod == nil || pod.UID != "" || hasOwnShutdown(pod) || r.leaderMayOutlastRestart() {
		return nil
	}
	uid := r.node.Logs().NewestUID(pod, string(e.Component))
	if uid == "" {
		return nil
	}
	shortened, _ := r.Current.WithGracePeriod(uid, shortGracePeriod) // Without it, the restart is only slower.
	return shortened
}

func hasOwnShutdown(pod *corev1.Pod) bool {
	c := &pod.Spec.Containers[0]
	isAboutShutdown := func(flag staticpod.Flag) bool {
		return strings.HasPrefix(flag.Name, "shutdown-") && flag.Value != "false"
	}
	return pod.Spec.TerminationGracePeriodSeconds != nil || pod.DeletionGracePeriodSeconds != nil ||
		len(pod.Spec.InitContainers)+len(pod.Spec.Containers) > 1 || c.Lifecycle != nil || slices.ContainsFunc(staticpod.Flags(c), isAboutShutdown)
}

// leaderMayOutlastRestart reports whether the node's controller manager may keep its lease for longer than the default time. It ignores
// --leader-elect=false, because such a controller manager keeps running however long the API server is down.
func (r *replacement) leaderMayOutlastRestart() bool {
	found, err := r.node.Find(v1alpha1.ComponentControllerManager)
	m := found[v1alpha1.ComponentControllerManager]
	if err != nil || m == nil || m.Pod == nil {
		return true
	}
	c, err := staticpod.Container(m.Pod, string(v1alpha1.ComponentControllerManager))
	return err != nil || staticpod.FlagValue(c, "leader-elect-renew-deadline") != "" || staticpod.FlagValue(c, "leader-elect-retry-period") != ""
}

// restoreGracePeriod undoes the first write of a change that got no further. While a manifest has a UID, a hand edit of it would
// restart nothing.
func (r *replacement) restoreGracePeriod() {
	current := r.node.Manifest(r.Entry.File)
	if current.Pod == nil || current.Pod.UID == "" || current.Pod.DeletionGracePeriodSeconds == nil {
		return
	}
	restored, err := current.Edited(current.Pod)
	if err == nil {
		err = writeManifest(r.node, current, restored.Data)
	}
	if err != nil {
		r.node.Say("could not remove metadata.uid from %s, so remove it before you edit that file by hand: %v", current.Name, err)
	}
}
