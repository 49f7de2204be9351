package manifestwriter

import (
	"os"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// The files in testdata/v1 are what nodes hold. They never change: a new format gets a folder of its own.
func TestOpenTransactionOfVersion1IsFinished(t *testing.T) {
	n := newNode(t, etcd)
	must(t, os.Remove(n.file))
	must(t, os.CopyFS(n.root, os.DirFS("testdata/v1")))
	j, err := n.host.readJournal()
	must(t, err)
	equal(t, "the digest of the manifest", j.Open.After, n.manifest().digest())
	previous, err := n.host.revision(etcd, 1)
	must(t, err)
	equal(t, "the digest of the revision", j.Open.Before, previous.digest())
	equal(t, "the open transaction", &transaction{
		ID: "write-etcd-2", Component: etcd, File: "etcd.yaml", Previous: 1, Before: j.Open.Before, After: j.Open.After,
		Nonce: "h6t2w5c3n7de", Summary: "--fate: healthy → crashes", NodeIP: "127.0.0.1",
		Wait:  plan.Wait{Timeout: metav1.Duration{Duration: 5 * time.Minute}, MinReady: metav1.Duration{Duration: 5 * time.Second}},
		Known: []string{"kube-system_etcd-cp-1_0123456789abcdef0123456789abcdef"}, Failure: "etcd exited: no luck",
	}, j.Open)

	n.apply(plan.Request{ID: "write-etcd-2", Wait: testWait}, v1alpha1.OutcomeRolledBack, "etcd exited: no luck")
	equal(t, "what runs", healthy, n.pod.fate)
	n.wantTidy()
	n.apply(plan.Request{ID: "write-etcd-1"}, v1alpha1.OutcomeApplied, "--v: 2")

	revisions, err := n.host.Revisions(etcd)
	must(t, err)
	equal(t, "revisions", []Revision{{
		Version: 1, File: "etcd.yaml", Time: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Reason: "found on the node",
		Number: 1, Path: n.host.path(stateDir, "revisions/etcd/1/etcd.yaml"),
	}}, revisions)
}

func TestOpenTransactionOfVersion1WithFilesIsFinished(t *testing.T) {
	n := newNode(t, etcd)
	must(t, os.Remove(n.file))
	must(t, os.CopyFS(n.root, os.DirFS("testdata/v1-files")))
	n.apply(plan.Request{ID: "write-etcd-2", Wait: testWait}, v1alpha1.OutcomeRolledBack, "etcd exited: no luck")
	equal(t, "files", []string{"fate=healthy"}, n.extra())
	n.wantHealthy()
}
