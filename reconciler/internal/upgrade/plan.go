package upgrade

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
)

// Step is one part's change in one hop.
type Step struct {
	// Part is a v1alpha1.Part, or "kubelet".
	Part string `json:"part"`
	// Image is empty for kubelets that are upgraded by hand.
	Image string `json:"image,omitempty"`
	// Nodes are the nodes on which the part restarts. It is empty for a part that belongs to the whole cluster, such as CoreDNS.
	Nodes []string `json:"nodes,omitempty"`
}

// Hop is the steps that lead to one release, in order.
type Hop struct {
	Version v1alpha1.Version `json:"version"`
	Steps   []Step           `json:"steps"`
	// NewEtcdMinor is true if the hop moves etcd to another minor version, which only a restore can take back.
	NewEtcdMinor bool `json:"newEtcdMinor,omitempty"`
}

// Lags reports whether the operator has to upgrade a node's kubelet to reach a release. It never upgrades a Windows node.
func Lags(node *corev1.Node, release v1alpha1.Version) bool {
	return !nodeconfiguration.IsWindows(node) && !kubeadm.Reached(node.Status.NodeInfo.KubeletVersion, release)
}

// KubeletImage returns the image with a release's kubelet, or "" for the method Manual.
func KubeletImage(how v1alpha1.KubeletUpgrade, release v1alpha1.Version) string {
	if how.Method != v1alpha1.KubeletUpgradeImage || how.Image == "" {
		return ""
	}
	return how.Image + ":" + string(release)
}

// Plan returns what the hops would change. how says how a node's kubelet is upgraded.
func (v Versions) Plan(
	ctx context.Context, c client.Client, releases []v1alpha1.Version, nodes []corev1.Node, how func(*corev1.Node) v1alpha1.KubeletUpgrade,
) (hops []Hop, _ error) {
	v = v.clone()
	for _, release := range releases {
		before := v.oldestEtcdMinor()
		hop := Hop{Version: release, Steps: v.advance(release)}
		hop.NewEtcdMinor = v.oldestEtcdMinor() > before
		addOn := func(part v1alpha1.Part) error {
			image := v.Kubeadm.Image(part, release)
			a, err := ReadAddOn(ctx, c, part)
			if a != nil && image != "" && a.Stays(image) == "" {
				hop.Steps = append(hop.Steps, Step{Part: string(part), Image: image})
			}
			return err
		}
		if err := addOn(v1alpha1.PartKubeProxy); err != nil {
			return nil, err
		}
		for _, node := range nodes {
			if Lags(&node, release) {
				hop.Steps = withStep(hop.Steps, "kubelet", KubeletImage(how(&node), release), node.Name)
			}
		}
		if err := addOn(v1alpha1.PartCoreDNS); err != nil {
			return nil, err
		}
		hops = append(hops, hop)
	}
	return hops, nil
}

// oldestEtcdMinor returns 0 for an external etcd.
func (v Versions) oldestEtcdMinor() (oldest uint) {
	for i, member := range v.instances(etcd) {
		if i == 0 || member.minor() < oldest {
			oldest = member.minor()
		}
	}
	return oldest
}

func withStep(steps []Step, part, image, node string) []Step {
	at := slices.IndexFunc(steps, func(s Step) bool { return s.Part == part && s.Image == image })
	if at < 0 {
		return append(steps, Step{part, image, []string{node}})
	}
	steps[at].Nodes = append(steps[at].Nodes, node)
	return steps
}

func (v Versions) clone() Versions {
	own := Versions{Kubeadm: v.Kubeadm, Pods: map[string]map[v1alpha1.Component]*corev1.Pod{}, Reported: maps.Clone(v.Reported)}
	for node, pods := range v.Pods {
		own.Pods[node] = map[v1alpha1.Component]*corev1.Pod{}
		for component, pod := range pods {
			own.Pods[node][component] = pod.DeepCopy()
		}
	}
	return own
}

// advance upgrades the static pods in v to a release, in memory only. It returns a step for each part that changed.
func (v Versions) advance(release v1alpha1.Version) (steps []Step) {
	parts := []v1alpha1.Part{v1alpha1.PartEtcdPatch}
	for _, component := range v1alpha1.Components() {
		parts = append(parts, v1alpha1.Part(component))
	}
	for _, part := range parts {
		for _, node := range slices.Sorted(maps.Keys(v.Pods)) {
			next := v.Next(node, part, release)
			pod := v.Pods[node][part.Component()]
			if next == nil || pod == nil {
				continue
			}
			before := staticpod.Digest(pod)
			if kubeadm.Upgrade(part.Component(), pod, next.Image, next.Version) == nil && staticpod.Digest(pod) != before {
				steps = withStep(steps, string(part), next.Image, node)
				if part.Component() == etcd {
					delete(v.Reported, node)
				}
			}
		}
	}
	return steps
}

// PatchesEtcd reports, for each hop, whether it begins with a patch release of etcd.
func (v Versions) PatchesEtcd(releases []v1alpha1.Version) (patches []bool) {
	v = v.clone()
	for _, release := range releases {
		steps := v.advance(release)
		patches = append(patches, len(steps) > 0 && steps[0].Part == string(v1alpha1.PartEtcdPatch))
	}
	return patches
}
