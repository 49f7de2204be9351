// Package encryption tells from API servers' encryption configs which stored objects each one can read. It does no I/O.
package encryption

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// Flag names an API server's encryption config.
const Flag = "encryption-provider-config"

// ConfigPath returns where on the node an API server's encryption config lies. That is "" if it has none, and also,
// with set true, if the file is not the node's.
func ConfigPath(pod *corev1.Pod) (path string, set bool) {
	c, err := staticpod.Container(pod, string(v1alpha1.ComponentAPIServer))
	if err != nil || staticpod.FlagValue(c, Flag) == "" {
		return "", err != nil
	}
	return staticpod.OnHost(pod, c, staticpod.FlagValue(c, Flag)), true
}

// Keyring is an encryption config without its secrets. The zero value is no encryption.
type Keyring struct {
	Rules []Rule `json:"rules,omitempty"`
}

// Rule gives resources their keys. The first one writes, and all read.
type Rule struct {
	Resources []string `json:"resources"`
	Keys      []Key    `json:"keys"`
}

// Key is a way to store an object.
type Key struct {
	// Provider is aescbc, aesgcm, secretbox, kms-v1, kms-v2 or identity.
	Provider string `json:"provider"`
	Name     string `json:"name,omitempty"`
	// Digest is that of the secret.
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

// entry returns the name under which the rules cover a resource, or "": its own, else its group's wildcard, else *.*.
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

// keysFor adds up the rules that list one resource, as the API server does. It never returns none.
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

// lacks returns the first keys of each of other's resources, or all of them, that k does not have.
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

// CannotRead returns what a server with the other keyring writes that one with k could not read.
func (k *Keyring) CannotRead(other *Keyring) []Use { return k.lacks(other, true) }

// Loses returns the keys of an earlier keyring that k does not have.
func (k *Keyring) Loses(earlier *Keyring) []Use { return k.lacks(earlier, false) }

// WritesLike reports whether two keyrings write every resource with the same key.
func (k *Keyring) WritesLike(other *Keyring) bool {
	return !slices.ContainsFunc(append(k.resources(), other.resources()...), func(name string) bool { return k.keysFor(name)[0] != other.keysFor(name)[0] })
}
