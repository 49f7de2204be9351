package nodeconfiguration

import (
	"context"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// balancing says how clients reach the API servers. It is empty if there is only one API server, or no shared endpoint.
type balancing struct {
	endpoint string
	// timeout is how long to wait for a load balancer to send traffic to a restarted API server again.
	timeout time.Duration
}

func (s Shared) balancing() balancing {
	if s.Kubeadm.ControlPlaneEndpoint == "" || len(s.Nodes) < 2 {
		return balancing{}
	}
	return balancing{s.Kubeadm.ControlPlaneEndpoint, s.Config.Spec.Rollout.BalancerTimeout.Duration}
}

// Unbalanced reports whether the manager is still waiting for the load balancer to send traffic to the node's API server after
// its last restart.
func (n *Node) Unbalanced(ctx context.Context) bool {
	ended, job := n.LastWrite(v1alpha1.Component.CarriesAPI)
	return n.balancing.endpoint != "" && !n.record.OffEndpoint && n.Now.Sub(ended) < n.balancing.timeout &&
		!n.Balancer.Reaches(ctx, n.balancing.endpoint, n.ServingCertificate(), job)
}

// NoteEndpoint must be called before the node's etcd or API server is restarted. It finds out whether the endpoint leads to
// this node at all. If it does not, there is nothing to wait for after the restart.
func (n *Node) NoteEndpoint(ctx context.Context) {
	if n.balancing.timeout == 0 || n.ServingCertificate() == "" {
		return
	}
	if !n.Balancer.Avoids(ctx, n.balancing.endpoint, n.ServingCertificate()) {
		n.record.OffEndpoint = false
		return
	}
	// A load balancer also avoids a server that is down or has only just started. In that case, keep the previous answer.
	mirror := n.Mirrors[v1alpha1.ComponentAPIServer]
	if mirror == nil || !n.Serves(v1alpha1.ComponentAPIServer) {
		return
	}
	ready, since := PodReady(mirror)
	ended, _ := n.LastWrite(v1alpha1.Component.CarriesAPI)
	if ready && n.Now.Sub(since) >= n.balancing.timeout && n.Now.Sub(ended) >= n.balancing.timeout {
		n.record.OffEndpoint = true
	}
}

// ServingCertificate returns the digest of the certificate of the node's API server, or "" if it is not known.
func (n *Node) ServingCertificate() string {
	return n.Inspection().ServingCertificate
}
