package kubelets

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
)

// The ConfigMap, in the operator's namespace, that has what was replaced in kubelet-config. An annotation there would
// not outlive `kubeadm upgrade`.
const (
	ReplacedName = "kubelet-replaced"
	replacedKey  = "replaced.json"
)

type replacedRecord struct {
	Version int            `json:"version"`
	Values  kubelet.Values `json:"values"`
}

// defaults is kubeadm's kubelet-config, and what that said before the cluster's settings were written into it.
type defaults struct {
	stored, record corev1.ConfigMap
	// file is nil if there is none that can be read.
	file     *kubelet.File
	replaced kubelet.Values
}

// values are those that kubeadm would give a node if there were no spec.
func (d *defaults) values() kubelet.Values {
	if d.file == nil {
		return d.replaced
	}
	return d.file.Values.With(d.replaced)
}

func (all *Kubelets) readReplaced(ctx context.Context) error {
	d := &all.defaults
	if err := all.Client.Get(ctx, client.ObjectKey{Namespace: all.Namespace, Name: ReplacedName}, &d.record); err != nil {
		return client.IgnoreNotFound(err)
	}
	// A damaged one must not stop a repair. What kubelet-config says then counts as kubeadm's own.
	if record, err := plan.Decode[replacedRecord]([]byte(d.record.Data[replacedKey])); err == nil {
		d.replaced = record.Values
	}
	return nil
}

func (all *Kubelets) readStored(ctx context.Context) error {
	d := &all.defaults
	if err := all.Client.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: kubelet.ConfigMapName}, &d.stored); err != nil {
		return client.IgnoreNotFound(err)
	}
	d.file, _ = kubelet.Parse([]byte(d.stored.Data[kubelet.ConfigMapKey])) // kubeadm could not use it either
	return nil
}

// WriteBack puts the cluster's config into kubelet-config, which a node gets when it joins, once it runs everywhere.
func (all *Kubelets) WriteBack(ctx context.Context) error {
	d := &all.defaults
	cluster, invalid := kubelet.Merge(all.Config.Spec.Kubelet.Config)
	if invalid != nil || d.file == nil || !all.WritesBack() || !all.Sum().Ready() {
		return nil //nolint:nilerr // status says what is invalid
	}
	replaced := d.values().Only(cluster.Fields())
	text, drift, err := d.file.Edit(d.replaced.With(cluster))
	if err != nil {
		return fmt.Errorf("edit ConfigMap %s: %w", kubelet.ConfigMapName, err)
	}
	if len(drift) > 0 {
		// Whenever this is cut off, the record has at least what has been replaced.
		if err := all.storeReplaced(ctx, d.replaced.With(replaced)); err != nil {
			return err
		}
		d.stored.Data[kubelet.ConfigMapKey] = string(text)
		if err := all.Client.Update(ctx, &d.stored); err != nil {
			return fmt.Errorf("update ConfigMap %s: %w", kubelet.ConfigMapName, err)
		}
		condition.Announce(all.Events, all.Config, condition.Finding{Reason: v1alpha1.ReasonKubeadmConfigUpdated, Message: "wrote the kubelets' settings into " + kubelet.ConfigMapName})
	}
	return all.storeReplaced(ctx, replaced)
}

func (all *Kubelets) storeReplaced(ctx context.Context, values kubelet.Values) error {
	d := &all.defaults
	if values.Revision() == d.replaced.Revision() {
		return nil
	}
	data, err := json.Marshal(replacedRecord{plan.Version, values})
	d.record.Namespace, d.record.Name, d.record.Data, d.replaced = all.Namespace, ReplacedName, map[string]string{replacedKey: string(data)}, maps.Clone(values)
	switch {
	case err != nil:
	case d.record.ResourceVersion == "":
		err = all.Client.Create(ctx, &d.record)
	default:
		err = all.Client.Update(ctx, &d.record)
	}
	if all.Moved = true; err != nil {
		return fmt.Errorf("store ConfigMap %s: %w", ReplacedName, err)
	}
	return nil
}
