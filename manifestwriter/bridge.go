package manifestwriter

import (
	"context"
	"errors"
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// apiServerBeside is nil unless t changes an etcd that has an API server beside it.
func (h *Host) apiServerBeside(t *transaction) *corev1.Pod {
	if t.Component != v1alpha1.ComponentEtcd {
		return nil
	}
	files, _ := h.scan() // with none there is no API server
	if f := files[v1alpha1.ComponentAPIServer]; f != nil {
		return f.pod
	}
	return nil
}

func (h *Host) apiServerProbe(t *transaction) *instance.Probe {
	pod := h.apiServerBeside(t)
	if pod == nil {
		return nil
	}
	probe, _ := instance.NewProbe(h.machine.Network, pod, v1alpha1.ComponentAPIServer, t.NodeIP)
	return probe
}

// bridge is nil unless that API server can be led to another member meanwhile. It must know its own by a loopback
// address, as kubeadm has it, since that is the one name that every member's certificate has.
func (h *Host) bridge(ctx context.Context, t *transaction, etcd *corev1.Pod) *instance.Bridge {
	pod := h.apiServerBeside(t)
	if !t.ServedAPI || pod == nil || etcd == nil || !h.logs().Usable() {
		return nil
	}
	apiServer, errAPIServer := staticpod.Container(pod, string(v1alpha1.ComponentAPIServer))
	member, errMember := staticpod.Container(etcd, string(t.Component))
	if errAPIServer != nil || errMember != nil {
		return nil
	}
	_, address, _ := strings.Cut(staticpod.FlagValue(apiServer, "etcd-servers"), "://")
	from, err := netip.ParseAddrPort(address)
	if err != nil || !from.Addr().IsLoopback() {
		return nil
	}
	to, err := h.otherMember(ctx, member)
	if err != nil {
		h.say("%s: the API server will be without it: %v", t.Component, err)
		return nil
	}
	h.say("%s: the API server is led to the member at %s meanwhile", t.Component, to)
	return &instance.Bridge{Network: h.machine.Network, From: from, To: to}
}

// otherMember returns the host and port of another member of etcd that serves.
func (h *Host) otherMember(ctx context.Context, own *corev1.Container) (string, error) {
	health, err := h.machine.Etcd.Health(ctx, own)
	if err != nil {
		return "", err
	}
	for _, member := range health.Members {
		if _, address, _ := strings.Cut(member.URL, "://"); member.Healthy && !member.Local {
			return address, nil
		}
	}
	return "", errors.New("etcd has no other healthy member")
}
