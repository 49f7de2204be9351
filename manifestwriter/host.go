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

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const (
	manifestsDir = "/etc/kubernetes/manifests"
	stateDir     = "/etc/kubernetes/kubeadm-operator"
	podLogsDir   = "/var/log/pods"
)

// Host is the file system of one node.
type Host struct {
	root     string
	progress io.Writer
	clock    clock.Clock
	// beforeWrite is called before each change to a file, for a test to fail or die at that step.
	beforeWrite func(file string) error
}

// NewHost returns the node whose / is at root. It tells progress what it is doing, a line a step.
func NewHost(root string, progress io.Writer) *Host {
	return &Host{root: root, progress: progress, clock: clock.RealClock{}, beforeWrite: func(string) error { return nil }}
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

// writeFile replaces a file in one step that survives a power cut. The kubelet passes over the dot file.
func (h *Host) writeFile(name string, data []byte) (err error) {
	temporary := filepath.Join(filepath.Dir(name), "."+filepath.Base(name)+".new")
	defer func() {
		if err != nil {
			_ = os.Remove(temporary)
			if cause := (*fs.PathError)(nil); errors.As(err, &cause) {
				err = cause.Err
			}
			err = fmt.Errorf("write %s: %w", filepath.Base(name), err)
		}
	}()
	if err := h.beforeWrite(name); err != nil {
		return err
	}
	_ = os.Remove(temporary) // left by a writer that was killed
	file, err := os.OpenFile(temporary, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return rename(temporary, name)
}

// rename fails only if nothing was renamed. Whoever is told that a write failed relies on that.
func rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	if dir, err := os.Open(filepath.Dir(to)); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
	return nil
}
