package trust

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

var now = time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)

func must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

// issue signs a certificate with a new key. Without an issuer, the certificate signs itself.
func issue(template x509.Certificate, issuer *Signer) Signer {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template.NotBefore = now.Add(-time.Hour)
	parent, signer := &template, crypto.Signer(key)
	if issuer != nil {
		parent, signer = issuer.Certificate, issuer.Key
	}
	return Signer{must(ParseAnchor(must(x509.CreateCertificate(rand.Reader, &template, parent, key.Public(), signer)))), key}
}

func caTemplate(name string) x509.Certificate {
	return x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: now.Add(time.Hour), IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
}

func server(issuer Signer) *x509.Certificate {
	return issue(x509.Certificate{Subject: pkix.Name{CommonName: "server"}, NotAfter: now.AddDate(1, 0, 0)}, &issuer).Certificate
}

func verifies(leaf *x509.Certificate, sent, roots Bundle, at time.Time) bool {
	_, err := leaf.Verify(x509.VerifyOptions{Roots: roots.Pool(), Intermediates: sent.Pool(), CurrentTime: at})
	return err == nil
}

func replace(old Signer) (Signer, *v1alpha1.AuthorityOutput) {
	created, key, err := old.Replace(v1alpha1.AuthorityCluster, now)
	return Signer{must(ParseAnchor(must(created, err).Public)), key}, created
}

func changeTo(phase v1alpha1.AuthorityPhase, back bool, created *v1alpha1.AuthorityOutput) Change {
	return must(ChangeFor(v1alpha1.ChangeAuthorityCommand{Authority: v1alpha1.AuthorityCluster, Phase: phase, Back: back}, created))
}

func TestAnExtendedCAAcceptsWhatTheOldOneHasIssued(t *testing.T) {
	ca, other := issue(caTemplate("kubernetes"), nil), issue(caTemplate("proxy"), nil)
	leaf, later := server(ca), now.AddDate(0, 6, 0)
	extended := must(changeTo(v1alpha1.AuthorityExtend, false, must(ca.Extend(now.AddDate(10, 0, 0)))).Apply(Bundle{other.Anchor, ca.Anchor}))
	if verifies(leaf, nil, Bundle{ca.Anchor}, later) || !verifies(leaf, nil, extended, later) {
		t.Error("after the old end, only the extended CA should accept the certificate")
	}
	if len(extended) != 2 || extended[0] != other.Anchor || string(extended[1].Certificate.SubjectKeyId) != string(ca.Certificate.SubjectKeyId) {
		t.Error("the extension should keep its place in the bundle, and its subject key identifier")
	}
}

func TestWhatCannotBeExtendedOrReplaced(t *testing.T) {
	root := issue(caTemplate("root"), nil)
	intermediate := issue(caTemplate("kubernetes"), &root)
	constrained := caTemplate("kubernetes")
	constrained.MaxPathLenZero = true
	extend := func(s Signer, until time.Time) error { _, err := s.Extend(until); return err }
	for want, err := range map[string]error{
		"already valid until":  extend(root, now.Add(time.Hour)),
		`its issuer "CN=root"`: extend(intermediate, now.AddDate(1, 0, 0)),
		"an intermediate CA":   intermediate.CheckReplaceable(v1alpha1.AuthorityEtcd, now),
		"extend it first":      root.CheckReplaceable(v1alpha1.AuthorityEtcd, now.AddDate(1, 0, 0)),
		"path length":          issue(constrained, nil).CheckReplaceable(v1alpha1.AuthorityCluster, now),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, have %v", want, err)
		}
	}
}

func TestEachPhaseLeadsToItsBundleFromAnyEarlierState(t *testing.T) {
	old := issue(caTemplate("kubernetes"), nil)
	replacement, created := replace(old)
	anchors := map[rune]*Anchor{'o': old.Anchor, 'n': replacement.Anchor, 'x': issue(caTemplate("proxy"), nil).Anchor}
	file := func(letters string) []byte {
		var b Bundle
		for _, letter := range letters {
			b = append(b, anchors[letter])
		}
		return b.Encode()
	}
	// The letters stand for the old CA, the new one, and somebody else's.
	for _, c := range []struct {
		phase        v1alpha1.AuthorityPhase
		back         bool
		before, want string
	}{
		{v1alpha1.AuthorityTrust, false, "o", "on"},
		{v1alpha1.AuthorityTrust, false, "xo", "xon"},
		{v1alpha1.AuthorityTrust, false, "no", "no"},
		{v1alpha1.AuthorityTrust, false, "x", "x"},
		{v1alpha1.AuthorityClients, false, "on", "no"},
		{v1alpha1.AuthorityServers, false, "o", "no"},
		{v1alpha1.AuthorityDrop, false, "nox", "nx"},
		{v1alpha1.AuthorityDrop, false, "o", "n"},
		{v1alpha1.AuthorityServers, true, "no", "on"},
		{v1alpha1.AuthorityServers, true, "o", "o"},
		{v1alpha1.AuthorityDrop, true, "on", "o"},
	} {
		change := changeTo(c.phase, c.back, created)
		once := must(change.ApplyTo(file(c.before)))
		if twice := must(change.ApplyTo(once)); string(once) != string(file(c.want)) || string(twice) != string(once) {
			t.Errorf("%+v: the result is wrong, or changes when the phase is applied again", c)
		}
		if err := change.Lacks(must(Parse(once))); (err == nil) != (c.want != "x") {
			t.Errorf("%+v: Lacks returns %v", c, err)
		}
	}
	if _, err := changeTo(v1alpha1.AuthorityServers, true, created).ApplyTo(file("n")); err == nil {
		t.Error("there should be no way back once the old CA has been dropped")
	}
	if err := changeTo(v1alpha1.AuthorityDrop, false, created).Lacks(must(Parse(file("no")))); err == nil {
		t.Error("a bundle that still has the old CA should fall short of the phase Drop")
	}
}

func TestTheCrossCertificateServesClientsOfTheOldCA(t *testing.T) {
	first := issue(caTemplate("kubernetes"), nil)
	second, created := replace(first)
	chain := changeTo(v1alpha1.AuthorityServers, false, created).ServerChain(nil)
	for _, root := range []Signer{first, second} {
		if !verifies(server(second), chain, Bundle{root.Anchor}, now) {
			t.Errorf("a client that trusts only %s cannot connect", root.Certificate.Subject)
		}
	}
	if verifies(server(first), chain, Bundle{second.Anchor}, now) {
		t.Error("the cross-certificate makes the new CA vouch for the old one")
	}

	_, again := replace(second)
	longer := changeTo(v1alpha1.AuthorityServers, false, again).ServerChain(chain)
	if back := changeTo(v1alpha1.AuthorityServers, true, again).ServerChain(longer); string(back.Encode()) != string(chain.Encode()) {
		t.Error("aborting a second rotation loses the cross-certificate of the first")
	}
}

func TestOnlyTheReceiverOpensASealedKey(t *testing.T) {
	_, edwards, err := ed25519.GenerateKey(rand.Reader)
	receiver, stranger := must(age.GenerateX25519Identity()), must(age.GenerateX25519Identity())
	for _, key := range []crypto.Signer{must(edwards, err), must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader)), must(rsa.GenerateKey(rand.Reader, 4096))} {
		sealed := must(Seal(key, receiver.Recipient().String()))
		opened := must(ParseKey(must(EncodeKey(must(Unseal(sealed, receiver))))))
		if KeyID(opened.Public()) != KeyID(key.Public()) {
			t.Errorf("a key of type %T comes back as another key", key)
		}
		if _, err := Unseal(sealed, stranger); err == nil {
			t.Error("another node's one-time key opens the sealed key")
		}
		// A Job's result is a termination message, which has at most 4,096 bytes.
		if size := base64.StdEncoding.EncodedLen(len(sealed)); size > 3600 {
			t.Errorf("a sealed key of type %T takes %d bytes", key, size)
		}
	}
}
