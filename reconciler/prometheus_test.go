package reconciler

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"kubeadm-operator.dev/kubeadm-operator/internal/programs"
)

// podMonitor has the fields of Prometheus Operator's type that the chart sets.
type podMonitor struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta
	Spec     struct {
		Selector            metav1.LabelSelector
		PodMetricsEndpoints []struct {
			HonorLabels bool
			Interval    string
			Relabelings []struct {
				Action, Regex, Replacement, TargetLabel string
				SourceLabels                            []string
			}
		}
	}
}

// scrapeConfig returns a configuration of Prometheus that scrapes managers at the addresses, as the PodMonitor says.
// Debian builds Prometheus without the discovery of pods, so each target is listed with the labels that discovery gives it.
func (m podMonitor) scrapeConfig(t *testing.T, addresses ...string) string {
	endpoint := m.Spec.PodMetricsEndpoints[0]
	config := fmt.Sprintf(`
scrape_configs:
- job_name: kubeadm-operator
  scrape_interval: %s
  honor_labels: %t
  static_configs:
`, endpoint.Interval, endpoint.HonorLabels)
	for _, address := range addresses {
		ip, port, err := net.SplitHostPort(address)
		must(t, err)
		// Prometheus refuses a target with a slash, so it sends no request unless a relabeling has replaced this one.
		config += fmt.Sprintf("  - {targets: [not/relabeled], labels: {%s: %q, %s: %q}}\n",
			"__meta_kubernetes_pod_ip", ip, "__meta_kubernetes_pod_annotation_prometheus_io_port", port)
	}
	config += "  relabel_configs:\n"
	for _, r := range endpoint.Relabelings {
		config += fmt.Sprintf("  - {action: %s, source_labels: [%s], regex: %q, replacement: %q, target_label: %s}\n",
			r.Action, strings.Join(r.SourceLabels, ", "), r.Regex, r.Replacement, r.TargetLabel)
	}
	return config
}

// startPrometheus returns the address of a real Prometheus, which runs until the test ends.
func startPrometheus(t *testing.T, config string) string {
	programDir, err := programs.Prometheus()
	must(t, err)
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "prometheus.yaml"), []byte(config), 0o600))
	address := freeAddress(t)
	cmd := exec.CommandContext(t.Context(), filepath.Join(programDir, "prometheus"),
		"--config.file=prometheus.yaml", "--storage.tsdb.path=data", "--web.listen-address="+address, "--log.level=warn")
	cmd.Dir = dir
	cmd.Env = []string{"HOME=" + dir}
	cmd.Stderr = t.Output()
	must(t, cmd.Start())
	var running sync.WaitGroup
	running.Go(func() {
		if err := cmd.Wait(); t.Context().Err() == nil {
			t.Errorf("Prometheus has exited: %v", err)
		}
	})
	t.Cleanup(running.Wait)
	return address
}

// countSeries returns how many series a query gives. It returns 0 while Prometheus is starting.
func countSeries(t *testing.T, address, query string) int {
	response, err := (&http.Client{Timeout: 10 * time.Second}).PostForm("http://"+address+"/api/v1/query", url.Values{"query": {query}})
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusServiceUnavailable {
		return 0
	}
	var answer struct {
		Error string
		Data  struct{ Result []json.RawMessage }
	}
	must(t, json.NewDecoder(response.Body).Decode(&answer))
	if answer.Error != "" {
		t.Fatalf("Prometheus refuses %s: %s", query, answer.Error)
	}
	return len(answer.Data.Result)
}

// requireSelectsTheManager checks that the PodMonitor matches the Deployment's pods, and that their annotation has the right port.
func (m podMonitor) requireSelectsTheManager(t *testing.T, manager *appsv1.Deployment) {
	requireEqual(t, "the PodMonitor's namespace", manager.Namespace, m.Metadata.Namespace)
	requireEqual(t, "the PodMonitor's selector", *manager.Spec.Selector, m.Spec.Selector)
	pod := manager.Spec.Template
	flag := "--metrics-address=[$(POD_IP)]:" + pod.Annotations["prometheus.io/port"]
	if args := pod.Spec.Containers[0].Args; !slices.Contains(args, flag) {
		t.Errorf("the manager's arguments are %q, want %s among them", args, flag)
	}
}

func TestPrometheusScrapesTheManagerAndAnswersEachQueryOfTheDashboard(t *testing.T) {
	w := certifiedWorld(t, "", "")
	w.operate("backup", takeABackup)
	w.operate("o", "paused: true, restart: {}")
	manager := startManager(w, operatorConfig, "manager", freeAddress(t))
	// Nothing listens at this address. It only shows that the address of an IPv6 pod is put together correctly.
	_, closedPort, err := net.SplitHostPort(freeAddress(t))
	must(t, err)
	ipv6 := net.JoinHostPort("::1", closedPort)

	user := newHelmUser(w, programs.HelmVersion)
	user.setValues("podMonitor: {enabled: true, interval: 500ms, labels: {team: ops}}")
	rendered := user.shell("helm template deploy/chart -n " + namespace + " -f values.yaml --show-only templates/podmonitor.yaml").want(0)
	var monitor podMonitor
	must(t, yaml.UnmarshalStrict([]byte(rendered), &monitor))
	requireEqual(t, "the PodMonitor's labels", map[string]string{"team": "ops"}, monitor.Metadata.Labels)
	monitor.requireSelectsTheManager(t, user.manager())
	address := startPrometheus(t, monitor.scrapeConfig(t, manager.MetricsAddress, ipv6))

	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	text, err := os.ReadFile("../deploy/dashboard.json")
	must(t, err)
	must(t, json.Unmarshal(text, &dashboard))
	if len(dashboard.Panels) == 0 {
		t.Fatal("the dashboard has no panels")
	}
	for _, panel := range dashboard.Panels {
		if len(panel.Targets) == 0 {
			t.Errorf("the panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			awaitManager(w, fmt.Sprintf("the panel %q has data for %s", panel.Title, target.Expr), func() bool {
				return countSeries(t, address, target.Expr) > 0
			})
		}
	}
	awaitManager(w, "Prometheus has the target "+ipv6, func() bool {
		return countSeries(t, address, fmt.Sprintf("up{instance=%q}", ipv6)) > 0
	})
}
