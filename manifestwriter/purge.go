package manifestwriter

import (
	"context"
	"os"
)

// Purge removes the state folder, with the kept revisions and any hold, after ending an unfinished change of a manifest.
func (h *Host) Purge(ctx context.Context) error {
	if err := h.Guard(ctx); err != nil {
		return err
	}
	return os.RemoveAll(h.path(stateDir))
}
