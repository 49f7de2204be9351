package sim

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
)

// The promises about etcd's members.
const (
	oneDefragmentation = "at most one member is defragmented at a time"
	removalIsSafe      = "a member is removed only with an approval, and never at the cost of the quorum"
)

// allMembersWork reports whether the cluster could lose one of at least three members, and nothing else is changing them.
func (w *world) allMembersWork() bool {
	nodes := w.controlPlane()
	return len(nodes) > 2 && len(nodes) == len(w.etcd.live.members) && !w.restoreHasBegun() && !w.faults.lostMember &&
		!slices.ContainsFunc(nodes, (*node).unhealthy)
}

// lacksMember reports whether etcd lists a member that will not come back by itself.
func (w *world) lacksMember() bool {
	return slices.ContainsFunc(w.etcd.live.members, func(m machine.Member) bool {
		return w.node(m.Name) == nil || w.node(m.Name).hasCorruptDatabase()
	})
}

func (n *node) hasCorruptDatabase() bool {
	d, _ := decodeDatabase(n.disk.Get(etcdDataDir + databaseFile)) // A missing database is not corrupt.
	return d.Corrupt
}

func corruptDatabase(w *world) string {
	n := pick(w, w.controlPlane()...)
	if !w.allMembersWork() {
		return ""
	}
	w.faults.lostMember = true
	n.disk.Put(etcdDataDir+databaseFile, database{Token: w.etcd.live.token, Corrupt: true}.encode())
	n.listener(etcd).exit(2, "its database is corrupt")
	w.userAfter(w.between(time.Minute, 5*time.Minute), func() { w.note("user", "%s", w.replaceMember(n)) })
	return "the database on " + n.name + " is corrupt"
}

func replaceAnyMember(w *world) string {
	if w.faults.lostMember {
		return ""
	}
	w.faults.lostMember = true
	return w.replaceMember(pick(w, w.controlPlane()...))
}

func (w *world) replaceMember(n *node) string {
	return w.changeMember("replace", v1alpha1.OperationSpec{ReplaceEtcdMember: &v1alpha1.EtcdMemberOf{Node: n.name}}, func() {})
}

// loseNode switches the last control-plane node off for good, and has its member removed.
func loseNode(w *world) string {
	n := w.controlPlane()[len(w.controlPlane())-1]
	if !w.allMembersWork() {
		return ""
	}
	w.faults.lostMember = true
	w.switchOff(n)
	w.userAfter(w.between(10*time.Second, 2*time.Minute), func() {
		spec := v1alpha1.OperationSpec{RemoveEtcdMember: &v1alpha1.EtcdMemberOf{Node: n.name}}
		w.note("user", "%s", w.changeMember("remove", spec, w.correctNodes))
	})
	return n.name + " is gone for good"
}

// changeMember creates an Operation, approves it when it asks, and calls done once it has ended.
func (w *world) changeMember(kind string, spec v1alpha1.OperationSpec, done func()) string {
	name := kind + "-" + w.nextValue()
	w.api.Put(&v1alpha1.Operation{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec})
	ended := func() bool {
		o := w.operation(name)
		return o == nil || o.Status.Phase == v1alpha1.PhaseFailed || o.Status.Phase.Finished()
	}
	w.once(15*time.Minute, func() bool { return ended() || w.operation(name).Status.Approval != nil }, func() {
		if o := w.operation(name); !ended() {
			w.approveStep(o)
			w.faults.forRestore = pick(w, 0, 2, 4)
		}
		w.once(10*time.Minute, ended, func() { w.userAfter(0, done) })
	})
	return "creates Operation " + name
}

func (e etcdClient) RemoveMember(_ context.Context, member *corev1.Container, id uint64) error {
	w := e.c.n.w
	return e.change(member, func(cluster *etcdCluster) error {
		at := slices.IndexFunc(cluster.members, func(m machine.Member) bool { return m.ID == id })
		if at < 0 {
			return nil
		}
		removed := w.node(cluster.members[at].Name)
		cluster.members = slices.Delete(slices.Clone(cluster.members), at, at+1)
		w.checkRemoval(cluster)
		if removed != nil && removed.listener(etcd) != nil {
			removed.listener(etcd).exit(1, "the member has been permanently removed from the cluster")
		}
		return nil
	})
}

// checkRemoval ignores a member that has failed only moments ago, because the check before the removal cannot have seen that.
func (w *world) checkRemoval(cluster *etcdCluster) {
	down := 0
	for _, m := range cluster.members {
		if n := w.node(m.Name); n == nil || !n.downSince[etcd].IsZero() && time.Since(n.downSince[etcd]) > 5*time.Second {
			down++
		}
	}
	if len(w.user.approvedRestores) == 0 || 2*down >= len(cluster.members) {
		w.violate(removalIsSafe, "a member is removed, and %d of the %d others are down", down, len(cluster.members))
	}
}

func fillEtcd(w *world) string {
	if w.etcd.live.full {
		return ""
	}
	w.etcd.live.full = true
	return "etcd has reached its quota"
}

var errNoSpace = errors.New("etcdserver: mvcc: database space exceeded")

// Compact has no history to drop, because the modelled etcd keeps none.
func (e etcdClient) Compact(_ context.Context, member *corev1.Container) error {
	_, err := e.serving(member)
	return err
}

// Defragment makes the member silent for a while. Like a real one, it finishes even if its client is killed.
func (e etcdClient) Defragment(_ context.Context, member *corev1.Container) error {
	w := e.c.n.w
	if _, err := e.serving(member); err != nil {
		return err
	}
	n, _ := e.dial(member)
	for _, other := range w.controlPlane() {
		if other != n && other.isDefragmenting() && other.reaches(n) {
			w.violate(oneDefragmentation, "%s is defragmented while %s still is", n.name, other.name)
		}
	}
	lasts := w.between(tick, 10*time.Second)
	n.silentUntil = time.Now().Add(lasts)
	e.c.process.Sleep(lasts)
	_, err := e.dial(member)
	return err
}

func (n *node) isDefragmenting() bool { return n.memberOf != nil && !reached(n.silentUntil) }

func (e etcdClient) TryWrite(_ context.Context, member *corev1.Container) error {
	cluster, err := e.serving(member)
	if err == nil && cluster.full {
		return errNoSpace
	}
	return err
}
