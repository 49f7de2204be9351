// Package metrics exports the status of the operator's objects to Prometheus.
package metrics

import (
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

var (
	condition = prometheus.NewDesc("kubeadm_operator_condition", "1 if a condition of the ClusterConfiguration is true, else 0.", []string{"type", "reason"}, nil)
	drift     = prometheus.NewDesc("kubeadm_operator_drift_fields", "The number of fields in which a component differs from the specs.", []string{"node", "component"}, nil)
	expiry    = prometheus.NewDesc("kubeadm_operator_certificate_expiry_timestamp_seconds", "When a certificate expires.", []string{"node", "certificate", "authority"}, nil)
	operation = prometheus.NewDesc("kubeadm_operator_operation", "1 for each Operation that has not finished.", []string{"name", "phase"}, nil)
	writes    = prometheus.NewDesc("kubeadm_operator_writes_total", "Writes that have ended since this manager became the leader.", []string{"component", "outcome"}, nil)
	lastPass  = prometheus.NewDesc("kubeadm_operator_last_pass_timestamp_seconds", "When this manager last looked at the control plane.", nil, nil)
)

// Metrics are those of one manager.
type Metrics struct {
	// Leading, if set, reports whether this manager is the leader. A standby exports no gauges about the cluster,
	// because its values would be out of date. Set Leading before the first scrape.
	Leading func() bool

	registry *prometheus.Registry

	mutex  sync.Mutex
	gauges []prometheus.Metric
	writes map[writeKind]int
	// ended has, for each component, the name of the last writer Job that has ended. It is nil before the first pass.
	ended map[nodeComponent]string
}

type writeKind struct {
	component v1alpha1.Component
	outcome   v1alpha1.Outcome
}

type nodeComponent struct {
	node      string
	component v1alpha1.Component
}

// New returns metrics that have observed nothing.
func New() *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry()}
	m.Reset()
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), prometheus.CollectorFunc(m.collect))
	return m
}

// Reset forgets everything that was observed. Call it when another manager becomes the leader and starts counting writes.
// Two managers on one node share a port. If this manager later served its old counts there, Prometheus would count them again.
func (m *Metrics) Reset() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.gauges = nil
	m.ended = nil
	m.writes = map[writeKind]int{}
	// Start each counter at 0, because Prometheus sees no increase in a counter that first appears at 1.
	for _, component := range v1alpha1.Components() {
		for _, outcome := range []v1alpha1.Outcome{v1alpha1.OutcomeApplied, v1alpha1.OutcomeRefused, v1alpha1.OutcomeRolledBack, v1alpha1.OutcomeFailed} {
			m.writes[writeKind{component, outcome}] = 0
		}
	}
}

func (m *Metrics) collect(out chan<- prometheus.Metric) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for kind, count := range m.writes {
		out <- prometheus.MustNewConstMetric(writes, prometheus.CounterValue, float64(count), string(kind.component), string(kind.outcome))
	}
	if m.Leading != nil && !m.Leading() {
		return
	}
	for _, gauge := range m.gauges {
		out <- gauge
	}
}

// Observe updates the metrics from the objects after a pass. cluster may be nil.
func (m *Metrics) Observe(now time.Time, cluster *v1alpha1.ClusterConfiguration, nodes []*v1alpha1.NodeConfiguration, unfinished []*v1alpha1.Operation) {
	var gauges []prometheus.Metric
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		gauges = append(gauges, prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...))
	}
	gauge(lastPass, float64(now.Unix()))
	if cluster != nil {
		for _, c := range cluster.Status.Conditions {
			gauge(condition, map[metav1.ConditionStatus]float64{metav1.ConditionTrue: 1}[c.Status], c.Type, c.Reason)
		}
		observeBackups(cluster, gauge)
		observeMembers(cluster, gauge)
	}
	for _, o := range unfinished {
		gauge(operation, 1, o.Name, string(o.Status.Phase))
	}
	for _, node := range nodes {
		observeKubelet(node, gauge)
		for _, c := range node.Status.Certificates {
			if c.Expires != nil {
				gauge(expiry, float64(c.Expires.Unix()), node.Name, c.Name, strconv.FormatBool(c.Authority))
			}
		}
		for _, c := range node.Status.Components {
			gauge(drift, float64(len(c.Drift)), node.Name, string(c.Name))
		}
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.gauges = gauges
	m.countWrites(now, nodes)
}

func (m *Metrics) countWrites(now time.Time, nodes []*v1alpha1.NodeConfiguration) {
	ended := map[nodeComponent]string{}
	for _, node := range nodes {
		for _, c := range node.Status.Components {
			attempt := c.LastAttempt
			if attempt == nil || attempt.Outcome == "" {
				continue
			}
			key := nodeComponent{node.Name, c.Name}
			ended[key] = attempt.Job
			isNew := m.ended[key] != attempt.Job
			if m.ended == nil {
				// This is the first pass as the leader. The previous leader has counted the earlier writes, so count only a
				// write whose result this pass has read. The times are compared in whole seconds, as the status stores them.
				isNew = attempt.CompletionTime != nil && attempt.CompletionTime.Unix() >= now.Unix()
			}
			if isNew {
				m.writes[writeKind{c.Name, attempt.Outcome}]++
			}
		}
	}
	m.ended = ended
}

// Handler answers a scrape.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Serve answers scrapes at an address until the function that it returns is called.
func (m *Metrics) Serve(address string) (stop func(), err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", m.Handler())
	server := &http.Server{Handler: routes, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second}
	// server.Serve retries temporary errors itself, and returns only when the server is closed.
	go func() { _ = server.Serve(listener) }()
	return func() { _ = server.Close() }, nil
}
