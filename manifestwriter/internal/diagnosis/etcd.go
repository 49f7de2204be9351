package diagnosis

import (
	"context"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

func (e *examination) checkAlarms(ctx context.Context, m *local.Manifest) {
	member, err := staticpod.Container(m.Pod, string(etcd))
	if err != nil {
		return
	}
	health, err := e.node.Etcd.Health(ctx, member)
	if err == nil && slices.Contains(health.Alarms, plan.AlarmNoSpace) {
		e.add("Run `kubeadm-operator node etcd recover` on one control-plane node",
			"etcd has reached its quota, and refuses all writes (alarm NOSPACE)")
	}
}

// lacksQuorum explains an etcd that is running but is not healthy, if the cause is in the cluster as a whole.
func (e *examination) lacksQuorum(ctx context.Context, member *corev1.Container) (explained bool) {
	if health, err := e.node.Etcd.Health(ctx, member); err == nil {
		if !slices.Contains(health.Alarms, plan.AlarmCorrupt) {
			return false
		}
		e.add("`etcdctl alarm list` names the member. On its node, run `kubeadm-operator node etcd replace --via ADDRESS` "+
			"with the address of another control-plane node", "etcd has found that one member's data differs from the others' (alarm CORRUPT)")
		return true
	}
	var silent []string
	for _, other := range e.otherMembers(ctx, member) {
		if address, err := url.Parse(other.URL); err == nil && e.node.Network.Connect(ctx, address.Host) != nil {
			silent = append(silent, other.Name+" at "+address.Host)
		}
	}
	if len(silent) == 0 {
		return false
	}
	e.add("Bring those nodes or the network back, and run this command on them. "+
		"If they are gone for good, run `kubeadm-operator node etcd restore --own-data --gone NAMES`",
		"etcd is running but has no quorum, because it cannot reach these members: %s", strings.Join(silent, ", "))
	return true
}

func (e *examination) otherMembers(ctx context.Context, member *corev1.Container) []plan.Peer {
	all := plan.InitialCluster(member)
	// A member that has not had a quorum since it started answers no client.
	if members, err := e.node.Etcd.Members(ctx, member); err == nil {
		all = nil
		for _, m := range members {
			all = append(all, m.Peer)
		}
	}
	return slices.DeleteFunc(all, func(p plan.Peer) bool { return p.URL == plan.PeerOf(member).URL })
}
