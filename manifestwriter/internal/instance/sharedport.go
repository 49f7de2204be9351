package instance

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

const tcpListen = 10 // the kernel's TCP_LISTEN

func tcpSockets() procfs.NetTCP {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil
	}
	// A host may lack either family.
	v4, _ := proc.NetTCP()  //nolint:staticcheck // netlink, its successor, needs a kernel module that a node may lack
	v6, _ := proc.NetTCP6() //nolint:staticcheck // likewise
	return append(v4, v6...)
}

// Sharers counts the sockets that listen on its port at every address.
func (p *Probe) Sharers() int {
	// The kernel lists them in several reads, and may repeat one.
	inodes := map[uint64]bool{}
	for _, socket := range tcpSockets() {
		if socket.LocalPort == uint64(p.port) && socket.St == tcpListen && socket.LocalAddr.IsUnspecified() {
			inodes[socket.Inode] = true
		}
	}
	return len(inodes)
}

// steering picks a listener by its place in the order of arrival: the second for 127.0.0.1 and ::1, else the first. When
// the first closes, the second takes its place. With no second the kernel picks the only one.
var steering = []bpf.Instruction{
	bpf.LoadAbsolute{Off: ipHeader, Size: 1},
	bpf.ALUOpConstant{Op: bpf.ALUOpShiftRight, Val: 4},
	bpf.JumpIf{Cond: bpf.JumpEqual, Val: 6, SkipTrue: 2},
	bpf.LoadAbsolute{Off: ipHeader + 16, Size: 4},
	bpf.JumpIf{Cond: bpf.JumpEqual, Val: 0x7f000001, SkipTrue: 4, SkipFalse: 5},
	bpf.LoadAbsolute{Off: ipHeader + 24, Size: 4},
	bpf.JumpIf{Cond: bpf.JumpEqual, Val: 0, SkipFalse: 3},
	bpf.LoadAbsolute{Off: ipHeader + 36, Size: 4},
	bpf.JumpIf{Cond: bpf.JumpEqual, Val: 1, SkipFalse: 1},
	bpf.RetConstant{Val: 1},
	bpf.RetConstant{Val: 0},
}

const ipHeader = 1<<32 - 0x100000 // the kernel's SKF_NET_OFF

// Steer keeps clients from a server that has only just joined the shared port. An API server listens seconds before it
// is ready, and meanwhile refuses what it would allow, while a bad one never serves at all. It does have to reach itself
// over loopback, and that is also how it is probed.
//
// This takes no capability, and holds until the port's last listener closes.
func (p *Probe) Steer(ctx context.Context) error {
	raw, err := bpf.Assemble(steering)
	if err != nil {
		return err
	}
	filter := make([]unix.SockFilter, len(raw))
	for i, instruction := range raw {
		filter[i] = unix.SockFilter{Code: instruction.Op, Jt: instruction.Jt, Jf: instruction.Jf, K: instruction.K}
	}
	listener, err := ListenShared(ctx, p.port)
	if err != nil {
		return err
	}
	// Only a listener can set it for the others. For these microseconds it may be dealt a connection, which is then reset.
	socket, err := listener.SyscallConn()
	if err == nil {
		err = control(socket, func(fd int) error {
			return unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_REUSEPORT_CBPF, &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})
		})
	}
	return errors.Join(err, listener.Close())
}

// ListenShared listens as an API server with --permit-port-sharing does.
func ListenShared(ctx context.Context, port int32) (*net.TCPListener, error) {
	config := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) error {
		return control(socket, func(fd int) error { return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1) })
	}}
	config.SetMultipathTCP(false) // such a socket takes no filter
	listener, err := config.Listen(ctx, "tcp", fmt.Sprint(":", port))
	if err != nil {
		return nil, err
	}
	return listener.(*net.TCPListener), nil
}

func control(socket syscall.RawConn, set func(fd int) error) (err error) {
	errControl := socket.Control(func(fd uintptr) { err = set(int(fd)) })
	return errors.Join(errControl, err)
}

// CheckSecond is Check for the later of two servers on a steered port.
func (p *Probe) CheckSecond(ctx context.Context) error {
	if p.Sharers() < 2 {
		return errors.New("it does not listen yet")
	}
	second := *p
	second.host = "127.0.0.1"
	second.url = strings.Replace(p.url, p.address(), second.address(), 1)
	return second.Check(ctx)
}

// ResidentBytes asks an API server how much memory it uses.
func (p *Probe) ResidentBytes(ctx context.Context, user tls.Certificate) (uint64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+p.address()+"/metrics", nil)
	if err != nil {
		return 0, err
	}
	transport := probeClient.Transport.(*http.Transport).Clone()
	transport.TLSClientConfig.Certificates = []tls.Certificate{user}
	response, err := (&http.Client{Timeout: 3 * probeTimeout, Transport: transport, CheckRedirect: probeClient.CheckRedirect}).Do(request)
	if err != nil {
		return 0, err
	}
	defer func() { _ = response.Body.Close() }()
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if text, found := strings.CutPrefix(lines.Text(), "process_resident_memory_bytes "); found {
			bytes, err := strconv.ParseFloat(text, 64)
			return uint64(bytes), err
		}
	}
	return 0, errors.New("its metrics do not say: " + response.Status)
}
