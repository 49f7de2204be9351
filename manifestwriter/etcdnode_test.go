package manifestwriter

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/yaml"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	"kubeadm-operator.dev/kubeadm-operator/internal/programs"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/rehearsal"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

const (
	etcdDataDir      = "/var/lib/etcd"
	etcdPKI          = "/etc/kubernetes/pki/etcd/"
	encryptionConfig = "/etc/kubernetes/encryption.yaml"
)

// etcdNode is a control-plane node in a temporary directory, with a real etcd on loopback. The node plays the kubelet for etcd's
// manifest only, and is also its own process table.
type etcdNode struct {
	machine.Processes
	t               testing.TB
	name, root      string
	client, peer    string
	host            *Host
	disk            *watchedDisk
	minor, programs string

	mutex   sync.Mutex
	process *exec.Cmd
	// refusesToStart, if set, keeps etcd from starting while it returns true.
	refusesToStart func() bool
	memory         uint64
}

// newEtcdCluster starts a cluster of etcd's minor version. Its nodes share one set of certificates, which is valid for loopback.
func newEtcdCluster(t testing.TB, minor string, members int) (nodes []*etcdNode) {
	binaries, err := programs.Etcd(minor)
	must(t, err)
	var cluster []string
	for i := range members {
		// The path has to be short, because it becomes part of the address of a Unix socket.
		root, err := os.MkdirTemp("", "node") //nolint:usetesting // t.TempDir is too long.
		must(t, err)
		t.Cleanup(func() { _ = os.RemoveAll(root) })
		n := &etcdNode{
			t: t, name: fmt.Sprint("cp-", i+1), root: root, minor: minor, programs: binaries, memory: 64 << 30,
			client: fmt.Sprint("https://127.0.0.1:", reservePort(t)), peer: fmt.Sprint("https://127.0.0.1:", reservePort(t)),
		}
		n.host = NewHost(root, t.Output())
		n.disk = &watchedDisk{Disk: n.host.node.Disk, beforeWrite: func(string, int) error { return nil }}
		n.disk.space = func(string) (int64, int64, error) { return 1 << 40, 1 << 40, nil }
		n.host.node.Disk = n.disk
		n.host.node.Processes = n
		nodes = append(nodes, n)
		cluster = append(cluster, n.name+"="+n.peer)
	}
	must(t, programs.KubeadmPKI(nodes[0].root, "cp", ""))
	for _, n := range nodes {
		if n != nodes[0] {
			must(t, os.CopyFS(n.path("/etc/kubernetes/pki"), os.DirFS(nodes[0].path("/etc/kubernetes/pki"))))
		}
		n.writeManifests(strings.Join(cluster, ","))
		n.playKubelet()
	}
	nodes[0].put("/ready", "yes")
	return nodes
}

func (n *etcdNode) path(name string) string { return filepath.Join(n.root, name) }

func (n *etcdNode) writeManifests(cluster string) {
	commands := map[v1alpha1.Component][]string{
		etcd: {
			"--name=" + n.name, "--data-dir=" + etcdDataDir, "--initial-cluster=" + cluster, "--quota-backend-bytes=4000000000",
			"--listen-client-urls=" + n.client, "--advertise-client-urls=" + n.client,
			"--listen-peer-urls=" + n.peer, "--initial-advertise-peer-urls=" + n.peer, "--client-cert-auth", "--peer-client-cert-auth",
			"--trusted-ca-file=" + etcdPKI + "ca.crt", "--cert-file=" + etcdPKI + "server.crt", "--key-file=" + etcdPKI + "server.key",
			"--peer-trusted-ca-file=" + etcdPKI + "ca.crt", "--peer-cert-file=" + etcdPKI + "peer.crt", "--peer-key-file=" + etcdPKI + "peer.key",
		},
		apiServer: {"--advertise-address=192.0.2.10", "--service-cluster-ip-range=10.96.0.0/16", "--encryption-provider-config=" + encryptionConfig},
	}
	for _, component := range v1alpha1.Components() {
		tag := "v1.34.3"
		if component == etcd {
			tag = n.minor + ".0-0"
		}
		pod := &corev1.Pod{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
			ObjectMeta: metav1.ObjectMeta{Name: string(component), Namespace: metav1.NamespaceSystem},
			Spec: corev1.PodSpec{Containers: []corev1.Container{{
				Name: string(component), Image: "localhost/" + string(component) + ":" + tag,
				Command: append([]string{string(component)}, commands[component]...),
			}}},
		}
		for name, dir := range map[string]string{"config": "/etc/kubernetes", "data": etcdDataDir} {
			must(n.t, staticpod.SetVolume(pod, &pod.Spec.Containers[0], v1alpha1.HostPathMount{Name: name, HostPath: dir, MountPath: dir}))
		}
		data, err := yaml.Marshal(pod)
		must(n.t, err)
		write(n.t, n.path(manifestsDir+"/"+string(component)+".yaml"), string(data))
	}
	n.useKey("key1")
}

// useKey gives the node an encryption config whose only key is made from its name.
func (n *etcdNode) useKey(name string) {
	write(n.t, n.path(encryptionConfig), fmt.Sprintf(`{"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": [
		{"resources": ["secrets"], "providers": [{"secretbox": {"keys": [{"name": %q, "secret": %q}]}}]}]}`,
		name, base64.StdEncoding.EncodeToString(new(keyNamed(name))[:])))
}

func keyNamed(name string) [32]byte { return sha256.Sum256([]byte(name)) }

// playKubelet starts etcd whenever it has a manifest and is not running. Like a kubelet without an API server, it ends no process.
func (n *etcdNode) playKubelet() {
	ctx, stop := context.WithCancel(context.Background())
	var playing sync.WaitGroup
	n.t.Cleanup(func() {
		stop()
		playing.Wait()
	})
	playing.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			if cmd := n.startEtcd(ctx); cmd != nil {
				_ = cmd.Wait() // Every etcd in these tests is killed.
				n.mutex.Lock()
				n.process = nil
				n.mutex.Unlock()
			}
		}
	})
}

func (n *etcdNode) startEtcd(ctx context.Context) *exec.Cmd {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	pod := n.host.node.Manifest("etcd.yaml").Pod
	if pod == nil || n.refusesToStart != nil && n.refusesToStart() {
		return nil
	}
	args := slices.Clone(pod.Spec.Containers[0].Command[1:])
	for i := range args {
		args[i] = strings.Replace(args[i], "=/", "="+n.root+"/", 1)
	}
	cmd := exec.CommandContext(ctx, filepath.Join(n.programs, "etcd"), args...)
	if err := cmd.Start(); err != nil {
		return nil
	}
	n.process = cmd
	return cmd
}

// holdEtcd kills etcd, and keeps it from starting while refuses returns true.
func (n *etcdNode) holdEtcd(refuses func() bool) {
	n.mutex.Lock()
	n.refusesToStart = refuses
	n.mutex.Unlock()
	for n.Running() != nil && refuses() {
		_ = n.Kill(0)
		time.Sleep(10 * time.Millisecond)
	}
}

// playedKubelet is the process ID of the kubelet that the node plays.
const playedKubelet = -1

func (n *etcdNode) Kubelet() (int, []string)         { return playedKubelet, nil }
func (n *etcdNode) AvailableMemory() (uint64, error) { return n.memory, nil }

func (n *etcdNode) Running(names ...string) []machine.Process {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if n.process == nil || names != nil && !slices.Contains(names, "etcd") {
		return nil
	}
	return []machine.Process{{PID: n.process.Process.Pid, Args: n.process.Args, Static: true}}
}

func (n *etcdNode) Kill(pid int) error {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if n.process != nil && pid != playedKubelet {
		_ = n.process.Process.Kill() // It may have just ended.
	}
	return nil
}

// hurriedClock makes every time limit end sooner.
type hurriedClock struct{ clock.RealClock }

func (hurriedClock) Since(moment time.Time) time.Duration { return 40 * time.Since(moment) }

func (n *etcdNode) clientConfig() clientv3.Config {
	tls, err := transport.TLSInfo{
		TrustedCAFile: n.path(etcdPKI + "ca.crt"), CertFile: n.path(etcdPKI + "peer.crt"), KeyFile: n.path(etcdPKI + "peer.key"),
	}.ClientConfig()
	must(n.t, err)
	return clientv3.Config{Endpoints: []string{n.client}, TLS: tls, Logger: zap.NewNop()}
}

// ask repeats a request until the member answers it.
func (n *etcdNode) ask(request func(context.Context, *clientv3.Client) error) {
	n.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; {
		client, err := clientv3.New(n.clientConfig())
		must(n.t, err)
		ctx, cancel := context.WithTimeout(n.t.Context(), time.Second+time.Since(deadline.Add(-2*time.Minute)))
		err = request(ctx, client)
		cancel()
		_ = client.Close()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			n.t.Fatalf("etcd on %s does not answer: %v", n.name, err)
		}
	}
}

func (n *etcdNode) put(key, value string) {
	n.t.Helper()
	n.ask(func(ctx context.Context, client *clientv3.Client) error {
		_, err := client.Put(ctx, key, value)
		return err
	})
}

// keys returns all keys, and the header of the answer.
func (n *etcdNode) keys() (keys []string, cluster uint64, revision int64) {
	n.t.Helper()
	n.ask(func(ctx context.Context, client *clientv3.Client) error {
		found, err := client.Get(ctx, "/", clientv3.WithPrefix(), clientv3.WithKeysOnly())
		if err != nil {
			return err
		}
		for _, entry := range found.Kvs {
			keys = append(keys, string(entry.Key))
		}
		cluster, revision = found.Header.ClusterId, found.Header.Revision
		return nil
	})
	return keys, cluster, revision
}

func backupRequest(step plan.BackupStep) plan.Request {
	return plan.Request{Version: plan.Version, ID: rand.Text(), Backup: &plan.BackupRequest{
		Step: step, Cluster: "this-cluster", Namespace: "operator", Node: "cp-1", Keep: 2,
	}}
}

func (n *etcdNode) apply(request plan.Request, outcome v1alpha1.Outcome, words ...string) plan.Result {
	n.t.Helper()
	result, err := n.host.Apply(n.t.Context(), request)
	must(n.t, err)
	wantResult(n.t, result, outcome, words...)
	return result
}

func (n *etcdNode) save() v1alpha1.CommandBackup {
	n.t.Helper()
	return *n.apply(backupRequest(plan.BackupSave), v1alpha1.OutcomeApplied, "saved backup").Backup
}

// startThrowawayEtcd plays the second container of a verification.
func (n *etcdNode) startThrowawayEtcd() (stop func()) {
	cmd := exec.Command(filepath.Join(n.programs, "etcd"), append(rehearsal.EtcdCommand()[1:],
		"--data-dir="+n.path(plan.VerifiedDataDir), "--unsafe-no-fsync", "--quota-backend-bytes=4000000000")...)
	cmd.Dir = n.path(rehearsal.Dir)
	must(n.t, cmd.Start())
	return func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
}

// verify verifies a backup with a real etcd. If readSecrets is nil, the node has too little memory for an API server.
func (n *etcdNode) verify(name string, readSecrets func(context.Context, *corev1.Container, string, time.Duration) (int, error)) plan.Result {
	n.t.Helper()
	request := backupRequest(plan.BackupVerify)
	request.Backup.Name = name
	must(n.t, n.host.StageVerification(request))
	defer n.startThrowawayEtcd()()
	n.memory = 64 << 30
	if readSecrets == nil {
		n.memory = 100 << 20
	}
	result, err := n.host.FinishVerification(n.t.Context(), readSecrets)
	must(n.t, err)
	return result
}

func (n *etcdNode) saveVerified() v1alpha1.CommandBackup {
	n.t.Helper()
	result := n.verify(n.save().Name, nil)
	wantResult(n.t, result, v1alpha1.OutcomeApplied, "No API server has read its Secrets", "100 MiB available")
	return *result.Backup
}

func (n *etcdNode) archive(name string) string { return n.path(plan.BackupsDir + "/" + name + ".tar") }

func (n *etcdNode) backupNames() (names []string) {
	for _, b := range n.host.EtcdBackups() {
		names = append(names, b.Name)
	}
	return names
}
