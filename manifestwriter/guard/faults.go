package guard

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// fileFlags name a file that the component reads. No name means anything else to another component.
var fileFlags = []string{
	// All of Kubernetes.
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

// faults are what is wrong with one Pod by itself.
func faults(v view) []Objection {
	var found []Objection
	add := func(guard v1alpha1.Guard, format string, args ...any) {
		found = append(found, Objection{guard, fmt.Sprintf(format, args...)})
	}
	for _, flag := range staticpod.Flags(v.container) {
		for _, file := range filesOf(flag) {
			if mount, _ := v.mount(file); mount == nil {
				add(v1alpha1.GuardUnmountedFile, "--%s names %s, which no mount covers: add its folder to extraVolumes", flag.Name, file)
			}
		}
	}
	if v.component != v1alpha1.ComponentAPIServer {
		return found
	}
	if log := v.value("audit-log-path"); log != "" && log != "-" {
		if mount, _ := v.mount(log); mount != nil && mount.ReadOnly {
			add(v1alpha1.GuardReadOnlyLog, "--audit-log-path names %s, but volume %s is mounted read-only there", log, mount.Name)
		}
	}
	if isFalse(v.value("anonymous-auth")) && slices.ContainsFunc(staticpod.HTTPProbes(v.container), anonymous) {
		add(v1alpha1.GuardAnonymousAuth, "with --anonymous-auth=false the probes get 401, and the kubelet restarts the API server for ever: "+
			"limit anonymous access to /livez and /readyz in an --authentication-config instead")
	}
	return found
}

func filesOf(flag staticpod.Flag) []string {
	switch {
	case !slices.Contains(fileFlags, flag.Name) || flag.Value == "" || strings.Contains(flag.Value, "$("):
		return nil
	case flag.Name == "tls-sni-cert-key": // certificate,key:names
		pair, _, _ := strings.Cut(flag.Value, ":")
		return strings.Split(pair, ",")
	}
	return []string{flag.Value}
}

func anonymous(probe *corev1.HTTPGetAction) bool {
	return !slices.ContainsFunc(probe.HTTPHeaders, func(h corev1.HTTPHeader) bool { return strings.EqualFold(h.Name, "Authorization") })
}

func isFalse(value string) bool {
	on, err := strconv.ParseBool(value)
	return err == nil && !on
}
