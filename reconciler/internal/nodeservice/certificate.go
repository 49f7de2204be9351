package nodeservice

import (
	"context"
	"fmt"
	"slices"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
)

// With serverTLSBootstrap a kubelet serves no logs and no exec until somebody approves its request for a certificate.

// requestLife is a little more than a kubelet waits for one request before it makes another.
const requestLife = 20 * time.Minute

// servingRequest is the newest request of one kubelet.
type servingRequest struct {
	name    string
	created time.Time
	pending bool
}

// pendingCertificate returns the name of the request that a node's kubelet is waiting for, or "". It lists them once in a pass.
func (all *Services) pendingCertificate(ctx context.Context, node string) (string, error) {
	if all.servingRequests == nil {
		newest := map[string]servingRequest{}
		err := observe.InPages(ctx, all.Reader, func(page *certificatesv1.CertificateSigningRequestList) {
			for _, r := range page.Items {
				found := servingRequest{r.Name, r.CreationTimestamp.Time, len(r.Status.Conditions) == 0}
				// Of two from the same second, the one that has been dealt with counts.
				if known := newest[r.Spec.Username]; found.created.After(known.created) || found.created.Equal(known.created) && known.pending {
					newest[r.Spec.Username] = found
				}
			}
		}, client.MatchingFields{"spec.signerName": certificatesv1.KubeletServingSignerName})
		if err != nil {
			return "", fmt.Errorf("list the kubelets' requests for certificates: %w", err)
		}
		all.servingRequests = newest
	}
	if request := all.servingRequests["system:node:"+node]; request.pending && all.Now.Sub(request.created) < requestLife {
		return request.name, nil
	}
	return "", nil
}

// noteCertificate is for a kubelet whose spec has serverTLSBootstrap.
func (s *service) noteCertificate(ctx context.Context) {
	switch request, err := s.pendingCertificate(ctx, s.object.Name); {
	case err != nil:
		s.certificate = &condition.Finding{Reason: v1alpha1.ReasonRetrying, Message: err.Error()}
	case request != "":
		s.certificate = new(s.finding(v1alpha1.ReasonWaitingAtGate,
			"is waiting for a serving certificate. Logs and exec work there only while it has a valid one. Look at its request, and then run `kubectl certificate approve %s`", request))
	}
}

// awaitedCertificate returns what keeps all kubelets from changing, or nil.
func (all *Services) awaitedCertificate() *condition.Finding {
	for _, s := range all.services {
		if s.certificate != nil && !all.Excludes(s.object.Name) {
			return s.certificate
		}
	}
	return nil
}

// AwaitsCertificate reports whether a kubelet is waiting for an approval, which no watch tells of.
func (all *Services) AwaitsCertificate() bool {
	return slices.ContainsFunc(all.services, func(s *service) bool { return s.certificate != nil })
}
