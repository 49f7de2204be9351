package reconciler

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

func TestCertsListIsCurrentAfterARenewal(t *testing.T) {
	w := certifiedWorld(t, "", "certificateValidityPeriod: 20h\n")
	w.runManager()
	turn := func() { w.turn() }
	requireRenewed := func(output string) {
		t.Helper()
		type certsOutput struct {
			Nodes    map[string][]v1alpha1.CertificateStatus `json:"nodes"`
			Outdated []string                                `json:"outdated"`
		}
		listed := decodeOutput[certsOutput](t, output)
		requireEqual(t, "the outdated nodes", nil, listed.Outdated)
		renewed := 0
		for _, c := range listed.Nodes["cp-1"] {
			if !c.Authority && time.Until(c.Expires.Time) > 300*24*time.Hour {
				renewed++
			}
		}
		requireEqual(t, "the renewed certificates", 11, renewed)
	}

	// Stop the node when its writer has finished, so that the next inspection has to wait.
	renewal := w.plugin("certs renew").until("created Operation", func() {})
	for range 100 {
		if len(w.writes) == 0 {
			w.turn()
		}
	}
	w.nodes[0].frozen = true
	renewal.until("Succeeded: ", turn)
	w.plugin("certs list --timeout=1s").want(1, "in 19h", "the dates for cp-1 may be out of date")
	waiting := w.plugin("certs list -o json --timeout=0")
	for _, c := range []*command{renewal, waiting} {
		for start := time.Now(); !strings.Contains(c.read("stderr"), "waiting for the operator to read the certificates on cp-1"); turn() {
			if time.Since(start) > patience {
				t.Fatalf("%s does not wait for the inspection:\n%s", c.args, c.read("stdout"))
			}
		}
	}

	w.nodes[0].frozen = false
	renewal.until("", turn).want(0)
	// The exit code stays 1, because the operator does not renew kubelet.conf.
	requireRenewed(w.plugin("certs list -o json").want(1))
	requireRenewed(waiting.want(1))
}

func TestCertsListShowsWhatStatusHasAboutAWorker(t *testing.T) {
	w := certifiedWorld(t, "", "")
	w.runManager()
	expires := metav1.NewTime(time.Date(2099, 1, 2, 3, 4, 5, 0, time.UTC))
	for _, name := range []string{"w-1", "w-2"} {
		must(t, admin.Create(w.ctx, &v1alpha1.NodeConfiguration{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	}
	worker := w.nodeConfig("w-1")
	worker.Status.Proxy.TokenExpires = &expires
	must(t, admin.Status().Update(w.ctx, worker))

	text := strings.Join(strings.Fields(w.plugin("certs list").want(0)), " ")
	requireWords(t, text, "cp-1 ca CA ", "cp-1 kubelet.conf certificate ", "w-1 kube-proxy token 2099-01-02T03:04:05Z")
	if strings.Contains(text, "not inspected yet") {
		t.Errorf("the list promises an inspection of a worker: %s", text)
	}
	w.plugin("certs list -o json").want(0, `"w-1": "2099-01-02T03:04:05Z"`)
}
