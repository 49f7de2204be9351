package reconciler

import (
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"testing"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

func TestMetricsCountEachWriteOnceAndIncludeEveryMetricOfTheAlerts(t *testing.T) {
	w := certifiedWorld(t, "", "", "")
	w.set("etcd: {backup: {schedule: '@daily'}}")
	for _, k := range w.nodes {
		k.etcd = &plan.EtcdHealth{Members: []plan.EtcdMember{{Name: "cp-1", Healthy: true, Size: 100}, {Name: "cp-2", Healthy: true}}}
		k.disk.quota = 1000
	}
	w.settleAfter(time.Hour)
	w.operate("o", "paused: true, restart: {}")
	w.nodes[1].failWrites("")
	w.setFlags(scheduler, "--v=2")
	scrape := httptest.NewRecorder()
	w.metrics.Handler().ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	alerts, err := os.ReadFile("../deploy/alerts.yaml")
	must(t, err)
	requireWords(t, scrape.Body.String(), append(regexp.MustCompile(`kubeadm_operator_\w+`).FindAllString(string(alerts), -1),
		`kubeadm_operator_writes_total{component="kube-scheduler",outcome="Applied"} 1`,
		`kubeadm_operator_writes_total{component="kube-scheduler",outcome="RolledBack"} 1`,
		`kubeadm_operator_drift_fields{component="kube-scheduler",node="cp-1"} 0`,
		`kubeadm_operator_drift_fields{component="kube-scheduler",node="cp-2"} 1`,
		`kubeadm_operator_etcd_size_bytes{member="cp-1"} 100`, `kubeadm_operator_etcd_quota_bytes{member="cp-1"} 1000`,
		`kubeadm_operator_operation{name="o",phase="Paused"} 1`,
		`kubeadm_operator_certificate_expiry_timestamp_seconds{authority="true",certificate="etcd-ca",node="cp-2"} `,
		`kubeadm_operator_condition{reason="RolledBack",type="Degraded"} 1`)...)
}
