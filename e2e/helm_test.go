//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/lab"
	"kubeadm-operator.dev/kubeadm-operator/internal/fixture"
	"kubeadm-operator.dev/kubeadm-operator/internal/programs"
)

// helm runs a command for the operator's release, waits for the result, and requires it to succeed.
func (c *cluster) helm(t *testing.T, command string, args ...string) {
	t.Helper()
	dir, err := programs.Helm(programs.HelmVersion)
	must(t, err)
	args = append([]string{command, "kubeadm-operator", "-n", namespace, "--wait"}, args...)
	cmd := exec.CommandContext(t.Context(), filepath.Join(dir, "helm"), args...)
	cmd.Env = []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + c.Kubeconfig}
	out, err := cmd.CombinedOutput()
	t.Logf("$ helm %s\n%s", strings.Join(args, " "), out)
	must(t, err)
}

// enforceRestricted makes restricted the default Pod Security level. It edits the manifest by hand, since no operator runs yet.
func (c *cluster) enforceRestricted(t *testing.T, node string) {
	// The API server already mounts this directory.
	const file = pkiDir + "admission.yaml"
	_, err := c.Exec(t.Context(), node, strings.NewReader(fixture.RestrictedPodSecurity), "tee", file)
	must(t, err)
	const flag = "--admission-control-config-file=" + file
	c.handEdit(t, node, apiServer, "    - kube-apiserver\n", "    - kube-apiserver\n    - "+flag+"\n")
	c.waitRunning(t, node, apiServer, flag)
	_, err = c.Kubectl(t.Context(), "run", "plain", "--image=none", "--dry-run=server")
	requireWords(t, fmt.Sprint(err), `violates PodSecurity "restricted`)
}

// chartWithNewColumn returns a copy of the chart in which the CRD of Addons has a printer column named Added.
func chartWithNewColumn(t *testing.T, chart string) string {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(chart)))
	file := filepath.Join(dir, "files/crds/kubeadm-operator.dev_addons.yaml")
	crd, err := os.ReadFile(file)
	must(t, err)
	const columns = "additionalPrinterColumns:\n"
	changed := strings.Replace(string(crd), columns, columns+"    - {name: Added, type: string, jsonPath: .kind}\n", 1)
	must(t, os.WriteFile(file, []byte(changed), 0o600))
	return dir
}

func TestHelm(t *testing.T) {
	skipIfShort(t, "it installs the operator three times")
	const chart = "../deploy/chart"
	bin, err := filepath.Abs("../bin")
	must(t, err)
	c := newCluster(t, lab.Options{})
	node := c.ControlPlanes[0]
	must(t, c.LoadImage(filepath.Join(bin, "image.tar")))
	c.enforceRestricted(t, node)
	var before snapshot

	c.step(t, "an install with no values works under Pod Security", func(t *testing.T) {
		// Processes are not compared here, because the restart of the API server can still restart its clients.
		manifests := c.run(t, node, "sh", "-c", "sha256sum /etc/kubernetes/manifests/*")
		c.helm(t, "install", chart, "--create-namespace")
		c.waitReady(t)
		requireWords(t, c.run(t, node, "sh", "-c", "sha256sum /etc/kubernetes/manifests/*"), manifests)
		c.addFlags(t, scheduler, "--v=2")
		c.waitReady(t)
		must(t, c.runsWith(t, node, scheduler, "--v=2"))
		c.calm(t)
		before = c.snapshot(t)
	})
	c.step(t, "an upgrade updates the CRDs and the managers, and restarts no component", func(t *testing.T) {
		c.helm(t, "upgrade", chartWithNewColumn(t, chart), "--set=resources.limits.memory=300Mi,dashboard.enabled=true")
		requireWords(t, c.kubectl(t, "get", "crd/addons.kubeadm-operator.dev", "--output=jsonpath={..additionalPrinterColumns}"), `"Added"`)
		requireWords(t, c.kubectl(t, "get", "pods", "--namespace", namespace, managerSelector, "--output=jsonpath={..limits.memory}"), "300Mi")
		c.awaitGauges(t)
		c.waitReady(t)
		c.requireUnchanged(t, before)
	})
	c.step(t, "an uninstall leaves the specs, the Secrets, the nodes and their rescue pods", func(t *testing.T) {
		c.createEncryptionKey(t)
		c.enableRescue(t)
		uid := c.config(t).UID
		c.helm(t, "uninstall")
		eventually(t, "the managers are gone", func() error {
			if pods := c.kubectl(t, "get", "pods", "--namespace", namespace, managerSelector, "--output=name"); pods != "" {
				return fmt.Errorf("these pods remain: %s", pods)
			}
			return nil
		})
		requireWords(t, c.kubectl(t, "get", "namespace", namespace, "--output=jsonpath={.status.phase}"), "Active")
		c.kubectl(t, "get", "secret/encryption", "--namespace", namespace)
		if config := c.config(t); config.UID != uid || config.DeletionTimestamp != nil {
			t.Errorf("the ClusterConfiguration was replaced or deleted: %+v", config.ObjectMeta)
		}
		c.requireUnchanged(t, before)
		_, err := c.process(t, c.ControlPlanes[0], rescueProcess)
		must(t, err)
	})
	c.step(t, "a second install keeps the specs, and the plugin can purge it", func(t *testing.T) {
		c.helm(t, "install", chart, "--create-namespace")
		c.awaitGauges(t)
		c.waitReady(t)
		c.plugin(t, bin, "uninstall --purge", 0, "`helm uninstall kubeadm-operator -n "+namespace+"`")
		c.requireNoRescuePod(t)
		c.helm(t, "uninstall")
		eventually(t, "the CRDs are gone", func() error {
			if crds := c.kubectl(t, "get", "crds", "--output=name"); strings.Contains(crds, "kubeadm-operator.dev") {
				return fmt.Errorf("these CRDs remain: %s", crds)
			}
			return nil
		})
		c.requireUnchanged(t, before)
	})
	c.step(t, "Helm takes over an install that the plugin made", func(t *testing.T) {
		c.plugin(t, bin, "install", 0)
		managerUID := func() string {
			return c.kubectl(t, "get", "deployment/kubeadm-operator", "--namespace", namespace, "--output=jsonpath={.metadata.uid}")
		}
		uid := managerUID()
		c.helm(t, "install", chart, "--take-ownership", "--force-conflicts")
		requireWords(t, managerUID(), uid)
		labels := c.kubectl(t, "get", "crd/operations.kubeadm-operator.dev", "--output=jsonpath={.metadata.labels}")
		requireWords(t, labels, `"app.kubernetes.io/managed-by":"Helm"`)
		c.waitReady(t)
		c.requireUnchanged(t, before)
		c.addFlags(t, scheduler, "--v=3")
		c.waitReady(t)
		must(t, c.runsWith(t, node, scheduler, "--v=3"))
	})
}
