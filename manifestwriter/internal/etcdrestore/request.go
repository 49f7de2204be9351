package etcdrestore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/backups"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/staticpods"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// Check tests whether the node could take part in the restore that the manager asks for. It writes nothing.
func Check(ctx context.Context, n *local.Node, request plan.Request) (string, error) {
	if _, err := attemptFor(ctx, n, request.Restore); err != nil {
		return "", err
	}
	if request.Restore.Via != nil {
		return "the other members are healthy, and the node has room for a new copy of the data", nil
	}
	return "the node has room for the restored data, and a manifest for each of the backup's versions", nil
}

// Start starts the restore pod, which does the rest without an API server.
func Start(ctx context.Context, n *local.Node, _ *transaction.Journal, request plan.Request) (plan.Result, error) {
	wanted := request.Restore
	j, err := readJournal(n)
	if err != nil {
		return transaction.Refused(request.ID, err), nil
	}
	if slices.ContainsFunc(j.decided(), func(r plan.Restore) bool { return r.ID == wanted.ID }) {
		return transaction.Refused(request.ID, errors.New("this restore has already ended, and an approval is never used twice")), nil
	}
	if j.Current == nil || j.Current.ID != wanted.ID {
		attempt, err := attemptFor(ctx, n, wanted)
		if err == nil {
			err = begin(n, j, attempt)
		}
		if err != nil {
			return transaction.Refused(request.ID, err), nil
		}
	}
	if err := staticpods.WriteOwnPod(n, plan.RestorePodName, wanted.Pod.Spec); err != nil {
		return plan.Result{}, err
	}
	return plan.NewResult(request.ID, v1alpha1.OutcomeApplied, "started the restore pod"), nil
}

func attemptFor(ctx context.Context, n *local.Node, request *plan.RestoreRequest) (*Attempt, error) {
	if request.Via != nil {
		attempt, err := replacementFor(ctx, n, request.Via)
		if err != nil {
			return nil, err
		}
		attempt.ID = request.ID
		attempt.Operation = request.Operation
		return attempt, nil
	}
	var saved local.Manifests
	if request.Coordinates {
		archive, _, err := backups.Open(n, request.Backup.Name, io.Discard)
		if err != nil {
			return nil, err
		}
		if saved, err = backups.Manifests(archive); err != nil {
			return nil, err
		}
	}
	_, after, err := planManifests(n, &needs{Images: request.Backup.Images}, saved)
	if err != nil {
		return nil, err
	}
	member, err := staticpod.Container(after[etcd].Pod, string(etcd))
	if err != nil {
		return nil, err
	}
	expected := request.Followers
	if request.Coordinates {
		expected = []plan.Peer{request.Coordinator}
	}
	if !slices.Contains(expected, plan.PeerOf(member)) || kubeadm.EtcdDataDir(after[etcd].Pod) != request.DataDir {
		return nil, errors.New("etcd's name, peer URL or data directory on this node is not what the manager has seen")
	}
	attempt := &Attempt{
		Restore: plan.Restore{ID: request.ID, Operation: request.Operation, Backup: request.Backup.Name, BackupTime: request.Backup.Time.UTC()},
		Phase:   armed, Coordinator: request.Coordinator, DataDir: request.DataDir,
	}
	if request.Coordinates {
		attempt.coordinate(member, request.Followers)
		attempt.Digest = request.Backup.Digest
	} else if err := checkReachable(ctx, n, member, request.Coordinator); err != nil {
		return nil, err
	}
	return attempt, checkRoom(n, request.DataDir, request.Backup.Size, request.Coordinates)
}

// checkReachable tries the coordinator's client URL, which a follower needs only after the point of no return.
func checkReachable(ctx context.Context, n *local.Node, own *corev1.Container, coordinator plan.Peer) error {
	health, err := n.Etcd.Health(ctx, own)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(health.Members, func(m plan.EtcdMember) bool { return m.Name == coordinator.Name && m.Healthy }) {
		return fmt.Errorf("the etcd member %s does not answer this node at its --advertise-client-urls, "+
			"so this node could not join the restored cluster", coordinator.Name)
	}
	return nil
}

// coordinate makes an attempt that of the coordinator, whose etcd is member.
func (a *Attempt) coordinate(member *corev1.Container, followers []plan.Peer) {
	a.Phase = preparing
	a.Coordinates = true
	a.Coordinator = plan.PeerOf(member)
	a.Followers = followers
	a.ClientURL = plan.ClientURLOf(member)
}

// begin stores a new attempt. It replaces an earlier one that has not stopped the node, or that has started it again. The caller
// must hold the node's lock.
func begin(n *local.Node, j *journal, attempt *Attempt) error {
	if err := refuseSecondRestore(n); err != nil {
		return err
	}
	j.retire()
	attempt.Begun = n.Clock.Now()
	attempt.Nonce = rand.Text()
	j.Current = attempt
	if err := n.Remove(undoFile); err != nil {
		return err
	}
	return j.save(n)
}

// refuseSecondRestore returns an error while another restore has the control plane stopped.
func refuseSecondRestore(n *local.Node) error {
	if description, blocks := InProgress(n); blocks {
		return fmt.Errorf("%s. A second restore cannot start", description)
	}
	return nil
}
