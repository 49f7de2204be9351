package observe

import (
	"context"
	"fmt"

	certificatesv1 "k8s.io/api/certificates/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ServingRequestFields selects the requests for the kubelets' serving certificates.
var ServingRequestFields = map[string]string{"spec.signerName": certificatesv1.KubeletServingSignerName}

// ServingRequests calls visit with each request for a kubelet's serving certificate.
func ServingRequests(ctx context.Context, reader client.Reader, visit func(certificatesv1.CertificateSigningRequest)) error {
	err := InPages(ctx, reader, func(page *certificatesv1.CertificateSigningRequestList) {
		for _, request := range page.Items {
			visit(request)
		}
	}, client.MatchingFields(ServingRequestFields))
	if err != nil {
		return fmt.Errorf("list the kubelets' certificate signing requests: %w", err)
	}
	return nil
}
