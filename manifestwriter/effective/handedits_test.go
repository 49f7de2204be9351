package effective

import (
	"errors"
	"testing"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

func TestReportMergesThreeWays(t *testing.T) {
	for name, c := range map[string]struct {
		spec     v1alpha1.Settings
		want     string
		conflict bool
	}{
		"spec unchanged":    {spec: flags("v=2")},
		"spec agrees":       {spec: flags("v=4")},
		"another flag":      {spec: flags("v=2", "a=1"), want: "--a: (absent) → 1"},
		"a patch":           {spec: Merge(flags("v=2"), patch("", "spec: {priority: 1}")), want: "spec.priority: 2000001000 → 1"},
		"both changed":      {spec: flags("v=3"), want: "--v: 4 → 3", conflict: true},
		"changed or erased": {want: "--v: 4 → (absent)", conflict: true},
	} {
		t.Run(name, func(t *testing.T) {
			pod := plainNode(nil).Pods[scheduler]
			staticpod.SetFlag(own(pod), "v", []string{"4"})
			target := targetFor(pod, c.spec)
			target.Since = new(flags("v=2"))
			_, drift, err := target.Render(pod)
			conflict, found := errors.AsType[*ConflictError](err)
			if found {
				drift = conflict.Drift
			} else if err != nil {
				t.Fatal(err)
			}
			wantEqual(t, c.conflict, found)
			wantEqual(t, c.want, Describe(drift))
		})
	}
}
