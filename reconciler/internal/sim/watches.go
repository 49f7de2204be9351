package sim

import (
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// subscription is a watch with which a manager follows the workers' objects. It delivers its events in order, and sometimes late.
type subscription struct {
	kind    reflect.Type
	receive func(watch.Event)
	queue   []watch.Event
	// stalledUntil is when events flow again.
	stalledUntil time.Time
}

// watch ignores the version, because the loop starts a watch at the very moment at which its list returns. It ignores the options,
// because only the watch of kube-proxy's pods has any, and the modelled nodes run no kube-proxy.
func (c *connection) watch(list client.ObjectList, _ string, _ []client.ListOption, receive func(watch.Event)) (stop func()) {
	items, _ := reflect.TypeOf(list).Elem().FieldByName("Items")
	s := &subscription{kind: reflect.PointerTo(items.Type.Elem()), receive: receive}
	c.m.subscriptions = append(c.m.subscriptions, s)
	return func() {
		c.m.subscriptions = slices.DeleteFunc(c.m.subscriptions, func(other *subscription) bool { return other == s })
	}
}

func (w *world) queueEvent(before, after client.Object) {
	event := watch.Event{Type: watch.Modified, Object: after}
	if after == nil {
		event = watch.Event{Type: watch.Deleted, Object: before}
	}
	for _, m := range w.managers.all {
		for _, s := range m.subscriptions {
			if s.kind == reflect.TypeOf(event.Object) {
				s.queue = append(s.queue, event)
			}
		}
	}
}

func (w *world) deliverEvents(m *manager) {
	for _, s := range m.subscriptions {
		if len(s.queue) > 0 && reached(s.stalledUntil) && w.faults.pending > 0 && w.oneIn(10) {
			s.stalledUntil = time.Now().Add(w.between(time.Second, 20*time.Second))
			w.count("fault", "late watch")
		}
		if !m.node.reachesAPI() || !reached(s.stalledUntil) {
			continue
		}
		for _, event := range s.queue {
			if event.Object != nil {
				event.Object = event.Object.DeepCopyObject()
			}
			s.receive(event)
		}
		s.queue = nil
	}
}

// endWatches is called after a restore, which compacts the history that a watch would need in order to continue.
func (m *manager) endWatches() {
	for _, s := range m.subscriptions {
		s.queue = []watch.Event{{Type: watch.Error}}
	}
}

// isBehind reports whether something has changed that the manager's watches have not shown yet.
func (m *manager) isBehind() bool {
	return slices.ContainsFunc(m.subscriptions, func(s *subscription) bool { return len(s.queue) > 0 })
}
