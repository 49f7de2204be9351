// Package history keeps the past settings of each configuration object as ControllerRevisions.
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
	kept       = 10
	ownerLabel = "kubeadm-operator.dev/owner-uid"
)

// stored is a ControllerRevision's data.
type stored struct {
	Version  int                   `json:"version"`
	Settings v1alpha1.ControlPlane `json:"settings"`
}

// List returns the revisions of each object, oldest first.
func List(ctx context.Context, c client.Client, namespace string) (map[types.UID][]appsv1.ControllerRevision, error) {
	var list appsv1.ControllerRevisionList
	if err := c.List(ctx, &list, client.InNamespace(namespace), client.HasLabels{ownerLabel}); err != nil {
		return nil, fmt.Errorf("list the past specs: %w", err)
	}
	slices.SortFunc(list.Items, func(a, b appsv1.ControllerRevision) int { return cmp.Compare(a.Revision, b.Revision) })
	all := map[types.UID][]appsv1.ControllerRevision{}
	for _, r := range list.Items {
		owner := types.UID(r.Labels[ownerLabel])
		all[owner] = append(all[owner], r)
	}
	return all, nil
}

// Settings returns what a revision holds.
func Settings(r appsv1.ControllerRevision) (v1alpha1.ControlPlane, error) {
	data, err := format.Decode[stored](format.HistoryEntry, r.Data.Raw)
	if err != nil {
		return v1alpha1.ControlPlane{}, fmt.Errorf("read ControllerRevision %s: %w", r.Name, err)
	}
	return data.Settings, nil
}

// Record makes an object's settings its newest revision, unless they are, and prunes the oldest.
func Record(ctx context.Context, c client.Client, namespace string, owner client.Object, settings v1alpha1.ControlPlane, own []appsv1.ControllerRevision) error {
	name := func(number int64) string {
		return fmt.Sprintf("spec-%s-%d", digest.Of(string(owner.GetUID()), digest.JSON(settings)), number)
	}
	var newest int64
	if len(own) > 0 {
		newest = own[len(own)-1].Revision
		if own[len(own)-1].Name == name(newest) {
			return nil
		}
	}
	data, err := json.Marshal(stored{format.HistoryEntry.Version(), settings})
	revision := &appsv1.ControllerRevision{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name(newest + 1), Labels: map[string]string{ownerLabel: string(owner.GetUID())}},
		Revision:   newest + 1, Data: runtime.RawExtension{Raw: data},
	}
	if err = errors.Join(err, controllerutil.SetOwnerReference(owner, revision, c.Scheme())); err == nil {
		err = c.Create(ctx, revision)
	}
	for i := 0; i <= len(own)-kept && err == nil; i++ {
		err = client.IgnoreNotFound(c.Delete(ctx, &own[i]))
	}
	if err != nil {
		return fmt.Errorf("keep the spec of %s: %w", owner.GetName(), err)
	}
	return nil
}
