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

// prepared is a change that has been worked out but not yet written.
type prepared struct {
	plan.Result
	// files are to be written if the outcome is Passed. config is the path of the kubelet's configuration file.
	files  map[string][]byte
	config string
}

// finalResult is the result to return when the writer does not make the change.
func (p prepared) finalResult() plan.Result {
	p.Drift = nil
	return p.Result
}

// prepare works out the change and checks that it can be made. It writes nothing.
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

// DryRun checks whether Run could make the change, and says what it would do.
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
		result.Message = "a real run would wait at this step: " + local.HeldMessage
	case result.Outcome == plan.Passed:
		result.Outcome = v1alpha1.OutcomeHeld
	}
	return result
}

// Run writes the files, restarts the kubelet and checks it. The Job's container keeps running without a kubelet, so it can still
// roll the change back. If an earlier change was interrupted, Run resumes that one first.
func (edit Edit) Run(ctx context.Context, n *local.Node, j *transaction.Journal, request plan.Request) (plan.Result, error) {
	if result, ended, err := resumeInterrupted(ctx, n, j, request, forRequest); ended {
		return result, err
	}
	closeProvenSwap(j, request)
	if request.Command != nil {
		// A new kubelet kills the old kubelet's static pods with no grace period. If etcd's leader is killed that way, every API
		// server stalls until the next election.
		etcd.HandOverLead(ctx, n)
	}
	checked := edit.prepare(ctx, n, j, request)
	if checked.Outcome != plan.Passed {
		return checked.finalResult(), nil
	}
	if j.Kubelet != nil {
		return transaction.Refused(request.ID, interruptedUpgrade(j)), nil
	}
	checks, ended := verdict.Before(ctx, n, request)
	if ended != nil {
		return *ended, nil
	}
	if checks != nil { // Somebody may have edited the files during the wait, so read them again.
		checked = edit.prepare(ctx, n, j, request)
		if checked.Outcome != plan.Passed {
			return checked.finalResult(), nil
		}
	}
	files := checked.files
	// The configuration file sorts first and so is written first. If the kubelet starts between two writes, it then still has
	// every setting that moves from a flag into that file.
	writes, err := writesOf(n, files)
	if err != nil {
		return transaction.Refused(request.ID, err), nil
	}
	entry := &transaction.Kubelet{
		Record:  transaction.Record{ID: request.ID, Summary: checked.Message},
		Program: request.Kubelet.Program, Own: request.Kubelet.Own, Checks: checks, Config: checked.config,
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

// interruptedUpgrade is the refusal of a Job that cannot see the binary of an interrupted upgrade. Restarting the kubelet could
// start the untested binary, and the Job could not restore the old one.
func interruptedUpgrade(j *transaction.Journal) error {
	return fmt.Errorf("an upgrade of the kubelet was interrupted before it was checked (%s). "+
		"Run the upgrade again, or copy the kubeadm-operator binary to the node and run `./kubeadm-operator node finish` there as root",
		j.Kubelet.Summary)
}

// writesOf returns the writes of some files, sorted by their paths.
func writesOf(n *local.Node, files map[string][]byte) (writes []transaction.Write, _ error) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		before, err := n.Digest(name)
		if err != nil {
			return nil, err
		}
		writes = append(writes, transaction.Write{Path: name, Before: before, Data: files[name]})
	}
	return writes, nil
}

// forRequest returns the transaction for a writer that runs the change's own request. It adds the manager's checks.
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

// newTransaction returns a transaction that checks the change by restarting the kubelet. If restart is false, it checks nothing.
func newTransaction(
	n *local.Node, j *transaction.Journal, entry *transaction.Kubelet, restart bool, wait plan.Wait,
) *transaction.Transaction {
	check := func(ctx context.Context, tolerateExits bool) error {
		if !restart {
			return nil
		}
		config, err := readConfig(n, cmp.Or(entry.Config, kubelet.ConfigFile))
		if err != nil {
			return instance.Failure("cannot be checked: " + err.Error())
		}
		return instance.RestartKubelet(ctx, n.Machine, config.Healthz(), wait, tolerateExits)
	}
	return &transaction.Transaction{
		Node: n, Journal: j, Entry: entry, KeepModes: true,
		Check: func(ctx context.Context) error {
			err := check(ctx, false)
			if failure, failed := errors.AsType[instance.Failure](err); failed {
				return instance.Failure(fmt.Sprintf("after the change (%s), the kubelet %v. "+
					"To see the kubelet's error, run `journalctl -u kubelet` on the node", entry.Summary, failure))
			}
			return err
		},
		Undo: &transaction.Undo{
			Backup: func(string) []byte {
				data, _ := n.ReadFile(configBackup) // The transaction checks the digest, so this is never used for another file.
				return data
			},
			Check: func(ctx context.Context) error {
				err := check(ctx, true)
				if failure, failed := errors.AsType[instance.Failure](err); failed {
					return "The earlier files were restored, but they do not work either: the kubelet " + failure
				}
				return err
			},
		},
	}
}
