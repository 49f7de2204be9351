package approver

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
)

const (
	nodeUserPrefix = "system:node:"
	nodesGroup     = "system:nodes"
)

// owners says to whom the names and addresses of a cluster belong. A kubelet writes its Node's addresses itself, so a name in
// that list does not prove that the name is the node's.
type owners struct {
	// nodes has, for each name, the Nodes that have it as their name or as an address.
	nodes map[string][]string
	// addresses has the addresses of each Node.
	addresses map[string][]string
	// apiServer has the names by which clients may reach an API server.
	apiServer []string
	// controlPlane has the names that each control-plane node shares with its own API server.
	controlPlane map[string][]string
	// serviceSubnets has the ranges of the Services' addresses, separated by commas.
	serviceSubnets string
	dnsDomain      string
}

func newOwners(nodes []corev1.Node) *owners {
	o := &owners{nodes: map[string][]string{}, addresses: map[string][]string{}, controlPlane: map[string][]string{}}
	for _, node := range nodes {
		addresses := []string{}
		for _, address := range node.Status.Addresses {
			addresses = append(addresses, normalized(address.Address))
		}
		o.addresses[node.Name] = addresses
		for _, name := range append([]string{normalized(node.Name)}, addresses...) {
			o.nodes[name] = append(o.nodes[name], node.Name)
		}
	}
	return o
}

func normalized(name string) string { return strings.TrimSuffix(pki.Canonical(name), ".") }

// refusal returns why a request for a kubelet's serving certificate must not be approved, or nil.
func (o *owners) refusal(spec certificatesv1.CertificateSigningRequestSpec) error {
	node, isNode := strings.CutPrefix(spec.Username, nodeUserPrefix)
	if !isNode || !slices.Contains(spec.Groups, nodesGroup) {
		return fmt.Errorf("it was made by %q, which is not a kubelet", spec.Username)
	}
	if o.addresses[node] == nil {
		return fmt.Errorf("there is no Node named %q", node)
	}
	if err := checkUsages(spec.Usages); err != nil {
		return err
	}
	names, err := namesIn(spec)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := o.checkName(node, name); err != nil {
			return err
		}
	}
	return nil
}

func checkUsages(usages []certificatesv1.KeyUsage) error {
	allowed := []certificatesv1.KeyUsage{certificatesv1.UsageServerAuth, certificatesv1.UsageDigitalSignature, certificatesv1.UsageKeyEncipherment}
	for _, usage := range usages {
		if !slices.Contains(allowed, usage) {
			return fmt.Errorf("it asks for the usage %q, which a server does not need", usage)
		}
	}
	if !slices.Contains(usages, certificatesv1.UsageServerAuth) {
		return errors.New("it does not ask for the usage \"server auth\"")
	}
	return nil
}

// namesIn returns the DNS names and the addresses of a request whose subject is the requester.
func namesIn(spec certificatesv1.CertificateSigningRequestSpec) (names []string, _ error) {
	block, _ := pem.Decode(spec.Request)
	if block == nil {
		return nil, errors.New("it does not contain a certificate request")
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	switch {
	case err != nil:
		return nil, fmt.Errorf("it cannot be read: %w", err)
	case request.Subject.CommonName != spec.Username || !slices.Equal(request.Subject.Organization, []string{nodesGroup}):
		return nil, fmt.Errorf("its subject is %q, which is not that of the kubelet that made it", request.Subject)
	case len(request.EmailAddresses)+len(request.URIs) > 0:
		return nil, errors.New("it asks for an e-mail address or a URI")
	case len(request.DNSNames)+len(request.IPAddresses) == 0:
		return nil, errors.New("it asks for no name and no address")
	}
	names = request.DNSNames
	for _, ip := range request.IPAddresses {
		names = append(names, ip.String())
	}
	return names, nil
}

func (o *owners) checkName(node, requested string) error {
	name := normalized(requested)
	other := slices.IndexFunc(o.nodes[name], func(owner string) bool { return owner != node })
	isAPIServers := slices.ContainsFunc(o.apiServer, func(pattern string) bool { return covers(normalized(pattern), name) })
	switch ip := net.ParseIP(name); {
	case strings.Contains(name, "*"), name == "localhost", ip.IsLoopback(), ip.IsUnspecified():
		return fmt.Errorf("it asks for %q, which does not identify one node", requested)
	case !slices.Contains(o.addresses[node], name):
		return fmt.Errorf("it asks for %q, which is not in status.addresses of Node %s", requested, node)
	case other >= 0:
		return fmt.Errorf("it asks for %q, which also belongs to Node %s", requested, o.nodes[name][other])
	case isAPIServers && !slices.Contains(o.controlPlane[node], name):
		return fmt.Errorf("it asks for %q, which is a name of the API server", requested)
	case o.isForServices(name):
		return fmt.Errorf("it asks for %q, which may belong to a Service", requested)
	}
	return nil
}

// isForServices reports whether a Service has the name or the address, or could get it later. A webhook's client may trust the
// cluster CA.
func (o *owners) isForServices(name string) bool {
	for subnet := range strings.SplitSeq(o.serviceSubnets, ",") {
		if _, network, err := net.ParseCIDR(strings.TrimSpace(subnet)); err == nil && network.Contains(net.ParseIP(name)) {
			return true
		}
	}
	return strings.HasSuffix(name, ".svc") || strings.HasSuffix(name, ".svc."+o.dnsDomain)
}

// covers reports whether a name in a certificate, which may be a wildcard, is valid for another name.
func covers(pattern, name string) bool {
	_, parent, _ := strings.Cut(name, ".")
	return pattern == name || pattern == "*."+parent
}
