// Package manifestwriter reads and changes the static pod manifests of one node. It needs no API server.
package manifestwriter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const (
	manifestsDir = kubeadm.Dir + "/manifests"
	stateDir     = effective.StateDir
	podLogsDir   = "/var/log/pods"
)

// Host is one node.
type Host struct {
	machine  machine.Machine
	progress io.Writer
	// parsed has the *manifestFile that was last read at each path, so that a poll does not parse the same bytes again.
	parsed sync.Map
}

// NewHost returns the node whose / is at root. It tells progress what it is doing, a line a step.
func NewHost(root string, progress io.Writer) *Host { return NewHostOn(machine.Real(root), progress) }

// NewHostOn is NewHost for any machine, such as a simulated one.
func NewHostOn(m machine.Machine, progress io.Writer) *Host {
	return &Host{machine: m, progress: progress}
}

func (h *Host) path(parts ...string) string {
	return filepath.Join(append([]string{h.machine.Root}, parts...)...)
}

func (h *Host) say(format string, args ...any) {
	_, _ = fmt.Fprintf(h.progress, format+"\n", args...)
}

// held counts a hold file that cannot be looked for as there.
func (h *Host) held() bool {
	_, err := h.machine.Disk.Lstat(h.path(plan.HoldFile))
	return !errors.Is(err, fs.ErrNotExist)
}

// lock keeps other writers off the node. The kernel releases it when its holder dies.
func (h *Host) lock(ctx context.Context) (unlock func(), err error) {
	if err := h.machine.Disk.MkdirAll(h.path(stateDir), 0o700); err != nil {
		return nil, err
	}
	for first := true; ; first = false {
		unlock, err := h.machine.Disk.TryLock(h.path(stateDir, "lock"))
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return unlock, err
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if first {
			h.say("waiting for another writer on this node")
		}
		h.machine.Clock.Sleep(200 * time.Millisecond)
	}
}
