package sim

import (
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/memapi"
)

const (
	withinLimit = "no more workers are unavailable than maxUnavailableWorkers allows"
	harmsOne    = "a bad kubelet setting reaches at most one worker of each pool"
)

// waveHistory is what the checks remember about the changes of the workers.
type waveHistory struct {
	// workers is the number of workers that the cluster was built with.
	workers int
	// harmful are the writes of a bad setting.
	harmful []harmfulWrite
	// moved is when the user last changed a worker's labels.
	moved time.Time
}

type harmfulWrite struct {
	*decision
	node  *node
	pools []string
}

func (w *world) limitOf(policy *v1alpha1.Rollout) int {
	if policy.MaxUnavailableWorkers == nil {
		return 1
	}
	return max(1, must(intstr.GetScaledValueFromIntOrPercent(policy.MaxUnavailableWorkers, w.waves.workers, false)))
}

// checkLimit is called when the Job of a writer is created. It counts only what the manager must have known when it decided.
func (w *world) checkLimit(d *decision, n *node) {
	if n == nil || !n.worker || d.rollout == nil {
		return
	}
	unavailable := map[string]bool{n.name: true}
	for _, other := range w.workers() {
		if slices.Contains(d.rollout.ExcludeNodes, other.name) {
			continue
		}
		// A restore deletes the Jobs, although their containers may still run.
		writes := slices.ContainsFunc(other.jobs, func(j *jobPod) bool {
			job := memapi.Get[*batchv1.Job](&w.api, namespace, metav1.GetControllerOfNoCopy(j.pod).Name)
			return job != nil && job.Labels[jobLabel] == "writer" && !j.ended() && !w.judge.decisions[job.Name].at.After(d.at)
		})
		down := d.rollout.MaxUnavailableWorkers != nil && d.request.Command == nil && d.at.Sub(other.history.notReadySince) > noticeable &&
			other.history.notReadySince.After(other.history.backOnline) && !nodeReady(other.object())
		if writes || down {
			unavailable[other.name] = true
		}
	}
	if len(unavailable) > w.limitOf(d.rollout) {
		w.violate(withinLimit, "Job %s starts on %s, which makes too many workers unavailable at once: %v", d.request.ID, n.name, unavailable)
	}
	if len(unavailable) > 1 {
		w.count("wave", "writer beside another")
	}
}

// checkUpgradeLimit is called when a task of an upgrade begins.
func (w *world) checkUpgradeLimit(task *v1alpha1.RuntimeTask) {
	policy := &w.config().Spec.Rollout
	if !strings.Contains(task.Name, ".kubelets-") || w.tally["user: exclusion"] > 0 {
		return
	}
	var begun []string
	controlPlane := false
	for other := range memapi.All[*v1alpha1.RuntimeTask](&w.api) {
		n := w.node(other.Spec.NodeName)
		if n != nil && other.OwnerReferences[0].UID == task.OwnerReferences[0].UID && len(other.Status.Commands) > 0 &&
			!other.Status.Phase.Finished() {
			begun = append(begun, n.name)
			controlPlane = controlPlane || !n.worker
		}
	}
	if len(begun) > w.limitOf(policy) || len(begun) > 1 && controlPlane {
		w.violate(withinLimit, "the kubelets of %v are being upgraded at once", begun)
	}
	if len(begun) > 1 {
		w.count("wave", "upgrade beside another")
	}
}

// checkSpread is called before a writer replaces the configuration of a worker's kubelet.
func (n *node) checkSpread(d *decision) {
	w := n.w
	if d.request.Kubelet == nil || !harmsKubelets(string(d.request.Kubelet.Config["maxPods"])) || w.config() == nil ||
		slices.ContainsFunc(w.waves.harmful, func(earlier harmfulWrite) bool { return earlier.decision == d }) {
		return
	}
	write := harmfulWrite{decision: d, node: n, pools: []string{"no pool"}}
	for i, p := range n.pools() {
		write.pools = append(write.pools[:i], p.Name)
	}
	_, revision := d.subject()
	same := slices.DeleteFunc(slices.Clone(w.waves.harmful), func(earlier harmfulWrite) bool {
		_, other := earlier.subject()
		return other != revision
	})
	w.waves.harmful = append(w.waves.harmful, write)
	w.count("wave", "bad setting written")
	// A change cannot be blamed for a check that had failed before it. It is then kept, and vouches for the other workers.
	if slices.ContainsFunc(same, func(earlier harmfulWrite) bool { return earlier.kept }) {
		return
	}
	for _, earlier := range same {
		// The manager may go by the labels from before the user's last edit until its watch has caught up.
		settled := w.judge.repeatAllowed[kubeletComponent].Before(earlier.at) && w.waves.moved.Add(noticeable).Before(earlier.at)
		leftOut := earlier.node.history.heldSince.After(earlier.at) || slices.Contains(d.paused, earlier.node.name)
		if earlier.node != n && settled && !leftOut && slices.ContainsFunc(earlier.pools, func(p string) bool { return slices.Contains(write.pools, p) }) {
			w.violate(harmsOne, "Job %s writes on %s what Job %s has written on %s", d.request.ID, n.name, earlier.request.ID, earlier.node.name)
		}
	}
}
