package manifestwriter

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const (
	restoreJournal = stateDir + "/restore.json"
	oldJob         = "/registry/jobs/operator/write-0123456789abcdef"
	usersSecret    = "/registry/secrets/operator/s3"
)

// startRestore sends each node the request that the manager would. The first node coordinates.
func startRestore(nodes []*etcdNode, backup v1alpha1.CommandBackup) (requests []plan.Request) {
	id := rand.Text()
	var peers []plan.Peer
	for _, n := range nodes {
		peers = append(peers, plan.Peer{Name: n.name, URL: n.peer})
	}
	for i, n := range nodes {
		requests = append(requests, plan.Request{
			ID: rand.Text(), Command: &v1alpha1.Command{RestoreEtcd: &v1alpha1.RestoreEtcdCommand{Step: v1alpha1.RestoreStart}},
			Restore: &plan.RestoreRequest{
				ID: id, Backup: backup, Coordinator: peers[0], Followers: peers[1:], Coordinates: i == 0, DataDir: etcdDataDir, Pod: &corev1.Pod{},
			},
		})
		n.apply(requests[i], v1alpha1.OutcomeApplied, "started the restore pod")
	}
	return requests
}

// runRestore plays the restore pod of each node, and requires the outcome everywhere.
func runRestore(t *testing.T, nodes []*etcdNode, outcome plan.RestoreOutcome, words string) {
	t.Helper()
	var pods sync.WaitGroup
	for _, n := range nodes {
		pods.Go(func() {
			restore, err := n.host.RunEtcdRestore(t.Context())
			if err != nil || restore.Outcome != outcome || !strings.Contains(restore.Message, words) {
				t.Errorf("want %s with %q on %s, have %+v and the error %v", outcome, words, n.name, restore, err)
			}
		})
	}
	pods.Wait()
	for _, n := range nodes {
		manifests, err := filepath.Glob(n.path(manifestsDir + "/*"))
		must(t, err)
		equal(t, "the number of manifests on "+n.name, 4, len(manifests))
	}
}

// etcd's library makes the data directory, so every minor version of etcd has to start on it and take new members.
func TestRealEtcdRestoreInEachMinorVersion(t *testing.T) {
	t.Parallel()
	for minor, members := range map[string]int{"3.5": 3, "3.6": 2, "3.7": 2} {
		t.Run(minor, func(t *testing.T) {
			t.Parallel()
			nodes := newEtcdCluster(t, minor, members)
			first := nodes[0]
			first.put(oldJob, "")
			first.put(usersSecret, "")
			backup, oldConfig := first.saveVerified(), read(t, first.path(encryptionConfig))
			first.put("/later", "")
			_, oldCluster, oldRevision := first.keys()
			for _, n := range nodes {
				n.useKey("key2")
			}
			requests := startRestore(nodes, backup)
			runRestore(t, nodes, plan.Restored, "")

			for _, n := range nodes {
				keys, cluster, revision := n.keys()
				equal(t, "the keys on "+n.name, []string{"/ready", usersSecret}, keys)
				equal(t, "the cluster is new, and its revision higher", true, cluster != oldCluster && revision > oldRevision)
				equal(t, "the encryption config", oldConfig, read(t, n.path(encryptionConfig)))
				newer := read(t, n.path(stateDir+"/encryption-config.before-restore-"+requests[0].Restore.ID))
				equal(t, "the newer key is kept", true, strings.Contains(newer, "key2"))
				_, err := os.Stat(n.path(etcdDataDir + "/member.before-restore/snap/db"))
				must(t, err)
			}
			first.ask(func(ctx context.Context, client *clientv3.Client) error {
				if answer := <-client.Watch(ctx, "/ready", clientv3.WithRev(oldRevision)); answer.CompactRevision == 0 {
					return errors.New("a watch from before the restore continues")
				}
				return nil
			})
			requests[0].ID = "again"
			first.apply(requests[0], v1alpha1.OutcomeRefused, "an approval is never used twice")
		})
	}
}

func inPhase(n *etcdNode, phase string) bool {
	journal, _ := os.ReadFile(n.path(restoreJournal))
	return strings.Contains(string(journal), `"phase": "`+phase+`"`)
}

func TestRealEtcdRestorePutsTheOldDataBackIfTheNewDoesNotStart(t *testing.T) {
	t.Parallel()
	nodes := newEtcdCluster(t, "3.6", 2)
	first := nodes[0]
	backup := first.save()
	first.put("/later", "")
	first.useKey("key2")
	first.host.node.Clock = hurriedClock{}
	first.holdEtcd(func() bool { return inPhase(first, "Verifying") })
	startRestore(nodes, backup)
	runRestore(t, nodes, plan.NotRestored, "did not start")
	for _, n := range nodes {
		keys, _, _ := n.keys()
		equal(t, "the keys on "+n.name, []string{"/later", "/ready"}, keys)
	}
	equal(t, "the node keeps its key", true, strings.Contains(read(t, first.path(encryptionConfig)), "key2"))
}

// interruptIn runs the node's restore until it has reached a phase.
func (n *etcdNode) interruptIn(t *testing.T, phase string) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	n.disk.beforeWrite = func(file string, _ int) error {
		staged, _ := os.ReadFile(n.path(stateDir + "/" + stagedNew + "restore.json"))
		if strings.Contains(string(staged), `"phase": "`+phase+`"`) {
			interrupt()
		}
		return nil
	}
	if _, err := n.host.RunEtcdRestore(ctx); !errors.Is(err, context.Canceled) || !inPhase(n, phase) {
		t.Errorf("the restore on %s has not stopped in the phase %s: %v", n.name, phase, err)
	}
}

func TestRealEtcdRestoreIsUndoneInEachPhaseBeforeThePointOfNoReturn(t *testing.T) {
	t.Parallel()
	n := newEtcdCluster(t, "3.6", 1)[0]
	backup := n.save()
	n.put("/later", "")
	for _, phase := range []string{"Stopping", "Gathering", "Swapping", "Verifying"} {
		startRestore([]*etcdNode{n}, backup)
		n.interruptIn(t, phase)
		must(t, n.host.UndoEtcdRestore())
		runRestore(t, []*etcdNode{n}, plan.NotRestored, "--undo")
		keys, _, _ := n.keys()
		equal(t, "the keys after an undo in "+phase, []string{"/later", "/ready"}, keys)
	}
}

func TestRealEtcdRestoreIsUndoneOnTheFollowersOfALostCoordinator(t *testing.T) {
	t.Parallel()
	nodes := newEtcdCluster(t, "3.6", 3)
	backup := nodes[0].save()
	nodes[0].put("/later", "")
	startRestore(nodes, backup)
	coordinating, lose := context.WithCancel(t.Context())
	var coordinator, followers sync.WaitGroup
	coordinator.Go(func() { _, _ = nodes[0].host.RunEtcdRestore(coordinating) }) // It ends only when the node is lost.
	for _, n := range nodes[1:] {
		followers.Go(func() { n.interruptIn(t, "Joining") })
	}
	followers.Wait()
	lose()
	coordinator.Wait()
	nodes[0].holdEtcd(func() bool { return true })
	for _, n := range nodes[1:] {
		must(t, n.host.UndoEtcdRestore())
	}
	runRestore(t, nodes[1:], plan.NotRestored, "--undo")
	keys, _, _ := nodes[1].keys()
	equal(t, "the keys", []string{"/later", "/ready"}, keys)
}

func (n *etcdNode) restoreByHand(t *testing.T, restore EtcdRestore, others ...*etcdNode) {
	t.Helper()
	planned, err := n.host.PlanEtcdRestore(t.Context(), restore)
	must(t, err)
	must(t, n.host.BeginEtcdRestore(t.Context(), planned))
	for _, other := range others {
		following, err := other.host.PlanToFollowEtcdRestore(n.peer)
		must(t, err)
		must(t, other.host.BeginEtcdRestore(t.Context(), following))
	}
	runRestore(t, append(others, n), plan.Restored, "")
}

func (n *etcdNode) requireRefusal(t *testing.T, restore EtcdRestore, words string) {
	t.Helper()
	running := n.Running()
	if _, err := n.host.PlanEtcdRestore(t.Context(), restore); err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("want a refusal with %q, have %v", words, err)
	}
	equal(t, "the running processes", running, n.Running())
}

func TestRealEtcdRestoreAfterALostQuorum(t *testing.T) {
	t.Parallel()
	nodes := newEtcdCluster(t, "3.6", 3)
	survivor := nodes[0]
	survivor.put("/latest", "")
	survivor.requireRefusal(t, EtcdRestore{}, "has a leader")
	survivor.requireRefusal(t, EtcdRestore{Backup: survivor.save().Name, Gone: []string{"cp-3"}}, "something answers")
	for _, n := range nodes {
		n.holdEtcd(func() bool { return !inPhase(n, "Joining") && !inPhase(n, "Verifying") })
	}
	survivor.requireRefusal(t, EtcdRestore{Gone: []string{"cp3"}}, "which are: ")
	survivor.restoreByHand(t, EtcdRestore{Gone: []string{"cp-3"}}, nodes[1])
	keys, _, _ := nodes[1].keys()
	equal(t, "the keys", []string{"/latest", "/ready"}, keys)
}

func TestRealEtcdRestoreRefusesBeforeAnythingStops(t *testing.T) {
	t.Parallel()
	n, other := newEtcdCluster(t, "3.6", 1)[0], newEtcdCluster(t, "3.6", 1)[0]
	foreign := other.save().Name
	if _, err := n.host.ImportEtcdBackup(strings.NewReader(read(t, other.archive(foreign))), 0); err == nil ||
		!strings.Contains(err.Error(), "belongs to another cluster") {
		t.Errorf("want another cluster's backup to be refused, have %v", err)
	}
	backup := n.save()
	restore, good := EtcdRestore{Backup: backup.Name}, read(t, n.archive(backup.Name))
	write(t, n.archive(backup.Name), good[:len(good)/2])
	n.requireRefusal(t, restore, "cut off")
	write(t, n.archive(backup.Name), good)
	space := n.disk.space
	n.disk.space = func(string) (int64, int64, error) { return 200 << 20, 1000 << 20, nil }
	n.requireRefusal(t, restore, "less than a tenth")
	n.disk.space = space

	// The restore pod checks again, because the approval may have come much later.
	running := n.Running()
	startRestore([]*etcdNode{n}, backup)
	flipBit(t, n.archive(backup.Name))
	runRestore(t, []*etcdNode{n}, plan.NotRestored, "damaged")
	equal(t, "the running processes", running, n.Running())
}

func TestRealEtcdRestoreOnANewMachineTwice(t *testing.T) {
	t.Parallel()
	n := newEtcdCluster(t, "3.6", 1)[0]
	archive, key := read(t, n.archive(n.save().Name)), read(t, n.path("/etc/kubernetes/pki/ca.key"))
	for range 2 {
		n.put("/later", "")
		_, _, before := n.keys()
		must(t, errors.Join(os.RemoveAll(n.path("/etc")), os.RemoveAll(n.path("/var"))))
		name, err := n.host.ImportEtcdBackup(strings.NewReader(archive), 0)
		must(t, err)
		n.restoreByHand(t, EtcdRestore{Backup: name})
		keys, _, revision := n.keys()
		equal(t, "the keys", []string{"/ready"}, keys)
		equal(t, "the revision is higher", true, revision > before)
		equal(t, "the CA's key", key, read(t, n.path("/etc/kubernetes/pki/ca.key")))
		equal(t, "its mode", 0o600, mode(t, n.path("/etc/kubernetes/pki/ca.key")))
	}
}
