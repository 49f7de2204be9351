package memapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"strconv"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Call is one request.
type Call struct {
	// Verb is get, list, create, update, patch or delete.
	Verb string
	// Object is nil for a list.
	Object client.Object
	DryRun bool
}

// Writes reports whether the call may change the store.
func (c Call) Writes() bool { return c.Verb != "get" && c.Verb != "list" && !c.DryRun }

// Client is a client.Client on a Store. A method that the simulator does not model panics.
type Client struct {
	client.Client
	Store *Store
	Kinds *runtime.Scheme
	// Send models the network and the server. It calls serve, unless the request is lost or refused.
	Send func(ctx context.Context, call Call, serve func() error) error
}

func (c *Client) Scheme() *runtime.Scheme { return c.Kinds }

func resource(object client.Object) schema.GroupResource {
	return schema.GroupResource{Resource: reflect.TypeOf(object).Elem().Name()}
}

func (c *Client) existing(object client.Object, key client.ObjectKey) (client.Object, error) {
	stored := c.Store.stored(reflect.TypeOf(object), key.Namespace, key.Name)
	if stored == nil {
		return nil, apierrors.NewNotFound(resource(object), key.Name)
	}
	return stored, nil
}

func copyInto(to, from runtime.Object) {
	reflect.ValueOf(to).Elem().Set(reflect.ValueOf(from.DeepCopyObject()).Elem())
}

// received returns the object as a server would decode it. Times lose their fractions of a second, and empty lists become nil.
func received(object client.Object) (client.Object, error) {
	if secret, isSecret := object.(*corev1.Secret); isSecret {
		return secret.DeepCopy(), nil
	}
	data, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	return decode(object, data)
}

func decode(like client.Object, data []byte) (client.Object, error) {
	object := reflect.New(reflect.TypeOf(like).Elem()).Interface().(client.Object)
	return object, json.Unmarshal(data, object)
}

func (c *Client) Get(ctx context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	return c.Send(ctx, Call{Verb: "get"}, func() error {
		stored, err := c.existing(object, key)
		if err == nil {
			copyInto(object, stored)
		}
		return err
	})
}

func (c *Client) matching(kind reflect.Type, options *client.ListOptions) (found []client.Object) {
	for _, object := range c.Store.objects[kind] {
		switch {
		case options.Namespace != "" && object.GetNamespace() != options.Namespace:
		case options.LabelSelector != nil && !options.LabelSelector.Matches(labels.Set(object.GetLabels())):
		case options.FieldSelector != nil && !options.FieldSelector.Matches(fieldsOf(object)):
		default:
			found = append(found, object)
		}
	}
	return found
}

func fieldsOf(object client.Object) fields.Set {
	set := fields.Set{"metadata.name": object.GetName()}
	switch object := object.(type) {
	case *corev1.Node:
		set["spec.unschedulable"] = strconv.FormatBool(object.Spec.Unschedulable)
	case *corev1.Pod:
		set["spec.nodeName"] = object.Spec.NodeName
	}
	return set
}

// List returns everything as one page.
func (c *Client) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	return c.Send(ctx, Call{Verb: "list"}, func() error {
		chosen := (&client.ListOptions{}).ApplyOptions(options)
		list.SetResourceVersion(strconv.FormatInt(c.Store.version, 10))
		if partial, isPartial := list.(*metav1.PartialObjectMetadataList); isPartial {
			return c.listMetadata(partial, chosen)
		}
		items := field(list, "Items")
		found := c.matching(reflect.PointerTo(items.Type().Elem()), chosen)
		items.Set(reflect.MakeSlice(items.Type(), len(found), len(found)))
		for i, object := range found {
			copyInto(items.Index(i).Addr().Interface().(runtime.Object), object)
		}
		return nil
	})
}

func (c *Client) listMetadata(list *metav1.PartialObjectMetadataList, options *client.ListOptions) error {
	kind, err := c.Kinds.New(list.GroupVersionKind().GroupVersion().WithKind(strings.TrimSuffix(list.Kind, "List")))
	if err != nil {
		return err
	}
	list.Items = nil
	for _, object := range c.matching(reflect.TypeOf(kind), options) {
		list.Items = append(list.Items, *meta.AsPartialObjectMetadata(object).DeepCopy())
	}
	return nil
}

// write stores the object that prepare returns, and copies the stored object into the caller's.
func (c *Client) write(ctx context.Context, call Call, prepare func() (client.Object, error)) error {
	var next client.Object
	err := c.Send(ctx, call, func() (err error) {
		next, err = prepare()
		if err == nil && !call.DryRun {
			c.Store.Put(next)
		}
		return err
	})
	if err == nil {
		copyInto(call.Object, next)
	}
	return err
}

func (c *Client) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	dryRun := len((&client.CreateOptions{}).ApplyOptions(options).DryRun) > 0
	return c.write(ctx, Call{"create", object, dryRun}, func() (client.Object, error) {
		if _, err := c.existing(object, client.ObjectKeyFromObject(object)); err == nil {
			return nil, apierrors.NewAlreadyExists(resource(object), object.GetName())
		}
		return received(object)
	})
}

func (c *Client) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	dryRun := len((&client.UpdateOptions{}).ApplyOptions(options).DryRun) > 0
	// The real API server lets an update create a binding, and that is the only reason why the operator ever updates one.
	if _, isBinding := object.(*rbacv1.ClusterRoleBinding); isBinding && !dryRun {
		return c.Create(ctx, object)
	}
	return c.write(ctx, Call{"update", object, dryRun}, func() (client.Object, error) {
		next, err := received(object)
		if err != nil {
			return nil, err
		}
		return c.replacement(next, false)
	})
}

// replacement returns the object that an update should store. It checks the resource version, and copies from the stored object
// the fields that the request may not change.
func (c *Client) replacement(next client.Object, onlyStatus bool) (client.Object, error) {
	stored, err := c.existing(next, client.ObjectKeyFromObject(next))
	if err != nil {
		return nil, err
	}
	if version := next.GetResourceVersion(); version != "" && version != stored.GetResourceVersion() {
		return nil, Conflict(next)
	}
	if secret, isSecret := stored.(*corev1.Secret); isSecret && ptr.Deref(secret.Immutable, false) &&
		!reflect.DeepEqual(secret.Data, next.(*corev1.Secret).Data) {
		return nil, apierrors.NewForbidden(resource(next), next.GetName(), errors.New("it is immutable"))
	}
	next.SetUID(stored.GetUID())
	kept := []string{"Status"}
	if onlyStatus {
		kept = []string{"ObjectMeta", "Spec"}
	}
	stored = stored.DeepCopyObject().(client.Object)
	for _, name := range kept {
		if value := field(next, name); value.IsValid() {
			value.Set(field(stored, name))
		}
	}
	return next, nil
}

// Conflict is the error for an object that somebody else has changed.
func Conflict(object client.Object) error {
	return apierrors.NewConflict(resource(object), object.GetName(), errors.New("the object has been modified"))
}

// Patch supports only JSON merge patches.
func (c *Client) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	dryRun := len((&client.PatchOptions{}).ApplyOptions(options).DryRun) > 0
	return c.patch(ctx, Call{"patch", object, dryRun}, patch, false)
}

func (c *Client) patch(ctx context.Context, call Call, patch client.Patch, onlyStatus bool) error {
	return c.write(ctx, call, func() (client.Object, error) {
		if patch.Type() != types.MergePatchType {
			panic("the simulator has no patch of type " + patch.Type())
		}
		stored, err := c.existing(call.Object, client.ObjectKeyFromObject(call.Object))
		if err != nil {
			return nil, err
		}
		document, errStored := json.Marshal(stored)
		changes, errPatch := patch.Data(call.Object)
		patched, errMerge := jsonpatch.MergePatch(document, changes)
		next, errDecode := decode(stored, patched)
		if err := errors.Join(errStored, errPatch, errMerge, errDecode); err != nil {
			return nil, err
		}
		return c.replacement(next, onlyStatus)
	})
}

func (c *Client) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	conditions := cmp.Or((&client.DeleteOptions{}).ApplyOptions(options).Preconditions, &metav1.Preconditions{})
	return c.Send(ctx, Call{Verb: "delete", Object: object}, func() error {
		stored, err := c.existing(object, client.ObjectKeyFromObject(object))
		if err != nil {
			return err
		}
		if ptr.Deref(conditions.UID, stored.GetUID()) != stored.GetUID() ||
			ptr.Deref(conditions.ResourceVersion, stored.GetResourceVersion()) != stored.GetResourceVersion() {
			return Conflict(object)
		}
		c.Store.Delete(stored)
		return nil
	})
}

func (c *Client) DeleteAllOf(ctx context.Context, kind client.Object, options ...client.DeleteAllOfOption) error {
	return c.Send(ctx, Call{Verb: "delete", Object: kind}, func() error {
		for _, object := range c.matching(reflect.TypeOf(kind), &(&client.DeleteAllOfOptions{}).ApplyOptions(options).ListOptions) {
			c.Store.Delete(object)
		}
		return nil
	})
}

func (c *Client) Status() client.SubResourceWriter { return statusWriter{client: c} }

type statusWriter struct {
	client.SubResourceWriter
	client *Client
}

func (w statusWriter) Update(ctx context.Context, object client.Object, _ ...client.SubResourceUpdateOption) error {
	return w.client.write(ctx, Call{Verb: "update", Object: object}, func() (client.Object, error) {
		next, err := received(object)
		if err != nil {
			return nil, err
		}
		return w.client.replacement(next, true)
	})
}

func (w statusWriter) Patch(ctx context.Context, object client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
	return w.client.patch(ctx, Call{Verb: "patch", Object: object}, patch, true)
}
