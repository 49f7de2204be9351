package nodeconfiguration

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/probation"
)

// started is an instance that a writer has verified, for as long as its mirror pod is behind.
//
// The kubelet first probes a pod 10 s after its start, and may take a minute to replace an API server's mirror. Until
// then the writer's word holds, for as long as inspections find it ready.
type started struct {
	// Hash is the one that its mirror pod will have.
	Hash string    `json:"hash"`
	At   time.Time `json:"at"`
	// Missing is since when it has had no mirror pod at all.
	Missing time.Time `json:"missing,omitzero"`

	// silent is true, for one pass, for an API server that does not answer the manager.
	silent bool
}

const (
	// lateAnswer is how old a writer's inspection may be when it comes in.
	lateAnswer = 15 * time.Second
	// betweenMirrors is far longer than the kubelet takes to create a mirror pod once it has deleted the last.
	betweenMirrors = 5 * time.Second
)

// Afterwards asks the writer of a component to end with an inspection, which saves a Job between two writes.
func (n *Node) Afterwards(component v1alpha1.Component) *plan.Afterwards {
	return &plan.Afterwards{Files: n.record.Paths, Premise: n.afterwardsDigest(component)}
}

// afterwardsDigest changes with all that would call for another inspection, but for the component's own manifest.
func (n *Node) afterwardsDigest(written v1alpha1.Component) string {
	parts := append([]string{n.record.Asked}, n.record.Paths...)
	for _, component := range v1alpha1.Components() {
		if component != written {
			parts = append(parts, n.hash(component))
		}
	}
	return digest.Of(parts...)
}

// collectAfterwards takes in the inspection that came with a writer's result. Without one, a Job makes it.
func (n *Node) collectAfterwards(component v1alpha1.Component, result *plan.Result) {
	job := n.Jobs.Get(result.ID)
	if result.Seen == nil || n.record.Inspection == nil || job == nil || result.Seen.Premise != n.afterwardsDigest(component) ||
		n.Now.Sub(job.Requested) > slowJob || n.Now.Sub(job.Ended()) > lateAnswer { // the second goes by the node's clock
		return
	}
	found, err := result.Seen.Inspection(n.record.Inspection)
	if err != nil || !mirrored(found.Manifests[component].Pod, component) {
		return
	}
	n.record.of(component).Started = &started{Hash: result.Instance, At: n.Now}
	n.accept(found, n.Now)
}

// mirrored is false for a manifest whose mirror pod would not be found.
func mirrored(file *corev1.Pod, component v1alpha1.Component) bool {
	return file != nil && file.Namespace == metav1.NamespaceSystem && file.Labels["component"] == string(component) &&
		labels.SelectorFromSet(labels.Set(observe.MirrorLabels)).Matches(labels.Set(file.Labels))
}

// hash is that of the component's mirror pod, or the one that it is about to have.
func (n *Node) hash(component v1alpha1.Component) string {
	if r := n.record.Components[component]; r != nil && r.Started != nil {
		return r.Started.Hash
	}
	return observe.MirrorHash(n.Mirrors[component])
}

// dropStarted gives the word back to each mirror pod that is Ready, tells of a crash or of another manifest, or is late.
func (n *Node) dropStarted() {
	for component, r := range n.record.Components {
		if r.Started == nil {
			continue
		}
		mirror := n.Mirrors[component]
		behind := mirror == nil || n.lags(component, mirror, n.record.Inspection.Manifests[component].Pod)
		if mirror != nil {
			r.Started.Missing = time.Time{}
		} else if r.Started.Missing.IsZero() {
			r.Started.Missing = n.Now
		}
		switch {
		case behind: // with the API up all along it should have been replaced, and one that stays away is being refused
			behind = component.CarriesAPI() && (mirror != nil || n.Now.Sub(r.Started.Missing) < betweenMirrors)
		case observe.MirrorHash(mirror) == r.Started.Hash:
			ready, _ := PodReady(mirror)
			behind = !ready && !slices.ContainsFunc(mirror.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool {
				return s.RestartCount > 0 || s.State.Terminated != nil
			})
		}
		if !behind || n.Now.Sub(r.Started.At) > startingTime {
			r.Started = nil
		}
	}
}

// callStarted asks a new API server at every pass, since its old mirror pod would not tell of a crash.
func (n *Node) callStarted(ctx context.Context) {
	if s := n.record.of(v1alpha1.ComponentAPIServer).Started; s != nil && n.Logs != nil {
		s.silent = n.readLogs(ctx) == probation.Verdict{}
	}
}

// probed reports whether a component counts as healthy by the inspection's probe.
func (n *Node) probed(component v1alpha1.Component) bool {
	r := n.record.Components[component]
	return r != nil && r.Started != nil && !r.Started.silent && n.age() < 2*recentAge && !n.record.Inspection.Manifests[component].Down
}

// Running returns the component's mirror pod, or its manifest while that is ahead.
func (n *Node) Running(component v1alpha1.Component) *corev1.Pod {
	if n.probed(component) {
		return n.record.Inspection.Manifests[component].Pod
	}
	return n.Mirrors[component]
}

// AheadOfMirrors reports whether the node has an instance that its mirror pod has yet to confirm.
func (n *Node) AheadOfMirrors() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(n.record.Components)), func(r *componentRecord) bool { return r.Started != nil })
}
