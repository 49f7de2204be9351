package plugin

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
)

// The commands that need a cluster are tested in the reconciler package, whose tests start an API server.

func offline(t *testing.T, stdin, line string, code int, words ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	streams := cli.Streams{In: strings.NewReader(stdin), Out: &stdout, Err: &stderr}
	got := Run(t.Context(), "v9.9.9", streams, append(strings.Fields(line), "--kubeconfig="+os.DevNull))
	for _, word := range words {
		if printed := stdout.String() + stderr.String(); got != code || !strings.Contains(printed, word) {
			t.Errorf("%s: exit code %d, want %d and %q in:\n%.2000s", line, got, code, word, printed)
		}
	}
	return stdout.String()
}

func TestWithNoCluster(t *testing.T) {
	offline(t, "", "install --dry-run --image=registry.example/o:1 --image-pull-secret=a,b", 0,
		"image: registry.example/o:1", "- name: b\n", "kind: CustomResourceDefinition")
	offline(t, "", "install --dry-run --image=a:b:c", cli.ExitError, "not a valid image name")
	offline(t, "", "install --dry-run --image=", cli.ExitError, "not a valid image name")
	offline(t, "", "version --client -o json", 0, `"plugin": "v9.9.9"`)
	offline(t, "", "rollout undoo", cli.ExitError, `unknown command "undoo"`)
	offline(t, "", "status -o wide", cli.ExitError, "json or yaml")
	offline(t, "", "check scheduler", cli.ExitError, `there is no check "scheduler"`, "scheduling")
	offline(t, "", "check --timeout=0s", cli.ExitError, "longer than 0s")
	offline(t, "", "check", cli.ExitError, "no kubeconfig")
	offline(t, "", "restart", cli.ExitError, "either --all or the components", "kube-scheduler")
	offline(t, "", "restart etcd --all", cli.ExitError, "either --all or the components")
	offline(t, "", "restart scheduler", cli.ExitError, `"scheduler" is not a control-plane component`, "kube-scheduler")
	offline(t, "", "restart etcd -l a=(", cli.ExitError, "--selector")
	offline(t, "", "diff -f absent.yaml", cli.ExitError, "absent.yaml: no such file")
}

func TestImportOfKubeadmsFile(t *testing.T) {
	const head = "kind: ClusterConfiguration\napiVersion: kubeadm.k8s.io/"
	const want = `apiVersion: kubeadm-operator.dev/v1alpha1
kind: ClusterConfiguration
metadata:
  name: cluster
spec:
  scheduler:
    extraArgs:
    - name: v
      value: "2"
`
	for _, text := range []string{
		head + "v1beta3\nscheduler: {extraArgs: {v: '2'}}",
		"\ufeffkind: InitConfiguration\r\napiVersion: kubeadm.k8s.io/v1beta4\r\n---\r\n" + head + "v1beta4\r\nscheduler: {extraArgs: [{name: v, value: '2'}]}\r\n",
	} {
		if got := offline(t, text, "import -f -", 0, "spec:"); got != want {
			t.Errorf("%s gives:\n%s", text, got)
		}
	}
	offline(t, head+"v1beta3\nscheduler: {extraArgs: {v: 2}}", "import -f -", cli.ExitError, "standard input", "line 3", "scheduler.extraArgs.v")
}

func TestAResponseThatIsCutOffCountsAsAnOutage(t *testing.T) {
	for name, then := range map[string]func(*http.Request){
		"hangs": func(r *http.Request) { <-r.Context().Done() },
		"ends":  func(*http.Request) { panic(http.ErrAbortHandler) },
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).Flush()
			then(r)
		}))
		api := kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL, Timeout: 200 * time.Millisecond})
		if err := api.CoreV1().RESTClient().Get().Resource("nodes").Do(t.Context()).Error(); !notResponding(err) {
			t.Errorf("%s: %v", name, err)
		}
		server.Close()
	}
}

func TestImportReportsWhatItCannotImport(t *testing.T) {
	const head = "kind: ClusterConfiguration\napiVersion: kubeadm.k8s.io/v1beta4\n"
	if printed := offline(t, head+"apiServer: {extraArg: []}", "import -f -", cli.ExitError, "line 3: apiServer.extraArg: unknown field"); printed != "" {
		t.Errorf("a spec was printed despite the error:\n%s", printed)
	}
	offline(t, head+"---\nkind: KubeletConfiguration\nmaxPods: 150\n---\nkind: KubeProxyConfiguration\n", "import -f -", 0,
		"KubeletConfiguration in standard input was left out", "spec.kubelet.config", "KubeProxyConfiguration", "spec.proxy.config")
}
