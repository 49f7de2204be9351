package clusterconfiguration

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
)

// Node returns a control-plane node, or nil.
func (c *Cluster) Node(name string) *nodeconfiguration.Node {
	if at := slices.IndexFunc(c.Nodes, func(n *nodeconfiguration.Node) bool { return n.Object.Name == name }); at >= 0 {
		return c.Nodes[at]
	}
	return nil
}

// AllNodes returns the workers too, by name, less their images and managed fields. They are listed once in a pass, and
// only if somebody asks.
func (c *Cluster) AllNodes(ctx context.Context) ([]corev1.Node, error) {
	if c.allNodes != nil {
		return c.allNodes, nil
	}
	var all []corev1.Node
	err := InPages(ctx, c.Client, func(page *corev1.NodeList) {
		for _, node := range page.Items {
			node.ManagedFields, node.Status.Images = nil, nil
			all = append(all, node)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("list the Nodes: %w", err)
	}
	c.allNodes = all
	return all, nil
}

// InPages lists what may number thousands, so that only the part that is kept has to fit into memory.
func InPages[T any, L interface {
	*T
	client.ObjectList
}](ctx context.Context, c client.Client, keep func(page L), options ...client.ListOption) error {
	for next := ""; ; {
		page := L(new(T))
		if err := c.List(ctx, page, append(options, client.Limit(500), client.Continue(next))...); err != nil {
			return err
		}
		keep(page)
		if next = page.GetContinue(); next == "" {
			return nil
		}
	}
}

// NodeNames returns those of the chosen Nodes, sorted, and reads no more than their metadata.
func (c *Cluster) NodeNames(ctx context.Context, which ...client.ListOption) (names []string, err error) {
	nodes := &metav1.PartialObjectMetadataList{}
	nodes.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NodeList"))
	if err := c.Client.List(ctx, nodes, which...); err != nil {
		return nil, fmt.Errorf("list the Nodes: %w", err)
	}
	for _, node := range nodes.Items {
		names = append(names, node.Name)
	}
	slices.Sort(names)
	return names, nil
}

// ConfigOf returns any node's NodeConfiguration, or an empty one.
func (c *Cluster) ConfigOf(name string) *v1alpha1.NodeConfiguration {
	for _, configs := range [][]*v1alpha1.NodeConfiguration{c.NodeConfigs(), c.Others} {
		if at := slices.IndexFunc(configs, func(config *v1alpha1.NodeConfiguration) bool { return config.Name == name }); at >= 0 {
			return configs[at]
		}
	}
	return &v1alpha1.NodeConfiguration{}
}

// SpecOf returns the spec of that.
func (c *Cluster) SpecOf(name string) v1alpha1.NodeConfigurationSpec { return c.ConfigOf(name).Spec }

// KubeletUpgrade returns how a node's kubelet is upgraded.
func (c *Cluster) KubeletUpgrade(name string) v1alpha1.KubeletUpgrade {
	var cluster v1alpha1.KubeletUpgrade
	if c.Config != nil {
		cluster = c.Config.Spec.Kubelet.Upgrade
	}
	return c.SpecOf(name).Kubelet.Upgrade.Over(cluster)
}

// Excludes reports whether a node is in spec.rollout.excludeNodes.
func (c *Cluster) Excludes(name string) bool {
	return c.Config != nil && slices.Contains(c.Config.Spec.Rollout.ExcludeNodes, name)
}
