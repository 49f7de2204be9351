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
	set, err := rehearsal.SetFor(component, c.next.pod, slices.Collect(maps.Keys(c.next.files)))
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
	if err := os.RemoveAll(copies); err != nil {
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
	for name, content := range c.next.files {
		if err := writeCopy(filepath.Join(copies, name), content.Data); err != nil {
			return nil, err
		}
	}
	return script, nil
}

// copyTree copies a path of the node to the same path under root. It names an entry that it had to leave out, if any.
func (h *Host) copyTree(source, root string) (missed string, err error) {
	left := 8 * maxFoundBytes // the copies are in memory
	err = filepath.WalkDir(h.path(source), func(found string, entry fs.DirEntry, err error) error {
		name := source + strings.TrimPrefix(found, h.path(source))
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			missed = name
		case name == stateDir || name == kubeadmTmpDir:
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(root, name), 0o700)
		case entry.Type()&fs.ModeSymlink != 0:
			target, err := os.Readlink(found)
			if err == nil {
				err = os.Symlink(target, filepath.Join(root, name))
			}
			if !errors.Is(err, fs.ErrExist) { // two mounts may overlap
				return err
			}
		default:
			if data, err := h.readFile(name); err == nil && len(data) <= left {
				left -= len(data)
				return writeCopy(filepath.Join(root, name), data)
			}
			missed = name
		}
		return nil
	})
	return missed, err
}

func writeCopy(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return os.WriteFile(name, data, 0o600)
}
