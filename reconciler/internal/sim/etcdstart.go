package sim

import (
	"errors"
	"slices"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
)

// openData does what etcd does when it starts, and returns the cluster that it then belongs to. The data directory decides that.
// The flags matter only if the directory is empty.
func (n *node) openData(m *manifest) (*etcdCluster, error) {
	w := n.w
	data := n.disk.Get(etcdDataDir + databaseFile)
	switch {
	case n.mailbox != nil:
		return nil, errors.New("its peer port is in use")
	case data == nil && m.flag("initial-cluster-state") == "existing":
		return n.joinCluster(strings.Split(m.flag("initial-cluster"), ","))
	case data == nil:
		w.violate(oneCluster, "etcd starts with no data on %s, and founds an empty cluster", n.name)
		return nil, errors.New("it has no data")
	}
	d, err := decodeDatabase(data)
	if err != nil {
		w.violate(wholeFiles, "etcd starts with a truncated database on %s", n.name)
		return nil, err
	}
	at := slices.IndexFunc(w.etcd.all, func(c *etcdCluster) bool { return c.token == d.Token })
	if at < 0 {
		at = len(w.etcd.all)
		w.startOn(w.newEtcdCluster(d.Token), d).damaged = w.faults.damagesRestoredData
		w.faults.damagesRestoredData = false
	}
	if w.etcd.all[at].damaged || d.Corrupt {
		return nil, errors.New("its database is damaged")
	}
	if w.etcd.all[at].member(n) == nil {
		return nil, errors.New("the member has been permanently removed from the cluster")
	}
	return w.etcd.all[at], nil
}

// joinCluster starts an empty member. Like etcd, it asks the listed members for their own list, which has to be the same.
func (n *node) joinCluster(listed []string) (*etcdCluster, error) {
	isListed := func(url string) bool {
		return slices.ContainsFunc(listed, func(entry string) bool { return strings.HasSuffix(entry, "="+url) })
	}
	for _, other := range n.w.controlPlane() {
		c := other.memberOf
		if c == nil || !isListed(other.peer().URL) || !n.reaches(other) {
			continue
		}
		at := slices.IndexFunc(c.members, func(m machine.Member) bool { return m.URL == n.peer().URL })
		switch {
		case at < 0, len(c.members) != len(listed), slices.ContainsFunc(c.members, func(m machine.Member) bool { return !isListed(m.URL) }):
			return nil, errors.New("--initial-cluster does not match the cluster's members")
		case c.members[at].Name != "":
			return nil, errors.New("the member has already been bootstrapped")
		}
		c.members[at].Name = n.name
		n.disk.Put(etcdDataDir+databaseFile, database{Token: c.token}.encode())
		return c, nil
	}
	return nil, errors.New("no other member answers")
}
