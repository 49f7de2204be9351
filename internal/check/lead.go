package check

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"
)

// A controller manager or a scheduler does nothing until it holds its lease, so it has to be checked while it leads.

const (
	// longestLease is the longest lease that is taken from a leader on another node. The cluster has no leader for a part of it.
	longestLease = time.Minute
	// stale is how long a lease may go without a renewal before its holder counts as gone. A leader renews it every 2 s.
	stale = 5 * time.Second
	// policyDelay is how long an API server takes to enforce a new admission policy.
	policyDelay = 2 * time.Second
	// restartTime is enough for a new instance to start and stay ready. If it never does, the other nodes wait no longer than this.
	restartTime = 25 * time.Second
)

// election is the lease of the changed component, as seen from this host.
type election struct {
	api    kubernetes.Interface
	change Change
	// prefix begins the identity of every instance on this host.
	prefix string
	// earlier is the identity that led before the change.
	earlier string
	// began is a time by which any replaced instance had ended.
	began time.Time
	// rivals is true if another node has an instance of the component.
	rivals bool
}

func leadSubject(change Change) string {
	return string(change.Component) + " takes its lease and keeps it"
}

func holderOf(lease *coordinationv1.Lease) string { return ptr.Deref(lease.Spec.HolderIdentity, "") }

// readLease returns an empty lease if there is none, as for a component that runs without leader election.
func readLease(ctx context.Context, api kubernetes.Interface, change Change) (*coordinationv1.Lease, error) {
	lease, err := api.CoordinationV1().Leases(metav1.NamespaceSystem).Get(ctx, string(change.Component), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return &coordinationv1.Lease{}, nil
	}
	return lease, err
}

func awaitLease(ctx context.Context, api kubernetes.Interface, change Change, patience time.Duration) (lease *coordinationv1.Lease, _ error) {
	err := retry(ctx, patience, func(ctx context.Context) (err error) {
		lease, err = readLease(ctx, api, change)
		return err
	})
	return lease, err
}

// leaseInUse returns nil if there is no lease, or only one that has been left over from earlier settings.
func (l Live) leaseInUse(ctx context.Context, api kubernetes.Interface, change Change) *coordinationv1.Lease {
	const leftOver = 10 * time.Minute // This allows for the clock of another node.
	lease, err := awaitLease(ctx, api, change, l.PatienceBefore)
	if err != nil || lease.Spec.RenewTime == nil || time.Since(lease.Spec.RenewTime.Time) > leftOver {
		return nil
	}
	return lease
}

func durationOf(lease *coordinationv1.Lease) time.Duration {
	return time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
}

// noteLeader records who leads before a change, and already reserves the lease. So a leader on another node steps down
// while this node's instance restarts, and none takes the lease that this one gives up.
func (l Live) noteLeader(ctx context.Context, api kubernetes.Interface, change Change, report *Report) {
	lease := l.leaseInUse(ctx, api, change)
	if lease == nil {
		return
	}
	report.Leader = holderOf(lease)
	report.Add(Leases, leadSubject(change), nil)
	if e, err := l.newElection(ctx, api, change, ""); err == nil && e.rivals && durationOf(lease) <= longestLease {
		ctx, cancel := context.WithTimeout(ctx, briefly)
		defer cancel()
		_, _ = reserve(ctx, api, change.Component, e.prefix, time.Now().Add(restartTime)) // handOver tries again.
	}
}

// leadBefore hands the lease to the controller manager that is about to be replaced, because only a leader on this host
// can say which controllers run. If that fails, the check of the controllers says so.
func (l Live) leadBefore(ctx context.Context, api kubernetes.Interface, change Change) {
	if !change.Needs("controllers") || !change.Needs(Leases) {
		return
	}
	e, err := l.newElection(ctx, api, change, "")
	if lease := l.leaseInUse(ctx, api, change); err == nil && e.rivals && lease != nil && !e.isHere(lease) {
		_, _ = e.handOver(ctx, l.PatienceToReach)
	}
}

func (l Live) newElection(ctx context.Context, api kubernetes.Interface, change Change, earlier string) (*election, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	e := &election{api: api, change: change, prefix: host + "_", earlier: earlier, began: time.Now(), rivals: true}
	// If this fails, there may be rivals.
	_ = retry(ctx, l.PatienceToReach, func(ctx context.Context) error {
		pods, err := api.CoreV1().Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: "component=" + string(change.Component)})
		if err == nil {
			e.rivals = slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Spec.NodeName != change.Node.Name })
		}
		return err
	})
	return e, nil
}

// whileLeading hands the lease to the new instance, and then runs the checks.
func (l Live) whileLeading(ctx context.Context, api kubernetes.Interface, change Change, before Report) (report Report) {
	subject := leadSubject(change)
	e, err := l.newElection(ctx, api, change, before.Leader)
	if err != nil {
		report.Skip(Leases, subject, err.Error())
		return report
	}
	if before.stateOf(Leases, subject) != Passed {
		return l.withoutLease(ctx, change, before, e.rivals, "it was not handed the lease")
	}
	leader, err := e.handOver(ctx, l.PatienceToReach)
	_, refused := errors.AsType[final](err)
	switch {
	case err == nil:
		return l.asLeader(ctx, e, leader, before)
	case !e.rivals: // A single instance may do without an election.
		return l.withoutLease(ctx, change, before, e.rivals, err.Error())
	case refused:
		report.Add(Leases, subject, err)
	default: // Another node leads, so the checks would say nothing about the change.
		report.Skip(Leases, subject, err.Error())
	}
	return report
}

// withoutLease runs the checks on an instance that is not known to lead. A failure counts all the same.
func (l Live) withoutLease(ctx context.Context, change Change, before Report, rivals bool, why string) Report {
	report := change.runAfter(ctx, l.patienceAfter(before), before, everything)
	if rivals {
		report.doubt("the instance on another node may have done the work")
	}
	report.Skip(Leases, leadSubject(change), why)
	return report
}

// asLeader ends the checks if the instance loses its lease, because another one would then pass them in its place.
func (l Live) asLeader(ctx context.Context, e *election, leader string, before Report) Report {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() { stop(e.awaitLoss(ctx, leader)) }()
	report := e.change.runAfter(ctx, l.patienceAfter(before), before, everything)
	lost := context.Cause(ctx)
	if lost != nil {
		report = Report{}
	}
	report.Add(Leases, leadSubject(e.change), lost)
	if before.State("controllers") == NotChecked && report.State("controllers") == Passed {
		report.Skip("controllers", "no controller has gone", "the controllers could not be listed before the change, because the leader was on another node")
	}
	return report
}

// handOver waits until this node's instance holds the lease, and returns its identity. If the lease was free and the
// instance did not take it, the error has the type final.
func (e *election) handOver(ctx context.Context, patience time.Duration) (leader string, _ error) {
	lease, err := awaitLease(ctx, e.api, e.change, patience)
	if err != nil {
		return "", err
	}
	duration := durationOf(lease)
	if duration > longestLease && !e.isHere(lease) {
		return "", fmt.Errorf("the lease lasts %s, which is too long to wait for", duration)
	}
	limit := min(duration, longestLease) + patience
	var reserved time.Time
	if e.rivals {
		// If this fails too, CleanUp tries again, and the reservation ends by itself.
		defer func() { _ = stopReserving(ctx, e.api, e.change.Component) }()
		err := retry(ctx, briefly, func(ctx context.Context) (err error) {
			reserved, err = reserve(ctx, e.api, e.change.Component, e.prefix, time.Now().Add(limit))
			return err
		})
		if err != nil && !e.isHere(lease) {
			return "", fmt.Errorf("reserve the lease for this node: %w", err)
		}
	}
	changed := time.Now()
	if repeat(ctx, limit, func(ctx context.Context) bool {
		now, err := readLease(ctx, e.api, e.change)
		if err != nil {
			return false
		}
		if now.ResourceVersion != lease.ResourceVersion {
			changed = time.Now()
		}
		lease = now
		if e.abandoned(lease) && time.Since(reserved) > policyDelay {
			e.release(ctx, lease)
		}
		return e.leads(lease)
	}) {
		return holderOf(lease), nil
	}
	if time.Since(changed) < stale && holderOf(lease) != "" {
		return "", fmt.Errorf("%s has kept the lease, so the API server may not enforce admission policies", holderOf(lease))
	}
	return "", final{fmt.Errorf("it did not take the lease within %s, although no other instance held it", limit)}
}

// isHere is true if an instance on this host holds the lease. Its times are then by our clock.
func (e *election) isHere(lease *coordinationv1.Lease) bool {
	return strings.HasPrefix(holderOf(lease), e.prefix) && lease.Spec.RenewTime != nil
}

// leads is true if the new instance holds the lease. The replaced instance had ended, so it cannot have made that renewal.
func (e *election) leads(lease *coordinationv1.Lease) bool {
	return e.isHere(lease) && lease.Spec.RenewTime.After(e.began)
}

// abandoned is true if the lease still names the instance that the change has replaced. Every start makes a new identity.
func (e *election) abandoned(lease *coordinationv1.Lease) bool {
	return e.isHere(lease) && holderOf(lease) == e.earlier && time.Since(lease.Spec.RenewTime.Time) > stale
}

// release saves the new instance from waiting until the lease has run out. If it fails, that wait is all that is lost.
func (e *election) release(ctx context.Context, lease *coordinationv1.Lease) {
	free := lease.DeepCopy()
	free.Spec.HolderIdentity = new("")
	_, _ = e.api.CoordinationV1().Leases(metav1.NamespaceSystem).Update(ctx, free, metav1.UpdateOptions{})
}

// awaitLoss returns once the leader has lost the lease, or ctx has ended.
func (e *election) awaitLoss(ctx context.Context, leader string) error {
	for {
		if lease, err := readLease(ctx, e.api, e.change); err == nil && holderOf(lease) != leader {
			return errors.New("it has lost the lease again")
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(longestPause):
		}
	}
}
