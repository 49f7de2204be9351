package manifestwriter

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/snapshot"
	"go.uber.org/zap"

	"kubeadm-operator.dev/kubeadm-operator/internal/programs"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// BenchmarkEtcdBackup runs the operator's real binary on a real etcd and a real S3 store. docs/performance.md has the method.
func BenchmarkEtcdBackup(b *testing.B) {
	binary := filepath.Join(b.TempDir(), "kubeadm-operator")
	if out, err := exec.Command("go", "build", "-o", binary, "../cmd/kubeadm-operator").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	servers, err := programs.Kubernetes("1.34.3")
	must(b, err)
	b.Setenv("PATH", servers+":"+os.Getenv("PATH"))
	for _, mebibytes := range []int{100, 1024} {
		b.Run(fmt.Sprint(mebibytes, "MiB"), func(b *testing.B) {
			m := measuredNode{b: b, etcdNode: newEtcdCluster(b, "3.6", 1)[0], binary: binary}
			m.putSecret()
			m.fill(int64(mebibytes) << 20)
			name := m.compareSaving()
			m.measureVerifying(name)
			m.measureStore(name)
			m.measureRestoring(name)
		})
	}
}

type measuredNode struct {
	*etcdNode
	b      *testing.B
	binary string
}

// usage is what one run of the binary has cost. resident counts every page that the process had in memory, including its code
// and the pages of mapped files, which the kernel can drop at any time. private counts only those that it cannot drop.
type usage struct {
	took              time.Duration
	resident, private uint64
}

func (u usage) then(next usage) usage {
	return usage{u.took + next.took, max(u.resident, next.resident), max(u.private, next.private)}
}

func (m measuredNode) report(step string, u usage) {
	m.b.ReportMetric(u.took.Seconds(), step+"-s")
	m.b.ReportMetric(float64(u.resident>>20), step+"-resident-MiB")
	m.b.ReportMetric(float64(u.private>>20), step+"-private-MiB")
}

// fill adds values of 8 KiB, which is about the size of a Pod.
func (m measuredNode) fill(size int64) {
	client, err := clientv3.New(m.clientConfig())
	must(m.b, err)
	defer func() { _ = client.Close() }()
	value := make([]byte, 8<<10-200)
	for {
		status, err := client.Status(m.b.Context(), m.client)
		if must(m.b, err); status.DbSize >= size {
			return
		}
		var puts []clientv3.Op
		for range 128 {
			_, _ = rand.Read(value) // It never fails.
			puts = append(puts, clientv3.OpPut("/filler/"+rand.Text(), string(value)))
		}
		_, err = client.Txn(m.b.Context()).Then(puts...).Commit()
		must(m.b, err)
	}
}

// run runs `node job` until it ends, or until done returns true. done may be nil.
func (m measuredNode) run(done func() bool, args ...string) (u usage, result *plan.Result) {
	file := filepath.Join(m.b.TempDir(), "result")
	cmd := exec.Command(m.binary, append([]string{"node", "job", "--root", m.root, "--result", file}, args...)...)
	start := time.Now()
	must(m.b, cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			u.took = time.Since(start)
			must(m.b, err)
			if result, _ = plan.Decode[plan.Result]([]byte(read(m.b, file))); result != nil && !result.Good() {
				m.b.Fatal(result.Message)
			}
			return u, result
		case <-time.After(10 * time.Millisecond):
		}
		if process, err := procfs.NewProc(cmd.Process.Pid); err == nil {
			status, _ := process.NewStatus() // The process may have just ended.
			u = u.then(usage{0, status.VmHWM, status.RssAnon})
		}
		if done != nil && done() {
			_ = cmd.Process.Signal(syscall.SIGTERM)
		}
	}
}

func (m measuredNode) runRequest(request plan.Request, args ...string) (usage, *plan.Result) {
	data, err := json.Marshal(request)
	must(m.b, err)
	file := filepath.Join(m.b.TempDir(), "plan.json")
	write(m.b, file, string(data))
	return m.run(nil, append(args, "--plan", file)...)
}

// compareSaving alternates between a plain snapshot and a backup, and reports the ratio of the medians.
func (m measuredNode) compareSaving() (name string) {
	var plain, ours []time.Duration
	var peak usage
	for range 5 {
		must(m.b, os.RemoveAll(m.path(plan.BackupsDir)))
		start := time.Now()
		_, err := snapshot.SaveWithVersion(context.Background(), zap.NewNop(), m.clientConfig(), m.path("plain.db"))
		plain = append(plain, time.Since(start))
		must(m.b, err)
		must(m.b, os.Remove(m.path("plain.db")))
		u, result := m.runRequest(backupRequest(plan.BackupSave))
		ours = append(ours, u.took)
		peak = peak.then(u)
		name = result.Backup.Name
	}
	slices.Sort(plain)
	slices.Sort(ours)
	peak.took = ours[2]
	m.report("save", peak)
	m.b.ReportMetric(plain[2].Seconds(), "plain-snapshot-s")
	m.b.ReportMetric(float64(ours[2])/float64(plain[2]), "save/plain")
	return name
}

func (m measuredNode) measureVerifying(name string) {
	request := backupRequest(plan.BackupVerify)
	request.Backup.Name = name
	staging, _ := m.runRequest(request, "--verify")
	defer m.startThrowawayEtcd()()
	finishing, result := m.run(nil, "--verify")
	m.b.Log(result.Message)
	m.report("verify", staging.then(finishing))
}

func (m measuredNode) measureStore(name string) {
	store := newS3Store(m.b)
	uploading, _ := m.runRequest(store.request(plan.BackupUpload))
	m.report("upload", uploading)
	request := store.request(plan.BackupFetch)
	request.Backup.Name = name
	fetching, _ := m.runRequest(request)
	m.report("fetch", fetching)
}

// measureRestoring kills etcd when its manifest goes, because the binary finds no processes under the node's root.
func (m measuredNode) measureRestoring(name string) {
	planned, err := m.host.PlanEtcdRestore(m.b.Context(), EtcdRestore{Backup: name})
	must(m.b, err)
	must(m.b, m.host.BeginEtcdRestore(m.b.Context(), planned))
	var stopped time.Time
	restoring, _ := m.run(func() bool {
		if stopped.IsZero() && m.host.node.Manifest("etcd.yaml").Pod == nil {
			stopped = time.Now()
			_ = m.Kill(0)
		}
		return m.host.EtcdRestoreInProgress() == ""
	}, "--restore")
	m.report("restore", restoring)
	m.b.ReportMetric(time.Since(stopped).Seconds(), "etcd-down-s")
	found, err := m.host.Read()
	must(m.b, err)
	equal(m.b, "the outcome", plan.Restored, found.Restores[0].Outcome)
}
