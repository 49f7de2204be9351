package pki

import (
	"crypto/x509"
	"path"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

var authorityNames = map[v1alpha1.Authority]string{
	v1alpha1.AuthorityCluster: clusterCA, v1alpha1.AuthorityFrontProxy: "front-proxy-ca", v1alpha1.AuthorityEtcd: etcdCA,
}

// AuthorityFiles returns the file with an authority's certificates or public keys, and the file with its private key.
func (s Store) AuthorityFiles(authority v1alpha1.Authority) (public, key string) {
	if authority == v1alpha1.AuthorityServiceAccount {
		return path.Join(s.Dir, "sa.pub"), path.Join(s.Dir, "sa.key")
	}
	return s.files(find(authorityNames[authority]))
}

// Leaf is one of kubeadm's certificates that is not a CA.
type Leaf struct {
	Name string
	// File holds the certificate. It is a kubeconfig if InKubeconfig is true.
	File         string
	InKubeconfig bool
	// Serves is true if a server presents the certificate.
	Serves      bool
	Certificate *x509.Certificate
}

// Leaves returns the readable certificates that kubeadm issues from an authority, apart from the kubelet's.
func (s Store) Leaves(authority v1alpha1.Authority) (leaves []Leaf) {
	for _, e := range entries {
		if e.authority == "" || e.authority != authorityNames[authority] || e.name == kubeletConf {
			continue
		}
		if chain, err := s.chain(e); err == nil {
			file, _ := s.files(e)
			leaves = append(leaves, Leaf{Name: e.name, File: file, InKubeconfig: e.base == "", Serves: e.sans != "", Certificate: chain[0]})
		}
	}
	return leaves
}
