package etcdrestore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/backups"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// gather publishes that the coordinator has stopped, which makes the followers stop too. Then it collects their promises.
func (r *run) gather(ctx context.Context) (phase, error) {
	// Even with no follower, taking the peer port proves that the old etcd has stopped.
	if err := r.listen(ctx); err != nil {
		return "", err
	}
	missing := slices.Clone(r.Followers)
	for start := r.node.Clock.Now(); ctx.Err() == nil; r.node.Clock.Sleep(retryInterval / 2) {
		var reasons []string
		missing = slices.DeleteFunc(missing, func(follower plan.Peer) bool {
			answer, err := r.exchange(ctx, follower)
			if err != nil {
				reasons = append(reasons, fmt.Sprintf("%s (%v)", follower.Name, err))
			} else if !answer.Promised {
				reasons = append(reasons, follower.Name)
			}
			return err == nil && answer.Promised
		})
		switch {
		case len(missing) == 0:
			return swapping, r.makeWayForOldData()
		case r.askedToUndo():
			return "", errUndoneByHand
		case r.node.Clock.Since(start) > patience:
			return "", fmt.Errorf("these members did not stop within %s: %s", patience, strings.Join(reasons, ", "))
		}
		r.say("waiting for these members to stop: %s", strings.Join(reasons, ", "))
	}
	return "", ctx.Err()
}

// verify starts the restored etcd, and makes its data ready for the API servers. If it succeeds, the next entry in the journal
// is the point of no return.
func (r *run) verify(ctx context.Context) (phase, error) {
	member, err := r.member()
	if err != nil {
		return "", err
	}
	if err := r.startComponent(r.After[etcd]); err != nil {
		return "", err
	}
	pod := parse(r.After[etcd]).Pod
	if err := backups.AwaitRevision(ctx, r.node, member, r.Revision, backups.StartLimit(r.node.DatabaseBytes(pod))); err != nil {
		return "", errors.New(instance.Explain("etcd with the restored data "+err.Error(),
			r.node.LastWords(etcd, pod, member), staticpod.Secrets(pod)))
	}
	// An etcd that has only just started, or that the kubelet restarts, may fail a request.
	r.node.Poll(ctx, time.Minute, func() bool {
		err = r.makeReady(ctx, member)
		return err == nil
	})
	if err != nil {
		return "", err
	}
	if r.askedToUndo() {
		return "", errUndoneByHand
	}
	r.Outcome = plan.Restored
	r.Time = r.node.Clock.Now().UTC().Truncate(time.Second)
	return starting, nil
}

func (r *run) makeReady(ctx context.Context, member *corev1.Container) error {
	members, err := r.node.Etcd.Members(ctx, member)
	if err != nil {
		return fmt.Errorf("the restored etcd does not list its members: %w", err)
	}
	if len(members) != 1 {
		return fmt.Errorf("the restored etcd has %d members instead of one", len(members))
	}
	// An alarm in the backup belongs to a member that no longer exists. A database that is still too large raises a new one.
	if err := r.node.Etcd.Disarm(ctx, member, []string{plan.AlarmNoSpace}); err != nil {
		return fmt.Errorf("the restored etcd does not clear its alarms: %w", err)
	}
	server, err := staticpod.Container(parse(r.After[apiServer]).Pod, string(v1alpha1.ComponentAPIServer))
	if err != nil {
		return err
	}
	for _, resource := range backup.LeftoverResources() {
		prefix := backups.KeyPrefix(server) + "/" + resource + "/" + r.Namespace + "/"
		if err := r.node.Etcd.DeleteKeys(ctx, member, prefix, backup.Leftovers[resource].MatchString); err != nil {
			return fmt.Errorf("the operator's old %s cannot be deleted from the restored etcd: %w", resource, err)
		}
	}
	return nil
}

// tell repeats the outcome to each follower until etcd answers on its peer port again. A follower that has promised can learn
// the outcome in no other way, so there is no time limit.
func (r *run) tell(ctx context.Context) (phase, error) {
	for missing := slices.Clone(r.Followers); ctx.Err() == nil; r.node.Clock.Sleep(retryInterval) {
		if err := r.checkStillCurrent(); err != nil {
			return "", err
		}
		missing = slices.DeleteFunc(missing, func(follower plan.Peer) bool {
			_, err := r.exchange(ctx, follower)
			return errors.Is(err, machine.ErrEtcdAnswers)
		})
		if len(missing) == 0 || r.askedToUndo() {
			return finished, nil
		}
	}
	return "", ctx.Err()
}
