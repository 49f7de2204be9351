package check

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
)

const (
	endpointAnnotation = "kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint"
	dialTimeout        = 3 * time.Second
)

// addresses connects to the API servers in the way that Pods and kubelets do. It only makes the TLS handshake, and sends no
// request and no credentials.
func addresses(ctx context.Context, r *run) {
	if r.Node != nil {
		r.try(ctx, "the Service kubernetes has an endpoint for "+r.Node.Name, r.serviceHasOwnEndpoint)
	} else {
		r.attempts.Go(func() {
			r.checkList(ctx, "the Service kubernetes has an endpoint", "the Service kubernetes leads to ", r.serviceEndpoints)
		})
	}
	var roots *x509.CertPool
	var serviceIP string
	known := r.await(ctx, "the cluster's CA and the Service kubernetes can be read", func(ctx context.Context) error {
		service, err := r.api.CoreV1().Services(metav1.NamespaceDefault).Get(ctx, "kubernetes", metav1.GetOptions{})
		if err != nil {
			return err
		}
		serviceIP = service.Spec.ClusterIP
		roots, err = r.rootsOfPods(ctx)
		return err
	})
	if !known {
		return
	}
	for _, pod := range r.mirrorPods(ctx) {
		address := pod.Annotations[endpointAnnotation]
		host, _, err := net.SplitHostPort(address)
		if err != nil {
			continue // Only the API server's Pod has this annotation.
		}
		names := map[string]string{
			"its own address": host, "the Service's address": serviceIP, "kubernetes.default.svc": "kubernetes.default.svc",
		}
		for role, name := range names {
			r.try(ctx, fmt.Sprintf("the API server on %s answers, and is trusted as %s", pod.Spec.NodeName, role), func(ctx context.Context) error {
				err := tlsHandshake(ctx, address, name, roots)
				if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted && r.Node == nil {
					return fmt.Errorf("%w. If this host is outside the cluster's network, another server may have answered at %s", err, address)
				}
				return err
			})
		}
	}
}

// serviceEndpoints returns the addresses at which Pods reach the API servers.
func (s *session) serviceEndpoints(ctx context.Context) (addresses []string, _ error) {
	slice, err := s.api.DiscoveryV1().EndpointSlices(metav1.NamespaceDefault).Get(ctx, "kubernetes", metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	for _, endpoint := range slice.Endpoints {
		addresses = append(addresses, endpoint.Addresses...)
	}
	if len(addresses) == 0 {
		return nil, errors.New("the Service has no endpoints, so Pods cannot reach the API")
	}
	return addresses, nil
}

func (s *session) serviceHasOwnEndpoint(ctx context.Context) error {
	addresses, err := s.serviceEndpoints(ctx)
	if own := s.Node.apiServerFlag("advertise-address"); err == nil && own != "" && !slices.Contains(addresses, own) {
		return fmt.Errorf("the Service's endpoints are %s, which do not include %s", strings.Join(addresses, ", "), own)
	}
	return err
}

func tlsHandshake(ctx context.Context, address, name string, roots *x509.CertPool) error {
	connection, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return inconclusiveError{fmt.Errorf("the API server cannot be reached from the host that runs the checks: %w", err)}
	}
	defer connection.Close()
	return tls.Client(connection, &tls.Config{ServerName: name, RootCAs: roots}).HandshakeContext(ctx)
}

// rootsOfPods returns the CAs that Pods trust.
func (s *session) rootsOfPods(ctx context.Context) (*x509.CertPool, error) {
	published, err := s.api.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, trust.RootCAName, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(published.Data["ca.crt"])) {
		return nil, errors.New("the ConfigMap " + trust.RootCAName + " has no certificate")
	}
	return roots, nil
}
