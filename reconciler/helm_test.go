package reconciler

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/internal/fixture"
	"kubeadm-operator.dev/kubeadm-operator/internal/programs"
)

// helmUser runs shell commands in a directory that has a copy of the chart as deploy/chart.
type helmUser struct {
	*world
	dir, helmDir string
}

func newHelmUser(w *world, version string) helmUser {
	helmDir, err := programs.Helm(version)
	must(w.t, err)
	u := helmUser{world: w, dir: w.t.TempDir(), helmDir: helmDir}
	must(w.t, os.CopyFS(filepath.Join(u.dir, "deploy/chart"), os.DirFS("../deploy/chart")))
	return u
}

func (u helmUser) shell(script string) *command {
	return u.launch("", []string{script}, func(home string, s cli.Streams) int {
		cmd := exec.CommandContext(u.t.Context(), "bash", "-e", "-o", "pipefail", "-c", script)
		cmd.Dir = u.dir
		path := u.helmDir + ":" + filepath.Dir(shared.ControlPlane.KubectlPath)
		cmd.Env = []string{"PATH=" + path, "HOME=" + home, "KUBECONFIG=" + filepath.Join(home, "config"), "GOGC=400"}
		cmd.Stdout = s.Out
		cmd.Stderr = s.Err
		if err := cmd.Run(); cmd.ProcessState == nil {
			_, _ = fmt.Fprintln(s.Err, err)
		}
		return cmd.ProcessState.ExitCode()
	})
}

// commands returns the first block of commands under a heading of docs/helm.md.
func (u helmUser) commands(heading string) string {
	blocks, err := fixture.CommandBlocks("../docs/helm.md")
	must(u.t, err)
	at := slices.IndexFunc(blocks, func(b fixture.CommandBlock) bool { return b.Heading == heading })
	if at < 0 {
		u.t.Fatalf("docs/helm.md has no commands under %q", heading)
	}
	return blocks[at].Script
}

// follow runs the commands under a heading of docs/helm.md, and requires them to succeed.
func (u helmUser) follow(heading string) {
	u.t.Helper()
	u.shell(u.commands(heading)).until("", u.rollOutManager).want(0)
}

// rollOutManager plays the Deployment controller. It fails the test if the manager's Pod would not be admitted.
func (u helmUser) rollOutManager() {
	manager := &appsv1.Deployment{}
	err := admin.Get(u.ctx, client.ObjectKey{Namespace: namespace, Name: name}, manager)
	if err != nil || manager.Status.ObservedGeneration == manager.Generation {
		return
	}
	must(u.t, u.admitManager(manager, namespace))
	n := *manager.Spec.Replicas
	manager.Status = appsv1.DeploymentStatus{
		ObservedGeneration: manager.Generation, Replicas: n, UpdatedReplicas: n, ReadyReplicas: n, AvailableReplicas: n,
		Conditions: []appsv1.DeploymentCondition{
			{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue},
			{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"},
		},
	}
	_ = admin.Status().Update(u.ctx, manager) // After a conflict, the next call tries again.
}

func (u helmUser) admitManager(manager *appsv1.Deployment, in string) error {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: in, Name: "admitted"}, Spec: *manager.Spec.Template.Spec.DeepCopy()}
	return admin.Create(u.ctx, pod, client.DryRunAll)
}

func (u helmUser) manager() *appsv1.Deployment {
	manager := &appsv1.Deployment{}
	must(u.t, admin.Get(u.ctx, client.ObjectKey{Namespace: namespace, Name: name}, manager))
	return manager
}

// upgradeWithChanges upgrades to a chart that has a changed CRD, with another image and no pull secrets.
func (u helmUser) upgradeWithChanges() {
	u.t.Helper()
	file := filepath.Join(u.dir, "deploy/chart/files/crds/kubeadm-operator.dev_addons.yaml")
	crd, err := os.ReadFile(file)
	must(u.t, err)
	changed := strings.Replace(string(crd), "additionalPrinterColumns:\n", "additionalPrinterColumns:\n    - {name: Added, type: string, jsonPath: .kind}\n", 1)
	must(u.t, os.WriteFile(file, []byte(changed), 0o600))
	u.setValues("image: {tag: newer}")
	u.follow("Upgrade")
	u.shell("kubectl get crd addons.kubeadm-operator.dev -o jsonpath={..additionalPrinterColumns}").want(0, `"Added"`)
	pod := u.manager().Spec.Template.Spec
	requireEqual(u.t, "the image", "localhost/kubeadm-operator:newer", pod.Containers[0].Image)
	requireEqual(u.t, "the pull secrets", nil, pod.ImagePullSecrets)
}

func (u helmUser) setValues(text string) {
	must(u.t, os.WriteFile(filepath.Join(u.dir, "values.yaml"), []byte(text), 0o600))
}

// requireUninstallKeeps uninstalls, and checks that the manager and its roles are gone and that the objects are unchanged.
func (u helmUser) requireUninstallKeeps(objects string) {
	u.t.Helper()
	get := "kubectl -n " + namespace + " get namespace/" + namespace + " " + objects + " -o yaml && kubectl get crds -o name"
	before := u.shell(get).want(0, "clusterconfigurations.kubeadm-operator.dev")
	u.follow("Uninstall")
	requireEqual(u.t, "what an uninstall keeps", before, u.shell(get).want(0))
	left := u.shell("kubectl get deployments,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings -A -o name").want(0)
	if strings.Contains(left, name) {
		u.t.Errorf("an uninstall has left objects of the operator:\n%s", left)
	}
}

// restrictedWorld has an API server of its own, with no operator, whose default Pod Security level is restricted.
func restrictedWorld(t *testing.T) *world {
	config := filepath.Join(t.TempDir(), "admission.yaml")
	must(t, os.WriteFile(config, []byte(fixture.RestrictedPodSecurity), 0o600))
	server := &envtest.Environment{}
	server.ControlPlane.GetAPIServer().Configure().Set("admission-control-config-file", config)
	t.Cleanup(func() { must(t, errors.Join(server.Stop(), use(shared))) })
	must(t, startEmpty(server, "1.34.3"))
	must(t, use(server))
	return newWorld(t, 1)
}

func TestHelmOnAnEmptyCluster(t *testing.T) {
	u := newHelmUser(restrictedWorld(t), programs.HelmVersion)
	u.follow("Install")
	requireWords(t, fmt.Sprint(u.admitManager(u.manager(), metav1.NamespaceDefault)), "violates PodSecurity")
	u.settle()
	u.requireReady(v1alpha1.ReasonConverged)

	// The API server refuses a Secret above 1 MiB. This fails well before the CRDs have grown that far.
	release := &corev1.Secret{}
	must(t, admin.Get(u.ctx, client.ObjectKey{Namespace: namespace, Name: "sh.helm.release.v1.kubeadm-operator.v1"}, release))
	size := len(release.Data["release"])
	t.Logf("Helm's release Secret has %d KiB", size>>10)
	if size == 0 || size > corev1.MaxSecretSize*3/4 {
		t.Errorf("Helm's release Secret has %d of at most %d bytes", size, corev1.MaxSecretSize)
	}

	before := u.manager()
	u.plugin("install").want(2, "Helm manages the operator", "`helm upgrade kubeadm-operator deploy/chart -n "+namespace+"`")
	u.plugin("uninstall").want(2, "Helm manages the operator", "`helm uninstall kubeadm-operator -n "+namespace+"`")
	requireEqual(t, "the Deployment after the plugin has refused", before, u.manager())

	u.upgradeWithChanges()
	u.shell("kubectl -n " + namespace + " create secret generic encryption --from-literal=key=1").want(0)
	u.requireUninstallKeeps("secret/encryption clusterconfiguration/cluster nodeconfiguration/cp-1")

	u.follow("Install")
	u.settle()
	u.requireReady(v1alpha1.ReasonConverged)
	u.requireWrites()
}

func TestHelmOnAnInstallThatThePluginMade(t *testing.T) {
	u := newHelmUser(restrictedWorld(t), programs.HelmVersion)
	u.follow("Create the namespace first")
	u.plugin("install --image=registry.example.org/operator:old --image-pull-secret=registry").until("", func() {
		if u.runManager() {
			u.turn()
		}
	}).want(0)
	before := u.manager()

	u.setValues("{image: {repository: registry.example.org/operator, tag: old}, imagePullSecrets: [{name: registry}]}")
	// Helm waits for conditions of the Deployment that runManager does not set.
	u.shell("kubectl -n " + namespace + ` patch deployment/kubeadm-operator --subresource=status -p '{"status": {"observedGeneration": 0}}'`).want(0)
	u.follow("Take over an install that the plugin made")
	requireEqual(t, "the Deployment's UID", before.UID, u.manager().UID)
	requireEqual(t, "the Deployment's spec", before.Spec, u.manager().Spec)

	u.upgradeWithChanges()
	u.settle()
	u.requireReady(v1alpha1.ReasonConverged)
	u.requireWrites()
	u.requireUninstallKeeps("secret/registry clusterconfiguration/cluster")
}

func TestHelmOnVersion3(t *testing.T) {
	u := newHelmUser(restrictedWorld(t), "3.19.0")
	// Helm 3 would wait for a ReplicaSet, which nothing creates here.
	install := strings.Replace(u.commands("Install"), " --wait", "", 1)
	create := "kubectl create namespace " + namespace
	label := "kubectl label --overwrite namespace " + namespace + " pod-security.kubernetes.io/enforce=privileged"
	u.shell(install).want(1, create+" && "+label)
	u.shell(create).want(0)
	u.shell(install).want(1, "exists, but", label)
	u.shell(label).want(0)
	u.shell(install).want(0)
	must(t, u.admitManager(u.manager(), namespace))
	u.requireUninstallKeeps("")
}
