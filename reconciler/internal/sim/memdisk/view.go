package memdisk

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
)

// Access is what a call does to the disk.
type Access int

// The kinds of access.
const (
	Read Access = iota
	Write
	// Replace is a rename onto the path, or its removal.
	Replace
	Sync
)

// Mount shows a directory of a disk at a path in a container.
type Mount struct {
	At       string
	Disk     *Disk
	Source   string
	ReadOnly bool
}

// View is the files that one container sees. It is a machine.Disk that has no symbolic links.
type View struct {
	// The first of Mounts is the container's root. If several mounts contain a path, the last one is used.
	Mounts []Mount
	// Before is called before every access, with the path on its disk.
	Before func(access Access, path string)

	locks []*inode
}

// place is a path in the container, resolved.
type place struct {
	view     *View
	disk     *Disk
	name     string
	path     string
	readOnly bool
}

func (v *View) resolve(name string) place {
	name = path.Clean(name)
	for _, m := range slices.Backward(v.Mounts[1:]) {
		if rest, found := strings.CutPrefix(name, m.At); found && (rest == "" || rest[0] == '/') {
			return place{v, m.Disk, name, m.Source + rest, m.ReadOnly}
		}
	}
	return place{v, v.Mounts[0].Disk, name, name, v.Mounts[0].ReadOnly}
}

func (p place) fail(cause syscall.Errno) error {
	return &fs.PathError{Op: "access", Path: p.name, Err: cause}
}

func (p place) prepare(access Access) error {
	p.view.Before(access, p.path)
	if access != Read && p.readOnly {
		return p.fail(syscall.EROFS)
	}
	return nil
}

// existing returns the inode at the place.
func (p place) existing(access Access) (*inode, error) {
	err := p.prepare(access)
	n := p.disk.find(p.path)
	if n == nil {
		return nil, p.fail(syscall.ENOENT)
	}
	return n, err
}

// set stores the inode at the place. If n is nil, it removes whatever is there.
func (p place) set(access Access, n *inode) error {
	if err := p.prepare(access); err != nil {
		return err
	}
	parent := p.disk.find(path.Dir(p.path))
	if parent == nil || !parent.mode.IsDir() {
		return p.fail(syscall.ENOENT)
	}
	p.disk.setEntry(parent, path.Base(p.path), n)
	return nil
}

func (v *View) OpenFile(name string, flag int, mode fs.FileMode) (machine.File, error) {
	p := v.resolve(name)
	n, err := p.existing(Read)
	switch {
	case n != nil && flag&os.O_EXCL != 0:
		err = p.fail(syscall.EEXIST)
	case n == nil && flag&os.O_CREATE != 0:
		n = p.disk.newInode(mode)
		err = p.set(Write, n)
	case n != nil && flag&os.O_TRUNC != 0:
		if err = p.prepare(Write); err == nil {
			n.data = nil
			p.disk.touch(n)
		}
	}
	if err != nil {
		return nil, err
	}
	return &file{place: p, inode: n}, nil
}

func (v *View) ReadFile(name string) ([]byte, error) {
	n, err := v.resolve(name).existing(Read)
	if err != nil {
		return nil, err
	}
	return bytes.Clone(n.data), nil
}

func (v *View) ReadDir(name string) (entries []fs.DirEntry, _ error) {
	n, err := v.resolve(name).existing(Read)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(n.entries)) {
		entries = append(entries, fs.FileInfoToDirEntry(info{name, n.entries[name]}))
	}
	return entries, nil
}

func (v *View) Stat(name string) (fs.FileInfo, error) {
	n, err := v.resolve(name).existing(Read)
	if err != nil {
		return nil, err
	}
	return info{path.Base(name), n}, nil
}

func (v *View) Lstat(name string) (fs.FileInfo, error) { return v.Stat(name) }

func (v *View) Readlink(name string) (string, error) { return "", v.resolve(name).fail(syscall.EINVAL) }

func (v *View) Symlink(_, name string) error { return v.resolve(name).fail(syscall.EPERM) }

func (v *View) MkdirAll(name string, mode fs.FileMode) error {
	p := v.resolve(name)
	if _, err := p.existing(Read); err == nil {
		return nil
	}
	if err := v.MkdirAll(path.Dir(name), mode); err != nil {
		return err
	}
	if p.disk.Full {
		return p.fail(syscall.ENOSPC)
	}
	return p.set(Write, p.disk.newInode(fs.ModeDir|mode))
}

func (v *View) Rename(from, to string) error {
	source := v.resolve(from)
	n, err := source.existing(Read)
	if err != nil {
		return err
	}
	target, disk := v.resolve(to), source.disk
	if existing := target.disk.find(target.path); existing != nil && len(existing.entries) > 0 {
		return target.fail(syscall.ENOTEMPTY)
	}
	if err := target.set(Replace, n); err != nil {
		return err
	}
	parent := disk.find(path.Dir(source.path))
	disk.setEntry(parent, path.Base(source.path), nil)
	if n.mode.IsDir() {
		disk.moves = append(disk.moves, move{n, parent, disk.find(path.Dir(target.path)), path.Base(source.path), path.Base(target.path)})
	}
	return nil
}

func (v *View) Link(existing, name string) error {
	n, err := v.resolve(existing).existing(Read)
	if err != nil {
		return err
	}
	p := v.resolve(name)
	if p.disk.find(p.path) != nil {
		return p.fail(syscall.EEXIST)
	}
	return p.set(Write, n)
}

func (v *View) Remove(name string) error {
	p := v.resolve(name)
	n, err := p.existing(Read)
	if err != nil {
		return err
	}
	if len(n.entries) > 0 {
		return p.fail(syscall.ENOTEMPTY)
	}
	return p.set(Replace, nil)
}

func (v *View) RemoveAll(name string) error {
	p := v.resolve(name)
	if n, _ := p.existing(Read); n == nil {
		return nil
	}
	return p.set(Replace, nil)
}

func (v *View) Chmod(name string, mode fs.FileMode) error {
	n, err := v.resolve(name).existing(Write)
	if err == nil {
		n.mode = n.mode.Type() | mode
	}
	return err
}

func (v *View) Chown(name string, uid, gid int) error {
	n, err := v.resolve(name).existing(Write)
	if err == nil {
		n.uid = uid
		n.gid = gid
	}
	return err
}

func (v *View) Space(name string) (free, total int64, _ error) {
	const size = 100 << 30
	if v.resolve(name).disk.Full {
		return 0, size, nil
	}
	return size / 2, size, nil
}

func (v *View) TryLock(name string) (unlock func(), _ error) {
	opened, err := v.OpenFile(name, os.O_RDONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		opened, err = v.OpenFile(name, os.O_CREATE|os.O_RDWR, 0o600)
	}
	if err != nil {
		return nil, err
	}
	n := opened.(*file).inode
	if n.locked {
		return nil, syscall.EWOULDBLOCK
	}
	n.locked = true
	v.locks = append(v.locks, n)
	return func() {
		if at := slices.Index(v.locks, n); at >= 0 {
			n.locked = false
			v.locks = slices.Delete(v.locks, at, at+1)
		}
	}, nil
}

// Unlock releases the container's file locks, as the kernel does when a container ends.
func (v *View) Unlock() {
	for _, n := range v.locks {
		n.locked = false
	}
	v.locks = nil
}
