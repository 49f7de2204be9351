package nodeservice

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/partial"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
)

// The ConfigMaps, in the operator's namespace, that have what was replaced in kubeadm's. An annotation there would not
// outlive `kubeadm upgrade`.
const (
	kubeletRecord = "kubelet-replaced"
	proxyRecord   = "kube-proxy-replaced"
	replacedKey   = "replaced.json"
)

// IsRecord reports whether a ConfigMap of that name is one of them.
func IsRecord(name string) bool { return name == kubeletRecord || name == proxyRecord }

type replacedRecord struct {
	Version int            `json:"version"`
	Values  partial.Values `json:"values"`
}

// shared is a config that kubeadm keeps for all nodes, and what that said before the cluster's settings were written
// into it.
type shared struct {
	all                   *Services
	schema                partial.Schema
	name, key, recordName string

	stored, record corev1.ConfigMap
	// file is nil if there is none that can be read.
	file     *partial.File
	replaced partial.Values
}

// values are those that kubeadm would give a node if there were no spec.
func (s *shared) values() partial.Values {
	if s.file == nil {
		return s.replaced
	}
	return s.file.Values.With(s.replaced)
}

func (s *shared) readReplaced(ctx context.Context) error {
	if err := s.all.Reader.Get(ctx, client.ObjectKey{Namespace: s.all.Namespace, Name: s.recordName}, &s.record); err != nil {
		return client.IgnoreNotFound(err)
	}
	// A damaged one must not stop a repair. What kubeadm's ConfigMap says then counts as kubeadm's own.
	if record, err := format.Decode[replacedRecord](format.ReplacedConfig, []byte(s.record.Data[replacedKey])); err == nil {
		s.replaced = record.Values
	}
	return nil
}

func (s *shared) readStored(ctx context.Context) error {
	if err := s.all.Reader.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: s.name}, &s.stored); err != nil {
		return client.IgnoreNotFound(err)
	}
	s.file, _ = s.schema.Parse([]byte(s.stored.Data[s.key])) // kubeadm could not use it either
	return nil
}

// with returns kubeadm's text with those values, and how what is stored differs from that.
func (s *shared) with(values partial.Values) ([]byte, []v1alpha1.Drift, error) {
	if s.file == nil {
		return nil, nil, fmt.Errorf("ConfigMap %s/%s is missing, or its %s is no %s", metav1.NamespaceSystem, s.name, s.key, s.schema.Kind)
	}
	text, drift, err := s.file.Edit(s.replaced.With(values))
	if err != nil {
		return nil, nil, fmt.Errorf("edit ConfigMap %s: %w", s.name, err)
	}
	return text, drift, nil
}

func (s *shared) write(ctx context.Context, cluster partial.Values) error {
	text, drift, err := s.with(cluster)
	if err != nil || len(drift) == 0 {
		return err
	}
	// Whenever this is cut off, the record has at least what has been replaced.
	if err := s.storeReplaced(ctx, s.replaced.With(s.values().Only(cluster.Fields()))); err != nil {
		return err
	}
	if err := s.store(ctx, string(text)); err != nil {
		return err
	}
	condition.Announce(s.all.Events, s.all.Config, condition.Finding{Reason: v1alpha1.ReasonKubeadmConfigUpdated, Message: "wrote the cluster's settings into ConfigMap " + s.name})
	return nil
}

func (s *shared) store(ctx context.Context, text string) error {
	s.stored.Data[s.key] = text
	if err := s.all.Client.Update(ctx, &s.stored); err != nil {
		return fmt.Errorf("update ConfigMap %s: %w", s.name, err)
	}
	return nil
}

// keepOnly forgets the fields that have got kubeadm's value back.
func (s *shared) keepOnly(ctx context.Context, cluster partial.Values) error {
	return s.storeReplaced(ctx, s.values().Only(cluster.Fields()))
}

func (s *shared) storeReplaced(ctx context.Context, values partial.Values) error {
	if values.Revision() == s.replaced.Revision() {
		return nil
	}
	data, err := json.Marshal(replacedRecord{format.ReplacedConfig.Version(), values})
	s.record.Namespace = s.all.Namespace
	s.record.Name = s.recordName
	s.record.Data = map[string]string{replacedKey: string(data)}
	s.replaced = maps.Clone(values)
	switch {
	case err != nil:
	case s.record.ResourceVersion == "":
		err = s.all.Client.Create(ctx, &s.record)
	default:
		err = s.all.Client.Update(ctx, &s.record)
	}
	s.all.Moved = true
	if err != nil {
		return fmt.Errorf("store ConfigMap %s: %w", s.recordName, err)
	}
	return nil
}
