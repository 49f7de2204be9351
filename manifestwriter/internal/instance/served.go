package instance

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// Served is a certificate that a component presents.
type Served struct {
	// File is the certificate's path in the container.
	File    string
	Address string
}

// ServedBy returns the certificates that etcd or the API server presents at addresses of this host.
func ServedBy(network machine.Network, component v1alpha1.Component, c *corev1.Container, nodeIP string) (all []Served) {
	add := func(fileFlag, host, port string) {
		if ip := net.ParseIP(host); ip == nil || ip.IsUnspecified() {
			host = cmp.Or(nodeIP, "127.0.0.1")
		}
		if file := staticpod.FlagValue(c, fileFlag); file != "" && IsLocal(network, host) {
			all = append(all, Served{file, net.JoinHostPort(host, port)})
		}
	}
	if component == v1alpha1.ComponentAPIServer {
		add("tls-cert-file", staticpod.FlagValue(c, "bind-address"), cmp.Or(staticpod.FlagValue(c, "secure-port"), "6443"))
		return all
	}
	for _, flags := range [][2]string{{"cert-file", "listen-client-urls"}, {"peer-cert-file", "listen-peer-urls"}} {
		first, _, _ := strings.Cut(staticpod.FlagValue(c, flags[1]), ",")
		if u, err := url.Parse(first); err == nil && u.Scheme == "https" {
			add(flags[0], strings.Replace(u.Hostname(), "localhost", "127.0.0.1", 1), u.Port())
		}
	}
	return all
}

// Check returns nil if the component presents the certificate with the digest want.
func (s Served) Check(ctx context.Context, network machine.Network, want string) error {
	handshake, err := network.Handshake(ctx, s.Address)
	if err != nil {
		return err
	}
	if digest.Of(string(handshake.Chain[0].Raw)) != want {
		return fmt.Errorf("the certificate presented at %s is not the one in %s", s.Address, s.File)
	}
	return nil
}
