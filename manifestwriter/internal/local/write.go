package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// StagedPrefix begins the name of every file that the writer prepares. The kubelet ignores such dot files.
const StagedPrefix = ".kubeadm-operator."

// StagedNew returns where the next content of a file is prepared.
func StagedNew(name string) string {
	return path.Join(path.Dir(name), StagedPrefix+"new."+path.Base(name))
}

// StagedUndo returns where the earlier content of a file is kept during a change, so that a rollback needs no free space.
func StagedUndo(name string) string {
	return path.Join(path.Dir(name), StagedPrefix+"undo."+path.Base(name))
}

// WriteFile replaces a file in one step. Only its owner can read the new file.
func (n *Node) WriteFile(name string, data []byte) error {
	if err := n.Stage(name, data, nil); err != nil {
		return err
	}
	return n.Rename(StagedNew(name), name)
}

// Stage writes data to StagedNew(name). The file gets the owner and the mode of like, or is private if like is nil.
// Stage syncs the file's content, but not its directory.
func (n *Node) Stage(name string, data []byte, like fs.FileInfo) error {
	staged := n.Path(StagedNew(name))
	_ = n.Disk.Remove(staged) // A writer that was killed may have left it.
	file, err := n.Disk.OpenFile(staged, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return writeError(name, err)
	}
	_, err = file.Write(data)
	if err == nil && like != nil {
		owner := like.Sys().(*syscall.Stat_t)
		err = errors.Join(n.Disk.Chmod(staged, like.Mode().Perm()), n.Disk.Chown(staged, int(owner.Uid), int(owner.Gid)))
	}
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		_ = n.Disk.Remove(staged)
		return writeError(name, err)
	}
	return nil
}

// Rename returns an error only if the file was not renamed, so a caller that gets one can report that nothing was written.
func (n *Node) Rename(from, to string) error {
	if err := n.Disk.Rename(n.Path(from), n.Path(to)); err != nil {
		return writeError(to, err)
	}
	n.Sync(path.Dir(to))
	return nil
}

// Remove deletes a file, if it exists. It syncs either way, because a writer may have been killed just after it deleted the file.
func (n *Node) Remove(name string) error {
	if err := n.Disk.Remove(n.Path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return writeError(name, err)
	}
	n.Sync(path.Dir(name))
	return nil
}

// RemoveAll deletes a directory with all that is in it, if it exists.
func (n *Node) RemoveAll(dir string) error {
	defer n.Sync(path.Dir(dir))
	return n.Disk.RemoveAll(n.Path(dir))
}

// MakeDir creates a private directory below kubeadm's directory, with its parents. It also syncs the directories that already
// exist, because a writer may have been killed just after it created them.
func (n *Node) MakeDir(dir string) error {
	if err := n.Disk.MkdirAll(n.Path(dir), 0o700); err != nil {
		return writeError(dir, err)
	}
	for at := dir; strings.HasPrefix(at, kubeadm.Dir+"/"); at = path.Dir(at) {
		n.Sync(path.Dir(at))
	}
	return nil
}

// Sync makes the content of a file, or the names in a directory, survive a power cut. A failure is only logged, because the write
// has already taken effect, and a rollback must not stop halfway because a sync failed.
func (n *Node) Sync(name string) {
	file, err := n.Disk.OpenFile(n.Path(name), os.O_RDONLY, 0)
	if err == nil {
		err = errors.Join(file.Sync(), file.Close())
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		n.Say("could not sync %s to disk, so a power cut could undo the last change to it: %v", name, err)
	}
}

// WriteScratch writes a file that is not part of the node and need not survive a power cut. file is a path on the disk.
func (n *Node) WriteScratch(file string, data []byte) error {
	if err := n.Disk.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	opened, err := n.Disk.OpenFile(file, os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = opened.Write(data)
	return errors.Join(err, opened.Close())
}

// BackupPath returns where a backup directory has its copy of a file from kubeadm's directory.
func BackupPath(backupDir, name string) string {
	rest, _ := staticpod.Within(kubeadm.Dir, name)
	return path.Join(backupDir, "files", rest)
}

// WriteBackup stores data at BackupPath.
func (n *Node) WriteBackup(backupDir, name string, data []byte) error {
	backup := BackupPath(backupDir, name)
	if err := n.MakeDir(path.Dir(backup)); err != nil {
		return err
	}
	return n.WriteFile(backup, data)
}

func writeError(name string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("write %s: %w", path.Base(name), err)
}

// CheckReplaceable returns an error if a Job could not replace a file and keep its owner. A writer can write to the directory
// whatever its owner and mode, but it lacks the capability to change a file's owner.
func (n *Node) CheckReplaceable(name string) error {
	file, err := n.Disk.Lstat(n.Path(name))
	if err != nil {
		return nil //nolint:nilerr // There is no file to replace.
	}
	owner := file.Sys().(*syscall.Stat_t)
	switch {
	case !file.Mode().IsRegular():
		return linkError(path.Base(name))
	case owner.Uid != 0 && int(owner.Uid) != os.Geteuid(), owner.Gid != 0 && int(owner.Gid) != os.Getegid():
		return fmt.Errorf("%s belongs to %d:%d, and the operator cannot create a file with that owner. Run `chown root:root` on the file",
			path.Base(name), owner.Uid, owner.Gid)
	}
	return nil
}

func linkError(name string) error {
	return fmt.Errorf("%s is a symbolic link, and a write would destroy the link. Replace the link with the file that it points to", name)
}
