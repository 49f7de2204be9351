package pool

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/internal/proxy"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/partial"
)

// maxOrigins is the limit of status.origins.
const maxOrigins = 256

// Layer is what the pools of one node set together.
type Layer struct {
	Names []string
	// KubeletError and ProxyError say why the pools' settings cannot be used. Nothing may then be written from them.
	KubeletError, ProxyError error

	kubelet v1alpha1.Kubelet
	proxy   v1alpha1.Proxy
	// setBy has, for each setting's path, the name of the first pool that sets it.
	setBy map[string]string
}

// settings are values by their paths in a spec, such as kubelet/config/maxPods.
type settings = partial.Values

func kubeletSettings(k v1alpha1.Kubelet) (settings, error) {
	config, err := kubelet.Schema.Merge(k.Config)
	all := withPrefix("kubelet/config/", config)
	add(all, "kubelet/allowRestart", k.AllowRestart)
	add(all, "kubelet/approveServingCertificates", k.ApproveServingCertificates)
	add(all, "kubelet/upgrade/method", k.Upgrade.Method)
	add(all, "kubelet/upgrade/image", k.Upgrade.Image)
	add(all, "kubelet/upgrade/path", k.Upgrade.Path)
	add(all, "kubelet/upgrade/drain", k.Upgrade.Drain)
	return all, err
}

func proxySettings(p v1alpha1.Proxy) (settings, error) {
	config, err := proxy.Schema.Merge(p.Config)
	return withPrefix("proxy/config/", config), err
}

func withPrefix(prefix string, values partial.Values) settings {
	all := settings{}
	for field, value := range values {
		all[prefix+field] = value
	}
	return all
}

func add[T comparable](all settings, path string, value T) {
	var unset T
	if value != unset {
		all[path], _ = json.Marshal(value) // The value has come from JSON.
	}
}

// overlap reports whether two paths are the same, or one is a part of the other.
func overlap(a, b string) bool {
	return a == b || strings.HasPrefix(a, b+"/") || strings.HasPrefix(b, a+"/")
}

func dotted(path string) string {
	return strings.NewReplacer("/", ".", "~1", "/", "~0", "~").Replace(path)
}

func merge(pools []*v1alpha1.Pool) *Layer {
	l := &Layer{setBy: map[string]string{}}
	seen := settings{}
	note := func(pool string, own settings, invalid error) error {
		if invalid != nil {
			return fmt.Errorf("the pool %s is not valid: %w", pool, invalid)
		}
		earlier := seen.Fields()
		for _, path := range own.Fields() {
			for _, other := range earlier {
				if overlap(path, other) && (path != other || string(seen[other]) != string(own[path])) {
					return fmt.Errorf("the node is in the pools %s and %s, which disagree: the first sets %s to %s, and the second sets %s to %s. "+
						"Give both the same value, or change the selectors or the node's labels",
						l.setBy[other], pool, dotted(other), seen[other], dotted(path), own[path])
				}
			}
			seen[path] = own[path]
			l.setBy[path] = cmp.Or(l.setBy[path], pool)
		}
		return nil
	}
	for _, p := range pools {
		own, err := kubeletSettings(p.Kubelet)
		l.KubeletError = cmp.Or(l.KubeletError, note(p.Name, own, err))
		own, err = proxySettings(p.Proxy)
		l.ProxyError = cmp.Or(l.ProxyError, note(p.Name, own, err))
		l.kubelet = kubeletOver(p.Kubelet, l.kubelet)
		l.proxy.Config = configOver(proxy.Schema, p.Proxy.Config, l.proxy.Config)
	}
	return l
}

func kubeletOver(upper, lower v1alpha1.Kubelet) v1alpha1.Kubelet {
	return v1alpha1.Kubelet{
		Config:                     configOver(kubelet.Schema, upper.Config, lower.Config),
		AllowRestart:               cmp.Or(upper.AllowRestart, lower.AllowRestart),
		ApproveServingCertificates: cmp.Or(upper.ApproveServingCertificates, lower.ApproveServingCertificates),
		Upgrade: v1alpha1.KubeletUpgrade{
			Method: cmp.Or(upper.Upgrade.Method, lower.Upgrade.Method), Image: cmp.Or(upper.Upgrade.Image, lower.Upgrade.Image),
			Path: cmp.Or(upper.Upgrade.Path, lower.Upgrade.Path), Drain: cmp.Or(upper.Upgrade.Drain, lower.Upgrade.Drain),
		},
	}
}

// configOver returns upper unchanged if the two cannot be merged. The code that applies the result then finds the same error, or
// the Layer has it.
func configOver(schema partial.Schema, upper, lower *runtime.RawExtension) *runtime.RawExtension {
	if upper == nil || lower == nil {
		return cmp.Or(upper, lower)
	}
	merged, err := schema.Merge(lower, upper)
	if err != nil {
		return upper
	}
	return merged.Raw()
}

// Under returns a node's spec with the pools' settings filled in wherever the node has none of its own.
func (l *Layer) Under(own v1alpha1.NodeConfigurationSpec) v1alpha1.NodeConfigurationSpec {
	own.Kubelet = kubeletOver(own.Kubelet, l.kubelet)
	own.Proxy.Config = configOver(proxy.Schema, own.Proxy.Config, l.proxy.Config)
	return own
}

// Origins lists the settings that come from the pools and from the node's own spec. It is empty for a node that is in no pool.
func (l *Layer) Origins(own v1alpha1.NodeConfigurationSpec) (origins []v1alpha1.SettingOrigin) {
	if len(l.Names) == 0 || l.KubeletError != nil || l.ProxyError != nil {
		return nil
	}
	ofKubelet, _ := kubeletSettings(own.Kubelet) // An invalid config has no fields, and is reported elsewhere.
	ofProxy, _ := proxySettings(own.Proxy)
	overriding := append(ofKubelet.Fields(), ofProxy.Fields()...)
	for _, path := range slices.Sorted(maps.Keys(l.setBy)) {
		if !slices.ContainsFunc(overriding, func(other string) bool { return overlap(path, other) }) {
			origins = append(origins, v1alpha1.SettingOrigin{Field: dotted(path), Origin: v1alpha1.OriginPool, Pool: l.setBy[path]})
		}
	}
	for _, path := range overriding {
		origins = append(origins, v1alpha1.SettingOrigin{Field: dotted(path), Origin: v1alpha1.OriginNode})
	}
	return origins[:min(len(origins), maxOrigins)]
}
