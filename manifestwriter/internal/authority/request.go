package authority

import (
	"context"
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
)

const requestsPath = "/apis/certificates.k8s.io/v1/certificatesigningrequests"

// requestLike asks the cluster for a replacement of one of the kubelet's certificates, as the kubelet itself does when it renews
// one. So the new key never leaves the node. It returns the content of the kubelet's file, which has the certificate and the key.
func (c apiClient) requestLike(ctx context.Context, old *x509.Certificate, signer string) ([]byte, error) {
	key, err := trust.NewKeyLike(old.PublicKey)
	if err != nil {
		return nil, err
	}
	request := &certificatesv1.CertificateSigningRequest{ObjectMeta: metav1.ObjectMeta{GenerateName: "kubeadm-operator-"}}
	request.Spec.SignerName = signer
	request.Spec.Usages = []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageClientAuth}
	serves := signer == certificatesv1.KubeletServingSignerName
	if serves {
		request.Spec.Usages[1] = certificatesv1.UsageServerAuth
	}
	request.Spec.Request, err = cert.MakeCSR(key, &old.Subject, old.DNSNames, old.IPAddresses)
	if err != nil {
		return nil, err
	}
	request, err = post(ctx, c, requestsPath, request)
	if err != nil {
		return nil, fmt.Errorf("ask for a new certificate for the kubelet: %w", err)
	}
	chain, err := c.awaitCertificate(ctx, request.Name)
	if err != nil {
		return nil, err
	}
	if !c.roots.Find(c.To).Signed(chain[0].Certificate) {
		return nil, fmt.Errorf("the controller manager has not signed the request %s with %s", request.Name, c.Wanted())
	}
	if serves {
		chain = append(chain, c.ServerChain(nil)...)
	}
	keyPEM, err := trust.EncodeKey(key)
	return slices.Concat(chain.Encode(), keyPEM), err
}

func (c apiClient) awaitCertificate(ctx context.Context, name string) (trust.Bundle, error) {
	c.node.Say("waiting for the certificate signing request %s", name)
	limit := c.request.Wait.Timeout.Duration
	for start := c.node.Clock.Now(); ctx.Err() == nil; c.node.Clock.Sleep(time.Second) {
		request, err := get[certificatesv1.CertificateSigningRequest](ctx, c, requestsPath+"/"+name)
		switch overdue := c.node.Clock.Since(start).Abs() > limit; {
		case err == nil && len(request.Status.Certificate) > 0:
			return trust.Parse(request.Status.Certificate)
		case overdue && err != nil:
			return nil, err
		case overdue:
			return nil, fmt.Errorf("the kubelet's request %s was not approved and signed within %s. A request for a serving certificate "+
				"needs spec.kubelet.approveServingCertificates, or an approval from you while this command waits", name, limit)
		}
	}
	return nil, ctx.Err()
}
