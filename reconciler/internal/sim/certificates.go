package sim

import (
	"bytes"
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/util/keyutil"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
)

const maxControlPlanes = 5

// certificateFiles has, for each control-plane node, kubeadm's certificates, keys and kubeconfigs by their paths.
var certificateFiles []map[string][]byte

// expiredFiles has an expired certificate and its key.
var expiredFiles = map[string][]byte{}

// issuedBy lists the certificates that each CA issues. Names that end in .conf are kubeconfigs.
var issuedBy = map[string][]string{
	"ca":             {"apiserver", "apiserver-kubelet-client", "admin.conf", "controller-manager.conf", "scheduler.conf"},
	"etcd/ca":        {"apiserver-etcd-client", "etcd/server", "etcd/peer", "etcd/healthcheck-client"},
	"front-proxy-ca": {"front-proxy-client"},
}

type keyPair struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

func makeCertificates() (nodes []map[string][]byte) {
	for range maxControlPlanes {
		nodes = append(nodes, map[string][]byte{})
	}
	for _, authority := range slices.Sorted(maps.Keys(issuedBy)) {
		ca := issue(&x509.Certificate{Subject: pkix.Name{CommonName: authority}, IsCA: true, KeyUsage: x509.KeyUsageCertSign}, 10, nil)
		if authority == "etcd/ca" {
			issue(&x509.Certificate{Subject: pkix.Name{CommonName: "apiserver-etcd-client"}}, 0, ca).addTo(expiredFiles, "apiserver-etcd-client")
		}
		for _, files := range nodes {
			ca.addTo(files, authority)
			for _, name := range issuedBy[authority] {
				issue(&x509.Certificate{Subject: pkix.Name{CommonName: name}}, 1, ca).addTo(files, name)
			}
		}
	}
	return nodes
}

// issue creates a key and a certificate that ca signs. If ca is nil, the certificate is self-signed.
func issue(template *x509.Certificate, years int, ca *keyPair) *keyPair {
	template.NotBefore = time.Now().AddDate(0, 0, -1)
	template.NotAfter = time.Now().AddDate(years, 0, 0)
	template.BasicConstraintsValid = true
	pair := &keyPair{template, must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
	ca = cmp.Or(ca, pair)
	signed := must(x509.CreateCertificate(rand.Reader, template, ca.certificate, pair.key.Public(), ca.key))
	pair.certificate = must(x509.ParseCertificate(signed))
	return pair
}

func (p *keyPair) addTo(files map[string][]byte, name string) {
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.certificate.Raw})
	key := must(keyutil.MarshalPrivateKeyToPEM(p.key))
	if !strings.HasSuffix(name, ".conf") {
		files[pkiDir+"/"+name+".crt"] = certificate
		files[pkiDir+"/"+name+".key"] = key
		return
	}
	files[kubeadm.Dir+"/"+name] = fmt.Appendf(nil, `current-context: c
contexts: [{name: c, context: {user: u}}]
users: [{name: u, user: {client-certificate-data: %s, client-key-data: %s}}]
`, base64.StdEncoding.EncodeToString(certificate), base64.StdEncoding.EncodeToString(key))
}

// servedCertificate returns the certificate that a server presents. It reads the disk each time, because etcd and the API server
// reload their certificate files when those change.
func (n *node) servedCertificate(name string) ([]byte, error) {
	block, _ := pem.Decode(n.disk.Get(pkiDir + "/" + name + ".crt"))
	if block == nil {
		return nil, errors.New("remote error: tls: internal error")
	}
	return block.Bytes, nil
}

// mismatchedPair returns the name of a certificate on the node that does not match its key, or "" if all of them match.
func (n *node) mismatchedPair() string {
	for _, authority := range slices.Sorted(maps.Keys(issuedBy)) {
		for _, name := range issuedBy[authority] {
			var err error
			if strings.HasSuffix(name, ".conf") {
				_, err = pki.Credentials(n.disk.Get(kubeadm.Dir + "/" + name))
			} else {
				_, err = tls.X509KeyPair(n.disk.Get(pkiDir+"/"+name+".crt"), n.disk.Get(pkiDir+"/"+name+".key"))
			}
			if err != nil {
				return name
			}
		}
	}
	return ""
}

// expiringCertificate is the one that the simulator lets expire. Without it the API server cannot reach etcd.
const expiringCertificate = pkiDir + "/apiserver-etcd-client"

func (n *node) hasExpiredCertificate() bool {
	return bytes.Equal(n.disk.Get(expiringCertificate+".crt"), expiredFiles[expiringCertificate+".crt"])
}

func expireCertificate(w *world) string {
	n := pick(w, w.controlPlane()...)
	if unfinished, _ := n.unfinished(); unfinished != "" || len(n.writers()) > 0 || !n.powered || w.restoreHasBegun() {
		return ""
	}
	for _, extension := range []string{".crt", ".key"} {
		n.disk.Put(expiringCertificate+extension, expiredFiles[expiringCertificate+extension])
	}
	return fmt.Sprint("a certificate on ", n.name, " has expired")
}
