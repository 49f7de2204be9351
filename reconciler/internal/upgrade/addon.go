package upgrade

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
)

// Annotations that have what to go back to, until a change has rolled out.
const (
	PreviousImage = "kubeadm-operator.dev/previous-image"
	// PreviousConfig is on kube-proxy's DaemonSet.
	PreviousConfig = "kubeadm-operator.dev/previous-config"
)

// RollingOut reports whether an upgrade is replacing the pods of kube-proxy's DaemonSet.
func RollingOut(d *appsv1.DaemonSet) bool { return d.Annotations[PreviousImage] != "" && !RolledOut(d) }

// RolledOut reports whether every pod of a DaemonSet has its current spec, and serves.
func RolledOut(d *appsv1.DaemonSet) bool {
	s := d.Status
	return s.ObservedGeneration >= d.Generation && min(s.UpdatedNumberScheduled, s.NumberAvailable) >= s.DesiredNumberScheduled
}

// AddOn is kubeadm's kube-proxy or its CoreDNS. Only the image changes, so whatever else was edited stays.
type AddOn struct {
	client    client.Client
	part      v1alpha1.Part
	object    client.Object
	container *corev1.Container
	// updated and available count pods, of wanted. They are for the current spec if observed.
	updated, available, wanted int32
	observed                   bool
}

// ReadAddOn returns nil for one that has been removed.
func ReadAddOn(ctx context.Context, c client.Client, part v1alpha1.Part) (*AddOn, error) {
	a, proxy, dns := &AddOn{client: c, part: part}, &appsv1.DaemonSet{}, &appsv1.Deployment{}
	a.object = proxy
	if part == v1alpha1.PartCoreDNS {
		a.object = dns
	}
	if err := c.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: string(part)}, a.object); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	containers := proxy.Spec.Template.Spec.Containers
	a.updated = proxy.Status.UpdatedNumberScheduled
	a.available = proxy.Status.NumberAvailable
	a.wanted = proxy.Status.DesiredNumberScheduled
	a.observed = proxy.Status.ObservedGeneration >= proxy.Generation
	if proxy.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
		a.wanted = 0 // whoever set that replaces the pods
	}
	if s := dns.Status; part == v1alpha1.PartCoreDNS {
		containers = dns.Spec.Template.Spec.Containers
		a.observed = s.ObservedGeneration >= dns.Generation
		a.updated = s.UpdatedReplicas
		a.available = s.AvailableReplicas - (s.Replicas - s.UpdatedReplicas)
		a.wanted = ptr.Deref(dns.Spec.Replicas, 1)
	}
	a.container = &containers[max(0, slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == string(part) }))]
	return a, nil
}

// Image returns the one that it has.
func (a *AddOn) Image() string { return a.container.Image }

// Stays returns why it keeps its image in place of that one, or "".
func (a *AddOn) Stays(image string) string {
	switch have, want := kubeadm.ImageVersion(a.Image()), kubeadm.ImageVersion(image); {
	case a.Image() == image:
		return "it has " + image + " already"
	case have == "":
		return a.Image() + " stays, since its tag does not tell whether it is older"
	case want != "" && kubeadm.Reached(have, want):
		return a.Image() + " stays, since it is not older"
	}
	return ""
}

// Begun reports whether it has a new image that has yet to be confirmed or rolled back.
func (a *AddOn) Begun() bool { return a.object.GetAnnotations()[PreviousImage] != "" }

// Reconfiguring reports whether a change of its config is rolling out.
func (a *AddOn) Reconfiguring() bool { return a.object.GetAnnotations()[PreviousConfig] != "" }

// Begin sets the image. The note says what became of the Corefile.
func (a *AddOn) Begin(ctx context.Context, image string) (note string, err error) {
	if a.part == v1alpha1.PartCoreDNS {
		note, err = migrateCorefile(ctx, a.client, a.Image(), image)
		if err != nil {
			return "", err
		}
	}
	return note, a.store(ctx, image, a.Image())
}

// Progress says how many pods have been replaced, which never goes down, and whether all of them serve.
func (a *AddOn) Progress() (text string, done bool) {
	if !a.observed {
		return a.Image() + " has yet to be seen by its controller", false
	}
	return fmt.Sprintf("%d of %d pods have %s", a.updated, max(a.wanted, a.updated), a.Image()), a.wanted == 0 || min(a.updated, a.available) >= a.wanted
}

// Confirm ends what Begin has begun.
func (a *AddOn) Confirm(ctx context.Context) error { return a.store(ctx, a.Image(), "") }

// RollBack undoes what Begin has done.
func (a *AddOn) RollBack(ctx context.Context) error {
	previous := a.object.GetAnnotations()[PreviousImage]
	if a.part == v1alpha1.PartCoreDNS {
		if err := restoreCorefile(ctx, a.client, previous, a.Image()); err != nil {
			return err
		}
	}
	return a.store(ctx, previous, "")
}

// store patches, since an update would drop the fields of a later release.
func (a *AddOn) store(ctx context.Context, image, previous string) error {
	patch, annotations := client.StrategicMergeFrom(a.object.DeepCopyObject().(client.Object)), a.object.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[PreviousImage] = previous
	if previous == "" {
		delete(annotations, PreviousImage)
	}
	a.container.Image = image
	a.object.SetAnnotations(annotations)
	if err := a.client.Patch(ctx, a.object, patch); err != nil {
		return fmt.Errorf("set the image of %s: %w", a.part, err)
	}
	return nil
}
