package manifestwriter

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

func (n *etcdNode) restartEtcd() {
	n.holdEtcd(func() bool { return true })
	n.holdEtcd(func() bool { return false })
	n.put("/ready", "yes")
}

// fill writes large values to the keys that key returns, until etcd has reached its quota.
func (n *etcdNode) fill(key func() string) {
	n.ask(func(ctx context.Context, client *clientv3.Client) error {
		for range 100 {
			if _, err := client.Put(ctx, key(), strings.Repeat("x", 500<<10)); errors.Is(err, rpctypes.ErrNoSpace) {
				return nil
			} else if err != nil {
				return err
			}
		}
		return errors.New("etcd is still not full")
	})
}

func (n *etcdNode) endNoSpace(t *testing.T, outcome v1alpha1.Outcome, words ...string) {
	t.Helper()
	result, err := n.host.EndNoSpace(t.Context())
	must(t, err)
	wantResult(t, result, outcome, words...)
}

func TestRealEtcdTakesWritesAgainAfterItWasFull(t *testing.T) {
	t.Parallel()
	for minor, members := range map[string]int{"3.5": 1, "3.6": 3, "3.7": 1} {
		t.Run(minor, func(t *testing.T) {
			nodes := newEtcdCluster(t, minor, members)
			for _, n := range nodes {
				file := n.path(manifestsDir + "/etcd.yaml")
				write(t, file, strings.Replace(read(t, file), "4000000000", fmt.Sprint(8<<20), 1))
				n.restartEtcd()
			}
			first := nodes[0]
			first.endNoSpace(t, v1alpha1.OutcomeUnchanged, "is not raised")
			first.fill(func() string { return "/churn" })
			first.endNoSpace(t, v1alpha1.OutcomeApplied, "takes writes again", nodes[members-1].name+" has 0 MiB")
			keys, _, _ := first.keys()
			equal(t, "the keys", []string{"/churn", "/ready"}, keys)

			// Writing leaves unused pages behind, so the first rounds may still find room.
			for range 10 {
				first.fill(func() string { return "/live/" + rand.Text() })
				if result, _ := first.host.EndNoSpace(t.Context()); !result.Good() {
					break
				}
			}
			first.endNoSpace(t, v1alpha1.OutcomeFailed, plan.StillFull, "Deleting still works")
			first.ask(func(ctx context.Context, client *clientv3.Client) error {
				_, err := client.Delete(ctx, "/live/", clientv3.WithPrefix())
				return err
			})
			first.endNoSpace(t, v1alpha1.OutcomeApplied)
			nodes[members-1].put("/afterwards", "")
		})
	}
}

func TestRealEtcdHasNoEarlierCopyAfterACompactingDefragmentation(t *testing.T) {
	t.Parallel()
	const plain = "a password in plain text"
	nodes := newEtcdCluster(t, "3.6", 3)
	nodes[0].put(usersSecret, plain)
	nodes[0].put(usersSecret, "encrypted")
	for _, compact := range []bool{false, true} {
		for _, n := range nodes {
			n.put("/ready", "yes")
			command := &v1alpha1.Command{DefragmentEtcd: &v1alpha1.DefragmentEtcdCommand{Compact: compact}}
			n.apply(plan.Request{ID: rand.Text(), Command: command, DataDir: etcdDataDir}, v1alpha1.OutcomeApplied, "the database had")
			equal(t, "the database on "+n.name+" has the earlier copy", !compact, strings.Contains(read(t, n.path(etcdDataDir+"/member/snap/db")), plain))
		}
	}
	nodes[2].holdEtcd(func() bool { return true })
	nodes[0].put("/ready", "yes")
	command := &v1alpha1.Command{DefragmentEtcd: &v1alpha1.DefragmentEtcdCommand{}}
	nodes[0].apply(plan.Request{ID: rand.Text(), Command: command, DataDir: etcdDataDir}, v1alpha1.OutcomeRefused, "would lose its quorum while cp-3 is down")
}

// setCorruptAlarm raises or clears the alarm CORRUPT for this node's member.
func (n *etcdNode) setCorruptAlarm(action etcdserverpb.AlarmRequest_AlarmAction) {
	n.ask(func(ctx context.Context, client *clientv3.Client) error {
		status, err := client.Status(ctx, client.Endpoints()[0])
		if err != nil {
			return err
		}
		_, err = clientv3.RetryMaintenanceClient(client, client.ActiveConnection()).Alarm(ctx,
			&etcdserverpb.AlarmRequest{Action: action, MemberID: status.Header.MemberId, Alarm: etcdserverpb.AlarmType_CORRUPT})
		return err
	})
}

func removalOf(n *etcdNode) plan.Request {
	return plan.Request{ID: rand.Text(), Command: &v1alpha1.Command{RemoveEtcdMember: &v1alpha1.NoOptions{}}, Member: &plan.Peer{Name: n.name}}
}

func TestRealEtcdMemberIsReplacedOrRemovedOnlyIfTheQuorumHolds(t *testing.T) {
	t.Parallel()
	nodes := newEtcdCluster(t, "3.6", 3)
	first, second, third := nodes[0], nodes[1], nodes[2]
	third.put("/ready", "yes")
	second.put("/ready", "yes")
	first.apply(removalOf(third), v1alpha1.OutcomeRefused, "cp-3 still answers")

	first.setCorruptAlarm(etcdserverpb.AlarmRequest_ACTIVATE)
	if _, err := third.host.PlanEtcdReplacement(t.Context(), first.client); err == nil || !strings.Contains(err.Error(), "could be corrupt") {
		t.Errorf("the error for a replacement while another member is corrupt is %v", err)
	}
	_, err := first.host.PlanEtcdReplacement(t.Context(), second.client)
	must(t, err)
	first.endNoSpace(t, v1alpha1.OutcomeFailed, "Replace the corrupt member first")
	first.setCorruptAlarm(etcdserverpb.AlarmRequest_DEACTIVATE)

	third.holdEtcd(func() bool { return true })
	write(t, third.path(etcdDataDir+"/member/snap/db"), strings.Repeat("corrupt", 10000))
	third.holdEtcd(func() bool { return false })
	first.put("/later", "")

	first.apply(removalOf(second), v1alpha1.OutcomeRefused, "would lose its quorum", "cp-3")
	if _, err := second.host.PlanEtcdReplacement(t.Context(), first.client); err == nil || !strings.Contains(err.Error(), "would lose its quorum") {
		t.Errorf("the error for the replacement of a healthy member is %v", err)
	}
	planned, err := third.host.PlanEtcdReplacement(t.Context(), first.client)
	must(t, err)
	must(t, third.host.BeginEtcdRestore(t.Context(), planned))
	runRestore(t, nodes[2:], plan.Replaced, "")
	keys, _, _ := third.keys()
	equal(t, "the keys on the new member", []string{"/later", "/ready"}, keys)
	equal(t, "the old data is kept", true, strings.HasPrefix(read(t, third.path(etcdDataDir+"/member.before-restore/snap/db")), "corrupt"))

	second.holdEtcd(func() bool { return true })
	first.put("/ready", "yes")
	first.apply(removalOf(second), v1alpha1.OutcomeApplied, "cp-2 is no longer a member")
	first.ask(func(ctx context.Context, client *clientv3.Client) error {
		list, err := client.MemberList(ctx)
		if err == nil {
			equal(t, "the number of members", 2, len(list.Members))
		}
		return err
	})
}

// Each page of an inspection comes from a Job of its own, so nothing in its data may change while the node is at rest.
func TestRealEtcdWritesDoNotChangeThePagesOfAnInspection(t *testing.T) {
	t.Parallel()
	n := newEtcdCluster(t, "3.6", 1)[0]
	n.save()
	inspect := func() (whole string, size int64) {
		found, err := n.host.Inspect(t.Context())
		must(t, err)
		pages, err := found.Pages()
		must(t, err)
		return pages[0].Whole, found.Etcd.Members[0].InUse
	}
	before, smaller := inspect()
	n.put("/large", strings.Repeat("x", 500<<10))
	n.restartEtcd() // etcd writes to its database in batches, and at the latest when it stops.
	after, larger := inspect()
	if before != after || larger <= smaller {
		t.Errorf("the digest went from %s to %s, and the size from %d to %d. Want only the size to change", before, after, smaller, larger)
	}
}
