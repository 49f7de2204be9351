package staticpods

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// surge starts a stand-in with the current settings on the API server's port, before the API server is replaced. If that
// is not possible, the change goes on without one, and its summary says why.
func (r *replacement) surge(ctx context.Context) {
	e := r.Entry
	if e.Component != v1alpha1.ComponentAPIServer || !e.Wait.Surge || !local.Verifies(e.Wait) {
		return
	}
	if err := r.startSharing(ctx); err != nil {
		_ = r.node.Remove(standInFile) // Tidy tries again.
		e.Summary += fmt.Sprintf(" (replaced with no Surge, since %v)", err)
		return
	}
	e.Surge = true
}

func (r *replacement) startSharing(ctx context.Context) error {
	n := r.node
	current := r.Current.Pod
	if current == nil || !n.Logs().Usable() {
		return errors.New("its manifest is damaged, or " + local.PodLogsDir + " is empty")
	}
	probe, err := instance.NewProbe(n.Network, current, r.Entry.Component, r.Entry.NodeIP)
	if err := errors.Join(err, kubeadm.CanSharePort(current, r.Next.Pod)); err != nil {
		return err
	}
	_ = n.Remove(standInFile) // A writer that was killed may have left one.
	n.Poll(ctx, 20*time.Second, func() bool { return probe.Sharers() < 2 })
	if probe.Sharers() != 1 || probe.Check(ctx) != nil {
		return errors.New("it does not serve, or not alone on its port")
	}
	if err := roomForSecond(ctx, n, probe); err != nil {
		return err
	}
	if err := probe.Steer(ctx); err != nil {
		return fmt.Errorf("its port cannot be shared: %w", err)
	}
	return r.startSecond(ctx, probe)
}

func (r *replacement) startSecond(ctx context.Context, probe *instance.Probe) error {
	n := r.node
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: standInName}, Spec: standInSpec(r.Current.Pod)}
	c, err := staticpod.Container(pod, string(r.Entry.Component))
	if err != nil {
		return err
	}
	// The stand-in must not take the node's address out of the Service when it ends, nor have a pod preempted for it.
	staticpod.SetFlag(c, "endpoint-reconciler-type", []string{"none"})
	staticpod.SetFlag(c, "shutdown-delay-duration", nil)
	staticpod.SetFlag(c, "shutdown-send-retry-after", nil)
	c.Resources = corev1.ResourceRequirements{}
	known := n.Logs().Instances(pod)
	if err := writeOwnPod(n, standInName, pod.Spec); err != nil {
		return err
	}
	n.Say("%s: starting a stand-in on its port", r.Entry.Component)
	n.Poll(ctx, min(r.Entry.Wait.Timeout.Duration, 2*time.Minute), func() bool {
		_, restarts, _ := n.Logs().Newest(pod, c.Name, known)
		switch {
		case restarts < 0: // An earlier stand-in that is stopping may still answer.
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

// roomForSecond asks for one and a half times the memory of the first API server, because filling the caches takes more
// than holding them.
func roomForSecond(ctx context.Context, n *local.Node, first *instance.Probe) error {
	needed := uint64(2 << 30) // This is assumed if the first API server cannot be asked.
	kubeconfig, _ := n.ReadFile(path.Join(kubeadm.Dir, "admin.conf"))
	if user, err := pki.Credentials(kubeconfig); err == nil {
		if used, err := first.ResidentBytes(ctx, user); err == nil {
			needed = used * 3 / 2
		}
	}
	free, err := n.Processes.AvailableMemory()
	if err != nil {
		return fmt.Errorf("the node's free memory is not known: %w", err)
	}
	if free < needed {
		return fmt.Errorf("a second one needs %d MiB of memory, and the node has %d available", needed>>20, free>>20)
	}
	return nil
}
