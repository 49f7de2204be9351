package check

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// credentialLife is the shortest that the API grants a token or a certificate.
const credentialLife = 10 * time.Minute

// tokens uses the account default of kube-node-lease, which every cluster has, and in which no workload runs. An account
// of the checks' own would be gone by the next run.
func tokens(ctx context.Context, r *run) {
	const (
		user  = "system:serviceaccount:" + corev1.NamespaceNodeLease + ":default"
		older = "a token that was issued earlier is accepted"
	)
	r.await(ctx, "a new token is accepted", func(ctx context.Context) error {
		request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(time.Hour.Seconds()))}}
		issued, err := r.api.CoreV1().ServiceAccounts(corev1.NamespaceNodeLease).CreateToken(ctx, "default", request, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		r.token = issued.Status.Token
		return r.logsIn(ctx, user, withToken(r.token))
	})
	// A first run has only its own token. It is tried all the same, so that the next run has something to compare with.
	if token := cmp.Or(r.before.token, r.token); token != "" {
		r.try(ctx, older, func(ctx context.Context) error { return r.logsIn(ctx, user, withToken(token)) })
	}
}

func joining(ctx context.Context, r *run) {
	r.try(ctx, "cluster-info can be read with no credentials", func(ctx context.Context) error {
		api, err := r.stranger(func(*rest.Config) {})
		if err != nil {
			return err
		}
		_, err = api.CoreV1().ConfigMaps(metav1.NamespacePublic).Get(ctx, "cluster-info", metav1.GetOptions{})
		return err
	})

	// The token is in none of kubeadm's groups, so no node could join with it.
	id, secret := strings.ToLower(rand.Text()[:6]), strings.ToLower(rand.Text()[:16])
	name, all := "bootstrap-token-"+id, r.api.CoreV1().Secrets(metav1.NamespaceSystem)
	r.deleteLater(all.Delete, name)
	r.try(ctx, "a bootstrap token is accepted", r.inScratch(func(ctx context.Context) error {
		err := ensure(ctx, all.Create, &corev1.Secret{ObjectMeta: r.outside(name), Type: corev1.SecretTypeBootstrapToken, StringData: map[string]string{
			"token-id": id, "token-secret": secret, "usage-bootstrap-authentication": "true",
			"expiration": time.Now().Add(credentialLife).UTC().Format(time.RFC3339),
		}})
		if err != nil {
			return err
		}
		return r.logsIn(ctx, "system:bootstrap:"+id, withToken(id+"."+secret))
	}))
}

// certificates asks for two that name no real user and no real node. Their keys never leave this process.
func certificates(ctx context.Context, r *run) {
	r.tryCertificate(ctx, "client", certificatesv1.KubeAPIServerClientSignerName, pkix.Name{CommonName: r.scratch})
	r.tryCertificate(ctx, "kubelet", certificatesv1.KubeAPIServerClientKubeletSignerName,
		pkix.Name{CommonName: "system:node:" + r.scratch, Organization: []string{"system:nodes"}})
}

func (r *run) tryCertificate(ctx context.Context, kind, signer string, subject pkix.Name) {
	name := r.scratch + "-" + kind
	r.deleteLater(r.api.CertificatesV1().CertificateSigningRequests().Delete, name)
	keyPEM, requestPEM, keyError := newRequest(subject)
	r.try(ctx, "a "+kind+"'s certificate is signed and accepted", r.inScratch(func(ctx context.Context) error {
		if keyError != nil {
			return outOfReach{keyError}
		}
		certificate, err := r.haveSigned(ctx, &certificatesv1.CertificateSigningRequest{ObjectMeta: r.outside(name), Spec: certificatesv1.CertificateSigningRequestSpec{
			Request: requestPEM, SignerName: signer, ExpirationSeconds: new(int32(credentialLife.Seconds())),
			Usages: []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageClientAuth},
		}})
		if err != nil {
			return err
		}
		if err := lastsLongEnough(certificate); err != nil {
			return final{err}
		}
		return r.logsIn(ctx, subject.CommonName, func(config *rest.Config) {
			config.CertData = certificate
			config.KeyData = keyPEM
		})
	}))
}

// lastsLongEnough compares the certificate's own two dates, since the signer's clock may differ from ours. The signer
// dates the start back by five minutes.
func lastsLongEnough(certificatePEM []byte) error {
	chain, err := cert.ParseCertsPEM(certificatePEM)
	if err != nil {
		return err
	}
	if life := chain[0].NotAfter.Sub(chain[0].NotBefore); life < credentialLife {
		return fmt.Errorf("it is valid for only %s", life)
	}
	return nil
}

func newRequest(subject pkix.Name) (keyPEM, requestPEM []byte, _ error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	keyPEM, keyError := keyutil.MarshalPrivateKeyToPEM(key)
	requestPEM, err = cert.MakeCSR(key, &subject, nil, nil)
	return keyPEM, requestPEM, errors.Join(keyError, err)
}

// haveSigned creates and approves a request, and returns its certificate once it has one.
func (s *session) haveSigned(ctx context.Context, request *certificatesv1.CertificateSigningRequest) ([]byte, error) {
	requests := s.api.CertificatesV1().CertificateSigningRequests()
	if err := ensure(ctx, requests.Create, request); err != nil {
		return nil, err
	}
	request, err := requests.Get(ctx, request.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	if len(request.Status.Certificate) > 0 {
		return request.Status.Certificate, nil
	}
	for _, condition := range request.Status.Conditions {
		if condition.Type != certificatesv1.CertificateApproved {
			return nil, final{fmt.Errorf("the request is %s: %s", condition.Type, condition.Message)}
		}
	}
	if len(request.Status.Conditions) == 0 {
		request.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{
			{Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue, Reason: "ClusterCheck"},
		}
		if _, err := requests.UpdateApproval(ctx, request.Name, request, metav1.UpdateOptions{}); err != nil {
			return nil, err
		}
	}
	return nil, errors.New("the request is approved, but nothing has signed it")
}
