package etcdrestore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/staticpods"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
)

const (
	// quietTime is how long no process of the control plane must appear. The container runtime may still start one that the
	// old kubelet had asked for.
	quietTime = 2 * time.Second
	stopLimit = time.Minute
)

func (r *run) stop(ctx context.Context) (phase, error) {
	// A change that was interrupted may have left a temporary copy of a component.
	if j, err := transaction.ReadJournal(r.node); err == nil {
		staticpods.Tidy(r.node, j)
	}
	switch {
	case r.Coordinates:
		return gathering, r.stopControlPlane(ctx)
	case r.ReplacesMember:
		r.HadData = r.node.Exists(r.inDataDir(memberDir))
		return settingAside, r.stopControlPlane(ctx)
	}
	return waiting, r.stopControlPlane(ctx)
}

// stopControlPlane returns nil once the control plane's processes have ended, and nothing will start them again.
//
// It does not leave that to the kubelet, because a kubelet that has not reached an API server since it started ends no pod, and
// keeps restarting the ones that it knows. So it removes the manifests, restarts the kubelet to make it forget them, and kills
// the processes itself. The restart also empties the kubelet's caches. etcd loses no acknowledged write when it is killed.
func (r *run) stopControlPlane(ctx context.Context) error {
	n := r.node
	for _, component := range v1alpha1.Components() {
		if err := n.Remove(path.Join(local.ManifestsDir, r.After[component].Name)); err != nil {
			return err
		}
	}
	if err := n.KillKubelet(); err != nil {
		return err
	}
	for start, lastSeen := n.Clock.Now(), n.Clock.Now(); ctx.Err() == nil; n.Clock.Sleep(quietTime / 10) {
		running := n.ProcessesOf(v1alpha1.Components()...)
		if len(running) == 0 && n.Clock.Since(lastSeen) >= quietTime {
			return nil
		}
		for _, p := range running {
			lastSeen = n.Clock.Now()
			if err := n.Kill(p.PID); err != nil {
				return fmt.Errorf("%s cannot be stopped: %w", path.Base(p.Args[0]), err)
			}
			if n.Clock.Since(start) > stopLimit {
				return fmt.Errorf("%s was still running after %s", path.Base(p.Args[0]), stopLimit)
			}
		}
	}
	return ctx.Err()
}

var errNoKubelet = errors.New("no kubelet process was found that init (such as systemd) has started, so the kubelet cannot be restarted")

// awaitKubelet allows for a kubelet that is just restarting.
func awaitKubelet(ctx context.Context, n *local.Node) error {
	var pid int
	n.Poll(ctx, stopLimit, func() bool {
		pid, _ = n.Processes.Kubelet()
		return pid != 0
	})
	if pid == 0 {
		return errNoKubelet
	}
	return nil
}

// startComponent writes a manifest that stopControlPlane has removed. It leaves one that is already there as it is, because the
// kubelet could not replace that pod without an API server.
func (r *run) startComponent(file manifestFile) error {
	name := path.Join(local.ManifestsDir, file.Name)
	if r.node.Exists(name) {
		r.node.Sync(local.ManifestsDir) // The process that wrote it may have been killed before it synced.
		return nil
	}
	// With a new nonce the kubelet sees a new pod, and does not treat the container that was killed as a crash.
	if fresh, err := parse(file).WithNonce(rand.Text()); err == nil {
		file.Data = fresh.Data
	}
	return r.node.WriteFile(name, file.Data)
}

// start starts everything but etcd, which is already running with the restored data.
func (r *run) start(context.Context) (phase, error) {
	if r.EncryptionFile != "" {
		if err := r.node.WriteFile(r.EncryptionFile, r.Needs.Encryption.Data); err != nil {
			return "", err
		}
	}
	for _, component := range v1alpha1.Components() {
		if err := r.startComponent(r.After[component]); err != nil {
			return "", err
		}
	}
	if !r.ReplacesMember {
		restartProxy(r.node)
	}
	return r.lastPhase(), r.removeStagedData()
}

// resume starts the manifests from before the restore, if it has got as far as stopping them.
func (r *run) resume(context.Context) (phase, error) {
	if err := r.removeStagedData(); err != nil {
		return "", err
	}
	if r.After == nil {
		return finished, nil
	}
	for _, component := range v1alpha1.Components() {
		if file, existed := r.Before[component]; existed {
			if err := r.startComponent(file); err != nil {
				return "", err
			}
		}
	}
	return r.lastPhase(), nil
}

func (r *run) lastPhase() phase {
	if r.Coordinates && len(r.Followers) > 0 {
		return telling
	}
	return finished
}
