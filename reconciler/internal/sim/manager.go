package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/loop"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/metrics"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodejob"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/memapi"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/timeline"
)

const passTimeout = 20 * time.Second

// managers are the Deployment's two replicas, and their lease.
type managers struct {
	all     []*manager
	holder  *manager
	renewed time.Time
	// bothLead counts the faults during which every manager believes that it leads.
	bothLead int
	// bothLed is when the last of those faults ended.
	bothLed time.Time
	// serving is the pass whose request the API is serving at this moment, or nil.
	serving *pass
}

// manager is one replica. Its lease and its watches are modelled, and its passes are real.
type manager struct {
	name string
	node *node
	// loop is nil while the manager does not run. The manager starts again at startAt.
	loop    *loop.Loop
	startAt time.Time
	// onlineSince is zero while the manager cannot reach the API.
	onlineSince, renewed time.Time
	leads                bool
	// pass is the pass that is in progress, or nil. due is when the next pass should start.
	pass *pass
	due  time.Time
	// idlePasses counts the passes in a row that no event woke, and that wrote nothing.
	idlePasses    int
	subscriptions []*subscription
}

type pass struct {
	began   time.Time
	process *timeline.Process
	cancel  context.CancelFunc
	wrote   bool
}

var scheme = func() *runtime.Scheme {
	kinds := runtime.NewScheme()
	return must(kinds, errors.Join(corev1.AddToScheme(kinds), certificatesv1.AddToScheme(kinds), v1alpha1.AddToScheme(kinds)))
}()

func (w *world) installOperator() {
	w.note("user", "installs the operator")
	nodes := w.controlPlane()
	for i := range 2 {
		w.managers.all = append(w.managers.all, &manager{name: fmt.Sprint("manager-", i+1), node: nodes[i%len(nodes)]})
	}
}

func (w *world) runManagers() {
	for _, m := range w.managers.all {
		if m.loop != nil && !m.node.powered {
			m.kill()
		}
		if m.loop == nil && m.node.online() && reached(m.startAt) {
			m.loop = w.newLoop(m)
		}
		if m.loop == nil {
			continue
		}
		w.renewLease(m)
		w.deliverEvents(m)
		if m.leads && m.pass == nil && reached(m.due) && m.node.reachesAPI() {
			w.startPass(m)
		}
	}
}

func (w *world) newLoop(m *manager) *loop.Loop {
	connection := &connection{w, m}
	l := &loop.Loop{
		Client: &memapi.Client{Store: &w.api, Kinds: scheme, Send: connection.send},
		API:    must(kubernetes.NewForConfig(&rest.Config{Host: "http://api.invalid", Transport: connection, QPS: -1})),
		Events: connection, Clock: connection, Logs: connection.readLog, PodLog: connection.readPodLog, JobPatience: 3 * time.Second,
		Metrics: metrics.New(), Refusals: nodejob.Refusals{},
		Self: &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: m.name},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "manager", Image: "localhost/kubeadm-operator:test"}}},
		},
	}
	l.Balancer.Served = connection.throughBalancer
	l.Parallel = inParallel
	l.Memory.Watch = connection.watch
	l.Memory.Wake = func() {
		m.idlePasses = 0
		m.wake(0)
	}
	return l
}

func (w *world) renewLease(m *manager) {
	lease := &w.managers
	if !m.node.reachesAPI() || w.etcd.live.full {
		m.onlineSince = time.Time{}
	} else if m.onlineSince.IsZero() {
		m.onlineSince = time.Now()
	}
	online := !m.onlineSince.IsZero()
	expired := lease.holder == nil || time.Since(lease.renewed) > leaseDuration && time.Since(m.onlineSince) > leaseDuration
	if online && (lease.holder == m || expired) {
		lease.holder = m
		lease.renewed = time.Now()
	}
	if online && (lease.holder == m || lease.bothLead > 0) {
		m.renewed = time.Now()
	}
	leads := time.Since(m.renewed) < renewDeadline
	if leads && !m.leads {
		w.note(m.name, "leads, on %s", m.node.name)
		m.due = time.Now()
		elected := m.node.now()
		m.loop.LeadingSince = func() time.Time { return elected }
	}
	if !leads && m.pass != nil {
		m.pass.cancel()
	}
	m.leads = leads
}

func (w *world) startPass(m *manager) {
	ctx, cancel := context.WithTimeout(log.IntoContext(context.Background(), log.Log), passTimeout)
	p := &pass{began: time.Now(), cancel: cancel}
	m.pass = p
	m.due = time.Now().Add(time.Hour)
	m.idlePasses++
	w.count("work", "passes")
	p.process = w.line.Go(func() {
		defer cancel()
		wasBehind := m.isBehind()
		again, err := m.loop.Pass(context.WithValue(context.WithValue(ctx, passKey{}, p), processKey{}, p.process))
		if err != nil {
			w.note(m.name, "the pass has failed: %s", strings.ReplaceAll(err.Error(), "\n", "; "))
			w.checkShown("the manager's log", err.Error())
			again = time.Second
		}
		if err == nil && !wasBehind {
			w.checkReady(p)
		}
		if p.wrote {
			m.idlePasses = 0
		}
		// The simulator slows down a manager that only polls, because no promise may depend on how promptly the manager polls.
		m.wake(max(again, time.Second<<min(m.idlePasses*2, 6)/2))
		m.pass = nil
	})
}

func (m *manager) wake(delay time.Duration) {
	if due := time.Now().Add(delay); due.Before(m.due) {
		m.due = due
	}
}

func (m *manager) kill() {
	if m.pass != nil {
		m.pass.process.Kill()
	}
	*m = manager{name: m.name, node: m.node, startAt: time.Now().Add(2 * time.Second)}
}

// wakeManagers models the managers' watches, which often deliver an event late.
func (w *world) wakeManagers(before, after client.Object) {
	if !watched(before, after) {
		return
	}
	for _, m := range w.managers.all {
		m.idlePasses = 0
		m.wake(w.between(time.Second, 4*time.Second))
	}
}

func watched(before, after client.Object) bool {
	updated := before != nil && after != nil
	switch object := cmp.Or(after, before).(type) {
	case *corev1.Node:
		if !updated {
			return true
		}
		was := before.(*corev1.Node)
		_, hadRole := was.Labels[roleLabel]
		_, hasRole := object.Labels[roleLabel]
		return hadRole != hasRole || hasRole && nodeReady(was) != nodeReady(object)
	case *corev1.Pod:
		return true
	case *corev1.ConfigMap:
		return object.Name != observe.SlotsName
	case *corev1.Secret:
		return len(object.Labels) == 0
	case *v1alpha1.ClusterConfiguration, *v1alpha1.NodeConfiguration, *v1alpha1.Operation, *v1alpha1.RuntimeTaskGroup, *v1alpha1.RuntimeTask:
		return !updated || before.GetGeneration() != after.GetGeneration() ||
			!maps.Equal(before.GetAnnotations(), after.GetAnnotations())
	}
	return false
}

// logged receives a line of the manager's log. The manager also logs every Event.
func (w *world) logged(line string) {
	w.note("log", "%s", line)
	w.checkShown("the manager's log", line)
}
