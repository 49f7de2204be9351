package staticpod

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	kjson "sigs.k8s.io/json"
)

// podHead is lines 1 to 5 of a manifest, up to its spec.
const podHead = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: p\nspec:\n"

func kubeadmScheduler(t testing.TB) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/kubeadm-scheduler.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func mustParse(t testing.TB, data []byte) *Manifest {
	t.Helper()
	m, err := Parse("pod.yaml", data)
	if err != nil {
		t.Fatalf("%v\n%s", err, data)
	}
	return m
}

// kubeletPod decodes data with the kubelet's libraries and none of our code.
func kubeletPod(t testing.TB, data []byte) *corev1.Pod {
	t.Helper()
	pod := &corev1.Pod{}
	asJSON, err := utilyaml.ToJSON(data)
	if err == nil {
		err = kjson.UnmarshalCaseSensitivePreserveInts(asJSON, pod)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, data)
	}
	return pod
}

func TestParseReadsAsTheKubeletDoes(t *testing.T) {
	const container = "  containers:\n  - name: c\n"
	const asJSON = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p"},"spec":{"containers":[{"name":"c"}]}}`
	for name, text := range map[string]string{
		"key in another case":   podHead + container + "  volumes:\n  - {name: v, hostpath: {path: /a}}\n",
		"unknown field":         podHead + container + "future: [1]\n",
		"YAML 1.1 boolean":      podHead + container + "  hostNetwork: yes\n",
		"duplicate key":         podHead + container + "    name: d\n",
		"alias and merge":       "x: &x {name: c}\n" + podHead + "  containers:\n  - <<: *x\n",
		"broken later document": podHead + container + "---\na: [\n",
		"byte-order mark":       "\ufeff" + podHead + container,
		"JSON":                  asJSON,
		"JSON after a mark":     "\ufeff" + asJSON,
		"JSON that is not YAML": strings.Replace(asJSON, `"c"`, `"\ud83d\ude00"`, 1),
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(kubeletPod(t, []byte(text)), mustParse(t, []byte(text)).Pod()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestParseRefuses(t *testing.T) {
	const container = podHead + "  containers:\n  - name: c\n"
	for _, c := range []struct{ name, text, want string }{
		{"empty", "# nothing\n", "the file, or its first document, is empty"},
		{"empty first document", "---\n---\n" + container, "the file, or its first document, is empty"},
		{"too large", container + strings.Repeat("#\n", 1<<19), "the manifest is larger than 1 MiB"},
		{"not a map", "hunter2\n", "line 1: the document must be a map"},
		{"another kind", "apiVersion: v1\nkind: Service\nspec: 3\n", "line 2: kind: must be Pod"},
		{"another version", "kind: Pod\napiVersion: v2\n", "line 2: apiVersion: must be v1"},
		{"no name", strings.Replace(container, "name: p", "Name: p", 1), "line 3: metadata.name: the Pod has no name"},
		{"no container", podHead + "  containers: []\n", "line 6: spec.containers: the Pod has no container"},
		{"flag that ends in a colon", container + "    command:\n    - x\n    - --token=hunter2:\n",
			"line 10: spec.containers[0].command[1]: must be a string, but is a map: put text that has a colon in quotes"},
		{"number for a string", container + "    env:\n    - name: A\n      value: 4711\n",
			"line 10: spec.containers[0].env[0].value: must be a string: put it in quotes"},
		{"bad quantity", container + "    resources:\n      limits:\n        example.org/gpu: hunter2\n",
			"line 10: spec.containers[0].resources.limits.example.org/gpu: must be a quantity such as 250m or 1Gi"},
		{"value that looks like an alias", container + "    image: *hunter2\n  hostNetwork: true\n",
			"line 8: not valid YAML: an alias has no anchor: put a value that starts with * in quotes"},
		{"value against its tag", container + "    image: !!int hunter2\n  hostNetwork: true\n",
			"line 8: not valid YAML: a value cannot be read: put it in quotes"},
		{"lost indentation", container + " image: x\n  hostNetwork: true\n", "line 8: not valid YAML: did not find expected key"},
		{"braces but not JSON", "{\n kind: Pod\n}\n", "line 2: not valid JSON: invalid character looking for beginning of object key string"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := Parse("pod.yaml", []byte(c.text))
			if want := "pod.yaml: " + c.want; err == nil || err.Error() != want {
				t.Errorf("got  %v\nwant %s", err, want)
			}
		})
	}
}

func TestManifestSharesNoMemory(t *testing.T) {
	data := kubeadmScheduler(t)
	m := mustParse(t, data)
	clear(data)
	m.Pod().Spec.Containers[0].Command[0] = "other"
	first, _ := m.Edit(m.Pod())
	clear(first)
	got, err := m.Edit(kubeletPod(t, kubeadmScheduler(t)))
	if diff := cmp.Diff(string(kubeadmScheduler(t)), string(got)); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
