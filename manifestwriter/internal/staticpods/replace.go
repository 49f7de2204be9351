// Package staticpods changes the manifests of a node's static pods, with their delivered files, and keeps backups of them.
package staticpods

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// Change is a new manifest for one component.
type Change struct {
	// Entry must have ID, Summary, Component, NodeIP and Wait set. Repair and OneWay are optional.
	Entry *transaction.StaticPod
	// Current has no data if the node has no such manifest.
	Current, Next *local.Manifest
	// Guard, if set, is the recovery pod, which finishes or rolls back the change after a reboot.
	Guard *corev1.Pod
}

// replacement is a Change in progress. When an interrupted change is resumed, only the Entry of the Change is set.
type replacement struct {
	Change
	node    *local.Node
	journal *transaction.Journal
	bridge  *instance.Bridge
	// replaced is the manifest that this writer's latest write has replaced, or is about to replace.
	replaced *local.Manifest
	// verified is the hash of the instance that has passed the check.
	verified string
	// neverListened is true if this writer started the change and has not yet seen the new instance listen.
	neverListened bool
	// keyInUse is true if the change has failed a cluster check and a rollback would remove an encryption key that is in use.
	keyInUse bool
	// wasReported is true if an earlier writer has already checked the change and reported its result, but could not store the
	// result in the journal.
	wasReported bool
}

// Replace writes a manifest, checks the component, and rolls the change back if the check fails. If the change is to be checked,
// the caller must first resume any open transaction of another component.
func Replace(ctx context.Context, n *local.Node, j *transaction.Journal, change Change) (plan.Result, error) {
	r := &replacement{Change: change, node: n, journal: j, replaced: change.Current, neverListened: true}
	e := r.Entry
	e.File = r.Current.Name
	e.Before = r.Current.Digest
	e.After = r.Next.Digest
	e.Nonce = r.Current.Nonce()
	if err := r.refuseUncheckable(); err != nil {
		return transaction.Refused(e.ID, err), nil
	}
	if err := r.checkClusterBefore(ctx); err != nil {
		return transaction.Refused(e.ID, err), nil
	}
	e.WasDown = local.Verifies(e.Wait) && e.Component.CarriesAPI() && r.Current.Pod != nil && n.Down(ctx, r.Current.Pod, e.Component, e.NodeIP)
	if probe := r.apiServerProbe(); probe != nil && local.Verifies(e.Wait) {
		e.ServedAPI = probe.Check(ctx) == nil
	}
	r.bridge = r.newBridge(ctx)
	defer r.bridge.Close()
	r.surge(ctx)
	if err := ctx.Err(); err != nil {
		return plan.Result{}, err
	}
	var writes []transaction.Write
	before := digestsOf(r.Current.Files)
	for _, name := range slices.Sorted(maps.Keys(r.Next.Files)) {
		content := r.Next.Files[name]
		writes = append(writes, transaction.Write{Path: name, Before: before[name], Data: content.Data, Public: content.Public})
	}
	result, err := r.transaction().Run(ctx, writes)
	if unchecked := r.runsChecks() && e.Checks.Results == nil; unchecked && err == nil && result.Outcome != v1alpha1.OutcomeRolledBack {
		r.cleanUpChecks(ctx) // The checks may have reserved the leader lease for a change that was never made.
	}
	return result, err
}

// Resume finishes or rolls back the change that a killed writer left open, if there is one, and stores its result.
func Resume(ctx context.Context, n *local.Node, j *transaction.Journal) error {
	if j.StaticPod == nil {
		return nil
	}
	r := &replacement{Change: Change{Entry: j.StaticPod}, node: n, journal: j}
	// The copy that is staged for a rollback is removed only when a change has ended. If it is missing, the result was reported.
	_, err := n.Disk.Lstat(n.Path(local.StagedUndo(r.manifestPath())))
	r.wasReported = r.Entry.Before != "" && errors.Is(err, fs.ErrNotExist)
	result, dropped, err := r.transaction().Resume(ctx)
	if err != nil || dropped {
		return err
	}
	result = j.Decide(result)
	n.Say("%s: %s: %s", r.Entry.Component, result.Outcome, result.Message)
	return nil
}

func (r *replacement) transaction() *transaction.Transaction {
	return &transaction.Transaction{
		Node: r.node, Journal: r.journal, Entry: r.Entry,
		Stage:        r.stage,
		Install:      r.install,
		Check:        r.check,
		End:          r.end,
		WasInstalled: r.wasInstalled,
		Undo: &transaction.Undo{
			Forbidden: r.whyNoRollback, Stage: r.stageRollback, Backup: r.backupOf,
			Withdraw: r.withdraw, Install: r.restoreManifest, Check: r.checkRollback,
		},
	}
}

// refuseUncheckable returns an error if the change is to be checked and nothing would show whether it works.
func (r *replacement) refuseUncheckable() error {
	e := r.Entry
	if !local.Verifies(e.Wait) {
		return nil
	}
	probe, err := instance.NewProbe(r.node.Network, r.Next.Pod, e.Component, e.NodeIP)
	if err != nil {
		return err
	}
	if probe == nil && !r.node.Logs().Usable() {
		return fmt.Errorf("nothing would show whether %s works after the change: it would have no probe, "+
			"and %s has no pod logs", e.Component, local.PodLogsDir)
	}
	return nil
}

func (r *replacement) stage() error {
	n := r.node
	e := r.Entry
	checked := local.Verifies(e.Wait)
	if checked || e.Before == e.After {
		next, err := r.Next.WithNonce(newNonce(written))
		if err != nil {
			return err
		}
		r.Next = next
	}
	if len(r.Current.Data)+len(r.Current.Files) > 0 {
		previous, err := BackUp(n, e.Component, r.Current)
		if err != nil {
			return err
		}
		e.Previous = previous
	}
	if err := r.stageTrial(); err != nil || !checked {
		return err
	}
	if r.Current.Pod != nil {
		if err := r.stageUndo(r.Current); err != nil {
			return err
		}
	}
	if err := PostGuard(n, r.journal, r.Guard); err != nil {
		return err
	}
	e.Known = n.Logs().Instances(r.Next.Pod)
	return nil
}

func (r *replacement) check(ctx context.Context) error {
	if !local.Verifies(r.Entry.Wait) {
		return nil
	}
	if err := r.await(ctx, written); err != nil {
		return err
	}
	if err := r.checkClusterAfter(ctx); err != nil {
		return err
	}
	if r.Entry.WasDown || r.Entry.TakesBack || r.Entry.Repair {
		r.restartExitedNeighbours(ctx)
	}
	return r.awaitRecoveryPod(ctx)
}

// end completes the result. It also saves a backup of an applied manifest, which is the one to restore after a bad hand edit.
func (r *replacement) end(result *plan.Result) {
	e := r.Entry
	defer Prune(r.node, r.journal, e.Component)
	defer r.updateTrial(result)
	if e.Checks != nil {
		result.Checks = e.Checks.Results
	}
	if result.Outcome != v1alpha1.OutcomeApplied {
		return
	}
	r.backUpWritten()
	switch {
	case e.OneWay != "":
		result.Message += ". Every etcd member now runs the new minor version. " +
			"The only way to return to the earlier version is to restore " + e.OneWay
	case e.Previous > 0 && e.TakesBack:
		result.Message += fmt.Sprintf(". The node runs its earlier manifest again, and keeps the rejected one as backup %d", e.Previous)
	case e.Previous > 0:
		result.Message += fmt.Sprintf(". The previous manifest is saved on the node as backup %d", e.Previous)
	}
	if local.Verifies(e.Wait) {
		result.Previous = e.Previous
		result.Instance = r.verified
	}
}

func (r *replacement) backUpWritten() {
	applied, err := r.inPlace(written)
	if err == nil {
		applied.Files = r.deliveredFiles()
		_, err = saveBackup(r.node, r.Entry.Component, applied, plan.Shorten(r.Entry.Summary, 200))
	}
	if err != nil {
		r.node.Say("could not save a backup of %s: %v", r.Entry.File, err)
	}
}

// deliveredFiles returns the component's delivered files as they are now.
func (r *replacement) deliveredFiles() effective.Contents {
	found := effective.Contents{}
	for _, f := range r.Entry.Files {
		if data, err := r.node.ReadDelivered(f.Path); err == nil {
			found[f.Path] = effective.Content{Data: data, Public: f.Public}
		}
	}
	return found
}

// await waits for the instance of the new or the rolled-back manifest to become ready. It stops if somebody replaces that
// manifest.
func (r *replacement) await(ctx context.Context, stage progress) error {
	n := r.node
	e := r.Entry
	current, err := r.inPlace(stage)
	if err != nil {
		return err
	}
	awaited := instance.Replacement{
		Component: e.Component, New: current.Pod, NodeIP: e.NodeIP, Secrets: r.deliveredFiles().Secrets(),
		Logs: n.Logs(), Known: e.Known, Wait: e.Wait, Patient: stage == undone, Bridge: r.bridge, Clock: n.Clock, Network: n.Network,
		Tick: func(touch bool) error {
			current, err := r.inPlace(stage)
			if err == nil && touch {
				r.touch(current, stage)
			}
			return err
		},
	}
	if r.replaced != nil {
		awaited.Old = r.replaced.Pod
	}
	if stage == written && e.OneWay != "" {
		awaited.Answers = func() { r.neverListened = false }
	}
	if stage == written && e.ServedAPI {
		awaited.APIServer = r.apiServerProbe()
	}
	if restores := stage == undone || e.Repair; restores && e.Component.CarriesAPI() || e.Surge {
		awaited.StandIn = temporaryPod(n, e.Component, current.Pod)
		awaited.StandIn.Shares = e.Surge && awaited.StandIn.Present()
		if !restores {
			awaited.StandIn.Start = nil // A temporary pod that is started now would have the untested settings.
		}
	}
	r.verified, err = awaited.Await(ctx)
	return err
}

// touch writes a new nonce. This only speeds up the restart, so an error does not fail the change.
func (r *replacement) touch(current *local.Manifest, stage progress) {
	touched, err := current.WithNonce(newNonce(stage))
	if err == nil {
		err = writeManifest(r.node, current, touched.Data)
	}
	if err != nil {
		r.node.Say("could not update %s to speed up the restart: %v", current.Name, err)
	}
}
