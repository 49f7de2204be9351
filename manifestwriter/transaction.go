package manifestwriter

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

func (h *Host) logs() instance.Logs {
	return instance.Logs{Disk: h.machine.Disk, Dir: h.path(podLogsDir)}
}

func verifies(wait plan.Wait) bool { return wait.Timeout.Duration > 0 }

// replace is the one way in which a manifest changes: back up, journal, write, and then verify or roll back.
// t has its ID, Component, Summary, NodeIP and Wait set. If it is verified, no other component has an open transaction.
func (h *Host) replace(ctx context.Context, j *journal, t *transaction, current, next *manifestFile) (plan.Result, error) {
	if probe := h.apiServerProbe(t); probe != nil && verifies(t.Wait) {
		t.ServedAPI = probe.Check(ctx) == nil
	}
	t.bridge = h.bridge(ctx, t, current.pod)
	defer t.bridge.Close()
	if h.surge(ctx, t, current, next); ctx.Err() != nil {
		return plan.Result{}, ctx.Err()
	}
	switch err := h.begin(j, t, current, next); {
	case errors.Is(err, errOvertaken):
		return h.decide(j, t.ID, v1alpha1.OutcomeStale, err.Error()), nil
	case err != nil:
		return h.decide(j, t.ID, v1alpha1.OutcomeRefused, err.Error()), nil
	}
	h.say("%s: written (%s)", t.Component, t.Summary)
	if !verifies(t.Wait) {
		return h.commit(j, t), nil
	}
	return h.finish(ctx, j, current.pod)
}

// begin leaves the manifest, the files and j as they were if it fails.
func (h *Host) begin(j *journal, t *transaction, current, next *manifestFile) (err error) {
	t.File, t.Before, t.After, t.Nonce = current.name, current.digest(), next.digest(), current.nonce()
	t.Files = fileChanges(current.files, next.files)
	if verifies(t.Wait) {
		probe, err := instance.NewProbe(h.machine.Network, next.pod, t.Component, t.NodeIP)
		if err != nil {
			return err
		}
		if probe == nil && !h.logs().Usable() {
			return fmt.Errorf("%s could not be verified: it would have no probe, and %s is empty", t.Component, podLogsDir)
		}
	}
	if verifies(t.Wait) || t.Before == t.After {
		if next, err = next.stamped(false); err != nil {
			return err
		}
	}
	if len(current.data)+len(current.files) > 0 {
		previous, err := h.keep(t.Component, current, "found on the node")
		if err != nil {
			return fmt.Errorf("back up %s: %w", current.name, err)
		}
		t.Previous = previous.Number
	}
	begun := *j
	if j.Open != nil && j.Open.Component == t.Component {
		begun.record(j.Open.ID, v1alpha1.OutcomeUnknown, "it was interrupted, and then overtaken by a command on the node")
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, h.undoFiles(t))
			h.sweepFiles(t)
		}
	}()
	if err := h.stageFiles(t, current.files, next.files); err != nil {
		return err
	}
	if verifies(t.Wait) {
		if current.pod != nil {
			if err := h.stageUndo(t, current); err != nil {
				return err
			}
		}
		if err := h.postGuard(t.guard); err != nil {
			return err
		}
		t.Known, begun.Open = h.logs().Instances(next.pod), t
	}
	if err := h.writeJournal(&begun); err != nil {
		return err
	}
	if err := h.installFiles(t.changedFiles()); err != nil {
		return err
	}
	if err := h.writeManifest(current, next.data); err != nil {
		return err
	}
	*j = begun
	return nil
}

// finish takes the open transaction to its end, from wherever it stands. After an error it is still open.
// old is what ran before the manifest in place, if that is known.
func (h *Host) finish(ctx context.Context, j *journal, old *corev1.Pod) (plan.Result, error) {
	t := j.Open
	var failure instance.Failure
	if t.Failure == "" {
		switch err := h.await(ctx, t, old, written); {
		case err == nil:
			return h.commit(j, t), nil
		case errors.Is(err, errOvertaken):
			return h.conclude(j, t, v1alpha1.OutcomeStale, err.Error()), nil
		case !errors.As(err, &failure):
			return plan.Result{}, err
		}
		t.Failure = failure.Error()
		h.say("%s", t.Failure)
	}
	if t.Repair {
		return h.conclude(j, t, v1alpha1.OutcomeFailed, t.Failure+". The restored manifest stays, since the one before did not work either. "+
			"If the node has rebooted, run `systemctl restart kubelet`"), nil
	}
	// One that has never listened has not raised the cluster's version, so the earlier image still opens the data.
	if t.OneWay != "" && !t.unanswered {
		h.keepWritten(t) // it tells a restore which minor the data has
		return h.conclude(j, t, v1alpha1.OutcomeFailed, t.Failure+". The new manifest stays, since the earlier etcd can no longer open the data. "+
			"The way back is "+t.OneWay), nil
	}
	t.OneWay = ""
	switch err := h.rollBack(ctx, j); {
	case err == nil:
		return h.conclude(j, t, v1alpha1.OutcomeRolledBack, t.Failure), nil
	case errors.Is(err, errOvertaken), errors.Is(err, errNoWayBack):
		return h.conclude(j, t, v1alpha1.OutcomeFailed, fmt.Sprintf("%s. The rollback was given up: %v", t.Failure, err)), nil
	case errors.As(err, &failure):
		return h.conclude(j, t, v1alpha1.OutcomeFailed, fmt.Sprintf("%s. The earlier manifest is back, but with it %v", t.Failure, failure)), nil
	default:
		return plan.Result{}, err
	}
}

// inPlace returns the transaction's manifest if it has got that far. A file that cannot be read is nobody's edit, and
// no reason to give the transaction up.
func (h *Host) inPlace(t *transaction, want progress) (*manifestFile, error) {
	switch current := h.manifest(t.File); {
	case current.unreadable:
		return nil, current.problem
	case current.pod != nil && (t.progress(current) == want || want == undone && t.progress(current) == unwritten):
		return current, nil
	default:
		return nil, errOvertaken
	}
}

// await waits for the instance of the written or the undone manifest, for as long as that is the one in place.
func (h *Host) await(ctx context.Context, t *transaction, old *corev1.Pod, stage progress) error {
	current, err := h.inPlace(t, stage)
	if err != nil {
		return err
	}
	replacement := instance.Replacement{
		Component: t.Component, Old: old, New: current.pod, NodeIP: t.NodeIP, Secrets: h.filesOf(t).Secrets(),
		Logs: h.logs(), Known: t.Known, Wait: t.Wait, Patient: stage == undone, Bridge: t.bridge, Clock: h.machine.Clock, Network: h.machine.Network,
		Tick: func(stamp bool) error {
			current, err := h.inPlace(t, stage)
			if err == nil && stamp {
				h.stamp(current, stage)
			}
			return err
		},
	}
	if stage == written && t.OneWay != "" {
		replacement.Answers = func() { t.unanswered = false }
	}
	if stage == written && t.ServedAPI {
		replacement.APIServer = h.apiServerProbe(t)
	}
	if restores := stage == undone || t.Repair; restores && t.Component.CarriesAPI() || t.Surge {
		standIn := h.standIn(t.Component, current.pod)
		if standIn.Shares = t.Surge && standIn.Present(); !restores {
			standIn.Start = nil // it would have the untried settings
		}
		replacement.StandIn = standIn
	}
	t.instance, err = replacement.Await(ctx)
	return err
}

// stamp only hurries the kubelet, so its failure is none of the transaction's.
func (h *Host) stamp(f *manifestFile, stage progress) {
	stamped, err := f.stamped(stage == undone)
	if err == nil {
		err = h.writeManifest(f, stamped.data)
	}
	if err != nil {
		h.say("stamp %s: %v", f.name, err)
	}
}

func (h *Host) keepWritten(t *transaction) {
	applied, err := h.inPlace(t, written)
	if err == nil {
		applied.files = h.filesOf(t)
		_, err = h.keep(t.Component, applied, plan.Shorten(t.Summary, 200))
	}
	if err != nil {
		h.say("keep %s: %v", t.File, err)
	}
}

// commit keeps the new manifest too: it is the one to go back to after a bad hand edit.
func (h *Host) commit(j *journal, t *transaction) plan.Result {
	h.keepWritten(t)
	message := t.Summary
	if t.OneWay != "" {
		message += ". Every member now has the new minor, and the way back is " + t.OneWay
	} else if t.Previous > 0 {
		message += fmt.Sprintf(". The manifest before it is kept on the node as revision %d", t.Previous)
	}
	return h.conclude(j, t, v1alpha1.OutcomeApplied, message)
}

func (h *Host) conclude(j *journal, t *transaction, outcome v1alpha1.Outcome, message string) plan.Result {
	h.sweepFiles(t)
	h.prune(t.Component)
	return h.decide(j, t.ID, outcome, message)
}

// settle ends the transaction that a killed writer left open.
func (h *Host) settle(ctx context.Context, j *journal) error {
	t := j.Open
	if t == nil {
		return nil
	}
	current := h.manifest(t.File)
	if current.unreadable {
		return current.problem
	}
	stage := t.progress(current)
	if t.Failure == "" && (stage == unwritten || stage == overtaken && !h.filesInstalled(t)) { // it never came to the manifest
		if err := h.undoFiles(t); err != nil {
			return err
		}
		h.sweepFiles(t)
		j.Open = nil
		return nil
	}
	if t.Failure == "" && stage == undone {
		t.Failure = fmt.Sprintf("the change of %s was undone, and the reason could not be stored on the node", t.Component)
	}
	// A rollback starts with the files, so without a word in the journal only they show that it has begun.
	if t.Failure == "" && stage == written && !h.filesInstalled(t) {
		t.Failure = fmt.Sprintf("the files of %s were put back or changed while its change was interrupted", t.Component)
	}
	h.say("%s: finishing an interrupted change (%s)", t.Component, t.Summary)
	if awaited := stage == undone || stage == written && t.Failure == ""; awaited && !h.logs().Usable() {
		h.stamp(current, stage) // only a restart that is watched can tell the new instance from the old
	}
	result, err := h.finish(ctx, j, nil)
	if err == nil {
		h.say("%s: %s: %s", t.Component, result.Outcome, result.Message)
	}
	return err
}
