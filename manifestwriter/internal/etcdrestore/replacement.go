package etcdrestore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	etcdmember "kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/etcd"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// To replace a member, its node first removes it from the cluster. From then on the node does what a follower of a restore does:
// it stops, sets its data aside, and joins as a learner.

// replacementFor checks that the node's member can be replaced, and returns the attempt that would do it. via are client URLs of
// the other members.
func replacementFor(ctx context.Context, n *local.Node, via []string) (*Attempt, error) {
	_, after, err := planManifests(n, nil, nil)
	if err != nil {
		return nil, err
	}
	member, err := staticpod.Container(after[etcd].Pod, string(etcd))
	if err != nil {
		return nil, err
	}
	attempt := &Attempt{Restore: plan.Restore{ReplacesMember: true}, Phase: checking, DataDir: kubeadm.EtcdDataDir(after[etcd].Pod)}
	var size int64
	at := slices.IndexFunc(via, func(clientURL string) bool {
		size, err = n.Etcd.Size(ctx, etcdmember.At(member, clientURL))
		return err == nil
	})
	if at < 0 {
		return nil, fmt.Errorf("no other member answers with a quorum, so there is none to copy the data from (%v). "+
			"If the quorum is lost, use `kubeadm-operator node etcd restore`", err)
	}
	attempt.ClientURL = via[at]
	if _, err := attempt.checkOthers(ctx, n, member); err != nil {
		return nil, err
	}
	return attempt, checkRoom(n, attempt.DataDir, size, false)
}

// errNotSafe marks a reason not to replace the member, as opposed to a request that has failed.
type errNotSafe struct{ error }

// checkOthers returns the ID of the node's member, or 0 if it is not in the cluster.
func (a *Attempt) checkOthers(ctx context.Context, n *local.Node, member *corev1.Container) (id uint64, _ error) {
	removal, err := etcdmember.PlanRemoval(ctx, n, etcdmember.At(member, a.ClientURL), plan.PeerOf(member))
	if err != nil {
		return 0, err
	}
	switch err := removal.CheckQuorum(); {
	case err != nil:
		return removal.ID, errNotSafe{err}
	case len(removal.Down) > 0:
		return removal.ID, errNotSafe{fmt.Errorf("etcd adds no member while these others are down: %s. Repair or remove those first",
			strings.Join(removal.Down, ", "))}
	case removal.OthersMayBeCorrupt:
		return removal.ID, errNotSafe{errors.New("etcd has raised the alarm CORRUPT, and does not name this member alone, so the fresh copy " +
			"could be corrupt. Replace the member that `etcdctl alarm list` names, or restore a backup")}
	}
	return removal.ID, nil
}

// PlanReplacement checks a replacement that somebody asks for on the node. via is the address of another control-plane node, with
// or without etcd's client port.
func PlanReplacement(ctx context.Context, n *local.Node, via string) (*Attempt, error) {
	member, err := etcdmember.Member(n)
	if err != nil {
		return nil, err
	}
	other, err := otherNode(plan.ClientURLOf(member), via)
	if err != nil {
		return nil, err
	}
	attempt, err := replacementFor(ctx, n, []string{other})
	if err != nil {
		return nil, err
	}
	attempt.ID = digest.Of(rand.Text())
	attempt.ByHand = true
	return attempt, nil
}

// otherNode turns an address that somebody has typed into a URL like the node's own.
func otherNode(ownURL, typed string) (string, error) {
	own, err := url.Parse(ownURL)
	if err != nil {
		return "", err
	}
	address := strings.TrimSuffix(strings.TrimPrefix(typed, "https://"), "/")
	if _, _, err := net.SplitHostPort(address); err != nil {
		address = net.JoinHostPort(strings.Trim(address, "[]"), own.Port())
	}
	if address == own.Host {
		return "", fmt.Errorf("%s is this node. Give the address of the other control-plane node", typed)
	}
	return "https://" + address, nil
}

// check does everything that can still be given up without a trace.
func (r *run) check(ctx context.Context) (phase, error) {
	if err := r.planBeforeStopping(ctx, nil); err != nil {
		return "", err
	}
	member, err := r.member()
	if err != nil {
		return "", err
	}
	r.OldMember, err = r.checkOthers(ctx, r.node, member)
	return leaving, err
}

// leave removes the member. After an error it is not known whether the member is gone, so the step is repeated until etcd has
// said so, or has shown that the member is still there and must stay.
func (r *run) leave(ctx context.Context) (phase, error) {
	if r.askedToUndo() {
		r.giveUp(errUndoneByHand.Error())
		return resuming, nil
	}
	member, err := r.member()
	if err != nil {
		return "", err
	}
	id, err := r.checkOthers(ctx, r.node, member)
	_, notSafe := errors.AsType[errNotSafe](err)
	switch {
	case notSafe && id != 0:
		r.giveUp(err.Error())
		return resuming, nil
	case err != nil && !notSafe:
		return "", err
	case r.OldMember == 0:
		return stopping, nil
	}
	return stopping, r.node.Etcd.RemoveMember(ctx, etcdmember.At(member, r.ClientURL), r.OldMember)
}
