// Package local reads and writes the node on which the writer runs. Its functions take paths as they appear on the node itself.
// Once a function returns, what it wrote survives a power cut.
package local

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/check"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// The directories of a node.
const (
	ManifestsDir = kubeadm.Dir + "/manifests"
	StateDir     = effective.StateDir
	PodLogsDir   = kubelet.PodLogsDir
)

const pollInterval = 200 * time.Millisecond

// Node is a machine, together with the stream to which the writer reports its progress.
type Node struct {
	machine.Machine
	Progress io.Writer
	// Checker is nil on a machine that belongs to no real cluster.
	Checker check.Checker

	// programsDir is where the files of plan.ProgramsDir are.
	programsDir string
	// parsed has the *Manifest that was last read at each path, so that a poll does not parse the same bytes again.
	parsed *sync.Map
}

// NewNode returns the node of a machine.
func NewNode(m machine.Machine, progress io.Writer) *Node {
	return &Node{Machine: m, Progress: progress, programsDir: plan.ProgramsDir, parsed: &sync.Map{}}
}

// WithProgramsIn returns a view of the node for a writer that has no mount at plan.ProgramsDir. The view finds those files in
// dir.
func (n *Node) WithProgramsIn(dir string) *Node {
	view := *n
	view.programsDir = dir
	return &view
}

// Path returns the path on the machine's disk for a path of the node.
func (n *Node) Path(parts ...string) string {
	name := path.Join(parts...)
	if rest, found := strings.CutPrefix(name+"/", plan.ProgramsDir+"/"); found {
		name = path.Join(n.programsDir, rest)
	}
	return filepath.Join(n.Root, name)
}

// Say reports one step, in one line.
func (n *Node) Say(format string, args ...any) {
	_, _ = fmt.Fprintf(n.Progress, format+"\n", args...)
}

// Logs returns the kubelet's log directory.
func (n *Node) Logs() instance.Logs { return instance.Logs{Disk: n.Disk, Dir: n.Path(PodLogsDir)} }

// Poll returns when done is true, when the limit has passed, or when ctx has ended.
func (n *Node) Poll(ctx context.Context, limit time.Duration, done func() bool) {
	for start := n.Clock.Now(); !done() && ctx.Err() == nil && n.Clock.Since(start).Abs() < limit; {
		n.Clock.Sleep(pollInterval)
	}
}

// Reaches reports whether something accepts connections at the host and port of a URL.
func (n *Node) Reaches(ctx context.Context, rawURL string) bool {
	address, err := url.Parse(rawURL)
	return err == nil && n.Network.Connect(ctx, address.Host) == nil
}

// Down reports whether a component fails its probe. It is false for a component that has no probe.
func (n *Node) Down(ctx context.Context, pod *corev1.Pod, component v1alpha1.Component, nodeIP string) bool {
	probe, err := instance.NewProbe(n.Network, pod, component, nodeIP)
	return err != nil || probe != nil && probe.Check(ctx) != nil
}

// Healthy reports whether a component has a manifest and is not down.
func (n *Node) Healthy(ctx context.Context, all Manifests, component v1alpha1.Component) bool {
	pod := all.Pods()[component]
	return pod != nil && !n.Down(ctx, pod, component, all.NodeIP())
}

// Verifies reports whether a change is checked after it has been written.
func Verifies(wait plan.Wait) bool { return wait.Timeout.Duration > 0 }
