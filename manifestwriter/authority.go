package manifestwriter

import (
	"context"
	"crypto/rand"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/authority"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/writer"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// Extension asks to extend the CAs of one node.
type Extension = authority.Extension

// ExtendCA extends the node's CAs, even after they have expired, and restarts everything that has read them. It has to run on the
// node itself.
func (h *Host) ExtendCA(ctx context.Context, extension Extension) (plan.Result, error) {
	id := rand.Text()
	return writer.WithJournal(ctx, h.node, id, func(j *transaction.Journal) (plan.Result, error) {
		return authority.ExtendByHand(ctx, h.node, j, id, extension)
	})
}
