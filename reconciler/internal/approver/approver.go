// Package approver approves the requests that kubelets make for their serving certificates.
package approver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/clusterconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
)

const (
	// maxWrites limits the approvals and Events of one pass, so that thousands of requests do not delay a repair.
	maxWrites = 50
	// reconsiderAfter is how long a refusal stands. A Node's addresses may have changed by then.
	reconsiderAfter = 10 * time.Second
)

// Approver remembers the requests that it has left pending, so that each reason gets only one Event.
type Approver struct {
	refused map[types.UID]refused
}

type refused struct {
	reason string
	at     time.Time
}

// Waiting reports whether a request was left pending, and so has to be looked at again.
func (a *Approver) Waiting() bool { return len(a.refused) > 0 }

// Run approves the requests that pass the rules. It reads nothing unless a spec has turned the approver on.
func (a *Approver) Run(ctx context.Context, cluster *clusterconfiguration.Cluster) error {
	earlier := a.refused
	a.refused = map[types.UID]refused{}
	if !isOn(cluster) {
		return nil
	}
	pending, err := pendingFor(ctx, cluster)
	var due []*certificatesv1.CertificateSigningRequest
	for _, request := range pending {
		a.refused[request.UID] = earlier[request.UID]
		if cluster.Now.Sub(earlier[request.UID].at).Abs() >= reconsiderAfter {
			due = append(due, request)
		}
	}
	if err != nil || len(due) == 0 {
		return err
	}
	names, err := ownersIn(ctx, cluster)
	if names == nil {
		return err
	}
	writes := 0
	for _, request := range due {
		if writes >= maxWrites {
			cluster.Moved = true
			break
		}
		why := names.refusal(request.Spec)
		if why == nil {
			writes++
			delete(a.refused, request.UID)
			err = errors.Join(err, approve(ctx, cluster, request))
			continue
		}
		a.refused[request.UID] = refused{why.Error(), cluster.Now}
		if earlier[request.UID].reason != why.Error() {
			writes++
			condition.Announce(cluster.Events, request, condition.Finding{Reason: v1alpha1.ReasonCaution, Message: fmt.Sprintf(
				"the request %s for a kubelet's serving certificate stays pending, because %v. "+
					"If you trust it, run `kubectl certificate approve %[1]s`", request.Name, why)})
		}
	}
	return err
}

// pendingFor returns the pending requests of the kubelets for which the approver is turned on.
func pendingFor(ctx context.Context, cluster *clusterconfiguration.Cluster) (ours []*certificatesv1.CertificateSigningRequest, _ error) {
	var pending []*certificatesv1.CertificateSigningRequest
	err := observe.ServingRequests(ctx, cluster.Reader, func(request certificatesv1.CertificateSigningRequest) {
		if len(request.Status.Conditions) == 0 {
			pending = append(pending, &request)
		}
	})
	if err != nil {
		return nil, err
	}
	for _, request := range pending {
		node := &corev1.Node{}
		node.Name = strings.TrimPrefix(request.Spec.Username, nodeUserPrefix)
		if cluster.Pools != nil && len(validation.IsDNS1123Subdomain(node.Name)) == 0 {
			found, err := cluster.NodeNamed(ctx, node.Name)
			if err != nil {
				return nil, err
			}
			node = cmp.Or(found, node)
		}
		if own, invalid := cluster.KubeletOf(node); invalid == nil && own.ApprovesServingCertificates(cluster.Config.Spec.Kubelet) {
			ours = append(ours, request)
		}
	}
	return ours, nil
}

func isOn(cluster *clusterconfiguration.Cluster) bool {
	if cluster.Config == nil || cluster.Idle() != nil || cluster.Config.Spec.Rollout.Mode == v1alpha1.ModeDryRun {
		return false
	}
	shared := cluster.Config.Spec.Kubelet
	return shared.ApprovesServingCertificates(shared) ||
		slices.ContainsFunc(cluster.Config.Spec.Pools, func(p v1alpha1.Pool) bool { return p.Kubelet.ApprovesServingCertificates(shared) }) ||
		slices.ContainsFunc(slices.Concat(cluster.NodeConfigs(), cluster.Others), func(config *v1alpha1.NodeConfiguration) bool {
			return config.Spec.Kubelet.ApprovesServingCertificates(shared)
		})
}

// ownersIn returns nil until the certificate of some API server has been inspected, because the API server's names are not known
// before then.
func ownersIn(ctx context.Context, cluster *clusterconfiguration.Cluster) (*owners, error) {
	var inCertificates []string
	for _, n := range cluster.Nodes {
		inCertificates = append(inCertificates, n.Certificates().For(v1alpha1.SANsAPIServer).SANs...)
	}
	if len(inCertificates) == 0 {
		return nil, nil
	}
	nodes, err := cluster.AllNodes(ctx)
	if err != nil {
		return nil, err
	}
	endpoint := cluster.Kubeadm.ControlPlaneEndpoint
	if host, _, err := net.SplitHostPort(endpoint); err == nil {
		endpoint = host
	}
	o := newOwners(nodes)
	o.serviceSubnets = cluster.Kubeadm.Facts.ServiceSubnet
	o.dnsDomain = normalized(cluster.Kubeadm.Facts.DNSDomain)
	o.apiServer = slices.Concat(inCertificates, cluster.Config.Spec.APIServer.CertSANs, []string{
		endpoint, "kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc." + cluster.Kubeadm.Facts.DNSDomain,
	})
	for _, n := range cluster.Nodes {
		name := n.Object.Name
		o.apiServer = append(o.apiServer, cluster.SpecOf(name).APIServer.CertSANs...)
		o.controlPlane[name] = []string{normalized(name), normalized(n.Manifests(cluster.Kubeadm).Facts.NodeIP)}
	}
	return o, nil
}

func approve(ctx context.Context, cluster *clusterconfiguration.Cluster, request *certificatesv1.CertificateSigningRequest) error {
	request.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{
		Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue, Reason: "KubeadmOperatorApproved",
		Message: "the request has only names and addresses that belong to the kubelet's own Node",
	}}
	if err := cluster.Client.SubResource("approval").Update(ctx, request); err != nil {
		return client.IgnoreNotFound(fmt.Errorf("approve the certificate signing request %s: %w", request.Name, err))
	}
	log.FromContext(ctx).Info("Approved a kubelet's serving certificate", "request", request.Name, "user", request.Spec.Username)
	cluster.Moved = true
	return nil
}
