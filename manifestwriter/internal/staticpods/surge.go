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

// surge starts a temporary API server with the current settings on the same port, before the real one is replaced. If that is not
// possible, the change continues without one, and its summary says why.
func (r *replacement) surge(ctx context.Context) {
	e := r.Entry
	if e.Component != v1alpha1.ComponentAPIServer || !e.Wait.Surge || !local.Verifies(e.Wait) {
		return
	}
	if err := r.startSharing(ctx); err != nil {
		_ = r.node.Remove(temporaryPodFile) // Tidy tries again.
		e.Summary += fmt.Sprintf(" (replaced without Surge, because %v)", err)
		return
	}
	e.Surge = true
}

func (r *replacement) startSharing(ctx context.Context) error {
	n := r.node
	current := r.Current.Pod
	if current == nil || !n.Logs().Usable() {
		return errors.New("the API server's manifest is damaged, or " + local.PodLogsDir + " is empty")
	}
	probe, err := instance.NewProbe(n.Network, current, r.Entry.Component, r.Entry.NodeIP)
	if err := errors.Join(err, kubeadm.CanSharePort(current, r.Next.Pod)); err != nil {
		return err
	}
	_ = n.Remove(temporaryPodFile) // A writer that was killed may have left one.
	n.Poll(ctx, 20*time.Second, func() bool { return probe.Sharers() < 2 })
	if probe.Sharers() != 1 || probe.Check(ctx) != nil {
		return errors.New("the API server is not ready, or another process also listens on its port")
	}
	if err := checkFreeMemory(ctx, n, probe); err != nil {
		return err
	}
	if err := probe.Steer(ctx); err != nil {
		return fmt.Errorf("the API server's port cannot be shared: %w", err)
	}
	return r.startTemporaryAPIServer(ctx, probe)
}

func (r *replacement) startTemporaryAPIServer(ctx context.Context, probe *instance.Probe) error {
	n := r.node
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: temporaryPodName},
		Spec:       temporaryPodSpec(r.Current.Pod),
	}
	c, err := staticpod.Container(pod, string(r.Entry.Component))
	if err != nil {
		return err
	}
	// The temporary API server must not remove the node's address from the kubernetes Service when it exits. It also requests no
	// resources, so that the kubelet does not preempt another pod for it.
	staticpod.SetFlag(c, "endpoint-reconciler-type", []string{"none"})
	staticpod.SetFlag(c, "shutdown-delay-duration", nil)
	staticpod.SetFlag(c, "shutdown-send-retry-after", nil)
	c.Resources = corev1.ResourceRequirements{}
	known := n.Logs().Instances(pod)
	if err := WriteOwnPod(n, temporaryPodName, pod.Spec); err != nil {
		return err
	}
	n.Say("%s: starting a temporary API server on the same port", r.Entry.Component)
	n.Poll(ctx, min(r.Entry.Wait.Timeout.Duration, 2*time.Minute), func() bool {
		_, restarts, _ := n.Logs().Newest(pod, c.Name, known)
		switch {
		case restarts < 0: // Do not probe yet, because an earlier temporary API server that is stopping may still answer.
			err = errors.New("the kubelet did not start it")
		case restarts > 0:
			err = errors.New("it exited")
		default:
			err = probe.CheckSecond(ctx)
		}
		return err == nil || restarts > 0
	})
	if err != nil {
		return fmt.Errorf("the temporary API server did not become ready: %w", err)
	}
	return nil
}

// checkFreeMemory returns an error unless the node has enough memory for a second API server. It requires one and a half times
// what the first one uses, because filling the caches takes more memory than holding them.
func checkFreeMemory(ctx context.Context, n *local.Node, first *instance.Probe) error {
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
		return fmt.Errorf("a temporary API server needs %d MiB of memory, and the node has %d MiB available", needed>>20, free>>20)
	}
	return nil
}
