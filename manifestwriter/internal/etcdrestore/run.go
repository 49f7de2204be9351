package etcdrestore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/staticpods"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// phase is stored in the journal before its step runs. Every step can be repeated from its beginning.
type phase string

// The coordinator goes through preparing, stopping, gathering, swapping, verifying, starting and telling. A follower goes through
// armed, stopping, waiting, promised, settingAside, joining and starting. The replacement of a member goes through checking,
// leaving, stopping, settingAside, joining and starting. A failure leads to undoing or resuming.
const (
	preparing    phase = "Preparing"
	armed        phase = "Armed"
	checking     phase = "Checking"
	leaving      phase = "Leaving"
	stopping     phase = "Stopping"
	gathering    phase = "Gathering"
	waiting      phase = "Waiting"
	promised     phase = "Promised"
	swapping     phase = "Swapping"
	verifying    phase = "Verifying"
	settingAside phase = "SettingAside"
	joining      phase = "Joining"
	starting     phase = "Starting"
	undoing      phase = "Undoing"
	resuming     phase = "Resuming"
	telling      phase = "Telling"
	finished     phase = "Finished"
)

type step struct {
	activity string
	run      func(*run, context.Context) (next phase, err error)
	// onFailure is the phase that follows an error. If it is empty there is no way back, and the step is repeated until it works.
	onFailure phase
	// leavesNodeFree is true for a phase in which the control plane runs, so that other writers may have the node's lock.
	leavesNodeFree bool
	// listens is true for a phase that keeps the peer port.
	listens bool
}

var steps = map[phase]step{
	preparing: {activity: "preparing the restored data", run: (*run).prepare, onFailure: resuming, leavesNodeFree: true},
	armed:     {activity: "waiting for the coordinating node to stop", run: (*run).awaitCoordinator, onFailure: resuming, leavesNodeFree: true},
	checking:  {activity: "checking the other members", run: (*run).check, onFailure: resuming},
	leaving:   {activity: "removing its member from the cluster", run: (*run).leave},
	stopping:  {activity: "stopping the control plane", run: (*run).stop, onFailure: resuming},
	gathering: {activity: "waiting for the other members to stop", run: (*run).gather, onFailure: resuming, listens: true},
	waiting:   {activity: "waiting for the coordinating node to call", run: (*run).awaitCall, onFailure: resuming, listens: true},
	promised:  {activity: "waiting for the coordinating node to restore the data", run: (*run).awaitOutcome, listens: true},
	swapping:  {activity: "putting the restored data in place", run: (*run).swap, onFailure: undoing},
	verifying: {activity: "starting etcd with the restored data", run: (*run).verify, onFailure: undoing},

	settingAside: {activity: "setting the old data aside", run: (*run).setAside},
	joining:      {activity: "joining the other members with no data", run: (*run).join},
	starting:     {activity: "past the point of no return, and starting the control plane", run: (*run).start},

	undoing:  {activity: "putting the old data back", run: (*run).swapBack},
	resuming: {activity: "returning to the old data", run: (*run).resume},
	telling:  {activity: "waiting for etcd to start on the other members", run: (*run).tell, leavesNodeFree: true},
	finished: {activity: "finishing", leavesNodeFree: true},
}

const (
	retryInterval = time.Second
	// patience is how long a node that has stopped waits for another one. It allows for the reboot of a physical server.
	patience = 10 * time.Minute
	// runLock is held by the process that carries the restore out.
	runLock = "restore-lock"
)

// errReplaced ends a run whose attempt has been replaced by a newer one, which is possible only while the node is left free.
var errReplaced = errors.New("a newer restore has replaced this one")

// run is a process that carries out the node's current attempt.
type run struct {
	*Attempt
	node    *local.Node
	journal *journal
	// unlock is set while the run holds the node's lock, and mailbox while it holds the peer port.
	unlock  func()
	mailbox machine.Mailbox
	// said is the last line of progress, so that a wait does not repeat it.
	said string
}

// Run carries out the node's restore from the phase that the journal has, and returns its record. The record is nil if no restore
// was in progress. After an error, call Run again.
func Run(ctx context.Context, n *local.Node) (*plan.Restore, error) {
	unlock, err := n.LockNamed(ctx, runLock, "restore of etcd")
	if err != nil {
		return nil, err
	}
	defer unlock()
	// If the previous process was killed just after it wrote the journal, a power cut could still lose that write. Make it
	// durable before acting on it.
	n.Sync(local.StateDir)
	j, err := readJournal(n)
	if err != nil {
		return nil, err
	}
	if j.Current == nil {
		return nil, removePod(ctx, n)
	}
	r := &run{Attempt: j.Current, node: n, journal: j}
	defer r.release(step{leavesNodeFree: true})
	for r.Phase != finished {
		if err := r.advance(ctx); err != nil {
			return nil, err
		}
	}
	r.release(steps[finished])
	return &r.Restore, removePod(ctx, n)
}

// advance runs the current step once, and stores the phase that follows.
func (r *run) advance(ctx context.Context) error {
	current, known := steps[r.Phase]
	if !known {
		return fmt.Errorf("%s has the phase %q, which this release does not know", journalFile, r.Phase)
	}
	r.release(current)
	if !current.leavesNodeFree {
		if err := r.lock(ctx); err != nil {
			return err
		}
	}
	r.say("%s", current.activity)
	for {
		next, err := current.onFailure, errUndoneByHand
		if current.onFailure == "" || !r.askedToUndo() {
			next, err = current.run(r, ctx)
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, errReplaced):
			return err
		case err == nil:
			return r.enter(ctx, next)
		case current.onFailure != "":
			r.giveUp(err.Error())
			return r.enter(ctx, current.onFailure)
		}
		r.say("%s: %v", current.activity, err)
		r.node.Clock.Sleep(retryInterval)
	}
}

var errUndoneByHand = errors.New("somebody ran `kubeadm-operator node etcd restore --undo`")

func (r *run) askedToUndo() bool { return r.node.Exists(undoFile) }

func (r *run) giveUp(why string) {
	if r.ReplacesMember && r.Phase != checking && r.Phase != leaving {
		why += ". The old member has already left the cluster, so etcd stays down on this node until you replace the member again"
	}
	r.Outcome = plan.NotRestored
	r.Message = plan.Shorten(why, 1000)
	r.say("nothing is restored, because %s", why)
}

// enter stores a phase. Nothing may follow from a decision until it is on the disk, so enter keeps trying if the disk is full.
func (r *run) enter(ctx context.Context, next phase) error {
	if err := r.lock(ctx); err != nil {
		return err
	}
	r.Phase = next
	if next == starting && r.ReplacesMember {
		r.Outcome = plan.Replaced
		r.Time = r.node.Clock.Now().UTC().Truncate(time.Second)
	}
	if next == finished {
		r.journal.retire()
	}
	if next == telling {
		// A request to undo has been answered by now. Only a new one may end the wait for the followers.
		_ = r.node.Remove(undoFile)
	}
	for ctx.Err() == nil {
		err := r.journal.save(r.node)
		if err == nil {
			return nil
		}
		r.say("%v", err)
		r.node.Clock.Sleep(retryInterval)
	}
	return ctx.Err()
}

// lock takes the node's lock, unless the run has it already.
func (r *run) lock(ctx context.Context) error {
	if r.unlock != nil {
		return nil
	}
	unlock, err := r.node.Lock(ctx)
	if err != nil {
		return err
	}
	r.unlock = unlock
	return r.checkStillCurrent()
}

func (r *run) checkStillCurrent() error {
	stored, err := readJournal(r.node)
	if err == nil && (stored.Current == nil || stored.Current.Nonce != r.Nonce) {
		err = errReplaced
	}
	return err
}

// release gives up what a step does not need.
func (r *run) release(next step) {
	if r.mailbox != nil && !next.listens {
		r.mailbox.Close()
		r.mailbox = nil
	}
	if r.unlock != nil && next.leavesNodeFree {
		r.unlock()
		r.unlock = nil
	}
}

func (r *run) say(text string, args ...any) {
	if line := fmt.Sprintf(text, args...); line != r.said {
		r.said = line
		r.node.Say("restore: %s", line)
	}
}

// removePod removes the restore pod, unless a new attempt needs it.
func removePod(ctx context.Context, n *local.Node) error {
	unlock, err := n.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if j, err := readJournal(n); err != nil || j.Current != nil {
		return err
	}
	return errors.Join(n.Remove(undoFile), n.Remove(staticpods.OwnPodFile(plan.RestorePodName)))
}
