package trust

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"

	"filippo.io/age"
	"k8s.io/client-go/util/keyutil"
)

// NewKeyLike returns a new key of the same type and size as another.
func NewKeyLike(old crypto.PublicKey) (crypto.Signer, error) {
	switch old := old.(type) {
	case *rsa.PublicKey:
		return rsa.GenerateKey(rand.Reader, max(2048, old.N.BitLen()))
	case *ecdsa.PublicKey:
		return ecdsa.GenerateKey(old.Curve, rand.Reader)
	case ed25519.PublicKey:
		_, key, err := ed25519.GenerateKey(rand.Reader)
		return key, err
	}
	return nil, fmt.Errorf("a key of type %T is not supported", old)
}

// EncodeKey returns a private key in PEM, in the form that kubeadm writes.
func EncodeKey(key crypto.Signer) ([]byte, error) {
	if _, isEdwards := key.(ed25519.PrivateKey); !isEdwards {
		return keyutil.MarshalPrivateKeyToPEM(key)
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: keyutil.PrivateKeyBlockType, Bytes: der}), err
}

// ParseKey reads a private key in PEM.
func ParseKey(data []byte) (crypto.Signer, error) {
	parsed, _ := keyutil.ParsePrivateKeyPEM(data)
	key, signs := parsed.(crypto.Signer)
	if !signs {
		return nil, errors.New("it does not contain a private key")
	}
	return key, nil
}

// Seal encrypts a private key to a node's one-time key. It encrypts the DER, so that even a key of 4096 bits fits into the result
// of a Job.
func Seal(key crypto.Signer, recipient string) ([]byte, error) {
	to, err := age.ParseX25519Recipient(recipient)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	var sealed bytes.Buffer
	writer, err := age.Encrypt(&sealed, to)
	if err != nil {
		return nil, err
	}
	_, err = writer.Write(der)
	err = errors.Join(err, writer.Close())
	return sealed.Bytes(), err
}

// Unseal is the reverse of Seal.
func Unseal(sealed []byte, identity *age.X25519Identity) (crypto.Signer, error) {
	reader, err := age.Decrypt(bytes.NewReader(sealed), identity)
	if err != nil {
		return nil, err
	}
	der, err := io.ReadAll(reader)
	if err != nil {
		return nil, err
	}
	return ParseKey(pem.EncodeToMemory(&pem.Block{Type: keyutil.PrivateKeyBlockType, Bytes: der}))
}
