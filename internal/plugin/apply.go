package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/deploy"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/reconciler"
)

// apply is a way to run kubectl apply.
type apply struct {
	serverSide bool
	manager    string
}

// dryRun returns the objects as the API server would store them. What a file leaves out may stay or go, by what was
// applied before, so the file alone does not tell.
func (a apply) dryRun(ctx context.Context, c client.Client, objects [][]byte) (reconciler.Proposal, error) {
	p := reconciler.Proposal{Sources: effective.NewSources()}
	for _, data := range objects {
		// A typed object could not tell a field that is left out from one that is empty.
		object := &unstructured.Unstructured{}
		if err := object.UnmarshalJSON(data); err != nil {
			return p, err
		}
		kind, name := object.GetKind(), object.GetName()
		if kind == "ConfigMap" || kind == "Secret" {
			if object.GetNamespace() != deploy.Namespace {
				return p, fmt.Errorf("%s %s needs metadata.namespace %s, since files come from no other", kind, name, deploy.Namespace)
			}
		}
		typed, err := c.Scheme().New(object.GroupVersionKind())
		if err == nil {
			err = a.send(ctx, c, object)
		}
		if err == nil {
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed)
		}
		if err != nil {
			return p, fmt.Errorf("try %s %s: %w", kind, name, err)
		}
		switch typed := typed.(type) {
		case *v1alpha1.ClusterConfiguration:
			p.Cluster = typed
		case *v1alpha1.NodeConfiguration:
			p.Nodes = append(p.Nodes, *typed)
		case *corev1.ConfigMap:
			p.Sources.ConfigMaps[name] = typed
		case *corev1.Secret:
			p.Sources.Secrets[name] = typed
		}
	}
	return p, nil
}

func (a apply) send(ctx context.Context, c client.Client, object *unstructured.Unstructured) error {
	// These are in a dump of the object, and belong to the moment at which it was made.
	object.SetResourceVersion("")
	object.SetUID("")
	object.SetManagedFields(nil)
	delete(object.Object, "status")
	if a.serverSide {
		return c.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.DryRunAll, client.ForceOwnership, client.FieldOwner(cmp.Or(a.manager, "kubectl")))
	}
	owner, live := client.FieldOwner(cmp.Or(a.manager, "kubectl-client-side-apply")), object.DeepCopy()
	if err := c.Get(ctx, client.ObjectKeyFromObject(object), live); apierrors.IsNotFound(err) {
		return c.Create(ctx, object, client.DryRunAll, owner)
	} else if err != nil {
		return err
	}
	wanted, errWanted := object.MarshalJSON()
	current, errCurrent := live.MarshalJSON()
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch([]byte(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), wanted, current)
	if err := errors.Join(errWanted, errCurrent, err); err != nil {
		return err
	}
	return c.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch), client.DryRunAll, owner)
}
