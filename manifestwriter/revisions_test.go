package manifestwriter

import (
	"fmt"
	"testing"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

func (n *node) applyAll(ids ...string) {
	for _, id := range ids {
		n.apply(n.request(id, healthy), v1alpha1.OutcomeApplied)
	}
}

func TestFiveRevisionsAreKeptAndRollbacksPushNoneOut(t *testing.T) {
	n := newNode(t, etcd)
	n.applyAll("a", "b", "c", "d", "e", "f")
	want := []string{"3:b", "4:c", "5:d", "6:e", "7:f"}
	equal(t, "revisions", want, n.kept())
	for i := range keptRevisions + 1 {
		n.apply(n.request(fmt.Sprint("bad-", i), crashes), v1alpha1.OutcomeRolledBack)
	}
	equal(t, "revisions after rollbacks", want, n.kept())
}

func TestFirstNonceMakesNoRevision(t *testing.T) {
	n := newNode(t, etcd)
	n.apply(n.request("a", crashes), v1alpha1.OutcomeRolledBack)
	n.apply(n.request("b", crashes), v1alpha1.OutcomeRolledBack)
	equal(t, "revisions", []string{"1:"}, n.kept())
}

func TestHandEditIsKeptBeforeItIsUndone(t *testing.T) {
	n := newNode(t, etcd)
	n.applyAll("a")
	edited := n.editByHand()
	n.pass(20 * time.Second)
	n.apply(n.request("b", healthy), v1alpha1.OutcomeApplied, "revision 3")
	equal(t, "revision 3", edited, read(t, n.path(stateDir, "revisions/etcd/3/etcd.yaml")))
}

func TestDamagedIndexHidesNoRevision(t *testing.T) {
	n := newNode(t, etcd)
	n.applyAll("a")
	write(t, n.path(stateDir, "revisions/etcd/1", revisionIndex), "{")
	n.restore(RestoreRequest{Wait: testWait}, v1alpha1.OutcomeApplied, "restored revision 1")
	n.wantRunning("")
}
