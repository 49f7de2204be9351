// Package machine is a node as the writer sees it: its disk, clock, network, processes and etcd member. The writer accesses a
// node only through this package, so the same code runs on a real node and in the simulator.
package machine

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/procfs"
	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// Machine is one node.
type Machine struct {
	// Root is the path of the node's root directory on Disk.
	Root      string
	Disk      Disk
	Clock     Clock
	Network   Network
	Processes Processes
	Etcd      Etcd
	Peers     Peers
	// EtcdFiles is nil in the machine that Real returns. See package etcdfiles.
	EtcdFiles EtcdFiles
}

// Disk has the functions of package os, with the same behaviour and the same errors. Data that is not synced may be lost in a
// power cut. A file's content is safe once the file is synced, and its name is safe once its directory is synced.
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
	// TryLock locks a file, and creates it if necessary. It fails with syscall.EWOULDBLOCK while another process holds the lock.
	// The lock is also released when the process that holds it dies.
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
	// Sleep may take longer than the given duration.
	Sleep(time.Duration)
}

// Network is the node's network. An address is a host and a port. If nothing listens at an address, the error wraps
// syscall.ECONNREFUSED.
type Network interface {
	// Do sends a request in the way that the kubelet sends a probe, and gives up after timeout. user is a client certificate,
	// and may be nil.
	Do(request *http.Request, user *tls.Certificate, timeout time.Duration) (*http.Response, error)
	// Connect opens a connection and closes it again.
	Connect(ctx context.Context, address string) error
	// Handshake returns what a TLS server shows to a new client, even if the server then refuses that client.
	Handshake(ctx context.Context, address string) (Handshake, error)
	Listen(ctx context.Context, address string) (net.Listener, error)
	Dial(ctx context.Context, address string) (net.Conn, error)
	// Steer tells the kernel how to distribute new connections among the listeners that share a port. Connections to a loopback
	// address go to the second-oldest listener, and all others go to the oldest.
	Steer(ctx context.Context, port int32) error
	// Sockets lists the TCP sockets of every process.
	Sockets() procfs.NetTCP
	Addresses() ([]net.Addr, error)
}

// Handshake is the beginning of a TLS connection.
type Handshake struct {
	// Chain is what the server presents. Its own certificate comes first.
	Chain []*x509.Certificate
	// ClientCAs are the subjects, in DER, of the CAs whose clients the server accepts.
	ClientCAs [][]byte
}

// Processes are the processes that the writer can see or start.
type Processes interface {
	// Kubelet returns the kubelet process that init started. The pid is 0 if there is none.
	Kubelet() (pid int, args []string)
	// Running returns the processes whose binaries have one of the names.
	Running(names ...string) []Process
	// Kill stops a process in a way that its service manager treats as a failure.
	Kill(pid int) error
	// LookPath and Run work with the binaries in the writer's own image. Run returns standard output and standard error
	// combined.
	LookPath(program string) (string, error)
	Run(ctx context.Context, program string, args ...string) ([]byte, error)
	// AvailableMemory is in bytes.
	AvailableMemory() (uint64, error)
}

// Process is a running process.
type Process struct {
	PID  int
	Args []string
	// Static is true if the process belongs to a static pod.
	Static bool
}

// Etcd talks to the etcd member that runs in a container on the node.
type Etcd interface {
	// Health returns the cluster as the member sees it.
	Health(ctx context.Context, member *corev1.Container) (*plan.EtcdHealth, error)
	// Size returns the size of the member's database in bytes. It fails if the member has no leader, because its data may then
	// be far out of date.
	Size(ctx context.Context, member *corev1.Container) (int64, error)
	// Revision returns the member's revision. Like Size, it fails if the member has no leader.
	Revision(ctx context.Context, member *corev1.Container) (int64, error)
	// Snapshot writes the member's database, followed by its SHA-256.
	Snapshot(ctx context.Context, member *corev1.Container, to io.Writer) error
	// Members lists the members, including learners, as the member knows them. It needs no quorum.
	Members(ctx context.Context, member *corev1.Container) ([]Member, error)
	// AddLearner adds a member that does not vote yet. Promote lets it vote, and fails until it has caught up.
	AddLearner(ctx context.Context, member *corev1.Container, peerURL string) error
	Promote(ctx context.Context, member *corev1.Container, id uint64) error
	// RemoveMember removes a member, and clears its alarms. It succeeds if the member has already been removed.
	RemoveMember(ctx context.Context, member *corev1.Container, id uint64) error
	// Compact drops all of the cluster's history. It returns once this member has done so.
	Compact(ctx context.Context, member *corev1.Container) error
	// Defragment rewrites the member's database without its unused space. The member answers no request in that time.
	Defragment(ctx context.Context, member *corev1.Container) error
	// TryWrite stores a key of its own, and deletes it again.
	TryWrite(ctx context.Context, member *corev1.Container) error
	// DeleteKeys deletes the keys that start with a prefix. which, if it is not nil, chooses among them by the rest of the key.
	DeleteKeys(ctx context.Context, member *corev1.Container, prefix string, which func(rest string) bool) error
	// Disarm clears the alarms with the given names on every member.
	Disarm(ctx context.Context, member *corev1.Container, alarms []string) error
	// StepDown transfers the leadership to another member. It does nothing if this member is not the leader, or if there is no
	// other.
	StepDown(ctx context.Context, member *corev1.Container) error
}

// Member is a member of etcd. Its name is empty until it has started for the first time.
type Member struct {
	plan.Peer
	ID      uint64
	Learner bool
}

// Label returns the member's name, or else its ID as etcdctl prints it.
func (m Member) Label() string { return cmp.Or(m.Name, strconv.FormatUint(m.ID, 16)) }

// Peers lets the nodes talk to each other while etcd is stopped. They use etcd's peer port and peer certificates. That port is
// open between them in any firewall, and a node that answers there proves that its etcd is not running.
type Peers interface {
	// Listen takes over the peer port of the member that the container would run.
	Listen(member *corev1.Container) (Mailbox, error)
	// Exchange leaves a message in another node's Mailbox, and returns the message that the node has published, if any.
	Exchange(ctx context.Context, member *corev1.Container, peerURL string, message []byte) ([]byte, error)
}

// ErrEtcdAnswers is the error of Exchange if etcd itself has the peer port.
var ErrEtcdAnswers = errors.New("its etcd is still running")

// Mailbox is a node's end of Peers. None of its methods waits.
type Mailbox interface {
	// Publish sets the answer to every Exchange.
	Publish(message []byte)
	// Take returns the last message that has arrived since the previous call, or nil.
	Take() []byte
	Close()
}

// EtcdFiles works on etcd's database files. Its paths are paths on Disk.
type EtcdFiles interface {
	// Check tests the structure of a database, and returns its revision.
	Check(database string) (revision int64, err error)
	// Rebuild creates the data directory of a new cluster that has one member.
	Rebuild(Rebuild) error
	// Members returns the members that a database has stored. No etcd may be using the file.
	Members(database string) ([]plan.Peer, error)
}

// Rebuild describes a new cluster.
type Rebuild struct {
	// Database is a snapshot, or a copy of a member's database. DataDir must not exist.
	Database, DataDir string
	Member            plan.Peer
	// Token decides the IDs of the cluster and its member.
	Token string
	// Bump is added to the revision. All earlier revisions then count as compacted, so every watch has to list again.
	Bump int64
}
