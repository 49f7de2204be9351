package reconciler

import (
	"context"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// lease elects one manager as the leader. controller-runtime's own election ends the process when the lease is lost, and on a
// single node that happens at every change of the API server. This election competes for the lease again instead.
type lease struct {
	lock resourcelock.Interface
	pods corev1client.PodInterface
	// started is closed once this manager is able to do a leader's work. Until then it does not compete for the lease.
	started <-chan struct{}
	elector atomic.Pointer[leaderelection.LeaderElector]
	// term is the context of this manager's latest period as the leader. It is cancelled when that period ends.
	term atomic.Pointer[context.Context]
	// elected is when that period began, in seconds since 1970.
	elected atomic.Int64
	// wakeups asks the loop for a pass.
	wakeups chan event.GenericEvent
}

func newLease(config *rest.Config, options Options, started <-chan struct{}) (*lease, error) {
	api, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &lease{
		pods:    api.CoreV1().Pods(options.Namespace),
		started: started,
		wakeups: make(chan event.GenericEvent, 1),
		lock: &resourcelock.LeaseLock{
			LeaseMeta: metav1.ObjectMeta{Namespace: options.Namespace, Name: name},
			Client:    api.CoordinationV1(),
			// A Pod runs one manager at a time. With the Pod's name as its identity, a manager that was killed and restarted does
			// not have to wait for its own lease to expire.
			LockConfig: resourcelock.ResourceLockConfig{Identity: options.PodName},
		},
	}, nil
}

// Start competes for the lease until ctx ends.
func (l *lease) Start(ctx context.Context) error {
	// The manager counts as started once the loop has been called. In an empty cluster no event would cause that call.
	l.wakeLoop()
	select {
	case <-l.started:
	case <-ctx.Done():
	}
	for ctx.Err() == nil {
		elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
			Name: name, Lock: l.lock,
			LeaseDuration: 15 * time.Second, RenewDeadline: 10 * time.Second, RetryPeriod: 2 * time.Second,
			Callbacks: leaderelection.LeaderCallbacks{
				OnStartedLeading: func(term context.Context) {
					l.elected.Store(time.Now().Unix())
					l.term.Store(&term)
					l.wakeLoop()
				},
				OnStoppedLeading: func() {},
			},
		})
		if err != nil {
			return err
		}
		l.elector.Store(elector)
		elector.Run(ctx)
	}
	return nil
}

func (l *lease) wakeLoop() {
	select {
	case l.wakeups <- event.GenericEvent{Object: &v1alpha1.ClusterConfiguration{}}:
	default:
	}
}

func (l *lease) since() time.Time { return time.Unix(l.elected.Load(), 0) }

// holder returns the name of the Pod that was last seen to hold the lease. It is empty if none is known.
func (l *lease) holder() string {
	elector := l.elector.Load()
	if elector == nil {
		return ""
	}
	return elector.GetLeader()
}

// pod reads a manager's Pod, with the same short timeout as the lease.
func (l *lease) pod(ctx context.Context, name string) (*corev1.Pod, error) {
	return l.pods.Get(ctx, name, metav1.GetOptions{})
}

// held reports whether this manager is the leader.
func (l *lease) held() bool {
	term := l.term.Load()
	return term != nil && (*term).Err() == nil
}

// whileHeld calls run if this manager is the leader. run's context is cancelled when the manager loses the lease.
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

// release lets a standby take over without waiting for the lease to expire. Call it only after every pass has ended. client-go's
// ReleaseOnCancel is not used, because it does not wait for the passes.
func (l *lease) release(ctx context.Context) error {
	if l.term.Load() == nil {
		return nil
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		record, _, err := l.lock.Get(ctx)
		if err != nil || record.HolderIdentity != l.lock.Identity() {
			return client.IgnoreNotFound(err)
		}
		record.HolderIdentity = ""
		return l.lock.Update(ctx, *record)
	})
}
