package memdisk

import (
	"io"
	"io/fs"
	"path"
	"slices"
	"syscall"
	"time"
)

// file is an open file or directory.
type file struct {
	place  place
	inode  *inode
	offset int
}

func (f *file) Read(into []byte) (int, error) {
	if f.offset >= len(f.inode.data) {
		return 0, io.EOF
	}
	count := copy(into, f.inode.data[f.offset:])
	f.offset += count
	return count, nil
}

// Seek refuses to go past the end, because the disk has no sparse files.
func (f *file) Seek(offset int64, whence int) (int64, error) {
	offset += int64(map[int]int{io.SeekCurrent: f.offset, io.SeekEnd: len(f.inode.data)}[whence])
	if offset < 0 || offset > int64(len(f.inode.data)) {
		return 0, f.place.fail(syscall.EINVAL)
	}
	f.offset = int(offset)
	return offset, nil
}

func (f *file) Write(data []byte) (int, error) {
	if err := f.place.prepare(Write); err != nil {
		return 0, err
	}
	var err error
	if f.place.disk.Full {
		data = data[:len(data)/2]
		err = f.place.fail(syscall.ENOSPC)
	}
	old := f.inode.data
	f.inode.data = slices.Concat(old[:min(len(old), f.offset)], data, old[min(len(old), f.offset+len(data)):])
	f.offset += len(data)
	f.place.disk.touch(f.inode)
	return len(data), err
}

func (f *file) Sync() error {
	f.place.view.Before(Sync, f.place.path)
	f.place.disk.syncInode(f.inode)
	return nil
}

func (f *file) Close() error { return nil }

func (f *file) Stat() (fs.FileInfo, error) { return info{path.Base(f.place.path), f.inode}, nil }

type info struct {
	name  string
	inode *inode
}

func (i info) Name() string       { return i.name }
func (i info) Size() int64        { return int64(len(i.inode.data)) }
func (i info) Mode() fs.FileMode  { return i.inode.mode }
func (i info) ModTime() time.Time { return i.inode.modified }
func (i info) IsDir() bool        { return i.inode.mode.IsDir() }
func (i info) Sys() any           { return &syscall.Stat_t{Uid: uint32(i.inode.uid), Gid: uint32(i.inode.gid)} }
