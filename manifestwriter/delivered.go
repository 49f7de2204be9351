package manifestwriter

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// maxFoundBytes bounds what is read of a file that somebody else has put there.
const maxFoundBytes = 4 << 20

// fileChange is one delivered file in a transaction. Before and After are digests, and Before is empty for no file.
type fileChange struct {
	Path   string `json:"path"`
	Before string `json:"before,omitempty"`
	After  string `json:"after"`
	Public bool   `json:"public,omitempty"`
}

func fileChanges(before, after effective.Contents) (changes []fileChange) {
	for _, name := range slices.Sorted(maps.Keys(after)) {
		change := fileChange{Path: name, After: effective.FileDigest(after[name].Data), Public: after[name].Public}
		if found, exists := before[name]; exists {
			change.Before = effective.FileDigest(found.Data)
		}
		changes = append(changes, change)
	}
	return changes
}

func (t *transaction) changedFiles() []fileChange {
	return slices.DeleteFunc(slices.Clone(t.Files), func(f fileChange) bool { return f.Before == f.After })
}

// readFile reads a regular file of the node. A pipe in its place does not block it.
func (h *Host) readFile(name string) ([]byte, error) {
	file, err := h.machine.Disk.OpenFile(h.path(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > maxFoundBytes {
		return nil, errors.Join(fmt.Errorf("%s is there, and is no regular file of at most %d MiB", name, maxFoundBytes>>20), err)
	}
	return io.ReadAll(io.LimitReader(file, maxFoundBytes))
}

// readDelivered fails for a place to which nothing may be written, and with fs.ErrNotExist for one that is free.
// Every link below /etc/kubernetes counts as leading out, since where it leads can change.
func (h *Host) readDelivered(name string) ([]byte, error) {
	if err := effective.ValidateFilePath(name); err != nil {
		return nil, err
	}
	for at := name; at != kubeadm.Dir; at = path.Dir(at) {
		if info, err := h.machine.Disk.Lstat(h.path(at)); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return nil, fmt.Errorf("%s is a symbolic link, and no file is delivered through one: remove it, or choose another path", at)
		}
	}
	return h.readFile(name)
}

// readFiles returns those of the delivered files that exist.
func (h *Host) readFiles(names iter.Seq[string]) (effective.Contents, error) {
	found := effective.Contents{}
	for _, name := range slices.Sorted(names) {
		if data, err := h.readDelivered(name); err == nil {
			found[name] = effective.Content{Data: data}
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return found, nil
}

// InspectFiles returns what may leave the node about the delivered files with those paths.
func (h *Host) InspectFiles(paths []string) plan.Files {
	files := plan.Files{}
	for _, name := range paths {
		if data, err := h.readDelivered(name); err == nil {
			files[name] = plan.File{Digest: effective.FileDigest(data)}
		} else if !errors.Is(err, fs.ErrNotExist) {
			files[name] = plan.File{Problem: err.Error()}
		}
	}
	return files
}

// filesOf returns a transaction's files as they are now.
func (h *Host) filesOf(t *transaction) effective.Contents {
	found := effective.Contents{}
	for _, f := range t.Files {
		if data, err := h.readDelivered(f.Path); err == nil {
			found[f.Path] = effective.Content{Data: data, Public: f.Public}
		}
	}
	return found
}

func (h *Host) installed(f fileChange) bool {
	data, err := h.readDelivered(f.Path)
	return err == nil && effective.FileDigest(data) == f.After
}

func (h *Host) filesInstalled(t *transaction) bool {
	return !slices.ContainsFunc(t.changedFiles(), func(f fileChange) bool { return !h.installed(f) })
}

// stageFiles takes all the space that writing the files and putting them back will need.
func (h *Host) stageFiles(t *transaction, before, after effective.Contents) error {
	for _, f := range t.changedFiles() {
		name := h.path(f.Path)
		if err := h.machine.Disk.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			return writeError(name, err)
		}
		if _, err := h.stage(stagedNew, name, after[f.Path].Data); err != nil {
			return err
		}
		// A link keeps the owner and the mode of a file that somebody else has put there.
		_ = h.machine.Disk.Remove(stagedName(stagedUndo, name))
		if f.Before != "" && h.machine.Disk.Link(name, stagedName(stagedUndo, name)) != nil {
			if _, err := h.stage(stagedUndo, name, before[f.Path].Data); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h *Host) installFiles(files []fileChange) error {
	for _, f := range files {
		if err := h.rename(stagedName(stagedNew, h.path(f.Path)), h.path(f.Path)); err != nil {
			return err
		}
	}
	return nil
}

// undoFiles puts back the files that hold what the transaction wrote. One that somebody has edited since stays.
func (h *Host) undoFiles(t *transaction) error {
	for _, f := range t.changedFiles() {
		if !h.installed(f) {
			continue
		}
		if err := h.undoFile(t, f); err != nil {
			return err
		}
	}
	return nil
}

func (h *Host) undoFile(t *transaction, f fileChange) error {
	name := h.path(f.Path)
	if f.Before == "" {
		return h.machine.Disk.Remove(name)
	}
	if staged, err := h.machine.Disk.ReadFile(stagedName(stagedUndo, name)); err == nil && effective.FileDigest(staged) == f.Before {
		return h.rename(stagedName(stagedUndo, name), name)
	}
	previous, _ := h.revision(t.Component, t.Previous) // its manifest may be a damaged one
	if previous == nil || effective.FileDigest(previous.files[f.Path].Data) != f.Before {
		return errNoWayBack
	}
	return h.writeFile(name, previous.files[f.Path].Data)
}

func (h *Host) sweepFiles(t *transaction) { h.sweepChanges(t.changedFiles()) }

func (h *Host) sweepChanges(files []fileChange) {
	for _, f := range files {
		for _, prefix := range []string{stagedNew, stagedUndo} {
			_ = h.machine.Disk.Remove(stagedName(prefix, h.path(f.Path))) // what stays is private, and read by nobody
		}
	}
}
