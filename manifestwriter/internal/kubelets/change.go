package kubelets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/etcd"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/verdict"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// configBackup is the config.yaml that the last change replaced.
const configBackup = local.StateDir + "/kubelet-config.yaml"

// restarts reports whether a request's writer restarts the kubelet.
func restarts(request plan.Request) bool {
	return request.RestartsKubelet() && local.Verifies(request.Wait)
}

// prepared is a change that has been worked out.
type prepared struct {
	plan.Result
	// files are to be written if the outcome is Passed. config is the path of the kubelet's configuration file.
	files  map[string][]byte
	config string
}

// ending is the result of a writer that does not make the change.
func (p prepared) ending() plan.Result {
	p.Drift = nil
	return p.Result
}

// prepare writes nothing.
func (edit Edit) prepare(ctx context.Context, n *local.Node, j *transaction.Journal, request plan.Request) (p prepared) {
	result := plan.NewResult(request.ID, plan.Passed, "")
	var files map[string][]byte
	var notes []string
	config, err := runningConfig(n, request)
	if err == nil {
		p.config = config.Path
		if request.Command != nil && request.Command.UpgradeComponent != nil {
			notes = unchecked(n, config)
		}
		files, err = edit(ctx, n, j, config, request, &result)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		err = cmp.Or(err, n.CheckReplaceable(name))
	}
	if err == nil && len(files) > 0 && restarts(request) {
		_, err = runningKubelet(n)
	}
	switch {
	case err != nil:
		result.Outcome = v1alpha1.OutcomeRefused
		result.Message = err.Error()
	case len(files) == 0:
		result.Outcome = v1alpha1.OutcomeUnchanged
		result.Message = strings.Join(append([]string{"the kubelet's files need no change"}, notes...), "; ")
	default:
		result.Message = strings.Join(append([]string{result.Message}, notes...), "; ")
	}
	p.Result = result
	p.files = files
	return p
}

// DryRun makes the checks of Run and says what it would do.
func (edit Edit) DryRun(ctx context.Context, n *local.Node, request plan.Request) plan.Result {
	j, err := transaction.ReadJournal(n)
	if err != nil {
		return transaction.Refused(request.ID, err)
	}
	request.Wait = plan.Wait{} // Drift is reported even where the kubelet could not be restarted.
	result := edit.prepare(ctx, n, j, request).Result
	switch {
	case !n.Held():
	case request.Command != nil:
		result.Outcome = v1alpha1.OutcomeRefused
		result.Message = "a real run would wait here: " + local.HeldMessage
	case result.Outcome == plan.Passed:
		result.Outcome = v1alpha1.OutcomeHeld
	}
	return result
}

// Run writes the files, restarts the kubelet and checks it. The Job's container keeps running without a kubelet, so it
// can still roll back. An interrupted change is ended first.
func (edit Edit) Run(ctx context.Context, n *local.Node, j *transaction.Journal, request plan.Request) (plan.Result, error) {
	if j.Kubelet != nil && j.Kubelet.ID == request.ID {
		result, dropped, err := forRequest(n, j, j.Kubelet, request).Resume(ctx)
		if !dropped {
			return result, err
		}
		if n.Held() { // Nothing of the change is in place any more, so it counts as a new one.
			return plan.NewResult(request.ID, v1alpha1.OutcomeHeld, local.HeldMessage), nil
		}
	}
	if j.Kubelet != nil && reaches(request, j.Kubelet) {
		if err := resumeOther(ctx, n, j, restarts(request), request.Wait); err != nil {
			return plan.Result{}, err
		}
	}
	closeProvenSwap(j, request)
	if request.Command != nil {
		// A new kubelet kills the static pods of the old one with no grace. If etcd's leader dies that way, every API
		// server stalls until the next election.
		etcd.HandOverLead(ctx, n)
	}
	checked := edit.prepare(ctx, n, j, request)
	if checked.Outcome != plan.Passed {
		return checked.ending(), nil
	}
	if j.Kubelet != nil {
		// A restart could start the untested binary, and this Job could not put the old one back.
		return transaction.Refused(request.ID, fmt.Errorf("an upgrade of the kubelet was interrupted before it was checked (%s): "+
			"run the upgrade again, or run `kubeadm-operator node finish` on the node", j.Kubelet.Summary)), nil
	}
	checks, ended := verdict.Before(ctx, n, request)
	if ended != nil {
		return *ended, nil
	}
	if checks != nil { // The wait may have been long enough for a hand edit.
		checked = edit.prepare(ctx, n, j, request)
		if checked.Outcome != plan.Passed {
			return checked.ending(), nil
		}
	}
	files := checked.files
	// The configuration file sorts first, so a kubelet that starts between two files lacks no setting that used to be a flag.
	var writes []transaction.Write
	for _, name := range slices.Sorted(maps.Keys(files)) {
		before, err := n.Digest(name)
		if err != nil {
			return transaction.Refused(request.ID, err), nil
		}
		writes = append(writes, transaction.Write{Path: name, Before: before, Data: files[name]})
	}
	entry := &transaction.Kubelet{
		Record: transaction.Record{ID: request.ID, Summary: checked.Message}, Program: request.Kubelet.Program, Own: request.Kubelet.Own,
		Checks: checks, Config: checked.config,
	}
	t := forRequest(n, j, entry, request)
	t.Stage = func() error {
		if files[checked.config] == nil {
			return nil
		}
		old, err := n.ReadFile(checked.config)
		if err != nil {
			return err
		}
		return n.WriteFile(configBackup, old)
	}
	return t.Run(ctx, writes)
}

// forRequest returns the transaction as its own request runs it.
func forRequest(n *local.Node, j *transaction.Journal, entry *transaction.Kubelet, request plan.Request) *transaction.Transaction {
	t := newTransaction(n, j, entry, restarts(request), request.Wait)
	restart := t.Check
	t.Check = func(ctx context.Context) error {
		if err := restart(ctx); err != nil {
			return err
		}
		return verdict.After(ctx, n, entry.ID, "the kubelet", entry.Checks)
	}
	t.End = func(result *plan.Result) {
		if entry.Checks != nil {
			result.Checks = entry.Checks.Results
		}
		if result.Outcome == v1alpha1.OutcomeApplied && request.Command == nil {
			j.KubeletOwn = request.Kubelet.Own
		}
	}
	return t
}

// newTransaction checks a change by restarting the kubelet. If restart is false, it checks nothing.
func newTransaction(n *local.Node, j *transaction.Journal, entry *transaction.Kubelet, restart bool, wait plan.Wait) *transaction.Transaction {
	check := func(ctx context.Context, patient bool) error {
		if !restart {
			return nil
		}
		config, err := readConfig(n, cmp.Or(entry.Config, kubelet.ConfigFile))
		if err != nil {
			return instance.Failure("cannot be checked: " + err.Error())
		}
		return instance.RestartKubelet(ctx, n.Machine, config.Healthz(), wait, patient)
	}
	return &transaction.Transaction{
		Node: n, Journal: j, Entry: entry, KeepModes: true,
		Check: func(ctx context.Context) error {
			err := check(ctx, false)
			if failure, failed := errors.AsType[instance.Failure](err); failed {
				return instance.Failure(fmt.Sprintf("with the change (%s) the kubelet %v; `journalctl -u kubelet` on the node shows the kubelet's error", entry.Summary, failure))
			}
			return err
		},
		Undo: &transaction.Undo{
			Backup: func(string) []byte {
				data, _ := n.ReadFile(configBackup) // The transaction compares its digest, so it is used only for config.yaml.
				return data
			},
			Check: func(ctx context.Context) error {
				err := check(ctx, true)
				if failure, failed := errors.AsType[instance.Failure](err); failed {
					return "The earlier files are back, but with them it " + failure
				}
				return err
			},
		},
	}
}
