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

// defaultProgram is where kubeadm's packages put the kubelet.
const defaultProgram = "/usr/bin/kubelet"

func swapsBinary(entry *transaction.Kubelet) bool {
	return slices.ContainsFunc(entry.Files, func(f transaction.File) bool { return path.Dir(f.Path) == plan.ProgramsDir })
}

// reaches reports whether a request's Job has the files of an interrupted change. Only the Job of an upgrade mounts the
// directory of the kubelet's binary.
func reaches(request plan.Request, entry *transaction.Kubelet) bool {
	program := request.Kubelet.Program
	return !swapsBinary(entry) || program != "" && cmp.Or(entry.Program, program) == program
}

// closeProvenSwap ends an interrupted change of the binary once the Node reports the new version. A Job that cannot see the
// binary would otherwise refuse every change, and no later upgrade would come to end it.
func closeProvenSwap(j *transaction.Journal, request plan.Request) {
	entry := j.Kubelet
	if entry != nil && swapsBinary(entry) && entry.Failure == "" && strings.HasSuffix(entry.Summary, becomes+request.Kubelet.Reported) {
		j.Decide(plan.NewResult(entry.ID, v1alpha1.OutcomeApplied, entry.Summary))
	}
}

// Resume ends the change that a killed writer left open, if there is one. It is for a writer that runs on the node
// itself and not in a Job.
func Resume(ctx context.Context, n *local.Node, j *transaction.Journal, wait plan.Wait) error {
	if j.Kubelet == nil {
		return nil
	}
	if swapsBinary(j.Kubelet) {
		program := j.Kubelet.Program
		if _, args := n.Processes.Kubelet(); program == "" && len(args) > 0 && path.IsAbs(args[0]) {
			program = args[0]
		}
		n = n.WithProgramsIn(path.Dir(cmp.Or(program, defaultProgram)))
		binary := j.Kubelet.Files[0].Path
		if found, _ := n.Digest(binary); found == "" && j.Kubelet.Program == "" { // Resume reports any other error.
			return fmt.Errorf("an upgrade of the kubelet was interrupted (%s), and its binary is not at %s. "+
				"`systemctl cat kubelet` shows where it is: copy %s in that directory back over it, start the kubelet, and run this again",
				j.Kubelet.Summary, n.Path(binary), path.Base(local.StagedUndo(binary)))
		}
	}
	if err := resumeOther(ctx, n, j, local.Verifies(wait), wait); err != nil {
		return err
	}
	return j.Save()
}

// resumeOther ends the interrupted change of another request, and stores its result. A writer that may not restart the
// kubelet cannot check the change, so it puts the earlier files back.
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
		// The entry does not say which fields the node's spec has stopped setting, so the earlier ones stay protected too.
		j.KubeletOwn = slices.Compact(slices.Sorted(slices.Values(slices.Concat(j.KubeletOwn, entry.Own))))
	}
	result = j.Decide(result)
	n.Say("kubelet: %s: %s", result.Outcome, result.Message)
	return nil
}
