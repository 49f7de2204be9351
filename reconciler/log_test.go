package reconciler

import (
	"context"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"

	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/loop"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/probation"
)

func TestEachDecisionIsLoggedOnceAndWithoutSecrets(t *testing.T) {
	w := adoptedWorld(t, 1)
	var lines []string
	ctx := logr.NewContext(w.ctx, funcr.New(func(_, line string) { lines = append(lines, line) }, funcr.Options{}))
	l := &loop.Loop{Client: operator, API: drains, Events: w, Clock: w.clock, Self: managerPod(), Metrics: w.metrics, Refusals: w.refusals}
	l.Logs = func(context.Context, string) probation.Verdict { return probation.Verdict{} }
	for _, spec := range []string{"rollout: {paused: true}, scheduler: {extraEnvs: [{name: TOKEN, value: planted-secret}]}", "rollout: {paused: false}"} {
		must(t, patch(w.config(), spec))
		for range 12 {
			_, err := l.Pass(ctx)
			must(t, err)
			w.nodes[0].sync()
		}
	}
	w.requireWrites("cp-1/kube-scheduler")
	text := strings.Join(lines, "\n")
	for _, reason := range []string{"Paused", "Rehearsing", "Scheduled", "Applied"} {
		want := `"node"="cp-1" "component"="kube-scheduler" "purpose"="Change" "reason"="` + reason + `"`
		if strings.Count(text, want) != 1 {
			t.Errorf("want one line with %s, have:\n%s", want, text)
		}
	}
	requireEqual(t, "the secret is in the log", false, strings.Contains(text, "planted-secret"))
}
