//go:build e2e

package e2e

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/lab"
)

func TestFaultsOnThreeNodes(t *testing.T) {
	c := installed(t, lab.Options{ControlPlanes: 3}, "it restarts each API server twice, and replaces a node")
	c.step(t, "an API server survives an etcd that fails, and an etcd that locks it out is rolled back", c.rollBackEtcd)
	c.step(t, "a change that fails is rolled back on the first node, and no client notices", c.rollBackFirstNode)
	c.step(t, "encryption rolls out in two passes behind a slow balancer", c.encryptBehindSlowBalancer)
	c.step(t, "a rollout waits for a node that is down", c.waitForDownNode)
	c.step(t, "a Node is deleted during its write, and another joins", c.replaceNode)
}

func (c *cluster) rollBackEtcd(t *testing.T) {
	first, writers := c.ControlPlanes[0], c.watchWriters(t)
	before, err := c.process(t, first, string(apiServer))
	must(t, err)
	// This client connects directly to the first node, so it cannot switch to another API server.
	end := c.probeFromNode(t, c.kubectl(t, "get", "node", first, "--output=jsonpath={.status.addresses[0].address}")+":6443")
	revert := c.addFlags(t, etcd, shortTimeout)
	c.waitFor(t, rolledBack, "etcd on "+first, "election-timeout")
	revert()
	report := end()
	t.Log(report)
	// One read may be in progress when the forwarding to another etcd member starts, and one when it stops.
	if report.Failed > 2 {
		t.Error("the API server was without etcd")
	}
	if after, err := c.process(t, first, string(apiServer)); err != nil || after.PID != before.PID {
		t.Errorf("the API server has restarted: %v", err)
	}

	c.set(t, "", "rollout: {timeout: 90s}")
	revert = c.addFlags(t, etcd, "--client-cert-allowed-hostname=nobody")
	c.waitFor(t, rolledBack, "the API server on the same node did not become ready again")
	revert()
	c.set(t, "", "rollout: {timeout: null}")
	writers(first+"/etcd", first+"/etcd")
	c.calm(t)
}

func (c *cluster) rollBackFirstNode(t *testing.T) {
	first := c.ControlPlanes[0]
	before, writers, reads := c.snapshot(t), c.watchWriters(t), c.watchAPI(t, 3)
	revert := c.addFlags(t, apiServer, wrongCA)
	c.waitFor(t, rolledBack, "kube-apiserver on "+first, "certificate signed by unknown authority")
	revert()
	reads()
	writers(first + "/kube-apiserver")
	after := c.snapshot(t)
	for _, component := range v1alpha1.Components() {
		delete(before, first+"/"+string(component))
		delete(after, first+"/"+string(component))
	}
	if diff := cmp.Diff(before, after); diff != "" {
		t.Errorf("the other nodes changed (-before +after):\n%s", diff)
	}
}

func (c *cluster) encryptBehindSlowBalancer(t *testing.T) {
	err := c.SlowBalancer(t.Context(), 15*time.Second)
	if !errors.Is(err, lab.ErrNoHAProxy) {
		must(t, err)
	}
	writers, reads := c.watchWriters(t), c.watchAPI(t, 3)
	c.createEncryptionKey(t)
	c.addExamples(t, example(t, "encryption.yaml"), example(t, "audit-log.yaml"))
	c.waitReady(t)
	reads()
	var pass []string
	for _, node := range c.ControlPlanes {
		pass = append(pass, node+"/kube-apiserver")
	}
	writers(slices.Repeat(pass, 2)...)
	c.requireEncrypted(t, c.ControlPlanes[0], "key1")
	if err != nil {
		t.Log(err)
		return
	}

	log, err := c.BalancerLog(t.Context())
	must(t, err)
	left := regexp.MustCompile(`is DOWN.* (\d+) active`).FindAllStringSubmatch(log, -1)
	if len(left) < 6 || slices.ContainsFunc(left, func(match []string) bool { return match[1] == "0" }) {
		t.Errorf("want the balancer to see six servers go down, and always to keep one:\n%s", log)
	}
	for _, match := range left {
		t.Logf("a server went down, and %s were left", match[1])
	}
}

// nodeWithoutLeader returns the last node that the leading manager does not run on.
func (c *cluster) nodeWithoutLeader(t *testing.T) (node string, others []string) {
	node = c.ControlPlanes[2]
	if c.leader(t).Spec.NodeName == node {
		node = c.ControlPlanes[1]
	}
	return node, slices.DeleteFunc(slices.Clone(c.ControlPlanes), func(other string) bool { return other == node })
}

func (c *cluster) waitForDownNode(t *testing.T) {
	down, others := c.nodeWithoutLeader(t)
	exclude := func(nodes ...string) {
		c.edit(t, func(spec *v1alpha1.ClusterConfigurationSpec) { spec.Rollout.ExcludeNodes = nodes })
	}
	must(t, c.PowerOff(t.Context(), down))
	c.waitFor(t, v1alpha1.ReasonNodeNotReady, down)

	writers := c.watchWriters(t)
	c.addFlags(t, scheduler, "--v=1")
	eventually(t, "another node says what it waits for", func() error {
		if said := c.kubectl(t, "get", "nodeconfiguration", others[0]); !strings.Contains(said, "node "+down+" is not Ready") {
			return errors.New(said)
		}
		return nil
	})
	writers()

	writers = c.watchWriters(t)
	exclude(down)
	c.waitFor(t, v1alpha1.ReasonConverged, "not counting 1")
	writers(others[0]+"/kube-scheduler", others[1]+"/kube-scheduler")

	exclude()
	c.addFlags(t, scheduler, "--v=2")
	c.waitFor(t, v1alpha1.ReasonNodeNotReady, down)
	must(t, c.PowerOn(t.Context(), down))
	c.waitReady(t)
	for _, node := range c.ControlPlanes {
		must(t, c.runsWith(t, node, scheduler, "--v=2"))
	}
}

func (c *cluster) replaceNode(t *testing.T) {
	node, others := c.nodeWithoutLeader(t)
	c.editNode(t, node, func(spec *v1alpha1.NodeConfigurationSpec) { spec.Scheduler.ExtraArgs = args("--v=3") })
	c.onNodeWhen(t, node, manifestHas(scheduler, "--v=3"), "kill -STOP "+writerPID)
	c.editNode(t, node, func(spec *v1alpha1.NodeConfigurationSpec) { spec.Scheduler = v1alpha1.Settings{} })
	// kubeadm-config can store the flag, but not the memory request.
	c.add(t, scheduler, v1alpha1.Settings{ExtraArgs: args("--v=4"), Resources: v1alpha1.Resources{Requests: map[corev1.ResourceName]v1alpha1.Quantity{"memory": "50Mi"}}})
	c.run(t, node, "kubeadm", "reset", "--force")
	c.run(t, node, "rm", "-rf", "/etc/kubernetes/kubeadm-operator", "/etc/kubernetes/audit", "/etc/kubernetes/encryption", "/var/log/kubernetes")
	c.kubectl(t, "delete", "node", node)
	c.waitFor(t, v1alpha1.ReasonConverged)
	for _, other := range others {
		must(t, c.runsWith(t, other, scheduler, "--v=4"))
	}

	c.copyAuthorities(t, others[0], node, "audit", "encryption")
	writers := c.watchWriters(t)
	c.run(t, node, "kubeadm", "join", "--config=/kind/kubeadm.conf", "--skip-phases=preflight")
	c.waitReady(t)
	writers(node + "/kube-scheduler")
	must(t, c.runsWith(t, node, scheduler, "--v=4"))
	requireWords(t, c.run(t, node, "cat", manifestPath(scheduler)), "memory: 50Mi")
	c.requireAudited(t, node)
	if spec := c.nodeConfig(t, node).Spec; !cmp.Equal(spec, v1alpha1.NodeConfigurationSpec{}) {
		t.Errorf("the new node has settings of its own: %+v", spec)
	}
}
