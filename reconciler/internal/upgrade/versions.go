// Package upgrade knows what runs in which version, what may follow it, and how the cluster's own objects get there.
// An Operation and the plugin's plan both go by it.
package upgrade

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/clusterconfiguration"
)

const (
	etcd      = v1alpha1.ComponentEtcd
	apiServer = v1alpha1.ComponentAPIServer
)

// Versions are those of the control plane.
type Versions struct {
	Kubeadm *kubeadm.Config
	// Pods are by node.
	Pods map[string]map[v1alpha1.Component]*corev1.Pod
	// Reported has, by node, what its member of etcd says of itself, where that is known.
	Reported map[string]string
}

// VersionsOf returns them as last inspected.
func VersionsOf(cluster *clusterconfiguration.Cluster) Versions {
	v := Versions{Kubeadm: cluster.Kubeadm, Pods: map[string]map[v1alpha1.Component]*corev1.Pod{}, Reported: map[string]string{}}
	for _, n := range cluster.Nodes {
		v.Pods[n.Object.Name] = n.Pods()
		for _, member := range n.EtcdMembers() {
			if member.Local {
				v.Reported[n.Object.Name] = member.Version
			}
		}
	}
	return v
}

// instance is one component on one node.
type instance struct {
	node      string
	component v1alpha1.Component
	version   string
}

func (i instance) String() string {
	return fmt.Sprintf("%s on %s is %s", i.component, i.node, i.version)
}

func (i instance) minor() uint { return kubeadm.Number(i.version).Minor() }

func (v Versions) image(node string, component v1alpha1.Component) string {
	return staticpod.Image(v.Pods[node][component], string(component))
}

// of takes the cluster's word for an image whose tag is no version.
func (v Versions) of(node string, component v1alpha1.Component) instance {
	own := kubeadm.ImageVersion(v.image(node, component))
	if component == etcd {
		return instance{node, component, cmp.Or(own, v.Reported[node], kubeadm.ImageVersion(v.Kubeadm.Image(v1alpha1.Part(etcd), v1alpha1.Version(v.Kubeadm.KubernetesVersion))))}
	}
	return instance{node, component, cmp.Or(own, v.Kubeadm.KubernetesVersion)}
}

// instances returns those of the components, the lowest version first.
func (v Versions) instances(components ...v1alpha1.Component) (all []instance) {
	for _, node := range slices.Sorted(maps.Keys(v.Pods)) {
		for _, component := range components {
			if v.image(node, component) != "" {
				all = append(all, v.of(node, component))
			}
		}
	}
	slices.SortStableFunc(all, func(a, b instance) int {
		order, _ := kubeadm.Number(a.version).Compare(kubeadm.Number(b.version).String()) // a Number always parses
		return order
	})
	return all
}

func (v Versions) kubernetes() []instance { return v.instances(v1alpha1.Components()[1:]...) }

// Lowest returns the lowest version of Kubernetes that a component has.
func (v Versions) Lowest() string {
	return append(v.kubernetes(), instance{version: v.Kubeadm.KubernetesVersion})[0].version
}

// Behind reports whether a component of Kubernetes on a node has yet to reach a release.
func (v Versions) Behind(node string, release v1alpha1.Version) bool {
	return slices.ContainsFunc(v.kubernetes(), func(i instance) bool { return i.node == node && !kubeadm.Reached(i.version, release) })
}

// Runs reports whether a component has that image on some node.
func (v Versions) Runs(component v1alpha1.Component, image string) bool {
	return slices.ContainsFunc(v.instances(component), func(i instance) bool { return v.image(i.node, component) == image })
}

// Mixed names something that is older than the newest component of the control plane, or returns "". nodes are those
// whose kubelets count.
func (v Versions) Mixed(nodes []corev1.Node) string {
	all := v.kubernetes()
	if len(all) == 0 {
		return ""
	}
	newest := all[len(all)-1]
	if !kubeadm.Reached(all[0].version, newest.version) {
		return fmt.Sprintf("%s, and %s", newest, all[0])
	}
	for _, node := range nodes {
		if node.Status.NodeInfo.KubeletVersion != "" && Lags(&node, v1alpha1.Version(newest.version)) {
			return fmt.Sprintf("the control plane is %s, and the kubelet on %s is %s", newest.version, node.Name, node.Status.NodeInfo.KubeletVersion)
		}
	}
	return ""
}

// Route returns the releases that an upgrade goes through, or why there can be none.
func (v Versions) Route(to v1alpha1.UpgradeOperation) ([]v1alpha1.Version, error) {
	if all := v.kubernetes(); len(all) > 0 && !kubeadm.Reached(to.Version, all[len(all)-1].version) {
		return nil, fmt.Errorf("%s would be a downgrade, since %s", to.Version, all[len(all)-1])
	}
	return kubeadm.Hops(v.Lowest(), to)
}

// Next returns what a node's static pod is to get for a release, or nil if it is there or beyond.
func (v Versions) Next(node string, part v1alpha1.Part, release v1alpha1.Version) *effective.Upgrade {
	now, image := v.of(node, part.Component()), v.Kubeadm.Image(part, release)
	switch {
	case image == "":
		return nil
	case part == v1alpha1.PartEtcdPatch && v.unripe(node, release) == "":
		return nil
	case part == v1alpha1.PartEtcdPatch:
		return &effective.Upgrade{Image: image}
	case now.component != etcd && kubeadm.Reached(now.version, release):
		return nil
	case now.component == etcd && kubeadm.ImageVersion(image) != "" && kubeadm.Reached(now.version, kubeadm.ImageVersion(image)):
		image = v.image(node, etcd) // its probes may still change
	}
	return &effective.Upgrade{Image: image, Version: release}
}

// etcdFor returns the minor of etcd that a release brings, or 0 if the tag does not tell.
func (v Versions) etcdFor(release v1alpha1.Version) uint {
	return kubeadm.Number(kubeadm.ImageVersion(v.Kubeadm.Image(v1alpha1.Part(etcd), release))).Minor()
}

// unripe returns the patch release that a member has to take before the etcd of a release, or "".
func (v Versions) unripe(node string, release v1alpha1.Version) string {
	earliest := kubeadm.ImageVersion(v.Kubeadm.Image(v1alpha1.PartEtcdPatch, release))
	if earliest == "" || kubeadm.Reached(cmp.Or(v.Reported[node], v.of(node, etcd).version), earliest) {
		return ""
	}
	return earliest
}

// LastOfItsMinor reports whether a node's member of etcd is the only one that a release has yet to take to a new minor.
func (v Versions) LastOfItsMinor(node string, release v1alpha1.Version) bool {
	behind := slices.DeleteFunc(v.instances(etcd), func(member instance) bool { return member.minor() >= v.etcdFor(release) })
	return len(behind) == 1 && behind[0].node == node
}
