package nodeservice

import (
	"context"
	"slices"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
)

// With serverTLSBootstrap, logs and exec do not work on a node until someone approves its kubelet's certificate signing
// request.

// requestLife is slightly longer than a kubelet waits for one request to be approved before it makes another.
const requestLife = 20 * time.Minute

// servingRequest is one kubelet's newest request for a serving certificate.
type servingRequest struct {
	name    string
	created time.Time
	pending bool
}

// pendingCertificate returns the name of the request that a node's kubelet is waiting for, or "". It lists the requests at
// most once in a pass.
func (all *Services) pendingCertificate(ctx context.Context, node string) (string, error) {
	if all.servingRequests == nil {
		newest := map[string]servingRequest{}
		err := observe.ServingRequests(ctx, all.Reader, func(r certificatesv1.CertificateSigningRequest) {
			found := servingRequest{r.Name, r.CreationTimestamp.Time, len(r.Status.Conditions) == 0}
			// If two requests were created in the same second, prefer the one that is no longer pending.
			if known := newest[r.Spec.Username]; found.created.After(known.created) || found.created.Equal(known.created) && known.pending {
				newest[r.Spec.Username] = found
			}
		})
		if err != nil {
			return "", err
		}
		all.servingRequests = newest
	}
	if request := all.servingRequests["system:node:"+node]; request.pending && all.Now.Sub(request.created) < requestLife {
		return request.name, nil
	}
	return "", nil
}

// noteCertificate records whether the kubelet is waiting for a serving certificate. Call it if the kubelet's spec has
// serverTLSBootstrap.
func (s *service) noteCertificate(ctx context.Context) {
	switch request, err := s.pendingCertificate(ctx, s.object.Name); {
	case err != nil:
		s.certificate = &condition.Finding{Reason: v1alpha1.ReasonRetrying, Message: err.Error()}
	case request != "":
		s.certificate = new(s.finding(v1alpha1.ReasonWaitingAtGate,
			"is waiting for a serving certificate. Without a valid one, `kubectl logs` and `kubectl exec` do not work for pods on that node. "+
				"Review the request with `kubectl describe csr %s`, then run `kubectl certificate approve %[1]s`", request))
	}
}

// AwaitsCertificate reports whether a kubelet is waiting for its certificate to be approved. Only a new request wakes the
// manager, so it has to poll for the approval.
func (all *Services) AwaitsCertificate() bool {
	return slices.ContainsFunc(all.services, func(s *service) bool { return s.certificate != nil })
}

// WithoutCertificate describes a kubelet whose spec has serverTLSBootstrap, and that may not have its signed serving certificate
// yet. It returns "" if there is none.
func (all *Services) WithoutCertificate() string {
	for _, s := range all.services {
		if s.kind.asksForCertificate() && !all.Excludes(s.object.Name) && (s.certificate != nil || s.lacksBootstrap()) {
			return s.step().String()
		}
	}
	return ""
}

func (s *service) lacksBootstrap() bool {
	return s.writing() || s.status.AppliedRevision != s.status.DesiredRevision
}
