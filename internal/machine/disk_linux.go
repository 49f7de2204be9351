package machine

import (
	"io/fs"
	"os"
	"syscall"
)

type realDisk struct{}

func (realDisk) OpenFile(name string, flag int, mode fs.FileMode) (File, error) {
	file, err := os.OpenFile(name, flag, mode)
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (realDisk) ReadFile(name string) ([]byte, error)         { return os.ReadFile(name) }
func (realDisk) ReadDir(name string) ([]fs.DirEntry, error)   { return os.ReadDir(name) }
func (realDisk) Stat(name string) (fs.FileInfo, error)        { return os.Stat(name) }
func (realDisk) Lstat(name string) (fs.FileInfo, error)       { return os.Lstat(name) }
func (realDisk) Readlink(name string) (string, error)         { return os.Readlink(name) }
func (realDisk) MkdirAll(name string, mode fs.FileMode) error { return os.MkdirAll(name, mode) }
func (realDisk) Rename(from, to string) error                 { return os.Rename(from, to) }
func (realDisk) Link(existing, name string) error             { return os.Link(existing, name) }
func (realDisk) Symlink(target, name string) error            { return os.Symlink(target, name) }
func (realDisk) Remove(name string) error                     { return os.Remove(name) }
func (realDisk) RemoveAll(name string) error                  { return os.RemoveAll(name) }
func (realDisk) Chmod(name string, mode fs.FileMode) error    { return os.Chmod(name, mode) }
func (realDisk) Chown(name string, uid, gid int) error        { return os.Chown(name, uid, gid) }

func (realDisk) Space(name string) (free, total int64, err error) {
	var stat syscall.Statfs_t
	err = syscall.Statfs(name, &stat)
	block := uint64(stat.Bsize)
	return int64(stat.Bavail * block), int64(stat.Blocks * block), err
}

func (realDisk) TryLock(name string) (unlock func(), err error) {
	// Without write access, an inspection can test a lock through its read-only mount.
	file, err := os.OpenFile(name, os.O_CREATE|os.O_RDONLY, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = file.Close()
		return nil, &fs.PathError{Op: "lock", Path: name, Err: err}
	}
	return func() { _ = file.Close() }, nil
}
