package rescue

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// From Kubernetes 1.33 on, the kubelet of a control-plane node talks only to that node's API server. While that is down, the node
// gets no Job, and nobody can read its logs. So the pod points the kubelet at another API server until the node's own is back.
// Every Job then reaches the node as usual, including the rehearsals, which need other images than the rescue pod's.

// detour has the server in kubelet.conf from before the pod changed it, and the one that the pod has written there.
type detour struct {
	Own   string `json:"own"`
	Other string `json:"other"`
}

func (p *pod) useOtherAPIServer(ctx context.Context) *remedy {
	at := slices.IndexFunc(watched, func(component v1alpha1.Component) bool {
		w := p.watches[component]
		edited := p.lastVerified(component) != nil && !p.isVerified(component)
		return w.failingFor(p.After) && (w.keepsCrashing() || edited)
	})
	if at < 0 || p.watches[apiServer].last.healthy {
		return nil
	}
	own := serverIn(p.node, kubeletConf)
	if d := p.record.Detour; d != nil && own == d.Other {
		if p.isReady(ctx, d.Other) {
			return nil
		}
		own = d.Own
	}
	address, err := url.Parse(own)
	if err != nil || !p.isOwnHost(address.Hostname()) {
		return nil
	}
	var others []string
	for _, host := range p.record.Peers {
		others = append(others, "https://"+net.JoinHostPort(host, address.Port()))
	}
	// With an external etcd, the control plane's endpoint is the only other server that the node knows.
	others = append(others, serverIn(p.node, kubeadm.Dir+"/admin.conf"))
	ready := slices.IndexFunc(others, func(server string) bool { return server != own && p.isReady(ctx, server) })
	if ready < 0 {
		return nil
	}
	next := &detour{Own: own, Other: others[ready]}
	return &remedy{
		name: v1alpha1.RemedyUseOtherAPIServer, component: watched[at], about: next.Other,
		cause: "no Job could reach the node: " + p.failure(watched[at]),
		run: func(_ context.Context, _ *transaction.Journal, id string) (plan.Result, error) {
			return resultOf(id, "the kubelet uses the API server at "+next.Other+" until the node's own is back, so that changes of the "+
				"specs and Operations reach the node", p.takeDetour(next))
		},
	}
}

func (p *pod) isOwnHost(host string) bool {
	return net.ParseIP(host) != nil && instance.IsLocal(p.node.Network, host)
}

// isReady sends no credentials, so it also takes a refusal of anonymous requests for a sign of life.
func (p *pod) isReady(ctx context.Context, server string) bool {
	const timeout = 3 * time.Second
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, server+"/readyz", nil)
	if server == "" || err != nil {
		return false
	}
	response, err := p.node.Network.Do(request, nil, timeout)
	if err != nil {
		return false
	}
	defer func() { _ = response.Body.Close() }()
	return slices.Contains([]int{http.StatusOK, http.StatusUnauthorized, http.StatusForbidden}, response.StatusCode)
}

// takeDetour goes back from an earlier detour first, so that kubelet.conf always has one of the two servers in the record.
func (p *pod) takeDetour(next *detour) error {
	if err := endDetour(p.node, p.record.Detour); err != nil {
		return err
	}
	p.record.Detour = next
	if err := p.record.save(p.node); err != nil {
		return err
	}
	if err := replaceServer(p.node, next.Own, next.Other); err != nil {
		return err
	}
	return p.node.KillKubelet()
}

func (p *pod) useOwnAPIServer(ctx context.Context) *remedy {
	d, w := p.record.Detour, p.watches[apiServer]
	if d == nil || !w.last.healthy || !w.healthyFor(steadyAfter) && p.isReady(ctx, d.Other) {
		return nil
	}
	return &remedy{
		name: v1alpha1.RemedyUseOwnAPIServer, cause: "the node's API server works again", about: w.healthySince.String(),
		run: func(_ context.Context, _ *transaction.Journal, id string) (plan.Result, error) {
			if err := endDetour(p.node, d); err != nil {
				return plan.Result{}, err
			}
			err := p.node.KillKubelet()
			p.record.Detour = nil
			return resultOf(id, "the kubelet uses the node's own API server again", err)
		},
	}
}

// endDetour leaves kubelet.conf as it is if somebody else has changed its server. d may be nil.
func endDetour(n *local.Node, d *detour) error {
	if d == nil || serverIn(n, kubeletConf) != d.Other {
		return nil
	}
	return replaceServer(n, d.Other, d.Own)
}

// serverIn returns "" if the kubeconfig cannot be read.
func serverIn(n *local.Node, kubeconfig string) string {
	data, _ := n.ReadFile(kubeconfig)
	server, _ := pki.Server(data)
	return server
}

func replaceServer(n *local.Node, from, to string) error {
	data, err := n.ReadFile(kubeletConf)
	if err != nil {
		return err
	}
	data = bytes.ReplaceAll(data, []byte(from), []byte(to))
	if server, _ := pki.Server(data); server != to {
		return fmt.Errorf("the server in %s could not be changed to %s", kubeletConf, to)
	}
	return n.WriteFile(kubeletConf, data)
}
