// Package settings reads the objects that spec.etcd.backup refers to. The manager and the plugin share it.
package settings

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// ClusterID returns the UID of the namespace kube-system. It identifies a cluster, and a restore does not change it.
func ClusterID(ctx context.Context, r client.Reader) (string, error) {
	var system corev1.Namespace
	if err := r.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system); err != nil {
		return "", fmt.Errorf("read namespace %s: %w", metav1.NamespaceSystem, err)
	}
	return string(system.UID), nil
}

// Location returns a store without its credentials.
func Location(s3 *v1alpha1.S3Store) plan.Store {
	return plan.Store{Endpoint: s3.Endpoint, Bucket: s3.Bucket, Prefix: s3.Prefix, Region: s3.Region}
}

// Store returns a store with its credentials and its CAs, which are in the operator's namespace.
func Store(ctx context.Context, r client.Reader, namespace string, s3 *v1alpha1.S3Store) (*plan.Store, error) {
	store := Location(s3)
	var secret corev1.Secret
	if err := r.Get(ctx, client.ObjectKey{Namespace: namespace, Name: s3.CredentialsSecret}, &secret); err != nil {
		return nil, fmt.Errorf("read the S3 credentials in namespace %s: %w", namespace, err)
	}
	// A Secret that was made from a file often has a line break at the end of each value.
	value := func(key string) string { return strings.TrimSpace(string(secret.Data[key])) }
	store.AccessKeyID = value(v1alpha1.S3AccessKeyID)
	store.SecretAccessKey = value(v1alpha1.S3SecretAccessKey)
	store.SessionToken = value(v1alpha1.S3SessionToken)
	if store.AccessKeyID == "" || store.SecretAccessKey == "" {
		return nil, fmt.Errorf("the Secret %s/%s needs the keys %s and %s, and has %q", namespace, secret.Name,
			v1alpha1.S3AccessKeyID, v1alpha1.S3SecretAccessKey, slices.Sorted(maps.Keys(secret.Data)))
	}
	if s3.CAConfigMap == "" {
		return &store, nil
	}
	var cas corev1.ConfigMap
	if err := r.Get(ctx, client.ObjectKey{Namespace: namespace, Name: s3.CAConfigMap}, &cas); err != nil {
		return nil, fmt.Errorf("read the S3 store's CAs in namespace %s: %w", namespace, err)
	}
	// The extra line break keeps an empty ConfigMap from meaning the public CAs.
	store.CAs = strings.Join(slices.Sorted(maps.Values(cas.Data)), "\n") + "\n"
	return &store, nil
}

// Identity returns the text of a Secret that holds age private keys, under any keys.
func Identity(ctx context.Context, r client.Reader, namespace, name string) (text string, _ error) {
	var secret corev1.Secret
	if err := r.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &secret); err != nil {
		return "", fmt.Errorf("read the private key in namespace %s: %w", namespace, err)
	}
	for _, key := range slices.Sorted(maps.Keys(secret.Data)) {
		text += string(secret.Data[key]) + "\n"
	}
	return text, nil
}
