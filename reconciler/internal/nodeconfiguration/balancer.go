package nodeconfiguration

import (
	"context"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// balancing says how clients reach the API servers. It is empty if there is only one, or no common endpoint.
type balancing struct {
	endpoint string
	// timeout is how long a load balancer may take to take an API server back.
	timeout time.Duration
}

func (s Shared) balancing() balancing {
	if s.Kubeadm.ControlPlaneEndpoint == "" || len(s.Nodes) < 2 {
		return balancing{}
	}
	return balancing{s.Kubeadm.ControlPlaneEndpoint, s.Config.Spec.Rollout.BalancerTimeout.Duration}
}

// Unbalanced reports whether the load balancer has yet to take the node's API server back after its last restart.
func (n *Node) Unbalanced(ctx context.Context) bool {
	ended, job := n.LastWrite(v1alpha1.Component.CarriesAPI)
	return n.balancing.endpoint != "" && !n.record.OffEndpoint && n.Now.Sub(ended) < n.balancing.timeout &&
		!n.Balancer.Reaches(ctx, n.balancing.endpoint, n.ServingCertificate(), job)
}

// NoteEndpoint comes before a restart of the node's etcd or API server. It finds out whether the endpoint leads to this
// node at all, because otherwise there is nothing to wait for afterwards.
func (n *Node) NoteEndpoint(ctx context.Context) {
	if n.balancing.timeout == 0 || n.ServingCertificate() == "" {
		return
	}
	if !n.Balancer.Avoids(ctx, n.balancing.endpoint, n.ServingCertificate()) {
		n.record.OffEndpoint = false
		return
	}
	// A load balancer also avoids a server that is down or has only just come up. Then the earlier answer stands.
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

// ServingCertificate is the digest of the node's API server's certificate, or "" if that is not known.
func (n *Node) ServingCertificate() string {
	if n.record.Inspection == nil {
		return ""
	}
	return n.record.Inspection.ServingCertificate
}
