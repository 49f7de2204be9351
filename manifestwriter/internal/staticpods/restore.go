package staticpods

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/guard"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/etcd"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// RestoreRequest asks to restore a backup of a manifest.
type RestoreRequest struct {
	Component v1alpha1.Component
	// Revision is the Number of the backup, or 0 for the newest backup that differs from the current manifest.
	Revision   int
	IgnoreHold bool
	Waived     []v1alpha1.Guard
	Wait       plan.Wait
}

// Restore restores a backup of a manifest and its files. The current manifest may be damaged or missing.
func Restore(ctx context.Context, n *local.Node, j *transaction.Journal, id string, request RestoreRequest) (plan.Result, error) {
	if n.Held() && !request.IgnoreHold {
		return plan.NewResult(id, v1alpha1.OutcomeHeld, local.HeldMessage), nil
	}
	return Reinstate(ctx, n, j, id, Earlier{
		Component: request.Component, Wait: request.Wait,
		Find: func(current *local.Manifest) (*local.Manifest, string, error) {
			number, m, err := backupToRestore(n, request, current)
			return m, fmt.Sprint("backup ", number), err
		},
		Check: func(current, next *local.Manifest) error {
			found, err := RestoreObjections(n, request.Component, current, next)
			return cmp.Or(err, guard.Refuse(found, "", request.Waived))
		},
	})
}

// Earlier is a manifest that a component ran before.
type Earlier struct {
	Component v1alpha1.Component
	// Find returns that manifest with its files, and what messages call it.
	Find func(current *local.Manifest) (m *local.Manifest, name string, _ error)
	// Check returns why the current manifest must not be replaced with it, or nil.
	Check func(current, next *local.Manifest) error
	// Down is true if the caller knows that the component does not work.
	Down bool
	Wait plan.Wait
}

// Reinstate replaces a manifest with an earlier one. The current manifest may be damaged or missing.
func Reinstate(ctx context.Context, n *local.Node, j *transaction.Journal, id string, earlier Earlier) (plan.Result, error) {
	component := earlier.Component
	// Resume only the open change of another component. For this one, the caller has just chosen what it should run.
	if local.Verifies(earlier.Wait) && j.StaticPod != nil && j.StaticPod.Component != component {
		if err := Resume(ctx, n, j); err != nil {
			return plan.Result{}, err
		}
	}
	manifests, err := n.Scan()
	if err != nil {
		return plan.Result{}, err
	}
	current := cmp.Or(manifests[component], &local.Manifest{Name: string(component) + ".yaml"})
	if current.Blocked {
		return transaction.Refused(id, current.Problem), nil
	}
	next, name, err := earlier.Find(current)
	if err == nil {
		next, err = next.Edited(next.Pod)
	}
	if err != nil {
		return plan.Result{}, err
	}
	current.Files, err = n.ReadAllDelivered(maps.Keys(next.Files))
	if err != nil {
		return transaction.Refused(id, err), nil
	}
	if !differs(n, current, next) {
		return plan.NewResult(id, v1alpha1.OutcomeUnchanged, "the manifest already matches "+name), nil
	}
	if err := earlier.Check(current, next); err != nil {
		return transaction.Refused(id, err), nil
	}
	manifests[component] = next
	e := &transaction.StaticPod{
		Record:    transaction.Record{ID: id, Summary: "restored " + name},
		Component: component, NodeIP: manifests.NodeIP(), Wait: earlier.Wait, TakesBack: j.RunningTrial(component) != nil,
	}
	e.Repair = local.Verifies(e.Wait) && component.CarriesAPI() &&
		(earlier.Down || current.Pod != nil && n.Down(ctx, current.Pod, component, e.NodeIP))
	return Replace(ctx, n, j, Change{Entry: e, Current: current, Next: next})
}

// RestoreObjections returns what the guards have against a return to an earlier manifest. The error is an objection that nobody
// can waive.
func RestoreObjections(n *local.Node, component v1alpha1.Component, current, next *local.Manifest) ([]guard.Objection, error) {
	found := objections(n, component, current, next)
	last := current
	if current.Pod == nil {
		// A damaged manifest does not show which version ran or which encryption keys are in use, so take that from the newest
		// backup.
		last = lastReadable(n, component)
		found = append(found, keyObjections(n, component, last, next)...)
	}
	// Whatever the manifests say, the files that are about to be replaced may have keys that the earlier ones lack.
	if !slices.ContainsFunc(found, func(o guard.Objection) bool { return o.Guard == v1alpha1.GuardEncryption }) {
		found = append(found, keyObjections(n, component, next, next)...)
	}
	if component == v1alpha1.ComponentEtcd {
		return found, etcd.RefuseEarlierMinor(n, last.Pod, next.Pod)
	}
	return found, nil
}

// differs reports whether a backup differs from the current manifest and files.
func differs(n *local.Node, current, backup *local.Manifest) bool {
	found, err := n.ReadAllDelivered(maps.Keys(backup.Files))
	return err != nil || backup.Digest != current.Digest || !maps.EqualFunc(found.Data(), backup.Files.Data(), bytes.Equal)
}

func lastReadable(n *local.Node, component v1alpha1.Component) *local.Manifest {
	revisions, _ := Revisions(n, component) // The caller has just read one of them.
	for _, revision := range slices.Backward(revisions) {
		if m := loadBackup(n, component, revision); m.Pod != nil {
			return m
		}
	}
	return &local.Manifest{}
}

func backupToRestore(n *local.Node, request RestoreRequest, current *local.Manifest) (number int, m *local.Manifest, err error) {
	number = request.Revision
	if number == 0 {
		number, err = newestThatDiffers(n, request.Component, current)
		if err != nil {
			return 0, nil, err
		}
	}
	m, err = readBackup(n, request.Component, number)
	return number, m, err
}

func newestThatDiffers(n *local.Node, component v1alpha1.Component, current *local.Manifest) (int, error) {
	revisions, err := Revisions(n, component)
	if err != nil {
		return 0, err
	}
	for _, revision := range slices.Backward(revisions) {
		if m := loadBackup(n, component, revision); m.Pod != nil && differs(n, current, m) {
			return revision.Number, nil
		}
	}
	return 0, fmt.Errorf("there is no backup of %s in %s that differs from the current manifest", component, n.Path(revisionsDir(component)))
}

// HasOtherBackup reports whether a component has a backup that differs from its manifest, which may be nil.
func HasOtherBackup(n *local.Node, component v1alpha1.Component, current *local.Manifest) bool {
	_, err := newestThatDiffers(n, component, cmp.Or(current, &local.Manifest{}))
	return err == nil
}
