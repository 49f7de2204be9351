package sim

import (
	"encoding/json"
	"slices"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/memapi"
)

const (
	etcdDataDir = "/var/lib/etcd"
	// databaseFile is the path of the database inside a data directory.
	databaseFile = "/member/snap/db"
)

// etcdClusters holds every etcd cluster that has ever started, and the snapshots that were taken of them.
type etcdClusters struct {
	all []*etcdCluster
	// live is the cluster whose objects are in world.api.
	live      *etcdCluster
	snapshots []snapshot
}

// etcdCluster is what the members with one cluster token agree on.
type etcdCluster struct {
	token   string
	members []machine.Member
	lastID  uint64
	// No member of a damaged cluster starts. replaced is true once the API has served a cluster that was restored after this one.
	damaged, replaced bool
	// full is true while the alarm NOSPACE is raised.
	full bool
	// snapshot is the data that a restored cluster has until it becomes the live one. It does not change after that.
	snapshot
}

// snapshot is a copy of everything that the API servers have stored.
type snapshot struct {
	api *memapi.Store
	// storedUnder are the encryption keys under which its data is stored.
	storedUnder []string
}

// database is the content of a snapshot's file or a member's file. The objects are too large for it, so it only refers to them.
type database struct {
	// Token names the cluster that a member's database belongs to. It is empty in a snapshot.
	Token string
	// Snapshot is an index of etcdClusters.snapshots. A cluster that has never run starts with that data, at Revision, and with
	// Founder as its only member.
	Snapshot int
	Revision int64
	Founder  plan.Peer
	Corrupt  bool
}

func (d database) encode() []byte { return must(json.Marshal(d)) }

// decodeDatabase ignores the hash that follows a snapshot.
func decodeDatabase(data []byte) (d database, _ error) {
	return d, json.NewDecoder(strings.NewReader(string(data))).Decode(&d)
}

func (n *node) peer() plan.Peer { return plan.Peer{Name: n.name, URL: peerURL(n.address)} }

func peerURL(address string) string   { return "https://" + address + ":2380" }
func clientURL(address string) string { return "https://" + address + ":2379" }

func (w *world) newEtcdCluster(token string) *etcdCluster {
	c := &etcdCluster{token: token}
	w.etcd.all = append(w.etcd.all, c)
	return c
}

func (c *etcdCluster) add(peer plan.Peer, learner bool) {
	c.lastID++
	c.members = append(c.members, machine.Member{Peer: peer, ID: c.lastID, Learner: learner})
}

// member returns the cluster's entry for a node, or nil.
func (c *etcdCluster) member(n *node) *machine.Member {
	if at := slices.IndexFunc(c.members, func(m machine.Member) bool { return m.Name == n.name }); at >= 0 {
		return &c.members[at]
	}
	return nil
}

// addMember gives a new control-plane node the data and the membership that kubeadm would have given it.
func (w *world) addMember(n *node) {
	w.etcd.live.add(n.peer(), false)
	n.disk.Put(etcdDataDir+databaseFile, database{Token: w.etcd.live.token}.encode())
}

func (w *world) removeMember(n *node) {
	w.etcd.live.members = slices.DeleteFunc(w.etcd.live.members, func(m machine.Member) bool { return m.Name == n.name })
}

// objectsOf returns the objects that a cluster has now.
func (w *world) objectsOf(c *etcdCluster) *memapi.Store {
	if c == w.etcd.live {
		return &w.api
	}
	return c.api
}

// hasQuorum reports whether the node runs a voting member that reaches a majority of its cluster.
func (n *node) hasQuorum() bool {
	c := n.memberOf
	if c == nil {
		return false
	}
	voters, connected, votes := 0, 0, false
	for _, m := range c.members {
		if m.Learner {
			continue
		}
		voters++
		votes = votes || m.Name == n.name
		if other := n.w.node(m.Name); other != nil && other.memberOf == c && n.reaches(other) {
			connected++
		}
	}
	return votes && connected > voters/2
}
