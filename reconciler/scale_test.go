package reconciler

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// meter is a proxy between a manager and the API server. It records every request, except for watches and the manager's lease.
type meter struct {
	*httptest.Server
	mutex    sync.Mutex
	requests []string
}

// inPages ends a recorded request that lists objects of which there may be thousands.
const inPages = " in pages"

func newMeter(t testing.TB) *meter {
	target, err := url.Parse(operatorConfig.Host)
	must(t, err)
	m := &meter{}
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.FlushInterval = -1
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	forward.Transport, err = rest.TransportFor(operatorConfig)
	must(t, err)
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/leases/"+name) && r.URL.Query().Get("watch") == "" {
			m.mutex.Lock()
			request := r.Method + " " + r.URL.Path
			if r.URL.Query().Has("limit") {
				request += inPages
			}
			m.requests = append(m.requests, request)
			m.mutex.Unlock()
		}
		if strings.HasSuffix(r.URL.Path, "/log") { // No kubelet is there to answer.
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(m.Close)
	return m
}

func (m *meter) take() (requests []string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	requests, m.requests = m.requests, nil
	return requests
}

// untilQuiet waits until the manager has run a pass and has then stopped sending requests. It returns the requests.
func (m *meter) untilQuiet(t testing.TB) (requests []string) {
	must(t, wait.PollUntilContextTimeout(t.Context(), 5*time.Second, patience, false, func(context.Context) (bool, error) {
		more := m.take()
		requests = append(requests, more...)
		return len(more) == 0 && slices.Contains(requests, "GET /api/v1/nodes"), nil
	}))
	return requests
}

// addWorkers creates Nodes with ten pods each, of which two are in kube-system.
func (w *world) addWorkers(from, to int) {
	var group errgroup.Group
	group.SetLimit(16)
	for i := from; i < to; i++ {
		group.Go(func() error {
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("worker-", i)}}
			node.Status.NodeInfo.KubeletVersion = w.version
			node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
			err := admin.Create(w.ctx, node)
			for j := 0; j < 10 && err == nil; j++ {
				pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: fmt.Sprint(node.Name, "-", j)}}
				pod.Spec = corev1.PodSpec{NodeName: node.Name, Containers: []corev1.Container{{Name: "app", Image: "localhost/app"}}}
				if j < 2 {
					pod.Namespace = metav1.NamespaceSystem
				}
				err = admin.Create(w.ctx, pod)
			}
			return err
		})
	}
	must(w.t, group.Wait())
}

func (w *world) beat(node string) {
	status := fmt.Sprintf(`{"status": {"conditions": [{"type": "Ready", "lastHeartbeatTime": %q}]}}`, time.Now().Add(time.Duration(rand.IntN(1e6))*time.Second).UTC().Format(time.RFC3339))
	must(w.t, admin.Status().Patch(w.ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}}, client.RawPatch(types.StrategicMergePatchType, []byte(status))))
}

// BenchmarkManyNodes runs the manager's binary to measure its memory, and its API calls in a cluster that has converged. To count
// the calls of a change, the benchmark runs each pass itself, because the number of passes would otherwise depend on timing.
func BenchmarkManyNodes(b *testing.B) {
	w, m, startManager := meteredWorld(b)
	have := 0
	for _, size := range []int{500, 5000} {
		w.addWorkers(have, size)
		have = size
		report := func(value int, unit string) { b.ReportMetric(float64(value), fmt.Sprint(unit, "@", size)) }

		direct := operator
		metered, err := client.NewWithWatch(&rest.Config{Host: m.URL, QPS: -1}, client.Options{Scheme: admin.Scheme(), Mapper: admin.RESTMapper()})
		must(b, err)
		w.setFlags(scheduler, fmt.Sprint("--v=", size-1)) // so that both sizes change a flag that is there
		operator = metered
		w.setFlags(scheduler, fmt.Sprint("--v=", size))
		operator = direct
		w.requireReady(v1alpha1.ReasonConverged)
		report(len(m.take()), "calls-a-change")

		stop := startManager()
		m.untilQuiet(b)
		for i := range size {
			w.beat(fmt.Sprint("worker-", i))
			w.beat(w.nodes[i%len(w.nodes)].name)
		}
		report(len(m.take()), "calls-for-heartbeats")

		// The annotation wakes the manager, but gives it nothing to change.
		w.kubectl(fmt.Sprint("annotate --overwrite clusterconfiguration cluster size=", size))
		requests := m.untilQuiet(b)
		report(len(requests), "calls-a-quiet-pass")
		report(len(writesAmong(requests)), "writes-a-quiet-pass")
		report(stop(), "peak-MiB")
	}
}

// meteredWorld has an API server of its own. startManager runs the manager's binary behind the meter, with the environment of its
// Deployment. stop ends it, and returns its peak memory in MiB.
func meteredWorld(b *testing.B) (_ *world, _ *meter, startManager func() (stop func() int)) {
	dir := b.TempDir()
	if out, err := exec.CommandContext(b.Context(), "go", "build", "-o", dir, "../cmd/kubeadm-operator").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	server := &envtest.Environment{}
	b.Cleanup(func() { must(b, errors.Join(server.Stop(), use(shared))) })
	must(b, start(server))
	w := adoptedWorld(b, 3)
	must(b, admin.Create(w.ctx, managerPod()))
	m := newMeter(b)
	config := filepath.Join(dir, "config")
	must(b, os.WriteFile(config, []byte("{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: '"+m.URL+"'}}]}"), 0o600))
	installed := &appsv1.Deployment{}
	must(b, admin.Get(w.ctx, client.ObjectKey{Namespace: namespace, Name: name}, installed))
	return w, m, func() func() int {
		ctx, cancel := context.WithCancel(b.Context())
		manager := exec.CommandContext(ctx, filepath.Join(dir, "kubeadm-operator"), "manager")
		for _, variable := range installed.Spec.Template.Spec.Containers[0].Env {
			manager.Env = append(manager.Env, variable.Name+"="+variable.Value)
		}
		manager.Env = append(manager.Env, "KUBECONFIG="+config, "POD_NAMESPACE="+namespace, "POD_NAME=manager")
		must(b, manager.Start())
		return func() int {
			process, err := procfs.NewProc(manager.Process.Pid)
			must(b, err)
			status, err := process.NewStatus()
			must(b, err)
			cancel()
			_ = manager.Wait() // The error only says that the process was killed.
			return int(status.VmHWM >> 20)
		}
	}
}

func TestNodesBeyondTheFirstPageAreSeen(t *testing.T) {
	w := olderWorld(t, 1, "v1.33.4")
	var group errgroup.Group
	group.SetLimit(16)
	for i := range 520 {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("worker-%03d", i)}}
		node.Status.NodeInfo.KubeletVersion = w.version
		if i == 519 {
			node.Status.NodeInfo.KubeletVersion = "v1.29.4"
		}
		group.Go(func() error { return admin.Create(w.ctx, node) })
	}
	must(t, group.Wait())
	w.plugin("upgrade plan v1.34.3").want(1, "the kubelet on worker-519")
}
