// Package manifestwriter reads and changes the static pod manifests of one node. It needs no API server.
package manifestwriter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"k8s.io/utils/clock"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const (
	manifestsDir = kubeadm.Dir + "/manifests"
	stateDir     = effective.StateDir
	podLogsDir   = "/var/log/pods"
)

// Host is the file system of one node.
type Host struct {
	root     string
	progress io.Writer
	clock    clock.Clock
	// beforeWrite is called before each change to a file, for a test to fail or die at that step. A rename has size 0.
	beforeWrite func(file string, size int) error
	diskSpace   func(path string) (free, total int64, err error)
	kill        func(pid int) error
}

// NewHost returns the node whose / is at root. It tells progress what it is doing, a line a step.
func NewHost(root string, progress io.Writer) *Host {
	return &Host{
		root: root, progress: progress, clock: clock.RealClock{}, beforeWrite: func(string, int) error { return nil }, diskSpace: diskSpace, kill: instance.Kill,
	}
}

func (h *Host) path(parts ...string) string {
	return filepath.Join(append([]string{h.root}, parts...)...)
}

func (h *Host) say(format string, args ...any) {
	_, _ = fmt.Fprintf(h.progress, format+"\n", args...)
}

// held counts a hold file that cannot be looked for as there.
func (h *Host) held() bool {
	_, err := os.Lstat(h.path(plan.HoldFile))
	return !errors.Is(err, fs.ErrNotExist)
}

// lock keeps other writers off the node. The kernel releases it when its holder dies.
func (h *Host) lock(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(h.path(stateDir), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(h.path(stateDir, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = file.Close() }
	for first := true; ; first = false {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return unlock, nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) {
			err = ctx.Err()
		}
		if err != nil {
			unlock()
			return nil, fmt.Errorf("lock %s: %w", file.Name(), err)
		}
		if first {
			h.say("waiting for another writer on this node")
		}
		h.clock.Sleep(200 * time.Millisecond)
	}
}
