package instance

import (
	"fmt"
	"net"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

func TestUndeclaredProbePortIsRefused(t *testing.T) {
	_, err := NewProbe(&corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{
		Name: "etcd", Command: []string{"etcd"},
		ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromString("probe-port")}}},
	}}}}, v1alpha1.ComponentEtcd, "")
	if err == nil || !strings.Contains(err.Error(), "port probe-port") {
		t.Errorf("got %v", err)
	}
}

func TestProcessLivesWhileItHasConnections(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	serve := func(address string) (net.Listener, net.Conn) {
		listener, err := net.Listen("tcp", address)
		must(err)
		client, err := net.Dial("tcp", listener.Addr().String())
		must(err)
		served, err := listener.Accept()
		must(err)
		t.Cleanup(func() { _, _, _ = listener.Close(), client.Close(), served.Close() })
		return listener, served
	}
	listener, watch := serve("127.0.0.1:0")
	port := listener.Addr().(*net.TCPAddr).Port
	serve(fmt.Sprint("127.0.0.2:", port)) // a load balancer on another address
	probe := &Probe{host: "127.0.0.1", port: int32(port)}

	must(listener.Close())
	if !probe.socketsOpen(nil) {
		t.Error("it counts as gone with a connection open")
	}
	must(watch.Close())
	if probe.socketsOpen(nil) {
		t.Error("it does not count as gone")
	}

	clients, watch := serve("127.0.0.1:0")
	probe, err := NewProbe(&corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "etcd", Command: []string{
		"etcd", fmt.Sprint("--listen-metrics-urls=http://127.0.0.1:", port), "--listen-client-urls=https://" + clients.Addr().String(),
	}}}}}, v1alpha1.ComponentEtcd, "")
	must(err)
	must(clients.Close())
	if !probe.socketsOpen(nil) {
		t.Error("etcd counts as gone with a client connected")
	}
	must(watch.Close())
	if probe.socketsOpen(nil) {
		t.Error("etcd does not count as gone")
	}
}
