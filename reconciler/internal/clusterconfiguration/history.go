package clusterconfiguration

import (
	"context"
	"errors"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/history"
)

// NodeConfigs returns those of the control-plane nodes that have one.
func (c *Cluster) NodeConfigs() (configs []*v1alpha1.NodeConfiguration) {
	for _, n := range c.Nodes {
		if n.Config != nil {
			configs = append(configs, n.Config)
		}
	}
	return configs
}

// RecordSpecs keeps each object's settings for an undo.
func (c *Cluster) RecordSpecs(ctx context.Context) error {
	all, err := history.List(ctx, c.Client, c.Namespace)
	if err != nil {
		return err
	}
	err = history.Record(ctx, c.Client, c.Namespace, c.Config, c.Config.Spec.ControlPlane, all)
	for _, config := range c.NodeConfigs() {
		err = errors.Join(err, history.Record(ctx, c.Client, c.Namespace, config, config.Spec.ControlPlane, all))
	}
	return err
}
