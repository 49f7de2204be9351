package backups

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/encryption"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/staticpods"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
)

// kubeletFiles are what a kubelet on a new machine needs in order to start.
var kubeletFiles = []string{kubelet.ConfigFile, kubelet.FlagsFile, kubelet.InstanceFile, kubelet.CertificatesDir}

// collector adds a node's files to an archive.
type collector struct {
	node    *local.Node
	archive *backup.Archive
	room    int
}

// collectFiles adds the files that are needed to rebuild the control plane. The rest of kubeadm's directory comes last, so that
// only it is left out if the room runs out.
func collectFiles(n *local.Node, manifests local.Manifests, archive *backup.Archive) error {
	archive.Files = map[string]backup.File{}
	archive.Links = map[string]string{}
	c := &collector{node: n, archive: archive, room: backup.MaxFilesBytes}
	pods := manifests.Pods()
	for _, name := range slices.Concat(slices.Sorted(maps.Values(archive.Manifests)), kubeadm.HostFilesRead(pods), []string{local.ManifestsDir}) {
		c.add(name, true)
	}
	c.add(kubeadm.CertificatesDir(pods), true)
	for _, name := range append(slices.Clone(kubeletFiles), kubeadm.Dir) {
		c.add(name, false)
	}
	c.dropLinksInTheWay()
	if file, set := encryption.ConfigPath(pods[v1alpha1.ComponentAPIServer]); set && archive.Files[file].Data == nil {
		return fmt.Errorf("the API server's encryption config %q cannot be read on the node, and without it nobody could read "+
			"the Secrets in a backup. Put the file under %s", file, kubeadm.Dir)
	}
	slices.Sort(archive.LeftOut)
	archive.LeftOut = slices.Compact(archive.LeftOut)
	return nil
}

// add adds a file, a link, or a directory with all that is in it. If follow is true, it adds what a link points to.
func (c *collector) add(name string, follow bool) {
	_, known := c.archive.Files[name]
	if known || isTemporary(name) {
		return
	}
	stat := c.node.Disk.Lstat
	if follow {
		stat = c.node.Disk.Stat
	}
	info, err := stat(c.node.Path(name))
	switch {
	case errors.Is(err, fs.ErrNotExist) && !follow:
		return
	case err != nil:
	case info.IsDir():
		err = c.addDirectory(name)
	case info.Mode()&fs.ModeSymlink != 0:
		c.archive.Links[name], err = c.node.Disk.Readlink(c.node.Path(name))
	case info.Mode().IsRegular():
		err = c.addFile(name, info)
	}
	if err != nil {
		c.node.Say("%s is left out of the backup: %v", name, err)
		c.archive.LeftOut = append(c.archive.LeftOut, name)
	}
}

func (c *collector) addDirectory(dir string) error {
	entries, err := c.node.Disk.ReadDir(c.node.Path(dir))
	for _, entry := range entries {
		c.add(path.Join(dir, entry.Name()), false)
	}
	return err
}

func (c *collector) addFile(name string, info fs.FileInfo) error {
	if strings.ContainsAny(name, "\\\r\n") {
		return errors.New("sha256sum could not check a file with that name")
	}
	if info.Size() > int64(c.room) {
		return fmt.Errorf("the files of a backup may have %d MiB in total", backup.MaxFilesBytes>>20)
	}
	data, err := c.node.ReadFile(name)
	if err == nil {
		c.room -= len(data)
		c.archive.Files[name] = backup.File{Data: data, Mode: info.Mode()}
	}
	return err
}

// dropLinksInTheWay drops each link that was also followed. The archive then has a real directory in its place.
func (c *collector) dropLinksInTheWay() {
	for name := range c.archive.Files {
		for dir := name; dir != "/"; dir = path.Dir(dir) {
			delete(c.archive.Links, dir)
		}
	}
}

func isTemporary(name string) bool {
	return name == local.StateDir || name == local.KubeadmTmpDir || strings.HasPrefix(path.Base(name), local.StagedPrefix) ||
		staticpods.IsOwnPod(name)
}
