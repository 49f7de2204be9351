package sim

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/memapi"
)

// The seeds from firstRestoreSeed up to firstRescueSeed all play a restore. Of the others, one in eight does.
const firstRestoreSeed = 1_000_000

// backUpAndRestore takes a backup, often changes something, and then restores a backup.
func backUpAndRestore(w *world) string {
	w.once(6*time.Minute, func() bool { return w.config().Status.Etcd.LastBackup != nil }, func() {
		if w.oneIn(2) {
			w.userAfter(0, func() { w.note("user", "%s", pick(w, setGoodFlag, setGoodFlag, addKey)(w)) })
		}
		w.userAfter(w.between(0, time.Minute), w.createRestore)
	})
	return takeBackup(w) + ", in order to restore its backup"
}

func (w *world) operation(name string) *v1alpha1.Operation {
	return memapi.Get[*v1alpha1.Operation](&w.api, "", name)
}

func (w *world) createRestore() {
	backups := w.config().Status.Etcd.Backups
	if len(backups) == 0 {
		return
	}
	o := &v1alpha1.Operation{ObjectMeta: metav1.ObjectMeta{Name: "restore-" + w.nextValue()}}
	o.Spec.RestoreEtcd = &v1alpha1.RestoreEtcdOperation{Backup: pick(w, backups...).Name}
	members := w.controlPlane()
	if w.allMembersWork() && w.oneIn(6) {
		w.faults.lostMember = true
		w.note("fault", "%s is gone for good", members[len(members)-1].name)
		w.count("restore", "with a node that is gone")
		w.switchOff(members[len(members)-1])
		w.userAfter(w.between(2*time.Minute, 6*time.Minute), w.correctNodes)
	}
	for _, n := range w.gone {
		if !n.worker {
			o.Spec.RestoreEtcd.GoneNodes = append(o.Spec.RestoreEtcd.GoneNodes, n.name)
		}
	}
	w.api.Put(o)
	w.note("user", "creates Operation %s for backup %s", o.Name, o.Spec.RestoreEtcd.Backup)
	w.awaitRestoreWarning(o.Name, 2)
}

// awaitRestoreWarning waits until the Operation asks for its approval, and mostly gives it. The user often does something
// else first, which is then in progress when the restore starts. A failed task is retried that many times.
func (w *world) awaitRestoreWarning(name string, retries int) {
	needsUser := func() bool {
		o := w.operation(name)
		return o == nil || o.Status.Approval != nil || o.Status.Phase == v1alpha1.PhaseFailed || o.Status.Phase.Finished()
	}
	w.once(8*time.Minute, needsUser, func() {
		w.userAfter(w.between(0, 20*time.Second), func() {
			switch o := w.operation(name); {
			case o == nil || o.Status.Phase.Finished():
			case o.Status.Approval != nil && w.oneIn(8):
				w.count("restore", "not approved")
			case o.Status.Approval != nil && w.oneIn(3):
				w.carryOut("user", w.choose(actionKinds))
				w.userAfter(w.between(0, 30*time.Second), func() { w.awaitRestoreWarning(name, retries) })
			case o.Status.Approval != nil:
				w.approveRestore(o)
			case retries > 0:
				w.note("user", "retries %s", name)
				memapi.Edit(&w.api, o, w.unblock)
				w.userAfter(20*time.Second, func() { w.awaitRestoreWarning(name, retries-1) })
			}
		})
	})
}

// approveStep approves the step that cannot be undone, for which the Operation is waiting.
func (w *world) approveStep(o *v1alpha1.Operation) {
	w.note("user", "approves %s with %s", o.Name, o.Status.Approval.Value)
	w.user.approvedRestores = append(w.user.approvedRestores, o.Status.Approval.Value)
	memapi.Edit(&w.api, o, func(o *v1alpha1.Operation) { o.Spec.Approvals = append(o.Spec.Approvals, *o.Status.Approval) })
}

func (w *world) approveRestore(o *v1alpha1.Operation) {
	w.approveStep(o)
	w.count("restore", "approved")
	w.planRestoreFaults()
	inGit, before := w.operation(o.Name), w.etcd.live
	ended := func() bool {
		o := w.operation(o.Name)
		return w.apiIsUp() && (o == nil || o.Status.Phase == v1alpha1.PhaseFailed || o.Status.Phase.Finished())
	}
	w.once(30*time.Minute, func() bool { return w.etcd.live != before || ended() }, func() {
		if w.oneIn(2) {
			w.userAfter(w.between(0, pick(w, 5*time.Second, time.Minute)), func() { w.applyAgain(inGit) })
		}
		if w.etcd.live != before {
			w.afterRestore()
		}
	})
}

// applyAgain creates an Operation as git has it, with its old approval. It deletes the Operation first if that still exists.
func (w *world) applyAgain(inGit *v1alpha1.Operation) {
	w.note("user", "applies Operation %s again, with its old approval", inGit.Name)
	w.count("restore", "applied again")
	w.api.Remove(inGit)
	w.api.Put(&v1alpha1.Operation{ObjectMeta: metav1.ObjectMeta{Name: inGit.Name}, Spec: *inGit.Spec.DeepCopy()})
}

// afterRestore is what the user does once the API is back with the restored data.
func (w *world) afterRestore() {
	w.userAfter(w.between(5*time.Second, time.Minute), w.correctNodes)
	if w.oneIn(2) {
		w.alsoChange()
	}
	isWaiting := func(shown *v1alpha1.RestoreStatus) bool { return shown != nil && shown.ID == w.judge.restored.ID }
	w.once(5*time.Minute, func() bool { return isWaiting(w.config().Status.Etcd.Restore) }, func() {
		if w.oneIn(8) {
			w.count("restore", "followed by another")
			w.userAfter(w.between(0, time.Minute), w.createRestore)
		}
		w.later("accepts the restore that status shows", w.acceptRestore)
	})
}

func (w *world) acceptRestore() {
	if shown := w.config().Status.Etcd.Restore; shown != nil {
		w.editRollout(func(r *v1alpha1.Rollout) { r.AcceptRestore = shown.ID })
		if shown.ID == w.judge.restored.ID && w.judge.unaccepted {
			w.judge.unaccepted = false
			w.count("restore", "accepted")
		}
	}
}

// correctNodes removes what is left of the machines that are gone, and labels the Nodes that lack their role. A restore can cause
// both.
func (w *world) correctNodes() {
	for _, n := range w.gone {
		if n.object() != nil || w.etcd.live.member(n) != nil {
			w.note("user", "removes %s from the cluster", n.name)
			w.forget(n)
		}
	}
	for _, n := range w.controlPlane() {
		if len(n.object().Labels) == 0 {
			w.note("user", "gives %s its role label", n.name)
			memapi.Edit(&w.api, n.object(), func(object *corev1.Node) { object.Labels = map[string]string{roleLabel: ""} })
		}
	}
}

// serveRestoredData is called when a node's API server is the first to serve a restored cluster, which then becomes the live one.
func (w *world) serveRestoredData(by *node) {
	c := by.memberOf
	w.note("api", "serves the cluster %s", c.token)
	w.count("restore", fmt.Sprint("served on ", len(w.controlPlane()), " control-plane nodes"))
	if c.api.Revision() <= w.api.Revision() {
		w.violate(revisionRises, "the revision falls from %d to %d", w.api.Revision(), c.api.Revision())
	}
	w.etcd.live.replaced = true
	w.etcd.live = c
	w.api.Load(c.api)
	w.judge.restoredBy = append(w.judge.restoredBy, by.restore.latest.Operation)
	w.judge.storedUnder = slices.Clone(c.storedUnder)
	w.judge.restored = by.restore.latest
	w.judge.unaccepted = w.config() != nil
	for _, n := range w.nodes {
		if n.object() == nil { // The kubelet registers again, but only kubeadm sets the role label.
			w.api.Put(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.name}})
		}
	}
	// The specs have changed as if the user had edited them, and the operator has lost its memory of failed revisions.
	w.user.acted = time.Now()
	w.user.history = nil
	w.allowAllRepeats()
	for _, m := range w.managers.all {
		m.endWatches()
		m.wake(w.between(time.Second, 4*time.Second))
	}
}
