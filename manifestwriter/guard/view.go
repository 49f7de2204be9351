package guard

import (
	"cmp"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// view is a Pod as its component's process would see it.
type view struct {
	component v1alpha1.Component
	pod       *corev1.Pod
	container *corev1.Container
	readFile  func(string) ([]byte, error)
}

// value is that of a flag which takes one. etcd also reads it from a variable, of which only the digest is given.
func (v view) value(flag string) string {
	value := staticpod.FlagValue(v.container, flag)
	if v.component == v1alpha1.ComponentEtcd {
		for _, env := range staticpod.Env(v.container) {
			if env.Name == "ETCD_"+strings.ToUpper(strings.ReplaceAll(flag, "-", "_")) {
				value = cmp.Or(value, digest.Hide(env.Value))
			}
		}
	}
	return value
}

// items are those of a flag that takes a list, by commas or by repeating it. For etcd the last one wins.
func (v view) items(flag string) []string {
	joined := strings.Join(staticpod.FlagValues(v.container, flag), ",")
	if v.component == v1alpha1.ComponentEtcd {
		joined = v.value(flag)
	}
	return strings.FieldsFunc(joined, func(r rune) bool { return r == ',' || r == ' ' })
}

// mount returns the innermost mount that covers a path in the container, and the path's rest below it.
func (v view) mount(file string) (innermost *corev1.VolumeMount, below string) {
	file, longest := path.Clean(file), -1
	for i, mount := range v.container.VolumeMounts {
		at := strings.TrimSuffix(path.Clean(mount.MountPath), "/")
		if rest, covered := strings.CutPrefix(file+"/", at+"/"); covered && len(at) > longest {
			innermost, below, longest = &v.container.VolumeMounts[i], rest, len(at)
		}
	}
	return innermost, below
}

// onHost returns where a path in the container lies on the node, or "" if it does not.
func (v view) onHost(file string) string {
	mount, below := v.mount(file)
	if mount == nil {
		return ""
	}
	at := slices.IndexFunc(v.pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == mount.Name })
	if at < 0 || v.pod.Spec.Volumes[at].HostPath == nil {
		return ""
	}
	return path.Join(v.pod.Spec.Volumes[at].HostPath.Path, mount.SubPath, below)
}

// place says which file a path in the container is. It changes with the mount behind the path too.
func (v view) place(file string) string {
	if file == "" {
		return ""
	}
	return cmp.Or(v.onHost(file), file+" inside the container")
}
