// Package encryption works out from an API server's encryption config which stored objects it can read. It does no I/O.
package encryption

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// Flag is the API server's flag that names its encryption config.
const Flag = "encryption-provider-config"

// ConfigPath returns the path on the node of an API server's encryption config. If there is no config, it returns "" and false.
// If there is one that is not a file on the node, or the Pod's container cannot be read, it returns "" and true.
func ConfigPath(pod *corev1.Pod) (path string, set bool) {
	c, err := staticpod.Container(pod, string(v1alpha1.ComponentAPIServer))
	if err != nil || staticpod.FlagValue(c, Flag) == "" {
		return "", err != nil
	}
	return staticpod.OnHost(pod, c, staticpod.FlagValue(c, Flag)), true
}

// Keyring is an encryption config without its secrets. The zero value means no encryption.
type Keyring struct {
	Rules []Rule `json:"rules,omitempty"`
}

// Rule lists the keys of some resources. The first key is used for writing, and all of them for reading.
type Rule struct {
	Resources []string `json:"resources"`
	Keys      []Key    `json:"keys"`
}

// Key identifies one way to store an object: an encryption key, a KMS provider, or identity.
type Key struct {
	// Provider is aescbc, aesgcm, secretbox, kms-v1, kms-v2 or identity.
	Provider string `json:"provider"`
	Name     string `json:"name,omitempty"`
	// Digest is the digest of the key's secret.
	Digest string `json:"digest,omitempty"`
}

var identity = Key{Provider: "identity"}

func (k Key) String() string {
	if k == identity {
		return "identity (no encryption)"
	}
	return k.Provider + " key " + k.Name
}

// Use is one key of one resource.
type Use struct {
	Resource string
	Key      Key
}

func (u Use) String() string { return u.Key.String() + " for " + u.Resource }

// entry returns the name in the rules that covers a resource: the resource's own name, or else its group's wildcard, or else *.*.
// It returns "" if no rule covers the resource.
func (k *Keyring) entry(resource string) string {
	_, group, _ := strings.Cut(resource, ".")
	listed := k.resources()
	for _, name := range []string{resource, "*." + group, "*.*"} {
		if slices.Contains(listed, name) {
			return name
		}
	}
	return ""
}

// keysFor returns the keys from all rules that list a resource, as the API server does. Without a rule, it returns identity, so
// the result is never empty.
func (k *Keyring) keysFor(resource string) (keys []Key) {
	entry := k.entry(resource)
	for _, rule := range k.Rules {
		if slices.Contains(rule.Resources, entry) {
			keys = append(keys, rule.Keys...)
		}
	}
	if len(keys) == 0 {
		return []Key{identity}
	}
	return keys
}

func (k *Keyring) resources() (names []string) {
	for _, rule := range k.Rules {
		names = append(names, rule.Resources...)
	}
	return names
}

// lacks returns the keys that other has for a resource and k does not. With onlyFirst, it checks only the keys that other writes
// with.
func (k *Keyring) lacks(other *Keyring, onlyFirst bool) (missing []Use) {
	for _, resource := range slices.Compact(slices.Sorted(slices.Values(append(k.resources(), other.resources()...)))) {
		for i, key := range other.keysFor(resource) {
			if (i == 0 || !onlyFirst) && !slices.Contains(k.keysFor(resource), key) {
				missing = append(missing, Use{resource, key})
			}
		}
	}
	return missing
}

// CannotRead returns the keys that an API server with the other keyring writes with, and that an API server with k does not have.
func (k *Keyring) CannotRead(other *Keyring) []Use { return k.lacks(other, true) }

// Loses returns the keys of an earlier keyring that k does not have.
func (k *Keyring) Loses(earlier *Keyring) []Use { return k.lacks(earlier, false) }

// WritesLike reports whether two keyrings write every resource with the same key.
func (k *Keyring) WritesLike(other *Keyring) bool {
	return !slices.ContainsFunc(append(k.resources(), other.resources()...), func(name string) bool {
		return k.keysFor(name)[0] != other.keysFor(name)[0]
	})
}

// WritingKey returns the name of the key or KMS provider with which a resource is written, or "" if it is not encrypted.
func (k *Keyring) WritingKey(resource string) string { return k.keysFor(resource)[0].Name }
