package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/memapi"
)

// Every seed from firstPoolSeed on has more workers, which are in pools and are changed in waves.
const firstPoolSeed = 4_000_000

func (w *world) hasPools() bool { return w.seed >= firstPoolSeed }

// poolNames are also the labels that the pools select.
var poolNames = []string{"a", "b"}

var poolActions = []choice{
	{"kubelet setting", 5, setKubelet},
	{"pool's setting", 8, setPool},
	{"pool removed", 2, removePool},
	{"worker moved", 4, moveWorker},
	{"worker down", 3, takeWorkerDown},
	{"retry", 2, retry},
	{"upgrade in waves", 1, createUpgrade},
}

func (w *world) workers() []*node { return w.nodes[len(w.controlPlane()):] }

func (w *world) labelWorkers() {
	for _, n := range w.workers() {
		n.joinPools(pick(w, nil, poolNames[:1], poolNames[:1], poolNames[1:]))
	}
}

func (n *node) joinPools(names []string) {
	memapi.Edit(&n.w.api, n.object(), func(object *corev1.Node) {
		object.Labels = map[string]string{}
		for _, name := range names {
			object.Labels[name] = ""
		}
	})
}

// planPools returns about how long the first rollout will take, so that the other actions and the faults fall into that time.
func (w *world) planPools() time.Duration {
	w.waves.workers = len(w.workers())
	limit := intstr.Parse(pick(w, "1", "2", "3", "50%", "100%", "100%"))
	w.userAfter(w.user.span, func() {
		w.note("user", "sets maxUnavailableWorkers to %s", limit.String())
		w.editRollout(func(r *v1alpha1.Rollout) { r.MaxUnavailableWorkers = &limit })
		for _, name := range poolNames {
			w.editPool(name, func(*v1alpha1.Pool) {})
		}
		w.note("user", "%s", pick(w, setKubelet, setKubelet, setPool)(w))
	})
	if w.oneIn(16) {
		w.userAfter(w.between(w.user.span, 2*time.Minute), func() { w.note("user", "%s", backUpAndRestore(w)) })
	}
	w.user.span += w.between(time.Second, time.Minute)
	return 2 * time.Minute
}

func (w *world) editPool(name string, edit func(*v1alpha1.Pool)) {
	memapi.Edit(&w.api, w.config(), func(config *v1alpha1.ClusterConfiguration) {
		at := slices.IndexFunc(config.Spec.Pools, func(p v1alpha1.Pool) bool { return p.Name == name })
		if at < 0 {
			at = len(config.Spec.Pools)
			selector := v1alpha1.NodeSelector{MatchLabels: map[string]v1alpha1.LabelValue{name: ""}}
			config.Spec.Pools = append(config.Spec.Pools, v1alpha1.Pool{Name: name, NodeSelector: selector})
		}
		config.Spec.Kubelet.AllowRestart = new(true)
		edit(&config.Spec.Pools[at])
	})
	w.allowRepeat(kubeletComponent)
}

func setPool(w *world) string {
	name, maxPods := pick(w, poolNames...), pick(w, 13, 17, 400+w.random.IntN(3), 500+w.random.IntN(100))
	w.editPool(name, func(p *v1alpha1.Pool) { p.Kubelet.Config = withMaxPods(maxPods) })
	return fmt.Sprintf("sets maxPods to %d in the pool %s", maxPods, name)
}

func removePool(w *world) string {
	name := pick(w, poolNames...)
	memapi.Edit(&w.api, w.config(), func(config *v1alpha1.ClusterConfiguration) {
		config.Spec.Pools = slices.DeleteFunc(config.Spec.Pools, func(p v1alpha1.Pool) bool { return p.Name == name })
	})
	w.allowRepeat(kubeletComponent)
	return "removes the pool " + name
}

func moveWorker(w *world) string {
	if len(w.workers()) == 0 {
		return ""
	}
	n, names := pick(w, w.workers()...), pick(w, nil, poolNames[:1], poolNames[1:], poolNames)
	n.joinPools(names)
	w.waves.moved = time.Now()
	w.allowRepeat(kubeletComponent)
	return fmt.Sprintf("gives %s the labels %v", n.name, names)
}

// takeWorkerDown lasts long enough for the worker to count against the limit, and makes a change in that time.
func takeWorkerDown(w *world) string {
	if len(w.workers()) == 0 {
		return ""
	}
	n := pick(w, w.workers()...)
	n.cutOff++
	lasts := w.faultAfter(w.between(2*time.Minute, 5*time.Minute), func() { n.cutOff-- })
	w.userAfter(w.between(time.Minute, 2*time.Minute), func() { w.note("user", "%s", setKubelet(w)) })
	return fmt.Sprintf("takes %s off the network for %s", n.name, lasts)
}

// pools returns the pools of the spec that the node is in.
func (n *node) pools() []v1alpha1.Pool {
	return slices.DeleteFunc(slices.Clone(n.w.config().Spec.Pools), func(p v1alpha1.Pool) bool {
		_, labelled := n.object().Labels[p.Name]
		return !labelled
	})
}

// valuesFromPools returns the different values that the node's pools give maxPods.
func (n *node) valuesFromPools() (values []string) {
	for _, p := range n.pools() {
		if value := maxPodsIn(p.Kubelet.Config); value != "" && !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return values
}

func (n *node) hasPoolsThatDisagree() bool { return len(n.valuesFromPools()) > 1 }

// wantedMaxPods returns the value that the node's kubelet has to have, or "" if any value is right.
func (n *node) wantedMaxPods() string {
	w := n.w
	var kubeadms string
	// Only the NodeConfiguration's status says that a setting which no spec has any more once came from the operator.
	if w.hasPools() && w.tally["user: NodeConfiguration deleted"] == 0 && len(w.judge.restoredBy) == 0 {
		kubeadms = "100"
	}
	return cmp.Or(append(n.valuesFromPools(), maxPodsIn(w.config().Spec.Kubelet.Config), kubeadms)...)
}

func (w *world) repairPools() {
	for _, p := range w.config().Spec.Pools {
		if harmsKubelets(maxPodsIn(p.Kubelet.Config)) {
			w.editPool(p.Name, func(p *v1alpha1.Pool) { p.Kubelet.Config = withMaxPods(600) })
		}
	}
	for _, n := range w.workers() {
		if n.hasPoolsThatDisagree() {
			n.joinPools(poolNames[:1])
			w.waves.moved = time.Now()
		}
	}
}
