package nodeservice

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/internal/proxy"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/guard"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/partial"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
)

// Pending is a change of a node service.
type Pending struct {
	nodeconfiguration.Pending
	Pools  []string
	InWave bool
}

// Pending calls found for each node service whose specs differ from those that were last applied. It reads no file on a node.
// The current settings are taken from the status and from kubeadm's ConfigMap.
func (all *Services) Pending(found func(node string, change Pending)) {
	for _, s := range all.services {
		if all.Excludes(s.object.Name) {
			continue
		}
		if change, pending := s.kind.preview(); pending {
			found(s.object.Name, Pending{change, s.pools.Names, s.inWave()})
		}
	}
	d := &all.daemonSet
	d.compare()
	if !d.static() && (d.obstacle != nil || d.Proxy.Change != "") {
		change := nodeconfiguration.Pending{Component: proxy.Component, Name: d.Proxy.Change, Drift: d.Proxy.Drift, Restarts: 1}
		if d.obstacle != nil {
			change.Refusal = d.obstacle.Message
			change.Restarts = 0
		}
		found(v1alpha1.ProxyDaemonSetNode, Pending{Pending: change})
	}
}

func (s *service) stored() v1alpha1.NodeConfigurationStatus {
	return cmp.Or(s.config, &v1alpha1.NodeConfiguration{}).Status
}

func (k *kubeletService) preview() (change nodeconfiguration.Pending, found bool) {
	applied := cmp.Or(k.status.AppliedRevision, partial.Values{}.Revision())
	var has partial.Values
	if k.stored().Kubelet.DesiredRevision == applied {
		has, _ = kubelet.Schema.Merge(k.stored().Effective.Kubelet.Config) // The status holds only valid configs.
	}
	_, invalid := k.prepare()
	if invalid == nil && k.status.DesiredRevision == applied {
		return change, false
	}
	change.Component = "kubelet"
	change.Name = k.change()
	change.Warnings = k.next.Kubelet.Warnings
	change.Drift = kubelet.Schema.Drift(k.kubeletConfig.values().With(has), k.request.Config)
	switch err := cmp.Or(invalid, kubelet.CheckDrift(change.Drift)); {
	case err != nil:
		change.Refusal = fmt.Sprintf("%s cannot be changed: %v", k.step(), err)
	case len(change.Drift) == 0:
		return change, false
	case !k.spec.Kubelet.MayRestart(k.Config.Spec.Kubelet):
		change.Refusal = noRestart
	default:
		change.Restarts = 1
	}
	return change, true
}

func (p *proxyService) preview() (change nodeconfiguration.Pending, found bool) {
	var has partial.Values
	if p.stored().Proxy.DesiredRevision == p.status.AppliedRevision {
		has, _ = proxy.Schema.Merge(p.stored().Effective.Proxy.Config) // The status holds only valid configs.
	}
	wanted, err := p.prepare()
	if err == nil && (!wanted || p.status.DesiredRevision == p.status.AppliedRevision) {
		return change, false
	}
	change.Component = proxy.Component
	change.Name = p.change()
	var objections []guard.Objection
	switch static := p.found().Image != ""; {
	case err != nil:
	case p.request.Pod == nil:
		change.Drift = proxy.ModeDrift(v1alpha1.ProxyStaticPod, v1alpha1.ProxyDaemonSet)
		objections = proxy.Objections(p.request.Risks, change.Drift)
	case !static:
		change.Drift = proxy.ModeDrift(v1alpha1.ProxyDaemonSet, v1alpha1.ProxyStaticPod)
		objections = slices.Collect(maps.Values(p.request.Risks))
	default:
		kubeadm := p.daemonSet.config.values()
		// There can be no error, because prepare has just merged the same configs.
		desired, _ := proxy.Schema.Merge(p.Config.Spec.Proxy.Config, p.spec.Proxy.Config)
		change.Drift = proxy.Schema.Drift(kubeadm.With(has), kubeadm.Only(has.Fields()).With(desired))
		objections = proxy.Objections(p.request.Risks, change.Drift)
	}
	if err := cmp.Or(err, guard.Refuse(objections, change.Name, p.Config.Spec.Rollout.Waived(change.Name))); err != nil {
		change.Refusal = fmt.Sprintf("%s cannot be changed: %v", p.step(), err)
	} else {
		change.Restarts = 1
	}
	return change, true
}
