package nodeservice

import (
	"context"
	"encoding/json"
	"errors"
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

// These ConfigMaps, in the operator's namespace, hold the original values that the operator has replaced in kubeadm's
// ConfigMaps. An annotation on kubeadm's ConfigMaps would not survive `kubeadm upgrade`.
const (
	kubeletRecord = "kubelet-replaced"
	proxyRecord   = "kube-proxy-replaced"
	replacedKey   = "replaced.json"
)

// IsRecord reports whether name is the name of a ConfigMap that holds such replaced values.
func IsRecord(name string) bool { return name == kubeletRecord || name == proxyRecord }

type replacedRecord struct {
	Version int            `json:"version"`
	Values  partial.Values `json:"values"`
}

// kubeadmConfigMap is a config that kubeadm keeps for all nodes, together with the values that it had before the cluster's
// settings were written into it.
type kubeadmConfigMap struct {
	all                   *Services
	schema                partial.Schema
	name, key, recordName string

	stored, record corev1.ConfigMap
	// file is nil if the ConfigMap is missing or cannot be parsed.
	file     *partial.File
	replaced partial.Values
	// recordError is set if a later release has written the record. Nothing may then be derived from it or stored over it.
	recordError error
}

// values returns the values that kubeadm would give a node if there were no spec.
func (s *kubeadmConfigMap) values() partial.Values {
	if s.file == nil {
		return s.replaced
	}
	return s.file.Values.With(s.replaced)
}

func (s *kubeadmConfigMap) readReplaced(ctx context.Context) error {
	if err := s.all.Reader.Get(ctx, client.ObjectKey{Namespace: s.all.Namespace, Name: s.recordName}, &s.record); err != nil {
		return client.IgnoreNotFound(err)
	}
	// A damaged record must not stop a repair. The current values in kubeadm's ConfigMap then count as kubeadm's own.
	record, err := format.Decode[replacedRecord](format.ReplacedConfig, []byte(s.record.Data[replacedKey]))
	if err == nil {
		s.replaced = record.Values
	} else if !errors.Is(err, format.ErrDamaged) {
		s.recordError = fmt.Errorf("read ConfigMap %s/%s: %w", s.all.Namespace, s.recordName, err)
	}
	return nil
}

func (s *kubeadmConfigMap) readStored(ctx context.Context) error {
	if err := s.all.Reader.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: s.name}, &s.stored); err != nil {
		return client.IgnoreNotFound(err)
	}
	// Treat a config that cannot be parsed as missing. kubeadm could not use it either.
	s.file, _ = s.schema.Parse([]byte(s.stored.Data[s.key]))
	return nil
}

// with returns kubeadm's config with the given values set, and how the stored config differs from that.
func (s *kubeadmConfigMap) with(values partial.Values) ([]byte, []v1alpha1.Drift, error) {
	if s.recordError != nil {
		return nil, nil, s.recordError
	}
	if s.file == nil {
		return nil, nil, fmt.Errorf("ConfigMap %s/%s is missing, or its key %s does not hold a valid %s",
			metav1.NamespaceSystem, s.name, s.key, s.schema.Kind)
	}
	text, drift, err := s.file.Edit(s.replaced.With(values))
	if err != nil {
		return nil, nil, fmt.Errorf("edit ConfigMap %s: %w", s.name, err)
	}
	return text, drift, nil
}

func (s *kubeadmConfigMap) write(ctx context.Context, cluster partial.Values) error {
	text, drift, err := s.with(cluster)
	if err != nil || len(drift) == 0 {
		return err
	}
	// Store the original values first, so that they are never lost if the manager is interrupted between the two writes.
	if err := s.storeReplaced(ctx, s.replaced.With(s.values().Only(cluster.Fields()))); err != nil {
		return err
	}
	if err := s.store(ctx, string(text)); err != nil {
		return err
	}
	condition.Announce(s.all.Events, s.all.Config, condition.Finding{
		Reason: v1alpha1.ReasonKubeadmConfigUpdated, Message: "wrote the cluster's settings into ConfigMap " + s.name,
	})
	return nil
}

func (s *kubeadmConfigMap) store(ctx context.Context, text string) error {
	s.stored.Data[s.key] = text
	if err := s.all.Client.Update(ctx, &s.stored); err != nil {
		return fmt.Errorf("update ConfigMap %s: %w", s.name, err)
	}
	return nil
}

// keepOnly forgets the original values of the fields that have been restored to kubeadm's value.
func (s *kubeadmConfigMap) keepOnly(ctx context.Context, cluster partial.Values) error {
	return s.storeReplaced(ctx, s.values().Only(cluster.Fields()))
}

func (s *kubeadmConfigMap) storeReplaced(ctx context.Context, values partial.Values) error {
	if values.Revision() == s.replaced.Revision() {
		return nil
	}
	if s.recordError != nil {
		return s.recordError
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
