package check

import (
	"context"
	"errors"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// candidates is how many objects of a resource are searched for one that a webhook has asked to see.
const candidates = 500

// provoke sends a dry run that a webhook has asked to see, and returns the API server's answer. It takes an object that
// exists, because only that is sure to be valid.
func (s *session) provoke(ctx context.Context, hook webhook) error {
	namespaces, err := s.namespacesFor(ctx, hook)
	if err != nil {
		return err
	}
	selector, err := metav1.LabelSelectorAsSelector(hook.objects)
	if err != nil {
		return err
	}
	for _, rule := range hook.rules {
		updates := covers(rule.Operations, admissionv1.Update)
		if !updates && !covers(rule.Operations, admissionv1.Create) {
			continue
		}
		for _, resource := range resourcesIn(rule.Rule) {
			list, err := s.names.Resource(resource).List(ctx, metav1.ListOptions{LabelSelector: selector.String(), Limit: candidates})
			if ignoreNotFound(err) != nil {
				return err
			}
			if err != nil {
				continue // a rule may name a resource that this cluster does not have
			}
			at := slices.IndexFunc(list.Items, func(object metav1.PartialObjectMetadata) bool {
				if resource.GroupResource().String() == "namespaces" {
					return slices.Contains(namespaces, object.Name)
				}
				return object.Namespace == "" || slices.Contains(namespaces, object.Namespace)
			})
			if at >= 0 {
				return s.dryRun(ctx, resource, list.Items[at].ObjectMeta, updates)
			}
		}
	}
	return errors.New("there is no object whose creation or update it has asked to see")
}

func covers[T ~string](list []T, item T) bool {
	return slices.Contains(list, item) || slices.Contains(list, "*")
}

// resourcesIn returns the resources that a rule names. ConfigMaps stand for every resource, since each namespace has one.
func resourcesIn(rule admissionv1.Rule) (resources []schema.GroupVersionResource) {
	orElse := func(name, wildcard string) string {
		if name == "*" || name == "*/*" {
			return wildcard
		}
		return name
	}
	for _, group := range rule.APIGroups {
		for _, version := range rule.APIVersions {
			for _, name := range rule.Resources {
				if name = orElse(name, "configmaps"); !strings.Contains(name, "/") {
					resources = append(resources, schema.GroupVersionResource{Group: orElse(group, ""), Version: orElse(version, "v1"), Resource: name})
				}
			}
		}
	}
	return resources
}

// dryRun updates an object with no change, or creates it again. Admission comes before the API server finds that it exists.
func (s *session) dryRun(ctx context.Context, resource schema.GroupVersionResource, object metav1.ObjectMeta, update bool) error {
	if update {
		_, err := s.names.Resource(resource).Namespace(object.Namespace).Patch(ctx, object.Name, types.MergePatchType, []byte("{}"), metav1.PatchOptions{DryRun: dryRun.DryRun})
		return err
	}
	// A webhook may name any resource, so there is no type for the object.
	objects := s.untyped.Resource(resource).Namespace(object.Namespace)
	whole, err := objects.Get(ctx, object.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	whole.SetResourceVersion("")
	_, err = objects.Create(ctx, whole, dryRun)
	return err
}
