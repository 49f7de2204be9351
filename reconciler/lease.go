package reconciler

import (
	"context"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// lease elects one manager. controller-runtime's own election ends the process when the lease is lost, which on a
// single node is at every API server change; this one takes it again.
type lease struct {
	lock resourcelock.Interface
	// term is the context of the latest time as leader, and ends with it.
	term   atomic.Pointer[context.Context]
	gained chan event.GenericEvent
}

func newLease(config *rest.Config, options Options) (*lease, error) {
	config = rest.CopyConfig(config)
	config.Timeout = 5 * time.Second
	leases, err := coordination.NewForConfig(config)
	return &lease{
		gained: make(chan event.GenericEvent, 1),
		lock: &resourcelock.LeaseLock{
			LeaseMeta: metav1.ObjectMeta{Namespace: options.Namespace, Name: name},
			Client:    leases,
			// A Pod runs one manager at a time, so one that was killed need not wait out its own lease.
			LockConfig: resourcelock.ResourceLockConfig{Identity: options.PodName},
		},
	}, err
}

// Start competes for the lease until ctx ends.
func (l *lease) Start(ctx context.Context) error {
	for ctx.Err() == nil {
		elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
			Name: name, Lock: l.lock,
			LeaseDuration: 15 * time.Second, RenewDeadline: 10 * time.Second, RetryPeriod: 2 * time.Second,
			Callbacks: leaderelection.LeaderCallbacks{
				OnStartedLeading: func(term context.Context) {
					l.term.Store(&term)
					select {
					case l.gained <- event.GenericEvent{Object: &v1alpha1.ClusterConfiguration{}}:
					default:
					}
				},
				OnStoppedLeading: func() {},
			},
		})
		if err != nil {
			return err
		}
		elector.Run(ctx)
	}
	return nil
}

// whileHeld calls run if this manager leads, with a context that ends when it no longer does.
func (l *lease) whileHeld(ctx context.Context, run func(context.Context)) {
	term := l.term.Load()
	if term == nil || (*term).Err() != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(*term, cancel)()
	run(ctx)
}
