package approver

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/url"
	"strings"
	"testing"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type spec = certificatesv1.CertificateSigningRequestSpec

func nodeWith(name string, addresses ...string) corev1.Node {
	node := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	for _, address := range addresses {
		node.Status.Addresses = append(node.Status.Addresses, corev1.NodeAddress{Address: address})
	}
	return node
}

func TestOnlyAKubeletsOwnNamesAreApproved(t *testing.T) {
	// The kubelet of w-2 has put every name that it would like to have into its own Node.
	o := newOwners([]corev1.Node{
		nodeWith("cp-1", "cp-1", "192.0.2.1", "192.0.2.100"),
		nodeWith("w-1", "w-1", "192.0.2.11", "2001:db8::11"),
		nodeWith("w-3", "192.0.2.13"),
		nodeWith("w-2", "w-2", "192.0.2.13", "w-3", "10.96.0.1", "kubernetes.default.svc", "API.example.org.", "a.lb.example.org",
			"*.example.org", "localhost", "127.0.0.2", "::1", "0.0.0.0", "hook.web.svc", "hook.web.svc.cluster.local", "10.96.3.4", "fd00::9"),
	})
	o.apiServer = []string{"cp-1", "192.0.2.1", "192.0.2.100", "10.96.0.1", "kubernetes.default.svc", "api.example.org", "*.lb.example.org"}
	o.serviceSubnets = "10.96.0.0/12,fd00::/108"
	o.dnsDomain = "cluster.local"
	o.controlPlane["cp-1"] = []string{"cp-1", "192.0.2.1"}
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

	for _, c := range []struct {
		name, node, names string
		edit              func(*spec, *x509.CertificateRequest)
		want              string
	}{
		{"a worker's own names", "w-1", "w-1 192.0.2.11 2001:db8:0::11", nil, ""},
		{"a control-plane node's own names, which its API server has too", "cp-1", "cp-1 192.0.2.1", nil, ""},
		{"a floating address that a control-plane node holds", "cp-1", "cp-1 192.0.2.100", nil, "a name of the API server"},
		{"an address that the Node lacks", "w-1", "w-1 192.0.2.99", nil, "not in status.addresses"},
		{"another node's address", "w-2", "w-2 192.0.2.13", nil, "also belongs to Node w-3"},
		{"another node's name", "w-2", "w-3", nil, "also belongs to Node w-3"},
		{"the Service's address", "w-2", "10.96.0.1", nil, "a name of the API server"},
		{"the Service's name", "w-2", "kubernetes.default.svc", nil, "a name of the API server"},
		{"the endpoint in another spelling", "w-2", "API.example.org", nil, "a name of the API server"},
		{"a name under a wildcard of the API server", "w-2", "a.lb.example.org", nil, "a name of the API server"},
		{"a webhook's name", "w-2", "hook.web.svc", nil, "may belong to a Service"},
		{"a webhook's full name", "w-2", "hook.web.svc.cluster.local", nil, "may belong to a Service"},
		{"an address for Services", "w-2", "10.96.3.4", nil, "may belong to a Service"},
		{"an IPv6 address for Services", "w-2", "fd00::9", nil, "may belong to a Service"},
		{"a wildcard", "w-2", "*.example.org", nil, "does not identify one node"},
		{"localhost", "w-2", "localhost", nil, "does not identify one node"},
		{"a loopback address", "w-2", "127.0.0.2", nil, "does not identify one node"},
		{"the IPv6 loopback address", "w-2", "::1", nil, "does not identify one node"},
		{"the unspecified address", "w-2", "0.0.0.0", nil, "does not identify one node"},
		{"no name", "w-1", "", nil, "no name and no address"},
		{"a Node that does not exist", "w-9", "w-9", nil, "no Node named"},
		{"a bootstrap token", "w-1", "w-1", func(s *spec, _ *x509.CertificateRequest) { s.Username = "system:bootstrap:abcdef" }, "not a kubelet"},
		{"a user outside the group of nodes", "w-1", "w-1", func(s *spec, _ *x509.CertificateRequest) { s.Groups = nil }, "not a kubelet"},
		{"another node's subject", "w-1", "w-1", func(_ *spec, r *x509.CertificateRequest) { r.Subject.CommonName = "system:node:cp-1" }, "its subject"},
		{"a further organization", "w-1", "w-1", func(_ *spec, r *x509.CertificateRequest) {
			r.Subject.Organization = append(r.Subject.Organization, "system:masters")
		}, "its subject"},
		{"a client's usage", "w-1", "w-1", func(s *spec, _ *x509.CertificateRequest) {
			s.Usages = append(s.Usages, certificatesv1.UsageClientAuth)
		}, `the usage "client auth"`},
		{"no server usage", "w-1", "w-1", func(s *spec, _ *x509.CertificateRequest) { s.Usages = s.Usages[:1] }, "does not ask for the usage"},
		{"an e-mail address", "w-1", "w-1", func(_ *spec, r *x509.CertificateRequest) { r.EmailAddresses = []string{"a@example.org"} }, "e-mail"},
		{"a URI", "w-1", "w-1", func(_ *spec, r *x509.CertificateRequest) { r.URIs = []*url.URL{{Scheme: "spiffe", Host: "a"}} }, "URI"},
		{"something else than a request", "w-1", "w-1", func(s *spec, _ *x509.CertificateRequest) { s.Request = []byte("text") }, "does not contain"},
	} {
		asked := spec{
			Username: nodeUserPrefix + c.node, Groups: []string{nodesGroup},
			Usages: []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageServerAuth},
		}
		request := &x509.CertificateRequest{Subject: pkix.Name{CommonName: asked.Username, Organization: []string{nodesGroup}}}
		for name := range strings.FieldsSeq(c.names) {
			if ip := net.ParseIP(name); ip != nil {
				request.IPAddresses = append(request.IPAddresses, ip)
			} else {
				request.DNSNames = append(request.DNSNames, name)
			}
		}
		if c.edit != nil {
			c.edit(&asked, request)
		}
		raw, err := x509.CreateCertificateRequest(rand.Reader, request, key)
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		if asked.Request == nil {
			asked.Request = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: raw})
		}
		if why := o.refusal(asked); (why == nil) != (c.want == "") || why != nil && !strings.Contains(why.Error(), c.want) {
			t.Errorf("%s: want the refusal %q, have %v", c.name, c.want, why)
		}
	}
}
