package effective

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

func TestChangingARenderedPodDoesNotChangeTheNextOne(t *testing.T) {
	node := plainNode(nil)
	target := Target{Component: scheduler, Settings: flags("v=4"), Facts: node.Facts}
	want := must(target.compare(node.Pods[scheduler]))
	for range 2 {
		pod, drift, err := target.Render(node.Pods[scheduler])
		if diff := cmp.Diff(want.want, pod) + cmp.Diff(want.drift, drift); err != nil || diff != "" || len(drift) != 1 {
			t.Fatalf("the drift is %v and the error is %v (-want +got):\n%s", drift, err, diff)
		}
		staticpod.SetFlag(&pod.Spec.Containers[0], "v", []string{"9"})
		*drift[0].Desired = "9"
	}
}
