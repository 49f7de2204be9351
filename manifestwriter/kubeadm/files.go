package kubeadm

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// Dir is where kubeadm keeps a node's files.
const Dir = "/etc/kubernetes"

// SigningCAFile is in the certificate directory during a rotation of the cluster CA. It has the one CA with which the controller
// manager signs.
const SigningCAFile = "signing-ca.crt"

var (
	ownEntry       = regexp.MustCompile(`^(manifests|tmp|(admin|super-admin|kubelet|bootstrap-kubelet|controller-manager|scheduler)\.conf)(/|$)`)
	ownCertificate = regexp.MustCompile(`^(etcd)?$|^(ca|signing-ca|sa|apiserver|apiserver-(etcd|kubelet)-client|front-proxy-(ca|client)|etcd/(ca|server|peer|healthcheck-client))\.(crt|key|pub)(/|$)`)
)

// Owns reports whether a path is one of kubeadm's own files or directories. certificatesDir may be empty.
func Owns(file, certificatesDir string) bool {
	for dir, own := range map[string]*regexp.Regexp{Dir: ownEntry, defaultCertificatesDir: ownCertificate} {
		if rest, within := staticpod.Within(dir, file); within && own.MatchString(rest) {
			return true
		}
	}
	rest, within := staticpod.Within(certificatesDir, file)
	return within && ownCertificate.MatchString(rest)
}

// CertificatesDir returns kubeadm's certificate directory on a node, according to the node's manifests.
func CertificatesDir(pods map[v1alpha1.Component]*corev1.Pod) string {
	for _, component := range []v1alpha1.Component{v1alpha1.ComponentAPIServer, v1alpha1.ComponentControllerManager} {
		for _, volume := range cmp.Or(pods[component], &corev1.Pod{}).Spec.Volumes {
			if volume.Name == "k8s-certs" && volume.HostPath != nil {
				return volume.HostPath.Path
			}
		}
	}
	return defaultCertificatesDir
}

// fileFlags are the flags that name a file for the component to read. One list serves all components, because none of these names
// has a different meaning in another component.
var fileFlags = []string{
	// All Kubernetes components.
	"client-ca-file", "requestheader-client-ca-file", "tls-cert-file", "tls-private-key-file", "tls-sni-cert-key",
	// The API server.
	"admission-control-config-file", "audit-policy-file", "audit-webhook-config-file", "authentication-config",
	"authentication-token-webhook-config-file", "authorization-config", "authorization-policy-file",
	"authorization-webhook-config-file", "egress-selector-config-file", "encryption-provider-config", "etcd-cafile",
	"etcd-certfile", "etcd-keyfile", "kubelet-certificate-authority", "kubelet-client-certificate", "kubelet-client-key",
	"oidc-ca-file", "peer-ca-file", "proxy-client-cert-file", "proxy-client-key-file", "service-account-key-file",
	"service-account-signing-key-file", "token-auth-file", "tracing-config-file",
	// The controller manager and the scheduler.
	"authentication-kubeconfig", "authorization-kubeconfig", "cloud-config", "cluster-signing-cert-file",
	"cluster-signing-key-file", "config", "kubeconfig", "root-ca-file", "service-account-private-key-file",
	// etcd.
	"cert-file", "client-crl-file", "config-file", "key-file", "peer-cert-file", "peer-crl-file", "peer-key-file",
	"peer-trusted-ca-file", "trusted-ca-file",
}

// FilesRead returns the files that a flag makes its component read. It returns none if the value refers to a variable.
func FilesRead(flag staticpod.Flag) []string {
	switch {
	case !slices.Contains(fileFlags, flag.Name) || flag.Value == "" || strings.Contains(flag.Value, "$("):
		return nil
	case flag.Name == "tls-sni-cert-key": // certificate,key:names
		pair, _, _ := strings.Cut(flag.Value, ":")
		return strings.Split(pair, ",")
	}
	return []string{flag.Value}
}

// HostFilesRead returns the sorted paths on the node of the files that the components' flags make them read.
func HostFilesRead(pods map[v1alpha1.Component]*corev1.Pod) (files []string) {
	for component, pod := range pods {
		c, err := staticpod.Container(cmp.Or(pod, &corev1.Pod{}), string(component))
		if err != nil {
			continue
		}
		for _, flag := range staticpod.Flags(c) {
			for _, file := range FilesRead(flag) {
				if onHost := staticpod.OnHost(pod, c, file); onHost != "" {
					files = append(files, onHost)
				}
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(files)))
}

// EtcdDataDir returns the data directory on the node of the etcd member that a Pod describes, or "" if it is not on the node.
func EtcdDataDir(pod *corev1.Pod) string {
	c, err := staticpod.Container(cmp.Or(pod, &corev1.Pod{}), string(v1alpha1.ComponentEtcd))
	if err != nil || staticpod.FlagValue(c, "data-dir") == "" {
		return ""
	}
	return staticpod.OnHost(pod, c, staticpod.FlagValue(c, "data-dir"))
}
