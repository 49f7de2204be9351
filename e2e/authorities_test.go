//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/lab"
)

func TestAuthoritiesOnOneNode(t *testing.T) {
	c := withWitnesses(t, lab.Options{})
	c.step(t, "without the CA's key or allowRestart, nothing is written", c.refuseRotation)
	c.step(t, "the cluster CA is replaced, and an earlier backup is refused", c.rotateClusterCA)
	c.step(t, "the CAs are extended", c.extend)
	c.smallRotations(t)
}

func TestSmallRotations(t *testing.T) {
	c := withWitnesses(t, lab.Options{ControlPlanes: 3})
	c.step(t, "one apply signs the kubelets' certificates and has the API servers verify them", func(t *testing.T) {
		c.signKubelets(t)
		c.requireEverythingWorks(t)
	})
	c.smallRotations(t)
}

func TestClusterCARotation(t *testing.T) {
	c := withWitnesses(t, lab.Options{ControlPlanes: 3, Version: older})
	must(t, c.Stage(t.Context(), newer))
	must(t, c.LoadCoreDNS(t.Context(), newer))
	c.set(t, "", "kubelet: {allowRestart: true}")
	c.step(t, "the cluster CA is replaced, and an earlier backup is refused", c.rotateClusterCA)
	c.step(t, "kubeadm renews, upgrades and joins, and a new Service and DNS still work", func(t *testing.T) {
		for _, node := range c.ControlPlanes {
			c.run(t, node, "kubeadm", "certs", "renew", "all")
		}
		c.upgradeByHand(t)
		c.requireEverythingWorks(t)
		c.requireNewServiceResolves(t)
		c.joinWith(t, c.joinCommand(t))
		c.requireNewServiceWorks(t)
	})
}

func TestAbortedRotation(t *testing.T) {
	c := withWitnesses(t, lab.Options{ControlPlanes: 3})
	c.set(t, "", "kubelet: {allowRestart: true}")
	c.abortRotation(t)
}

func TestRotationFaults(t *testing.T) {
	c := withWitnesses(t, lab.Options{ControlPlanes: 3})
	c.set(t, "", "kubelet: {allowRestart: true}")
	c.step(t, "in each phase the managers are killed and a node reboots", c.disturbRotation)
}

func (c *cluster) smallRotations(t *testing.T) {
	for _, authority := range []v1alpha1.Authority{v1alpha1.AuthorityFrontProxy, v1alpha1.AuthorityEtcd, v1alpha1.AuthorityServiceAccount} {
		c.step(t, "the "+authority.Description()+" is replaced", func(t *testing.T) { c.rotate(t, authority) })
	}
}

func (c *cluster) refuseRotation(t *testing.T) {
	node := c.ControlPlanes[0]
	refused := func(line string, words ...string) {
		t.Helper()
		before := c.files(t, "pki", "manifests", "*.conf")
		name := createdOperation.FindStringSubmatch(c.cli(t, line, 1, words...))[1]
		c.cli(t, "operation abort "+name, 0)
		c.awaitPhase(t, name, v1alpha1.PhaseAborted)
		if diff := cmp.Diff(before, c.files(t, "pki", "manifests", "*.conf")); diff != "" {
			t.Errorf("files have changed:\n%s", diff)
		}
	}
	refused("certs rotate-ca cluster", "spec.kubelet.allowRestart")
	c.run(t, node, "mv", pkiDir+"etcd/ca.key", "/opt/")
	refused("certs rotate-ca etcd", "an external one")
	c.run(t, node, "mv", "/opt/ca.key", pkiDir+"etcd/")
	c.set(t, "", "kubelet: {allowRestart: true}")
}

// beginRotation follows a rotation until it asks for its approval. It returns the Operation's name.
func (c *cluster) beginRotation(t *testing.T, authority v1alpha1.Authority) string {
	t.Helper()
	line := "certs rotate-ca " + string(authority)
	if authority == v1alpha1.AuthorityServiceAccount {
		line = "certs rotate-service-account-key"
	}
	words := []string{"waiting for your approval to drop the old one"}
	if authority.InvolvesKubelets() {
		words = append(words, "default/aggregated")
	}
	return createdOperation.FindStringSubmatch(c.cli(t, line, 0, words...))[1]
}

// useKubeconfig replaces the lab's kubeconfig with a file, which it removes.
func (c *cluster) useKubeconfig(t *testing.T, file string) {
	t.Helper()
	text, err := os.ReadFile(file)
	must(t, err)
	must(t, os.Remove(file))
	must(t, os.WriteFile(c.Kubeconfig, text, 0o600))
	c.reconnect(t)
}

// watchFromOutside is like watchAPI. It watches nothing on a single node, whose API is down during each restart.
func (c *cluster) watchFromOutside(t *testing.T) (require func()) {
	if len(c.ControlPlanes) == 1 {
		return func() {}
	}
	return c.watchAPI(t, 3)
}

func (c *cluster) rotate(t *testing.T, authority v1alpha1.Authority) {
	oldIsAccepted, pod, outside := c.copyCredential(t, authority), c.watchFromPod(t), c.watchFromOutside(t)
	began := time.Now()
	name := c.beginRotation(t, authority)
	eventuallyWithin(t, 2*time.Minute, "the old credential still works before the approval", func() error { return oldIsAccepted(true) })
	if authority == v1alpha1.AuthorityCluster {
		c.cli(t, "operation approve "+name, 2, "would lock you out")
		outside()
		c.useKubeconfig(t, name+".kubeconfig")
		outside = c.watchFromOutside(t)
	}
	c.cli(t, "operation approve "+name, 0)
	c.awaitPhase(t, name, v1alpha1.PhaseSucceeded)
	outside()
	pod()
	c.requireNodesStayedReady(t, began)
	c.copyOfOldIsRefused(t, oldIsAccepted)
	c.requireEverythingWorks(t)
	c.requireNoKeyInAPI(t)
}

func (c *cluster) copyOfOldIsRefused(t *testing.T, oldIsAccepted func(bool) error) {
	t.Helper()
	// A kubelet remembers for two minutes that it has accepted a token.
	eventuallyWithin(t, 3*time.Minute, "every server refuses the old credential", func() error { return oldIsAccepted(false) })
}

func (c *cluster) requireNoKeyInAPI(t *testing.T) {
	t.Helper()
	text := c.kubectl(t, "get", "operations,runtimetasks,pods,events", "--all-namespaces", "--output=yaml") + c.managerLogs(t)
	// The second text is the start of a PEM block of an RSA key in base64.
	for _, trace := range []string{"PRIVATE KEY", "LS0tLS1CRUdJTiBSU0EgUFJJVkFURSBLRVkt", "AGE-SECRET-KEY"} {
		if strings.Contains(text, trace) {
			t.Errorf("an object or the manager's log contains %q", trace)
		}
	}
}

func (c *cluster) rotateClusterCA(t *testing.T) {
	earlier := c.takeBackup(t)
	c.rotate(t, v1alpha1.AuthorityCluster)
	c.requireNewServiceResolves(t)
	name := createdOperation.FindStringSubmatch(c.cli(t, "etcd restore "+earlier, 1, "before the cluster CA was replaced"))[1]
	c.cli(t, "operation abort "+name, 0)
	c.awaitPhase(t, name, v1alpha1.PhaseAborted)
}

func (c *cluster) abortRotation(t *testing.T) {
	old := c.run(t, c.ControlPlanes[0], "cat", pkiDir+"ca.crt", pkiDir+"ca.key")
	oldIsAccepted, pod, outside := c.copyCredential(t, v1alpha1.AuthorityCluster), c.watchFromPod(t), c.watchFromOutside(t)
	name := c.beginRotation(t, v1alpha1.AuthorityCluster)
	must(t, os.Remove(name+".kubeconfig"))
	c.cli(t, "operation abort "+name, 0)
	c.awaitPhaseWithin(t, 2*waitLimit, name, v1alpha1.PhaseAborted, "uses the old cluster CA again")
	outside()
	pod()
	must(t, oldIsAccepted(true))
	for _, node := range c.ControlPlanes {
		if c.run(t, node, "cat", pkiDir+"ca.crt", pkiDir+"ca.key") != old {
			t.Errorf("the CA on %s is not as it was", node)
		}
	}
	c.requireEverythingWorks(t)
}

// retryUntil retries each command of the Operation that fails, until the condition holds. A reboot may fail the command that it hits.
func (c *cluster) retryUntil(t *testing.T, name, what string, holds func(*v1alpha1.Operation) bool) {
	t.Helper()
	retried := 0
	eventuallyWithin(t, 2*waitLimit, what, func() error {
		object := &v1alpha1.Operation{}
		if err := c.client.Get(t.Context(), client.ObjectKey{Name: name}, object); err != nil || holds(object) {
			return err
		}
		if object.Status.Phase == v1alpha1.PhaseFailed && object.Status.ObservedGeneration == object.Generation && retried < 3 {
			retried++
			c.cli(t, "operation retry "+name, 0)
		}
		return fmt.Errorf("%+v", meta.FindStatusCondition(object.Status.Conditions, v1alpha1.ConditionReady))
	})
}

func (c *cluster) disturbRotation(t *testing.T) {
	const name = "disturbed"
	oldIsAccepted := c.copyCredential(t, v1alpha1.AuthorityCluster)
	c.operate(t, name, "rotateCA: {authority: Cluster}")
	disturb := func(group, node string) {
		c.retryUntil(t, name, "the group "+group+" has begun on "+node, func(*v1alpha1.Operation) bool {
			task := &v1alpha1.RuntimeTask{}
			return c.client.Get(t.Context(), client.ObjectKey{Name: name + "." + group + "." + node}, task) == nil && len(task.Status.Commands) > 0
		})
		c.killManagers(t)
		c.reboot(t, node)
	}
	disturb("trust", c.ControlPlanes[0])
	disturb("clients", c.ControlPlanes[1])
	disturb("servers", c.ControlPlanes[2])
	c.retryUntil(t, name, "the rotation asks for its approval", func(o *v1alpha1.Operation) bool { return o.Status.Approval != nil })
	file := filepath.Join(t.TempDir(), "new")
	c.cli(t, "certs kubeconfig "+file, 0)
	c.useKubeconfig(t, file)
	c.cli(t, "operation approve "+name, 0)
	disturb("drop", c.ControlPlanes[1])
	c.retryUntil(t, name, "the rotation has succeeded", func(o *v1alpha1.Operation) bool { return o.Status.Phase == v1alpha1.PhaseSucceeded })
	c.kubectl(t, "wait", "nodes", "--all", "--for=condition=Ready", "--timeout=5m")
	c.copyOfOldIsRefused(t, oldIsAccepted)
	c.requireEverythingWorks(t)
}
