package pki

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"path"
	"slices"

	clientcmd "k8s.io/client-go/tools/clientcmd/api/v1"
	"sigs.k8s.io/yaml"

	"kubeadm-operator.dev/kubeadm-operator/internal/memo"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
)

var users = memo.New[*clientcmd.AuthInfo](64)

func currentUser(data []byte) (*clientcmd.AuthInfo, error) {
	shared, err := users.Get(func() (*clientcmd.AuthInfo, error) { return userIn(data, &clientcmd.Config{}) }, data)
	return shared.DeepCopy(), err
}

// userIn decodes a kubeconfig into config, and returns the user of its current context.
func userIn(data []byte, config *clientcmd.Config) (*clientcmd.AuthInfo, error) {
	if yaml.Unmarshal(data, config) != nil {
		return nil, errors.New("the file is not a valid kubeconfig") // The decoder's own error could quote a key.
	}
	for _, context := range config.Contexts {
		for i, user := range config.AuthInfos {
			if context.Name == config.CurrentContext && user.Name == context.Context.AuthInfo {
				return &config.AuthInfos[i].AuthInfo, nil
			}
		}
	}
	return nil, errors.New("the kubeconfig's current context has no user")
}

func (s Store) clientCertificate(kubeconfig []byte) ([]byte, error) {
	user, err := currentUser(kubeconfig)
	switch {
	case err != nil:
		return nil, err
	case len(user.ClientCertificateData) > 0:
		return user.ClientCertificateData, nil
	case user.ClientCertificate == "":
		return nil, errors.New("the kubeconfig's user has no client certificate")
	}
	file := user.ClientCertificate
	if !path.IsAbs(file) {
		file = path.Join(kubeadm.Dir, file)
	}
	data, err := s.Read(file)
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig only refers to its client certificate, which is in %s", file)
	}
	return data, nil
}

// editor changes values of a kubeconfig. It replaces only those values in the text. If an old value is written in an unusual way,
// it encodes the whole file again instead.
type editor struct {
	text     []byte
	config   *clientcmd.Config
	user     *clientcmd.AuthInfo
	reencode bool
}

func newEditor(kubeconfig []byte) (e *editor, err error) {
	e = &editor{text: kubeconfig, config: &clientcmd.Config{}}
	e.user, err = userIn(kubeconfig, e.config)
	return e, err
}

func (e *editor) replace(field *[]byte, value []byte) {
	if bytes.Equal(*field, value) {
		return
	}
	old := base64.StdEncoding.AppendEncode(nil, *field)
	e.reencode = e.reencode || bytes.Count(e.text, old) != 1
	e.text = bytes.Replace(e.text, old, base64.StdEncoding.AppendEncode(nil, value), 1)
	*field = value
}

func (e *editor) result() ([]byte, error) {
	if e.reencode {
		return yaml.Marshal(e.config)
	}
	return e.text, nil
}

// renewed returns the kubeconfig with new credentials, and with the CAs that are on the node now.
func renewed(data, certificate, key []byte, roots []*x509.Certificate) ([]byte, error) {
	e, err := newEditor(data)
	if err != nil {
		return nil, err
	}
	e.replace(&e.user.ClientCertificateData, certificate)
	e.replace(&e.user.ClientKeyData, key)
	if cluster := currentCluster(e.config); cluster != nil && len(cluster.CertificateAuthorityData) > 0 {
		e.replace(&cluster.CertificateAuthorityData, withRoots(cluster.CertificateAuthorityData, roots))
	}
	return e.result()
}

// Trusted returns the CAs of a kubeconfig's current context. They are either in the kubeconfig itself, or in a file on the node.
func Trusted(kubeconfig []byte) (bundle []byte, file string, _ error) {
	cluster, err := clusterIn(kubeconfig)
	switch {
	case err != nil:
		return nil, "", err
	case len(cluster.CertificateAuthorityData) > 0 || cluster.CertificateAuthority == "":
		return cluster.CertificateAuthorityData, "", nil
	case path.IsAbs(cluster.CertificateAuthority):
		return nil, cluster.CertificateAuthority, nil
	}
	return nil, path.Join(kubeadm.Dir, cluster.CertificateAuthority), nil
}

// WithTrusted returns a kubeconfig whose current context has other CAs in it.
func WithTrusted(kubeconfig, bundle []byte) ([]byte, error) {
	e, err := newEditor(kubeconfig)
	if err != nil {
		return nil, err
	}
	cluster := currentCluster(e.config)
	if cluster == nil {
		return nil, errNoCluster
	}
	e.replace(&cluster.CertificateAuthorityData, bundle)
	return e.result()
}

var errNoCluster = errors.New("the kubeconfig's current context has no cluster")

func currentCluster(config *clientcmd.Config) *clientcmd.Cluster {
	for _, context := range config.Contexts {
		for i, cluster := range config.Clusters {
			if context.Name == config.CurrentContext && cluster.Name == context.Context.Cluster {
				return &config.Clusters[i].Cluster
			}
		}
	}
	return nil
}

// withRoots returns a bundle in which the roots replace the CAs of the same name. Any other CA is kept, because it may belong to
// a proxy in front of the API servers.
func withRoots(bundle []byte, roots []*x509.Certificate) []byte {
	had, _ := parseChain("", bundle) // A bundle that cannot be read has no CA to keep.
	others := slices.DeleteFunc(had, func(old *x509.Certificate) bool {
		return slices.ContainsFunc(roots, func(root *x509.Certificate) bool { return bytes.Equal(root.RawSubject, old.RawSubject) })
	})
	return encodeChain(slices.Concat(roots, others))
}

// Credentials returns the client certificate and key of a kubeconfig's current user.
func Credentials(kubeconfig []byte) (tls.Certificate, error) {
	user, err := currentUser(kubeconfig)
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(user.ClientCertificateData, user.ClientKeyData)
}

// RefersToCertificate reports whether a kubeconfig's current user takes its client certificate from a file with that absolute path.
func RefersToCertificate(kubeconfig []byte, file string) bool {
	user, err := currentUser(kubeconfig)
	return err == nil && len(user.ClientCertificateData) == 0 && path.Clean(user.ClientCertificate) == file
}

// Server returns the URL of the API server in a kubeconfig's current context.
func Server(kubeconfig []byte) (string, error) {
	cluster, err := clusterIn(kubeconfig)
	if err != nil {
		return "", err
	}
	return cluster.Server, nil
}

// WithoutCredentials returns a kubeconfig that has the server and the CA of another one's current context, and nothing else.
func WithoutCredentials(kubeconfig []byte) ([]byte, error) { return WithToken(kubeconfig, "") }

// WithToken is like WithoutCredentials, but the new kubeconfig has a token.
func WithToken(kubeconfig []byte, token string) ([]byte, error) {
	cluster, err := clusterIn(kubeconfig)
	if err != nil {
		return nil, err
	}
	const name = "anonymous"
	return yaml.Marshal(clientcmd.Config{
		APIVersion: "v1", Kind: "Config", CurrentContext: name,
		Clusters:  []clientcmd.NamedCluster{{Name: name, Cluster: *cluster}},
		AuthInfos: []clientcmd.NamedAuthInfo{{Name: name, AuthInfo: clientcmd.AuthInfo{Token: token}}},
		Contexts:  []clientcmd.NamedContext{{Name: name, Context: clientcmd.Context{Cluster: name, AuthInfo: name}}},
	})
}

func clusterIn(kubeconfig []byte) (*clientcmd.Cluster, error) {
	config := &clientcmd.Config{}
	if _, err := userIn(kubeconfig, config); err != nil {
		return nil, err
	}
	if cluster := currentCluster(config); cluster != nil {
		return cluster, nil
	}
	return nil, errNoCluster
}
