package sim

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/memapi"
)

// The promises about a restore of etcd.
const (
	oneCluster      = "two etcd clusters never serve at once"
	restoreApproved = "a restore starts only with its approval, and only once"
	oldDataReturns  = "a restore that fails brings the old data back"
	restoreEnds     = "a restore ends on every node"
	revisionRises   = "the revision never falls"
	noOldWork       = "no work from before a restore starts after it"
	restoreHolds    = "nothing is changed before a restore is accepted"
)

// restorePhases are the phases that a node's restore journal can have.
var restorePhases = []string{
	"Preparing", "Armed", "Stopping", "Gathering", "Waiting", "Promised", "Swapping", "Verifying", "SettingAside", "Joining",
	"Starting", "Undoing", "Resuming", "Telling", "Checking", "Leaving",
}

// restoreAttempt is the part of a node's restore journal that the checks need. Its Phase is empty if no restore is in progress.
type restoreAttempt struct {
	plan.Restore
	Phase, Nonce string
}

// restoreHistory is what the simulator has seen of one node's restores so far. The invariants are checked against it.
type restoreHistory struct {
	// journal is the file that current was read from. moved is when the phase last changed.
	journal []byte
	current restoreAttempt
	moved   time.Time
	// latest is the current restore, or else the one before it.
	latest plan.Restore
	// stopped maps the ID of each restore that has stopped the node to the nonce of that attempt.
	stopped map[string]string
	// oldData is the node's database from before the current attempt.
	oldData []byte
}

// stoppedByRestore reports whether a restore is in a phase in which it may have removed the node's manifests.
func (n *node) stoppedByRestore() bool {
	return !slices.Contains([]string{"", "Preparing", "Armed", "Telling"}, n.restore.current.Phase)
}

// restoring reports whether a restore is in progress on the node. A follower that still waits for its coordinator does not count,
// because the coordinator may never start.
func (n *node) restoring() bool {
	return n.restore.current.Phase != "" && n.restore.current.Phase != "Armed"
}

// restoreHasBegun reports whether any node takes part in a restore. The user does not change etcd's members then.
func (w *world) restoreHasBegun() bool {
	return slices.ContainsFunc(w.nodes, func(n *node) bool { return n.restore.current.Phase != "" })
}

// restoreIsMoving reports whether a restore is in progress, and has not been in one phase for longer than any of its time limits.
func (w *world) restoreIsMoving() bool {
	return slices.ContainsFunc(w.nodes, func(n *node) bool { return n.restoring() && time.Since(n.restore.moved) < patience })
}

// followRestore is called when the node's restore journal may have changed.
func (n *node) followRestore() {
	w, h := n.w, &n.restore
	data := n.disk.Get(effective.StateDir + "/restore.json")
	if bytes.Equal(data, h.journal) {
		return
	}
	var journal struct{ Current restoreAttempt }
	if data != nil && json.Unmarshal(data, &journal) != nil {
		w.violate(wholeFiles, "the restore journal on %s is truncated", n.name)
	}
	before, now := h.current, journal.Current
	h.journal = data
	h.current = now
	if now.Nonce != before.Nonce {
		n.checkEnded(before)
		h.oldData = n.disk.Get(etcdDataDir + databaseFile)
	}
	if now.Phase == "" || now.Phase == before.Phase && now.Nonce == before.Nonce {
		return
	}
	h.moved = time.Now()
	h.latest = now.Restore
	w.judge.worked = time.Now()
	w.count("restore phase", now.Phase)
	w.note(n.name, "the restore is in the phase %s", now.Phase)
	if !slices.Contains(w.user.approvedRestores, now.ID) {
		w.violate(restoreApproved, "restore %s has started on %s, but the user has not approved it", now.ID, n.name)
	}
	if now.Phase == "Stopping" {
		if nonce, again := h.stopped[now.ID]; again && nonce != now.Nonce {
			w.violate(restoreApproved, "restore %s stops %s for a second time", now.ID, n.name)
		}
		h.stopped[now.ID] = now.Nonce
	}
	n.aimFault()
}

// checkEnded checks the data that an attempt has left on the node.
func (n *node) checkEnded(attempt restoreAttempt) {
	if attempt.Outcome == "" {
		return
	}
	n.w.count("restore on a node", string(attempt.Outcome))
	if data := n.disk.Get(etcdDataDir + databaseFile); attempt.Outcome == plan.NotRestored && !bytes.Equal(data, n.restore.oldData) {
		n.w.violate(oldDataReturns, "the restore has failed on %s, whose database is now %q instead of %q", n.name, data, n.restore.oldData)
	}
}

// checkClusters is called whenever the members' quorums have been worked out.
func (w *world) checkClusters() {
	var first *node
	for _, n := range w.controlPlane() {
		switch {
		case !n.etcdServes:
		case n.memberOf.replaced:
			w.violate(oneCluster, "%s serves the old data again, after the API has served the restored data", n.name)
		case first == nil:
			first = n
		case first.memberOf != n.memberOf:
			w.violate(oneCluster, "%s serves the cluster %s, and %s serves %s", first.name, first.memberOf.token, n.name, n.memberOf.token)
		}
	}
}

// checkRestoresAtRest is called once nothing has happened for a while.
func (w *world) checkRestoresAtRest() {
	for _, n := range w.controlPlane() {
		d, _ := decodeDatabase(n.disk.Get(etcdDataDir + databaseFile)) // A missing database has no token.
		switch m := w.etcd.live.member(n); {
		case n.restoring():
			w.violate(restoreEnds, "the restore on %s is still in the phase %s", n.name, n.restore.current.Phase)
		case d.Token != w.etcd.live.token || m == nil || m.Learner:
			w.violate(restoreEnds, "%s is not a voting member of the cluster %s, and its data is of %q", n.name, w.etcd.live.token, d.Token)
		}
	}
}

// checkNotFromBackup is called when a kubelet admits the pod of a Job.
func (w *world) checkNotFromBackup(pod *corev1.Pod) {
	if d := w.judge.decisions[metav1.GetControllerOfNoCopy(pod).Name]; d != nil && d.cluster != w.etcd.live {
		w.violate(noOldWork, "the writer %s has come back with a restore, and starts on %s", pod.Name, pod.Spec.NodeName)
	}
}

// checkMayRun is called when a task of the Operation has got a new Job.
func (w *world) checkMayRun(o *v1alpha1.Operation, job string) {
	if slices.Contains(w.judge.restoredBy, o.Name) {
		w.violate(restoreApproved, "Operation %s has already restored its backup, but starts Job %s", o.Name, job)
	}
	if restored := w.etcd.live.api; restored != nil {
		if old := memapi.Get[*v1alpha1.Operation](restored, "", o.Name); old != nil && old.UID == o.UID {
			w.violate(noOldWork, "Operation %s has come back with a restore, and starts Job %s", o.Name, job)
		}
	}
}

// checkAccepted is called for every object that is stored. Until the user has accepted a restore, the manager may start only
// the writers of a backup or a restore, and may not touch a Node or kubeadm's ConfigMaps.
func (w *world) checkAccepted(object client.Object) {
	if !w.judge.unaccepted || w.managers.serving == nil {
		return
	}
	var changes bool
	switch object := object.(type) {
	case *corev1.Secret:
		if object.Labels[jobLabel] == "writer" {
			command := requestIn(object).Command
			changes = command == nil || command.BackupEtcd == nil && command.RestoreEtcd == nil
		}
	case *corev1.ConfigMap:
		changes = object.Namespace == metav1.NamespaceSystem
	case *corev1.Node:
		changes = true
	}
	if changes {
		w.violate(restoreHolds, "the manager has stored %s", describe(object))
	}
}
