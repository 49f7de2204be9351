package nodeconfiguration

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// started is an instance that a writer has verified, for as long as its mirror pod is behind.
//
// The kubelet first probes a pod 10 s after its start, and may take a minute to replace an API server's mirror. Until
// then the writer's word holds, for as long as inspections find it ready.
type started struct {
	// Hash is the one that its mirror pod will have.
	Hash string    `json:"hash"`
	At   time.Time `json:"at"`
}

// Afterwards asks the writer of a component to end with an inspection, which saves a Job between two writes.
func (n *Node) Afterwards(component v1alpha1.Component) *plan.Afterwards {
	return &plan.Afterwards{Files: n.record.Paths, Premise: n.premise(component)}
}

// premise changes with all that would call for another inspection, but for the component's own manifest.
func (n *Node) premise(written v1alpha1.Component) string {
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
	if result.Seen == nil || n.record.Inspection == nil || job == nil || n.Now.Sub(job.Requested) > slowJob || result.Seen.Premise != n.premise(component) {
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
		labels.SelectorFromSet(labels.Set(MirrorLabels)).Matches(labels.Set(file.Labels))
}

// hash is that of the component's mirror pod, or the one that it is about to have.
func (n *Node) hash(component v1alpha1.Component) string {
	if r := n.record.Components[component]; r != nil && r.Started != nil {
		return r.Started.Hash
	}
	return mirrorHash(n.Mirrors[component])
}

// dropStarted gives the word back to each mirror pod that is Ready, tells of a crash or of another manifest, or is late.
func (n *Node) dropStarted() {
	for component, r := range n.record.Components {
		if r.Started == nil {
			continue
		}
		mirror := n.Mirrors[component]
		behind := mirror == nil || n.lags(component, mirror, n.record.Inspection.Manifests[component].Pod)
		switch {
		case behind: // with the API up all along, it should have been replaced
			behind = component.CarriesAPI()
		case mirrorHash(mirror) == r.Started.Hash:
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

// probed reports whether a component counts as healthy by the inspection's probe.
func (n *Node) probed(component v1alpha1.Component) bool {
	r := n.record.Components[component]
	return r != nil && r.Started != nil && !n.record.Inspection.Manifests[component].Down
}

// AheadOfMirrors reports whether the node has an instance that its mirror pod has yet to confirm.
func (n *Node) AheadOfMirrors() bool { return slices.ContainsFunc(v1alpha1.Components(), n.probed) }
