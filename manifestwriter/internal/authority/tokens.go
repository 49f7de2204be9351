package authority

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/phrase"
	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
)

// keyRef names a key, in the header of a token and in the list of keys that an API server publishes.
type keyRef struct {
	ID string `json:"kid"`
}

type keySet struct {
	Keys []keyRef `json:"keys"`
}

// signingKeyOf returns the ID of the key that has signed a token, or "" if the token does not say.
func signingKeyOf(token string) string {
	encoded, _, _ := strings.Cut(token, ".")
	header, _ := base64.RawURLEncoding.DecodeString(encoded)
	var ref keyRef
	_ = json.Unmarshal(header, &ref)
	return ref.ID
}

// adminClient returns a client for the node's own API server, with the credentials of admin.conf.
func (s *step) adminClient() (c apiClient, _ error) {
	addresses, err := s.addressesOf(v1alpha1.ComponentAPIServer)
	if err != nil {
		return c, err
	}
	c = apiClient{step: s, server: "https://" + addresses[0]}
	caFile, _ := s.store.AuthorityFiles(v1alpha1.AuthorityCluster)
	c.roots, err = s.readBundle(caFile)
	if err != nil {
		return c, err
	}
	kubeconfig, err := s.node.ReadFile(kubeadm.Dir + "/admin.conf")
	if err != nil {
		return c, err
	}
	c.user, err = pki.Credentials(kubeconfig)
	return c, err
}

func (s *step) proveTokenKeys(ctx context.Context) error {
	c, err := s.adminClient()
	if err != nil {
		return err
	}
	set, err := get[keySet](ctx, c, "/openid/v1/jwks")
	if err != nil {
		return fmt.Errorf("ask the API server which keys it accepts: %w", err)
	}
	var accepted trust.Bundle
	for _, key := range set.Keys {
		accepted = append(accepted, &trust.Anchor{ID: key.ID})
	}
	if err := s.Lacks(accepted); err != nil {
		return fmt.Errorf("the API server %w", err)
	}
	if !s.hasMoved(false) {
		return nil
	}
	const shortest = 600
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(shortest))}}
	request, err = post(ctx, c, "/api/v1/namespaces/kube-system/serviceaccounts/default/token", request)
	if err == nil && signingKeyOf(request.Status.Token) != s.To {
		return errors.New("the API server does not sign tokens with " + s.Wanted())
	}
	return err
}

// listTokens reports the Secrets with a token of the old key, and what this API server has seen of such tokens since it restarted
// with the new key. The message is empty if there is nothing to report.
func (s *step) listTokens(ctx context.Context) (string, error) {
	c, err := s.adminClient()
	if err != nil {
		return "", err
	}
	names, err := c.oldTokenSecrets(ctx)
	if err != nil {
		return "", err
	}
	var found []string
	if len(names) > 0 {
		const most = 20
		found = append(found, "These Secrets hold a token of the old key: "+phrase.Some(names, most)+
			". To get a new token, remove data.token from the Secret")
	}
	text, err := c.send(ctx, http.MethodGet, "/metrics", nil)
	if err != nil {
		return "", err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	for _, counter := range [][2]string{
		{"serviceaccount_legacy_tokens_total", "a token from a Secret"},
		{"serviceaccount_stale_tokens_total", "a token that its pod has not read again"},
	} {
		if series := families[counter[0]].GetMetric(); len(series) > 0 && series[0].GetCounter().GetValue() > 0 {
			found = append(found, fmt.Sprintf("The API server at %s has accepted %s %.0f times since it began to sign with the new key",
				c.server, counter[1], series[0].GetCounter().GetValue()))
		}
	}
	return strings.Join(found, ". "), err
}

func (c apiClient) oldTokenSecrets(ctx context.Context) (names []string, _ error) {
	query := url.Values{"fieldSelector": {"type=" + string(corev1.SecretTypeServiceAccountToken)}, "limit": {"200"}}
	for {
		page, err := get[corev1.SecretList](ctx, c, "/api/v1/secrets?"+query.Encode())
		if err != nil {
			return nil, err
		}
		for _, secret := range page.Items {
			if token := secret.Data[corev1.ServiceAccountTokenKey]; len(token) > 0 && signingKeyOf(string(token)) != c.To {
				names = append(names, secret.Namespace+"/"+secret.Name)
			}
		}
		if page.Continue == "" {
			return names, nil
		}
		query.Set("continue", page.Continue)
	}
}
