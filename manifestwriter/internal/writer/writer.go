// Package writer has what every writer on a node does first and last, whether it is a Job, a command or a static pod.
package writer

import (
	"context"
	"fmt"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/certificates"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/staticpods"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// WithJournal runs a request while it holds the node's lock. If the lock or the journal is not available, it refuses the request
// and changes nothing.
func WithJournal(ctx context.Context, n *local.Node, id string, run func(*transaction.Journal) (plan.Result, error)) (plan.Result, error) {
	unlock, err := n.Lock(ctx)
	if err != nil {
		return transaction.Refused(id, fmt.Errorf("take the node's lock: %w", err)), ctx.Err()
	}
	defer unlock()
	// This writer relies on the journal and the manifests, and the previous writer may have been killed before it synced them.
	n.Sync(local.StateDir)
	n.Sync(local.ManifestsDir)
	j, err := transaction.ReadJournal(n)
	if err != nil {
		return transaction.Refused(id, err), ctx.Err()
	}
	if err := certificates.InstallStaged(n, j); err != nil {
		return plan.Result{}, err
	}
	result, err := run(j)
	if j.StaticPod == nil && (err == nil || j.Certificates == nil) {
		staticpods.Tidy(n, j)
	}
	return result, err
}

// ResumeStaticPod finishes or rolls back the change of a manifest that a killed writer has left open, if there is one.
func ResumeStaticPod(ctx context.Context, n *local.Node, j *transaction.Journal) error {
	if j.StaticPod == nil {
		return nil
	}
	if err := staticpods.Resume(ctx, n, j); err != nil {
		return err
	}
	// If the change was never written, Resume has dropped it without a result, and has not saved the journal.
	return j.Save()
}
