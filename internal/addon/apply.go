package addon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
)

// fieldManager is the same for the plugin and the controller, so that either goes on from the other.
const fieldManager = client.FieldOwner("kubeadm-operator-addon")

var (
	namespaceKind = schema.GroupKind{Kind: "Namespace"}
	crdKind       = schema.GroupKind{Group: apiextensionsv1.GroupName, Kind: "CustomResourceDefinition"}
	// groundwork is what the API server has to have before it can judge other objects.
	groundwork = []schema.GroupKind{namespaceKind, crdKind, {Group: "rbac.authorization.k8s.io", Kind: "Role"}, {Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}}
	// neverPruned would take others' objects or data with them.
	neverPruned = []schema.GroupKind{namespaceKind, crdKind, {Kind: "PersistentVolumeClaim"}, {Kind: "PersistentVolume"}}
)

// Applier makes a cluster have one Addon's objects.
type Applier struct {
	// Client has the rights with which they are read and written.
	Client    client.Client
	Name      string
	Inventory *Inventory
	// DryRun stops before the first write.
	DryRun bool
	// Unchanged may be kept from one run to the next. It spares the dry run of an object of which neither side has changed.
	Unchanged map[v1alpha1.ObjectReference]string
}

// Outcome is how far one run has got.
type Outcome struct {
	// Changes say what was written, or would be.
	Changes []string
	// Waiting, if set, is why the rest comes in a later run.
	Waiting string
	// Health is that of the package's objects, once all are applied.
	Health []Health
}

// step is one object of the package.
type step struct {
	want, live *object
	differs    bool
}

func (s *step) kind() schema.GroupKind { return s.want.GroupVersionKind().GroupKind() }

// first is true for what changes nothing that runs, and for a CRD, against whose new schema its objects are tried.
func (s *step) first() bool {
	return s.differs && (s.kind() == crdKind || s.live == nil && slices.Contains(groundwork, s.kind()))
}

// Run has the API server try every object before it writes one, and prunes once all are healthy. It can be cut off
// anywhere. The outcome counts also where there is an error.
func (a *Applier) Run(ctx context.Context, r *Rendered) (o Outcome, _ error) {
	steps, unjudged, err := a.tryAll(ctx, r)
	if err != nil {
		return o, err
	}
	if unjudged != nil {
		o.Waiting = "the package's namespaces, roles and CRDs go first, and then " + Describe(Reference(unjudged)) + " is tried"
		steps = slices.DeleteFunc(steps, func(s *step) bool { return !s.first() })
	}
	var wanted []reference
	for _, s := range steps {
		wanted = append(wanted, Reference(s.want))
	}
	stale := without(a.Inventory.Objects, wanted)
	if !a.DryRun {
		next := a.Inventory.Record
		next.Objects = slices.Concat(wanted, stale)
		if err := a.Inventory.store(ctx, next); err != nil {
			return o, err
		}
	}
	for _, s := range steps {
		if err := a.write(ctx, s, &o); err != nil {
			return o, err
		}
	}
	if o.Waiting != "" {
		return o, nil
	}
	for _, s := range steps {
		o.Health = append(o.Health, judge(Reference(s.want), s.live))
	}
	if Worst(o.Health) != nil && !a.DryRun {
		return o, nil
	}
	for _, reference := range slices.Backward(stale) {
		if err := a.prune(ctx, reference, &o); err != nil {
			return o, refusal("prune", reference, err)
		}
	}
	if a.DryRun {
		return o, nil
	}
	return o, a.Inventory.store(ctx, Record{Complete: true, Healthy: r.Version, Objects: wanted})
}

// tryAll returns the steps in the order in which to write them, and an object that cannot be judged before the first
// of them are written, if there is one.
func (a *Applier) tryAll(ctx context.Context, r *Rendered) (steps []*step, unjudged *object, _ error) {
	for _, o := range r.Objects {
		steps = append(steps, &step{want: o.DeepCopy()})
	}
	slices.SortStableFunc(steps, func(a, b *step) int { return rank(a.kind()) - rank(b.kind()) })
	defined, ahead := map[schema.GroupKind]*step{}, false
	for _, s := range steps {
		err := a.try(ctx, s)
		_, ours := errors.AsType[Problem](err)
		missing := apierrors.IsNotFound(err) || meta.IsNoMatchError(err)
		switch crd := defined[s.kind()]; {
		case err == nil:
		case !ours && (ahead && missing || crd != nil && (crd.differs || missing && !judge(reference{}, crd.live).Good())):
			s.differs = false
			unjudged = s.want
		default:
			return nil, nil, refusal("apply", Reference(s.want), err)
		}
		var crd apiextensionsv1.CustomResourceDefinition
		ahead = ahead || s.first()
		if s.kind() == crdKind && runtime.DefaultUnstructuredConverter.FromUnstructured(s.want.Object, &crd) == nil {
			defined[schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}] = s
		}
	}
	return steps, unjudged, nil
}

// rank has a pod find what it mounts, and a webhook judge nothing before its own server exists.
func rank(kind schema.GroupKind) int {
	switch at := slices.Index(groundwork, kind); {
	case at >= 0:
		return at - len(groundwork)
	case kind.Group == "admissionregistration.k8s.io":
		return 2
	case kind.Group == "" && kind.Kind != "Pod", kind.Group == "rbac.authorization.k8s.io", kind.Group == "scheduling.k8s.io":
		return 0
	}
	return 1
}

func (a *Applier) try(ctx context.Context, s *step) error {
	switch namespaced, err := a.Client.IsObjectNamespaced(s.want); {
	case err != nil:
		return err
	case !namespaced: // kustomize gives one to every kind that it does not know
		s.want.SetNamespace("")
	case s.want.GetNamespace() == "":
		return Problem{v1alpha1.ReasonInvalidSpec, errors.New("it has no namespace: give it one, or set namespace in a kustomization.yaml")}
	}
	var err error
	s.live, err = read(ctx, a.Client, Reference(s.want))
	if err != nil {
		return err
	}
	if s.live != nil {
		if owner := s.live.GetLabels()[v1alpha1.AddonLabel]; owner != a.Name {
			return Problem{v1alpha1.ReasonNotOwned, notOwned(owner, a.Name)}
		}
		if a.Unchanged[Reference(s.want)] == s.state() {
			return nil
		}
	}
	tried, err := a.send(ctx, s, client.DryRunAll)
	s.differs = err == nil && (s.live == nil || meaning(tried) != meaning(s.live))
	if err == nil && !s.differs {
		a.noteUnchanged(s)
	}
	return err
}

func notOwned(owner, addon string) error {
	if owner != "" {
		return fmt.Errorf("it belongs to Addon %s", owner)
	}
	return fmt.Errorf("it exists, and is not this Addon's: take it out of the package, or hand it over with the label %s=%s", v1alpha1.AddonLabel, addon)
}

func (s *step) state() string { return s.live.GetResourceVersion() + " " + digest.JSON(s.want.Object) }

func (a *Applier) noteUnchanged(s *step) {
	if a.Unchanged != nil {
		a.Unchanged[Reference(s.want)] = s.state()
	}
}

// meaning leaves out what others move between a read and a dry run.
func meaning(o *object) string {
	o = o.DeepCopy()
	o.SetManagedFields(nil)
	o.SetResourceVersion("")
	delete(o.Object, "status")
	return digest.JSON(o.Object)
}

// send forces its fields only on the very object that was seen to be ours.
func (a *Applier) send(ctx context.Context, s *step, options ...client.ApplyOption) (*object, error) {
	o := s.want.DeepCopy()
	if s.live != nil {
		o.SetUID(s.live.GetUID())
		options = append(options, client.ForceOwnership)
	}
	return o, a.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(o), append(options, fieldManager)...)
}

func (a *Applier) write(ctx context.Context, s *step, o *Outcome) (err error) {
	if !s.differs {
		return nil
	}
	verb := "changed "
	if s.live == nil {
		verb = "created "
	}
	if !a.DryRun {
		s.live, err = a.send(ctx, s)
		if err != nil {
			return refusal("apply", Reference(s.want), err)
		}
		a.noteUnchanged(s)
	}
	o.Changes = append(o.Changes, verb+Describe(Reference(s.want)))
	return nil
}

func (a *Applier) prune(ctx context.Context, r reference, o *Outcome) error {
	delete(a.Unchanged, r)
	live, err := read(ctx, a.Client, r)
	if live == nil || live.GetLabels()[v1alpha1.AddonLabel] != a.Name {
		return err
	}
	if slices.Contains(neverPruned, identify(r).GroupKind) {
		o.Changes = append(o.Changes, "left "+Describe(r)+", whose kind is never pruned")
		return nil
	}
	if !a.DryRun {
		seen := client.Preconditions{UID: new(live.GetUID()), ResourceVersion: new(live.GetResourceVersion())}
		if err := a.Client.Delete(ctx, live, seen, client.PropagationPolicy("Background")); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	o.Changes = append(o.Changes, "pruned "+Describe(r))
	return nil
}

// refusal makes a Problem of an answer that another try would get too.
func refusal(verb string, r reference, err error) error {
	told := fmt.Errorf("cannot %s %s: %w", verb, Describe(r), err)
	if problem, found := errors.AsType[Problem](err); found {
		return Problem{problem.Reason, told}
	}
	// An object that does not fit its schema gets code 500 from a server-side apply.
	if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsRequestEntityTooLargeError(err) ||
		meta.IsNoMatchError(err) || strings.Contains(err.Error(), "failed to create typed patch object") {
		return Problem{string(v1alpha1.OutcomeRefused), told}
	}
	return told
}
