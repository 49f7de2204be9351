//go:build e2e

package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/lab"
)

const kubeletProcess = "/usr/(local/)?bin/kubelet"

func TestKubelets(t *testing.T) {
	c := installed(t, lab.Options{Workers: 1}, "it needs two nodes")
	c.step(t, "without allowRestart nothing restarts", c.requireNoKubeletRestart)
	c.step(t, "a setting shows in configz, and a node's own setting overrides it", c.configureKubelets)
	c.step(t, "a config that stops the kubelet is rolled back", c.breakKubelet)
	c.step(t, "a node that joins later has the cluster's setting", c.joinWorker)
	c.step(t, "the example lets the API server verify the kubelets", c.signKubelets)
	c.step(t, "certs list shows the dates of the kubelets' certificates", c.listKubeletCertificates)
}

// set merges YAML into the spec of the cluster, or of a node.
func (c *cluster) set(t testing.TB, node, spec string) {
	t.Helper()
	object := "nodeconfiguration/" + node
	if node == "" {
		object = "clusterconfiguration/cluster"
	}
	eventually(t, "the edit is stored", func() error {
		_, err := c.Kubectl(t.Context(), "patch", object, "--type=merge", "--patch=spec: {"+spec+"}")
		return err
	})
}

func (c *cluster) requireConfigz(t *testing.T, node string, words ...string) {
	t.Helper()
	var text string
	eventually(t, "the kubelet on "+node+" answers", func() (err error) {
		text, err = c.Kubectl(t.Context(), "get", "--raw=/api/v1/nodes/"+node+"/proxy/configz")
		return err
	})
	requireWords(t, text, words...)
}

func (c *cluster) kubeletPID(t *testing.T, node string) string {
	p, err := c.process(t, node, kubeletProcess)
	must(t, err)
	return p.PID
}

func (c *cluster) requireNoKubeletRestart(t *testing.T) {
	worker := c.Workers[0]
	state := func() (text string) {
		for _, node := range []string{c.ControlPlanes[0], worker} {
			text += c.kubeletPID(t, node) + c.run(t, node, "cat", "/var/lib/kubelet/config.yaml")
		}
		return text
	}
	before := state()
	c.set(t, "", "kubelet: {config: {maxPods: 77}}")
	c.nodeConfig(t, worker)
	c.cli(t, "rollout status", 1, "(maxPods: (absent) → 77) has not started yet", "spec.kubelet.allowRestart is not set")
	consistently(t, 15*time.Second, func() error {
		if state() != before {
			return errors.New("a kubelet has changed")
		}
		return nil
	})
}

func (c *cluster) configureKubelets(t *testing.T) {
	first, worker, before := c.ControlPlanes[0], c.Workers[0], c.snapshot(t)
	c.set(t, worker, "kubelet: {config: {maxPods: 88}}")
	c.set(t, "", "kubelet: {allowRestart: true}")
	c.requireUnprivileged(t, worker, c.waitForKubeletWriter(t, worker), "yes")
	c.waitReady(t)
	c.requireConfigz(t, first, `"maxPods":77`)
	c.requireConfigz(t, worker, `"maxPods":88`)
	c.requireUnchanged(t, before)
	// The table leaves out converged workers, so this is the row of the control-plane node's kubelet.
	row := regexp.MustCompile(`(?m)^ +kubelet +healthy +in sync$`)
	if !row.MatchString(c.cli(t, "status", 0)) {
		t.Errorf("the status table has no row that matches %s", row)
	}
}

// waitForKubeletWriter waits for the journal's entry first, because the Jobs that only check the kubelet run the same command as the
// writer.
func (c *cluster) waitForKubeletWriter(t *testing.T, node string) process {
	c.onNodeWhen(t, node, `grep -q '"kubelet": {' `+journal, "true")
	return c.waitForWriter(t, node)
}

func (c *cluster) breakKubelet(t *testing.T) {
	first, worker := c.ControlPlanes[0], c.Workers[0]
	untouched, file := c.kubeletPID(t, first), c.run(t, worker, "cat", "/var/lib/kubelet/config.yaml")
	c.set(t, "", "kubelet: {config: {cpuManagerPolicy: static}}")
	c.waitFor(t, refused, "cpuManagerPolicy", "Drain the node")
	// The kubelet exits when it reads this value.
	c.set(t, "", "kubelet: {config: {cpuManagerPolicy: null, imageGCLowThresholdPercent: 101}}, rollout: {timeout: 30s}")
	c.waitFor(t, rolledBack, "the kubelet on "+worker, "imageGCLowThresholdPercent")
	requireWords(t, c.run(t, worker, "journalctl", "--unit=kubelet", "--grep=imageGCLowThresholdPercent"), "invalid configuration")
	if c.kubeletPID(t, first) != untouched || c.run(t, worker, "cat", "/var/lib/kubelet/config.yaml") != file {
		t.Error("the change reached the control-plane node, or was not rolled back on the worker")
	}
	c.set(t, "", "kubelet: {config: {imageGCLowThresholdPercent: null}}, rollout: {timeout: 5m}")
	c.waitReady(t)
	c.requireConfigz(t, worker, `"maxPods":88`)
}

// rejoin removes a worker from the cluster, and joins it again with the kubeadm that is now on the node.
func (c *cluster) rejoin(t *testing.T, worker string) {
	t.Helper()
	c.rejoinWith(t, worker, "kubeadm", "join", "--config=/kind/kubeadm.conf", "--skip-phases=preflight")
}

func (c *cluster) rejoinWith(t *testing.T, worker string, command ...string) {
	t.Helper()
	c.run(t, worker, "kubeadm", "reset", "--force")
	c.kubectl(t, "delete", "node/"+worker, "nodeconfiguration/"+worker, "--ignore-not-found")
	c.run(t, worker, "rm", "-rf", "/etc/kubernetes/kubeadm-operator")
	c.run(t, worker, command...)
	c.kubectl(t, "wait", "node/"+worker, "--for=condition=Ready", "--timeout=5m")
}

func (c *cluster) joinWorker(t *testing.T) {
	worker, writers := c.Workers[0], c.watchWriters(t)
	c.rejoin(t, worker)
	c.requireConfigz(t, worker, `"maxPods":77`)
	eventually(t, "the operator has seen the new worker", func() error {
		if status := c.nodeConfig(t, worker).Status; status.Kubelet.AppliedRevision == "" || !strings.Contains(string(status.Effective.Kubelet.Config.Raw), "77") {
			return fmt.Errorf("%+v", status)
		}
		return nil
	})
	c.waitFor(t, v1alpha1.ReasonConverged)
	writers()
}

func (c *cluster) signKubelets(t *testing.T) {
	c.kubectl(t, "patch", "clusterconfiguration/cluster", "--type=merge", "--patch="+example(t, "kubelet-certificates.yaml"))
	c.waitReady(t)
	for _, node := range c.ControlPlanes {
		c.waitRunning(t, node, apiServer, "--kubelet-certificate-authority=/etc/kubernetes/pki/ca.crt")
	}
	requireWords(t, c.kubectl(t, "get", "certificatesigningrequests", "--output=yaml"), "KubeadmOperatorApproved")
	for _, node := range slices.Concat(c.ControlPlanes, c.Workers) {
		c.requireConfigz(t, node, `"serverTLSBootstrap":true`)
	}
}

func (c *cluster) listKubeletCertificates(t *testing.T) {
	requireWords(t, c.cli(t, "certs list", 0), "have not been read: ")
	writers := c.watchWriters(t)
	listed := strings.Join(strings.Fields(c.cli(t, "certs list --read-kubelets", 0)), " ")
	writers()
	for _, node := range []string{c.ControlPlanes[0], c.Workers[0]} {
		for name, file := range map[string]string{"kubelet-client": "kubelet-client-current.pem", "kubelet-serving": "kubelet-server-current.pem"} {
			block, _ := pem.Decode([]byte(c.run(t, node, "sed", "-n", "/BEGIN CERTIFICATE/,/END CERTIFICATE/p", "/var/lib/kubelet/pki/"+file)))
			if block == nil {
				t.Fatalf("%s on %s has no certificate", file, node)
			}
			certificate, err := x509.ParseCertificate(block.Bytes)
			must(t, err)
			requireWords(t, listed, node+" "+name+" certificate "+certificate.NotAfter.UTC().Format(time.RFC3339))
		}
	}
}
