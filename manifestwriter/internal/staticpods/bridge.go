package staticpods

import (
	"context"
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/etcd"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// apiServerBeside is nil unless the change is to an etcd that has an API server on the same node.
func (r *replacement) apiServerBeside() *corev1.Pod {
	if r.Entry.Component != v1alpha1.ComponentEtcd {
		return nil
	}
	manifests, _ := r.node.Scan() // With no manifests there is no API server.
	return manifests.Pods()[v1alpha1.ComponentAPIServer]
}

func (r *replacement) apiServerProbe() *instance.Probe {
	pod := r.apiServerBeside()
	if pod == nil {
		return nil
	}
	probe, _ := instance.NewProbe(r.node.Network, pod, v1alpha1.ComponentAPIServer, r.Entry.NodeIP)
	return probe
}

// newBridge is nil unless that API server can be led to another member during the change. The API server must reach its
// own member by a loopback address, as kubeadm sets it up, because every member's certificate has only that name in common.
func (r *replacement) newBridge(ctx context.Context) *instance.Bridge {
	n := r.node
	pod := r.apiServerBeside()
	if !r.Entry.ServedAPI || pod == nil || r.Current.Pod == nil || !n.Logs().Usable() {
		return nil
	}
	apiServer, errAPIServer := staticpod.Container(pod, string(v1alpha1.ComponentAPIServer))
	member, errMember := staticpod.Container(r.Current.Pod, string(v1alpha1.ComponentEtcd))
	if errAPIServer != nil || errMember != nil {
		return nil
	}
	_, address, _ := strings.Cut(staticpod.FlagValue(apiServer, "etcd-servers"), "://")
	from, err := netip.ParseAddrPort(address)
	if err != nil || !from.Addr().IsLoopback() {
		return nil
	}
	to, err := etcd.OtherMember(ctx, n, member)
	if err != nil {
		n.Say("etcd: the API server will be without it: %v", err)
		return nil
	}
	n.Say("etcd: the API server is led to the member at %s meanwhile", to)
	return &instance.Bridge{Network: n.Network, From: from, To: to}
}
