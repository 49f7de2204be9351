package manifestwriter

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/rehearsal"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// SetUpRehearsal makes the checks that Apply would, fills the scratch folder dir with the copies that a rehearsal of
// the request mounts, and returns its script. It writes nothing on the node.
func (h *Host) SetUpRehearsal(request plan.Request, dir string) (*rehearsal.Script, error) {
	component := request.Target.Component
	script := &rehearsal.Script{Version: format.RehearsalScript.Version(), ID: request.ID, Component: component, Rehearsal: ptr.Deref(request.Rehearsal, plan.Rehearsal{})}
	c, result := h.prepare(request)
	if script.Result = result; result != nil {
		if result.Outcome == v1alpha1.OutcomeUnchanged {
			result.Outcome = plan.Passed
		}
		return script, nil
	}
	set, err := rehearsal.SetFor(component, c.next.pod, slices.Sorted(maps.Keys(c.next.files)))
	if err != nil {
		return nil, err
	}
	script.Before, _ = staticpod.Container(c.current.pod, string(component)) // prepare has rendered both
	script.After, _ = staticpod.Container(c.next.pod, string(component))
	script.Secrets = append(staticpod.Secrets(c.next.pod), c.next.files.Secrets()...)
	if len(c.next.pod.Spec.InitContainers)+len(c.next.pod.Spec.Containers) > 1 &&
		slices.ContainsFunc(set.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil }) {
		script.FlagsOnly = cmp.Or(script.FlagsOnly, "it shares a volume with a container that a rehearsal does not run")
	}
	copies := filepath.Join(dir, rehearsal.CopiesDir)
	if err := h.machine.Disk.RemoveAll(copies); err != nil {
		return nil, err
	}
	for _, source := range set.Copies {
		missed, err := h.copyTree(source, copies)
		if err != nil {
			return nil, err
		}
		if missed != "" {
			script.FlagsOnly = cmp.Or(script.FlagsOnly, missed+", beside a delivered file, cannot be copied")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.next.files)) {
		if err := h.writeCopy(filepath.Join(copies, name), c.next.files[name].Data); err != nil {
			return nil, err
		}
	}
	return script, nil
}

// copyTree copies a path of the node to the same path under root. It names an entry that it had to leave out, if any.
func (h *Host) copyTree(source, root string) (missed string, err error) {
	left := 8 * maxFoundBytes // the copies are in memory
	err = h.walk(h.path(source), func(found string, entry fs.FileInfo, err error) error {
		name := source + strings.TrimPrefix(found, h.path(source))
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			missed = name
		case entry.IsDir() && (name == stateDir || name == kubeadmTmpDir):
			return fs.SkipDir
		case entry.IsDir():
			return h.machine.Disk.MkdirAll(filepath.Join(root, name), 0o700)
		case entry.Mode()&fs.ModeSymlink != 0:
			target, err := h.machine.Disk.Readlink(found)
			if err == nil {
				err = h.machine.Disk.Symlink(target, filepath.Join(root, name))
			}
			if !errors.Is(err, fs.ErrExist) { // two mounts may overlap
				return err
			}
		default:
			if data, err := h.readFile(name); err == nil && len(data) <= left {
				left -= len(data)
				return h.writeCopy(filepath.Join(root, name), data)
			}
			missed = name
		}
		return nil
	})
	return missed, err
}

func (h *Host) writeCopy(name string, data []byte) error {
	if err := h.machine.Disk.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := h.machine.Disk.OpenFile(name, os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// walk is filepath.Walk on the machine's disk.
func (h *Host) walk(name string, visit filepath.WalkFunc) error {
	info, err := h.machine.Disk.Lstat(name)
	if err != nil || !info.IsDir() {
		return visit(name, info, err)
	}
	if err := visit(name, info, nil); errors.Is(err, fs.SkipDir) {
		return nil
	} else if err != nil {
		return err
	}
	entries, err := h.machine.Disk.ReadDir(name)
	if err != nil {
		return visit(name, info, err)
	}
	for _, entry := range entries {
		if err := h.walk(filepath.Join(name, entry.Name()), visit); err != nil {
			return err
		}
	}
	return nil
}
