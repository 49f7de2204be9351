package effective

import (
	"encoding/json"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/internal/memo"
)

// A pass of the manager renders each of a node's four manifests for up to three targets. So these have room for about twenty
// control-plane nodes. With more nodes, a pass only takes longer.
var (
	renderings  = memo.New[*corev1.Pod](256)
	comparisons = memo.New[comparison](256)
)

// remembered returns what compute returns for a Pod. compute may depend on the Pod and on the target, except for the contents of
// the target's files.
func remembered[V any](cache memo.Cache[V], t Target, pod *corev1.Pod, compute func(*corev1.Pod) (V, error)) (result V, err error) {
	if pod == nil {
		return compute(pod)
	}
	t.Contents = nil
	target, targetErr := json.Marshal(t)
	manifest, manifestErr := pod.Marshal()
	if err := errors.Join(targetErr, manifestErr); err != nil {
		return result, err
	}
	return cache.Get(func() (V, error) { return compute(pod) }, target, manifest)
}
