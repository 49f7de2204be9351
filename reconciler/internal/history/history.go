// Package history keeps the past settings of each configuration object. Each history entry is a ControllerRevision.
package history

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
)

const (
	maxEntries      = 10
	ownerLabel      = "kubeadm-operator.dev/owner-uid"
	readyAnnotation = "kubeadm-operator.dev/was-ready"
)

// stored is a ControllerRevision's data.
type stored struct {
	Version  int                   `json:"version"`
	Settings v1alpha1.ControlPlane `json:"settings"`
	Pools    []v1alpha1.Pool       `json:"pools,omitempty"`
}

// List returns the history entries of each object, by the object's UID, oldest first.
func List(ctx context.Context, c client.Client, namespace string) (map[types.UID][]appsv1.ControllerRevision, error) {
	var list appsv1.ControllerRevisionList
	if err := c.List(ctx, &list, client.InNamespace(namespace), client.HasLabels{ownerLabel}); err != nil {
		return nil, fmt.Errorf("list the history entries (ControllerRevisions): %w", err)
	}
	slices.SortFunc(list.Items, func(a, b appsv1.ControllerRevision) int { return cmp.Compare(a.Revision, b.Revision) })
	all := map[types.UID][]appsv1.ControllerRevision{}
	for _, r := range list.Items {
		owner := types.UID(r.Labels[ownerLabel])
		all[owner] = append(all[owner], r)
	}
	return all, nil
}

// Settings returns the settings and the pools in a history entry.
func Settings(r appsv1.ControllerRevision) (v1alpha1.ControlPlane, []v1alpha1.Pool, error) {
	data, err := format.Decode[stored](format.HistoryEntry, r.Data.Raw)
	if err != nil {
		return v1alpha1.ControlPlane{}, nil, fmt.Errorf("read ControllerRevision %s: %w", r.Name, err)
	}
	return data.Settings, data.Pools, nil
}

// WasReady reports whether the object has been Ready with the settings of a history entry.
func WasReady(r appsv1.ControllerRevision) bool { return r.Annotations[readyAnnotation] == "true" }

// Spec is an object's current settings.
type Spec struct {
	Owner    client.Object
	Settings v1alpha1.ControlPlane
	Pools    []v1alpha1.Pool
	// Ready is true if the object is Ready with these settings.
	Ready bool
}

func (s Spec) name(number int64) string {
	parts := []string{string(s.Owner.GetUID()), digest.JSON(s.Settings)}
	if len(s.Pools) > 0 { // Without pools, the name stays the one that earlier releases have stored.
		parts = append(parts, digest.JSON(s.Pools))
	}
	return fmt.Sprintf("spec-%s-%d", digest.Of(parts...), number)
}

// Record adds a history entry with an object's settings, unless the newest entry already has them, and deletes the oldest
// entries. entries is the object's history so far.
func Record(ctx context.Context, c client.Client, namespace string, spec Spec, entries []appsv1.ControllerRevision) error {
	var newest appsv1.ControllerRevision
	if len(entries) > 0 {
		newest = entries[len(entries)-1]
	}
	var err error
	switch {
	case newest.Name != spec.name(newest.Revision):
		err = add(ctx, c, namespace, spec, newest.Revision+1)
		if err == nil {
			err = prune(ctx, c, entries)
		}
	case spec.Ready && !WasReady(newest):
		metav1.SetMetaDataAnnotation(&newest.ObjectMeta, readyAnnotation, "true")
		err = c.Update(ctx, &newest)
	}
	if err != nil {
		return fmt.Errorf("save the spec of %s in its history: %w", spec.Owner.GetName(), err)
	}
	return nil
}

func add(ctx context.Context, c client.Client, namespace string, spec Spec, number int64) error {
	data, err := json.Marshal(stored{format.HistoryEntry.Version(), spec.Settings, spec.Pools})
	revision := &appsv1.ControllerRevision{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: spec.name(number), Labels: map[string]string{ownerLabel: string(spec.Owner.GetUID())},
		},
		Revision: number, Data: runtime.RawExtension{Raw: data},
	}
	if spec.Ready {
		metav1.SetMetaDataAnnotation(&revision.ObjectMeta, readyAnnotation, "true")
	}
	if err := errors.Join(err, controllerutil.SetOwnerReference(spec.Owner, revision, c.Scheme())); err != nil {
		return err
	}
	return c.Create(ctx, revision)
}

// prune deletes the oldest entries to make room for the one that has just been added, which is not in older. It keeps the last
// entry that was Ready, so that `rollout undo` can reach it however many specs have been refused since.
func prune(ctx context.Context, c client.Client, older []appsv1.ControllerRevision) error {
	excess := max(0, len(older)+1-maxEntries)
	for i, r := range slices.Backward(older) {
		if WasReady(r) {
			older = slices.Concat(older[:i], older[i+1:])
			break
		}
	}
	for i := range excess {
		if err := client.IgnoreNotFound(c.Delete(ctx, &older[i])); err != nil {
			return err
		}
	}
	return nil
}
