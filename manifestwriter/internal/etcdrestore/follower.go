package etcdrestore

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	etcdmember "kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/etcd"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// armedLimit is how long a follower waits for the coordinator to stop. The control plane runs as usual in that time.
const armedLimit = time.Hour

// awaitCoordinator waits until the coordinator has stopped. That is the signal for the followers to stop too.
func (r *run) awaitCoordinator(ctx context.Context) (phase, error) {
	member, err := r.member()
	if err != nil {
		return "", err
	}
	own := plan.PeerOf(member)
	for ; ctx.Err() == nil; r.node.Clock.Sleep(retryInterval) {
		if err := r.checkStillCurrent(); err != nil {
			return "", err
		}
		signal, err := r.exchange(ctx, r.Coordinator)
		switch {
		case err == nil && slices.ContainsFunc(signal.Followers, func(p plan.Peer) bool { return p.URL == own.URL }):
			r.Restore = signal.Restore
			r.Followers = signal.Followers
			r.ClientURL = signal.ClientURL
			r.Needs = signal.Needs
			return stopping, r.planBeforeStopping(ctx, nil)
		case r.askedToUndo():
			return "", errUndoneByHand
		case r.node.Clock.Since(r.Begun) > armedLimit:
			return "", fmt.Errorf("%s did not start the restore within %s", r.Coordinator.Name, armedLimit)
		}
	}
	return "", ctx.Err()
}

// awaitCall promises only once the coordinator has called. The coordinator may have given up before this node stopped, and would
// then never tell it the outcome.
func (r *run) awaitCall(ctx context.Context) (phase, error) {
	if err := r.listen(ctx); err != nil {
		return "", err
	}
	var call *message
	r.node.Poll(ctx, patience, func() bool {
		call = r.decode(r.mailbox.Take())
		return call != nil || r.askedToUndo()
	})
	switch {
	case call == nil && r.askedToUndo():
		return "", errUndoneByHand
	case call == nil:
		return "", fmt.Errorf("%s did not call within %s after this node had stopped", r.Coordinator.Name, patience)
	case call.Restore.Outcome == plan.NotRestored:
		return "", errors.New(call.Restore.Message)
	}
	return promised, nil
}

// awaitOutcome has no time limit. The coordinator may already serve the restored data, so the old data must not start again.
func (r *run) awaitOutcome(ctx context.Context) (phase, error) {
	if err := r.listen(ctx); err != nil {
		return "", err
	}
	for ; ctx.Err() == nil; r.node.Clock.Sleep(retryInterval / 4) {
		switch call := r.decode(r.mailbox.Take()); {
		case call != nil && call.Restore.Outcome == plan.Restored:
			r.Restore = call.Restore
			r.HadData = r.node.Exists(r.inDataDir(memberDir))
			return settingAside, nil
		case call != nil && call.Restore.Outcome == plan.NotRestored:
			r.giveUp(call.Restore.Message)
			return resuming, nil
		case r.askedToUndo():
			r.giveUp(errUndoneByHand.Error())
			return resuming, nil
		}
	}
	return "", ctx.Err()
}

// join adds this node's member to the restored cluster as `kubeadm join` would: first as a learner, which cannot cost the cluster
// its quorum. It returns an error for as long as it has to wait, so that it is repeated.
func (r *run) join(ctx context.Context) (phase, error) {
	if r.askedToUndo() { // This is the only way out if the coordinator is lost, and with it the restored data.
		r.giveUp(errUndoneByHand.Error())
		return undoing, nil
	}
	member, err := r.member()
	if err != nil {
		return "", err
	}
	own, coordinator := plan.PeerOf(member), etcdmember.At(member, r.ClientURL)
	members, err := r.node.Etcd.Members(ctx, coordinator)
	if err != nil {
		return "", fmt.Errorf("%s does not answer: %w", r.ClientURL, err)
	}
	at := slices.IndexFunc(members, func(m machine.Member) bool { return m.URL == own.URL })
	switch {
	case at < 0 && slices.ContainsFunc(members, func(m machine.Member) bool { return m.Learner }):
		return "", errors.New("another member is joining first")
	case at < 0:
		if err := r.node.Etcd.AddLearner(ctx, coordinator, own.URL); err != nil {
			return "", err
		}
		return joining, nil
	case !members[at].Learner:
		return starting, nil
	}
	members[at].Name = own.Name
	if err := r.startLearner(members); err != nil {
		return "", err
	}
	return starting, r.node.Etcd.Promote(ctx, coordinator, members[at].ID)
}

// startLearner lists the members in etcd's manifest. With the flags that it had, an empty member could found a cluster of its own.
func (r *run) startLearner(members []machine.Member) error {
	if r.node.Exists(path.Join(local.ManifestsDir, r.After[etcd].Name)) {
		return nil
	}
	var list []string
	for _, m := range members {
		list = append(list, m.Name+"="+m.URL)
	}
	slices.Sort(list)
	learner, err := edit(parse(r.After[etcd]), etcd, func(_ *corev1.Pod, c *corev1.Container) error {
		staticpod.SetFlag(c, "initial-cluster", []string{strings.Join(list, ",")})
		staticpod.SetFlag(c, "initial-cluster-state", []string{"existing"})
		return nil
	})
	if err != nil {
		return err
	}
	return r.startComponent(manifestFile{learner.Name, learner.Data})
}
