package instance

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestABridgeForwardsConnectionsAndLeavesThePortFree(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "other") }))
	defer other.Close()
	old, err := net.Listen("tcp", "127.0.0.2:0")
	must(t, err)
	from := old.Addr().(*net.TCPAddr).AddrPort()
	b := &Bridge{Network: machine.RealNetwork(), From: from, To: other.Listener.Addr().String()}
	start := time.Now()
	if b.update(t.Context(), start, false) {
		t.Fatal("the bridge listens while the old member still has the port")
	}
	must(t, old.Close())
	if !b.update(t.Context(), start, false) {
		t.Fatal("the bridge does not listen after the old member has released the port")
	}
	if second := touchTimes(v1alpha1.ComponentEtcd, b)[1]; second < time.Minute {
		t.Errorf("etcd is touched again after %s, although the API server may hang", second)
	}
	idle, err := net.Dial("tcp", from.String())
	must(t, err)
	defer func() { _ = idle.Close() }()
	client := &http.Client{Transport: &http.Transport{}}
	requireAnswer := func(want string) {
		t.Helper()
		response, err := client.Get("http://" + from.String())
		must(t, err)
		defer func() { _ = response.Body.Close() }()
		if got, _ := io.ReadAll(response.Body); string(got) != want {
			t.Fatalf("want the %s member, got %q", want, got)
		}
	}
	requireAnswer("other")
	if second := touchTimes(v1alpha1.ComponentEtcd, b)[1]; second > 10*time.Second {
		t.Errorf("etcd is not touched again for %s, although the API server works", second)
	}
	probe := &Probe{network: machine.RealNetwork(), clientPorts: []int32{int32(from.Port())}}
	if probe.socketsOpen(b) || !probe.socketsOpen(nil) {
		t.Error("the bridge's sockets are mistaken for the old member's")
	}

	if b.update(t.Context(), start.Add(bridgeWindow), false) {
		t.Fatal("the bridge still listens after bridgeWindow")
	}
	listener, err := net.Listen("tcp", from.String())
	must(t, err)
	handler := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "new") })
	own := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	own.Start()
	defer own.Close()
	requireAnswer("other")

	if !b.Close() || b.Close() {
		t.Error("want the first Close to return true and the second to return false")
	}
	if n, err := idle.Read(make([]byte, 1)); err == nil {
		t.Errorf("read %d bytes from a forwarded connection after Close", n)
	}
	client.CloseIdleConnections()
	requireAnswer("new")
}

func TestABridgeReleasesThePortAtOnceForTheNewMember(t *testing.T) {
	free, err := net.Listen("tcp", "127.0.0.2:0")
	must(t, err)
	must(t, free.Close())
	b := &Bridge{Network: machine.RealNetwork(), From: free.Addr().(*net.TCPAddr).AddrPort()}
	now := time.Now()
	defer b.Close()
	if !b.update(t.Context(), now, false) || b.update(t.Context(), now, true) || b.update(t.Context(), now, false) {
		t.Error("want the bridge to listen until the kubelet creates the new pod, and never after that")
	}
}
