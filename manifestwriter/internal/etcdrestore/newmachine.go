package etcdrestore

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// checkAddress returns an error unless this machine has the address for which a backup's manifests and certificates were made.
func checkAddress(n *local.Node, saved local.Manifests) error {
	member, err := staticpod.Container(saved[etcd].Pod, string(etcd))
	if err != nil {
		return err
	}
	own := plan.PeerOf(member)
	address, err := url.Parse(own.URL)
	if err != nil {
		return err
	}
	if !instance.IsLocal(n.Network, address.Hostname()) {
		return fmt.Errorf("the backup's manifests and certificates are for node %s with the address %s, and this machine does not "+
			"have that address. Give it that address and that name first", own.Name, address.Hostname())
	}
	return nil
}

// installMissingFiles gives a new machine the backup's files. It overwrites nothing. The control plane's manifests are left out,
// because nothing may start until the data is in place.
func installMissingFiles(n *local.Node, archive *backup.Archive) error {
	manifests := slices.Collect(maps.Values(archive.Manifests))
	errs := []error{n.MakeDir(local.ManifestsDir)}
	for _, name := range slices.Sorted(maps.Keys(archive.Files)) {
		if !n.Exists(name) && !slices.Contains(manifests, name) {
			file := archive.Files[name]
			errs = append(errs, n.Disk.MkdirAll(n.Path(path.Dir(name)), 0o755), n.WriteFile(name, file.Data), n.Disk.Chmod(n.Path(name), file.Mode))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(archive.Links)) {
		if !n.Exists(name) {
			errs = append(errs, n.Disk.MkdirAll(n.Path(path.Dir(name)), 0o755), n.Disk.Symlink(archive.Links[name], n.Path(name)))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("the backup's files cannot be written: %w", err)
	}
	return nil
}
