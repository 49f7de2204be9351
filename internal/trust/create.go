package trust

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"fmt"
	"regexp"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

const (
	// DefaultValidity is the lifetime of a CA that kubeadm creates.
	DefaultValidity = 87600 * time.Hour
	// backdating makes a new CA valid for a client whose clock is behind.
	backdating = 24 * time.Hour
)

// Signer is an anchor with its private key.
type Signer struct {
	*Anchor
	Key crypto.Signer
}

// SignerIn returns the anchor of a bundle that matches a private key in PEM.
func SignerIn(b Bundle, keyPEM []byte) (Signer, error) {
	key, err := ParseKey(keyPEM)
	if err != nil {
		return Signer{}, err
	}
	anchor := b.Find(KeyID(key.Public()))
	if anchor == nil {
		return Signer{}, errors.New("it does not match the certificate or the public key beside it")
	}
	return Signer{anchor, key}, nil
}

func (s Signer) checkIsRoot() error {
	if ca := s.Certificate; !bytes.Equal(ca.RawIssuer, ca.RawSubject) || ca.CheckSignature(ca.SignatureAlgorithm, ca.RawTBSCertificate, ca.Signature) != nil {
		return fmt.Errorf("it is an intermediate CA, so only its issuer %q can extend or replace it", ca.Issuer)
	}
	return nil
}

// Extend returns the CA's certificate with a later expiry date. Everything else stays, including the subject key identifier, without which
// OpenSSL would not accept the certificates that the CA has issued.
func (s Signer) Extend(until time.Time) (*v1alpha1.AuthorityOutput, error) {
	if err := s.checkIsRoot(); err != nil {
		return nil, err
	}
	old := s.Certificate
	if !until.After(old.NotAfter) {
		return nil, fmt.Errorf("it is already valid until %s, so choose a longer validity", old.NotAfter.UTC().Format(time.RFC3339))
	}
	template := &x509.Certificate{RawSubject: old.RawSubject, NotBefore: old.NotBefore, NotAfter: until, ExtraExtensions: old.Extensions}
	der, err := x509.CreateCertificate(rand.Reader, template, template, old.PublicKey, s.Key)
	return &v1alpha1.AuthorityOutput{Public: der, OldKey: s.ID}, err
}

// CheckReplaceable returns why Replace would fail, or nil.
func (s Signer) CheckReplaceable(authority v1alpha1.Authority, now time.Time) error {
	switch ca := s.Certificate; {
	case authority == v1alpha1.AuthorityServiceAccount:
		return nil
	case ca == nil:
		return errors.New("its file has no certificate")
	case now.After(ca.NotAfter):
		return errors.New("it has expired, so extend it first")
	case authority == v1alpha1.AuthorityCluster && ca.MaxPathLenZero:
		return errors.New("its path length constraint does not let it sign a cross-certificate for the new CA")
	}
	return s.checkIsRoot()
}

const suffixLayout = "-20060102-150405"

var suffix = regexp.MustCompile(`-\d{8}-\d{6}$`)

// Replace returns a new authority whose key is of the same kind, and that key.
func (s Signer) Replace(authority v1alpha1.Authority, now time.Time) (*v1alpha1.AuthorityOutput, crypto.Signer, error) {
	if err := s.CheckReplaceable(authority, now); err != nil {
		return nil, nil, err
	}
	key, err := NewKeyLike(s.Key.Public())
	if err != nil {
		return nil, nil, err
	}
	created := &v1alpha1.AuthorityOutput{OldKey: s.ID}
	if authority == v1alpha1.AuthorityServiceAccount {
		created.Public, err = x509.MarshalPKIXPublicKey(key.Public())
		return created, key, err
	}
	old := s.Certificate
	created.OldSubject = old.RawSubject
	// The name has to differ. With the old name, OpenSSL would take the cross-certificate for a self-signed one.
	subject := old.Subject
	subject.CommonName = suffix.ReplaceAllString(subject.CommonName, "") + now.UTC().Format(suffixLayout)
	template := &x509.Certificate{
		Subject: subject, NotBefore: now.Add(-backdating), NotAfter: now.Add(DefaultValidity),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	created.Public, err = x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err == nil && authority == v1alpha1.AuthorityCluster {
		created.Cross, err = x509.CreateCertificate(rand.Reader, template, old, key.Public(), s.Key)
	}
	return created, key, err
}
