package instance

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestABridgeCarriesConnectionsAndLeavesThePortFree(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "other") }))
	defer other.Close()
	old, err := net.Listen("tcp", "127.0.0.2:0")
	must(t, err)
	from := old.Addr().(*net.TCPAddr).AddrPort()
	b, start := &Bridge{Network: machine.RealNetwork(), From: from, To: other.Listener.Addr().String()}, time.Now()
	if b.tend(t.Context(), start, false) {
		t.Fatal("it listens beside the old member")
	}
	must(t, old.Close())
	if !b.tend(t.Context(), start, false) {
		t.Fatal("it does not listen")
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
	if probe := (&Probe{network: machine.RealNetwork(), clientPorts: []int32{int32(from.Port())}}); probe.socketsOpen(b) || !probe.socketsOpen(nil) {
		t.Error("its sockets are taken for those of the old member")
	}

	if b.tend(t.Context(), start.Add(bridgeWindow), false) {
		t.Fatal("it still listens")
	}
	listener, err := net.Listen("tcp", from.String())
	must(t, err)
	own := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "new") })}}
	own.Start()
	defer own.Close()
	requireAnswer("other")

	if !b.Close() || b.Close() {
		t.Error("it was not open exactly once")
	}
	if n, err := idle.Read(make([]byte, 1)); err == nil {
		t.Errorf("a carried connection still gives %d bytes", n)
	}
	client.CloseIdleConnections()
	requireAnswer("new")
}

func TestABridgeMakesWayAtOnceForTheNewMember(t *testing.T) {
	free, err := net.Listen("tcp", "127.0.0.2:0")
	must(t, err)
	must(t, free.Close())
	b, now := &Bridge{Network: machine.RealNetwork(), From: free.Addr().(*net.TCPAddr).AddrPort()}, time.Now()
	defer b.Close()
	if !b.tend(t.Context(), now, false) || b.tend(t.Context(), now, true) || b.tend(t.Context(), now, false) {
		t.Error("it does not listen exactly until the kubelet begins the new pod")
	}
}
