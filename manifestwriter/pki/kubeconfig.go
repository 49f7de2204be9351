package pki

import (
	"bytes"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"path"

	clientcmd "k8s.io/client-go/tools/clientcmd/api/v1"
	"sigs.k8s.io/yaml"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
)

func currentUser(data []byte) (*clientcmd.AuthInfo, error) {
	return userIn(data, &clientcmd.Config{})
}

// userIn decodes a kubeconfig into config, and returns the user of its current context.
func userIn(data []byte, config *clientcmd.Config) (*clientcmd.AuthInfo, error) {
	if yaml.Unmarshal(data, config) != nil {
		return nil, errors.New("it is no kubeconfig") // the decoder's own error could quote a key
	}
	for _, context := range config.Contexts {
		for i, user := range config.AuthInfos {
			if context.Name == config.CurrentContext && user.Name == context.Context.AuthInfo {
				return &config.AuthInfos[i].AuthInfo, nil
			}
		}
	}
	return nil, errors.New("its current context has no user")
}

func (s Store) clientCertificate(kubeconfig []byte) ([]byte, error) {
	user, err := currentUser(kubeconfig)
	switch {
	case err != nil:
		return nil, err
	case len(user.ClientCertificateData) > 0:
		return user.ClientCertificateData, nil
	case user.ClientCertificate == "":
		return nil, errors.New("its user has no certificate")
	}
	file := user.ClientCertificate
	if !path.IsAbs(file) {
		file = path.Join(kubeadm.Dir, file)
	}
	data, err := s.Read(file)
	if err != nil {
		return nil, fmt.Errorf("its certificate is in %s, which cannot be read from here", file)
	}
	return data, nil
}

// withCredentials changes no other byte, unless the old ones are spelt in an unusual way.
func withCredentials(data, certificate, key []byte) ([]byte, error) {
	config := &clientcmd.Config{}
	user, err := userIn(data, config)
	if err != nil {
		return nil, err
	}
	encode := func(value []byte) []byte { return base64.StdEncoding.AppendEncode(nil, value) }
	oldCertificate, oldKey := encode(user.ClientCertificateData), encode(user.ClientKeyData)
	if bytes.Count(data, oldCertificate) == 1 && bytes.Count(data, oldKey) == 1 {
		return bytes.Replace(bytes.Replace(data, oldCertificate, encode(certificate), 1), oldKey, encode(key), 1), nil
	}
	user.ClientCertificateData = certificate
	user.ClientKeyData = key
	return yaml.Marshal(config)
}

// Credentials returns those that a kubeconfig holds for its current user.
func Credentials(kubeconfig []byte) (tls.Certificate, error) {
	user, err := currentUser(kubeconfig)
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(user.ClientCertificateData, user.ClientKeyData)
}
