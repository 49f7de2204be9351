// Package observe reads the cluster into a Snapshot. It is given a client that can only read, so it changes nothing.
package observe

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/probation"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// AdoptionName is the ConfigMap that records that this installation has adopted the cluster.
const AdoptionName = "adoption"

// Source is where a Snapshot comes from.
type Source struct {
	// Reader reads from the API server and not from a cache, because a stale read could start a second Job.
	Reader    client.Reader
	Namespace string
	Now       time.Time
	// Logs, PodLog and Balancer run the checks that need network connections. They are nil in a preview.
	Logs     probation.LogReader
	PodLog   probation.PodLogReader
	Balancer *Balancer
	// Memory may be nil. Each pass then lists what it needs to know about the workers.
	Memory *Memory
	// Parallel may be nil.
	Parallel work.Parallel
}

// Snapshot is what one pass has read. Its fields are what every pass needs. Its methods read what only some passes
// need, such as the workers of a large cluster.
type Snapshot struct {
	Source
	JobObjects Jobs
	// ControlPlane is sorted by name.
	ControlPlane []Node
	// OtherConfigs are the NodeConfigurations that do not belong to a control-plane node, sorted by name.
	OtherConfigs []*v1alpha1.NodeConfiguration
	// LeftoverRecords are the node records of Nodes that no longer exist.
	LeftoverRecords []corev1.Secret
	// Revision is the revision of etcd at which the node records were read.
	Revision int64
	// Each of these is nil if it does not exist.
	ClusterConfig           *v1alpha1.ClusterConfiguration
	AdoptionMap, KubeadmMap *corev1.ConfigMap
	OperationObjects        Operations

	allNodes   []corev1.Node
	knownNodes []*corev1.Node
	logs       map[string]probation.Verdict
}

// Read reads everything that a pass of the loop needs at its start.
func Read(ctx context.Context, from Source) (*Snapshot, error) {
	s, err := ReadControlPlane(ctx, from)
	if err != nil {
		return nil, err
	}
	s.OperationObjects, err = readOperations(ctx, s.Reader)
	return s, err
}

// ReadControlPlane is like Read, but does not read the Operations, which a preview does not need.
func ReadControlPlane(ctx context.Context, from Source) (*Snapshot, error) {
	s := &Snapshot{Source: from, logs: map[string]probation.Verdict{}}
	s.Memory = cmp.Or(s.Memory, &Memory{})
	var err error
	// Read the Jobs before any object that stores an attempt. runner.CheckSlots relies on this order.
	s.JobObjects, err = ReadJobs(ctx, s.Reader, s.Namespace)
	if err != nil {
		return nil, err
	}
	if err := s.readNodes(ctx); err != nil {
		return nil, err
	}
	s.ClusterConfig, err = Get(ctx, s.Reader, "", v1alpha1.ClusterName, &v1alpha1.ClusterConfiguration{})
	if err != nil {
		return nil, err
	}
	s.AdoptionMap, err = Get(ctx, s.Reader, s.Namespace, AdoptionName, &corev1.ConfigMap{})
	if err != nil {
		return nil, err
	}
	s.KubeadmMap, err = KubeadmMap(ctx, s.Reader)
	return s, err
}

// KubeadmMap returns kubeadm's own ConfigMap, or nil.
func KubeadmMap(ctx context.Context, r client.Reader) (*corev1.ConfigMap, error) {
	return Get(ctx, r, metav1.NamespaceSystem, kubeadm.ConfigMapName, &corev1.ConfigMap{})
}

// LogsThrough tells whether pod logs can be read through the API server at an address. It asks once in a pass, because
// a server that hangs costs seconds each time.
func (s *Snapshot) LogsThrough(ctx context.Context, address string) probation.Verdict {
	if _, asked := s.logs[address]; !asked {
		s.logs[address] = s.Logs(ctx, address)
	}
	return s.logs[address]
}

// Get returns nil for an object that does not exist.
func Get[P client.Object](ctx context.Context, c client.Reader, namespace, name string, object P) (none P, _ error) {
	switch err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object); {
	case apierrors.IsNotFound(err):
		return none, nil
	case err != nil:
		return none, fmt.Errorf("read %s: %w", name, err)
	}
	return object, nil
}

const pageSize = 500

// InPages lists objects page by page. Use it where there may be thousands, so that only what the caller keeps has to fit into
// memory.
func InPages[T any, L interface {
	*T
	client.ObjectList
}](ctx context.Context, c client.Reader, keep func(page L), options ...client.ListOption) error {
	return eachPage(ctx, c, func() L { return new(T) }, keep, options)
}

func eachPage[L client.ObjectList](ctx context.Context, c client.Reader, newPage func() L, keep func(L), options []client.ListOption) error {
	for next := ""; ; {
		page := newPage()
		if err := c.List(ctx, page, append(slices.Clip(options), client.Limit(pageSize), client.Continue(next))...); err != nil {
			return err
		}
		keep(page)
		next = page.GetContinue()
		if next == "" {
			return nil
		}
	}
}
