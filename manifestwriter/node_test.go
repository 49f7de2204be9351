package manifestwriter

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/yaml"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

const (
	etcd      = v1alpha1.ComponentEtcd
	scheduler = v1alpha1.ComponentScheduler
	tick      = 200 * time.Millisecond
)

// The tests spell out the writer's paths instead of using its constants, so that they fail if a path changes. Existing nodes and
// earlier releases depend on these paths.
const (
	manifestsDir       = "/etc/kubernetes/manifests"
	podLogsDir         = "/var/log/pods"
	stateDir           = "/etc/kubernetes/kubeadm-operator"
	journalFile        = stateDir + "/journal.json"
	snapshotsDir       = stateDir + "/snapshots"
	certificateBackups = stateDir + "/certificates"
	revisionIndex      = "revision.json"
	keptBackups        = 5
	recoveryPodFile    = "kubeadm-operator-guard.yaml"
	temporaryPodFile   = "kubeadm-operator-stand-in.yaml"
	stagedNew          = ".kubeadm-operator.new."
	stagedUndo         = ".kubeadm-operator.undo."
)

var testWait = plan.Wait{Timeout: metav1.Duration{Duration: 90 * time.Second}, MinReady: metav1.Duration{Duration: time.Second}}

// node is a host in a temporary directory, on which one healthy component runs. It is also the host's clock: time
// passes, and the kubelet acts, only while the writer sleeps.
type node struct {
	*clocktesting.FakeClock
	fakeKubelet
	host *Host
	disk *watchedDisk
	file string
	// original is the manifest that the test began with.
	original *local.Manifest
	// onPoll and onWrite are hooks that run at each of the writer's polls and writes.
	onPoll  func()
	onWrite func(file string, size int) error
	// stepOthers, if set, simulates the node's other processes. It is called at every poll.
	stepOthers func()
	// mayBreak allows the manifest to be missing or invalid, which otherwise fails the test at any moment.
	mayBreak bool
	// installs are the times at which the writer replaced the manifest.
	installs []time.Time
	seen     *local.Manifest
}

func newNode(t *testing.T, component v1alpha1.Component, options ...func(*node, *corev1.Pod)) *node {
	n := &node{
		FakeClock:   clocktesting.NewFakeClock(time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)),
		fakeKubelet: fakeKubelet{t: t, root: t.TempDir(), component: component, port: reservePort(t), shutdown: 2 * tick},
		onPoll:      func() {},
		onWrite:     func(string, int) error { return nil },
		seen:        &local.Manifest{},
	}
	t.Cleanup(n.closeServer)
	n.host = NewHost(n.root, io.Discard)
	n.file = n.path(manifestsDir, string(component)+".yaml")
	n.host.node.Clock = n
	n.disk = &watchedDisk{Disk: n.host.node.Disk}
	n.host.node.Disk = n.disk
	n.disk.beforeWrite = func(file string, size int) error {
		n.manifest()
		err := n.onWrite(file, size)
		if err == nil && file == n.file && size == 0 {
			n.installs = append(n.installs, n.Now())
		}
		return err
	}

	pod := n.kubeadmPod()
	for _, option := range options {
		option(n, pod)
	}
	data, err := yaml.Marshal(pod)
	must(t, err)
	write(t, n.file, "# A comment of the administrator's.\n"+string(data))
	if !n.logsElsewhere {
		must(t, os.MkdirAll(n.path(podLogsDir, "default_web_0b7c5d1e-3f4a-4b6c-8d9e-0f1a2b3c4d5e"), 0o700))
	}
	n.original = n.manifest()
	n.pass(time.Second)
	n.started = nil
	return n
}

func (n *node) path(parts ...string) string { return n.host.node.Path(parts...) }

func withoutLogs(n *node, _ *corev1.Pod) { n.logsElsewhere = true }

func (n *node) kubeadmPod() *corev1.Pod {
	name := string(n.component)
	tag := ":v1.34.3"
	if n.component == etcd {
		tag = ":3.6.5-0"
	}
	probe := func(path string) *corev1.Probe {
		return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Host: "127.0.0.1", Path: path}}}
	}
	pod, _, err := n.target(healthy).Render(&corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: metav1.NamespaceSystem},
		Spec: corev1.PodSpec{HostNetwork: true, Containers: []corev1.Container{{
			Name: name, Image: "registry.example/" + name + tag, Command: []string{name},
			LivenessProbe: probe("/livez"), ReadinessProbe: probe("/readyz"),
		}}},
	})
	must(n.t, err)
	return pod
}

func (n *node) target(f fate, args ...v1alpha1.Arg) effective.Target {
	port := v1alpha1.Arg{Name: "secure-port", Value: strconv.Itoa(n.port)}
	if n.component == etcd {
		port = v1alpha1.Arg{Name: "listen-metrics-urls", Value: "http://127.0.0.1:" + port.Value}
	}
	return effective.Target{
		Component: n.component, Facts: kubeadm.Facts{NodeName: "cp-1", NodeIP: "127.0.0.1"},
		Settings: v1alpha1.Settings{ExtraArgs: append(args, port, v1alpha1.Arg{Name: "fate", Value: string(f)})},
	}
}

// request asks for the flag --change=id, on top of the manifest that is in place now.
func (n *node) request(id string, f fate, args ...v1alpha1.Arg) plan.Request {
	target := n.target(f, append(args, v1alpha1.Arg{Name: "change", Value: id})...)
	return plan.Request{Version: plan.Version, ID: id, Target: target, Expect: n.manifest().Digest, Wait: testWait}
}

func (n *node) manifest() *local.Manifest {
	if data, _ := os.ReadFile(n.file); !bytes.Equal(data, n.seen.Data) {
		n.seen = local.ParseManifest(filepath.Base(n.file), data)
	}
	if n.seen.Pod == nil && !n.mayBreak {
		n.t.Fatalf("no valid manifest is in place: %v", n.seen.Problem)
	}
	return n.seen
}

// change returns the ID of the request that wrote the current manifest.
func (n *node) change() string {
	return staticpod.FlagValue(&n.manifest().Pod.Spec.Containers[0], "change")
}

// editByHand changes the manifest as somebody at the node would, and returns its text.
func (n *node) editByHand() string {
	text := strings.Replace(string(n.manifest().Data), "- --fate=", "- --by-hand=true\n    - --fate=", 1)
	write(n.t, n.file, text)
	return text
}

func (n *node) Sleep(d time.Duration) {
	n.pass(d)
	if n.stepOthers != nil {
		n.stepOthers()
	}
	n.onPoll()
}

func (n *node) pass(d time.Duration) {
	for ; d > 0; d -= tick {
		n.Step(tick)
		n.step(n.Now(), n.manifest().Pod)
	}
}

// once runs do at the first poll at which the condition holds.
func (n *node) once(condition func() bool, do func()) {
	n.onPoll = func() {
		if condition() {
			n.onPoll = func() {}
			do()
		}
	}
}

// begun returns a condition that is true once the kubelet has created count pods.
func (n *node) begun(count int) func() bool {
	return func() bool { return len(n.started) >= count }
}

func (n *node) apply(request plan.Request, want v1alpha1.Outcome, words ...string) plan.Result {
	n.t.Helper()
	result, err := n.host.Apply(n.t.Context(), request)
	must(n.t, err)
	wantResult(n.t, result, want, words...)
	return result
}

func wantResult(t testing.TB, result plan.Result, want v1alpha1.Outcome, words ...string) {
	t.Helper()
	if result.Outcome != want {
		t.Fatalf("the outcome is %s (%s), want %s", result.Outcome, result.Message, want)
	}
	for _, word := range words {
		if !strings.Contains(result.Message, word) {
			t.Errorf("the message is %q, want %q in it", result.Message, word)
		}
	}
}

// wantRunning checks that the given request wrote the current manifest, that its pod is running, and that nothing is left over.
// An empty change stands for the original manifest.
func (n *node) wantRunning(change string) {
	n.t.Helper()
	equal(n.t, "the change in place", change, n.change())
	if change == "" {
		equal(n.t, "the manifest", n.original.Digest, n.manifest().Digest)
	}
	if p := n.pod; p == nil || p.server == nil || p.fate != healthy || !p.stopAt.IsZero() || podHash(p.spec) != podHash(n.manifest().Pod) {
		n.t.Errorf("the manifest in place is not up and healthy: %+v", p)
	}
	n.wantTidy()
}

func (n *node) wantTidy() {
	n.t.Helper()
	dotFiles, err := filepath.Glob(n.path(manifestsDir, ".*"))
	must(n.t, err)
	equal(n.t, "dot files", nil, dotFiles)
	unfinished, err := n.host.Unfinished()
	must(n.t, err)
	equal(n.t, "the unfinished change", "", unfinished)
}

func (n *node) wantUntouched() {
	n.t.Helper()
	equal(n.t, "the manifest", string(n.original.Data), read(n.t, n.file))
	equal(n.t, "writes of the manifest", 0, len(n.installs))
	n.wantTidy()
}

// backups returns each backup as number:change.
func (n *node) backups() (kept []string) {
	revisions, err := n.host.Revisions(n.component)
	must(n.t, err)
	for _, r := range revisions {
		change := "damaged"
		if pod := local.ParseManifest(r.File, []byte(read(n.t, r.Path))).Pod; pod != nil {
			change = staticpod.FlagValue(&pod.Spec.Containers[0], "change")
		}
		kept = append(kept, fmt.Sprint(r.Number, ":", change))
	}
	return kept
}

var lastPort atomic.Int32

// reservePort picks a port below the range that the kernel assigns, because the port is often closed during a test. It keeps the
// UDP port with the same number open, so that another run of these tests does not pick the same port.
func reservePort(t testing.TB) int {
	for range 1000 {
		port := 21000 + int(lastPort.Add(1))%10000
		address := net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
		reservation, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = reservation.Close() })
		if listener, err := net.Listen("tcp", address); err == nil {
			must(t, listener.Close())
			return port
		}
	}
	t.Fatal("no free port")
	return 0
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func write(t testing.TB, file, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(file), 0o700))
	must(t, os.WriteFile(file, []byte(text), 0o644))
}

func read(t testing.TB, file string) string {
	t.Helper()
	data, err := os.ReadFile(file)
	must(t, err)
	return string(data)
}

func mode(t testing.TB, file string) fs.FileMode {
	t.Helper()
	info, err := os.Lstat(file)
	must(t, err)
	return info.Mode()
}
