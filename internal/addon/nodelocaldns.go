package addon

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	proxyconfig "k8s.io/kube-proxy/config/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/proxy"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
)

//go:embed node-local-dns
var builtIn embed.FS

// DNSFacts are what node-local-dns needs to know of a cluster. One that is not known is empty.
type DNSFacts struct {
	Address, Domain, ProxyMode, ImageRepository string
}

// ReadDNSFacts leaves out those whose object does not exist.
func ReadDNSFacts(ctx context.Context, c client.Reader) (facts DNSFacts, _ error) {
	var service corev1.Service
	var kubeadmConfig, proxyConfig corev1.ConfigMap
	for name, into := range map[string]client.Object{"kube-dns": &service, kubeadm.ConfigMapName: &kubeadmConfig, proxy.Name: &proxyConfig} {
		if err := c.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: name}, into); err != nil && !apierrors.IsNotFound(err) {
			return facts, err
		}
	}
	facts.Address = service.Spec.ClusterIP
	if config, err := kubeadm.ParseConfig(kubeadm.ConfigMapName, []byte(kubeadmConfig.Data[kubeadm.ConfigMapKey])); err == nil {
		facts.Domain = config.Facts.DNSDomain
		facts.ImageRepository = config.Images.Repository
	}
	if file, err := proxy.Schema.Parse([]byte(proxyConfig.Data[proxy.ConfigKey])); err == nil {
		facts.ProxyMode = cmp.Or(string(file.Object.(*proxyconfig.KubeProxyConfiguration).Mode), "iptables")
	}
	// Static pods may run with a mode that is never written into the ConfigMap.
	var cluster v1alpha1.ClusterConfiguration
	if err := c.Get(ctx, client.ObjectKey{Name: v1alpha1.ClusterName}, &cluster); client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
		return facts, err
	}
	if values, _ := proxy.Schema.Merge(cluster.Spec.Proxy.Config); cluster.Spec.Proxy.Mode == v1alpha1.ProxyStaticPod { // one that is not valid runs nowhere
		var config proxyconfig.KubeProxyConfiguration
		_ = json.Unmarshal(values.JSON(), &config) // it has just been decoded
		facts.ProxyMode = cmp.Or(string(config.Mode), facts.ProxyMode)
	}
	return facts, nil
}

// NodeLocalDNS returns the package that is built in. An Addon's values win over the facts.
func NodeLocalDNS(a *v1alpha1.Addon, facts DNSFacts) (Source, error) {
	values, err := dnsValues(a.Spec.Values, facts)
	if err != nil {
		return Source{}, Problem{v1alpha1.ReasonInvalidSpec, err}
	}
	source := Source{Files: Files{}, values: values}
	if facts.ImageRepository != kubeadm.DefaultImageRepository {
		source.repository = facts.ImageRepository
	}
	directory, err := fs.Sub(builtIn, string(v1alpha1.PackageNodeLocalDNS))
	names, errNames := fs.Glob(directory, "*")
	for i := 0; i < len(names) && err == nil; i++ {
		source.Files[names[i]], err = fs.ReadFile(directory, names[i])
	}
	return source, errors.Join(err, errNames)
}

// dnsValues checks each value, since they go into a Corefile.
func dnsValues(given map[string]string, facts DNSFacts) (map[string]string, error) {
	known := map[string]string{"localAddress": "169.254.20.10", "dnsAddress": facts.Address, "domain": facts.Domain, "proxyMode": facts.ProxyMode}
	declared := map[string]*string{}
	for _, name := range slices.Sorted(maps.Keys(known)) {
		declared[name] = new(known[name])
		if known[name] == "" && given[name] == "" {
			return nil, fmt.Errorf("spec.values.%s is needed, since no cluster tells it", name)
		}
	}
	values, err := resolve(declared, given)
	if err != nil {
		return nil, err
	}
	local, errLocal := netip.ParseAddr(values["localAddress"])
	dns, errDNS := netip.ParseAddr(values["dnsAddress"])
	switch mode := values["proxyMode"]; {
	case errLocal != nil || local.Zone() != "":
		return nil, fmt.Errorf("spec.values.localAddress %q is no IP address", values["localAddress"])
	case errDNS != nil || dns.Zone() != "":
		return nil, fmt.Errorf("spec.values.dnsAddress %q is no IP address", values["dnsAddress"])
	case local.Is4() != dns.Is4() || local == dns:
		return nil, fmt.Errorf("spec.values.localAddress must be a spare address of the same family as %s", dns)
	case len(validation.IsDNS1123Subdomain(values["domain"])) > 0:
		return nil, fmt.Errorf("spec.values.domain %q is no domain name", values["domain"])
	case !slices.Contains([]string{"iptables", "nftables", "ipvs"}, mode):
		return nil, fmt.Errorf("spec.values.proxyMode %q must be iptables, nftables or ipvs", mode)
	}
	// The cache answers in the Service's place, and asks a second Service, whose address it finds for itself. IPVS has
	// the first one's address on an interface already.
	addresses, upstream := []string{local.String(), dns.String()}, "__PILLAR__CLUSTER__DNS__"
	if values["proxyMode"] == "ipvs" {
		addresses = addresses[:1]
		upstream = dns.String()
	}
	return map[string]string{
		"domain": values["domain"], "local": local.String(), "health": netip.AddrPortFrom(local, 8080).String(), "upstream": upstream,
		"bind": strings.Join(addresses, " "), "addresses": strings.Join(addresses, ","), "repository": kubeadm.DefaultImageRepository,
	}, nil
}

// CheckBuiltInRights keeps the account that comes with the package from giving its pods more of a node: a patch may
// size and place them, and no more.
func CheckBuiltInRights(a *v1alpha1.Addon, source Source, patched *Rendered) error {
	bare := a.DeepCopy()
	bare.Spec.Patches = nil
	plain, err := Render(bare, source)
	if err != nil {
		return err
	}
	if !slices.Equal(fixedParts(plain), fixedParts(patched)) {
		return Problem{v1alpha1.ReasonInvalidSpec, fmt.Errorf("spec.patches change more than the pods' resources, %s: that needs a spec.serviceAccountName of your own", listed(placement))}
	}
	return nil
}

var placement = []string{"tolerations", "nodeSelector", "affinity", "priorityClassName", "imagePullSecrets"}

func fixedParts(r *Rendered) (parts []string) {
	for _, o := range r.Objects {
		o = o.DeepCopy()
		found, _, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "template", "spec")
		pod, _ := found.(map[string]any)
		for _, field := range placement {
			delete(pod, field)
		}
		containers, _ := pod["containers"].([]any)
		for _, container := range containers {
			fields, _ := container.(map[string]any)
			delete(fields, "resources")
		}
		parts = append(parts, string(YAML([]*object{o})))
	}
	return slices.Sorted(slices.Values(parts))
}
