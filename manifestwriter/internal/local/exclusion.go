package local

import (
	"context"
	"errors"
	"strings"
	"syscall"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// HeldMessage explains why a held node was not changed.
const HeldMessage = plan.HoldFile + " exists, so nothing is written on this node. To continue, remove that file"

// KubeadmTmpDir is where `kubeadm upgrade` keeps its new manifests and its backups.
const KubeadmTmpDir = kubeadm.Dir + "/tmp"

// Held reports whether the hold file keeps writers off the node. If the file cannot be looked up, it counts as present.
func (n *Node) Held() bool { return n.Exists(plan.HoldFile) }

// Lock keeps other writers off the node. The kernel releases the lock when its holder dies.
func (n *Node) Lock(ctx context.Context) (unlock func(), err error) {
	return n.LockNamed(ctx, writerLock, "writer")
}

const writerLock = "lock"

// HasWriter reports whether a process holds the lock that Lock takes.
func (n *Node) HasWriter() bool { return n.IsLocked(writerLock) }

// IsLocked reports whether a process holds the lock with that name.
func (n *Node) IsLocked(name string) bool {
	unlock, err := n.Disk.TryLock(n.Path(StateDir, name))
	if err == nil {
		unlock()
	}
	return errors.Is(err, syscall.EWOULDBLOCK)
}

// LockNamed waits for the lock with the given name. holder names the kind of process that may hold it, for the progress message.
func (n *Node) LockNamed(ctx context.Context, name, holder string) (unlock func(), err error) {
	if err := n.MakeDir(StateDir); err != nil {
		return nil, err
	}
	for first := true; ; first = false {
		unlock, err := n.Disk.TryLock(n.Path(StateDir, name))
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return unlock, err
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if first {
			n.Say("waiting for another %s on this node", holder)
		}
		n.Clock.Sleep(pollInterval)
	}
}

// KubeadmRun looks for traces of `kubeadm upgrade` on the disk, because kubeadm takes no lock and records nothing in the cluster
// while it runs. When it has finished, kubeadm removes the directory with its new manifests, and leaves its backups.
func (n *Node) KubeadmRun() (run plan.KubeadmRun) {
	entries, _ := n.Disk.ReadDir(n.Path(KubeadmTmpDir)) // The directory exists only after an upgrade.
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || !entry.IsDir() || n.Clock.Since(info.ModTime()).Abs() > plan.KubeadmQuiet {
			continue
		}
		if strings.HasPrefix(entry.Name(), "kubeadm-upgraded-manifests") {
			return plan.KubeadmRunning
		}
		run = plan.KubeadmRecent
	}
	return run
}
