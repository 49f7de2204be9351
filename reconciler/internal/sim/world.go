package sim

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/memapi"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/timeline"
)

const (
	etcd              = v1alpha1.ComponentEtcd
	apiServer         = v1alpha1.ComponentAPIServer
	controllerManager = v1alpha1.ComponentControllerManager
	scheduler         = v1alpha1.ComponentScheduler

	namespace = "kubeadm-operator-system"
	// tick is how often kubelets, components and controllers act.
	tick = 500 * time.Millisecond
)

// world is one cluster with everything in and around it.
type world struct {
	random *rand.Rand
	line   timeline.Timeline
	seed   uint64
	began  time.Time
	api    memapi.Store
	etcd   etcdClusters
	// nodes are the nodes that have not been removed. The control-plane nodes come first.
	nodes []*node
	// gone are the machines that are switched off for good. Their Nodes may still exist, or come back with a restore.
	gone []*node

	controllers controllers
	managers    managers
	faults      faults
	user        user
	judge       judge
	trust       trustHistory
	waves       waveHistory
	// jobPods has the pods of the operator's Jobs on each node, as they were when the tick began.
	jobPods map[string][]*corev1.Pod

	trace     []string
	tally     map[string]int
	violation string
}

func newWorld(seed uint64) *world {
	w := &world{seed: seed, random: rand.New(rand.NewPCG(seed, 0)), began: time.Now(), tally: map[string]int{}}
	playing = w
	w.line.AfterEach = w.checkAfterEvent
	w.api.Default = applyDefaults
	w.api.Changed = w.objectChanged
	w.judge = newJudge()
	w.faults.waiting = map[trigger]*waitingFault{}
	return w
}

func (w *world) buildRandomCluster() {
	if w.hasPools() {
		w.buildCluster(pick(w, 1, 1, 1, 3), pick(w, 3, 4, 6, 9))
		w.labelWorkers()
		return
	}
	w.buildCluster(pick(w, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 3, 3, 3, 3, 3, 3, 3, 3, 3, 5), pick(w, 0, 0, 1, 1, 2))
}

// play runs the seed from the start of the cluster to the final checks. It stops at the first violation.
func (w *world) play() {
	defer w.line.Close()
	defer func() {
		if cause := recover(); cause != nil && w.violation == "" {
			w.violate("no panic", "%v\n%s", cause, debug.Stack())
		}
	}()
	w.buildRandomCluster()
	w.tick()
	w.runFor(30 * time.Second)
	w.installOperator()
	w.planActions()
	w.planFaults()
	w.runUntil(func() bool { return w.user.pending == 0 && w.faults.pending == 0 && !w.restoreIsMoving() })
	w.end()
}

func (w *world) runUntil(done func() bool) {
	for w.violation == "" && !done() {
		w.line.Step()
	}
}

func (w *world) runFor(duration time.Duration) {
	end := time.Now().Add(duration)
	w.runUntil(func() bool { return !time.Now().Before(end) })
}

func (w *world) tick() {
	w.line.After(tick, w.tick)
	w.jobPods = map[string][]*corev1.Pod{}
	for pod := range memapi.All[*corev1.Pod](&w.api) {
		if pod.Namespace == namespace {
			w.jobPods[pod.Spec.NodeName] = append(w.jobPods[pod.Spec.NodeName], pod)
		}
	}
	for _, n := range w.nodes {
		n.tick()
	}
	w.refreshHealth()
	w.runControllers()
	w.runManagers()
}

func (w *world) objectChanged(before, after client.Object) {
	w.wakeManagers(before, after)
	w.queueEvent(before, after)
	if after != nil {
		w.checkStored(before, after)
	}
}

// applyDefaults fills in the CRD defaults that the loop and the modelled user rely on. It leaves out the other defaults.
func applyDefaults(object client.Object) {
	switch object := object.(type) {
	case *v1alpha1.ClusterConfiguration:
		object.Spec.Rollout.Default()
	case *v1alpha1.Operation:
		object.Spec.Mode = cmp.Or(object.Spec.Mode, v1alpha1.ModeAuto)
	}
}

// config returns the ClusterConfiguration, or nil if there is none.
func (w *world) config() *v1alpha1.ClusterConfiguration {
	return memapi.Get[*v1alpha1.ClusterConfiguration](&w.api, "", v1alpha1.ClusterName)
}

// controlPlane returns the nodes that run a control plane, whatever their labels say.
func (w *world) controlPlane() []*node {
	if at := slices.IndexFunc(w.nodes, func(n *node) bool { return n.worker }); at >= 0 {
		return w.nodes[:at]
	}
	return w.nodes
}

// node returns the node with that name, or nil if the node has been removed.
func (w *world) node(name string) *node {
	if at := slices.IndexFunc(w.nodes, func(n *node) bool { return n.name == name }); at >= 0 {
		return w.nodes[at]
	}
	return nil
}

// note adds a line to the trace.
func (w *world) note(who, text string, args ...any) {
	w.trace = append(w.trace, fmt.Sprintf("%8.2f %-9s ", time.Since(w.began).Seconds(), who)+fmt.Sprintf(text, args...))
}

func (w *world) count(kind, name string) { w.tally[kind+": "+name]++ }

// violate records that a promise was broken. Only the first violation of a seed is kept.
func (w *world) violate(promise, text string, args ...any) {
	if w.violation == "" {
		w.violation = promise + ": " + fmt.Sprintf(text, args...)
		w.note("VIOLATION", "%s", w.violation)
	}
}

func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

func (w *world) between(shortest, longest time.Duration) time.Duration {
	return (shortest + time.Duration(w.random.Int64N(int64(longest-shortest)))).Truncate(time.Millisecond)
}

func pick[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

// choice is an entry in the table of faults, or in the table of the user's actions.
type choice struct {
	name string
	// weight says how often this entry is chosen, compared with the other entries.
	weight int
	// do carries out the fault or the action, and returns a description for the trace. It returns "" if it is not possible now.
	do func(*world) string
}

func (w *world) choose(choices []choice) choice {
	var weighted []choice
	for _, c := range choices {
		weighted = append(weighted, slices.Repeat([]choice{c}, c.weight)...)
	}
	return pick(w, weighted...)
}

// carryOut reports whether the fault or the action was possible.
func (w *world) carryOut(kind string, c choice) bool {
	done := c.do(w)
	if done != "" {
		w.note(kind, "%s", done)
		w.count(kind, c.name)
		if phase := w.authorityPhase(); kind == "fault" && phase != "" {
			w.count("authority fault in "+string(phase), c.name)
		}
	}
	w.refreshHealth()
	return done != ""
}

func reached(moment time.Time) bool { return !time.Now().Before(moment) }
