// Package rehearsal runs a component with the flags and files of a change, in a separate Pod, before anything is written.
//
// That Pod uses the component's image, which has no shell. So a first container copies the operator's binary, a Script and some
// directories into a scratch volume. The second container runs that binary, which runs the component.
package rehearsal

import (
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

const (
	// Scratch is the name of the volume that all containers share, and Dir where they mount it.
	Scratch = "kubeadm-operator-rehearsal"
	Dir     = "/" + Scratch
	// Program is the name of the operator's binary in Dir.
	Program = "kubeadm-operator"
	// CopiesDir is the subdirectory of Dir that holds copies of the node's paths. It corresponds to the node's /.
	CopiesDir = "host"
	// EarlierDir is the subdirectory of Dir that holds files as they are before the change.
	EarlierDir = "earlier"

	// etcd requires a port in its URLs. For a Unix socket the port is only part of the file name, so no port of the node is used.
	etcdSocket = "etcd:1"
)

// EtcdURL returns the client URL of the throwaway etcd whose working directory is dir.
func EtcdURL(dir string) string { return "unix://" + path.Join(dir, etcdSocket) }

// EtcdMember returns the only member of the throwaway etcd.
func EtcdMember() plan.Peer { return plan.Peer{Name: "default", URL: "unix://etcd:2"} }

// EtcdCommand returns the command of the throwaway etcd. It must run with Dir as its working directory.
func EtcdCommand() []string {
	member := EtcdMember()
	return []string{
		"etcd", "--data-dir=etcd-data", "--log-level=error",
		"--listen-client-urls=unix://" + etcdSocket, "--advertise-client-urls=unix://" + etcdSocket,
		"--listen-peer-urls=" + member.URL, "--initial-advertise-peer-urls=" + member.URL, "--initial-cluster=" + member.Name + "=" + member.URL,
	}
}

// Set holds the image, variables and volumes of the component's container in a rehearsal. It holds no secret.
type Set struct {
	Container corev1.Container
	Volumes   []corev1.Volume
	// Copies lists the node's paths that are mounted as copies, with the change's files added to them.
	Copies []string
}

// writtenFlags are the flags that name a path which the component writes to. A rehearsal writes elsewhere, or not at all.
var writtenFlags = []string{"audit-log-path", "data-dir", "wal-dir"}

// SetFor returns the Set for a candidate Pod, given the paths of the change's files. No path of the node is writable in the Set.
func SetFor(component v1alpha1.Component, candidate *corev1.Pod, files []string) (Set, error) {
	c, err := staticpod.Container(candidate, string(component))
	if err != nil {
		return Set{}, err
	}
	set := Set{Container: corev1.Container{Image: c.Image, ImagePullPolicy: c.ImagePullPolicy, WorkingDir: c.WorkingDir}}
	for _, v := range staticpod.Env(c) {
		// Literal values may be secret, so they are passed in the Script instead.
		if from := v.ValueFrom.DeepCopy(); from != nil {
			if from.ResourceFieldRef != nil {
				from.ResourceFieldRef.ContainerName = ""
			}
			set.Container.Env = append(set.Container.Env, corev1.EnvVar{Name: v.Name, ValueFrom: from})
		}
	}
	for _, mount := range c.VolumeMounts {
		at := slices.IndexFunc(candidate.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })
		if at < 0 || onlyWritten(c, mount) {
			continue
		}
		volume := candidate.Spec.Volumes[at]
		if volume.HostPath != nil {
			mount.ReadOnly = true
			mount.MountPropagation = nil
			if source := path.Join(volume.HostPath.Path, mount.SubPath); holdsAny(source, files) {
				// The copy is writable, so that the container runtime can create mount points inside it.
				set.Container.VolumeMounts = append(set.Container.VolumeMounts, corev1.VolumeMount{
					Name: Scratch, MountPath: mount.MountPath, SubPath: CopiesDir + source,
				})
				set.Copies = append(set.Copies, source)
				continue
			}
		}
		set.Container.VolumeMounts = append(set.Container.VolumeMounts, mount)
		if !slices.ContainsFunc(set.Volumes, func(v corev1.Volume) bool { return v.Name == volume.Name }) {
			set.Volumes = append(set.Volumes, volume)
		}
	}
	return set, nil
}

func holdsAny(source string, files []string) bool {
	_, ours := staticpod.Within(kubeadm.Dir, source)
	return ours && slices.ContainsFunc(files, func(file string) bool {
		_, holds := staticpod.Within(source, file)
		return holds
	})
}

func onlyWritten(c *corev1.Container, mount corev1.VolumeMount) (written bool) {
	under := func(file string) bool {
		over := staticpod.MountOver(c, file)
		return over != nil && over.MountPath == mount.MountPath
	}
	for _, flag := range staticpod.Flags(c) {
		if slices.ContainsFunc(kubeadm.FilesRead(flag), under) {
			return false
		}
		written = written || slices.Contains(writtenFlags, flag.Name) && under(flag.Value)
	}
	return written
}
