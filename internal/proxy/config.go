// Package proxy merges kube-proxy's settings, and makes a static pod of kubeadm's DaemonSet. It does no I/O.
package proxy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	config "k8s.io/kube-proxy/config/v1alpha1"
	"k8s.io/utils/ptr"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/guard"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/partial"
)

const (
	// Name is that of kubeadm's DaemonSet, ConfigMap and service account.
	Name = "kube-proxy"
	// Component is the static pod.
	Component v1alpha1.Component = Name
	// ConfigKey is the ConfigMap's key for the configuration.
	ConfigKey = "config.conf"
	// ModeField names the drift of a node that is to get or to lose its static pod.
	ModeField = "proxy.mode"
)

// Schema is that of a KubeProxyConfiguration.
var Schema = partial.Schema{
	Kind: "KubeProxyConfiguration",
	New:  func() runtime.Object { return &config.KubeProxyConfiguration{} },
	Refused: map[string]string{
		"clientConnection/kubeconfig": "its credentials are there",
		"hostnameOverride":            "kubeadm's flag overrides it",
	},
}

// Effective returns the block for a status. A config that is not valid is left out.
func Effective(cluster, node v1alpha1.Proxy) v1alpha1.Proxy {
	merged, _ := Schema.Merge(cluster.Config, node.Config) // whoever acts on it says why
	return v1alpha1.Proxy{Mode: cluster.Mode, Config: merged.Raw()}
}

// Changed names the fields in which two blocks differ.
func Changed(from, to v1alpha1.Proxy) (fields []string) {
	for _, field := range partial.Changed(from.Config, to.Config) {
		fields = append(fields, "config/"+field)
	}
	if from.Mode != to.Mode {
		fields = append(fields, "mode")
	}
	return fields
}

// agreed are the fields that must be the same on every node, with what their absence stands for, and why.
var agreed = map[string]struct{ absent, why string }{
	"clusterCIDR":     {"", "it tells the pods' traffic from the rest"},
	"detectLocalMode": {"ClusterCIDR", "it tells the pods' traffic from the rest"},
	"mode":            {"iptables", "a node's DNS cache and its network plugin are set up for one"},
}

// Risks returns what the guards have against a change of each field, for a node that lays own over the values that
// the cluster's spec sets, and those over kubeadm's.
func Risks(kubeadm, cluster, own partial.Values, podSubnet string) map[string]guard.Objection {
	risks := map[string]guard.Objection{}
	subnets := func(text string) []string {
		return slices.Sorted(strings.SplitSeq(strings.ReplaceAll(text, " ", ""), ","))
	}
	for _, d := range Schema.Drift(kubeadm, cluster) {
		if to := ptr.Deref(d.Desired, ""); d.Field == "clusterCIDR" && podSubnet != "" && !slices.Equal(subnets(to), subnets(podSubnet)) {
			risks[d.Field] = guard.Objection{Guard: v1alpha1.GuardSubnets, Message: fmt.Sprintf("clusterCIDR would be %q, but the pods have their addresses from %s", to, podSubnet)}
		}
	}
	for _, d := range Schema.Drift(kubeadm.With(cluster), own) {
		rule, found := agreed[d.Field]
		if from, to := cmp.Or(ptr.Deref(d.Actual, ""), rule.absent), cmp.Or(ptr.Deref(d.Desired, ""), rule.absent); found && from != to {
			risks[d.Field] = guard.Objection{Guard: v1alpha1.GuardProxyAgreement, Message: fmt.Sprintf(
				"%s would be %q here and %q on other nodes, but must agree, since %s: set it in the ClusterConfiguration", d.Field, to, from, rule.why)}
		}
	}
	return risks
}

// Objections returns the risks of the fields that change.
func Objections(risks map[string]guard.Objection, drift []v1alpha1.Drift) (found []guard.Objection) {
	for _, d := range drift {
		if objection, risky := risks[d.Field]; risky {
			found = append(found, objection)
		}
	}
	return found
}

// ModeDrift is the drift of a node that is to go from one mode to the other.
func ModeDrift(from, to v1alpha1.ProxyMode) []v1alpha1.Drift {
	return []v1alpha1.Drift{{Field: ModeField, Actual: new(string(from)), Desired: new(string(to))}}
}
