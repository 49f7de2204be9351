package local

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// WriteLarge creates or overwrites a private file with what fill writes, and syncs its content. Unlike WriteFile, it does not
// replace the file in one step, so write to a temporary name and then call Rename.
func (n *Node) WriteLarge(name string, fill func(io.WriteSeeker) error) error {
	file, err := n.Disk.OpenFile(n.Path(name), os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return writeError(name, err)
	}
	if err = fill(file); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// ReadLarge calls use with the open file and its size.
func (n *Node) ReadLarge(name string, use func(file io.Reader, size int64) error) error {
	file, err := n.Disk.OpenFile(n.Path(name), os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return use(file, info.Size())
}

// Exists reports whether there is a file, a directory or a link at a path. If that cannot be found out, the answer is yes.
func (n *Node) Exists(name string) bool {
	_, err := n.Disk.Lstat(n.Path(name))
	return !errors.Is(err, os.ErrNotExist)
}

// CheckRoom returns an error unless the disk that holds dir has room for what, which needs size bytes. A tenth of the disk has
// to stay free, because by default the kubelet evicts pods below that, and etcd may share the disk.
func (n *Node) CheckRoom(dir string, size int64, what string) error {
	free, total, err := n.Disk.Space(n.Path(dir))
	if err != nil {
		return fmt.Errorf("find the free space in %s: %w", dir, err)
	}
	if free-size < total/10 {
		return fmt.Errorf("%s needs %d MiB, which would leave less than a tenth of the disk free. "+
			"The disk that holds %s has %d of %d MiB free. Free some space, and try again", what, size>>20, dir, free>>20, total>>20)
	}
	return nil
}
