package clusterconfiguration

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/history"
)

// NodeConfigs returns the NodeConfigurations of the control-plane nodes. A node may have none.
func (c *Cluster) NodeConfigs() (configs []*v1alpha1.NodeConfiguration) {
	for _, n := range c.Nodes {
		if n.Config != nil {
			configs = append(configs, n.Config)
		}
	}
	return configs
}

// RecordSpecs adds each object's settings to its history, for `rollout undo`. ready says whether the whole cluster is Ready.
func (c *Cluster) RecordSpecs(ctx context.Context, ready bool) error {
	all, err := history.List(ctx, c.Client, c.Namespace)
	if err != nil {
		return err
	}
	settings := c.written
	settings.Etcd.Backup = nil // Undoing a rollout must not turn the backups off, so they have no history.
	shared := history.Spec{Owner: c.Config, Settings: settings, Pools: c.Config.Spec.Pools, Ready: ready}
	err = history.Record(ctx, c.Client, c.Namespace, shared, all[c.Config.UID])
	// A worker's history starts only when the worker gets a setting of its own. Otherwise every worker would have a history.
	workers := slices.DeleteFunc(slices.Clone(c.Others), func(config *v1alpha1.NodeConfiguration) bool {
		return config.Generation == 1 && config.Spec.Kubelet == v1alpha1.Kubelet{} && config.Spec.Proxy == v1alpha1.Proxy{}
	})
	for _, config := range append(c.NodeConfigs(), workers...) {
		own := meta.FindStatusCondition(config.Status.Conditions, v1alpha1.ConditionReady)
		spec := history.Spec{
			Owner: config, Settings: config.Spec.ControlPlane,
			Ready: own != nil && own.Status == metav1.ConditionTrue && own.ObservedGeneration == config.Generation,
		}
		err = errors.Join(err, history.Record(ctx, c.Client, c.Namespace, spec, all[config.UID]))
	}
	return err
}
