package certificates

import (
	"context"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/staticpods"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
)

// restartOtherPods restarts each static pod that is not a control-plane component and mounts a renewed file directly, as kube-vip
// does with admin.conf. Unlike a mounted directory, a mounted file keeps its old content for as long as the container runs.
func (r *reloader) restartOtherPods(ctx context.Context, nodeIsHealthy bool) error {
	others, err := r.node.OtherManifests()
	if err != nil {
		return err
	}
	var files []string
	for _, f := range r.entry.Files {
		files = append(files, f.Path)
	}
	for _, m := range others {
		file := mountedBy(m.Pod, files)
		if file == "" {
			continue
		}
		note := fmt.Sprintf("the static pod %s has been restarted, because it mounts %s", m.Pod.Name, file)
		if why := whyNotRestart(m, nodeIsHealthy); why != "" {
			note = fmt.Sprintf("the static pod %s still has the old %s. Restart the pod before the old certificate expires. "+
				"The operator did not restart it, because %s",
				m.Pod.Name, file, why)
		} else if err := staticpods.RestartOther(ctx, r.node, m, r.request.Wait); err != nil {
			return err
		}
		r.node.Say("%s", note)
		r.notes = append(r.notes, note)
	}
	return nil
}

// CheckOtherPods returns an error if a static pod mounts one of the files directly, and could not be restarted.
func CheckOtherPods(n *local.Node, files []string) error {
	others, err := n.OtherManifests()
	for _, m := range others {
		if file, why := mountedBy(m.Pod, files), whyNotRestart(m, true); file != "" && why != "" {
			return fmt.Errorf("the static pod %s mounts %s and would keep the old file. The operator would not restart it, because %s",
				m.Pod.Name, file, why)
		}
	}
	return err
}

func mountedBy(pod *corev1.Pod, files []string) string {
	for _, volume := range pod.Spec.Volumes {
		if volume.HostPath != nil && slices.Contains(files, path.Clean(volume.HostPath.Path)) {
			return volume.HostPath.Path
		}
	}
	return ""
}

// whyNotRestart says why restarting a pod is too risky, or returns "". The pod may hold the cluster's virtual IP address, so it
// is restarted only if it needs nothing from outside the node to start again.
func whyNotRestart(m *local.Manifest, nodeIsHealthy bool) string {
	if !nodeIsHealthy {
		return "a control-plane component on the node has just failed"
	}
	if m.Problem != nil {
		return m.Problem.Error()
	}
	for _, c := range slices.Concat(m.Pod.Spec.InitContainers, m.Pod.Spec.Containers) {
		name := kubeadm.ImageName(c.Image)
		if c.ImagePullPolicy == corev1.PullAlways || c.ImagePullPolicy == "" && (c.Image == name || c.Image == name+":latest") {
			return "the pod pulls its image at every start, and the pull could fail. " +
				"To let the operator restart the pod, set imagePullPolicy: IfNotPresent in its manifest"
		}
	}
	return ""
}
