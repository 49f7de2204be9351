// Package machine is a node as the writer sees it: its disk, clock, network, processes and etcd member. The writer
// reaches a node through nothing else, so the same code runs on a real node and in the simulator.
package machine

import (
	"context"
	"crypto/tls"
	"io"
	"io/fs"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/procfs"
	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// Machine is one node.
type Machine struct {
	// Root is the path on Disk of the node's /.
	Root      string
	Disk      Disk
	Clock     Clock
	Network   Network
	Processes Processes
	Etcd      Etcd
}

// Disk has the calls of package os, with their meaning and their errors. What has not been synced may be lost in a
// power cut: a file's content until the file is synced, and a name until its directory is.
type Disk interface {
	// OpenFile also opens a directory, so that it can be synced.
	OpenFile(name string, flag int, mode fs.FileMode) (File, error)
	ReadFile(name string) ([]byte, error)
	ReadDir(name string) ([]fs.DirEntry, error)
	// Stat and Lstat give the owner as a *syscall.Stat_t in Sys.
	Stat(name string) (fs.FileInfo, error)
	Lstat(name string) (fs.FileInfo, error)
	Readlink(name string) (string, error)

	MkdirAll(name string, mode fs.FileMode) error
	Rename(from, to string) error
	Link(existing, name string) error
	Symlink(target, name string) error
	Remove(name string) error
	RemoveAll(name string) error
	Chmod(name string, mode fs.FileMode) error
	Chown(name string, uid, gid int) error

	// Space returns the free and the total bytes of the file system that holds a path.
	Space(name string) (free, total int64, err error)
	// TryLock creates the file if need be, and fails with syscall.EWOULDBLOCK while another process holds its lock.
	// A lock also ends when its holder dies.
	TryLock(name string) (unlock func(), err error)
}

// File is an open file or directory.
type File interface {
	io.ReadWriteSeeker
	io.Closer
	Stat() (fs.FileInfo, error)
	Sync() error
}

// Clock is the node's time.
type Clock interface {
	Now() time.Time
	Since(time.Time) time.Duration
	// Sleep may take longer than it was asked to.
	Sleep(time.Duration)
}

// Network is the node's own. An address is a host and a port, and an error wraps syscall.ECONNREFUSED if nothing
// listens there.
type Network interface {
	// Do sends a request as the kubelet sends a probe, and gives up after timeout. user may be nil.
	Do(request *http.Request, user *tls.Certificate, timeout time.Duration) (*http.Response, error)
	// Connect opens a connection and closes it again.
	Connect(ctx context.Context, address string) error
	// ServedCertificate returns the certificate that a server presents, also if the server then refuses the client.
	ServedCertificate(ctx context.Context, address string) ([]byte, error)
	Listen(ctx context.Context, address string) (net.Listener, error)
	Dial(ctx context.Context, address string) (net.Conn, error)
	// Steer has the kernel send a shared port's new connections to its oldest listener, and those to a loopback
	// address to its second.
	Steer(ctx context.Context, port int32) error
	// Sockets lists the TCP sockets of every process.
	Sockets() procfs.NetTCP
	Addresses() ([]net.Addr, error)
}

// Processes are those that the writer can see or start.
type Processes interface {
	// Kubelet returns the kubelet that init has started, or 0 if there is none.
	Kubelet() (pid int, args []string)
	// Kill ends a process so that it counts as failed.
	Kill(pid int) error
	// LookPath and Run concern the programs in the writer's own image. Run returns both output streams.
	LookPath(program string) (string, error)
	Run(ctx context.Context, program string, args ...string) ([]byte, error)
	// AvailableMemory is in bytes.
	AvailableMemory() (uint64, error)
}

// Etcd asks the member that a container of the node runs.
type Etcd interface {
	// Health returns the cluster as the member sees it.
	Health(ctx context.Context, member *corev1.Container) (*plan.EtcdHealth, error)
	// Size returns the bytes of its database. It fails for a member that has no leader, and so may be far behind.
	Size(ctx context.Context, member *corev1.Container) (int64, error)
	// Snapshot saves its data in a new file on Disk.
	Snapshot(ctx context.Context, member *corev1.Container, file string) error
	// Disarm ends the alarms with those names, on every member.
	Disarm(ctx context.Context, member *corev1.Container, alarms []string) error
	// StepDown has it hand the lead to another member, if it has the lead and there is another.
	StepDown(ctx context.Context, member *corev1.Container) error
}
