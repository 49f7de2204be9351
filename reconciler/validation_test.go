package reconciler

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/specfile"
)

func repeated(count int, item string) string {
	var items []string
	for i := range count {
		items = append(items, fmt.Sprintf(item, i))
	}
	return strings.Join(items, ", ")
}

// The documents are sent unstructured, because the Go types cannot express most of these mistakes.
func TestTheAPIServerAndTheFileReaderAgree(t *testing.T) {
	long := func(n int) string { return strings.Repeat("x", n) }
	full := fmt.Sprintf("{extraArgs: [%s], removeArgs: [%s], extraEnvs: [%s], removeEnvs: [%s], extraVolumes: [%s], removeVolumes: [%s]}",
		repeated(256, "{name: a%d, value: x}"), repeated(256, "b%d"), repeated(128, "{name: A%d}"), repeated(128, "B%d"),
		repeated(64, "{name: a%d, hostPath: /a, mountPath: /a}"), repeated(64, "b%d"))
	type input struct{ spec, refusedFor string }
	var forbiddenPaths []input
	for _, path := range strings.Fields(`../shadow a/../../shadow .hidden a/ /a a//b a\\nb $(NODE_NAME) manifests manifests/a.yaml tmp/a kubeadm-operator/hold
		admin.conf kubelet.conf/a pki pki/etcd pki/ca.key pki/sa.pub pki/apiserver-etcd-client.crt pki/etcd/peer.key`) {
		forbiddenPaths = append(forbiddenPaths, input{`{apiServer: {files: [{path: "/etc/kubernetes/` + path + `", content: x}]}}`, "files[0].path"})
	}
	for _, c := range append(forbiddenPaths, []input{
		{`{}`, ""},
		{`{apiServer: {extraArgs: [{name: a, value: ""}, {name: a, value: b}], removeArgs: [c]}}`, ""},
		{`{etcd: {local: {resources: {requests: {cpu: 2, memory: 1.5Gi}, limits: {cpu: "2.5"}}}}}`, ""},
		{`{scheduler: {extraEnvs: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1}}}]}}`, ""},
		{`{scheduler: {patches: [{patch: "{}"}]}, rollout: {timeout: 90s, minReadySeconds: 0, balancerTimeout: 0s}}`, ""},
		{fmt.Sprintf(`{apiServer: %[1]s, controllerManager: %[1]s, scheduler: %[1]s, etcd: {local: %[1]s}}`, full), ""},
		{`{scheduler: {extraArgs: [{name: ` + long(128) + `, value: ` + long(32768) + `}]}}`, ""},
		{`{apiServer: {files: [{path: /etc/kubernetes/pki/oidc-ca.crt, content: ""}, {path: /etc/kubernetes/a/b, secretKeyRef: {name: a.b, key: _c}}]}}`, ""},
		{`{scheduler: {files: [{path: /etc/kubernetes/manifests-old, content: ` + long(256<<10) + `}]}}`, ""},

		{`{scheduler: {files: [{path: /etc/kubernetes/a}]}}`, "exactly one"},
		{`{scheduler: {files: [{path: /etc/kubernetes/a, content: a, configMapKeyRef: {name: a, key: a}}]}}`, "exactly one"},
		{`{scheduler: {files: [{path: /etc/kubernetes/a, content: a}, {path: /etc/kubernetes/a, content: b}]}}`, "Duplicate"},
		{`{scheduler: {files: [{path: /etc/kubernetes/a, content: ` + long(256<<10+1) + `}]}}`, "files[0].content"},
		{`{scheduler: {files: [` + repeated(33, "{path: /etc/kubernetes/a%d, content: x}") + `]}}`, "32"},
		{`{scheduler: {files: [{path: /etc/kubernetes/a, secretKeyRef: {namespace: kube-system, name: a, key: a}}]}}`, "namespace"},
		{`{scheduler: {files: [{path: /etc/kubernetes/a, secretKeyRef: {name: kube-system/a, key: a}}]}}`, "secretKeyRef.name"},
		{`{apiServer: {certSANs: ["*.a.example", "::1", $(NODE_NAME).example]}, certificates: {autoRenew: true, renewBefore: 1h}}`, ""},
		{`{apiServer: {certSANs: ["https://a.example"]}}`, "certSANs[0]"},
		{`{etcd: {local: {peerCertSANs: [` + repeated(257, "a%d") + `]}}}`, "256"},
		{`{scheduler: {certSANs: [a]}}`, "certSANs"},
		{`{certificates: {renewBefore: 1s}}`, "at least 1m"},
		{`{scheduler: {extraArg: []}}`, "extraArg"},
		{`{scheduler: {extraArgs: [{name: --v, value: "2"}]}}`, "extraArgs[0].name"},
		{`{scheduler: {extraArgs: [{name: v=2, value: ""}]}}`, "extraArgs[0].name"},
		{`{scheduler: {extraArgs: [{name: v, value: 2}]}}`, "extraArgs[0].value"},
		{`{scheduler: {extraArgs: [{name: ` + long(129) + `, value: x}]}}`, "extraArgs[0].name"},
		{`{scheduler: {extraArgs: [{name: v, value: ` + long(32769) + `}]}}`, "extraArgs[0].value"},
		{`{scheduler: {extraArgs: [` + repeated(257, "{name: a%d, value: x}") + `]}}`, "256"},
		{`{scheduler: {extraArgs: [{name: v, value: "2"}], removeArgs: [v]}}`, "both extraArgs and removeArgs"},
		{`{apiServer: {extraEnvs: [{name: A}], removeEnvs: [A]}}`, "both extraEnvs and removeEnvs"},
		{`{etcd: {local: {extraVolumes: [{name: a, hostPath: /a, mountPath: /a}], removeVolumes: [a]}}}`, "both extraVolumes and removeVolumes"},
		{`{scheduler: {removeArgs: [v, v]}}`, "Duplicate"},
		{`{scheduler: {extraEnvs: [{name: A}, {name: A}]}}`, "Duplicate"},
		{`{scheduler: {extraEnvs: [` + repeated(129, "{name: A%d}") + `]}}`, "128"},
		{`{scheduler: {extraEnvs: [{name: A, valueFrom: {}}]}}`, "exactly one"},
		{`{scheduler: {extraEnvs: [{name: A, valueFrom: {secretKeyRef: {name: a, key: b}}}]}}`, "secretKeyRef"},
		{`{scheduler: {extraEnvs: [{name: A, value: b, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]}}`, "exclude each other"},
		{`{scheduler: {extraVolumes: [{name: a, hostPath: relative, mountPath: /a}]}}`, "hostPath"},
		{`{scheduler: {extraVolumes: [{name: A_, hostPath: /a, mountPath: /a}]}}`, "extraVolumes[0].name"},
		{`{scheduler: {extraVolumes: [{name: a, hostPath: /a, mountPath: /a, pathType: Folder}]}}`, "pathType"},
		{`{scheduler: {resources: {requests: {memory: 1GB}}}}`, "memory"},
		{`{scheduler: {resources: {limits: {cpu: "1e-999999999"}}}}`, "cpu"},
		{`{scheduler: {patches: [{type: yaml, patch: "{}"}]}}`, "patches[0].type"},
		{`{scheduler: {patches: [{patch: ""}]}}`, "patches[0].patch"},
		{`{rollout: {allowUnsafe: [{guard: all, change: a}]}}`, "allowUnsafe[0].guard"},
		{`{rollout: {allowUnsafe: [{guard: subnets}]}}`, "allowUnsafe[0]"},
		{`{rollout: {windows: [{days: [Sat, Sun], start: "22:00", duration: 1h30m, timeZone: America/Port-au-Prince}, {start: "9:05", duration: 168h}]}}`, ""},
		{`{rollout: {windows: [{days: [Saturday], start: "22:00", duration: 1h}]}}`, "windows[0].days[0]"},
		{`{rollout: {windows: [{days: [Sat, Sat], start: "22:00", duration: 1h}]}}`, "Duplicate"},
		{`{rollout: {windows: [{start: "24:00", duration: 1h}]}}`, "from 00:00 to 23:59"},
		{`{rollout: {windows: [{start: 10pm, duration: 1h}]}}`, "from 00:00 to 23:59"},
		{`{rollout: {windows: [{duration: 1h}]}}`, "windows[0].start"},
		{`{rollout: {windows: [{start: "22:00"}]}}`, "windows[0].duration"},
		{`{rollout: {windows: [{start: "22:00", duration: 2h2}]}}`, "must be a duration"},
		{`{rollout: {windows: [{start: "22:00", duration: 169h}]}}`, "from 1m to 168h"},
		{`{rollout: {windows: [{start: "22:00", duration: 1h, timeZone: Europe/Berln}]}}`, "such as Europe/Berlin"},
		{`{rollout: {windows: [{start: "22:00", duration: 1h, timeZone: Local}]}}`, "such as Europe/Berlin"},
		{`{rollout: {windows: [{start: "22:00", duration: 1h, timeZone: "+02:00"}]}}`, "such as Europe/Berlin"},
		{`{rollout: {windows: [` + repeated(65, `{start: "22:00", duration: 1h%ds}`) + `]}}`, "64"},
		{`{etcd: {backup: {schedule: "0 */6 * * *", timeZone: Europe/Berlin, keep: 200}}, rollout: {acceptRestore: a}}`, ""},
		{`{etcd: {backup: {keep: five}}}`, "keep"},
		{`{etcd: {backup: {retention: 5}}}`, "retention"},
		{`{etcd: {local: {backup: {}}}}`, "backup"},
		{`{rollout: {maxUnavailableWorkers: 10%}, pools: [{name: gpu, nodeSelector: {matchLabels: {a: b}}, kubelet: {config: {maxPods: 1}}}]}`, ""},
		{`{rollout: {maxUnavailableWorkers: 3}}`, ""},
		{`{rollout: {maxUnavailableWorkers: 0}}`, "from 1% to 100%"},
		{`{rollout: {maxUnavailableWorkers: 0%}}`, "from 1% to 100%"},
		{`{rollout: {maxUnavailableWorkers: 101%}}`, "from 1% to 100%"},
		{`{rollout: {maxUnavailableWorkers: "3"}}`, "without quotes"},
		{`{rollout: {maxUnavailableWorkers: 3000000000}}`, "maxUnavailableWorkers"},
		{`{rollout: {maxUnavailableWorkers: 0.5}}`, "maxUnavailableWorkers"},
		{`{pools: [{name: gpu}]}`, "nodeSelector"},
		{`{pools: [{name: gpu, nodeSelector: {matchLabels: {}}}]}`, "a pool needs"},
		{`{pools: [{name: GPU, nodeSelector: {matchLabels: {a: b}}}]}`, "pools[0].name"},
		{`{pools: [{name: a, nodeSelector: {matchLabels: {a: b}}}, {name: a, nodeSelector: {matchLabels: {a: c}}}]}`, "Duplicate"},
		{`{pools: [{name: a, nodeSelector: {matchLabels: {a: b}}, proxy: {mode: StaticPod}}]}`, "applies to the whole cluster"},
		{`{rollout: {mode: Manual}}`, "mode"},
		{`{rollout: {driftPolicy: Ignore}}`, "driftPolicy"},
		{`{rollout: {timeout: 1s}}`, "timeout"},
		{`{rollout: {timeout: soon}}`, "timeout"},
		{`{rollout: {minReadySeconds: -1}}`, "minReadySeconds"},
	}...) {
		text := []byte("{apiVersion: kubeadm-operator.dev/v1alpha1, kind: ClusterConfiguration, metadata: {name: cluster}, spec: " + c.spec + "}")
		text, err := yaml.YAMLToJSON(text)
		must(t, err)
		object := &unstructured.Unstructured{}
		must(t, object.UnmarshalJSON(text))
		_, byFile := specfile.Parse("config", text)
		for who, err := range map[string]error{"API server": admin.Create(t.Context(), object, client.DryRunAll), "file reader": byFile} {
			if (err == nil) != (c.refusedFor == "") || err != nil && !strings.Contains(err.Error(), c.refusedFor) {
				t.Errorf("%.120s: want a refusal that contains %q (or none if that is empty), but the %s returned %.300v", c.spec,
					c.refusedFor, who, err)
			}
		}
	}
}

func TestDefaultsAreFilledInAndTheNameMustBeCluster(t *testing.T) {
	config := &v1alpha1.ClusterConfiguration{}
	config.Name = v1alpha1.ClusterName
	must(t, admin.Create(t.Context(), config, client.DryRunAll))
	var want v1alpha1.Rollout
	want.Default()
	requireEqual(t, "the API server's defaults", want, config.Spec.Rollout)

	other := &v1alpha1.ClusterConfiguration{}
	other.Name = "other"
	if err := admin.Create(t.Context(), other, client.DryRunAll); err == nil || !strings.Contains(err.Error(), "the only name allowed is cluster") {
		t.Errorf("want a ClusterConfiguration with another name to be refused, got %v", err)
	}
}

func TestTheExamplesAreValid(t *testing.T) {
	names, err := filepath.Glob("../deploy/examples/*.yaml")
	must(t, err)
	requireEqual(t, "examples", 12, len(names))
	for _, name := range names {
		text, err := os.ReadFile(name)
		must(t, err)
		file, err := specfile.Parse(name, text)
		must(t, err)
		must(t, admin.Create(t.Context(), file.Cluster, client.DryRunAll))
		for _, source := range file.Sources.ConfigMaps {
			must(t, admin.Create(t.Context(), source, client.DryRunAll))
		}
	}
}
