package etcdrestore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/encryption"
	etcdmember "kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/etcd"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/staticpods"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

const (
	etcd      = v1alpha1.ComponentEtcd
	apiServer = v1alpha1.ComponentAPIServer
)

// needs is what every node has to take from the backup in order to serve its data. All other settings stay as they are until the
// user accepts the restored specs.
type needs struct {
	Images map[v1alpha1.Component]string `json:"images"`
	// Encryption is nil if the backup's API server had no encryption config.
	Encryption *encryptionConfig `json:"encryption,omitempty"`
}

type encryptionConfig struct {
	Data []byte `json:"data"`
	// Flag and Volume are for an API server that has no encryption config now.
	Flag   string                 `json:"flag"`
	Volume v1alpha1.HostPathMount `json:"volume"`
}

func needsOf(archive *backup.Archive, saved local.Manifests) (*needs, error) {
	found := &needs{Images: archive.Images}
	pod := saved[apiServer].Pod
	file, set := encryption.ConfigPath(pod)
	if !set {
		return found, nil
	}
	c, err := staticpod.Container(pod, string(apiServer))
	if err != nil || archive.Files[file].Data == nil {
		return nil, errors.Join(errors.New("the backup lacks the API server's encryption config"), err)
	}
	found.Encryption = &encryptionConfig{Data: archive.Files[file].Data, Flag: staticpod.FlagValue(c, encryption.Flag)}
	for _, volume := range staticpod.Volumes(pod, c) {
		if volume.Name == staticpod.MountOver(c, found.Encryption.Flag).Name {
			found.Encryption.Volume = volume
		}
	}
	return found, nil
}

func parse(file manifestFile) *local.Manifest { return local.ParseManifest(file.Name, file.Data) }

// member returns the container of the node's etcd member, even while its manifest is removed.
func (r *run) member() (*corev1.Container, error) {
	if r.After == nil {
		return etcdmember.Member(r.node)
	}
	return staticpod.Container(parse(r.After[etcd]).Pod, string(etcd))
}

// planBeforeStopping works out the manifests for both outcomes. It takes the node's lock, so that no writer changes them
// afterwards. saved are the backup's manifests, which only the coordinator has.
func (r *run) planBeforeStopping(ctx context.Context, saved local.Manifests) error {
	if err := r.lock(ctx); err != nil {
		return err
	}
	if r.node.Held() && !r.ByHand {
		return errors.New(local.HeldMessage)
	}
	if !r.ByHand { // On a new machine the kubelet may not be able to start yet.
		if err := awaitKubelet(ctx, r.node); err != nil {
			return err
		}
	}
	current, after, err := planManifests(r.node, r.Needs, saved)
	if err != nil {
		return err
	}
	if r.Needs != nil {
		after[apiServer], r.EncryptionFile, err = withEncryption(r.node, after[apiServer], r.Needs.Encryption)
		if err != nil {
			return err
		}
	}
	// The old data cannot be read without the old encryption config, which may be in no backup.
	if old, err := r.node.ReadFile(r.EncryptionFile); r.EncryptionFile != "" && err == nil {
		if err := r.node.WriteFile(local.StateDir+"/encryption-config.before-restore-"+r.ID, old); err != nil {
			return err
		}
	}
	if dir := kubeadm.EtcdDataDir(after[etcd].Pod); dir != r.DataDir {
		return fmt.Errorf("etcd's data directory has changed from %s to %s since the restore was checked", r.DataDir, dir)
	}
	r.Before = filesOf(current)
	r.After = filesOf(after)
	return nil
}

func filesOf(manifests local.Manifests) map[v1alpha1.Component]manifestFile {
	files := map[v1alpha1.Component]manifestFile{}
	for component, m := range manifests {
		files[component] = manifestFile{m.Name, m.Data}
	}
	return files
}

// planManifests returns the node's manifests, and the manifests that run the backup's versions. wanted and saved may be nil.
func planManifests(n *local.Node, wanted *needs, saved local.Manifests) (current, after local.Manifests, _ error) {
	current, err := n.Scan()
	if err != nil && n.Exists(local.ManifestsDir) {
		return nil, nil, err
	}
	if saved != nil && checkAddress(n, saved) != nil {
		saved = nil // They are another node's.
	}
	after = local.Manifests{}
	for _, component := range v1alpha1.Components() {
		m := current[component]
		switch {
		case m != nil && m.Blocked:
			return nil, nil, m.Problem
		case m != nil && m.Problem == nil && wanted == nil:
			after[component] = m
		case m != nil && m.Problem == nil:
			after[component], err = inVersionOf(n, component, m, wanted.Images[component], saved[component])
			if err != nil {
				return nil, nil, err
			}
		case saved != nil:
			after[component] = saved[component]
		default:
			return nil, nil, fmt.Errorf("%s has no manifest that can be read. Restore it first, with `kubeadm-operator node restore %s`",
				component, component)
		}
		if m != nil {
			after[component] = new(*after[component])
			after[component].Name = m.Name
		}
	}
	return current, after, checkEtcd(after[etcd].Pod)
}

// inVersionOf returns a manifest that runs the version of an image. The flags differ between minor versions, so for another minor
// it has to be a manifest that this node really ran: one of its own backups of the manifest, or else saved, which may be nil.
func inVersionOf(n *local.Node, component v1alpha1.Component, m *local.Manifest, image string, saved *local.Manifest) (*local.Manifest, error) {
	versionOf := func(m *local.Manifest) string { return kubeadm.ImageVersion(staticpod.Image(m.Pod, string(component))) }
	runs, wanted := versionOf(m), kubeadm.ImageVersion(image)
	switch {
	case runs == wanted || runs == "" || wanted == "":
		return m, nil
	case kubeadm.Number(runs).Minor() == kubeadm.Number(wanted).Minor():
		return edit(m, component, func(_ *corev1.Pod, c *corev1.Container) error {
			c.Image = image
			return nil
		})
	case saved != nil:
		return saved, nil
	}
	revisions, err := staticpods.Revisions(n, component)
	if err != nil {
		return nil, err
	}
	for _, revision := range slices.Backward(revisions) {
		data, _ := n.Disk.ReadFile(revision.Path) // A backup that cannot be read has no version.
		if earlier := local.ParseManifest(m.Name, data); versionOf(earlier) == wanted {
			return earlier, nil
		}
	}
	return nil, fmt.Errorf("the backup needs %s %s, but this node runs %s and no longer has a manifest of that version. "+
		"Restore a newer backup, or switch this node off and name it as gone", component, wanted, runs)
}

// withEncryption makes an API server use the backup's encryption config, which is the only one that is known to read the backup's
// data. It returns the file to which that config has to be written, or "".
func withEncryption(n *local.Node, m *local.Manifest, config *encryptionConfig) (_ *local.Manifest, file string, _ error) {
	edited, err := edit(m, apiServer, func(pod *corev1.Pod, c *corev1.Container) error {
		switch file, _ := encryption.ConfigPath(pod); {
		case config == nil:
			staticpod.SetFlag(c, encryption.Flag, nil)
		case file == "":
			staticpod.SetFlag(c, encryption.Flag, []string{config.Flag})
			if staticpod.MountOver(c, config.Flag) == nil {
				return staticpod.SetVolume(pod, c, config.Volume)
			}
		}
		return nil
	})
	if err != nil || config == nil {
		return edited, "", err
	}
	file, _ = encryption.ConfigPath(edited.Pod)
	if data, _ := n.ReadFile(file); bytes.Equal(data, config.Data) {
		return edited, "", nil
	}
	// The file is written after the point of no return, so find out now whether that would work.
	if err := errors.Join(n.MakeDir(path.Dir(file)), n.Stage(file, config.Data, nil), n.Remove(local.StagedNew(file))); err != nil {
		return nil, "", fmt.Errorf("the backup's encryption config cannot be written to %s: %w", file, err)
	}
	return edited, file, nil
}

func edit(m *local.Manifest, component v1alpha1.Component, change func(*corev1.Pod, *corev1.Container) error) (*local.Manifest, error) {
	pod := m.Pod.DeepCopy()
	c, err := staticpod.Container(pod, string(component))
	if err != nil {
		return nil, err
	}
	if err := change(pod, c); err != nil {
		return nil, err
	}
	return m.Edited(pod)
}

// checkEtcd refuses the few setups of etcd that a restore cannot handle.
func checkEtcd(pod *corev1.Pod) error {
	c, err := staticpod.Container(pod, string(etcd))
	if err != nil {
		return err
	}
	const unsupported = "a restore does not work for an etcd that "
	switch {
	case kubeadm.EtcdDataDir(pod) == "":
		return errors.New(unsupported + "has no --data-dir in a directory of the node")
	case staticpod.FlagValue(c, "wal-dir") != "":
		return errors.New(unsupported + "keeps its log in a separate --wal-dir")
	case !strings.HasPrefix(staticpod.FlagValue(c, "listen-peer-urls"), "https://"):
		return errors.New(unsupported + "has no https address in --listen-peer-urls")
	case pod.Spec.SecurityContext != nil && isSetAndNotRoot(pod.Spec.SecurityContext.RunAsUser),
		c.SecurityContext != nil && isSetAndNotRoot(c.SecurityContext.RunAsUser):
		return errors.New(unsupported + "does not run as root, because the restored files would belong to root")
	}
	return nil
}

func isSetAndNotRoot(user *int64) bool { return user != nil && *user != 0 }
