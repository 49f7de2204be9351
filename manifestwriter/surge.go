package manifestwriter

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// surge has a stand-in with the settings that run share the API server's port, before that is replaced. Where it
// cannot, the change goes on without one, and its summary says why.
func (h *Host) surge(ctx context.Context, t *transaction, current, next *manifestFile) {
	if t.Component != v1alpha1.ComponentAPIServer || !t.Wait.Surge || !verifies(t.Wait) {
		return
	}
	err := h.startSharing(ctx, t, current.pod, next.pod)
	if t.Surge = err == nil; !t.Surge {
		_ = h.machine.Disk.Remove(h.path(manifestsDir, standInFile)) // the end of the transaction tries again
		t.Summary += fmt.Sprintf(" (replaced with no Surge, since %v)", err)
	}
}

func (h *Host) startSharing(ctx context.Context, t *transaction, current, next *corev1.Pod) error {
	if current == nil || !h.logs().Usable() {
		return errors.New("its manifest is damaged, or " + podLogsDir + " is empty")
	}
	probe, err := instance.NewProbe(h.machine.Network, current, t.Component, t.NodeIP)
	if err := errors.Join(err, kubeadm.CanSharePort(current, next)); err != nil {
		return err
	}
	// A writer that was killed may have left one.
	_ = h.machine.Disk.Remove(h.path(manifestsDir, standInFile))
	if h.poll(ctx, 20*time.Second, func() bool { return probe.Sharers() < 2 }); probe.Sharers() != 1 || probe.Check(ctx) != nil {
		return errors.New("it does not serve, or not alone on its port")
	}
	if err := h.roomForSecond(ctx, probe); err != nil {
		return err
	}
	if err := probe.Steer(ctx); err != nil {
		return fmt.Errorf("its port cannot be shared: %w", err)
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: standInName}, Spec: standInSpec(current)}
	c, err := staticpod.Container(pod, string(t.Component))
	if err != nil {
		return err
	}
	// It must not take the node's address out of the Service when it ends, nor have a pod preempted for it.
	staticpod.SetFlag(c, "endpoint-reconciler-type", []string{"none"})
	staticpod.SetFlag(c, "shutdown-delay-duration", nil)
	staticpod.SetFlag(c, "shutdown-send-retry-after", nil)
	c.Resources = corev1.ResourceRequirements{}
	known := h.logs().Instances(pod)
	if err := h.writeStaticPod(standInName, pod.Spec); err != nil {
		return err
	}
	h.say("%s: starting a stand-in on its port", t.Component)
	h.poll(ctx, min(t.Wait.Timeout.Duration, 2*time.Minute), func() bool {
		_, restarts, _ := h.logs().Newest(pod, c.Name, known)
		switch {
		case restarts < 0: // one that is ending may still answer
			err = errors.New("the kubelet did not start it")
		case restarts > 0:
			err = errors.New("it exited")
		default:
			err = probe.CheckSecond(ctx)
		}
		return err == nil || restarts > 0
	})
	if err != nil {
		return fmt.Errorf("its stand-in did not become ready: %w", err)
	}
	return nil
}

func (h *Host) poll(ctx context.Context, limit time.Duration, done func() bool) {
	for start := h.machine.Clock.Now(); !done() && ctx.Err() == nil && h.machine.Clock.Since(start) < limit; {
		h.machine.Clock.Sleep(200 * time.Millisecond)
	}
}

// roomForSecond asks for half as much again as the first one has, since filling its caches takes more than holding them.
func (h *Host) roomForSecond(ctx context.Context, first *instance.Probe) error {
	needed := uint64(2 << 30) // where it cannot be asked
	kubeconfig, _ := h.machine.Disk.ReadFile(h.path(kubeadm.Dir, "admin.conf"))
	if user, err := pki.Credentials(kubeconfig); err == nil {
		if used, err := first.ResidentBytes(ctx, user); err == nil {
			needed = used * 3 / 2
		}
	}
	free, err := h.machine.Processes.AvailableMemory()
	if err != nil {
		return fmt.Errorf("the node's free memory is not known: %w", err)
	}
	if free < needed {
		return fmt.Errorf("a second one needs %d MiB of memory, and the node has %d available", needed>>20, free>>20)
	}
	return nil
}
