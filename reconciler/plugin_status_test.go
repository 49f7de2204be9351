package reconciler

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// statusOutput is what a script reads from `status -o json`.
type statusOutput struct {
	Ready bool `json:"ready"`
	Nodes []struct {
		Name       string                        `json:"name"`
		Missing    bool                          `json:"missing"`
		Health     map[v1alpha1.Component]string `json:"health"`
		Sync       map[v1alpha1.Component]string `json:"sync"`
		Components map[v1alpha1.Component]string `json:"components"`
	} `json:"nodes"`
	Operations []struct {
		Name  string         `json:"name"`
		Phase v1alpha1.Phase `json:"phase"`
	} `json:"operations"`
}

// decodeOutput reads JSON or YAML.
func decodeOutput[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v:\n%s", err, text)
	}
	return value
}

// requireComponents checks `status`. want has "NODE COMPONENT: HEALTH, SYNC" for each component that is not healthy and in sync.
func requireComponents(t *testing.T, w *world, want ...string) {
	t.Helper()
	var got []string
	for _, node := range decodeOutput[statusOutput](t, w.plugin("status -o json").want(1)).Nodes {
		for _, component := range v1alpha1.Components() {
			if state := node.Health[component] + ", " + node.Sync[component]; state != "healthy, in sync" {
				got = append(got, fmt.Sprintf("%s %s: %s", node.Name, component, state))
			}
		}
	}
	requireEqual(t, "the components that are not healthy and in sync", want, got)
}

func everyComponentOn(node, state string) (all []string) {
	for _, component := range v1alpha1.Components() {
		all = append(all, fmt.Sprintf("%s %s: %s", node, component, state))
	}
	return all
}

func TestStatusShowsHealthAndSyncSeparately(t *testing.T) {
	w := pluginWorld(t, 2)
	w.plugin("status").want(0, `NODE   STATE       COMPONENT                 HEALTH    SYNC
cp-1   Converged   etcd                      healthy   in sync
                   kube-apiserver            healthy   in sync
                   kube-controller-manager   healthy   in sync
                   kube-scheduler            healthy   in sync
cp-2   Converged   etcd                      healthy   in sync
`)

	w.nodes[0].stalled = true
	w.setFlags(scheduler, "--v=2")
	requireComponents(t, w, "cp-1 kube-scheduler: unknown, writing", "cp-2 kube-scheduler: healthy, change pending")
	w.plugin("status -o yaml").want(1, "kube-scheduler: to change")
	w.nodes[0].stalled = false
	w.settle()

	w.nodes[1].starting = map[v1alpha1.Component]bool{scheduler: true}
	w.nodes[1].sync()
	w.settleAfter(65 * time.Second)
	w.requireReady(v1alpha1.ReasonStarting)
	requireComponents(t, w, "cp-2 kube-scheduler: not ready, in sync")
	w.nodes[1].starting = nil
	w.settle()

	w.nodes[1].crashing[controllerManager] = true
	w.nodes[1].sync()
	w.settle()
	requireComponents(t, w, "cp-2 kube-controller-manager: crashing, in sync")
	w.nodes[1].crashing[controllerManager] = false
	w.nodes[1].sync()

	// The mirror pods of a stopped node stay Ready.
	w.nodes[1].setReady(corev1.ConditionUnknown)
	w.settle()
	requireComponents(t, w, everyComponentOn("cp-2", "unknown, unknown")...)
}

func TestStatusHasOneNameForAnUnmanagedComponent(t *testing.T) {
	w := pluginWorld(t, 1)
	must(t, os.WriteFile(w.nodes[0].path(scheduler), []byte("{not a manifest"), 0o600))
	w.settleAfter(2 * time.Hour)
	w.requireReady(v1alpha1.ReasonUnmanaged)
	node := decodeOutput[statusOutput](t, w.plugin("status -o json").want(1)).Nodes[0]
	requireEqual(t, "sync", map[v1alpha1.Component]string{
		etcd: "in sync", apiServer: "in sync", controllerManager: "in sync", scheduler: "unmanaged",
	}, node.Sync)
	requireEqual(t, "the value that older scripts read", "blocked", node.Components[scheduler])
}

func TestStatusWorksForAUserWhoCannotReadNodes(t *testing.T) {
	w := pluginWorld(t, 1)
	reader := metav1.ObjectMeta{Name: "status-reader"}
	role := &rbacv1.ClusterRole{ObjectMeta: reader, Rules: []rbacv1.PolicyRule{{
		APIGroups: []string{v1alpha1.GroupVersion.Group}, Resources: []string{"clusterconfigurations", "nodeconfigurations"},
		Verbs: []string{"get", "list"},
	}}}
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: reader, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: reader.Name},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: reader.Name}},
	}
	must(t, admin.Create(w.ctx, role))
	defer w.remove(role)
	must(t, admin.Create(w.ctx, binding))
	defer w.remove(binding)
	w.plugin("rollout status --as=status-reader").want(0) // This waits until the API server has loaded the binding.
	w.plugin("status --as=status-reader").want(0, "unknown   in sync", "health is unknown, because the plugin could not list the Nodes")
	w.plugin("certs list --as=status-reader").want(0, "have not been read: cp-1.", "Workers may be missing from this list")
}

func TestDiffAndStatusSayThatANodeDoesNotExist(t *testing.T) {
	w := kubeletWorld(t)
	w.settle()
	nodeConfiguration := func(name, spec string) string {
		return strings.NewReplacer("ClusterC", "NodeC", "cluster", name).Replace(clusterHead) + "spec: " + spec
	}
	const flag = `{scheduler: {extraArgs: [{name: v, value: "2"}]}}`
	for _, spec := range []string{flag, "{kubelet: {config: {maxPods: 50}}}"} {
		requireEqual(t, "the diff", "There is no Node named cp-9. The nodes that exist would not change.\n",
			w.pluginWith(nodeConfiguration("cp-9", spec), "diff -f -").want(0, "kubectl get nodes"))
	}
	requireEqual(t, "the JSON", "[]\n", w.pluginWith(nodeConfiguration("cp-9", flag), "diff -f - -o json").want(0, "no Node named cp-9"))
	w.pluginWith(nodeConfiguration("w-1", flag), "diff -f -").want(0, "a worker uses only spec.kubelet and spec.proxy")

	// The plugin finds the mistake also before the manager has written a status.
	w.start(nodeConfiguration("cp-9", flag), "apply", "--filename=-").want(0)
	w.plugin("status").want(1, "no such node", "there is no Node named cp-9")
	w.settle()
	w.plugin("status").want(0, "no such node")
	requireEqual(t, "cp-9 is missing", true, decodeOutput[statusOutput](t, w.plugin("status -o json").want(0)).Nodes[1].Missing)
}

func TestEveryCommandThatOnlyReadsPrintsJSONAndYAML(t *testing.T) {
	w := pluginWorld(t, 1)
	w.operate("o", "restart: {components: [kube-scheduler]}")
	for line, words := range map[string]string{
		"status":                      `"health"`,
		"rollout status":              `"health"`,
		"rollout history":             `"revision"`,
		"operation list":              `"restart"`,
		"operation status o":          `"groups"`,
		"operation status o --follow": `"groups"`,
		"certs list":                  `"nodes"`,
		"upgrade plan v1.34.3":        "v1.34.3",
		"addon list":                  "[]",
		"images list":                 "localhost/etcd",
		"import":                      `"ClusterConfiguration"`,
		"diff -f - --server-side":     "[]",
		"version":                     `"operator"`,
	} {
		asJSON := w.pluginWith(clusterHead, line+" -o json").want(0, words)
		asYAML := w.pluginWith(clusterHead, line+" -o yaml").want(0)
		converted, err := yaml.JSONToYAML([]byte(asJSON))
		must(t, err)
		if line != "import" { // import prints a List as JSON, and separate documents as YAML.
			requireEqual(t, line, string(converted), asYAML)
		}
	}
}

func TestRolloutStatusEndsWhenAComponentIsUnmanaged(t *testing.T) {
	w := pluginWorld(t, 1)
	must(t, os.WriteFile(w.nodes[0].path(scheduler), []byte("{not a manifest"), 0o600))
	w.settleAfter(2 * time.Hour)
	w.set("rollout: {paused: true}")
	w.setFlags(controllerManager, "--v=2")
	w.requireConditions("Stalled=True", "Progressing=True")
	w.plugin("rollout status --timeout=5s").want(1, "kube-scheduler on cp-1 is unmanaged") // A timeout has the exit code 2.
}
