package clusterconfiguration

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
)

// WritesBack reports whether settings that run everywhere belong in kubeadm's ConfigMaps. The scheduler says when.
func (c *Cluster) WritesBack() bool {
	spec := &c.Config.Spec
	// With every node excluded, everywhere is nowhere.
	return ptr.Deref(spec.UpdateKubeadmConfig, true) &&
		slices.ContainsFunc(c.Nodes, func(n *nodeconfiguration.Node) bool { return !c.Excludes(n.Object.Name) })
}

// RecordVersion raises the version in kubeadm-config, through writer, and says what that has now.
func (c *Cluster) RecordVersion(ctx context.Context, writer client.Client, version v1alpha1.Version) (string, error) {
	if !ptr.Deref(c.Config.Spec.UpdateKubeadmConfig, true) {
		return fmt.Sprintf("spec.updateKubeadmConfig is false, so it is for the owner of %s to set %s there", kubeadm.ConfigMapName, version), nil
	}
	if kubeadm.Reached(c.Kubeadm.KubernetesVersion, version) {
		return kubeadm.ConfigMapName + " has " + c.Kubeadm.KubernetesVersion, nil
	}
	text, err := kubeadm.WithVersion([]byte(c.stored.Data[kubeadm.ConfigMapKey]), version)
	if err == nil {
		err = c.store(ctx, writer, text)
	}
	return fmt.Sprintf("%s gets %s", kubeadm.ConfigMapName, version), err
}

// store leaves what was read as it is, so a second write in one pass conflicts.
func (c *Cluster) store(ctx context.Context, writer client.Client, text []byte) error {
	updated := c.stored.DeepCopy()
	updated.Data[kubeadm.ConfigMapKey] = string(text)
	if err := writer.Update(ctx, updated); err != nil {
		return fmt.Errorf("update ConfigMap %s: %w", kubeadm.ConfigMapName, err)
	}
	return nil
}

// WriteBack puts the cluster's settings into kubeadm-config, from which kubeadm renders them at a join or an upgrade.
// It is for when they run everywhere.
func (c *Cluster) WriteBack(ctx context.Context) error {
	spec := &c.Config.Spec
	if !c.WritesBack() {
		return nil
	}
	text, changed := []byte(c.stored.Data[kubeadm.ConfigMapKey]), []v1alpha1.Component{}
	settings := *c.Kubeadm.Settings.DeepCopy()
	for _, component := range v1alpha1.Components() {
		if c.Kubeadm.Facts.External(component) {
			continue
		}
		before := string(text)
		var err error
		if want, _ := effective.ForKubeadm(component, *spec.For(component), c.Kubeadm); effective.Revision(component, want) != effective.Revision(component, *settings.For(component)) {
			text, err = kubeadm.WithSettings(text, component, want)
			*settings.For(component) = want
		}
		for _, list := range component.SANLists() {
			if names := effective.SANsForKubeadm(list, &spec.ControlPlane, c.Kubeadm); err == nil && len(names) > len(*settings.SANs(list)) {
				text, err = kubeadm.WithSANs(text, component, list, names)
				*settings.SANs(list) = names
			}
		}
		if err != nil {
			return fmt.Errorf("edit %s in %s: %w", component.SpecField(), kubeadm.ConfigMapName, err)
		}
		if string(text) != before {
			changed = append(changed, component)
		}
	}
	if string(text) == c.stored.Data[kubeadm.ConfigMapKey] {
		return nil
	}
	if err := c.store(ctx, c.Client, text); err != nil {
		return err
	}
	c.Kubeadm.Settings = settings
	condition.Announce(c.Events, c.Config, condition.Finding{
		Reason: v1alpha1.ReasonKubeadmConfigUpdated, Message: fmt.Sprintf("wrote the settings of %s into %s", changed, kubeadm.ConfigMapName),
	})
	return nil
}
