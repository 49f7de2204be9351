// Package addon renders an Addon's package and applies it, for the controller and the plugin alike. Its objects are
// unstructured, since they may be of any kind.
package addon

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/specfile"
)

const (
	channelsFile   = "channels.yaml"
	valuesFile     = "values.yaml"
	defaultChannel = "stable"
)

// Problem is an error that only a person can fix, with the reason for a condition.
type Problem struct {
	Reason string
	Cause  error
}

func (p Problem) Error() string { return p.Cause.Error() }

func (p Problem) Unwrap() error { return p.Cause }

// Files are a package's, by name.
type Files map[string][]byte

// FilesOf returns the package in a ConfigMap.
func FilesOf(source *corev1.ConfigMap) Files {
	files := Files{}
	maps.Copy(files, source.BinaryData)
	for key, text := range source.Data {
		files[key] = []byte(text)
	}
	return files
}

// A key can have no slash, so a version's files have it as a prefix in place of a directory.
var versioned = regexp.MustCompile(`^(v?[0-9]+\.[0-9][0-9A-Za-z.-]*)_(.+)$`)

// release is one version of a package: its own files, laid over those that all share.
type release struct {
	version string
	files   Files
	// keys has the package's name for each file.
	keys map[string]string
}

func (files Files) pick(spec v1alpha1.AddonSpec) (*release, error) {
	r := &release{version: spec.Version, files: Files{}, keys: map[string]string{}}
	var versions []string
	for _, key := range slices.Sorted(maps.Keys(files)) {
		if causes := validation.IsConfigMapKey(key); len(causes) > 0 {
			return nil, fmt.Errorf("%q: %s", key, causes[0])
		}
		if parts := versioned.FindStringSubmatch(key); parts != nil {
			versions = append(versions, parts[1])
		} else if key != channelsFile {
			r.files[key] = files[key]
			r.keys[key] = key
		}
	}
	versions = slices.Compact(versions)
	if r.version == "" && (len(versions) > 0 || spec.Channel != "" || files[channelsFile] != nil) {
		channels, err := one[map[string]string](files[channelsFile])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", channelsFile, err)
		}
		channel := cmp.Or(spec.Channel, defaultChannel)
		r.version = channels[channel]
		if r.version == "" {
			return nil, fmt.Errorf("the package has no channel %q; its channels are %s, and its versions %s", channel, listed(slices.Sorted(maps.Keys(channels))), listed(versions))
		}
	}
	if r.version != "" && !slices.Contains(versions, r.version) {
		return nil, fmt.Errorf("the package has no version %q; its versions are %s", r.version, listed(versions))
	}
	for key, data := range files {
		if parts := versioned.FindStringSubmatch(key); parts != nil && parts[1] == r.version {
			r.files[parts[2]] = data
			r.keys[parts[2]] = key
		}
	}
	return r, nil
}

// one decodes a file that has one document, or none.
func one[T any](data []byte) (value T, _ error) {
	values, err := specfile.Documents[T](data)
	if err == nil && len(values) > 1 {
		err = fmt.Errorf("it has %d documents, and may have one", len(values))
	}
	if err != nil || len(values) == 0 {
		return value, err
	}
	return values[0], nil
}

func listed(names []string) string { return cmp.Or(strings.Join(names, ", "), "none") }
