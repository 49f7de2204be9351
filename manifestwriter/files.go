package manifestwriter

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
)

// Content is prepared in a dot file beside its place, which the kubelet passes over, and renamed from there.
const (
	stagedPrefix = ".kubeadm-operator."
	stagedNew    = stagedPrefix + "new."
	// stagedUndo is the manifest to go back to. It is written before the change, so a rollback needs no free space.
	stagedUndo = stagedPrefix + "undo."
)

var errOvertaken = errors.New("somebody else changed the manifest meanwhile, and their version was left in place")

// writeFile replaces a file in one step that survives a power cut.
func (h *Host) writeFile(name string, data []byte) error {
	staged, err := h.stage(stagedNew, name, data)
	if err != nil {
		return err
	}
	return h.rename(staged, name)
}

// writeManifest is writeFile for a file that other people edit too.
func (h *Host) writeManifest(over *manifestFile, data []byte) error {
	staged, err := h.stage(stagedNew, h.path(manifestsDir, over.name), data)
	if err != nil {
		return err
	}
	return h.install(staged, over)
}

// install renames a staged file over a manifest, unless that was edited after it was read. Nobody else takes our lock,
// and on a busy disk the writes since then can have taken seconds.
func (h *Host) install(staged string, over *manifestFile) error {
	current := h.manifest(over.name)
	if current.unreadable {
		return current.problem
	}
	if !bytes.Equal(current.data, over.data) {
		return errOvertaken
	}
	return h.rename(staged, h.path(manifestsDir, over.name))
}

// holds reports whether a file has that effective.FileDigest.
func (h *Host) holds(name, digest string) bool {
	data, err := h.machine.Disk.ReadFile(name)
	return err == nil && effective.FileDigest(data) == digest
}

func stagedName(prefix, name string) string {
	return filepath.Join(filepath.Dir(name), prefix+filepath.Base(name))
}

func (h *Host) stage(prefix, name string, data []byte) (staged string, err error) {
	staged = stagedName(prefix, name)
	_ = h.machine.Disk.Remove(staged) // left by a writer that was killed
	file, err := h.machine.Disk.OpenFile(staged, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return "", writeError(name, err)
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		_ = h.machine.Disk.Remove(staged)
		return "", writeError(name, err)
	}
	return staged, nil
}

// rename fails only if nothing was renamed. Whoever is told that a write failed relies on that.
func (h *Host) rename(from, to string) error {
	if err := h.machine.Disk.Rename(from, to); err != nil {
		return writeError(to, err)
	}
	h.syncDir(filepath.Dir(to))
	return nil
}

func (h *Host) syncDir(name string) {
	if dir, err := h.machine.Disk.OpenFile(name, os.O_RDONLY, 0); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}

func writeError(name string, err error) error {
	if cause := (*fs.PathError)(nil); errors.As(err, &cause) {
		err = cause.Err
	}
	return fmt.Errorf("write %s: %w", filepath.Base(name), err)
}

// sweep removes what a transaction has put beside the manifests. What stays does no harm, and the next writer tries again.
func (h *Host) sweep() {
	entries, _ := h.machine.Disk.ReadDir(h.path(manifestsDir))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), stagedPrefix) || entry.Name() == guardFile || entry.Name() == standInFile {
			_ = h.machine.Disk.Remove(h.path(manifestsDir, entry.Name()))
		}
	}
}

func (h *Host) removeManifest(name string) error {
	if err := h.machine.Disk.Remove(h.path(manifestsDir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return writeError(name, err)
	}
	h.syncDir(h.path(manifestsDir))
	return nil
}
