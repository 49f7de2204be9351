package clusterconfiguration

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
)

// Node returns a control-plane node, or nil.
func (c *Cluster) Node(name string) *nodeconfiguration.Node {
	if at := slices.IndexFunc(c.Nodes, func(n *nodeconfiguration.Node) bool { return n.Object.Name == name }); at >= 0 {
		return c.Nodes[at]
	}
	return nil
}

// ConfigOf returns the NodeConfiguration of a control-plane node or a worker. If the node has none, it returns an empty one.
func (c *Cluster) ConfigOf(name string) *v1alpha1.NodeConfiguration {
	if n := c.Node(name); n != nil && n.Config != nil {
		return n.Config
	}
	if at, found := observe.Search(c.Others, name); found {
		return c.Others[at]
	}
	return &v1alpha1.NodeConfiguration{}
}

// SetOther adds or replaces one of the NodeConfigurations in Others.
func (c *Cluster) SetOther(config *v1alpha1.NodeConfiguration) {
	if at, found := observe.Search(c.Others, config.Name); found {
		c.Others[at] = config
	} else {
		c.Others = slices.Insert(c.Others, at, config)
	}
}

// RereadWorker makes sure that ConfigOf returns a worker's NodeConfiguration as it is now, and not as a watch last showed it.
func (c *Cluster) RereadWorker(ctx context.Context, name string) error {
	if c.Node(name) != nil || c.Memory.Watch == nil {
		return nil
	}
	config, err := observe.Get(ctx, c.Reader, "", name, &v1alpha1.NodeConfiguration{})
	if config != nil && config.ResourceVersion != c.ConfigOf(name).ResourceVersion {
		c.SetOther(config)
	}
	return err
}

// SpecOf returns the spec of a node's NodeConfiguration, or an empty spec.
func (c *Cluster) SpecOf(name string) v1alpha1.NodeConfigurationSpec { return c.ConfigOf(name).Spec }

// KubeletOf returns the kubelet settings of a node and of its pools, which override the cluster's.
func (c *Cluster) KubeletOf(node *corev1.Node) (v1alpha1.Kubelet, error) {
	pools := c.Pools.For(node.Labels)
	return pools.Under(c.SpecOf(node.Name)).Kubelet, pools.KubeletError
}

// KubeletUpgrade returns how a node's kubelet is upgraded. An upgrade itself also has to check the error of KubeletOf.
func (c *Cluster) KubeletUpgrade(node *corev1.Node) v1alpha1.KubeletUpgrade {
	var cluster v1alpha1.KubeletUpgrade
	if c.Config != nil {
		cluster = c.Config.Spec.Kubelet.Upgrade
	}
	own, _ := c.KubeletOf(node)
	return own.Upgrade.Over(cluster)
}

// Excludes reports whether a node is in spec.rollout.excludeNodes.
func (c *Cluster) Excludes(name string) bool {
	return c.Config != nil && slices.Contains(c.Config.Spec.Rollout.ExcludeNodes, name)
}
