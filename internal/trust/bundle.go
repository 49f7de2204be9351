// Package trust has the logic of extending and replacing a CA or the service accounts' key. It does no I/O.
package trust

import (
	"bytes"
	"crypto"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Anchor is something that can be trusted: the certificate of a CA, or a public key for tokens.
type Anchor struct {
	// ID is the KeyID of the anchor's key. An extended certificate has the same ID as the one that it replaces.
	ID string
	// Certificate is nil for a bare public key.
	Certificate *x509.Certificate

	block *pem.Block
}

// KeyID identifies a public key in the same way as the header of a service account's token does.
func KeyID(key crypto.PublicKey) string {
	der, _ := x509.MarshalPKIXPublicKey(key) // This handles every kind of key that Go can parse for signing.
	sum := sha256.Sum256(der)
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

// ParseAnchor reads a certificate or a public key in DER.
func ParseAnchor(der []byte) (*Anchor, error) {
	if _, err := x509.ParsePKIXPublicKey(der); err == nil {
		return anchorIn(&pem.Block{Type: keyutil.PublicKeyBlockType, Bytes: der})
	}
	return anchorIn(&pem.Block{Type: cert.CertificateBlockType, Bytes: der})
}

func anchorIn(block *pem.Block) (*Anchor, error) {
	if block.Type == cert.CertificateBlockType {
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, err
		}
		return &Anchor{ID: KeyID(certificate.PublicKey), Certificate: certificate, block: block}, nil
	}
	keys, err := keyutil.ParsePublicKeysPEM(pem.EncodeToMemory(block))
	if err != nil {
		return nil, err
	}
	return &Anchor{ID: KeyID(keys[0]), block: block}, nil
}

// Signed reports whether the anchor has issued a certificate. A nil anchor has issued none.
func (a *Anchor) Signed(certificate *x509.Certificate) bool {
	return a != nil && a.Certificate != nil && certificate.CheckSignatureFrom(a.Certificate) == nil
}

// Bundle is the content of a file with one or more anchors.
type Bundle []*Anchor

// Parse reads a file in PEM.
func Parse(data []byte) (b Bundle, _ error) {
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		anchor, err := anchorIn(block)
		if err != nil {
			return nil, fmt.Errorf("entry %d cannot be read: %w", len(b)+1, err)
		}
		b = append(b, anchor)
	}
	if len(b) == 0 {
		return nil, errors.New("it contains no certificate and no public key")
	}
	return b, nil
}

// Encode returns the bundle in PEM.
func (b Bundle) Encode() (data []byte) {
	for _, anchor := range b {
		data = append(data, pem.EncodeToMemory(anchor.block)...)
	}
	return data
}

// Find returns the anchor with the given ID, or nil.
func (b Bundle) Find(id string) *Anchor {
	if at := slices.IndexFunc(b, func(a *Anchor) bool { return a.ID == id }); at >= 0 {
		return b[at]
	}
	return nil
}

// Without returns the bundle without the anchors that have the given ID.
func (b Bundle) Without(id string) Bundle {
	return slices.DeleteFunc(slices.Clone(b), func(a *Anchor) bool { return a.ID == id })
}

// Pool returns the bundle's certificates.
func (b Bundle) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	for _, anchor := range b {
		if anchor.Certificate != nil {
			pool.AddCert(anchor.Certificate)
		}
	}
	return pool
}

func (b Bundle) contains(wanted *Anchor) bool {
	return slices.ContainsFunc(b, func(a *Anchor) bool { return bytes.Equal(a.block.Bytes, wanted.block.Bytes) })
}

// RootCAName is the ConfigMap, present in every namespace, with the CA certificate that a pod gets together with its token.
const RootCAName = "kube-root-ca.crt"
