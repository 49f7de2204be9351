package sim

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/memapi"
)

// user is an administrator who edits specs, runs Operations, deletes things and sometimes logs in to a node.
type user struct {
	// pending counts the actions that are still to come. span is the period over which the planned actions are spread.
	pending int
	span    time.Duration
	// acted is the time of the last action, or zero.
	acted time.Time
	// serial is a counter that makes each value which the user sets different from all earlier ones.
	serial int
	// history has the cluster's earlier settings, for an undo.
	history []v1alpha1.ControlPlane
	// keys are all the encryption keys that the user has made, the newest first.
	keys []string
	// confirmed are the names of the trials that the user has confirmed.
	confirmed []string
	// approvedRestores are the values with which the user has approved restores.
	approvedRestores []string
	// loggedIn is true once the user has had to log in to a node to repair it.
	loggedIn bool
}

var actionKinds = []choice{
	{"good flag", 22, setGoodFlag},
	{"bad flag", 18, setBadFlag},
	{"node's own flag", 5, setNodeFlag},
	{"good file", 6, func(w *world) string { return deliverFile(w, false) }},
	{"bad file", 6, func(w *world) string { return deliverFile(w, true) }},
	{"kubelet setting", 7, setKubelet},
	{"new encryption key", 4, addKey},
	{"old encryption key dropped", 2, dropKeys},
	{"undo", 6, undo},
	{"retry", 4, retry},
	{"pause", 4, pauseCluster},
	{"pause of a node", 3, pauseNode},
	{"exclusion", 3, exclude},
	{"approvals", 3, askForApprovals},
	{"trial", 12, startTrial},
	{"window", 4, setWindow},
	{"custom check", 2, setCustomCheck},
	{"drift policy", 1, reportDrift},
	{"hold", 3, hold},
	{"hand edit", 4, editByHand},
	{"Operation", 12, createOperation},
	{"member replaced", 3, replaceAnyMember},
	{"backup", 2, takeBackup},
	{"backup schedule", 2, scheduleBackups},
	duringChange(choice{"hand edit", 2, editByHand}),
	duringChange(choice{"Job deleted", 2, deleteOne[*batchv1.Job]}),
	duringChange(choice{"pod deleted", 2, deleteOne[*corev1.Pod]}),
	duringChange(choice{"plan or record deleted", 3, deleteOne[*corev1.Secret]}),
	duringChange(choice{"NodeConfiguration deleted", 3, deleteOne[*v1alpha1.NodeConfiguration]}),
	duringChange(choice{"ClusterConfiguration deleted", 1, deleteClusterConfiguration}),
	duringChange(choice{"node removed", 2, removeNode}),
	duringChange(choice{"role label removed", 2, removeRoleLabel}),
}

// duringChange returns an action that starts a change first, and runs the given action while that change rolls out. These actions
// do little harm to a cluster at rest.
func duringChange(action choice) choice {
	return choice{action.name, action.weight, func(w *world) string {
		w.note("user", "%s", pick(w, setGoodFlag, setBadFlag)(w))
		w.userAfter(w.between(5*time.Second, 40*time.Second), func() { w.carryOut("user", action) })
		return ""
	}}
}

// planActions schedules the user's actions so closely that most of them come while an earlier one is still rolling out.
func (w *world) planActions() {
	w.user.span = w.between(15*time.Second, 30*time.Second)
	if w.hasRescue() {
		w.userAfter(5*time.Second, w.enableRescue)
	}
	var stretch time.Duration
	if w.changesAuthority() {
		stretch = w.planAuthorityChange()
	} else if w.hasPools() {
		stretch = w.planPools()
	} else if w.oneIn(8) || w.seed >= firstRestoreSeed && !w.hasRescue() {
		w.userAfter(w.between(w.user.span, 2*time.Minute), func() { w.note("user", "%s", backUpAndRestore(w)) })
	}
	actions := pick(w, 1, 2, 2, 3, 3, 4, 5)
	for range actions {
		action := w.choose(actionKinds)
		if w.hasPools() && !w.oneIn(3) {
			action = w.choose(poolActions)
		}
		w.user.span += stretch / time.Duration(actions)
		w.userAfter(w.user.span, func() { w.carryOut("user", action) })
		w.user.span += w.between(0, pick(w, 10*time.Second, 40*time.Second, 2*time.Minute))
	}
}

// userAfter runs an action of the user's after the delay. If the API is down then, the user waits for it, but gives up after four
// minutes.
func (w *world) userAfter(delay time.Duration, act func()) {
	w.user.pending++
	giveUp := time.Now().Add(delay + 4*time.Minute)
	var try func()
	try = func() {
		possible := w.apiIsUp() && w.config() != nil
		if !possible && !reached(giveUp) {
			w.line.After(5*time.Second, try)
			return
		}
		w.user.pending--
		if possible {
			w.user.acted = time.Now()
			act()
		}
	}
	w.line.After(delay, try)
}

// once has the user watch the cluster until it has a ClusterConfiguration and ready is true, and then calls next. The user gives up
// after the limit.
func (w *world) once(limit time.Duration, ready func() bool, next func()) {
	const interval = 2 * time.Second
	w.user.pending++
	w.line.After(interval, func() {
		w.user.pending--
		if w.config() != nil && ready() {
			next()
		} else if limit > 0 {
			w.once(limit-interval, ready, next)
		}
	})
}

// later schedules the second half of an action, such as resuming after a pause. One time in four, the user forgets it.
func (w *world) later(what string, act func()) {
	if !w.oneIn(4) {
		w.userAfter(w.between(20*time.Second, 3*time.Minute), func() {
			w.note("user", "%s", what)
			act()
		})
	}
}

func (w *world) apiIsUp() bool {
	return !w.etcd.live.full && slices.ContainsFunc(w.nodes, func(n *node) bool { return n.apiServes })
}

func (w *world) nextValue() string {
	w.user.serial++
	return strconv.Itoa(w.user.serial)
}

func (w *world) editRollout(edit func(*v1alpha1.Rollout)) {
	memapi.Edit(&w.api, w.config(), func(config *v1alpha1.ClusterConfiguration) { edit(&config.Spec.Rollout) })
}

// editNode edits the spec of the node's NodeConfiguration. It returns false if the node has none.
func (w *world) editNode(n *node, edit func(*v1alpha1.NodeConfigurationSpec)) bool {
	if n.config() == nil {
		return false
	}
	memapi.Edit(&w.api, n.config(), func(config *v1alpha1.NodeConfiguration) { edit(&config.Spec) })
	return true
}

func retry(w *world) string {
	w.editRollout(func(r *v1alpha1.Rollout) { r.Retry = w.nextValue() })
	w.allowAllRepeats()
	return "sets retry"
}

// alsoChange makes a good change shortly after a pause, a hold or a similar action, so that this action has a change to block.
func (w *world) alsoChange() {
	w.userAfter(w.between(0, 5*time.Second), func() { w.note("user", "%s", setGoodFlag(w)) })
}

func pauseCluster(w *world) string {
	w.editRollout(func(r *v1alpha1.Rollout) { r.Paused = true })
	w.alsoChange()
	w.later("resumes the rollout", func() { w.editRollout(func(r *v1alpha1.Rollout) { r.Paused = false }) })
	return "pauses the rollout"
}

func pauseNode(w *world) string {
	n := pick(w, w.nodes...)
	if !w.editNode(n, func(spec *v1alpha1.NodeConfigurationSpec) { spec.Paused = true }) {
		return ""
	}
	w.alsoChange()
	w.later("resumes "+n.name, func() { w.editNode(n, func(spec *v1alpha1.NodeConfigurationSpec) { spec.Paused = false }) })
	return "pauses " + n.name
}

func exclude(w *world) string {
	set := func(names ...string) {
		w.editRollout(func(r *v1alpha1.Rollout) { r.ExcludeNodes = names })
		w.allowAllRepeats()
	}
	n := pick(w, w.nodes...)
	set(n.name)
	w.noteSkipped(n.name) // A change of an authority leaves out an excluded worker.
	w.alsoChange()
	w.later("clears excludeNodes", func() { set() })
	return "excludes " + n.name
}

func askForApprovals(w *world) string {
	w.editRollout(func(r *v1alpha1.Rollout) { r.Mode = v1alpha1.ModeControlled })
	w.alsoChange()
	for range 3 {
		n := pick(w, w.controlPlane()...)
		w.later("approves the pending changes on "+n.name, func() { w.approve(n) })
	}
	return "sets the mode to Controlled"
}

func (w *world) approve(n *node) {
	for _, status := range cmp.Or(n.config(), &v1alpha1.NodeConfiguration{}).Status.Components {
		if status.Change != "" {
			w.editRollout(func(r *v1alpha1.Rollout) {
				r.Approvals = append(r.Approvals, v1alpha1.Approval{Node: n.name, Change: status.Change})
			})
		}
	}
}

func reportDrift(w *world) string {
	w.editRollout(func(r *v1alpha1.Rollout) { r.DriftPolicy = v1alpha1.DriftReport })
	return "sets the drift policy to Report, and " + editByHand(w)
}

func hold(w *world) string {
	n := pick(w, w.nodes...)
	if !n.powered {
		return ""
	}
	n.disk.Put(plan.HoldFile, []byte("\n"))
	n.history.heldSince = time.Now()
	w.alsoChange()
	w.later("lifts the hold on "+n.name, func() { n.disk.Delete(plan.HoldFile) })
	return "puts a hold on " + n.name
}

// noteHeldCommand has the user lift a worker's hold after a few tries. The manager does not inspect workers, so an Operation tries
// again every minute, and the cluster would never come to rest.
func (n *node) noteHeldCommand() {
	n.history.heldCommands++
	if n.history.heldCommands >= 3 {
		n.w.note("user", "lifts the hold on %s, for which an Operation is waiting", n.name)
		n.disk.Delete(plan.HoldFile)
	}
}

// deleteOne deletes one of the operator's own objects of kind T, chosen at random.
func deleteOne[T client.Object](w *world) string {
	objects := slices.DeleteFunc(slices.Collect(memapi.All[T](&w.api)), func(object T) bool {
		return object.GetNamespace() != "" && (object.GetNamespace() != namespace || len(object.GetLabels()) == 0)
	})
	if len(objects) == 0 {
		return ""
	}
	object := pick(w, objects...)
	w.noteDeleted(object)
	w.api.Delete(object)
	return "deletes " + describe(object)
}

// deleteClusterConfiguration deletes the ClusterConfiguration, and creates it again with the same spec a little later.
func deleteClusterConfiguration(w *world) string {
	again := &v1alpha1.ClusterConfiguration{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.ClusterName}, Spec: *w.config().Spec.DeepCopy()}
	w.api.Delete(w.config())
	lasts := w.faultAfter(w.between(5*time.Second, time.Minute), func() {
		if w.config() == nil { // A restore may have brought the object back.
			w.api.Put(again)
			w.judge.unaccepted = false
		}
		w.user.acted = time.Now()
	})
	return fmt.Sprint("deletes the ClusterConfiguration for ", lasts)
}

func describe(object client.Object) string {
	return reflect.TypeOf(object).Elem().Name() + " " + object.GetName()
}

// removeNode models `kubeadm reset` and `kubectl delete node` for the last node. The first two control-plane nodes are never
// removed, because the managers run there.
func removeNode(w *world) string {
	n := w.nodes[len(w.nodes)-1]
	if !n.worker && (len(w.nodes) < 3 || w.restoreHasBegun() || w.faults.lostMember) {
		return ""
	}
	w.switchOff(n)
	w.forget(n)
	return "removes " + n.name + " from the cluster"
}

func (w *world) switchOff(n *node) {
	n.cutPower()
	w.nodes = slices.DeleteFunc(slices.Clone(w.nodes), func(other *node) bool { return other == n })
	w.gone = append(w.gone, n)
}

// forget deletes the Node and the etcd member of a machine that is gone.
func (w *world) forget(n *node) {
	w.removeMember(n)
	if n.object() != nil {
		w.api.Remove(n.object())
	}
	w.allowAllRepeats()
}

func removeRoleLabel(w *world) string {
	n := w.victim()
	if n.worker {
		return ""
	}
	memapi.Edit(&w.api, n.object(), func(object *corev1.Node) { object.Labels = nil })
	lasts := w.faultAfter(w.between(5*time.Second, time.Minute), func() {
		if n.object() != nil {
			memapi.Edit(&w.api, n.object(), func(object *corev1.Node) { object.Labels = map[string]string{roleLabel: ""} })
		}
		w.user.acted = time.Now()
	})
	return fmt.Sprintf("removes the role label of %s for %s", n.name, lasts)
}
