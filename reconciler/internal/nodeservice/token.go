package nodeservice

import (
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/internal/proxy"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/clusterconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodejob"
)

// shortestToken is the shortest lifetime for which an API server issues a token.
const shortestToken = 10 * time.Minute

func proxyAccount() *corev1.ServiceAccount {
	return &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: proxy.Name}}
}

// newToken asks for a token for kube-proxy that lasts as long as kubeadm's certificates do, unless the API server allows less.
func newToken(ctx context.Context, cluster *clusterconfiguration.Cluster) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, nodejob.AdmissionTimeout)
	defer cancel()
	token := &authenticationv1.TokenRequest{}
	token.Spec.ExpirationSeconds = new(int64(max(cluster.Kubeadm.CertificateValidity, shortestToken).Seconds()))
	if err := cluster.Client.SubResource("token").Create(ctx, proxyAccount(), token); err != nil {
		return "", fmt.Errorf("request a token for kube-proxy's service account: %w", err)
	}
	return token.Status.Token, nil
}

// TokenRenewal returns the request that gives a static kube-proxy a new token.
func TokenRenewal(ctx context.Context, cluster *clusterconfiguration.Cluster) (*plan.Proxy, error) {
	account := proxyAccount()
	if err := cluster.Reader.Get(ctx, client.ObjectKeyFromObject(account), account); err != nil {
		return nil, fmt.Errorf("read kube-proxy's service account: %w", err)
	}
	token, err := newToken(ctx, cluster)
	return &plan.Proxy{Renew: true, Account: account.UID, Token: token}, err
}
