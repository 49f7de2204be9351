//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/lab"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

const (
	older, newer = "1.33.4", lab.DefaultVersion
	// The lab's pause does not exit on -v, as kubeadm's test Job expects.
	ignorePreflightErrors = "--ignore-preflight-errors=ImagePull,SystemVerification,CreateJob"
)

// upgradable returns a cluster with a running CoreDNS.
func upgradable(t *testing.T, options lab.Options) *cluster {
	c := installed(t, options, "an upgrade takes several node images, and minutes of restarts")
	c.runCoreDNS(t, options.Version)
	return c
}

func (c *cluster) runCoreDNS(t testing.TB, version string) {
	must(t, c.LoadCoreDNS(t.Context(), version))
	c.kubectl(t, "delete", "pods", "--namespace=kube-system", "--selector=k8s-app=kube-dns") // The old pods are in ImagePullBackOff.
	c.kubectl(t, "rollout", "status", "deployment/coredns", "--namespace=kube-system", "--timeout=5m")
}

func (c *cluster) stage(t testing.TB, version string) {
	must(t, errors.Join(c.Stage(t.Context(), version), c.LoadCoreDNS(t.Context(), version), c.LoadKubelet(t.Context(), version)))
}

// swapKubelets lets the operator replace the kubelet's binary. It sets no path, so the operator has to find the lab's kubelet in
// /usr/local/bin.
func (c *cluster) swapKubelets(t *testing.T) {
	c.set(t, "", "kubelet: {allowRestart: true, upgrade: {method: Image, image: "+lab.KubeletImage+"}}")
}

// requireVersion checks the version that each Node reports, and the version of each running binary.
func (c *cluster) requireVersion(t *testing.T, version string) {
	t.Helper()
	var nodes corev1.NodeList
	must(t, c.client.List(t.Context(), &nodes))
	for _, node := range nodes.Items {
		if node.Status.NodeInfo.KubeletVersion != "v"+version || node.Spec.Unschedulable {
			t.Errorf("%s has kubelet %s, and is cordoned: %t", node.Name, node.Status.NodeInfo.KubeletVersion, node.Spec.Unschedulable)
		}
		programs := []string{proxyProcess}
		if _, isControlPlane := node.Labels["node-role.kubernetes.io/control-plane"]; isControlPlane {
			programs = append(programs, string(apiServer), string(controllerManager), string(scheduler))
		}
		for _, program := range programs {
			var p process
			eventually(t, program+" runs on "+node.Name, func() (err error) {
				p, err = c.process(t, node.Name, program)
				return err
			})
			requireWords(t, c.run(t, node.Name, "/proc/"+p.PID+"/exe", "--version"), "v"+version)
		}
	}
}

func TestUpgrade(t *testing.T) {
	var ours kubeadmState
	t.Run("three control-plane nodes and a worker", func(t *testing.T) {
		c := upgradable(t, lab.Options{Version: older, ControlPlanes: 3, Workers: 1})
		c.stage(t, newer)
		c.step(t, "the cluster gets custom settings", c.customize)
		calls, reads := c.watchService(t, 3), c.watchAPI(t, 3)
		c.step(t, "the cluster is upgraded with one edit, and keeps its settings", c.upgradeWholeCluster)
		reads()
		calls()
		ours = c.kubeadmState(t)
		c.step(t, "kubeadm works afterwards", func(t *testing.T) {
			requireWords(t, c.run(t, c.ControlPlanes[1], "kubeadm", "upgrade", "plan", "v"+newer, ignorePreflightErrors), "Cluster version: "+newer)
			c.rejoin(t, c.Workers[0])
		})
	})
	if ours.pods == nil {
		t.SkipNow()
	}
	// kubeadm writes each node's manifests independently, so one node is enough for the comparison.
	t.Run("the result matches a cluster that kubeadm upgrades", func(t *testing.T) {
		c := upgradable(t, lab.Options{Version: older})
		c.stage(t, newer)
		c.addSettings(t)
		c.cli(t, "uninstall", 0)
		c.calm(t)
		requireWords(t, c.run(t, c.ControlPlanes[0], "kubeadm", "upgrade", "apply", "v"+newer, "--yes", ignorePreflightErrors), "SUCCESS")
		ours.requireLike(t, c.kubeadmState(t))
	})
}

func (c *cluster) addSettings(t *testing.T) {
	c.addExamples(t, example(t, "audit-log.yaml"))
	c.addFlags(t, scheduler, "--v=2")
	c.waitReady(t)
	eventually(t, "the settings are written to kubeadm-config", func() error {
		_, err := c.Exec(t.Context(), c.ControlPlanes[0], nil, "sh", "-c", "kubectl --kubeconfig=/etc/kubernetes/admin.conf get cm -n kube-system kubeadm-config -o yaml | grep -q audit-log-path")
		return err
	})
}

func (c *cluster) customize(t *testing.T) {
	c.editNode(t, c.ControlPlanes[1], func(spec *v1alpha1.NodeConfigurationSpec) { spec.ControllerManager.ExtraArgs = args("--v=3") })
	c.addSettings(t)
	c.swapKubelets(t)
	c.kubectl(t, "set", "resources", "deployment/coredns", "--namespace=kube-system", "--limits=memory=300Mi")
	c.kubectl(t, "rollout", "status", "deployment/coredns", "--namespace=kube-system", "--timeout=5m")
}

func (c *cluster) upgradeWholeCluster(t *testing.T) {
	c.cli(t, "upgrade plan v"+newer, 0, "etcd:3.6.5-0", "restarts on "+strings.Join(c.ControlPlanes, ", "))
	before := c.snapshot(t)
	c.set(t, "", "kubernetesVersion: v"+newer)
	name := "upgrade-v" + strings.ReplaceAll(newer, ".", "-")
	c.waitFor(t, v1alpha1.ReasonUpgrading)
	c.awaitPhase(t, name, v1alpha1.PhaseAwaitingApproval)
	c.requireUnchanged(t, before)
	c.cli(t, "upgrade apply v"+newer+" --timeout=45m", 0, "every command has succeeded")
	c.waitReady(t)

	c.requireVersion(t, newer)
	for _, node := range c.ControlPlanes {
		must(t, c.runsWith(t, node, scheduler, "--v=2"))
		c.requireAudited(t, node)
	}
	must(t, c.runsWith(t, c.ControlPlanes[1], controllerManager, "--v=3"))
	requireWords(t, c.kubectl(t, "get", "deployment/coredns", "--namespace=kube-system", "--output=jsonpath={.spec.template.spec.containers[0]}"), "300Mi", "coredns:v1.12.1")
}

// kubeadmState is the configuration that kubeadm maintains. The first node's address and the endpoint's name are replaced by fixed
// values, so that two clusters can be compared.
type kubeadmState struct {
	pods map[v1alpha1.Component]*corev1.Pod
	// texts are the ConfigMaps' entries, and the kubelet's files.
	texts map[string]string
}

func (c *cluster) kubeadmState(t *testing.T) kubeadmState {
	node := c.ControlPlanes[0]
	neutral := strings.NewReplacer(c.kubectl(t, "get", "node", node, "--output=jsonpath={.status.addresses[0].address}"), "192.0.2.1", "e2e-external-load-balancer", node)
	k := kubeadmState{pods: map[v1alpha1.Component]*corev1.Pod{}, texts: map[string]string{}}
	for _, component := range v1alpha1.Components() {
		k.pods[component] = &corev1.Pod{}
		must(t, yaml.UnmarshalStrict([]byte(neutral.Replace(c.run(t, node, "cat", manifestPath(component)))), k.pods[component]))
	}
	for _, name := range []string{"kubeadm-config", "kubelet-config", "kube-proxy", "coredns"} {
		stored := &corev1.ConfigMap{}
		must(t, yaml.Unmarshal([]byte(c.kubectl(t, "get", "configmap", name, "--namespace=kube-system", "--output=yaml")), stored))
		for key, text := range stored.Data {
			k.texts[name+"/"+key] = neutral.Replace(text)
		}
	}
	for _, file := range []string{kubelet.ConfigFile, kubelet.InstanceFile, kubelet.FlagsFile} {
		k.texts[file] = neutral.Replace(c.run(t, node, "cat", file))
	}
	k.texts["annotation"] = c.kubectl(t, "get", "node", node, `--output=jsonpath={.metadata.annotations.kubeadm\.alpha\.kubernetes\.io/cri-socket}`)
	return k
}

func (k kubeadmState) requireLike(t *testing.T, theirs kubeadmState) {
	for component, pod := range theirs.pods {
		drift, err := staticpod.Diff(k.pods[component], pod, component)
		must(t, err)
		for _, d := range drift {
			if !strings.HasPrefix(d.Field, "--initial-cluster") {
				t.Errorf("%s, from ours to kubeadm's: %s", component, d)
			}
		}
	}
	normalize := func(texts map[string]string) map[string]string {
		all := map[string]string{}
		for name, text := range texts {
			all[name] = text
			if !strings.HasPrefix(name, "coredns/") {
				data, err := yaml.YAMLToJSON([]byte(text))
				must(t, err)
				all[name] = string(data)
			}
			if f, err := kubelet.Parse([]byte(text)); err == nil { // Each release writes out different zero values.
				data, err := yaml.Marshal(f.Config)
				must(t, err)
				all[name] = string(data)
			}
		}
		return all
	}
	if diff := cmp.Diff(normalize(theirs.texts), normalize(k.texts)); diff != "" {
		t.Errorf("(-kubeadm +ours):\n%s", diff)
	}
}

const workload = `
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 8080}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {selector: {matchLabels: {app: web}}, maxUnavailable: 1}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data: {Corefile: ".:5353 {\nhealth :8080\n}"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      tolerations: [{key: node-role.kubernetes.io/control-plane}]
      volumes: [{name: config, configMap: {name: web}}]
      containers:
      - name: web
        image: %s
        args: [-conf, /config/Corefile]
        volumeMounts: [{name: config, mountPath: /config}]
        readinessProbe: {httpGet: {port: 8080, path: /health}, periodSeconds: 2}
        lifecycle: {preStop: {sleep: {seconds: 5}}}
`

// watchService deploys a workload, and calls it by name from the worker twice a second. Each call gets the given number of tries.
// The returned function stops the calls, and requires that none has failed.
func (c *cluster) watchService(t *testing.T, tries int) (require func()) {
	dns := "--output=jsonpath={.spec.template.spec.containers[0].image}"
	c.applyText(t, fmt.Sprintf(workload, c.kubectl(t, "get", "deployment/coredns", "--namespace=kube-system", dns)))
	// kubeadm's CoreDNS has no PodDisruptionBudget, so a drain could evict both of its pods at once.
	c.kubectl(t, "create", "poddisruptionbudget", "coredns", "--namespace=kube-system", "--selector=k8s-app=kube-dns", "--max-unavailable=1")
	c.kubectl(t, "rollout", "status", "deployment/web", "--timeout=5m")
	worker, server := c.Workers[0], c.kubectl(t, "get", "service/kube-dns", "--namespace=kube-system", "--output=jsonpath={.spec.clusterIP}")
	c.putProgram(t, worker, "./lab/caller", "/opt/caller")
	const address = "http://web.default.svc.cluster.local.:8080/health"
	eventually(t, "the Service answers", func() error {
		out, err := c.Exec(t.Context(), worker, nil, "/opt/caller", server, address, "1s", "1")
		if err == nil && strings.Contains(out, "failed") {
			err = errors.New(out)
		}
		return err
	})
	c.run(t, worker, "systemd-run", "--unit=caller", "--property=StandardOutput=file:/opt/calls", "/opt/caller", server, address, "1h", strconv.Itoa(tries))
	t.Cleanup(func() { _, _ = c.Exec(context.WithoutCancel(t.Context()), worker, nil, "systemctl", "stop", "caller") })
	return func() {
		t.Helper()
		c.run(t, worker, "systemctl", "stop", "caller")
		calls := c.run(t, worker, "cat", "/opt/calls")
		t.Logf("%d of %d calls failed", strings.Count(calls, "failed"), strings.Count(calls, "\n"))
		if strings.Contains(calls, "failed") || calls == "" {
			t.Error(strings.ReplaceAll(calls, "ok\n", ""))
		}
	}
}

// awaitGroup waits until the group of an upgrade with that name, such as etcd, has succeeded. The upgrade must have only one hop.
func (c *cluster) awaitGroup(t testing.TB, name string) {
	t.Helper()
	succeeded := regexp.MustCompile(`\.` + name + `-1-\d+ .*Succeeded`)
	eventuallyWithin(t, 2*waitLimit, "the group "+name+" has succeeded", func() error {
		out, err := c.Kubectl(t.Context(), "get", "runtimetaskgroups", "--no-headers")
		if err == nil && !succeeded.MatchString(out) {
			err = errors.New(out)
		}
		return err
	})
}
