package specfile

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

const (
	cluster = "apiVersion: kubeadm-operator.dev/v1alpha1\nkind: ClusterConfiguration\n"
	node    = "apiVersion: kubeadm-operator.dev/v1alpha1\nkind: NodeConfiguration\n"
)

func TestParseReadsBothKindsAndFillsDefaults(t *testing.T) {
	f, err := Parse("spec.yaml", []byte(cluster+"spec: {}\n---\n"+node+`spec: {etcd: {local: {extraArgs: [{name: a, value: ""}], resources: {limits: {cpu: 2}}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	if f.Cluster.Spec.Rollout.Mode != v1alpha1.ModeAuto || len(f.Nodes) != 1 {
		t.Fatalf("got %+v", f)
	}
	got := f.Nodes[0].Spec.Etcd.Local
	if diff := cmp.Diff([]v1alpha1.Arg{{Name: "a"}}, got.ExtraArgs); diff != "" || got.Resources.Limits["cpu"] != "2" {
		t.Errorf("got %+v", got)
	}
}

func TestParseNamesLineAndField(t *testing.T) {
	block := func(line string) string { return node + "spec:\n  scheduler:\n    " + line }
	for text, want := range map[string]string{
		"# nothing":                          "the file has no ClusterConfiguration",
		"kind: NodeConfiguration":            "apiVersion must be kubeadm-operator.dev/v1alpha1",
		strings.Replace(node, "Node", "", 1): "line 2: kind must be",
		cluster + "---\n" + cluster:          "line 4: this is a second ClusterConfiguration",
		node + "---\n" + node:                "line 4: this is a second NodeConfiguration",
		cluster + "metadata: {name: other}":  "line 3: metadata.name",

		cluster + "spec: {etcd: {backup: {schedule: daily}}}":     "line 3: spec.etcd.backup.schedule",
		cluster + "spec: {etcd: {backup: {s3: {bucket: b}}}}":     "line 3: spec.etcd.backup.recipients",
		cluster + "spec: {apiserver: {}}":                         "line 3: spec.apiserver: unknown field",
		cluster + "spec: {rollout: {mode: dryrun}}":               "line 3: spec.rollout.mode: Unsupported value",
		cluster + "spec: {rollout: {timeout: 1s}}":                "line 3: spec.rollout.timeout",
		cluster + "spec: {etcd: {local: {extraArgs: [name: a]}}}": "line 3: spec.etcd.local.extraArgs[0].value: Required",

		block("extraArgs: [{name: v, vaule: a}]"):                                     "line 5: spec.scheduler.extraArgs[0].vaule: unknown field",
		block("extraArgs: [{name: v, value: 2}]"):                                     "line 5: spec.scheduler.extraArgs[0].value: must be a string",
		block("extraArgs: [{name: v, value: null}]"):                                  "line 5: spec.scheduler.extraArgs[0].value: Required",
		block("extraArgs: [{name: --v, value: a}]"):                                   "without leading dashes",
		block("extraArgs: {v: a}"):                                                    "line 5: spec.scheduler.extraArgs: must be a list",
		block("removeArgs: [a_b]\n    extraArgs: [{name: a-b, value: a}]"):            "line 5: spec.scheduler.removeArgs[0]",
		block("extraEnvs: [{name: A}, {name: A}]"):                                    "extraEnvs[1].name: Duplicate",
		block("extraVolumes: [{name: a, hostPath: a, mountPath: /a}]"):                "must be an absolute path",
		block(`resources: {limits: {cpu: "1e-999999999"}}`):                           "line 5: spec.scheduler.resources.limits.cpu",
		block("extraEnvs: [{name: A, valueFrom: {secretKeyRef: {name: a, key: b}}}]"): "secretKeyRef: unknown field",
	} {
		if _, err := Parse("spec.yaml", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), "read spec.yaml: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
