// Package memapi is the Kubernetes API in memory, as far as the loop uses it: versions and conflicts, generations, the
// status subresource, selectors and the graceful deletion of pods. It has no admission, validation or managed fields.
package memapi

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Store holds the objects. A stored object is never changed, so the simulator may read one without copying it.
type Store struct {
	// Default fills in the defaults that the CRDs would.
	Default func(client.Object)
	// Changed is called for every change. before is nil for a new object, and after is nil for a deleted object.
	Changed func(before, after client.Object)

	version int64
	// objects are sorted by namespace and name. A change makes a new slice, so a list can be read while it is edited.
	objects map[reflect.Type][]client.Object
}

func (s *Store) search(kind reflect.Type, namespace, name string) (int, bool) {
	return slices.BinarySearchFunc(s.objects[kind], name, func(o client.Object, name string) int {
		return cmp.Or(strings.Compare(o.GetNamespace(), namespace), strings.Compare(o.GetName(), name))
	})
}

func (s *Store) stored(kind reflect.Type, namespace, name string) client.Object {
	if at, found := s.search(kind, namespace, name); found {
		return s.objects[kind][at]
	}
	return nil
}

// Get returns a stored object, or nil.
func Get[T client.Object](s *Store, namespace, name string) T {
	object, _ := s.stored(reflect.TypeFor[T](), namespace, name).(T)
	return object
}

// All returns the stored objects of a kind.
func All[T client.Object](s *Store) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, object := range s.objects[reflect.TypeFor[T]()] {
			if !yield(object.(T)) {
				return
			}
		}
	}
}

// Edit stores an edited copy of a stored object.
func Edit[T client.Object](s *Store, object T, edit func(T)) {
	edited := object.DeepCopyObject().(T)
	edit(edited)
	s.Put(edited)
}

// Put creates or replaces an object, including its status. The caller must not change the object afterwards.
func (s *Store) Put(object client.Object) {
	kind := reflect.TypeOf(object)
	before := s.stored(kind, object.GetNamespace(), object.GetName())
	s.Default(object)
	s.version++
	object.SetResourceVersion(strconv.FormatInt(s.version, 10))
	at, _ := s.search(kind, object.GetNamespace(), object.GetName())
	list := slices.Clone(s.objects[kind])
	if before == nil {
		object.SetUID(types.UID(fmt.Sprintf("00000000-0000-4000-%04x-%012x", s.version>>48, s.version&(1<<48-1))))
		object.SetCreationTimestamp(metav1.Now().Rfc3339Copy())
		object.SetGeneration(1)
		list = slices.Insert(list, at, object)
	} else {
		object.SetGeneration(before.GetGeneration())
		if spec := field(object, "Spec"); spec.IsValid() && !reflect.DeepEqual(spec.Interface(), field(before, "Spec").Interface()) {
			object.SetGeneration(before.GetGeneration() + 1)
		}
		list[at] = object
	}
	if s.objects == nil {
		s.objects = map[reflect.Type][]client.Object{}
	}
	s.objects[kind] = list
	s.Changed(before, object)
}

// Delete removes an object. A pod that its kubelet may be running is only marked for deletion, and the kubelet removes it later.
func (s *Store) Delete(object client.Object) {
	pod, isPod := object.(*corev1.Pod)
	switch {
	case !isPod || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed:
		s.Remove(object)
	case pod.DeletionTimestamp == nil:
		Edit(s, pod, func(pod *corev1.Pod) { pod.DeletionTimestamp = new(metav1.Now().Rfc3339Copy()) })
	}
}

// Remove removes an object at once.
func (s *Store) Remove(object client.Object) {
	kind := reflect.TypeOf(object)
	if at, found := s.search(kind, object.GetNamespace(), object.GetName()); found {
		before := s.objects[kind][at]
		s.objects[kind] = slices.Delete(slices.Clone(s.objects[kind]), at, at+1)
		s.Changed(before, nil)
	}
}

// Revision returns the highest resource version that the store has given out.
func (s *Store) Revision() int64 { return s.version }

// SetRevision makes later resource versions start above the revision. The stored objects keep theirs, as in etcd.
func (s *Store) SetRevision(revision int64) { s.version = revision }

// Copy returns a store with the same objects and the same revision. It has no Default and no Changed, so only Erase may change it.
func (s *Store) Copy() *Store { return &Store{version: s.version, objects: maps.Clone(s.objects)} }

// Load replaces every object and the revision with those of another store, without calling Changed.
func (s *Store) Load(from *Store) {
	s.version = from.version
	s.objects = maps.Clone(from.objects)
}

// Erase removes the matching objects behind the API server's back, so Changed is not called.
func (s *Store) Erase(matches func(client.Object) bool) {
	for kind, list := range s.objects {
		s.objects[kind] = slices.DeleteFunc(slices.Clone(list), matches)
	}
}

func field(object runtime.Object, name string) reflect.Value {
	return reflect.ValueOf(object).Elem().FieldByName(name)
}
