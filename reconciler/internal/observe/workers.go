package observe

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/internal/proxy"
)

var nodeKind = kind[*corev1.Node]{
	newList: func() client.ObjectList { return &corev1.NodeList{} },
	trim: func(node *corev1.Node) *corev1.Node {
		kept := &corev1.Node{ObjectMeta: identity(node)}
		kept.Labels = node.Labels
		kept.Status.NodeInfo = corev1.NodeSystemInfo{BootID: node.Status.NodeInfo.BootID, KubeletVersion: node.Status.NodeInfo.KubeletVersion}
		kept.Status.Addresses = node.Status.Addresses
		kept.Status.DaemonEndpoints = node.Status.DaemonEndpoints
		for _, c := range node.Status.Conditions {
			if c.Type == corev1.NodeReady {
				kept.Status.Conditions = []corev1.NodeCondition{{Type: c.Type, Status: c.Status, Message: c.Message}}
			}
		}
		return kept
	},
	summary: func(node *corev1.Node) string {
		info := node.Status.NodeInfo
		return digest.Of(string(node.UID), digest.JSON(node.Labels), info.BootID, info.KubeletVersion, digest.JSON(node.Status.Conditions))
	},
}

var proxyPodKind = kind[*corev1.Pod]{
	newList: func() client.ObjectList { return &corev1.PodList{} },
	options: []client.ListOption{client.InNamespace(metav1.NamespaceSystem), client.MatchingLabels{"k8s-app": proxy.Name}},
	trim: func(pod *corev1.Pod) *corev1.Pod {
		kept := &corev1.Pod{ObjectMeta: identity(pod), Spec: corev1.PodSpec{NodeName: pod.Spec.NodeName}}
		kept.Annotations = pod.Annotations
		kept.CreationTimestamp = pod.CreationTimestamp
		kept.DeletionTimestamp = pod.DeletionTimestamp
		for _, c := range pod.Status.Conditions {
			if c.Type == corev1.PodReady {
				kept.Status.Conditions = []corev1.PodCondition{c}
			}
		}
		return kept
	},
	summary: func(pod *corev1.Pod) string {
		return digest.Of(string(pod.UID), digest.JSON(pod.Annotations), digest.JSON(pod.Status.Conditions))
	},
}

var configKind = kind[*v1alpha1.NodeConfiguration]{
	newList: func() client.ObjectList { return &v1alpha1.NodeConfigurationList{} },
	trim: func(config *v1alpha1.NodeConfiguration) *v1alpha1.NodeConfiguration {
		// The guard adoptedRemoval needs the managed fields of a control-plane node. The API server keeps them if an update has none.
		if len(config.Status.Components) == 0 {
			config.ManagedFields = nil
		}
		return config
	},
	summary: func(config *v1alpha1.NodeConfiguration) string {
		return digest.Of(string(config.UID), fmt.Sprint(config.Generation), digest.JSON(config.Annotations))
	},
}

func identity(object client.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: object.GetName(), UID: object.GetUID(), ResourceVersion: object.GetResourceVersion()}
}

// KnownNodes returns every Node, sorted by name. A worker may be a few seconds out of date, and has only its labels, its addresses,
// its kubelet's version and its Ready condition. The caller must not change the Nodes.
func (s *Snapshot) KnownNodes(ctx context.Context) ([]*corev1.Node, error) {
	if s.knownNodes != nil {
		return s.knownNodes, nil
	}
	nodes, err := recall(ctx, s, &s.Memory.nodes, nodeKind)
	if err != nil {
		return nil, fmt.Errorf("list the Nodes: %w", err)
	}
	for _, n := range s.ControlPlane {
		if at, found := Search(nodes, n.Object.Name); found {
			nodes[at] = n.Object
		} else {
			nodes = slices.Insert(nodes, at, n.Object)
		}
	}
	s.knownNodes = nodes
	return nodes, nil
}

// Search finds an object in a list that is sorted by name.
func Search[P client.Object](sorted []P, name string) (int, bool) {
	return slices.BinarySearchFunc(sorted, name, func(object P, name string) int { return strings.Compare(object.GetName(), name) })
}

// NodeNamed returns a Node, or nil if there is none. It asks the API server unless KnownNodes has already returned that Node.
func (s *Snapshot) NodeNamed(ctx context.Context, name string) (*corev1.Node, error) {
	if at, found := Search(s.knownNodes, name); found {
		return s.knownNodes[at], nil
	}
	return Get(ctx, s.Reader, "", name, &corev1.Node{})
}

// ProxyPods returns kube-proxy's pods and mirror pods, with only their nodes, their annotations and their Ready conditions. They may
// be a few seconds out of date.
func (s *Snapshot) ProxyPods(ctx context.Context) ([]*corev1.Pod, error) {
	return recall(ctx, s, &s.Memory.proxyPods, proxyPodKind)
}

// readConfigs returns every NodeConfiguration, sorted by name. Those of the control plane always come from the API server.
func (s *Snapshot) readConfigs(ctx context.Context, controlPlane []corev1.Node) ([]*v1alpha1.NodeConfiguration, error) {
	m := s.Memory
	var names []string
	for _, node := range controlPlane {
		names = append(names, node.Name)
	}
	if !m.configs.working() || len(m.doubtful) > mostSingleReads {
		forget(&m.configs)
		configs, version, err := configKind.list(ctx, s.Reader)
		hasWorkers := slices.ContainsFunc(configs, func(c *v1alpha1.NodeConfiguration) bool { return !slices.Contains(names, c.Name) })
		if err == nil && hasWorkers && m.Watch != nil {
			m.configs = track(m, configKind, configs, version)
		}
		m.doubtful = nil
		return configs, err
	}
	for _, config := range m.configs.all() {
		if len(config.Status.Components) > 0 { // A control-plane node may have lost its role label.
			names = append(names, config.Name)
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(names, m.doubtful)))) {
		config, err := Get(ctx, s.Reader, "", name, &v1alpha1.NodeConfiguration{})
		switch {
		case err != nil:
			return nil, err
		case config == nil:
			m.configs.remove(name)
		default:
			m.configs.put(config)
		}
	}
	m.doubtful = nil
	return m.configs.all(), nil
}

// mostSingleReads is the number of NodeConfigurations above which one list is faster than reading each.
const mostSingleReads = 100
