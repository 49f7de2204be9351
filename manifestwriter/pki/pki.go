// Package pki reads and reissues the certificates that kubeadm keeps on a node. It does no I/O of its own.
package pki

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path"
	"slices"
	"strings"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/memo"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
)

// entry is one certificate that kubeadm makes.
type entry struct {
	name string
	// base is the certificate's path in the certificate directory, without .crt or .key. It is empty for a certificate in a
	// kubeconfig.
	base string
	// authority names its CA, and is empty for a CA.
	authority string
	// user is the component that reads it, if any.
	user v1alpha1.Component
	sans v1alpha1.SANList
}

const (
	clusterCA = "ca"
	etcdCA    = "etcd-ca"
	// kubeletConf is reported but never renewed, because the kubelet rotates its own certificate.
	kubeletConf = "kubelet.conf"
)

var entries = []entry{
	{name: "admin.conf", authority: clusterCA},
	{name: "apiserver", base: "apiserver", authority: clusterCA, user: v1alpha1.ComponentAPIServer, sans: v1alpha1.SANsAPIServer},
	{name: "apiserver-etcd-client", base: "apiserver-etcd-client", authority: etcdCA, user: v1alpha1.ComponentAPIServer},
	{name: "apiserver-kubelet-client", base: "apiserver-kubelet-client", authority: clusterCA, user: v1alpha1.ComponentAPIServer},
	{name: "controller-manager.conf", authority: clusterCA, user: v1alpha1.ComponentControllerManager},
	{name: "etcd-healthcheck-client", base: "etcd/healthcheck-client", authority: etcdCA},
	{name: "etcd-peer", base: "etcd/peer", authority: etcdCA, user: v1alpha1.ComponentEtcd, sans: v1alpha1.SANsEtcdPeer},
	{name: "etcd-server", base: "etcd/server", authority: etcdCA, user: v1alpha1.ComponentEtcd, sans: v1alpha1.SANsEtcdServer},
	{name: "front-proxy-client", base: "front-proxy-client", authority: "front-proxy-ca", user: v1alpha1.ComponentAPIServer},
	{name: kubeletConf, authority: clusterCA},
	{name: "scheduler.conf", authority: clusterCA, user: v1alpha1.ComponentScheduler},
	{name: "super-admin.conf", authority: clusterCA},
	{name: clusterCA, base: "ca"},
	{name: etcdCA, base: "etcd/ca"},
	{name: "front-proxy-ca", base: "front-proxy-ca"},
}

func find(name string) entry {
	if at := slices.IndexFunc(entries, func(e entry) bool { return e.name == name }); at >= 0 {
		return entries[at]
	}
	return entry{name: name}
}

// Certificate describes one certificate. It holds nothing secret, so it may leave the node.
type Certificate struct {
	Name string `json:"name"`
	// Expires is zero if the certificate could not be read.
	Expires time.Time `json:"expires,omitzero"`
	// Starts is when the certificate became valid. It is set only for a certificate that its component reads only at startup.
	Starts time.Time `json:"starts,omitzero"`
	// SANs is set only for a certificate whose names can be extended in the specs.
	SANs []string `json:"sans,omitempty"`
	// Problem says why the certificate was not checked, why a renewal skips it, or why a CA cannot sign.
	Problem string `json:"problem,omitempty"`
}

// Authority reports whether the certificate is a CA.
func (c Certificate) Authority() bool { return find(c.Name).authority == "" }

// Renewable reports whether a renewal includes the certificate.
func (c Certificate) Renewable() bool { return !c.Authority() && c.Problem == "" }

// User returns the component that reads the certificate, or "".
func (c Certificate) User() v1alpha1.Component { return find(c.Name).user }

// Certificates are the certificates of one node.
type Certificates []Certificate

func (all Certificates) get(name string) Certificate {
	if at := slices.IndexFunc(all, func(c Certificate) bool { return c.Name == name }); at >= 0 {
		return all[at]
	}
	return Certificate{Name: name, Problem: "it is not on the node"}
}

// For returns the certificate that a list of SANs in the specs applies to.
func (all Certificates) For(list v1alpha1.SANList) Certificate {
	return all.get(entries[slices.IndexFunc(entries, func(e entry) bool { return e.sans == list })].name)
}

// Lacking returns the names in want that are not in have, comparing their canonical forms.
func Lacking(have, want []string) []string {
	had := map[string]bool{}
	for _, name := range have {
		had[Canonical(name)] = true
	}
	return slices.DeleteFunc(slices.Clone(want), func(name string) bool { return had[Canonical(name)] })
}

// Canonical returns the normalized form of a DNS name or an IP address.
func Canonical(name string) string {
	if ip := net.ParseIP(name); ip != nil {
		return ip.String()
	}
	return strings.ToLower(name)
}

// CanIssue returns an error if the certificate c could not be reissued now.
func (all Certificates) CanIssue(c Certificate, now time.Time) error {
	switch ca := all.get(find(c.Name).authority); {
	case c.Problem != "":
		return fmt.Errorf("the certificate %s cannot be reissued: %s", c.Name, c.Problem)
	case !ca.Expires.IsZero() && now.After(ca.Expires):
		return fmt.Errorf("the CA %s expired at %s, so no certificate that it signs "+
			"would be trusted", ca.Name, ca.Expires.Format(time.RFC3339))
	case ca.Problem != "":
		return fmt.Errorf("the CA %s cannot sign certificates: %s", ca.Name, ca.Problem)
	}
	return nil
}

// Store gives access to a node's certificate files.
type Store struct {
	// Dir is kubeadm's certificatesDir.
	Dir string
	// Read returns the content of a file on the node. Linked reports whether a file is a symbolic link.
	Read   func(path string) ([]byte, error)
	Linked func(path string) bool
	// ExternalEtcd is true on a node that runs no etcd member.
	ExternalEtcd bool
	// KeepStart makes a new certificate valid from the same time as the one that it replaces. If the node's clock is far ahead,
	// the new certificate then still works once the clock has been corrected.
	KeepStart bool
}

func (s Store) files(e entry) (certificate, key string) {
	if e.base == "" {
		return path.Join(kubeadm.Dir, e.name), path.Join(kubeadm.Dir, e.name)
	}
	return path.Join(s.Dir, e.base+".crt"), path.Join(s.Dir, e.base+".key")
}

// chain returns the certificates in an entry's file. The entry's own certificate comes first.
func (s Store) chain(e entry) ([]*x509.Certificate, error) {
	file, _ := s.files(e)
	data, err := s.Read(file)
	if err == nil && e.base == "" {
		data, err = s.clientCertificate(data)
	}
	if err != nil {
		return nil, err
	}
	return parseChain(file, data)
}

func parseChain(file string, data []byte) (chain []*x509.Certificate, err error) {
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificate, err := x509.ParseCertificate(block.Bytes)
			if err != nil {
				return nil, fmt.Errorf("read %s: %w", file, err)
			}
			chain = append(chain, certificate)
		}
	}
	if len(chain) == 0 {
		return nil, fmt.Errorf("%s does not contain a certificate", file)
	}
	return chain, nil
}

// Survey describes each certificate that the node has or should have.
func (s Store) Survey() (all Certificates) {
	for _, e := range entries {
		file, _ := s.files(e)
		optional := e.name == "super-admin.conf" || e.name == kubeletConf || s.ExternalEtcd && (e.name == etcdCA || e.authority == etcdCA)
		if _, err := s.Read(file); optional && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		all = append(all, s.describe(e))
	}
	return all
}

func (s Store) describe(e entry) Certificate {
	c := Certificate{Name: e.name}
	chain, err := s.chain(e)
	if err != nil {
		c.Problem = "not checked: " + err.Error()
		return c
	}
	own := chain[0]
	if e.authority == "" {
		var signer *authority
		signer, err = s.authority(e)
		if err == nil {
			own = signer.certificate
		}
	} else {
		err = s.managedElsewhere(e, own)
	}
	c.Expires = own.NotAfter.UTC()
	if err != nil {
		c.Problem = err.Error()
	}
	if e.base == "" && e.user != "" {
		c.Starts = own.NotBefore.UTC()
	}
	if e.sans != "" {
		for _, name := range own.DNSNames {
			c.SANs = append(c.SANs, Canonical(name))
		}
		for _, ip := range own.IPAddresses {
			c.SANs = append(c.SANs, ip.String())
		}
	}
	return c
}

// managedElsewhere returns the reason why something other than the operator has to renew a certificate, or nil.
func (s Store) managedElsewhere(e entry, own *x509.Certificate) error {
	file, key := s.files(e)
	if e.name == kubeletConf {
		return errors.New("the kubelet rotates it")
	}
	if s.Linked(file) || s.Linked(key) {
		return fmt.Errorf("%s or its key is a symbolic link, so another tool manages it", file)
	}
	if e.base == "" {
		data, _ := s.Read(file) // The caller has just read this file.
		if user, err := currentUser(data); err != nil || len(user.ClientCertificateData) == 0 || len(user.ClientKeyData) == 0 {
			return fmt.Errorf("%s refers to other files, so another tool manages it", file)
		}
	}
	if _, err := s.authority(find(e.authority)); err != nil && s.ExternalEtcd && e.authority == etcdCA {
		return errors.New("it was issued by the CA of the external etcd")
	}
	roots, err := s.chain(find(e.authority))
	if err == nil && !signedByOneOf(own, roots) {
		return fmt.Errorf("it was issued by a CA other than %s", e.authority)
	}
	return nil
}

var signatures = memo.New[bool](256)

func signedByOneOf(certificate *x509.Certificate, roots []*x509.Certificate) bool {
	return slices.ContainsFunc(roots, func(root *x509.Certificate) bool {
		signed, _ := signatures.Get(func() (bool, error) { return certificate.CheckSignatureFrom(root) == nil, nil }, certificate.Raw, root.Raw)
		return signed
	})
}

// Expiry returns when the first certificate in the content of a PEM file expires. It ignores any key in the file.
func Expiry(file string, data []byte) (time.Time, error) {
	chain, err := parseChain(file, data)
	if err != nil {
		return time.Time{}, err
	}
	return chain[0].NotAfter.UTC(), nil
}
