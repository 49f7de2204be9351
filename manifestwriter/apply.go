package manifestwriter

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/certificates"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/command"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/kubelets"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/kubeproxy"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/staticpods"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// Apply carries out a request. It brings one manifest to a target and undoes that if the component does not come back
// healthy, or it runs a command, or it changes the kubelet or kube-proxy. An error means that nothing is decided: the
// same request, made again, continues from the journal.
func (h *Host) Apply(ctx context.Context, request plan.Request) (plan.Result, error) {
	n := h.node
	result, err := h.withJournal(ctx, request.ID, func(j *transaction.Journal) (plan.Result, error) {
		if request.Confirm != nil {
			return staticpods.Confirm(j, request)
		}
		// A hold does not stop a request halfway, because that could leave its bad manifest in place.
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

// whyHeld says why a request may not start, or returns "". A request whose files are already in place may always go on.
func (h *Host) whyHeld(j *transaction.Journal, request plan.Request) string {
	switch {
	case j.Kubelet != nil && j.Kubelet.ID == request.ID:
	case j.Certificates != nil && j.Certificates.ID == request.ID && request.Command != nil:
	case h.node.Held():
		return local.HeldMessage
	case h.node.KubeadmRun() == plan.KubeadmRunning:
		return "a fresh directory in " + local.KubeadmTmpDir + " shows that `kubeadm upgrade` is under way, so nothing is written on this node"
	}
	return ""
}

// RestoreRequest asks for a kept manifest to be put back.
type RestoreRequest = staticpods.RestoreRequest

// Restore puts a kept manifest and its files back, by the same transaction as Apply. The one in place may be damaged or missing.
func (h *Host) Restore(ctx context.Context, request RestoreRequest) (plan.Result, error) {
	id := rand.Text()
	return h.withJournal(ctx, id, func(j *transaction.Journal) (plan.Result, error) {
		result, err := staticpods.Restore(ctx, h.node, j, id, request)
		if err != nil {
			return plan.Result{}, err
		}
		return j.Decide(result), nil
	})
}

// Finish ends the changes that an interrupted writer left unfinished, unless the node is held. It has to run on the node
// itself, where it can reach the kubelet. wait is for certificates and the kubelet, for which the journal has none. With
// a zero wait, a change of the kubelet is rolled back.
func (h *Host) Finish(ctx context.Context, wait plan.Wait) error {
	_, err := h.FinishWithResults(ctx, wait)
	return err
}

// FinishWithResults is Finish, and also returns how each change has ended. A change that was never written has no result.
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
		if err := h.resumeStaticPod(ctx, j); err != nil {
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

// Guard waits for the node's writer to end, and finishes its change of a manifest if the writer has not. A hold does not
// stop that, just as it would not have stopped the writer. It then stays for as long as a change is on trial, and takes
// that back at its deadline.
func (h *Host) Guard(ctx context.Context) error {
	leave, err := staticpods.StandGuard(ctx, h.node)
	if err != nil {
		return err
	}
	defer leave()
	deadlines := staticpods.NewDeadlines(h.node)
	for due := ""; ; {
		var onTrial bool
		err := h.resume(ctx, func(j *transaction.Journal) error {
			if err := h.resumeStaticPod(ctx, j); err != nil {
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

func (h *Host) resumeStaticPod(ctx context.Context, j *transaction.Journal) error {
	if j.StaticPod == nil {
		return nil
	}
	if err := staticpods.Resume(ctx, h.node, j); err != nil {
		return err
	}
	return j.Save() // A change that was never written is dropped without a result, and that has not been saved yet.
}

// Purge removes the state directory, with the kept revisions and any hold, after ending an unfinished change of a manifest.
// A change that is on trial stays.
func (h *Host) Purge(ctx context.Context) error {
	err := h.resume(ctx, func(j *transaction.Journal) error {
		if err := h.resumeStaticPod(ctx, j); err != nil || j.Trials == nil {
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

// withJournal runs a request under the node's lock. If the lock or the journal is not available, the request is refused
// and nothing is touched.
func (h *Host) withJournal(ctx context.Context, id string, run func(*transaction.Journal) (plan.Result, error)) (plan.Result, error) {
	unlock, err := h.node.Lock(ctx)
	if err != nil {
		return transaction.Refused(id, fmt.Errorf("take the node's lock: %w", err)), ctx.Err()
	}
	defer unlock()
	// The last writer may have been killed before it synced the journal or the manifest on which this one acts.
	h.node.Sync(local.StateDir)
	h.node.Sync(local.ManifestsDir)
	j, err := transaction.ReadJournal(h.node)
	if err != nil {
		return transaction.Refused(id, err), ctx.Err()
	}
	if err := certificates.InstallStaged(h.node, j); err != nil {
		return plan.Result{}, err
	}
	result, err := run(j)
	if j.StaticPod == nil && (err == nil || j.Certificates == nil) {
		staticpods.Tidy(h.node, j)
	}
	return result, err
}

// resume is withJournal for work that no request has asked for, so that a refusal is an error.
func (h *Host) resume(ctx context.Context, run func(*transaction.Journal) error) error {
	result, err := h.withJournal(ctx, "", func(j *transaction.Journal) (plan.Result, error) { return plan.Result{}, run(j) })
	if err == nil && result.Outcome == v1alpha1.OutcomeRefused {
		return errors.New(result.Message)
	}
	return err
}
