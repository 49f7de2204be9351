package pki

import (
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
)

// backdating makes a new certificate valid on nodes whose clocks are behind. kubeadm does the same.
const backdating = 5 * time.Minute

type authority struct {
	certificate *x509.Certificate
	key         crypto.Signer
	// bundle is every certificate in its file.
	bundle []*x509.Certificate
}

// authority loads a CA, using the certificate that matches its key. While a CA is being replaced, its file has two certificates.
func (s Store) authority(e entry) (*authority, error) {
	chain, err := s.chain(e)
	if err != nil {
		return nil, err
	}
	file, keyFile := s.files(e)
	data, err := s.Read(keyFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("its key %s is not on the node", keyFile)
	} else if err != nil {
		return nil, err
	}
	key, err := trust.ParseKey(data)
	if err != nil {
		return nil, fmt.Errorf("%s does not contain a private key", keyFile)
	}
	var found *authority
	for _, certificate := range chain {
		public, comparable := certificate.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
		if comparable && public.Equal(key.Public()) && (found == nil || certificate.NotAfter.After(found.certificate.NotAfter)) {
			found = &authority{certificate, key, chain}
		}
	}
	if found == nil {
		return nil, fmt.Errorf("the key %s does not match any certificate in %s", keyFile, file)
	}
	return found, nil
}

// Issued is a new certificate with a new key.
type Issued struct {
	Certificate
	// Files holds the files to write, by path: either a certificate and its key, or a kubeconfig.
	Files map[string][]byte
}

// Reissue creates a replacement for a certificate, with the same subject, usages, names and type of key. It adds the names in
// more.
func (s Store) Reissue(name string, more []string, now time.Time, validity time.Duration) (*Issued, error) {
	issued, err := s.reissue(find(name), more, now, validity)
	if err != nil {
		return nil, fmt.Errorf("reissue %s: %w", name, err)
	}
	return issued, nil
}

func (s Store) reissue(e entry, more []string, now time.Time, validity time.Duration) (*Issued, error) {
	chain, err := s.chain(e)
	if err != nil {
		return nil, err
	}
	ca, err := s.authority(find(e.authority))
	if err != nil {
		return nil, err
	}
	text, keyPEM, err := s.sign(ca, chain, more, now, validity)
	if err != nil {
		return nil, err
	}
	file, keyFile := s.files(e)
	issued := &Issued{Certificate: Certificate{Name: e.name, Expires: now.Add(validity).UTC()}}
	if e.base != "" {
		issued.Files = map[string][]byte{file: text, keyFile: keyPEM}
		return issued, nil
	}
	data, err := s.Read(file)
	if err == nil {
		data, err = renewed(data, text, keyPEM, ca.bundle)
	}
	issued.Files = map[string][]byte{file: data}
	return issued, err
}

// ReissueKubeletClient takes the content of the file in which a kubelet keeps its client certificate and key, and returns a
// replacement for that content.
func (s Store) ReissueKubeletClient(file string, data []byte, now time.Time, validity time.Duration) ([]byte, error) {
	chain, err := parseChain(file, data)
	if err != nil {
		return nil, err
	}
	ca, err := s.authority(find(clusterCA))
	if err != nil {
		return nil, fmt.Errorf("the cluster's CA cannot sign certificates: %w", err)
	}
	if !signedByOneOf(chain[0], ca.bundle) {
		return nil, fmt.Errorf("%s was not issued by the cluster's CA", file)
	}
	text, key, err := s.sign(ca, chain, nil, now, validity)
	return append(text, key...), err
}

// sign returns a chain whose first certificate is a replacement, and the new key of that certificate. Both are in PEM.
func (s Store) sign(ca *authority, chain []*x509.Certificate, more []string, now time.Time, validity time.Duration) (text, keyPEM []byte, _ error) {
	old := chain[0]
	key, err := trust.NewKeyLike(old.PublicKey)
	if err == nil {
		keyPEM, err = trust.EncodeKey(key)
	}
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		RawSubject: old.RawSubject, KeyUsage: old.KeyUsage, ExtKeyUsage: old.ExtKeyUsage, UnknownExtKeyUsage: old.UnknownExtKeyUsage,
		DNSNames: old.DNSNames, IPAddresses: old.IPAddresses, URIs: old.URIs, EmailAddresses: old.EmailAddresses,
		NotBefore: now.Add(-backdating), NotAfter: now.Add(validity), BasicConstraintsValid: true,
	}
	if s.KeepStart && old.NotBefore.Before(template.NotBefore) {
		template.NotBefore = old.NotBefore
	}
	for _, name := range more {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, Canonical(name))
		}
	}
	raw, err := x509.CreateCertificate(rand.Reader, template, ca.certificate, key.Public(), ca.key)
	if err != nil {
		return nil, nil, err
	}
	return encodeChain(slices.Concat([]*x509.Certificate{{Raw: raw}}, chain[1:])), keyPEM, ca.verify(raw, now)
}

func encodeChain(chain []*x509.Certificate) (text []byte) {
	for _, certificate := range chain {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})...)
	}
	return text
}

// verify catches a CA that is not valid now, or whose constraints rule out one of the names.
func (ca *authority) verify(raw []byte, now time.Time) error {
	certificate, err := x509.ParseCertificate(raw)
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AddCert(ca.certificate)
	_, err = certificate.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: now, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}})
	return err
}
