package instance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

const probeTimeout = 3 * time.Second

// Probe asks a component whether it is ready, as the kubelet would but without its delays.
type Probe struct {
	network machine.Network
	host    string
	port    int32
	// clientPorts are the other ports of the process. etcd closes the probed port seconds before it releases these.
	clientPorts []int32
	url         string
	headers     []corev1.HTTPHeader
}

// NewProbe returns a Pod's readiness probe, or else its liveness probe, or else a probe that connects to the port in its flags.
// It returns nil if the Pod has none of those, and an error if the address does not belong to this host.
func NewProbe(network machine.Network, pod *corev1.Pod, component v1alpha1.Component, nodeIP string) (*Probe, error) {
	c, err := staticpod.Container(pod, string(component))
	if err != nil {
		return nil, err
	}
	p := &Probe{network: network}
	var scheme corev1.URIScheme
	var path string
	if probes := staticpod.HTTPProbes(c); len(probes) > 0 {
		get := probes[0]
		p.host = cmp.Or(get.Host, nodeIP, "127.0.0.1")
		p.port = staticpod.ProbePort(c, get)
		p.headers = get.HTTPHeaders
		scheme = cmp.Or(get.Scheme, corev1.URISchemeHTTP)
		path = get.Path
		if p.port == 0 {
			return nil, fmt.Errorf("%s would be probed at port %s, which its container does not declare", component, get.Port.String())
		}
	} else if listeners := kubeadm.Listeners(component, c); len(listeners) > 0 {
		p.host = cmp.Or(listeners[0].Host, "127.0.0.1")
		p.port = listeners[0].Port
		if listeners[0].Scheme == corev1.URISchemeHTTP { // This is etcd's metrics port, which needs no credentials.
			scheme = corev1.URISchemeHTTP
		}
	} else {
		return nil, nil
	}
	if component == v1alpha1.ComponentEtcd && path != "/readyz" {
		path = "/health?exclude=NOSPACE" // Other paths pass even if the member has not rejoined its cluster.
	}
	for text := range strings.SplitSeq(staticpod.FlagValue(c, "listen-client-urls"), ",") {
		if u, err := url.Parse(text); err == nil {
			if port, err := strconv.ParseUint(u.Port(), 10, 16); err == nil {
				p.clientPorts = append(p.clientPorts, int32(port))
			}
		}
	}
	if scheme != "" {
		p.url = p.urlOf(scheme, path)
	}
	if !IsLocal(network, p.host) {
		return nil, fmt.Errorf("%s would be probed at %s, which is not an address of this host", component, p.host)
	}
	return p, nil
}

func (p *Probe) urlOf(scheme corev1.URIScheme, path string) string {
	return strings.ToLower(string(cmp.Or(scheme, corev1.URISchemeHTTP))) + "://" + p.Address() + "/" + strings.TrimPrefix(path, "/")
}

// Address is the host and the port that are probed.
func (p *Probe) Address() string {
	return net.JoinHostPort(p.host, strconv.Itoa(int(p.port)))
}

// IsLocal reports whether host is this machine. A host name cannot be checked without DNS, so it counts as local.
func IsLocal(network machine.Network, host string) bool {
	ip := net.ParseIP(host)
	if ip == nil || ip.IsLoopback() || ip.IsUnspecified() {
		return true
	}
	addresses, err := network.Addresses()
	return err != nil || slices.ContainsFunc(addresses, func(a net.Addr) bool {
		subnet, ok := a.(*net.IPNet)
		return ok && subnet.IP.Equal(ip)
	})
}

// Check returns nil if the component is ready. Otherwise the error says what the component answered.
func (p *Probe) Check(ctx context.Context) error {
	if p.url == "" {
		return p.network.Connect(ctx, p.Address())
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.url, nil)
	if err != nil {
		return err
	}
	for _, header := range p.headers {
		request.Header.Add(header.Name, header.Value)
	}
	request.Host = request.Header.Get("Host")
	response, err := p.network.Do(request, nil, probeTimeout)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode < http.StatusBadRequest {
		return nil
	}
	answer := p.url + " answered " + response.Status
	body, _ := io.ReadAll(io.LimitReader(response.Body, 16<<10)) // If the body cannot be read, the status is enough.
	for line := range strings.Lines(string(body)) {
		if failed, ok := strings.CutPrefix(line, "[-]"); ok {
			return errors.New(answer + ", " + strings.TrimSpace(failed))
		}
	}
	return errors.New(answer)
}

// willBeReady reports whether the kubelet is certain to find the Pod Ready: the writer can run every probe that Ready depends on,
// and each of them passes now.
func willBeReady(ctx context.Context, network machine.Network, pod *corev1.Pod, component v1alpha1.Component, nodeIP string) bool {
	if len(pod.Spec.Containers) != 1 || len(pod.Spec.InitContainers)+len(pod.Spec.ReadinessGates) > 0 {
		return false
	}
	own := pod.Spec.Containers[0]
	for _, probe := range []*corev1.Probe{own.StartupProbe, own.ReadinessProbe} {
		if probe == nil {
			continue
		}
		withOneProbe := pod.DeepCopy()
		c := &withOneProbe.Spec.Containers[0]
		c.StartupProbe = nil
		c.LivenessProbe = nil
		c.ReadinessProbe = probe
		p, err := NewProbe(network, withOneProbe, component, nodeIP)
		if probe.HTTPGet == nil || err != nil {
			return false
		}
		p.url = p.urlOf(probe.HTTPGet.Scheme, probe.HTTPGet.Path) // Use the manifest's path even for etcd, as the kubelet does.
		if p.Check(ctx) != nil {
			return false
		}
	}
	return true
}

// Listens reports whether anything accepts a connection at the probe's address.
func (p *Probe) Listens(ctx context.Context) bool { return p.network.Connect(ctx, p.Address()) == nil }

// socketsOpen reports whether a process that no longer listens on the port still owns a socket there. This shows whether the
// process is alive, which a Job cannot see directly. An API server stops listening at once, but keeps running for as long as it
// has watches.
func (p *Probe) socketsOpen(except *Bridge) bool {
	// An address that still has a listener belongs to another process, such as a load balancer on a virtual IP address.
	foreign := map[string]bool{}
	for _, socket := range p.network.Sockets() {
		if except.owns(socket.LocalPort, socket.RemPort) {
			continue
		}
		if socket.Inode != 0 && slices.Contains(p.clientPorts, int32(socket.LocalPort)) {
			return true
		}
		if socket.LocalPort == uint64(p.port) && socket.Inode != 0 {
			address := socket.LocalAddr.String()
			foreign[address] = foreign[address] || socket.St == tcpListen
		}
	}
	return slices.Contains(slices.Collect(maps.Values(foreign)), false)
}
