package effective

import (
	"regexp"
	"slices"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
)

// A URL with a user or a query may hold a secret.
var secretURL = regexp.MustCompile(`://[^/,]*@|://[^,]*\?`)

// ForKubeadm returns what kubeadm's configuration should say for the cluster's settings of one component, and names
// the fields that kubeadm would not write from that. For those it keeps what it says now, unless they are removed.
// Every node can read the configuration, so nothing is put there that may be secret.
func ForKubeadm(component v1alpha1.Component, cluster v1alpha1.Settings, config *kubeadm.Config) (stored v1alpha1.Settings, omitted []string) {
	mounted := slices.Clone(cluster.ExtraVolumes)
	if component == v1alpha1.ComponentAPIServer || component == v1alpha1.ComponentControllerManager {
		mounted = append(mounted, v1alpha1.HostPathMount{HostPath: config.Facts.CertificatesDir})
	}
	cluster.ExtraVolumes = slices.Concat(cluster.ExtraVolumes, fileMounts(cluster.Files, mounted))
	wanted, current := split(cluster), split(*config.Settings.For(component))
	var kept entries
	for _, e := range wanted {
		if kept.has(e.field) || slices.Contains(omitted, e.field) {
			continue
		}
		own := wanted.only(e.field)
		s := own.join()
		switch {
		case wanted.meaning(e.field) == current.meaning(e.field), storable(component, s, config.Legacy):
			kept = append(kept, own...)
			if slices.IsSortedFunc(s.ExtraArgs, func(a, b v1alpha1.Arg) int { return strings.Compare(a.Value, b.Value) }) {
				continue // else kubeadm up to 1.35 would sort them
			}
		case len(s.RemoveArgs)+len(s.RemoveEnvs)+len(s.RemoveVolumes) == 0:
			kept = append(kept, current.only(e.field)...)
		}
		omitted = append(omitted, e.field)
	}
	if len(cluster.Patches) > 0 {
		omitted = append(omitted, "patches")
	}
	return kept.join(), omitted
}

// storable judges a layer that has one field.
func storable(component v1alpha1.Component, s v1alpha1.Settings, legacy bool) bool {
	switch {
	case len(s.ExtraArgs) > 0:
		return (!legacy || len(s.ExtraArgs) == 1) && !slices.ContainsFunc(s.ExtraArgs, func(arg v1alpha1.Arg) bool {
			return strings.Contains(arg.Value, "$(") || secretURL.MatchString(arg.Value)
		})
	case len(s.ExtraEnvs) > 0:
		return !legacy && s.ExtraEnvs[0].Value == ""
	case len(s.ExtraVolumes) > 0:
		return component != v1alpha1.ComponentEtcd && !nodeVariable.MatchString(s.ExtraVolumes[0].HostPath+s.ExtraVolumes[0].MountPath)
	}
	return false
}
