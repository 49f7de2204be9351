package staticpods

import (
	"context"
	"crypto/rand"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// The recovery pod and the temporary pod get a node through a reboot in the middle of a change. They are removed when the change
// ends, or when its trial ends.
const (
	recoveryPodName  = "kubeadm-operator-guard"
	temporaryPodName = "kubeadm-operator-stand-in"

	recoveryPodFile  = local.ManifestsDir + "/" + recoveryPodName + ".yaml"
	temporaryPodFile = local.ManifestsDir + "/" + temporaryPodName + ".yaml"
)

// IsOwnPod reports whether a file is the manifest of one of the operator's own static pods.
func IsOwnPod(file string) bool {
	return file == recoveryPodFile || file == temporaryPodFile || file == OwnPodFile(plan.RestorePodName) || file == OwnPodFile(plan.RescuePodName)
}

// OwnPodFile returns the path of the manifest that WriteOwnPod writes.
func OwnPodFile(name string) string { return path.Join(local.ManifestsDir, name+".yaml") }

// recoveryPodLock is held by the recovery pod, so that a writer can tell whether that pod is running.
const recoveryPodLock = "guard-lock"

// StandGuard takes the recovery pod's lock. It waits if an earlier recovery pod is still shutting down.
func StandGuard(ctx context.Context, n *local.Node) (unlock func(), err error) {
	return n.LockNamed(ctx, recoveryPodLock, "recovery pod")
}

func recoveryPodIsRunning(n *local.Node) bool { return n.IsLocked(recoveryPodLock) }

// PostGuard starts the recovery pod, which finishes or rolls back a change after a reboot. A Job cannot do that, because no Job
// starts until the API server is back. PostGuard does nothing if pod is nil, or if a recovery pod is already waiting for a trial
// to end.
func PostGuard(n *local.Node, j *transaction.Journal, pod *corev1.Pod) error {
	if pod == nil || len(j.RunningTrials()) > 0 && recoveryPodIsRunning(n) {
		return nil
	}
	return WriteOwnPod(n, recoveryPodName, pod.Spec)
}

// Tidy removes the staged files and the pods that changes have added to the manifests directory. It ignores errors, because the
// next writer tries again. It removes the recovery pod last, because that pod is the next writer if the node reboots now. The
// recovery pod stays while a trial is running.
func Tidy(n *local.Node, j *transaction.Journal) {
	entries, _ := n.Disk.ReadDir(n.Path(local.ManifestsDir))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), local.StagedPrefix) {
			_ = n.Remove(path.Join(local.ManifestsDir, entry.Name()))
		}
	}
	_ = n.Remove(temporaryPodFile)
	if !OnTrial(n, j) {
		_ = n.Remove(recoveryPodFile)
	}
}

func temporaryPod(n *local.Node, component v1alpha1.Component, good *corev1.Pod) *instance.StandIn {
	return &instance.StandIn{
		Present: func() bool {
			_, err := n.Disk.Lstat(n.Path(temporaryPodFile))
			return err == nil
		},
		Start: func() {
			n.Say("%s: starting a temporary pod, because the kubelet is not replacing the failed pod", component)
			if err := WriteOwnPod(n, temporaryPodName, temporaryPodSpec(good)); err != nil {
				n.Say("%v", err)
			}
		},
		Remove: func() {
			n.Say("%s: removing the temporary pod", component)
			_ = n.Remove(temporaryPodFile) // Tidy tries again.
		},
	}
}

// temporaryPodSpec copies a pod's spec without its ports, because the kubelet counts the failed pod's ports as taken. The probes
// refer to those ports, so they are removed too.
func temporaryPodSpec(good *corev1.Pod) corev1.PodSpec {
	spec := *good.Spec.DeepCopy()
	spec.TerminationGracePeriodSeconds = new(int64(5))
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			c := &containers[i]
			c.Ports = nil
			c.StartupProbe = nil
			c.LivenessProbe = nil
			c.ReadinessProbe = nil
		}
	}
	return spec
}

// WriteOwnPod writes the manifest of one of the operator's static pods. The pod gets none of kubeadm's labels, because kubeadm
// and the operator use those to find the real components.
func WriteOwnPod(n *local.Node, name string, spec corev1.PodSpec) error {
	data, err := yaml.Marshal(&corev1.Pod{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Namespace: metav1.NamespaceSystem,
			Labels:      map[string]string{"app.kubernetes.io/name": "kubeadm-operator"},
			Annotations: map[string]string{staticpod.NonceAnnotation: rand.Text()}, // The previous pod may still be stopping.
		},
		Spec: spec,
	})
	if err != nil {
		return err
	}
	return n.WriteFile(OwnPodFile(name), data)
}
