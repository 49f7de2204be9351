package etcdrestore

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/backups"
	etcdmember "kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/etcd"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// ByHand is a restore that somebody asks for on the coordinator's node.
type ByHand struct {
	// Backup names one of the node's backups. If it is empty, the member's own data is restored.
	Backup string
	// Gone names the members that are gone for good.
	Gone []string
	// Namespace is the operator's namespace. It is used only if there is no backup, which would name it.
	Namespace string
}

// Plan checks a restore, and returns the attempt that Begin would start. It stops nothing.
func (h ByHand) Plan(ctx context.Context, n *local.Node) (*Attempt, error) {
	attempt := &Attempt{Restore: plan.Restore{ID: digest.Of(rand.Text())}, ByHand: true, Namespace: h.Namespace}
	archive, saved, err := h.openBackup(n)
	if err != nil {
		return nil, err
	}
	if archive != nil {
		attempt.Backup = archive.Name
		attempt.BackupTime = archive.Time
		attempt.Digest = archive.Digest
		attempt.Needs = &needs{Images: archive.Images}
	}
	_, after, err := planManifests(n, attempt.Needs, saved)
	if err != nil {
		return nil, err
	}
	attempt.DataDir = kubeadm.EtcdDataDir(after[etcd].Pod)
	member, err := staticpod.Container(after[etcd].Pod, string(etcd))
	if err != nil {
		return nil, err
	}
	size := n.DatabaseBytes(after[etcd].Pod)
	if archive != nil {
		size = archive.SnapshotBytes
	} else if err := checkOwnData(ctx, n, member, size); err != nil {
		return nil, err
	}
	if err := checkRoom(n, attempt.DataDir, size, true); err != nil {
		return nil, err
	}
	followers, err := h.followers(ctx, n, member, knownMembers(ctx, n, member, attempt.DataDir, archive))
	attempt.coordinate(member, followers)
	return attempt, err
}

func (h ByHand) openBackup(n *local.Node) (*backup.Archive, local.Manifests, error) {
	if h.Backup == "" {
		return nil, nil, nil
	}
	archive, _, err := backups.Open(n, h.Backup, io.Discard)
	if err != nil {
		return nil, nil, err
	}
	saved, err := backups.Manifests(archive)
	if err != nil {
		return nil, nil, err
	}
	if current, _ := n.Scan(); current[etcd] == nil {
		err = checkAddress(n, saved)
	}
	return archive, saved, cmp.Or(backups.CheckOrigin(n, archive, ""), err)
}

func checkOwnData(ctx context.Context, n *local.Node, member *corev1.Container, databaseBytes int64) error {
	if databaseBytes == 0 {
		return errors.New("this node has no etcd database of its own. Restore a backup instead")
	}
	if !etcdIsRunning(n) {
		return nil
	}
	if _, err := n.Etcd.Revision(ctx, member); err == nil {
		return errors.New("this etcd member has a leader, so the quorum is not lost and its own data needs no restore")
	}
	return nil
}

func etcdIsRunning(n *local.Node) bool { return len(n.Processes.Running(string(etcd))) > 0 }

// knownMembers asks the running member, or else reads its database. Only if neither works does it rely on the backup and on the
// manifest, which know nothing of members that joined later.
func knownMembers(ctx context.Context, n *local.Node, member *corev1.Container, dataDir string, archive *backup.Archive) (all []plan.Peer) {
	if etcdIsRunning(n) {
		members, _ := n.Etcd.Members(ctx, member)
		for _, m := range members {
			all = append(all, m.Peer)
		}
	}
	if all == nil && n.Exists(path.Join(dataDir, local.DatabaseFile)) {
		all = storedMembers(n, dataDir)
	}
	if all != nil {
		return all
	}
	all = plan.InitialCluster(member)
	if archive != nil {
		all = append(all, archive.Members...)
	}
	slices.SortFunc(all, func(a, b plan.Peer) int { return strings.Compare(a.URL, b.URL) })
	return slices.CompactFunc(all, func(a, b plan.Peer) bool { return a.URL == b.URL })
}

// storedMembers reads a copy of the database, because a member that is waiting for its quorum keeps the original locked.
func storedMembers(n *local.Node, dataDir string) []plan.Peer {
	const file = "members.tmp"
	defer func() { _ = n.Remove(path.Join(dataDir, file)) }() // The next restore overwrites it.
	if copyOwnDatabase(n, dataDir, file) != nil {
		return nil
	}
	members, _ := n.EtcdFiles.Members(n.Path(dataDir, file)) // The caller has other sources.
	return members
}

// followers returns the other members that are not named as gone.
func (h ByHand) followers(ctx context.Context, n *local.Node, member *corev1.Container, known []plan.Peer) (followers []plan.Peer, _ error) {
	own := plan.PeerOf(member)
	var names []string
	for _, other := range known {
		if other.URL == own.URL {
			continue
		}
		address, err := url.Parse(other.URL)
		if err != nil {
			return nil, err
		}
		other.Name = cmp.Or(other.Name, address.Hostname()) // A member that has never started has no name.
		names = append(names, other.Name)
		if !slices.Contains(h.Gone, other.Name) {
			followers = append(followers, other)
		} else if n.Network.Connect(ctx, address.Host) == nil {
			return nil, fmt.Errorf("%s is named as gone, but something answers at %s. Switch that node off, or do not name it as gone",
				other.Name, address.Host)
		}
	}
	for _, gone := range h.Gone {
		if !slices.Contains(names, gone) {
			return nil, fmt.Errorf("%s is named as gone, but it is not one of etcd's other members, which are: %s",
				gone, cmp.Or(strings.Join(names, ", "), "none"))
		}
	}
	return followers, nil
}

// Following returns the attempt of a follower. coordinator is the other node's address, with or without etcd's peer port.
func Following(n *local.Node, coordinator string) (*Attempt, error) {
	_, after, err := planManifests(n, nil, nil)
	if err != nil {
		return nil, err
	}
	member, err := etcdmember.Member(n)
	if err != nil {
		return nil, err
	}
	peerURL, err := otherNode(plan.PeerOf(member).URL, coordinator)
	if err != nil {
		return nil, err
	}
	attempt := &Attempt{
		Phase: armed, ByHand: true, DataDir: kubeadm.EtcdDataDir(after[etcd].Pod),
		Coordinator: plan.Peer{Name: coordinator, URL: peerURL},
	}
	return attempt, checkRoom(n, attempt.DataDir, n.DatabaseBytes(after[etcd].Pod), false)
}

// Begin stores an attempt in the journal. Run then carries it out.
func Begin(ctx context.Context, n *local.Node, attempt *Attempt) error {
	// A restore pod that is at work holds the node's lock, so waiting for the lock would hide the reason.
	if err := refuseSecondRestore(n); err != nil {
		return err
	}
	unlock, err := n.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	j, err := readJournal(n)
	if err != nil {
		return err
	}
	return begin(n, j, attempt)
}

// AskToUndo makes the node's restore stop waiting for the other nodes.
func AskToUndo(n *local.Node) error {
	switch j, err := readJournal(n); {
	case err != nil:
		return err
	case j.Current == nil:
		return errors.New("no restore of etcd is in progress on this node")
	case j.Current.Phase == starting:
		return errors.New("the restore has passed its point of no return on this node, so it cannot be undone")
	}
	return n.WriteFile(undoFile, nil)
}

// AwaitAPIServer waits until the node's API server is ready after a restore.
func AwaitAPIServer(ctx context.Context, n *local.Node, limit time.Duration) (ready bool) {
	n.Poll(ctx, limit, func() bool {
		manifests, err := n.Scan()
		ready = err == nil && n.Healthy(ctx, manifests, apiServer)
		return ready
	})
	return ready
}
