// Package metrics shows Prometheus what status says.
package metrics

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

var (
	condition = prometheus.NewDesc("kubeadm_operator_condition", "1 if a condition of the ClusterConfiguration is true, else 0.", []string{"type", "reason"}, nil)
	drift     = prometheus.NewDesc("kubeadm_operator_drift_fields", "Fields in which a component differs from the specs.", []string{"node", "component"}, nil)
	expiry    = prometheus.NewDesc("kubeadm_operator_certificate_expiry_timestamp_seconds", "When a certificate expires.", []string{"node", "certificate", "authority"}, nil)
	operation = prometheus.NewDesc("kubeadm_operator_operation", "1 for each Operation that has not finished.", []string{"name", "phase"}, nil)
	lastPass  = prometheus.NewDesc("kubeadm_operator_last_pass_timestamp_seconds", "When this manager last looked at the control plane.", nil, nil)
)

// Metrics are those of one manager.
type Metrics struct {
	registry *prometheus.Registry
	writes   *prometheus.CounterVec
	// ended has the Job of each component's last write that has ended. It is nil before the first pass.
	ended map[[2]string]string

	mutex  sync.Mutex
	gauges []prometheus.Metric
}

// New returns metrics that have observed nothing.
func New() *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry(), writes: prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "kubeadm_operator_writes_total", Help: "Writes that have ended since this manager started.",
	}, []string{"component", "outcome"})}
	// A counter that first appears at 1 shows no increase.
	for _, component := range v1alpha1.Components() {
		for _, outcome := range []v1alpha1.Outcome{v1alpha1.OutcomeApplied, v1alpha1.OutcomeRefused, v1alpha1.OutcomeRolledBack, v1alpha1.OutcomeFailed} {
			m.writes.WithLabelValues(string(component), string(outcome))
		}
	}
	m.registry.MustRegister(m.writes, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
			m.mutex.Lock()
			defer m.mutex.Unlock()
			for _, gauge := range m.gauges {
				out <- gauge
			}
		}))
	return m
}

// Observe takes in the objects after a pass. cluster may be nil.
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
	}
	for _, o := range unfinished {
		gauge(operation, 1, o.Name, string(o.Status.Phase))
	}
	ended := map[[2]string]string{}
	for _, node := range nodes {
		for _, c := range node.Status.Certificates {
			if c.Expires != nil {
				gauge(expiry, float64(c.Expires.Unix()), node.Name, c.Name, strconv.FormatBool(c.Authority))
			}
		}
		for _, c := range node.Status.Components {
			gauge(drift, float64(len(c.Drift)), node.Name, string(c.Name))
			if key, attempt := [2]string{node.Name, string(c.Name)}, c.LastAttempt; attempt != nil && attempt.Outcome != "" {
				if ended[key] = attempt.Job; m.ended != nil && m.ended[key] != attempt.Job {
					m.writes.WithLabelValues(string(c.Name), string(attempt.Outcome)).Inc()
				}
			}
		}
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.gauges, m.ended = gauges, ended
}

// Handler answers a scrape.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Serve listens until ctx ends. The port is the host's, and the manager that this one replaces may still have it, so
// failing to get it stops nothing.
func (m *Metrics) Serve(ctx context.Context, address string) {
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", m.Handler())
	server := &http.Server{Addr: address, Handler: routes, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	said := false
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) && !said {
			log.FromContext(ctx).Error(err, "no metrics are served until that works")
			said = true
		}
	}, 5*time.Second)
}
