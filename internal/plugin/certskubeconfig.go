package plugin

import (
	"cmp"
	"context"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
)

var rootCAKey = client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: trust.RootCAName}

func certsKubeconfigCommand(k *connection) *cobra.Command {
	return &cobra.Command{
		Use: "kubeconfig FILE", Short: "Write a new kubeconfig for yourself, with the cluster's newest CA",
		Long: `Write a copy of your current context that trusts the cluster's newest CA. FILE must not exist yet.

If you use a client certificate, the copy has a new one for the same user, with a new key. This needs the right to create and
approve a certificate signing request. Kubernetes does not sign for the group system:masters, so you get kubeadm:cluster-admins
instead. Any other credential is copied as it is.`,
		Example: "  kubectl kubeadm certs kubeconfig new.kubeconfig", Args: cobra.ExactArgs(1),
		RunE: k.connected(func(cmd *cobra.Command, args []string) error { return k.writeKubeconfig(cmd, args[0]) }),
	}
}

// writeKubeconfig never replaces a file, because the old kubeconfig is needed again if the rotation is aborted.
func (k *connection) writeKubeconfig(cmd *cobra.Command, name string) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("create the new kubeconfig: %w", err)
	}
	text, err := k.newKubeconfig(cmd)
	if err == nil {
		_, err = file.Write(text)
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(name))
	}
	cli.Say(cmd, "wrote a new kubeconfig to %s, and checked that it works. To use it, add `--kubeconfig %s`. "+
		"Keep the old one until the Operation has succeeded", name, name)
	return nil
}

// certificates returns the connection's client certificate and the CAs that it trusts. Either may be missing.
func (k *connection) certificates() (own *x509.Certificate, trusted trust.Bundle, _ error) {
	config := rest.CopyConfig(k.config)
	if err := rest.LoadTLSFiles(config); err != nil {
		return nil, nil, err
	}
	if chain, err := cert.ParseCertsPEM(config.CertData); err == nil {
		own = chain[0]
	}
	trusted, _ = trust.Parse(config.CAData) // Without CAs of its own, a client uses those of the system.
	return own, trusted, nil
}

func (k *connection) newKubeconfig(cmd *cobra.Command) ([]byte, error) {
	config, err := k.currentContext()
	if err != nil {
		return nil, err
	}
	own, trusted, err := k.certificates()
	if err != nil {
		return nil, err
	}
	published := &corev1.ConfigMap{}
	if err := k.Get(cmd.Context(), rootCAKey, published); err != nil {
		return nil, fmt.Errorf("read the cluster's CA: %w", err)
	}
	roots, err := trust.Parse([]byte(published.Data[corev1.ServiceAccountRootCAKey]))
	if err != nil {
		return nil, fmt.Errorf("read ConfigMap %s: %w", rootCAKey, err)
	}
	current := config.Contexts[config.CurrentContext]
	cluster := config.Clusters[current.Cluster]
	if len(trusted) > 0 {
		cluster.CertificateAuthorityData = roots[:1].Encode()
	}
	if own != nil {
		user := &clientcmdapi.AuthInfo{}
		user.ClientCertificateData, user.ClientKeyData, err = k.requestCertificateLike(cmd, own)
		if err != nil {
			return nil, err
		}
		config.AuthInfos[current.AuthInfo] = user
	}
	err = tryKubeconfig(cmd.Context(), config)
	// The user's other CAs are kept only if a proxy in front of the API servers needs them, because one of them may be the CA that a
	// rotation has dropped.
	if _, isOtherServer := errors.AsType[x509.UnknownAuthorityError](err); isOtherServer && len(trusted) > 0 {
		others := slices.DeleteFunc(trusted, func(ca *trust.Anchor) bool { return roots.Find(ca.ID) != nil })
		cluster.CertificateAuthorityData = slices.Concat(roots[:1], others).Encode()
		err = tryKubeconfig(cmd.Context(), config)
	}
	if err != nil {
		return nil, fmt.Errorf("the new kubeconfig does not work. During a rotation, wait until the Operation asks for its approval: %w", err)
	}
	return clientcmd.Write(*config)
}

// currentContext returns a kubeconfig with only the context in use, and with the content of the files that it names.
func (k *connection) currentContext() (*clientcmdapi.Config, error) {
	raw, err := k.flags.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, err
	}
	config := raw.DeepCopy()
	config.CurrentContext = cmp.Or(*k.flags.Context, config.CurrentContext)
	if err := clientcmdapi.MinifyConfig(config); err != nil {
		return nil, fmt.Errorf("copy the current context: %w", err)
	}
	if current := config.Contexts[config.CurrentContext]; current.Cluster == "" || current.AuthInfo == "" {
		return nil, errors.New("the current context has to name a cluster and a user")
	}
	return config, clientcmdapi.FlattenConfig(config)
}

func tryKubeconfig(ctx context.Context, kubeconfig *clientcmdapi.Config) error {
	config, err := clientcmd.NewDefaultClientConfig(*kubeconfig, &clientcmd.ConfigOverrides{Timeout: "20s"}).ClientConfig()
	if err != nil {
		return err
	}
	c, err := client.New(config, client.Options{})
	if err != nil {
		return err
	}
	return c.Get(ctx, rootCAKey, &corev1.ConfigMap{})
}

func (k *connection) requestCertificateLike(cmd *cobra.Command, old *x509.Certificate) (certificate, keyPEM []byte, _ error) {
	ctx := cmd.Context()
	key, err := trust.NewKeyLike(old.PublicKey)
	if err != nil {
		return nil, nil, err
	}
	subject := &pkix.Name{CommonName: old.Subject.CommonName, Organization: slices.Clone(old.Subject.Organization)}
	if at := slices.Index(subject.Organization, "system:masters"); at >= 0 {
		subject.Organization[at] = "kubeadm:cluster-admins"
	}
	request := &certificatesv1.CertificateSigningRequest{ObjectMeta: metav1.ObjectMeta{GenerateName: "kubectl-kubeadm-"}}
	request.Spec.SignerName = certificatesv1.KubeAPIServerClientSignerName
	request.Spec.Usages = []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageClientAuth}
	request.Spec.Request, err = cert.MakeCSR(key, subject, nil, nil)
	if err != nil {
		return nil, nil, err
	}
	if err := k.Create(ctx, request); err != nil {
		return nil, nil, fmt.Errorf("ask for a new client certificate: %w", err)
	}
	request.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{
		Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue, Reason: "NewKubeconfig",
		Message: "approved by the requester, with `kubectl kubeadm certs kubeconfig`",
	}}
	if err := k.SubResource("approval").Update(ctx, request); err != nil {
		return nil, nil, fmt.Errorf("approve the request %s for a new client certificate: %w", request.Name, err)
	}
	err = k.waitFor(cmd, 2*time.Minute, func(ctx context.Context) (string, error) {
		if err := k.Get(ctx, client.ObjectKeyFromObject(request), request); err != nil || len(request.Status.Certificate) > 0 {
			return "", err
		}
		return "waiting for the controller manager to sign your new client certificate", nil
	})
	if err != nil {
		return nil, nil, err
	}
	keyPEM, err = trust.EncodeKey(key)
	return request.Status.Certificate, keyPEM, err
}
