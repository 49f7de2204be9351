package local

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"slices"
	"syscall"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// MaxFileBytes is the most that the writer reads from a file that somebody else has put on the node.
const MaxFileBytes = 4 << 20

// ReadFile reads a regular file of at most MaxFileBytes. It does not block if the path is a named pipe.
func (n *Node) ReadFile(name string) ([]byte, error) {
	file, err := n.Disk.OpenFile(n.Path(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > MaxFileBytes {
		return nil, errors.Join(fmt.Errorf("%s exists, but it is not a regular file or it is larger than %d MiB", name, MaxFileBytes>>20), err)
	}
	return io.ReadAll(io.LimitReader(file, MaxFileBytes))
}

// Unreadable is the Digest of a file that belongs to another user. A Job lacks the capability to read such a file.
const Unreadable = "not readable"

// Digest returns the effective.FileDigest of a file of any size, or "" if there is no such file. For a directory, a pipe or
// another special file, it returns a text that cannot equal any digest.
func (n *Node) Digest(name string) (string, error) {
	info, err := n.Disk.Stat(n.Path(name))
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return "", nil
	case errors.Is(err, fs.ErrPermission):
		return Unreadable, nil
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "not a regular file", nil
	}
	data, err := n.Disk.ReadFile(n.Path(name))
	if errors.Is(err, fs.ErrPermission) {
		return Unreadable, nil
	}
	if err != nil {
		return "", err
	}
	return effective.FileDigest(data), nil
}

// DatabaseFile is the path of etcd's database within its data directory.
const DatabaseFile = "member/snap/db"

// DatabaseBytes returns the size of the database file of the etcd member that a Pod describes, or 0 if it cannot be seen.
func (n *Node) DatabaseBytes(member *corev1.Pod) int64 {
	dir := kubeadm.EtcdDataDir(member)
	info, err := n.Disk.Stat(n.Path(dir, DatabaseFile))
	if dir == "" || err != nil {
		return 0
	}
	return info.Size()
}

// IsLink reports whether a path is a symbolic link.
func (n *Node) IsLink(name string) bool {
	info, err := n.Disk.Lstat(n.Path(name))
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

// ReadDelivered reads a file at a path to which the operator delivers files. It returns an error if the operator may not write to
// the path, and fs.ErrNotExist if the path is allowed but has no file yet. It refuses every symbolic link below kubeadm's
// directory, because a link's target can change.
func (n *Node) ReadDelivered(name string) ([]byte, error) {
	if err := effective.ValidateFilePath(name); err != nil {
		return nil, err
	}
	for at := name; at != kubeadm.Dir; at = path.Dir(at) {
		if n.IsLink(at) {
			return nil, fmt.Errorf("%s is a symbolic link, and the operator does not deliver files through links. "+
				"Remove the link, or choose another path", at)
		}
	}
	return n.ReadFile(name)
}

// ReadAllDelivered reads the named delivered files, and skips those that do not exist.
func (n *Node) ReadAllDelivered(names iter.Seq[string]) (effective.Contents, error) {
	found := effective.Contents{}
	for _, name := range slices.Sorted(names) {
		if data, err := n.ReadDelivered(name); err == nil {
			found[name] = effective.Content{Data: data}
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return found, nil
}

// Lacks reports whether a container is certain not to find a file that one of its flags names. Only kubeadm's directory is
// looked at, because a pod of the operator sees no other.
func (n *Node) Lacks(pod *corev1.Pod, c *corev1.Container, file string) bool {
	onHost := staticpod.OnHost(pod, c, file)
	_, visible := staticpod.Within(kubeadm.Dir, onHost)
	return staticpod.MountOver(c, file) == nil || visible && !n.Exists(onHost)
}
