package instance

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const (
	// kubeletLimit keeps a failed restart well below the five minutes after which a silent node's pods are evicted.
	kubeletLimit = 90 * time.Second
	// kubeletStartUp is for the managers that start, and may exit, after /healthz has begun to answer.
	kubeletStartUp = 10 * time.Second
)

// RestartKubelet ends the kubelet, and returns nil once init has started another that stays up. healthz may be empty. Unless
// it is patient, the first exit is a Failure.
func RestartKubelet(ctx context.Context, m machine.Machine, healthz string, wait plan.Wait, patient bool) error {
	old, _ := m.Processes.Kubelet()
	if old != 0 {
		if err := m.Processes.Kill(old); err != nil && !errors.Is(err, syscall.ESRCH) {
			return Failure(fmt.Sprintf("could not be stopped: %v", err))
		}
	}
	limit := min(wait.Timeout.Duration, kubeletLimit)
	var seen int
	var healthySince time.Time
	for start := m.Clock.Now(); ctx.Err() == nil; m.Clock.Sleep(pollInterval) {
		var unready error
		switch pid, _ := m.Processes.Kubelet(); {
		case pid != seen && seen != 0 && !patient:
			return Failure("exited")
		case pid == 0 || pid == old:
			unready = errors.New("no new process stays")
		case pid != seen:
			seen = pid
			unready = errors.New("it has only just started")
		case healthz != "":
			unready = (&Probe{network: m.Network, url: healthz}).Check(ctx)
		}
		switch {
		case unready != nil && m.Clock.Since(start) > limit:
			return Failure(fmt.Sprintf("was not back within %s (%v)", limit, unready))
		case unready != nil:
			healthySince = time.Time{}
		case healthySince.IsZero():
			healthySince = m.Clock.Now()
		case m.Clock.Since(healthySince) >= max(wait.MinReady.Duration, kubeletStartUp):
			return nil
		}
	}
	return ctx.Err()
}
