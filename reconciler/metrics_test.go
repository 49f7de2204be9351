package reconciler

import (
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"testing"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

func TestMetricsCountEachWriteOnceAndHaveWhatTheAlertsUse(t *testing.T) {
	w := adoptedWorld(t, 2)
	w.nodes[1].answer = func(request plan.Request) []byte {
		answer, err := plan.Result{Version: plan.Version, ID: request.ID, Outcome: v1alpha1.OutcomeRolledBack}.Encode()
		must(t, err)
		return answer
	}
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
		`kubeadm_operator_condition{reason="RolledBack",type="Degraded"} 1`)...)
}
