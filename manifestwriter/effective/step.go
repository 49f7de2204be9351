package effective

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/encryption"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// Step is what has to be written to bring a component to a target. With no Drift that is nothing.
type Step struct {
	Pod   *corev1.Pod
	Files Contents
	Drift []v1alpha1.Drift
}

// Step is Render for the manifest and the delivered files together. t is resolved, and found has the FileDigest of
// each of its files that exists.
func (t Target) Step(pod *corev1.Pod, found map[string]string) (Step, error) {
	want, drift, err := t.Render(pod)
	if err != nil {
		return Step{}, err
	}
	step := Step{Pod: want, Files: Contents{}, Drift: drift}
	for _, name := range FilePaths(t.Settings) {
		actual, desired, applied := found[name], fileDigestIn(&t.Settings, name), fileDigestIn(t.Since, name)
		d := v1alpha1.Drift{Field: staticpod.FileField(name), Desired: &desired}
		if actual != "" {
			d.Actual = &actual
		}
		switch {
		case actual == desired || applied == desired: // the second is a hand edit that is to stay
		case applied != "" && actual != applied:
			return Step{}, &ConflictError{[]v1alpha1.Drift{d}}
		default:
			step.Files[name], step.Drift = t.Contents[name], append(step.Drift, d)
		}
	}
	return step, nil
}

func fileDigestIn(s *v1alpha1.Settings, name string) string {
	for _, f := range ptr.Deref(s, v1alpha1.Settings{}).Files {
		if f.Path == name {
			return ptr.Deref(f.Content, "")
		}
	}
	return ""
}

// FirstPass returns the target to write for as long as some API server could not read what this one would store: the
// same encryption keys, with those in front that it writes with now. It also names those servers. With none, the
// target is t.
//
// keys has every control-plane node's, nil where they are not known. node is the node's own block of the spec.
func (t Target) FirstPass(pod *corev1.Pod, node v1alpha1.Settings, keys map[string]*encryption.Keyring) (Target, []string, error) {
	if t.Component != v1alpha1.ComponentAPIServer || len(t.Contents) == 0 {
		return t, nil, nil
	}
	want, err := t.render(pod)
	if err != nil {
		return t, nil, err
	}
	name, _ := encryption.ConfigPath(want)
	content, delivered := t.Contents[name]
	if !delivered {
		return t, nil, nil
	}
	if slices.Contains(FilePaths(node), name) {
		return t, nil, errors.New("every API server has to read the same keys, so the encryption config " + name + " belongs in the ClusterConfiguration")
	}
	final, err := encryption.Parse(content.Data)
	if err != nil {
		return t, nil, fmt.Errorf("%s: %w", name, err)
	}
	var behind []string
	own := keys[t.Facts.NodeName]
	for _, other := range slices.Sorted(maps.Keys(keys)) {
		if keys[other] == nil || len(keys[other].CannotRead(final)) > 0 {
			behind = append(behind, other)
		}
		if own == nil { // its file is gone, and the others' are the best guess
			own = keys[other]
		}
	}
	if len(behind) == 0 || own == nil {
		return t, nil, nil
	}
	data, reordered, err := encryption.KeepWriters(content.Data, own)
	if err != nil {
		return t, nil, fmt.Errorf("%s: %w", name, err)
	}
	if !reordered {
		return t, nil, nil
	}
	return t.withFile(name, Content{Data: data, Public: content.Public}), behind, nil
}
