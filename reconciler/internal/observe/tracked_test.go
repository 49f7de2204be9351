package observe

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestALateEventNeverReplacesANewerObject(t *testing.T) {
	node := func(version, label string) *corev1.Node {
		return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n", ResourceVersion: version, Labels: map[string]string{"l": label}}}
	}
	var receive func(watch.Event)
	wakes := 0
	memory := &Memory{Wake: func() { wakes++ }}
	memory.Watch = func(_ client.ObjectList, _ string, _ []client.ListOption, to func(watch.Event)) func() {
		receive = to
		return func() {}
	}
	nodes := track(memory, nodeKind, []*corev1.Node{node("10", "a")}, "10")
	for _, step := range []struct {
		kind           watch.EventType
		version, label string
		want           string
	}{
		{watch.Modified, "9", "old", "[a], 0 wakes"},
		{watch.Deleted, "9", "old", "[a], 1 wakes"},
		{watch.Modified, "11", "a", "[a], 1 wakes"}, // This is a heartbeat.
		{watch.Modified, "100", "b", "[b], 2 wakes"},
		{watch.Deleted, "101", "b", "[], 3 wakes"},
		{watch.Added, "102", "c", "[c], 4 wakes"},
	} {
		receive(watch.Event{Type: step.kind, Object: node(step.version, step.label)})
		var labels []string
		for _, n := range nodes.all() {
			labels = append(labels, n.Labels["l"])
		}
		if have := fmt.Sprintf("%v, %d wakes", labels, wakes); have != step.want || !nodes.working() {
			t.Errorf("after %s at %s: want %s, have %s", step.kind, step.version, step.want, have)
		}
	}
	receive(watch.Event{Type: watch.Error, Object: &metav1.Status{}})
	if nodes.working() {
		t.Error("the objects still count as current after the watch has ended")
	}
}
