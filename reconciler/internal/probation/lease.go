// Package probation judges the faults that a component's probes do not show, and that only the API can tell.
package probation

import (
	"fmt"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

const (
	// LeadTime is how long a controller manager has to lead. It starts its controllers within that.
	LeadTime = 20 * time.Second
	// One that has lost its API server goes on trying to renew for 10 s before it exits. One that crashes has just renewed.
	lostLease = 8 * time.Second
)

// Verdict is what is known of a revision so far. The zero value is nothing.
type Verdict struct {
	Passed bool
	// Failure says what went wrong.
	Failure string
}

// Holds reports whether a lease is that node's. Its holder is named after the host, of which the node's name may be a
// shorter or a longer form.
func Holds(lease *coordinationv1.Lease, node string) bool {
	if lease == nil || lease.Spec.AcquireTime == nil || lease.Spec.RenewTime == nil {
		return false
	}
	host, _, _ := strings.Cut(strings.ToLower(ptr.Deref(lease.Spec.HolderIdentity, "")), "_")
	return host != "" && (strings.HasPrefix(node+".", host+".") || strings.HasPrefix(host, node+"."))
}

// Leader judges the controller manager of a node by the lease and by its container's status. All times are the node's.
func Leader(lease *coordinationv1.Lease, node string, status corev1.ContainerStatus) Verdict {
	if !Holds(lease, node) {
		return Verdict{}
	}
	acquired, renewed := lease.Spec.AcquireTime.Time, lease.Spec.RenewTime.Time
	if running := status.State.Running; running != nil && !acquired.Before(running.StartedAt.Time) {
		return Verdict{Passed: renewed.Sub(acquired) >= LeadTime}
	}
	for _, run := range []*corev1.ContainerStateTerminated{status.State.Terminated, status.LastTerminationState.Terminated} {
		if run == nil || acquired.Before(run.StartedAt.Time) || acquired.After(run.FinishedAt.Add(time.Second)) { // a status has whole seconds
			continue
		}
		if renewed.Sub(acquired) >= LeadTime {
			return Verdict{Passed: true}
		}
		if run.ExitCode != 0 && run.FinishedAt.Sub(renewed) < lostLease {
			return Verdict{Failure: fmt.Sprintf("kube-controller-manager exited with code %d once it had become the leader", run.ExitCode)}
		}
	}
	return Verdict{}
}
