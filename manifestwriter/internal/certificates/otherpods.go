package certificates

import (
	"context"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/staticpods"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
)

// restartOtherPods restarts each static pod, other than the components, that mounts a renewed file and not its directory, as
// kube-vip does with admin.conf. Such a mount keeps showing the old file for as long as the container runs.
func (t *takeUp) restartOtherPods(ctx context.Context, nodeIsWell bool) error {
	others, err := t.node.OtherManifests()
	if err != nil {
		return err
	}
	for _, m := range others {
		file := t.mountedBy(m.Pod)
		if file == "" {
			continue
		}
		note := fmt.Sprintf("the static pod %s has been restarted, because it mounts %s", m.Pod.Name, file)
		if why := whyNotRestart(m, nodeIsWell); why != "" {
			note = fmt.Sprintf("the static pod %s still has the old %s, so restart it before that expires. The operator has left it running, because %s", m.Pod.Name, file, why)
		} else if err := staticpods.RestartOther(ctx, t.node, m, t.request.Wait); err != nil {
			return err
		}
		t.node.Say("%s", note)
		t.notes = append(t.notes, note)
	}
	return nil
}

func (t *takeUp) mountedBy(pod *corev1.Pod) string {
	for _, volume := range pod.Spec.Volumes {
		if volume.HostPath != nil && slices.ContainsFunc(t.entry.Files, func(f transaction.File) bool { return f.Path == path.Clean(volume.HostPath.Path) }) {
			return volume.HostPath.Path
		}
	}
	return ""
}

// whyNotRestart returns "" for a pod that needs nothing from outside the node to start again. It may hold the cluster's address.
func whyNotRestart(m *local.Manifest, nodeIsWell bool) string {
	if !nodeIsWell {
		return "a component has just failed"
	}
	if m.Problem != nil {
		return m.Problem.Error()
	}
	for _, c := range slices.Concat(m.Pod.Spec.InitContainers, m.Pod.Spec.Containers) {
		name := kubeadm.ImageName(c.Image)
		if c.ImagePullPolicy == corev1.PullAlways || c.ImagePullPolicy == "" && (c.Image == name || c.Image == name+":latest") {
			return "it pulls its image at every start, which may fail. With imagePullPolicy: IfNotPresent, the operator restarts it"
		}
	}
	return ""
}
