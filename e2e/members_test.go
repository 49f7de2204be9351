//go:build e2e

package e2e

import (
	"slices"
	"testing"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/lab"
)

func TestEtcdMembers(t *testing.T) {
	c := installed(t, lab.Options{ControlPlanes: 3}, "it replaces a member of etcd, and joins a node")
	c.step(t, "the rescue pods start", c.enableRescue)
	c.step(t, "every member is defragmented", func(t *testing.T) {
		reads := c.watchAPI(t, 3)
		c.cli(t, "etcd defragment", 0, "the database had")
		reads()
		c.cli(t, "etcd status", 0, "leader", "2048 MiB")
	})
	c.step(t, "a member with a corrupt database is replaced", c.replaceCorruptMember)
	c.step(t, "a dead node's member is removed, and a new node joins", c.removeDeadMember)
}

// changeMember runs a command of the plugin that waits for an approval, gives that approval, and waits for the Operation.
func (c *cluster) changeMember(t *testing.T, line string) {
	name := createdOperation.FindStringSubmatch(c.cli(t, line, 0, "waiting for your approval"))[1]
	c.cli(t, "operation approve "+name, 0)
	c.awaitPhase(t, name, v1alpha1.PhaseSucceeded)
}

func (c *cluster) awaitHealthyMembers(t *testing.T, count int) {
	c.awaitEtcd(t, "every member is healthy", func(s v1alpha1.EtcdStatus) bool {
		return len(s.Members) == count && !slices.ContainsFunc(s.Members, func(m v1alpha1.EtcdMemberStatus) bool { return !m.Healthy })
	})
}

func (c *cluster) replaceCorruptMember(t *testing.T) {
	node, others := c.nodeWithoutLeader(t)
	c.corruptDatabase(t, node)
	c.awaitEtcd(t, "the member is down", func(s v1alpha1.EtcdStatus) bool {
		return slices.ContainsFunc(s.Members, func(m v1alpha1.EtcdMemberStatus) bool { return !m.Healthy })
	})
	c.cli(t, "etcd replace "+others[0]+" --dry-run", 1, "would lose its quorum", node)
	c.cli(t, "etcd remove "+others[0]+" --dry-run", 1, "would lose its quorum", node)
	reads := c.watchAPI(t, 3)
	c.changeMember(t, "etcd replace "+node)
	c.waitReady(t)
	c.awaitHealthyMembers(t, 3)
	reads()
}

func (c *cluster) corruptDatabase(t *testing.T, node string) {
	c.run(t, node, "sh", "-ec", "pkill -STOP -x etcd; dd if=/dev/zero of=/var/lib/etcd/member/snap/db bs=64k count=1 conv=notrunc; pkill -KILL -x etcd")
}

func (c *cluster) removeDeadMember(t *testing.T) {
	node, others := c.nodeWithoutLeader(t)
	must(t, c.PowerOff(t.Context(), node))
	c.reconnect(t)
	c.waitFor(t, v1alpha1.ReasonNodeNotReady, node)
	c.kubectl(t, "delete", "node", node)
	c.awaitEtcd(t, "the member without a Node is reported", func(s v1alpha1.EtcdStatus) bool { return len(s.Warnings) > 0 })
	c.cli(t, "etcd status", 1, "has no control-plane Node")
	c.changeMember(t, "etcd remove "+node)
	c.awaitHealthyMembers(t, 2)

	// The lab cannot add a machine, so the old one is wiped and plays the new one.
	must(t, c.PowerOn(t.Context(), node))
	c.run(t, node, "kubeadm", "reset", "--force", "--skip-phases=preflight,remove-etcd-member")
	c.run(t, node, "rm", "-rf", "/etc/kubernetes/kubeadm-operator", "/var/lib/etcd/member")
	c.kubectl(t, "delete", "node", node, "--ignore-not-found")
	c.copyAuthorities(t, others[0], node)
	c.run(t, node, "kubeadm", "join", "--config=/kind/kubeadm.conf", "--skip-phases=preflight")
	c.waitReady(t)
	c.awaitHealthyMembers(t, 3)
}
