package effective

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// Node is one control-plane node: its readable manifests, and the facts that go with them.
type Node struct {
	Pods  map[v1alpha1.Component]*corev1.Pod
	Facts kubeadm.Facts
	// Certificates is optional. If it is set, adoption also adopts the certificates' SANs.
	Certificates pki.Certificates

	endpointHost string
}

// NewNode works out a node's facts. config is nil on a host without kubeadm's configuration.
func NewNode(name string, pods map[v1alpha1.Component]*corev1.Pod, config *kubeadm.Config) Node {
	n := Node{Pods: pods, Facts: kubeadm.Facts{NodeName: name}}
	if config != nil {
		n.Facts.Cluster = &config.Facts
		n.endpointHost = strings.Trim(config.ControlPlaneEndpoint, "[]")
		if host, _, err := net.SplitHostPort(config.ControlPlaneEndpoint); err == nil {
			n.endpointHost = host
		}
		if kubeadm.CheckVersion(config.KubernetesVersion) == nil {
			n.Facts.Version = config.KubernetesVersion
		}
	}
	// The API server comes first, because it is the most reliable source for both the address and the version.
	for _, component := range []v1alpha1.Component{
		v1alpha1.ComponentAPIServer, v1alpha1.ComponentControllerManager, v1alpha1.ComponentScheduler, v1alpha1.ComponentEtcd,
	} {
		if pods[component] == nil {
			continue
		}
		// Undo the spec's overrides first. Otherwise a flag whose value uses $(NODE_IP) could change the value of $(NODE_IP)
		// itself.
		pod, err := restore(pods[component], component)
		if err != nil {
			continue
		}
		c, err := staticpod.Container(pod, string(component))
		if err != nil {
			continue
		}
		n.Facts.NodeIP = cmp.Or(n.Facts.NodeIP, advertiseAddress(pod, c))
		if component != v1alpha1.ComponentEtcd {
			n.Facts.Version = cmp.Or(n.Facts.Version, kubeadm.ImageVersion(c.Image))
		}
	}
	return n
}

func advertiseAddress(pod *corev1.Pod, c *corev1.Container) string {
	annotated, _, _ := net.SplitHostPort(pod.Annotations["kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint"])
	candidates := []string{staticpod.FlagValue(c, "advertise-address"), annotated}
	first, _, _ := strings.Cut(staticpod.FlagValue(c, "advertise-client-urls"), ",")
	if u, err := url.Parse(first); err == nil {
		candidates = append(candidates, u.Hostname())
	}
	for _, candidate := range candidates {
		if ip := net.ParseIP(candidate); ip != nil && !ip.IsUnspecified() {
			return candidate
		}
	}
	return ""
}

// Target returns what one component of this node should be, given the cluster's spec and the node's own.
func (n Node) Target(component v1alpha1.Component, cluster, node *v1alpha1.ControlPlane) Target {
	var implied v1alpha1.Settings
	if component == v1alpha1.ComponentAPIServer && n.Pods[v1alpha1.ComponentEtcd] != nil &&
		(n.Facts.Cluster == nil || n.Facts.Cluster.ExternalEtcd == nil) {
		// kubeadm points the API server at whatever its etcd is told to advertise.
		for _, arg := range slices.Backward(Merge(cluster.Etcd.Local.Settings, node.Etcd.Local.Settings).ExtraArgs) {
			if arg.Name == "advertise-client-urls" {
				implied.ExtraArgs = []v1alpha1.Arg{{Name: "etcd-servers", Value: arg.Value}}
				break
			}
		}
	}
	settings := Merge(implied, *cluster.For(component), *node.For(component))
	return Target{Component: component, Settings: settings, Facts: n.Facts, SANs: MergeSANs(component, cluster, node)}
}

// Args returns all flags that pod would have under a target, each with the layer that it comes from. A flag that only a patch
// sets comes from the layer of that patch.
func Args(t Target, pod *corev1.Pod, cluster, node v1alpha1.Settings) ([]v1alpha1.EffectiveArg, error) {
	// Each stage adds one layer's patches. The last stage that changed a flag is its origin.
	var stages [3]*corev1.Container
	for i, patches := range [][]v1alpha1.Patch{nil, cluster.Patches, t.Settings.Patches} {
		if i > 0 && len(patches) == 0 {
			stages[i] = stages[0]
			continue
		}
		stage := t
		stage.Settings.Patches = patches
		rendered, err := stage.sharedRender(pod)
		if err != nil {
			return nil, err
		}
		stages[i], err = staticpod.Container(rendered, string(t.Component))
		if err != nil {
			return nil, err
		}
	}
	fromCluster, fromNode := split(cluster), split(node)
	var args []v1alpha1.EffectiveArg
	for _, flag := range staticpod.Flags(stages[2]) {
		patchedIn := func(stage int) bool {
			return stages[stage-1] != stages[stage] &&
				!slices.Equal(staticpod.FlagValues(stages[stage-1], flag.Name), staticpod.FlagValues(stages[stage], flag.Name))
		}
		origin := v1alpha1.OriginDefault
		switch field := staticpod.FlagField(flag.Name); {
		case patchedIn(2), !patchedIn(1) && fromNode.has(field):
			origin = v1alpha1.OriginNode
		case patchedIn(1), fromCluster.has(field):
			origin = v1alpha1.OriginCluster
		}
		args = append(args, v1alpha1.EffectiveArg{Name: flag.Name, Value: flag.Value, Origin: origin})
	}
	return args, nil
}

// Manageable returns why one of the node's Pods cannot be rendered under any spec, or nil.
func (n Node) Manageable(component v1alpha1.Component) error {
	_, err := Target{Component: component, Facts: n.Facts}.sharedRender(n.Pods[component])
	return err
}
