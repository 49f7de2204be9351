package manifestwriter

import (
	"crypto/rand"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// The static pods that get a node through a restart in the middle of a change. They go when the change ends.
const (
	guardName   = "kubeadm-operator-guard"
	standInName = "kubeadm-operator-stand-in"

	guardFile   = guardName + ".yaml"
	standInFile = standInName + ".yaml"
)

// postGuard starts the pod that runs Host.Guard. After a reboot no Job starts until the API is back, but it does.
func (h *Host) postGuard(pod *corev1.Pod) error {
	if pod == nil {
		return nil
	}
	return h.writeStaticPod(guardName, pod.Spec)
}

func (h *Host) standIn(component v1alpha1.Component, good *corev1.Pod) *instance.StandIn {
	file := h.path(manifestsDir, standInFile)
	return &instance.StandIn{
		Present: func() bool {
			_, err := h.machine.Disk.Lstat(file)
			return err == nil
		},
		Start: func() {
			h.say("%s: the kubelet does not replace the failed pod, so a stand-in is started", component)
			if err := h.writeStaticPod(standInName, standInSpec(good)); err != nil {
				h.say("%v", err)
			}
		},
		Remove: func() {
			h.say("%s: the stand-in is removed", component)
			_ = h.machine.Disk.Remove(file) // the end of the transaction tries again
		},
	}
}

// standInSpec declares no port, since the kubelet counts the failed pod's as taken, and so can have no probe either.
func standInSpec(good *corev1.Pod) corev1.PodSpec {
	spec := *good.Spec.DeepCopy()
	spec.TerminationGracePeriodSeconds = new(int64(5))
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			c := &containers[i]
			c.Ports, c.StartupProbe, c.LivenessProbe, c.ReadinessProbe = nil, nil, nil, nil
		}
	}
	return spec
}

// writeStaticPod gives it none of kubeadm's labels, by which kubeadm and the operator find the real components.
func (h *Host) writeStaticPod(name string, spec corev1.PodSpec) error {
	data, err := yaml.Marshal(&corev1.Pod{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Namespace: metav1.NamespaceSystem,
			Labels:      map[string]string{"app.kubernetes.io/name": "kubeadm-operator"},
			Annotations: map[string]string{staticpod.NonceAnnotation: rand.Text()}, // the last one may still be ending
		},
		Spec: spec,
	})
	if err != nil {
		return err
	}
	return h.writeFile(h.path(manifestsDir, name+".yaml"), data)
}
