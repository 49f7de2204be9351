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

// These annotations hold the value to roll back to. They are removed once the change has rolled out.
const (
	PreviousImage = "kubeadm-operator.dev/previous-image"
	// PreviousConfig is on kube-proxy's DaemonSet.
	PreviousConfig = "kubeadm-operator.dev/previous-config"
)

// RollingOut reports whether an upgrade is replacing the pods of kube-proxy's DaemonSet.
func RollingOut(d *appsv1.DaemonSet) bool { return d.Annotations[PreviousImage] != "" && !RolledOut(d) }

// RolledOut reports whether every pod of a DaemonSet has the current spec and is available.
func RolledOut(d *appsv1.DaemonSet) bool {
	s := d.Status
	return s.ObservedGeneration >= d.Generation && min(s.UpdatedNumberScheduled, s.NumberAvailable) >= s.DesiredNumberScheduled
}

// AddOn is the kube-proxy or the CoreDNS that kubeadm installed. An upgrade changes only its image, so the user's other edits are
// kept.
type AddOn struct {
	client    client.Client
	part      v1alpha1.Part
	object    client.Object
	template  *corev1.PodTemplateSpec
	container *corev1.Container
	// updated, available and wanted count pods. observed is true if the counts are for the current spec.
	updated, available, wanted int32
	observed                   bool
}

// ReadAddOn reads kube-proxy's DaemonSet or CoreDNS's Deployment. It returns nil if the add-on has been removed.
func ReadAddOn(ctx context.Context, c client.Client, part v1alpha1.Part) (*AddOn, error) {
	a := &AddOn{client: c, part: part}
	proxy := &appsv1.DaemonSet{}
	dns := &appsv1.Deployment{}
	a.object = proxy
	if part == v1alpha1.PartCoreDNS {
		a.object = dns
	}
	if err := c.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: string(part)}, a.object); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	a.template = &proxy.Spec.Template
	a.updated = proxy.Status.UpdatedNumberScheduled
	a.available = proxy.Status.NumberAvailable
	a.wanted = proxy.Status.DesiredNumberScheduled
	a.observed = proxy.Status.ObservedGeneration >= proxy.Generation
	if proxy.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
		a.wanted = 0 // With OnDelete the user replaces the pods, so do not wait for them.
	}
	if s := dns.Status; part == v1alpha1.PartCoreDNS {
		a.template = &dns.Spec.Template
		a.observed = s.ObservedGeneration >= dns.Generation
		a.updated = s.UpdatedReplicas
		a.available = s.AvailableReplicas - (s.Replicas - s.UpdatedReplicas)
		a.wanted = ptr.Deref(dns.Spec.Replicas, 1)
	}
	containers := a.template.Spec.Containers
	a.container = &containers[max(0, slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == string(part) }))]
	return a, nil
}

// Image returns the add-on's current image.
func (a *AddOn) Image() string { return a.container.Image }

// Stays returns why the add-on keeps its current image instead of getting the given one. It returns "" if it should be upgraded.
func (a *AddOn) Stays(image string) string {
	switch have, want := kubeadm.ImageVersion(a.Image()), kubeadm.ImageVersion(image); {
	case a.Image() == image:
		return string(a.part) + " already has the image " + image
	case have == "":
		return fmt.Sprintf("%s keeps the image %s, because its tag does not show whether it is older than %s", a.part, a.Image(), image)
	case want != "" && kubeadm.Reached(have, want):
		return fmt.Sprintf("%s keeps the image %s, because it is not older than %s", a.part, a.Image(), image)
	}
	return ""
}

// Begun reports whether the add-on has a new image that has not been confirmed or rolled back yet.
func (a *AddOn) Begun() bool { return a.object.GetAnnotations()[PreviousImage] != "" }

// Reconfiguring reports whether a change of the add-on's configuration is rolling out.
func (a *AddOn) Reconfiguring() bool { return a.object.GetAnnotations()[PreviousConfig] != "" }

// Begin sets the new image. For CoreDNS, the note says whether the Corefile was migrated.
func (a *AddOn) Begin(ctx context.Context, image string) (note string, err error) {
	if a.part == v1alpha1.PartCoreDNS {
		note, err = migrateCorefile(ctx, a.client, a.Image(), image)
		if err != nil {
			return "", err
		}
	}
	return note, a.store(ctx, image, a.Image())
}

// Progress says how many pods have been replaced, a number that never goes down. done is true once all are replaced and
// available.
func (a *AddOn) Progress() (text string, done bool) {
	if !a.observed {
		return "waiting for the controller manager to start rolling out " + a.Image(), false
	}
	text = fmt.Sprintf("%d of %d pods have the image %s", a.updated, max(a.wanted, a.updated), a.Image())
	return text, a.replaced()
}

func (a *AddOn) replaced() bool { return a.wanted == 0 || min(a.updated, a.available) >= a.wanted }

// Restart replaces the add-on's pods once for each id. It says how far that has got, and returns "" once it is done.
func (a *AddOn) Restart(ctx context.Context, id string) (progress string, _ error) {
	const annotation = "kubeadm-operator.dev/restarted-for"
	switch {
	case a.template.Annotations[annotation] != id:
		patch := client.StrategicMergeFrom(a.object.DeepCopyObject().(client.Object))
		metav1.SetMetaDataAnnotation(&a.template.ObjectMeta, annotation, id)
		if err := a.client.Patch(ctx, a.object, patch); err != nil {
			return "", fmt.Errorf("restart %s: %w", a.part, err)
		}
		fallthrough
	case !a.observed:
		return fmt.Sprintf("waiting for the controller manager to start replacing the pods of %s", a.part), nil
	case !a.replaced():
		return fmt.Sprintf("%d of %d pods of %s have been replaced and are available. "+
			"If that number does not rise, look at the pods with `kubectl --namespace kube-system get pods`", max(0, min(a.updated, a.available)), a.wanted, a.part), nil
	}
	return "", nil
}

// Confirm keeps the new image, and removes the annotation with the previous one.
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

// store sends a patch, because an update would drop any field that is newer than this client's API types.
func (a *AddOn) store(ctx context.Context, image, previous string) error {
	patch := client.StrategicMergeFrom(a.object.DeepCopyObject().(client.Object))
	annotations := a.object.GetAnnotations()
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
