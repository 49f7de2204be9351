//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/probe"
)

// probeAPI starts a client outside the cluster. The returned function stops the client and returns its report.
func (c *cluster) probeAPI(t testing.TB, tries int, reuse bool) (end func() probe.Report) {
	config, err := c.RESTConfig()
	must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan probe.Report, 1)
	go func() {
		report, err := probe.Run(ctx, config, tries, reuse)
		if err != nil {
			t.Error(err)
		}
		done <- report
	}()
	return func() probe.Report {
		stop()
		return <-done
	}
}

// probeService is like probeAPI, but the client runs on a node and connects through the Service kubernetes.
func (c *cluster) probeService(t testing.TB) (end func() probe.Report) {
	return c.probeFromNode(t, c.kubectl(t, "get", "service/kubernetes", "--output=jsonpath={.spec.clusterIP}"))
}

func (c *cluster) probeFromNode(t testing.TB, address string) (end func() probe.Report) {
	node := c.ControlPlanes[0]
	if _, err := c.Exec(t.Context(), node, nil, "test", "-e", "/opt/prober"); err != nil {
		c.putProgram(t, node, "./lab/prober", "/opt/prober")
	}
	c.run(t, node, "systemd-run", "--unit=prober", "--collect", "--property=StandardOutput=truncate:/opt/report",
		"/opt/prober", "-kubeconfig=/etc/kubernetes/admin.conf", "-server=https://"+address)
	return func() (report probe.Report) {
		c.run(t, node, "systemctl", "stop", "prober")
		must(t, json.Unmarshal([]byte(c.run(t, node, "cat", "/opt/report")), &report))
		return report
	}
}

// watchAPI starts a client that opens a new connection for each read. The returned function stops it, and requires that every read
// has succeeded.
func (c *cluster) watchAPI(t testing.TB, tries int) (require func()) {
	end := c.probeAPI(t, tries, false)
	return func() {
		t.Helper()
		report := end()
		t.Log(report)
		if report.Failed > 0 {
			t.Error("a client could not read from the API")
		}
	}
}

// requireNodesStayedReady fails the test if the controller manager has marked a node as not Ready since that time.
func (c *cluster) requireNodesStayedReady(t testing.TB, since time.Time) {
	t.Helper()
	var events corev1.EventList
	must(t, c.client.List(t.Context(), &events,
		client.MatchingFields{"involvedObject.kind": "Node", "reason": "NodeNotReady", "source": "node-controller"}))
	for _, event := range events.Items {
		if event.LastTimestamp.After(since) {
			t.Errorf("node %s was marked as not Ready at %s", event.InvolvedObject.Name, event.LastTimestamp.Format(time.TimeOnly))
		}
	}
}
