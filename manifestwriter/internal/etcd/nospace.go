package etcd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/guard"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const (
	// recoveryLimit is how long a member may take to answer again after its defragmentation.
	recoveryLimit = time.Minute
	// busyLimit is how long EndNoSpace waits for a member that is running but does not answer.
	busyLimit = 10 * time.Minute
	// quietTime is how long all members have to answer after one has not. Whoever was defragmenting it goes on to the next in that time.
	quietTime = 30 * time.Second
)

// ErrNoAlarm is the error of EndNoSpace if there is nothing to do, or if somebody else has done it meanwhile.
var ErrNoAlarm = errors.New("the alarm NOSPACE is not raised, so there is nothing to do")

// EndNoSpace makes a full etcd take writes again, and says what it has done. It works on all members through their client URLs.
//
// Several nodes may call it at once, although none of them can write anything to agree on turns. They all go through the members in
// the same order, and none goes on while a member is running but silent, as one that is being defragmented is.
func EndNoSpace(ctx context.Context, n *local.Node, own *corev1.Container) (string, error) {
	health, err := n.Etcd.Health(ctx, own)
	switch {
	case err != nil:
		return "", err
	case slices.Contains(health.Alarms, plan.AlarmCorrupt):
		return "", errors.New("etcd has raised the alarm CORRUPT, so nothing was done. Replace the corrupt member first")
	case !slices.Contains(health.Alarms, plan.AlarmNoSpace):
		return "", ErrNoAlarm
	}
	var sizes []string
	var largest int64
	for _, m := range health.Members {
		clientURL, err := awaitTurn(ctx, n, own, m.Name)
		if err != nil {
			return "", err
		}
		if clientURL == "" {
			sizes = append(sizes, m.Name+" is down, and was skipped")
			continue
		}
		n.Say("compacting and defragmenting the etcd member %s", m.Name)
		size, err := shrink(ctx, n, At(own, clientURL), true)
		if err != nil {
			return "", fmt.Errorf("%s: %w", m.Name, err)
		}
		largest = max(largest, size)
		sizes = append(sizes, fmt.Sprintf("%s has %d MiB", m.Name, size>>20))
	}
	// With less room than this, the alarm would be back at once.
	if quota := guard.EtcdQuota(own); quota > 0 && largest > quota-quota/10 {
		return "", fmt.Errorf("%s: without its history it still takes %d of %d MiB, and a tenth has to be free. "+
			"Deleting still works, so delete large objects that you do not need, such as ConfigMaps or Events. "+
			"Or raise --quota-backend-bytes on each control-plane node. Then run `kubeadm-operator node etcd recover` on one of them, "+
			"unless they have rescue pods, which try again by themselves", plan.StillFull, largest>>20, quota>>20)
	}
	if err := n.Etcd.Disarm(ctx, own, []string{plan.AlarmNoSpace}); err != nil {
		return "", fmt.Errorf("clear the alarm: %w", err)
	}
	if err := n.Etcd.TryWrite(ctx, own); err != nil {
		return "", fmt.Errorf("the alarm was cleared, but etcd still refuses a write: %w", err)
	}
	return "etcd takes writes again after a compaction and a defragmentation (" + strings.Join(sizes, ", ") + ")", nil
}

// awaitTurn waits until every member either answers or is down. It returns the client URL of the named member, or "" if that
// member is down.
func awaitTurn(ctx context.Context, n *local.Node, own *corev1.Container, name string) (clientURL string, err error) {
	var lastBusy time.Time
	n.Poll(ctx, busyLimit, func() bool {
		health, errHealth := n.Etcd.Health(ctx, own)
		members, errMembers := n.Etcd.Members(ctx, own)
		if err = errors.Join(errHealth, errMembers); err != nil {
			lastBusy = n.Clock.Now()
			return false
		}
		if !slices.Contains(health.Alarms, plan.AlarmNoSpace) {
			err = ErrNoAlarm
			return true
		}
		clientURL = ""
		for _, m := range health.Members {
			at := slices.IndexFunc(members, func(listed machine.Member) bool { return listed.Name == m.Name })
			if !m.Healthy && at >= 0 && n.Reaches(ctx, members[at].URL) {
				err = fmt.Errorf("the etcd member %s is running but does not answer, so it is not safe to defragment another one", m.Name)
				lastBusy = n.Clock.Now()
			}
			if m.Name == name && m.Healthy {
				clientURL = m.URL
			}
		}
		return n.Clock.Since(lastBusy).Abs() >= quietTime
	})
	return clientURL, errors.Join(err, ctx.Err())
}
