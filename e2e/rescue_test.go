//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/lab"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// These tests run no command on a node between a fault and the cluster's recovery.

func TestRescueOnOneNode(t *testing.T) {
	c := installed(t, lab.Options{}, "it takes the API down five times")
	node := c.ControlPlanes[0]
	c.step(t, "the rescue pod starts", c.enableRescue)
	c.undoHandEdits(t, node)
	c.step(t, "the control plane comes back after all certificates have expired", c.rescueExpired)
	c.step(t, "turning rescue off removes the pod", func(t *testing.T) {
		c.set(t, "", "rescue: {enabled: false}")
		c.waitReady(t)
		c.requireNoRescuePod(t)
	})
}

func TestRescueOfAFullEtcd(t *testing.T) {
	c := installed(t, lab.Options{}, "it fills etcd twice")
	c.step(t, "the rescue pod starts", c.enableRescue)
	c.step(t, "the idle pod is small and writes nothing", func(t *testing.T) {
		c.requireNoWrites(t)
		c.requireSmallRescuePod(t)
	})
	c.step(t, "it does nothing during a rollout", func(t *testing.T) {
		c.addFlags(t, etcd, fmt.Sprint("--quota-backend-bytes=", smallQuota))
		c.waitReady(t)
		c.requireRescueActions(t, 0)
	})
	c.step(t, "it does nothing during a slow start", c.startSlowly)
	c.step(t, "etcd fills up through churn, and takes writes again", c.fillWithChurn)
	c.step(t, "status says so if the data itself does not fit", c.fillWithData)
	c.step(t, "the pod is small after its work too", c.requireSmallRescuePod)
	c.step(t, "an uninstall removes the pod", func(t *testing.T) {
		c.cli(t, "uninstall", 0)
		c.requireNoRescuePod(t)
	})
}

func TestRescueOnThreeNodes(t *testing.T) {
	c := installed(t, lab.Options{ControlPlanes: 3}, "it breaks a node four times, and waits out a partition")
	c.step(t, "the rescue pods start", c.enableRescue)
	c.undoHandEdits(t, c.ControlPlanes[1])
	c.step(t, "they do nothing in a partition that begins five minutes after a change", c.partitionAfterChange)
}

func (c *cluster) enableRescue(t *testing.T) {
	c.set(t, "", "rescue: {enabled: true, after: 1m}")
	c.waitReady(t)
	for _, node := range c.ControlPlanes {
		if status := c.nodeConfig(t, node).Status.Rescue; status == nil || !status.Ready || status.Warning != "" {
			t.Fatalf("the cluster is Ready, but the rescue pod on %s has the status %+v", node, status)
		}
		requireWords(t, c.run(t, node, plan.RescueProgram, "node", "diagnose"), "Nothing is wrong")
	}
}

// The bracket keeps the pattern from matching the shell that looks for it.
const rescueProcess = "/kubeadm-operato[r] node job --rescue-after=1m0s"

func (c *cluster) requireNoRescuePod(t *testing.T) {
	for _, node := range c.ControlPlanes {
		eventually(t, "the rescue pod on "+node+" has stopped", func() error {
			if _, err := c.process(t, node, rescueProcess); err == nil {
				return errors.New("its process is still running")
			}
			return nil
		})
		if files := c.run(t, node, "find", "/etc/kubernetes"); regexp.MustCompile(`rescue\.(json|yaml)|bootstrap-kubelet|/bin/`).MatchString(files) {
			t.Errorf("the rescue pod has left a file on %s:\n%s", node, files)
		}
	}
}

// requireRescueActions reads the nodes' own records, because an action may not have reached the status yet.
func (c *cluster) requireRescueActions(t *testing.T, want int) {
	t.Helper()
	if all := c.rescueActions(t); len(all) != want {
		t.Errorf("want %d actions of the rescue pods, have %q", want, all)
	}
}

func (c *cluster) rescueActions(t *testing.T) (all []string) {
	for _, node := range c.ControlPlanes {
		record := c.run(t, node, "cat", "/etc/kubernetes/kubeadm-operator/rescue.json")
		all = append(all, regexp.MustCompile(`"remedy":"\w+"`).FindAllString(record, -1)...)
	}
	return all
}

// awaitRemedy waits until the node's status shows that a remedy has worked which began after the moment, and an Event says so.
func (c *cluster) awaitRemedy(t *testing.T, node string, remedy v1alpha1.Remedy, since time.Time) (action v1alpha1.RescueAction) {
	t.Helper()
	eventually(t, "the status shows the remedy "+string(remedy), func() error {
		actions := c.nodeConfig(t, node).Status.Rescue.Actions
		at := slices.IndexFunc(actions, func(a v1alpha1.RescueAction) bool {
			return a.Remedy == remedy && a.Outcome != "" && a.Time.After(since)
		})
		if at < 0 {
			return fmt.Errorf("the actions are %v", actions)
		}
		action = actions[at]
		return nil
	})
	t.Logf("after %s: %s", time.Since(since).Round(time.Second), action)
	if action.Outcome != v1alpha1.OutcomeApplied {
		t.Fatalf("the outcome is %s", action.Outcome)
	}
	c.waitReady(t)
	requireWords(t, c.kubectl(t, "get", "events", "--all-namespaces", "--field-selector=reason="+v1alpha1.ReasonRescued), "the rescue pod has acted")
	return action
}

func (c *cluster) undoHandEdits(t *testing.T, node string) {
	for _, reboots := range []bool{false, true} {
		for _, component := range []v1alpha1.Component{apiServer, etcd} {
			c.step(t, fmt.Sprintf("a hand edit of %s is undone, with reboot: %t", component, reboots), func(t *testing.T) {
				typo, since := "--typo-"+strconv.FormatBool(reboots), time.Now()
				c.handEdit(t, node, component, "- "+string(component)+"\n", "- "+string(component)+"\n    - "+typo+"\n")
				if reboots {
					c.reboot(t, node)
					c.reconnect(t)
				}
				requireWords(t, c.awaitRemedy(t, node, v1alpha1.RemedyRestoreManifest, since).Cause, string(component), "typo")
				must(t, c.runsWith(t, node, component, string(component)))
				if strings.Contains(c.run(t, node, "cat", manifestPath(component)), typo) {
					t.Error("the manifest still has the edit")
				}
				t.Log(c.run(t, node, "grep", "--recursive", "--files-with-matches", "-e", typo, "/etc/kubernetes/kubeadm-operator/revisions"))
			})
		}
	}
}

const kubeletClientFile = "/var/lib/kubelet/pki/kubelet-client-current.pem"

// shortenKubeletCertificate gives the kubelet a client certificate that expires in a second. A running kubelet does not notice.
func (c *cluster) shortenKubeletCertificate(t *testing.T, node string) {
	store := pki.Store{Dir: pkiDir, Linked: func(string) bool { return false }, Read: func(file string) ([]byte, error) {
		text, err := c.Exec(t.Context(), c.ControlPlanes[0], nil, "cat", file)
		return []byte(text), err
	}}
	short, err := store.ReissueKubeletClient(kubeletClientFile, []byte(c.run(t, node, "cat", kubeletClientFile)), time.Now(), time.Second)
	must(t, err)
	_, err = c.Exec(t.Context(), node, strings.NewReader(string(short)), "tee", kubeletClientFile)
	must(t, err)
}

func (c *cluster) rescueExpired(t *testing.T) {
	node := c.ControlPlanes[0]
	c.shortenKubeletCertificate(t, node)
	expiry := c.shortenCertificates(t, 10*time.Second)
	must(t, c.PowerOff(t.Context(), node))
	waitUntilExpired(t, expiry)
	must(t, c.PowerOn(t.Context(), node))
	c.reconnect(t)
	requireWords(t, c.awaitRemedy(t, node, v1alpha1.RemedyRenewCertificates, expiry).Message,
		"the control plane's certificates", "the kubelet's client certificate")
	c.requireWorking(t)
	if text := c.run(t, node, "cat", "/etc/kubernetes/bootstrap-kubelet.conf"); regexp.MustCompile(`token|client-key`).MatchString(text) {
		t.Errorf("the bootstrap kubeconfig has a credential:\n%s", text)
	}
}

// startSlowly freezes a new API server for twice as long as the rescue pod waits.
func (c *cluster) startSlowly(t *testing.T) {
	c.run(t, c.ControlPlanes[0], "timeout", fmt.Sprint(waitLimit.Seconds()), "sh", "-ec", `old=$(pgrep -x kube-apiserver); kill -KILL "$old"
		until new=$(pgrep -x kube-apiserver) && [ "$new" != "$old" ]; do sleep 0.05; done
		kill -STOP "$new"; sleep 120; kill -CONT "$new"`)
	c.waitReady(t)
	c.requireRescueActions(t, 0)
}

const smallQuota = 64 << 20

// writeUntilFull writes large ConfigMaps until etcd refuses one.
func (c *cluster) writeUntilFull(t *testing.T, write func(*corev1.ConfigMap) error) {
	const size = 900 << 10
	for i := range 2 * smallQuota / size {
		err := write(&corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "large-", Labels: map[string]string{"large": "true"}},
			Data:       map[string]string{"text": fmt.Sprint(i, strings.Repeat("x", size))},
		})
		if err != nil {
			requireWords(t, err.Error(), "database space exceeded")
			return
		}
	}
	t.Fatal("etcd has taken twice its quota")
}

func (c *cluster) churnUntilFull(t *testing.T) {
	c.kubectl(t, "create", "configmap", "churn")
	c.writeUntilFull(t, func(large *corev1.ConfigMap) error {
		large.Name = "churn"
		return c.client.Update(t.Context(), large)
	})
}

func (c *cluster) fillWithChurn(t *testing.T) {
	since := time.Now()
	c.churnUntilFull(t)
	c.awaitRemedy(t, c.ControlPlanes[0], v1alpha1.RemedyFreeSpace, since)
	c.kubectl(t, "create", "configmap", "after-the-alarm")
}

func (c *cluster) fillWithData(t *testing.T) {
	eventually(t, "the rescue pod finds no more room", func() error {
		// Writing leaves unused pages behind, so the rescue pod may find room at first.
		c.writeUntilFull(t, func(large *corev1.ConfigMap) error { return c.client.Create(t.Context(), large) })
		log, err := c.Kubectl(t.Context(), "logs", "--namespace=kube-system", "--tail=1", plan.RescuePodName+"-"+c.ControlPlanes[0])
		if err != nil || !strings.Contains(log, plan.StillFull) {
			return errors.Join(err, errors.New(log))
		}
		return nil
	})
	c.cli(t, "status", 1, "EtcdFull", plan.StillFull, "Deleting still works")
	since := time.Now().Add(-time.Second)
	c.kubectl(t, "delete", "configmaps", "--selector=large", "--wait=false")
	eventually(t, "etcd takes writes again", func() error {
		_, err := c.Kubectl(t.Context(), "create", "configmap", "after-the-deletions")
		return err
	})
	t.Logf("etcd took a write %s after the deletions began", time.Since(since).Round(time.Second))
	c.waitReady(t)
}

// requireSmallRescuePod leaves out the pages of the binary, which the pod shares with the managers and the kernel can drop.
func (c *cluster) requireSmallRescuePod(t *testing.T) {
	p, err := c.process(t, c.ControlPlanes[0], rescueProcess)
	must(t, err)
	status := c.run(t, c.ControlPlanes[0], "grep", "^Rss", "/proc/"+p.PID+"/status")
	t.Log(status)
	var kibibytes int
	_, err = fmt.Sscanf(status, "RssAnon: %d", &kibibytes)
	must(t, err)
	if kibibytes > 30<<10 {
		t.Errorf("the idle rescue pod uses %d KiB, which is more than 30 MiB", kibibytes)
	}
}

func (c *cluster) partitionAfterChange(t *testing.T) {
	c.addFlags(t, etcd, "--snapshot-count=10001")
	c.waitReady(t)
	before := len(c.rescueActions(t))
	time.Sleep(5 * time.Minute)
	routes := func(verb string) {
		for _, node := range c.ControlPlanes {
			for _, other := range c.ControlPlanes {
				if other != node {
					c.run(t, node, "ip", "route", verb, "blackhole", c.addressOf(t, other))
				}
			}
		}
	}
	routes("add")
	// In this time the kubelets kill each API server more than once.
	time.Sleep(5 * time.Minute)
	if _, err := c.Kubectl(t.Context(), "get", "nodes", "--request-timeout=5s"); err == nil {
		t.Error("the API answers, so there is no partition")
	}
	routes("delete")
	c.reconnect(t)
	c.requireWorking(t)
	c.waitReady(t)
	c.requireRescueActions(t, before)
}
