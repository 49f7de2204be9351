package instance

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"k8s.io/utils/clock"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const (
	// kubeletLimit keeps a failed restart well below the five minutes after which a silent node's pods are evicted.
	kubeletLimit = 90 * time.Second
	// kubeletSettles is for the managers that start, and may exit, after /healthz has begun to answer.
	kubeletSettles = 10 * time.Second
)

// Kubelet is the node's, as a process with hostPID sees it.
type Kubelet struct {
	// Proc is where procfs is mounted.
	Proc  string
	Kill  func(pid int) error
	Clock clock.Clock
}

// Kill ends a process so that it counts as failed, which a unit with Restart=on-failure needs too.
func Kill(pid int) error { return syscall.Kill(pid, syscall.SIGKILL) }

// Find returns the kubelet that init has started, or 0. One that runs in a pod has another parent.
func (k Kubelet) Find() (pid int, args []string) {
	fs, err := procfs.NewFS(k.Proc)
	if err != nil {
		return 0, nil
	}
	all, _ := fs.AllProcs() // with none, none is the kubelet
	for _, p := range all {
		if stat, err := p.Stat(); err == nil && stat.Comm == "kubelet" && stat.PPID == 1 {
			if args, err := p.CmdLine(); err == nil && len(args) > 0 {
				return p.PID, args
			}
		}
	}
	return 0, nil
}

// Restart ends the kubelet, and returns nil once init has started another that stays up. healthz may be empty. Unless
// it is patient, the first exit is a Failure.
func (k Kubelet) Restart(ctx context.Context, healthz string, wait plan.Wait, patient bool) error {
	old, _ := k.Find()
	if old != 0 {
		if err := k.Kill(old); err != nil && !errors.Is(err, syscall.ESRCH) {
			return Failure(fmt.Sprintf("could not be stopped: %v", err))
		}
	}
	limit := min(wait.Timeout.Duration, kubeletLimit)
	var seen int
	var healthySince time.Time
	for start := k.Clock.Now(); ctx.Err() == nil; k.Clock.Sleep(pollInterval) {
		var unready error
		switch pid, _ := k.Find(); {
		case pid != seen && seen != 0 && !patient:
			return Failure("exited")
		case pid == 0 || pid == old:
			unready = errors.New("no new process stays")
		case pid != seen:
			seen, unready = pid, errors.New("it has only just started")
		case healthz != "":
			unready = (&Probe{url: healthz}).Check(ctx)
		}
		switch {
		case unready != nil && k.Clock.Since(start) > limit:
			return Failure(fmt.Sprintf("was not back within %s (%v)", limit, unready))
		case unready != nil:
			healthySince = time.Time{}
		case healthySince.IsZero():
			healthySince = k.Clock.Now()
		case k.Clock.Since(healthySince) >= max(wait.MinReady.Duration, kubeletSettles):
			return nil
		}
	}
	return ctx.Err()
}
