package addon

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
)

const (
	// InventoryLabel marks the ConfigMap that lists an Addon's objects. It outlives the Addon.
	InventoryLabel = "kubeadm-operator.dev/inventory"
	inventoryKey   = "inventory.json"
)

type reference = v1alpha1.ObjectReference

// Reference names an object.
func Reference(o *object) v1alpha1.ObjectReference {
	return reference{APIVersion: o.GetAPIVersion(), Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName()}
}

// Describe names an object in a message.
func Describe(r v1alpha1.ObjectReference) string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + path.Join(r.Namespace, r.Name)
}

// identity stays the same when a package moves an object to a later API version.
type identity struct {
	schema.GroupKind
	client.ObjectKey
}

func identify(r reference) identity {
	return identity{schema.FromAPIVersionAndKind(r.APIVersion, r.Kind).GroupKind(), client.ObjectKey{Namespace: r.Namespace, Name: r.Name}}
}

// without returns those of all that are not among some.
func without(all, some []reference) []reference {
	taken := map[identity]bool{}
	for _, r := range some {
		taken[identify(r)] = true
	}
	return slices.DeleteFunc(slices.Clone(all), func(r reference) bool { return taken[identify(r)] })
}

// Record is what an inventory stores.
type Record struct {
	Version int `json:"version"`
	// Complete is true once a whole package has become healthy, and Healthy is the last version that did.
	Complete bool                       `json:"complete,omitempty"`
	Healthy  string                     `json:"healthy,omitempty"`
	Objects  []v1alpha1.ObjectReference `json:"objects"`
}

// Inventory lists every object that may have been applied for an Addon, and has not been pruned.
type Inventory struct {
	Record
	client client.Client
	stored corev1.ConfigMap
}

// ReadInventory returns an empty one if none is stored.
func ReadInventory(ctx context.Context, c client.Client, namespace, addon string) (*Inventory, error) {
	i := &Inventory{client: c, stored: corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Namespace: namespace, Name: "addon-inventory-" + addon, Labels: map[string]string{InventoryLabel: addon},
	}}}
	stored := corev1.ConfigMap{}
	if err := c.Get(ctx, client.ObjectKeyFromObject(&i.stored), &stored); err != nil {
		return i, client.IgnoreNotFound(err)
	}
	record, err := format.Decode[Record](format.AddonInventory, []byte(stored.Data[inventoryKey]))
	if err != nil {
		return i, Problem{v1alpha1.ReasonConflict, fmt.Errorf("ConfigMap %s/%s is no inventory, since %w. Delete it to go on; what it listed is then never pruned", namespace, stored.Name, err)}
	}
	i.Record = *record
	i.stored = stored
	return i, nil
}

func (i *Inventory) store(ctx context.Context, next Record) error {
	next.Version = format.AddonInventory.Version()
	if digest.JSON(next) == digest.JSON(i.Record) {
		return nil
	}
	if len(next.Objects) > 2*maxObjects {
		return Problem{v1alpha1.ReasonInvalidSpec, fmt.Errorf("with those that are still to be pruned it would have more than %d objects: let an earlier version become healthy first", 2*maxObjects)}
	}
	data, err := json.Marshal(next)
	i.stored.Data = map[string]string{inventoryKey: string(data)}
	switch {
	case err != nil:
	case i.stored.ResourceVersion == "":
		err = i.client.Create(ctx, &i.stored)
	default:
		err = i.client.Update(ctx, &i.stored)
	}
	if err != nil {
		return fmt.Errorf("store ConfigMap %s: %w", i.stored.Name, err)
	}
	i.Record = next
	return nil
}
