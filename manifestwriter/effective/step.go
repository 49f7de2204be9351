package effective

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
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
		if loaded, stale := t.Loaded[name]; stale && actual == desired {
			actual = loaded
			applied = "" // somebody has put it there, and nothing has restarted
		}
		if actual != "" {
			d.Actual = &actual
		}
		switch {
		case actual == desired || applied == desired: // the second is a hand edit that is to stay
		case applied != "" && actual != applied:
			return Step{}, &ConflictError{[]v1alpha1.Drift{d}}
		default:
			step.Files[name] = t.Contents[name]
			step.Drift = append(step.Drift, d)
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
