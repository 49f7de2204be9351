package observe

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// kind describes objects of which a cluster may have thousands.
type kind[P client.Object] struct {
	newList func() client.ObjectList
	options []client.ListOption
	// trim returns the parts of an object that the loop reads. It may change its argument.
	trim func(P) P
	// summary changes whenever a change of the object should start a pass.
	summary func(P) string
}

// list returns the objects, sorted by name. It reads them page by page, so that only their trimmed forms have to fit into memory.
func (k kind[P]) list(ctx context.Context, r client.Reader) (objects []P, version string, _ error) {
	var errItems error
	errList := eachPage(ctx, r, k.newList, func(page client.ObjectList) {
		version = page.GetResourceVersion()
		errItems = cmp.Or(errItems, meta.EachListItemWithAlloc(page, func(item runtime.Object) error {
			objects = append(objects, k.trim(item.(P)))
			return nil
		}))
	}, k.options)
	if err := cmp.Or(errList, errItems); err != nil {
		return nil, "", err
	}
	// The API server sorts by its storage keys, which is the same order, but does not promise that.
	slices.SortFunc(objects, func(a, b P) int { return strings.Compare(a.GetName(), b.GetName()) })
	return objects, version, nil
}

// tracked holds the objects of one list, and follows their changes with a watch. The methods put and working accept a nil receiver.
type tracked[P client.Object] struct {
	kind[P]
	stop func()

	mutex   sync.Mutex
	entries map[string]entry[P]
	// ended is true if the watch has failed and cannot be resumed. The entries may then be out of date.
	ended bool
}

// entry repeats what the watch compares, because a pass may be updating the object at that moment.
type entry[P client.Object] struct {
	object   P
	revision int64
	summary  string
}

// track starts to follow the objects that a list has returned at that version.
func track[P client.Object](m *Memory, k kind[P], objects []P, version string) *tracked[P] {
	t := &tracked[P]{kind: k, entries: map[string]entry[P]{}}
	for _, object := range objects {
		t.put(object)
	}
	t.stop = m.Watch(k.newList(), version, k.options, func(event watch.Event) {
		if t.apply(event) {
			m.Wake()
		}
	})
	return t
}

// apply reports whether the event should start a pass.
func (t *tracked[P]) apply(event watch.Event) bool {
	object, isOurs := event.Object.(P)
	if event.Type != watch.Deleted && isOurs {
		return t.put(object)
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if !isOurs {
		t.ended = true
	} else if t.entries[object.GetName()].revision <= Revision(object.GetResourceVersion()) {
		delete(t.entries, object.GetName())
	}
	return true
}

// put stores an object, unless a newer version is known. It reports whether the object's summary has changed.
func (t *tracked[P]) put(object P) (changed bool) {
	if t == nil {
		return false
	}
	object = t.trim(object)
	next := entry[P]{object, Revision(object.GetResourceVersion()), t.summary(object)}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	known := t.entries[object.GetName()]
	if next.revision < known.revision {
		return false
	}
	t.entries[object.GetName()] = next
	return next.summary != known.summary
}

func (t *tracked[P]) remove(name string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	delete(t.entries, name)
}

// working reports whether the watch still follows the objects.
func (t *tracked[P]) working() bool {
	if t == nil {
		return false
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return !t.ended
}

// all returns the objects, sorted by name.
func (t *tracked[P]) all() []P {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	objects := make([]P, 0, len(t.entries))
	for _, name := range slices.Sorted(maps.Keys(t.entries)) {
		objects = append(objects, t.entries[name].object)
	}
	return objects
}

// forget stops the watch and drops its objects. They are read from the API server again when they are next needed.
func forget[P client.Object](t **tracked[P]) {
	if *t != nil {
		(*t).stop()
		*t = nil
	}
}

// recall returns the objects of a kind. It lists them only if no watch follows them.
func recall[P client.Object](ctx context.Context, s *Snapshot, t **tracked[P], k kind[P]) ([]P, error) {
	if (*t).working() {
		return (*t).all(), nil
	}
	forget(t)
	objects, version, err := k.list(ctx, s.Reader)
	if err == nil && s.Memory.Watch != nil {
		*t = track(s.Memory, k, objects, version)
	}
	return objects, err
}
