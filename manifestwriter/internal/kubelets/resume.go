package kubelets

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// defaultBinary is where kubeadm's packages put the kubelet.
const defaultBinary = "/usr/bin/kubelet"

func swapsBinary(entry *transaction.Kubelet) bool {
	return slices.ContainsFunc(entry.Files, func(f transaction.File) bool { return path.Dir(f.Path) == plan.ProgramsDir })
}

// canAccess reports whether a request's Job can access the files of an interrupted change. Only the Job of an upgrade mounts the
// directory of the kubelet's binary.
func canAccess(request plan.Request, entry *transaction.Kubelet) bool {
	program := request.Kubelet.Program
	return !swapsBinary(entry) || program != "" && cmp.Or(entry.Program, program) == program
}

// closeProvenSwap marks an interrupted swap of the binary as applied once the Node reports the new version. Otherwise a Job that
// cannot see the binary would refuse every change, and no later upgrade would run to finish the swap.
func closeProvenSwap(j *transaction.Journal, request plan.Request) {
	entry := j.Kubelet
	if entry != nil && swapsBinary(entry) && entry.Failure == "" && strings.HasSuffix(entry.Summary, becomes+request.Kubelet.Reported) {
		j.Decide(plan.NewResult(entry.ID, v1alpha1.OutcomeApplied, entry.Summary))
	}
}

// Resume finishes or rolls back the change that a killed writer left open, if there is one. It is for a writer that runs on the
// node itself and not in a Job.
func Resume(ctx context.Context, n *local.Node, j *transaction.Journal, wait plan.Wait) error {
	if j.Kubelet == nil {
		return nil
	}
	if swapsBinary(j.Kubelet) {
		program := j.Kubelet.Program
		if _, args := n.Processes.Kubelet(); program == "" && len(args) > 0 && path.IsAbs(args[0]) {
			program = args[0]
		}
		n = n.WithProgramsIn(path.Dir(cmp.Or(program, defaultBinary)))
		binary := j.Kubelet.Files[0].Path
		if found, _ := n.Digest(binary); found == "" && j.Kubelet.Program == "" { // Resume reports any other error.
			return fmt.Errorf("an upgrade of the kubelet was interrupted (%s), and the kubelet's binary is not at %s. "+
				"Run `systemctl cat kubelet` to find the binary. Its directory has the earlier binary under the name %s. "+
				"Copy that file over the binary, run `systemctl start kubelet`, and then run this command again",
				j.Kubelet.Summary, n.Path(binary), path.Base(local.StagedUndo(binary)))
		}
	}
	if err := resumeOther(ctx, n, j, local.Verifies(wait), wait); err != nil {
		return err
	}
	return j.Save()
}

// resumeOther resumes the interrupted change of another request, and stores its result. A writer that may not restart the kubelet
// cannot check the change, so it rolls the change back.
func resumeOther(ctx context.Context, n *local.Node, j *transaction.Journal, restart bool, wait plan.Wait) error {
	entry := j.Kubelet
	t := newTransaction(n, j, entry, restart, wait)
	if !restart && !t.HadEnded() {
		t.Check = func(context.Context) error {
			return instance.Failure("the change (" + entry.Summary + ") was interrupted, and cannot be checked without a restart of the kubelet")
		}
	}
	result, dropped, err := t.Resume(ctx)
	if err != nil || dropped {
		return err
	}
	if result.Outcome == v1alpha1.OutcomeApplied {
		// The entry does not say which fields the node's spec no longer sets, so keep protecting the earlier fields too.
		j.KubeletOwn = slices.Compact(slices.Sorted(slices.Values(slices.Concat(j.KubeletOwn, entry.Own))))
	}
	result = j.Decide(result)
	n.Say("kubelet: %s: %s", result.Outcome, result.Message)
	return nil
}

// resumeInterrupted finishes the change that a killed writer has left open. If that change was made for this same
// request, the function own builds the transaction to resume. ended is false if the request still has to be carried out.
func resumeInterrupted(
	ctx context.Context, n *local.Node, j *transaction.Journal, request plan.Request,
	own func(*local.Node, *transaction.Journal, *transaction.Kubelet, plan.Request) *transaction.Transaction,
) (_ plan.Result, ended bool, _ error) {
	if j.Kubelet != nil && j.Kubelet.ID == request.ID {
		result, dropped, err := own(n, j, j.Kubelet, request).Resume(ctx)
		if !dropped {
			return result, true, err
		}
		if n.Held() { // Nothing of the change is in place any more, so it counts as a new one.
			return plan.NewResult(request.ID, v1alpha1.OutcomeHeld, local.HeldMessage), true, nil
		}
	}
	if j.Kubelet == nil || !canAccess(request, j.Kubelet) {
		return plan.Result{}, false, nil
	}
	err := resumeOther(ctx, n, j, restarts(request), request.Wait)
	return plan.Result{}, err != nil, err
}
