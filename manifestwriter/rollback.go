package manifestwriter

import (
	"context"
	"errors"

	"kubeadm-operator.dev/kubeadm-operator/internal/proxy"
)

var errNoWayBack = errors.New("there is no usable earlier manifest to go back to")

// stageUndo gives the earlier manifest a fresh nonce. The same bytes would be the same pod to the kubelet, which may
// still be ending that one.
func (h *Host) stageUndo(t *transaction, previous *manifestFile) error {
	if stamped, err := previous.stamped(true); err == nil { // one that cannot be edited only starts later
		previous = stamped
	}
	// An interrupted change may have staged its own way back under this name, which must outlast a failed write.
	name := h.path(manifestsDir, t.File)
	staged, err := h.stage(stagedNew, name, previous.data)
	if err != nil {
		return err
	}
	return h.rename(staged, stagedName(stagedUndo, name))
}

// rollBack puts the earlier files and manifest back, unless that has happened, and verifies them.
func (h *Host) rollBack(ctx context.Context, j *journal) error {
	t := j.Open
	if t.Component == proxy.Component && t.Before == "" { // the DaemonSet's pod comes back
		return errors.Join(h.removeManifest(t.File), h.undoFiles(t))
	}
	failed, err := h.inPlace(t, written)
	if errors.Is(err, errOvertaken) {
		if _, err := h.inPlace(t, undone); err != nil {
			return err
		}
		// Somebody may have put back the manifest alone.
		if err := h.undoFiles(t); err != nil {
			return err
		}
		return h.await(ctx, t, nil, undone)
	}
	if err != nil {
		return err
	}
	if undo := h.manifest(stagedUndo + t.File); undo.pod == nil || undo.digest() != t.Before {
		// Somebody has tidied the folder.
		previous, err := h.revision(t.Component, t.Previous)
		if err != nil || previous.digest() != t.Before {
			return errNoWayBack
		}
		if err := h.stageUndo(t, previous); err != nil {
			return err
		}
	}
	t.Known = h.logs().Instances(failed.pod)
	if err := h.writeJournal(j); err != nil {
		h.say("%v", err) // getting the component back matters more
	}
	if err := h.undoFiles(t); err != nil {
		return err
	}
	if err := h.install(h.path(manifestsDir, stagedUndo+t.File), failed); err != nil {
		return err
	}
	h.say("%s: put revision %d back", t.Component, t.Previous)
	return h.await(ctx, t, failed.pod, undone)
}
