package reconciler

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/loop"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/metrics"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodejob"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/probation"
)

const (
	etcd              = v1alpha1.ComponentEtcd
	apiServer         = v1alpha1.ComponentAPIServer
	controllerManager = v1alpha1.ComponentControllerManager
	scheduler         = v1alpha1.ComponentScheduler

	// patience bounds the waits for real processes.
	patience = 3 * time.Minute

	kubeadmConfig = `
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.34.3
imageRepository: localhost
apiServer:
  extraArgs: [{name: event-ttl, value: 3h}]
`
)

type (
	clusterSpec = v1alpha1.ClusterConfigurationSpec
	nodeSpec    = v1alpha1.NodeConfigurationSpec
)

var errKilled = errors.New("the manager was killed")

// world is a simulated control plane on a real API server. Nothing runs in the background: each call of turn runs one pass of
// the manager's loop, and then lets each kubelet act once.
type world struct {
	t     testing.TB
	ctx   context.Context
	clock *clocktesting.FakeClock
	nodes []*kubelet
	// version and etcdTag are what a new node runs.
	version, etcdTag string
	// kill, if set, is called before and after each of the manager's API writes. It returns true to kill the manager there.
	kill func() bool
	// stops, if set, kills the manager after each write in turn.
	stops *stops
	dead  bool
	// refuse, if set, simulates admission. It returns an error to refuse an object that the manager creates.
	refuse func(client.Object) error
	// faults, if set, stands between the manager and the API server. A pass may then fail.
	faults   *interceptor.Funcs
	refusals nodejob.Refusals
	metrics  *metrics.Metrics
	// probation puts changes on probation. logs returns the result of reading a pod's log through the API server at an address.
	probation bool
	logs      func(address string) probation.Verdict
	// endpoint, if set, returns the node on which a connection to the control plane's endpoint lands.
	endpoint func() string
	// checksNodes makes the manager run the checks of kubelets and kube-proxy.
	checksNodes bool
	// bucket has the backups of etcd in the S3 store.
	bucket []v1alpha1.CommandBackup

	apiWrites   int
	lastWrite   string
	inspections int
	// writes are the writers that ran, as "node/component".
	writes     []string
	rehearsals []string
	etcdJobs   []etcdJob
	events     []string
	// shown has the text of every Job's pod, so that tests can search it for secret values.
	shown []string
}

// newWorld has kubeadm's nodes cp-1, cp-2 and so on, and an operator that has not run yet.
func newWorld(t testing.TB, nodes int) *world { return newWorldAt(t, nodes, "v1.34.3", "3.6.5-0") }

func newWorldAt(t testing.TB, nodes int, version, etcdTag string) *world {
	w := &world{t: t, ctx: context.WithoutCancel(t.Context()), clock: clocktesting.NewFakeClock(time.Now()), refusals: nodejob.Refusals{}, metrics: metrics.New()}
	t.Cleanup(func() {
		if !bytes.Equal(kubeconfig, shared.KubeConfig) { // The test has its own API server, which is about to be stopped.
			return
		}
		w.uninstall()
		w.remove(kubeletClientBinding())
		w.removeAll(&corev1.Pod{}, "kube-system")
		w.removeAll(&corev1.ConfigMap{}, "kube-system")
		w.removeAll(&coordinationv1.Lease{}, "kube-system")
		for _, kind := range []client.Object{
			&corev1.Node{}, &v1alpha1.ClusterConfiguration{}, &v1alpha1.NodeConfiguration{},
			&v1alpha1.Operation{}, &v1alpha1.RuntimeTaskGroup{}, &v1alpha1.RuntimeTask{},
		} {
			w.removeAll(kind, "")
		}
	})
	w.version = version
	w.etcdTag = etcdTag
	must(t, admin.Create(w.ctx, kubeadmConfigMap(strings.Replace(kubeadmConfig, "v1.34.3", version, 1))))
	for i := range nodes {
		w.addNode(fmt.Sprintf("cp-%d", i+1))
	}
	return w
}

// adoptedWorld is a newWorld that has converged.
func adoptedWorld(t testing.TB, nodes int) *world {
	w := newWorld(t, nodes)
	w.settle()
	w.requireReady(v1alpha1.ReasonConverged)
	return w
}

func kubeadmConfigMap(text string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "kubeadm-config"}, Data: map[string]string{"ClusterConfiguration": text}}
}

// uninstall empties the operator's namespace.
func (w *world) uninstall() {
	for _, kind := range []client.Object{&batchv1.Job{}, &corev1.Pod{}, &corev1.Secret{}, &corev1.ConfigMap{}, &appsv1.ControllerRevision{}, &coordinationv1.Lease{}} {
		w.removeAll(kind, namespace)
	}
}

func (w *world) removeAll(kind client.Object, namespace string) {
	must(w.t, admin.DeleteAllOf(w.ctx, kind, client.InNamespace(namespace), client.GracePeriodSeconds(0), client.PropagationPolicy(metav1.DeletePropagationBackground)))
}

func (w *world) remove(object client.Object) {
	must(w.t, client.IgnoreNotFound(admin.Delete(w.ctx, object, client.GracePeriodSeconds(0), client.PropagationPolicy(metav1.DeletePropagationBackground))))
}

// Eventf makes the world the loop's event recorder.
func (w *world) Eventf(_, _ runtime.Object, kind, reason, _, note string, args ...any) {
	w.events = append(w.events, kind+" "+reason+" "+fmt.Sprintf(note, args...))
}

func (w *world) apiWrite(verb string, object client.Object, write func() error) error {
	w.dead = w.dead || w.kill != nil && w.kill()
	if w.dead {
		return errKilled
	}
	w.apiWrites++
	w.lastWrite = fmt.Sprintf("%s %T %s", verb, object, object.GetName())
	stop := w.stops != nil && w.stops.kills(w.t, verb, object)
	err := write()
	w.dead = stop || w.kill != nil && w.kill()
	if w.dead {
		return errKilled
	}
	return err
}

// turn runs one pass of the manager and then the kubelets, and reports whether anything happened. Each pass gets a new loop, so
// the manager remembers nothing from earlier passes except the Jobs that admission refused.
func (w *world) turn() (acted bool) {
	w.t.Helper()
	l := &loop.Loop{API: drains, Events: w, Metrics: w.metrics, Clock: w.clock, Refusals: w.refusals, Self: managerPod(), Client: interceptor.NewClient(operator, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.CreateOption) error {
			if w.refuse != nil && w.refuse(o) != nil {
				return w.refuse(o)
			}
			if !slices.Contains(options, client.CreateOption(client.DryRunAll)) {
				requireDeletedByARestore(w.t, o)
			}
			return w.apiWrite("create", o, func() error { return c.Create(ctx, o, options...) })
		},
		Update: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.UpdateOption) error {
			return w.apiWrite("update", o, func() error { return c.Update(ctx, o, options...) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.DeleteOption) error {
			return w.apiWrite("delete", o, func() error { return c.Delete(ctx, o, options...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, options ...client.PatchOption) error {
			return w.apiWrite("patch", o, func() error { return c.Patch(ctx, o, patch, options...) })
		},
		DeleteAllOf: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.DeleteAllOfOption) error {
			return w.apiWrite("delete all", o, func() error { return c.DeleteAllOf(ctx, o, options...) })
		},
		SubResourceUpdate: func(ctx context.Context, c client.Client, name string, o client.Object, options ...client.SubResourceUpdateOption) error {
			return w.apiWrite("update "+name, o, func() error { return c.SubResource(name).Update(ctx, o, options...) })
		},
	})}
	if w.faults != nil {
		l.Client = interceptor.NewClient(l.Client.(client.WithWatch), *w.faults)
	}
	l.Logs = func(_ context.Context, address string) (verdict probation.Verdict) {
		if w.logs != nil {
			verdict = w.logs(address)
		}
		return verdict
	}
	if w.checksNodes {
		l.PodLog = func(context.Context, *corev1.Pod) error { return nil }
	}
	l.Balancer.Served = observe.ServedCertificate
	if w.endpoint != nil {
		l.Balancer.Served = func(context.Context, string) ([]byte, error) { return []byte(w.endpoint()), nil }
	}
	before := w.apiWrites
	w.dead = false
	// A conflict is not a failure. The plugin may write during a pass, and the real manager also just runs another pass.
	if _, err := l.Pass(w.ctx); err != nil && !w.dead && w.faults == nil && !apierrors.IsConflict(err) {
		w.t.Fatal(err)
	}
	w.requireOneWriterPerSlot()
	acted = w.apiWrites > before || w.dead
	writers := len(w.writes)
	for _, k := range w.nodes {
		acted = k.sync() || acted
	}
	if w.stops != nil {
		w.stops.endPass(len(w.writes) > writers)
	}
	return acted
}

func managerPod() *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "manager"},
		Spec: corev1.PodSpec{
			ImagePullSecrets: []corev1.LocalObjectReference{{Name: "registry"}},
			Containers:       []corev1.Container{{Name: "manager", Image: "localhost/kubeadm-operator:test", ImagePullPolicy: corev1.PullNever}},
		},
	}
}

// settle calls turn until nothing happens any more.
func (w *world) settle() {
	w.t.Helper()
	defer reads.enable()()
	for range 2000 {
		if !w.turn() {
			return
		}
		w.clock.Step(200 * time.Millisecond)
	}
	w.t.Fatalf("the loop is still busy after 2000 passes; its writers were %v, and its last API write was %s", w.writes, w.lastWrite)
}

func (w *world) settleAfter(d time.Duration) {
	w.t.Helper()
	w.clock.Step(d)
	w.settle()
}

func (w *world) writerJobs() []batchv1.Job {
	var jobs batchv1.JobList
	must(w.t, admin.List(w.ctx, &jobs, client.MatchingLabels{"kubeadm-operator.dev/job": "writer"}))
	return jobs.Items
}

func (w *world) config() *v1alpha1.ClusterConfiguration {
	w.t.Helper()
	config := &v1alpha1.ClusterConfiguration{}
	must(w.t, admin.Get(w.ctx, client.ObjectKey{Name: v1alpha1.ClusterName}, config))
	return config
}

func (w *world) nodeConfig(name string) *v1alpha1.NodeConfiguration {
	w.t.Helper()
	config := &v1alpha1.NodeConfiguration{}
	must(w.t, admin.Get(w.ctx, client.ObjectKey{Name: name}, config))
	return config
}

// edit changes the cluster's spec and settles.
func (w *world) edit(change func(*clusterSpec)) {
	w.t.Helper()
	config := w.config()
	change(&config.Spec)
	must(w.t, admin.Update(w.ctx, config))
	w.settle()
}

func (w *world) editNode(name string, change func(*nodeSpec)) {
	w.t.Helper()
	config := w.nodeConfig(name)
	change(&config.Spec)
	must(w.t, admin.Update(w.ctx, config))
	w.settle()
}

func (w *world) setFlags(component v1alpha1.Component, flags ...string) {
	w.t.Helper()
	w.edit(func(spec *clusterSpec) { spec.For(component).ExtraArgs = args(flags...) })
}

func args(flags ...string) []v1alpha1.Arg {
	var list []v1alpha1.Arg
	for _, flag := range flags {
		name, value, _ := strings.Cut(strings.TrimPrefix(flag, "--"), "=")
		list = append(list, v1alpha1.Arg{Name: name, Value: value})
	}
	return list
}

// requireWrites checks the writers that have run since it was last called.
func (w *world) requireWrites(want ...string) {
	w.t.Helper()
	requireEqual(w.t, "writers", want, w.writes)
	w.writes = nil
}

// requireReady checks the cluster's Ready condition: its reason, the status that goes with it, and its message.
func (w *world) requireReady(reason string, words ...string) {
	w.t.Helper()
	config := w.config()
	ready := meta.FindStatusCondition(config.Status.Conditions, v1alpha1.ConditionReady)
	good := reason == v1alpha1.ReasonConverged || reason == v1alpha1.ReasonDriftReported
	if ready == nil || ready.Reason != reason || (ready.Status == metav1.ConditionTrue) != good ||
		ready.ObservedGeneration != config.Generation || config.Status.ObservedGeneration != config.Generation ||
		slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(ready.Message, word) }) {
		w.t.Fatalf("want Ready to be %s with %q for generation %d, have %+v", reason, words, config.Generation, ready)
	}
}

// requireConditions checks some of the cluster's conditions. Each entry of want has the form "Type=Status".
func (w *world) requireConditions(want ...string) {
	w.t.Helper()
	var have []string
	for _, c := range w.config().Status.Conditions {
		have = append(have, c.Type+"="+string(c.Status))
	}
	if slices.ContainsFunc(want, func(c string) bool { return !slices.Contains(have, c) }) {
		w.t.Fatalf("want %v, have %v", want, have)
	}
}

func (w *world) requireEvent(words ...string) {
	w.t.Helper()
	if !slices.ContainsFunc(w.events, func(event string) bool {
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(event, word) })
	}) {
		w.t.Fatalf("no event has %q:\n%s", words, strings.Join(w.events, "\n"))
	}
}

func requireEqual[T any](t testing.TB, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// everywhere names a component on each of three nodes, in order.
func everywhere(component v1alpha1.Component) []string {
	return []string{"cp-1/" + string(component), "cp-2/" + string(component), "cp-3/" + string(component)}
}
