package clusterconfiguration

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
)

// Shared reads what the specs refer to, once for all nodes, so that they all get the same files.
func (c *Cluster) Shared(ctx context.Context) (nodeconfiguration.Shared, error) {
	shared := nodeconfiguration.Shared{Config: c.Config, Kubeadm: c.Kubeadm, Sources: effective.NewSources(), Keyrings: effective.Keyrings{}}
	specs := []*v1alpha1.ControlPlane{&c.Config.Spec.ControlPlane}
	for _, n := range c.Nodes {
		if shared.Keyrings[n.Object.Name] = n.Keyrings(); n.Config != nil {
			specs = append(specs, &n.Config.Spec.ControlPlane)
		}
	}
	err := ReadSources(ctx, c.Client, c.Namespace, shared.Sources, specs...)
	return shared, err
}

// ReadSources adds to sources the objects that the specs' files refer to, as far as they exist.
func ReadSources(ctx context.Context, c client.Client, namespace string, sources effective.Sources, specs ...*v1alpha1.ControlPlane) (err error) {
	for _, spec := range specs {
		for _, component := range v1alpha1.Components() {
			for _, f := range spec.For(component).Files {
				if ref := f.ConfigMapKeyRef; err == nil && ref != nil && sources.ConfigMaps[ref.Name] == nil {
					sources.ConfigMaps[ref.Name], err = get(ctx, c, namespace, ref.Name, &corev1.ConfigMap{})
				}
				if ref := f.SecretKeyRef; err == nil && ref != nil && sources.Secrets[ref.Name] == nil {
					sources.Secrets[ref.Name], err = get(ctx, c, namespace, ref.Name, &corev1.Secret{})
				}
			}
		}
	}
	return err
}
