package manifestwriter

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/certificates"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/command"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/etcdrestore"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/kubelets"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/kubeproxy"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/rescue"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/staticpods"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/writer"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// Apply carries out a request. It changes one manifest and rolls the change back if the component does not become healthy, or it
// runs a command, or it changes the kubelet or kube-proxy. After an error the request has no result yet. Call Apply with the same
// request again, and it resumes from the journal.
func (h *Host) Apply(ctx context.Context, request plan.Request) (plan.Result, error) {
	n := h.node
	if run := command.For(request).RunUnlocked; run != nil {
		return run(ctx, n, request), nil
	}
	result, err := writer.WithJournal(ctx, h.node, request.ID, func(j *transaction.Journal) (plan.Result, error) {
		if request.Confirm != nil {
			return staticpods.Confirm(j, request)
		}
		// A hold does not stop a request that has already started, because that could leave a bad manifest in place.
		ownChange := j.StaticPod != nil && strings.HasPrefix(j.StaticPod.ID+"/", request.ID+"/")
		if ownChange || local.Verifies(request.Wait) && !n.Held() {
			if err := staticpods.Resume(ctx, n, j); err != nil {
				return plan.Result{}, err
			}
		}
		if result, decided := j.Result(request.ID); decided {
			return result, nil
		}
		if why := h.whyHeld(j, request); why != "" {
			return j.Decide(plan.NewResult(request.ID, v1alpha1.OutcomeHeld, why)), nil
		}
		result, err := command.For(request).Run(ctx, n, j, request)
		if err != nil {
			return plan.Result{}, err
		}
		return j.Decide(result), nil
	})
	result.Proxy = kubeproxy.Status(n, request)
	return result, err
}

// whyHeld says why a request may not start, or returns "". A request whose files are already written may always continue.
func (h *Host) whyHeld(j *transaction.Journal, request plan.Request) string {
	switch restore, restoreBlocks := etcdrestore.InProgress(h.node); {
	case restoreBlocks && request.Restore == nil:
		return restore
	case j.Kubelet != nil && j.Kubelet.ID == request.ID:
	case j.Certificates != nil && j.Certificates.ID == request.ID && request.Command != nil:
	case h.node.Held():
		return local.HeldMessage
	case h.node.KubeadmRun() == plan.KubeadmRunning:
		return "a new directory in " + local.KubeadmTmpDir + " shows that `kubeadm upgrade` is in progress, so nothing is written on this node"
	}
	return ""
}

// RestoreRequest asks to restore a backup of a manifest.
type RestoreRequest = staticpods.RestoreRequest

// Restore restores a backup of a manifest and its files, with the same kind of transaction as Apply. The current manifest may be
// damaged or missing.
func (h *Host) Restore(ctx context.Context, request RestoreRequest) (plan.Result, error) {
	id := rand.Text()
	return writer.WithJournal(ctx, h.node, id, func(j *transaction.Journal) (plan.Result, error) {
		result, err := staticpods.Restore(ctx, h.node, j, id, request)
		if err != nil {
			return plan.Result{}, err
		}
		return j.Decide(result), nil
	})
}

// Finish resumes the changes that an interrupted writer left unfinished, unless the hold file exists. It has to run on the node
// itself, where it can reach the kubelet. wait applies to changes of certificates and of the kubelet, because the journal stores
// no Wait for them. With a zero wait, a change of the kubelet is rolled back.
func (h *Host) Finish(ctx context.Context, wait plan.Wait) error {
	_, err := h.FinishWithResults(ctx, wait)
	return err
}

// FinishWithResults works like Finish, and also returns the result of each change. A change that was never written has no result.
func (h *Host) FinishWithResults(ctx context.Context, wait plan.Wait) (results []plan.Result, err error) {
	if unfinished, err := h.Unfinished(); err != nil || unfinished == "" || h.node.Held() {
		return nil, err
	}
	err = h.resume(ctx, func(j *transaction.Journal) error {
		earlier := *j
		// The kubelet comes first, because no static pod starts without it.
		if err := kubelets.Resume(ctx, h.node, j, wait); err != nil {
			return err
		}
		if err := writer.ResumeStaticPod(ctx, h.node, j); err != nil {
			return err
		}
		renewal, err := certificates.Resume(ctx, h.node, j, wait)
		for _, result := range j.Results {
			if _, known := earlier.Result(result.ID); !known {
				results = append(results, result)
			}
		}
		if renewal != nil {
			results = append(results, *renewal)
		}
		return err
	})
	return results, err
}

// Guard is what the recovery pod runs. It waits until the node's writer has exited, and resumes the change of a manifest if the
// writer left one unfinished. A hold does not prevent this, just as it would not have stopped the writer. Guard then keeps
// running for as long as a change is on trial, and rolls that change back at its deadline.
func (h *Host) Guard(ctx context.Context) error {
	unlock, err := staticpods.StandGuard(ctx, h.node)
	if err != nil {
		return err
	}
	defer unlock()
	deadlines := staticpods.NewDeadlines(h.node)
	for due := ""; ; {
		var onTrial bool
		err := h.resume(ctx, func(j *transaction.Journal) error {
			if err := writer.ResumeStaticPod(ctx, h.node, j); err != nil {
				return err
			}
			err := staticpods.TakeBack(ctx, h.node, j, due)
			onTrial = staticpods.OnTrial(h.node, j)
			return err
		})
		if err != nil || !onTrial {
			return err
		}
		due, err = deadlines.Await(ctx)
		if err != nil {
			return err
		}
	}
}

// Purge resumes an unfinished change of a manifest, and then removes the rescue pod and the state directory, including the
// backups and any hold file. A change that is on trial stays in place.
func (h *Host) Purge(ctx context.Context) error {
	err := h.resume(ctx, func(j *transaction.Journal) error {
		if err := rescue.Remove(h.node); err != nil {
			return err
		}
		if err := writer.ResumeStaticPod(ctx, h.node, j); err != nil || j.Trials == nil {
			return err
		}
		j.Trials = nil
		return j.Save()
	})
	if err != nil {
		return err
	}
	return h.node.RemoveAll(local.StateDir)
}

// resume calls WithJournal for work that belongs to no request. There is no result to carry a refusal, so it returns an error
// instead.
func (h *Host) resume(ctx context.Context, run func(*transaction.Journal) error) error {
	result, err := writer.WithJournal(ctx, h.node, "", func(j *transaction.Journal) (plan.Result, error) { return plan.Result{}, run(j) })
	if err == nil && result.Outcome == v1alpha1.OutcomeRefused {
		return errors.New(result.Message)
	}
	return err
}
