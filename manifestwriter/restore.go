package manifestwriter

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/guard"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// RestoreRequest asks for a kept manifest to be put back.
type RestoreRequest struct {
	Component v1alpha1.Component
	// Revision is a Revision's Number, or 0 for the newest that says something else than the manifest does.
	Revision   int
	IgnoreHold bool
	Waived     []v1alpha1.Guard
	Wait       plan.Wait
}

// Restore puts a kept manifest and its files back, by the same transaction as Apply. The one in place may be damaged or missing.
func (h *Host) Restore(ctx context.Context, request RestoreRequest) (plan.Result, error) {
	id := rand.Text()
	return h.withJournal(ctx, id, func(j *journal) (plan.Result, error) {
		if h.held() && !request.IgnoreHold {
			return h.decide(j, id, v1alpha1.OutcomeHeld, heldMessage), nil
		}
		// Somebody is at the node and has chosen, so an open change of this component is not waited for.
		if verifies(request.Wait) && j.Open != nil && j.Open.Component != request.Component {
			if err := h.settle(ctx, j); err != nil {
				return plan.Result{}, err
			}
		}
		files, err := h.scan()
		if err != nil {
			return plan.Result{}, err
		}
		current := files[request.Component]
		if current == nil {
			current = &manifestFile{name: string(request.Component) + ".yaml"}
		}
		if current.blocked {
			return h.decide(j, id, v1alpha1.OutcomeRefused, current.problem.Error()), nil
		}
		number, next, err := h.revisionToRestore(request, current)
		if err != nil {
			return plan.Result{}, err
		}
		if current.files, err = h.readFiles(maps.Keys(next.files)); err != nil {
			return h.decide(j, id, v1alpha1.OutcomeRefused, err.Error()), nil
		}
		if !h.differs(current, next) {
			return h.decide(j, id, v1alpha1.OutcomeUnchanged, fmt.Sprintf("the manifest already says what revision %d does", number)), nil
		}
		if err := h.checkEtcdMinor(request.Component, current, next); err != nil {
			return h.decide(j, id, v1alpha1.OutcomeRefused, err.Error()), nil
		}
		objections := h.objections(request.Component, current, next)
		if current.pod == nil {
			objections = append(objections, h.keyObjections(request.Component, h.lastReadable(request.Component), next)...)
		}
		if err := guard.Refuse(objections, "", request.Waived); err != nil {
			return h.decide(j, id, v1alpha1.OutcomeRefused, err.Error()), nil
		}
		pods := files.pods()
		pods[request.Component] = next.pod
		t := &transaction{
			ID: id, Component: request.Component, NodeIP: effective.NewNode("", pods, nil).Facts.NodeIP,
			Summary: fmt.Sprintf("restored revision %d", number), Wait: request.Wait,
		}
		t.Repair = verifies(t.Wait) && t.Component.CarriesAPI() && current.pod != nil && h.down(ctx, current.pod, t.Component, t.NodeIP)
		return h.replace(ctx, j, t, current, next)
	})
}

// checkEtcdMinor refuses an earlier minor, since a node cannot tell whether the other members have all left that too.
func (h *Host) checkEtcdMinor(component v1alpha1.Component, current, next *manifestFile) error {
	if current.pod == nil {
		current = h.lastReadable(component)
	}
	runs, kept := kubeadm.ImageVersion(staticpod.Image(current.pod, string(component))), kubeadm.ImageVersion(staticpod.Image(next.pod, string(component)))
	if component != v1alpha1.ComponentEtcd || kept == "" || kubeadm.Number(kept).Minor() >= kubeadm.Number(runs).Minor() {
		return nil
	}
	wayBack := "a snapshot from before the upgrade, which is in " + snapshotsDir + " on the first control-plane node"
	if found := h.snapshots(snapshotGlob); len(found) > 0 {
		wayBack += "; the newest here is " + filepath.Base(found[len(found)-1])
	}
	return fmt.Errorf("etcd %s cannot open the data of %s once every member has that minor. While another still runs the earlier one, "+
		"copy the revision back with `cp`. After that the way back is %s", kept, runs, wayBack)
}

// differs reports whether a kept revision says something else than the manifest and the files in place.
func (h *Host) differs(current, kept *manifestFile) bool {
	found, err := h.readFiles(maps.Keys(kept.files))
	return err != nil || kept.digest() != current.digest() || !maps.EqualFunc(found.Data(), kept.files.Data(), bytes.Equal)
}

// lastReadable stands in for a damaged manifest, which no longer says which keys are in use.
func (h *Host) lastReadable(component v1alpha1.Component) *manifestFile {
	revisions, _ := h.Revisions(component) // the caller has just read one
	for _, revision := range slices.Backward(revisions) {
		if f := h.readRevision(revision); f.pod != nil {
			return f
		}
	}
	return &manifestFile{}
}

func (h *Host) revisionToRestore(request RestoreRequest, current *manifestFile) (int, *manifestFile, error) {
	number := request.Revision
	if number == 0 {
		revisions, err := h.Revisions(request.Component)
		if err != nil {
			return 0, nil, err
		}
		for _, revision := range slices.Backward(revisions) {
			if f := h.readRevision(revision); f.pod != nil && h.differs(current, f) {
				number = revision.Number
				break
			}
		}
		if number == 0 {
			return 0, nil, fmt.Errorf("no other revision of %s is kept in %s", request.Component, h.revisionsDir(request.Component))
		}
	}
	f, err := h.revision(request.Component, number)
	if err == nil {
		f, err = f.edited(f.pod)
	}
	return number, f, err
}
