package sim

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
)

// machine returns the machine as the container sees it. The container itself implements the clock, the network and the process
// table. Calls that act on the node first check that the container has not been killed.
func (c *container) machine() machine.Machine {
	return machine.Machine{
		Root: "/", Disk: c.view, Clock: c, Network: c, Processes: c, Etcd: etcdClient{c}, EtcdFiles: etcdFiles{c}, Peers: peers{c},
	}
}

func (c *container) Now() time.Time { return c.n.now() }

// Since follows jumps of the node's clock. On a real node, Go's monotonic clock hides such jumps for a time that the process took
// itself, so the simulator tests the harder case.
func (c *container) Since(moment time.Time) time.Duration { return c.n.now().Sub(moment) }

// Sleep sleeps up to 2 s too long while nothing changes on the node. That saves the simulator most of a waiting writer's polls.
func (c *container) Sleep(duration time.Duration) {
	if c.isRecoveryPod {
		c.recoveryPodWaits()
	}
	if c.isRestorePod {
		c.beforeRestoreStep()
	}
	if c.isRescuePod {
		c.n.rescuePodWaits()
	}
	before := c.n.changes + c.n.disk.Changes
	for range min(1+c.quietPolls/4, 4) {
		c.process.Sleep(max(duration, tick))
		if c.n.changes+c.n.disk.Changes != before {
			c.quietPolls = 0
			return
		}
	}
	c.quietPolls++
}

const (
	kubeletPort    = 10248
	kubeletTLSPort = 10250
)

func portOf(address string) int {
	return int(must(netip.ParseAddrPort(address)).Port())
}

// answering returns the process that listens on an address of the node.
func (c *container) answering(address string) (*process, error) {
	c.process.Check()
	port := portOf(address)
	if host := must(netip.ParseAddrPort(address)).Addr(); !host.IsLoopback() && host.String() != c.n.address {
		return c.answeringElsewhere(host.String(), port)
	}
	if (port == kubeletPort || port == kubeletTLSPort) && c.n.kubelet.pid != 0 {
		return &process{ready: c.n.kubeletHealthy()}, nil
	}
	for _, component := range v1alpha1.Components() {
		if s := c.n.listener(component); s != nil && (port == probePorts[component] || component == etcd && (port == 2379 || port == 2380)) {
			return s.pod.process, nil
		}
	}
	return nil, fmt.Errorf("dial tcp %s: %w", address, syscall.ECONNREFUSED)
}

// answeringElsewhere returns the API server or the etcd of another node.
func (c *container) answeringElsewhere(host string, port int) (*process, error) {
	component := etcd
	if port == probePorts[apiServer] {
		component = apiServer
	}
	for _, other := range c.n.w.controlPlane() {
		if other.address == host && c.n.reaches(other) && other.listener(component) != nil {
			return other.listener(component).pod.process, nil
		}
	}
	return nil, errUnreachable
}

func (c *container) Do(request *http.Request, user *tls.Certificate, _ time.Duration) (*http.Response, error) {
	if serve := handlerFor(request); serve != nil {
		return c.callAPI(request, user, serve)
	}
	p, err := c.answering(request.URL.Host)
	if err != nil {
		return nil, err
	}
	if !p.ready {
		return &http.Response{StatusCode: http.StatusInternalServerError, Status: "500 Internal Server Error", Body: http.NoBody}, nil
	}
	return &http.Response{StatusCode: http.StatusOK, Status: "200 OK", Body: http.NoBody}, nil
}

func (c *container) Connect(_ context.Context, address string) error {
	_, err := c.answering(address)
	return err
}

// Handshake reads a server's certificate from the disk, because etcd and the API server reload that file when it changes.
func (c *container) Handshake(_ context.Context, address string) (machine.Handshake, error) {
	p, err := c.answering(address)
	if err != nil {
		return machine.Handshake{}, err
	}
	var served, accepted trust.Bundle
	switch portOf(address) {
	case kubeletTLSPort: // The kubelet's real certificate is self-signed, like the one that stands for it here.
		served, accepted = bundleIn(certificateFiles[controlPlaneName(0)][frontProxyCAFile]), c.n.kubelet.loaded.get(clusterCAFile)
	case probePorts[apiServer]:
		served, accepted = c.n.onDisk(apiServerFile), slices.Concat(p.reloaded.get(clusterCAFile), p.reloaded.get(frontProxyCAFile))
	case 2380:
		served, accepted = c.n.onDisk(etcdPeerFile), p.loaded.get(etcdCAFile)
	default:
		served, accepted = c.n.onDisk(etcdServerFile), p.loaded.get(etcdCAFile)
	}
	handshake := machine.Handshake{Chain: certificatesIn(served)}
	for _, ca := range certificatesIn(accepted) {
		handshake.ClientCAs = append(handshake.ClientCAs, ca.RawSubject)
	}
	return handshake, nil
}

// errNoSockets makes the writer work without forwarding to another etcd member, and without Surge.
var errNoSockets = errors.New("the simulator carries no connections")

func (c *container) Listen(context.Context, string) (net.Listener, error) { return nil, errNoSockets }
func (c *container) Dial(context.Context, string) (net.Conn, error)       { return nil, errNoSockets }
func (c *container) Steer(context.Context, int32) error                   { return errNoSockets }

// Sockets lists a connection for each process that is still ending.
func (c *container) Sockets() (sockets procfs.NetTCP) {
	for _, s := range c.n.podSlots {
		if p := s.pod; p != nil && p.component != "" && p.process != nil && p.process.stopping {
			sockets = appendNew(sockets)
			socket := sockets[len(sockets)-1]
			socket.LocalAddr = net.ParseIP(c.n.address)
			socket.LocalPort = uint64(probePorts[p.component])
			socket.Inode = 1
		}
	}
	return sockets
}

// appendNew is needed because procfs does not export the type of a socket.
func appendNew[T any](list []*T) []*T { return append(list, new(T)) }

func (c *container) Addresses() ([]net.Addr, error) {
	return []net.Addr{&net.IPNet{IP: net.ParseIP(c.n.address)}}, nil
}
