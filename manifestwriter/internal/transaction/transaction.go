// Package transaction makes the changes of a node's files that have to be checked. A transaction stages the new files, records
// itself in the journal, installs the files and checks the node. It then commits the change, or rolls it back unless it is
// irreversible. If the writer is killed or the power fails, the next writer resumes the transaction from the journal.
package transaction

import (
	"context"
	"errors"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// Overtaken is the error for a file that somebody else has changed during a transaction. It names the file.
type Overtaken string

func (o Overtaken) Error() string {
	return "somebody else changed " + string(o) + " at the same time, and their version was left in place"
}

// NoWayBack is the error for a rollback that cannot find the earlier content. It names what is missing.
type NoWayBack string

func (w NoWayBack) Error() string {
	return "there is no usable earlier " + string(w) + " to roll back to"
}

// Transaction is one change of a node. Its function fields contain the steps that depend on what is being changed.
type Transaction struct {
	Node    *local.Node
	Journal *Journal
	Entry   Entry
	// KeepModes gives each new file the owner and the mode of the file that it replaces. Otherwise it is private.
	KeepModes bool

	// Stage is called after the files are staged, and only Run needs it. It creates backups and anything else that must exist
	// before the entry is written to the journal. It must not change anything that is in use.
	Stage func() error
	// Install, if set, writes whatever has to be written after the files. It must change nothing if it fails.
	Install func() error
	// Check waits until the node works with the change. It returns an instance.Failure if the node does not.
	Check func(context.Context) error
	// Undo is nil for an irreversible transaction. Once such a transaction is in the journal, it can only be completed.
	Undo *Undo
	// End, if set, sees the result of a change that was installed, and may add to it.
	End func(*plan.Result)
	// WasInstalled, if set, tells Resume whether a killed writer completed Install. If it is nil, Resume judges by the files.
	WasInstalled func(filesInstalled bool) (bool, error)
}

// Undo is how a transaction is rolled back. Each step may be repeated by a later writer.
type Undo struct {
	// Forbidden, if set, says why this failed change must not be rolled back, or returns "".
	Forbidden func() string
	// Stage, if set, is called before the journal records the failure.
	Stage func() error
	// Backup returns the earlier content of a file whose staged copy is missing, or nil.
	Backup func(name string) []byte
	// Withdraw, if set, is called before the files are rolled back. Install, if set, is called afterwards.
	Withdraw, Install func() error
	// Check waits until the node works again. If the node does not, it returns an instance.Failure whose text is a whole
	// sentence.
	Check func(context.Context) error
}

// Run carries out a new transaction. The caller passes the result to Journal.Decide. After an error there is no result yet, and
// the transaction is still open.
func (t *Transaction) Run(ctx context.Context, writes []Write) (plan.Result, error) {
	before := *t.Journal
	if err := t.begin(writes); err != nil {
		*t.Journal = before
		t.removeStaged()
		return t.notMade(err), nil
	}
	err := t.install()
	if err == nil {
		t.Node.Say("written: %s", t.Entry.record().Summary)
		return t.finish(ctx)
	}
	if t.Undo == nil {
		return plan.Result{}, err
	}
	if errUndo := t.undoFiles(); errUndo != nil {
		return plan.Result{}, errors.Join(err, errUndo)
	}
	*t.Journal = before
	t.removeStaged()
	return t.notMade(err), nil
}

func (t *Transaction) begin(writes []Write) error {
	if err := t.stageFiles(writes); err != nil {
		return err
	}
	if err := t.Stage(); err != nil {
		return err
	}
	t.Entry.open(t.Journal)
	return t.Journal.Save()
}

func (t *Transaction) install() error {
	if err := t.InstallFiles(); err != nil || t.Install == nil {
		return err
	}
	return t.Install()
}

// notMade is the result of a transaction that has left the node as it was.
func (t *Transaction) notMade(cause error) plan.Result {
	result := Refused(t.Entry.record().ID, cause)
	if is[Overtaken](cause) {
		result.Outcome = v1alpha1.OutcomeStale
	}
	return result
}

// Resume finishes a transaction that a killed writer left in the journal. If the change was never completely installed, it is
// rolled back and dropped from the journal without a result, so that its request can start again.
func (t *Transaction) Resume(ctx context.Context) (result plan.Result, dropped bool, err error) {
	t.syncFiles()
	installed, err := t.wasInstalled()
	if err != nil {
		return plan.Result{}, false, err
	}
	if installed {
		t.Node.Say("resuming an interrupted change: %s", t.Entry.record().Summary)
		result, err = t.finish(ctx)
		return result, false, err
	}
	if err := t.undoFiles(); is[NoWayBack](err) {
		return t.end(v1alpha1.OutcomeFailed, "the change was interrupted halfway, and "+err.Error()), false, nil
	} else if err != nil {
		return plan.Result{}, false, err
	}
	t.Node.Say("dropping an interrupted change that was not completely written, or whose files have been edited since: %s",
		t.Entry.record().Summary)
	t.removeStaged()
	t.Entry.drop(t.Journal)
	return plan.Result{}, true, nil
}

func (t *Transaction) wasInstalled() (bool, error) {
	if t.Undo == nil {
		return true, t.InstallFiles()
	}
	installed, err := t.filesInstalled()
	if err != nil {
		return false, err
	}
	if t.WasInstalled != nil {
		return t.WasInstalled(installed)
	}
	return installed || t.Entry.record().Failure != "", nil
}

// finish checks an installed change, unless it is known to have failed, and then commits it or rolls it back.
func (t *Transaction) finish(ctx context.Context) (plan.Result, error) {
	r := t.Entry.record()
	if r.Failure == "" {
		err := t.Check(ctx)
		switch {
		case err == nil:
			return t.end(v1alpha1.OutcomeApplied, r.Summary), nil
		case is[Overtaken](err):
			return t.end(v1alpha1.OutcomeStale, err.Error()), nil
		case !is[instance.Failure](err):
			return plan.Result{}, err
		}
		r.Failure = err.Error()
		t.Node.Say("%s", r.Failure)
	}
	if t.Undo == nil {
		return t.end(v1alpha1.OutcomeFailed, r.Failure), nil
	}
	if t.Undo.Forbidden != nil {
		if why := t.Undo.Forbidden(); why != "" {
			return t.end(v1alpha1.OutcomeFailed, r.Failure+". "+why), nil
		}
	}
	err := t.rollBack(ctx)
	switch {
	case err == nil:
		return t.end(v1alpha1.OutcomeRolledBack, r.Failure), nil
	case is[Overtaken](err), is[NoWayBack](err):
		return t.end(v1alpha1.OutcomeFailed, r.Failure+". The change could not be rolled back: "+err.Error()), nil
	case is[instance.Failure](err):
		return t.end(v1alpha1.OutcomeFailed, r.Failure+". "+err.Error()), nil
	}
	return plan.Result{}, err
}

func (t *Transaction) rollBack(ctx context.Context) error {
	if t.Undo.Stage != nil {
		if err := t.Undo.Stage(); err != nil {
			return err
		}
	}
	if err := t.Journal.Save(); err != nil {
		t.Node.Say("%v", err) // Recovering the node matters more than recording why the change failed.
	}
	if t.Undo.Withdraw != nil {
		if err := t.Undo.Withdraw(); err != nil {
			return err
		}
	}
	if err := t.undoFiles(); err != nil {
		return err
	}
	if t.Undo.Install != nil {
		if err := t.Undo.Install(); err != nil {
			return err
		}
	}
	return t.Undo.Check(ctx)
}

// end removes the staged files before the result is stored, because afterwards the journal no longer lists them.
func (t *Transaction) end(outcome v1alpha1.Outcome, message string) plan.Result {
	result := plan.NewResult(t.Entry.record().ID, outcome, message)
	if t.End != nil {
		t.End(&result)
	}
	t.removeStaged()
	return result
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}
