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
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// These static pods get a node through a reboot in the middle of a change. They are removed when the change, or its trial, ends.
const (
	guardName   = "kubeadm-operator-guard"
	standInName = "kubeadm-operator-stand-in"

	guardFile   = local.ManifestsDir + "/" + guardName + ".yaml"
	standInFile = local.ManifestsDir + "/" + standInName + ".yaml"
)

// guardLock is held by the reboot guard, so that a writer can tell whether one runs.
const guardLock = "guard-lock"

// StandGuard is called by the reboot guard. It waits for an earlier one that is still ending.
func StandGuard(ctx context.Context, n *local.Node) (leave func(), err error) {
	return n.LockNamed(ctx, guardLock, "reboot guard")
}

func guardStands(n *local.Node) bool { return n.IsLocked(guardLock) }

// PostGuard starts the static pod that finishes a change after a reboot, when no Job starts until the API is back. It
// does nothing if pod is nil, and it does not disturb a guard that is waiting for the end of a trial.
func PostGuard(n *local.Node, j *transaction.Journal, pod *corev1.Pod) error {
	if pod == nil || len(j.RunningTrials()) > 0 && guardStands(n) {
		return nil
	}
	return writeOwnPod(n, guardName, pod.Spec)
}

// Tidy removes what changes have put beside the manifests. It ignores errors, because the next writer tries again. The
// guard goes last, because it is that next writer if the node reboots now. It stays while a trial is running.
func Tidy(n *local.Node, j *transaction.Journal) {
	entries, _ := n.Disk.ReadDir(n.Path(local.ManifestsDir))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), local.StagedPrefix) {
			_ = n.Remove(path.Join(local.ManifestsDir, entry.Name()))
		}
	}
	_ = n.Remove(standInFile)
	if !OnTrial(n, j) {
		_ = n.Remove(guardFile)
	}
}

func standIn(n *local.Node, component v1alpha1.Component, good *corev1.Pod) *instance.StandIn {
	return &instance.StandIn{
		Present: func() bool {
			_, err := n.Disk.Lstat(n.Path(standInFile))
			return err == nil
		},
		Start: func() {
			n.Say("%s: the kubelet does not replace the failed pod, so a stand-in is started", component)
			if err := writeOwnPod(n, standInName, standInSpec(good)); err != nil {
				n.Say("%v", err)
			}
		},
		Remove: func() {
			n.Say("%s: the stand-in is removed", component)
			_ = n.Remove(standInFile) // Tidy tries again.
		},
	}
}

// standInSpec declares no port, because the kubelet counts the failed pod's ports as taken. Without a port it can have no probe.
func standInSpec(good *corev1.Pod) corev1.PodSpec {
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

// writeOwnPod gives the pod none of kubeadm's labels, by which kubeadm and the operator find the real components.
func writeOwnPod(n *local.Node, name string, spec corev1.PodSpec) error {
	data, err := yaml.Marshal(&corev1.Pod{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Namespace: metav1.NamespaceSystem,
			Labels:      map[string]string{"app.kubernetes.io/name": "kubeadm-operator"},
			Annotations: map[string]string{staticpod.NonceAnnotation: rand.Text()}, // The last such pod may still be stopping.
		},
		Spec: spec,
	})
	if err != nil {
		return err
	}
	return n.WriteFile(path.Join(local.ManifestsDir, name+".yaml"), data)
}
