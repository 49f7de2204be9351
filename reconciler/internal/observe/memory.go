package observe

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// Watcher sends the changes after a version of a list to receive, until stop is called. It continues after an outage. If it cannot,
// its last event is an error.
type Watcher func(list client.ObjectList, version string, options []client.ListOption, receive func(watch.Event)) (stop func())

// Memory keeps the objects that exist once for each worker from one pass to the next, so that a pass reads only what has changed.
// With the zero value, each pass lists them.
//
// A watch can be late, and that must never start a second writer or hide a failure. Three things prevent it:
//   - This manager's own writes of a NodeConfiguration are remembered at once.
//   - Another manager has to update the writer slots before it starts a writer. The NodeConfigurations are then listed again.
//   - A writer starts only after an update of its node's status, which fails if the NodeConfiguration has been edited since.
type Memory struct {
	Watch Watcher
	// Wake asks for a pass. It is called by the watches.
	Wake func()

	nodes     *tracked[*corev1.Node]
	proxyPods *tracked[*corev1.Pod]
	configs   *tracked[*v1alpha1.NodeConfiguration]
	// slots is the version of the writer slots that this manager last read or wrote.
	slots string
	// revision is the revision of etcd that the last pass saw.
	revision int64

	mutex sync.Mutex
	// doubtful names the NodeConfigurations that the next pass has to read, because a request may have changed them.
	doubtful []string
}

// Forget stops all watches and drops their objects. They are read from the API server again when they are next needed.
func (m *Memory) Forget() {
	forget(&m.nodes)
	forget(&m.proxyPods)
	forget(&m.configs)
}

// noteStart is called with what a pass has read first.
func (m *Memory) noteStart(slots string, revision int64) {
	if revision < m.revision { // Somebody has restored etcd by hand, and a watch would wait for a revision that has not come yet.
		m.Forget()
	}
	if slots != m.slots {
		forget(&m.configs)
	}
	m.slots = slots
	m.revision = revision
}

// noteWrite is called after each write. done is false if the object has been deleted, or if the result is not known.
func (m *Memory) noteWrite(object client.Object, done bool) {
	switch object := object.(type) {
	case *corev1.ConfigMap:
		if done && object.Name == SlotsName {
			m.slots = object.ResourceVersion
		}
	case *v1alpha1.NodeConfiguration:
		if done {
			m.configs.put(object)
			return
		}
		m.mutex.Lock()
		defer m.mutex.Unlock()
		m.doubtful = append(m.doubtful, object.Name)
	}
}

// Remembering returns a client that tells the Memory about its writes. A pass has to make all of its writes through it.
func (m *Memory) Remembering(c client.Client) client.Client { return rememberingClient{c, m} }

type rememberingClient struct {
	client.Client
	memory *Memory
}

func (c rememberingClient) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	err := c.Client.Create(ctx, object, options...)
	c.memory.noteWrite(object, err == nil)
	return err
}

func (c rememberingClient) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	err := c.Client.Update(ctx, object, options...)
	c.memory.noteWrite(object, err == nil)
	return err
}

func (c rememberingClient) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	defer c.memory.noteWrite(object, false)
	return c.Client.Delete(ctx, object, options...)
}

func (c rememberingClient) Status() client.SubResourceWriter {
	return rememberingWriter{c.Client.Status(), c.memory}
}

type rememberingWriter struct {
	client.SubResourceWriter
	memory *Memory
}

func (w rememberingWriter) Update(ctx context.Context, object client.Object, options ...client.SubResourceUpdateOption) error {
	err := w.SubResourceWriter.Update(ctx, object, options...)
	w.memory.noteWrite(object, err == nil)
	return err
}
