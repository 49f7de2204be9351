package plan

import (
	"errors"
	"maps"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// Afterwards asks a writer that has verified a new instance to end with an inspection.
type Afterwards struct {
	// Files are the delivered files to look at.
	Files []string `json:"files,omitempty"`
	// Premise is the controller's own, and comes back with the inspection.
	Premise string `json:"premise"`
}

// Seen is that inspection. To fit beside a result, it has only digests of the manifests that were not written.
type Seen struct {
	Premise string `json:"premise"`
	Pages   []Page `json:"pages"`
}

// Answer returns what was asked for.
func (a Afterwards) Answer(found Inspection, written v1alpha1.Component) (*Seen, error) {
	found.Manifests = maps.Clone(found.Manifests)
	for component, manifest := range found.Manifests {
		if component != written {
			manifest.Pod = nil
			found.Manifests[component] = manifest
		}
	}
	pages, err := found.Pages()
	if err != nil {
		return nil, err
	}
	return &Seen{Premise: a.Premise, Pages: pages}, nil
}

// Inspection takes the manifests that were left out from an earlier one. It fails if one of them has changed since.
func (s Seen) Inspection(earlier *Inspection) (*Inspection, error) {
	found, err := Assemble(s.Pages)
	if err != nil {
		return nil, err
	}
	for component, manifest := range found.Manifests {
		if manifest.Pod != nil {
			continue
		}
		if manifest.Digest != earlier.Manifests[component].Digest {
			return nil, errors.New("the manifest of " + string(component) + " has changed")
		}
		manifest.Pod = earlier.Manifests[component].Pod
		found.Manifests[component] = manifest
	}
	return found, nil
}
