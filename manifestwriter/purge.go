package manifestwriter

import (
	"context"
)

// Purge removes the state folder, with the kept revisions and any hold, after ending an unfinished change of a manifest.
func (h *Host) Purge(ctx context.Context) error {
	if err := h.Guard(ctx); err != nil {
		return err
	}
	return h.machine.Disk.RemoveAll(h.path(stateDir))
}
