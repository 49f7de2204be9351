package manifestwriter

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	"kubeadm-operator.dev/kubeadm-operator/internal/programs"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

func (n *node) restartRequest(component v1alpha1.Component) plan.Request {
	request := plan.Request{Version: plan.Version, ID: "restart", Expect: n.manifest().Digest, Wait: testWait}
	request.Target.Component = component
	request.Command = &v1alpha1.Command{RestartComponent: &v1alpha1.RestartComponentCommand{Component: component}}
	return request
}

func TestRestartHappensOnceWhereverTheWriterIsKilled(t *testing.T) {
	for step, killed := 1, true; killed; step++ {
		n := newNode(t, scheduler)
		request := n.restartRequest(scheduler)
		n.killAt(step)
		killed = n.applyUntilKilled(request)
		n.apply(request, v1alpha1.OutcomeApplied, "restarted kube-scheduler")
		equal(t, fmt.Sprint("starts, killed at step ", step), 1, len(n.started))
		equal(t, "the manifest's digest", n.original.Digest, n.manifest().Digest)
		n.wantTidy()
	}
}

func TestRestartDoesNothingForAMissingOrEditedManifest(t *testing.T) {
	n := newNode(t, scheduler)
	wantResult(t, n.host.DryRun(t.Context(), n.restartRequest(etcd)), v1alpha1.OutcomeRefused, "etcd has no manifest")
	wantResult(t, n.host.DryRun(t.Context(), n.restartRequest(scheduler)), plan.Passed, "would restart")
	n.wantUntouched()
	request := n.restartRequest(scheduler)
	edited := n.editByHand()
	n.apply(request, v1alpha1.OutcomeStale)
	equal(t, "the manifest", edited, read(t, n.file))
}

func TestSnapshotsArePrivateBoundedAndNeverFillTheDisk(t *testing.T) {
	dir, err := programs.Etcd("3.6")
	must(t, err)
	client, peer := fmt.Sprint("http://127.0.0.1:", reservePort(t)), fmt.Sprint("http://127.0.0.1:", reservePort(t))
	member := exec.CommandContext(t.Context(), filepath.Join(dir, "etcd"), "--data-dir="+t.TempDir(), "--unsafe-no-fsync",
		"--listen-client-urls="+client, "--advertise-client-urls="+client, "--listen-peer-urls="+peer, "--socket-reuse-port")
	must(t, member.Start())
	t.Cleanup(func() { _ = member.Wait() })
	n := newNode(t, etcd, func(_ *node, pod *corev1.Pod) {
		staticpod.SetFlag(&pod.Spec.Containers[0], "listen-client-urls", []string{client})
	})
	free := int64(1 << 30)
	n.disk.space = func(string) (int64, int64, error) { return free, 1 << 30, nil }
	request := plan.Request{Version: plan.Version, Command: &v1alpha1.Command{SnapshotEtcd: &v1alpha1.SnapshotEtcdCommand{Keep: 2}}, DryRun: true}
	must(t, wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		return n.host.DryRun(ctx, request).Good(), nil
	}))
	_, err = os.Stat(n.path(stateDir))
	equal(t, "a dry run has left nothing", true, os.IsNotExist(err))

	request.DryRun = false
	write(t, n.path(snapshotsDir, "before-the-upgrade.db"), "mine")
	write(t, n.path(snapshotsDir, "etcd-20250101T000000Z.db.part"), "cut off")
	n.SetTime(time.Date(2026, 2, 1, 0, 0, 0, 0, time.UTC))
	for i := range 3 {
		request.ID = fmt.Sprint("snapshot-", i)
		n.apply(request, v1alpha1.OutcomeApplied, "saved "+snapshotsDir)
		n.Step(time.Hour)
	}
	healthy := n.host.node.Etcd
	n.host.node.Etcd = damagingEtcd{healthy, t}
	request.ID = "damaged"
	n.apply(request, v1alpha1.OutcomeRefused, "does not match the hash")
	n.host.node.Etcd = healthy
	free = 1 << 30 / 10
	request.ID = "full"
	n.apply(request, v1alpha1.OutcomeRefused, "less than a tenth")
	entries, err := os.ReadDir(n.path(snapshotsDir))
	must(t, err)
	var kept []string
	for _, entry := range entries {
		kept = append(kept, fmt.Sprintf("%s %o", entry.Name(), mode(t, n.path(snapshotsDir, entry.Name()))))
	}
	equal(t, "kept", []string{"before-the-upgrade.db 644", "etcd-20260201T010000Z.db 600", "etcd-20260201T020000Z.db 600"}, kept)
}

// damagingEtcd changes one byte of each snapshot, and keeps its length.
type damagingEtcd struct {
	machine.Etcd
	t *testing.T
}

func (e damagingEtcd) Snapshot(ctx context.Context, member *corev1.Container, to io.Writer) error {
	var snapshot bytes.Buffer
	must(e.t, e.Etcd.Snapshot(ctx, member, &snapshot))
	snapshot.Bytes()[snapshot.Len()/2] ^= 1
	_, err := snapshot.WriteTo(to)
	return err
}
