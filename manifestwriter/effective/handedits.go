package effective

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// ConflictError says that the spec changed what had also been edited by hand.
type ConflictError struct {
	// Drift leads from the hand edits to what the spec wants.
	Drift []v1alpha1.Drift
}

func (e *ConflictError) Error() string {
	return "both the spec and a hand edit changed " + Describe(e.Drift)
}

// Describe lists drift for a message, such as "--v: 4 → 2; env[GOGC]: (absent) → sha256:…".
func Describe(drift []v1alpha1.Drift) string {
	const most = 5
	var parts []string
	for _, d := range drift[:min(len(drift), most)] {
		parts = append(parts, d.String())
	}
	if len(drift) > most {
		parts = append(parts, "and more")
	}
	return strings.Join(parts, "; ")
}

// keepHandEdits is a three-way merge: it gives pod the changes between the last applied settings and want.
func (t Target) keepHandEdits(pod, want *corev1.Pod) (*corev1.Pod, error) {
	applied, err := Target{Component: t.Component, Settings: *t.Since, Facts: t.Facts}.render(pod)
	if err != nil {
		return nil, err
	}
	var diffs [3][]v1alpha1.Drift
	for i, pair := range [][2]*corev1.Pod{{pod, want}, {pod, applied}, {applied, want}} {
		diffs[i], err = staticpod.Diff(pair[0], pair[1], t.Component)
		if err != nil {
			return nil, err
		}
	}
	drift, byHand, bySpec := diffs[0], diffs[1], diffs[2]
	if len(byHand) == 0 {
		return want, nil
	}
	if conflicts := slices.DeleteFunc(drift, func(d v1alpha1.Drift) bool {
		return !touches(byHand, d.Field) || !touches(bySpec, d.Field)
	}); len(conflicts) > 0 {
		return nil, &ConflictError{conflicts}
	}

	// The managed parts are merged by name, which a patch cannot do for flags. The rest is merged by a patch.
	have, err := settingsOf(pod, t.Component)
	if err != nil {
		return nil, err
	}
	wanted, err := settingsOf(want, t.Component)
	if err != nil {
		return nil, err
	}
	changed := func(field string) bool { return touches(bySpec, field) }
	settings := append(split(have).without(changed), split(wanted).without(func(field string) bool { return !changed(field) })...).join()
	pods := []*corev1.Pod{pod, applied, want}
	for i := range pods {
		pods[i], err = withSettings(pods[i], t.Component, settings)
		if err != nil {
			return nil, err
		}
	}
	patch, err := patchBetween(pods[1], pods[2])
	if err != nil {
		return nil, err
	}
	return applyPatch(pods[0], v1alpha1.PatchStrategic, patch)
}

func touches(drift []v1alpha1.Drift, field string) bool {
	return slices.ContainsFunc(drift, func(d v1alpha1.Drift) bool { return d.Field == field })
}
