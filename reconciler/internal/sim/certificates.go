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
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/util/keyutil"

	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
)

const (
	maxControlPlanes = 5
	maxWorkers       = 2

	clusterCAFile     = pkiDir + "/ca.crt"
	kubeletClientFile = kubelet.CertificatesDir + "/kubelet-client-current.pem"
)

// certificateFiles has, for each node's name, kubeadm's certificates, keys and kubeconfigs by their paths.
var certificateFiles map[string]map[string][]byte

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

func makeCertificates() map[string]map[string][]byte {
	authorities := map[string]*keyPair{}
	for _, name := range slices.Sorted(maps.Keys(issuedBy)) {
		authorities[name] = issue(&x509.Certificate{Subject: pkix.Name{CommonName: name}, IsCA: true, KeyUsage: x509.KeyUsageCertSign}, 10, nil)
	}
	issue(&x509.Certificate{Subject: pkix.Name{CommonName: "apiserver-etcd-client"}}, 0, authorities["etcd/ca"]).
		addTo(expiredFiles, "apiserver-etcd-client")
	tokenKey := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	nodes := map[string]map[string][]byte{}
	for i := range maxControlPlanes {
		files := kubeletFiles(controlPlaneName(i), nodeAddress(i), authorities["ca"])
		nodes[controlPlaneName(i)] = files
		files[pkiDir+"/sa.key"] = must(keyutil.MarshalPrivateKeyToPEM(tokenKey))
		files[pkiDir+"/sa.pub"] = pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: must(x509.MarshalPKIXPublicKey(tokenKey.Public()))})
		for _, authority := range slices.Sorted(maps.Keys(issuedBy)) {
			authorities[authority].addTo(files, authority)
			for _, name := range issuedBy[authority] {
				issue(&x509.Certificate{Subject: pkix.Name{CommonName: name}}, 1, authorities[authority]).addTo(files, name)
			}
		}
	}
	for i := range maxWorkers {
		nodes[workerName(i)] = kubeletFiles(workerName(i), balancerAddress, authorities["ca"])
	}
	return nodes
}

// kubeletFiles returns the files that every node has. server is the address of the API server that its kubelet uses.
func kubeletFiles(node, server string, ca *keyPair) map[string][]byte {
	certificate, key := issue(&x509.Certificate{Subject: pkix.Name{CommonName: "system:node:" + node}}, 1, ca).encode()
	trusted, _ := ca.encode()
	return map[string][]byte{
		clusterCAFile: trusted, kubeletClientFile: slices.Concat(certificate, key),
		kubeletConf: kubeconfig(server, trusted, "client-certificate: "+kubeletClientFile),
	}
}

func kubeconfig(server string, trusted []byte, user string) []byte {
	return fmt.Appendf(nil, `current-context: c
contexts: [{name: c, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {server: "%s", certificate-authority-data: %s}}]
users: [{name: u, user: {%s}}]
`, serverURL(server), base64.StdEncoding.EncodeToString(trusted), user)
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

func (p *keyPair) encode() (certificate, key []byte) {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.certificate.Raw}), must(keyutil.MarshalPrivateKeyToPEM(p.key))
}

// addTo needs the cluster CA to be among the files if name is a kubeconfig.
func (p *keyPair) addTo(files map[string][]byte, name string) {
	certificate, key := p.encode()
	if !strings.HasSuffix(name, ".conf") {
		files[pkiDir+"/"+name+".crt"] = certificate
		files[pkiDir+"/"+name+".key"] = key
		return
	}
	files[kubeadm.Dir+"/"+name] = kubeconfig(balancerAddress, files[clusterCAFile], fmt.Sprintf("client-certificate-data: %s, client-key-data: %s",
		base64.StdEncoding.EncodeToString(certificate), base64.StdEncoding.EncodeToString(key)))
}

// mismatchedPair returns the name of a certificate on the node that does not match its key, or "" if all of them match.
func (n *node) mismatchedPair() string {
	for _, authority := range slices.Sorted(maps.Keys(issuedBy)) {
		for _, name := range append([]string{authority}, issuedBy[authority]...) {
			var matches bool
			if strings.HasSuffix(name, ".conf") {
				matches = kubeconfigMatches(n.disk.Get(kubeadm.Dir + "/" + name))
			} else {
				matches = pairMatches(slices.Concat(n.disk.Get(pkiDir+"/"+name+".crt"), n.disk.Get(pkiDir+"/"+name+".key")))
			}
			if !matches {
				return name
			}
		}
	}
	return ""
}

var kubeconfigMatches = remembered(func(kubeconfig []byte) bool {
	_, err := pki.Credentials(kubeconfig)
	return err == nil
})

var pairMatches = remembered(func(certificateAndKey []byte) bool {
	_, err := tls.X509KeyPair(certificateAndKey, certificateAndKey)
	return err == nil
})

// expiringCertificate is the one that the simulator lets expire. Without it the API server cannot reach etcd.
const expiringCertificate = pkiDir + "/apiserver-etcd-client"

func (n *node) hasExpiredCertificate() bool {
	return bytes.Equal(n.disk.Get(expiringCertificate+".crt"), expiredFiles[expiringCertificate+".crt"])
}

func expireCertificate(w *world) string {
	n := pick(w, w.controlPlane()...)
	if unfinished, _ := n.unfinished(); unfinished != "" || len(n.writers()) > 0 || !n.powered || w.restoreHasBegun() ||
		w.changesAuthority() { // The expired certificate is one of the first etcd CA.
		return ""
	}
	for _, extension := range []string{".crt", ".key"} {
		n.disk.Put(expiringCertificate+extension, expiredFiles[expiringCertificate+extension])
	}
	return fmt.Sprint("a certificate on ", n.name, " has expired")
}
