package pool

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

// twoPools returns the pools a and b, each of which selects the label with its name.
func twoPools(t *testing.T, a, b string) []v1alpha1.Pool {
	const pool = "{name: %[1]s, nodeSelector: {matchExpressions: [{key: %[1]s, operator: Exists}]}, %s}"
	return parse[[]v1alpha1.Pool](t, "["+fmt.Sprintf(pool, "a", a)+","+fmt.Sprintf(pool, "b", b)+"]")
}

var inBoth = map[string]string{"a": "", "b": ""}

func TestPoolsThatDisagree(t *testing.T) {
	for _, test := range []struct{ a, b, kubelet, proxy string }{
		{"kubelet: {config: {maxPods: 1}}", "kubelet: {config: {maxPods: 1, podPidsLimit: 2}}", "", ""},
		{"kubelet: {config: {featureGates: {A: true}}}", "kubelet: {config: {featureGates: {B: false}}}", "", ""},
		{"kubelet: {config: {maxPods: 1}}", "kubelet: {config: {maxPods: 2}}", "kubelet.config.maxPods", ""},
		{"kubelet: {config: {featureGates: {A: true}}}", "kubelet: {config: {featureGates: {A: false}}}", "featureGates.A", ""},
		{"kubelet: {config: {featureGates: {A: true}}}", "kubelet: {config: {featureGates: null}}", "featureGates to null", ""},
		{"kubelet: {config: {clusterDNS: [a]}}", "kubelet: {config: {clusterDNS: [a, b]}}", "clusterDNS", ""},
		{"kubelet: {allowRestart: true}", "kubelet: {allowRestart: false}", "kubelet.allowRestart", ""},
		{"kubelet: {upgrade: {image: a}}", "kubelet: {upgrade: {image: b}}", "kubelet.upgrade.image", ""},
		{"proxy: {config: {oomScoreAdj: 1}}", "proxy: {config: {oomScoreAdj: 2}}", "", "proxy.config.oomScoreAdj"},
	} {
		for _, pools := range [][]v1alpha1.Pool{twoPools(t, test.a, test.b), twoPools(t, test.b, test.a)} {
			set := NewSet(pools)
			layer := set.For(inBoth)
			for i, err := range []error{layer.KubeletError, layer.ProxyError} {
				want := []string{test.kubelet, test.proxy}[i]
				if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "pools a and b")) {
					t.Errorf("%s and %s: want an error about %q, have %v", test.a, test.b, want, err)
				}
			}
			if alone := set.For(map[string]string{"a": ""}); alone.KubeletError != nil || alone.ProxyError != nil {
				t.Errorf("%s and %s: a node in one pool has an error", test.a, test.b)
			}
		}
	}
}

func TestANodeOverridesItsPools(t *testing.T) {
	layer := NewSet(twoPools(t, "kubelet: {allowRestart: true, config: {maxPods: 1, podPidsLimit: 2}}", "kubelet: {upgrade: {image: b}}")).For(inBoth)
	own := parse[v1alpha1.NodeConfigurationSpec](t, "kubelet: {config: {maxPods: 3}}")
	want := parse[v1alpha1.Kubelet](t, "{allowRestart: true, config: {maxPods: 3, podPidsLimit: 2}, upgrade: {image: b}}")
	if diff := cmp.Diff(want, layer.Under(own).Kubelet); diff != "" {
		t.Error(diff)
	}
	origins := "[{kubelet.allowRestart Pool a} {kubelet.config.podPidsLimit Pool a} {kubelet.upgrade.image Pool b} {kubelet.config.maxPods Node }]"
	if have := fmt.Sprint(layer.Origins(own)); have != origins {
		t.Errorf("want %s, have %s", origins, have)
	}
}

func TestASelectorThatIsNotValidStopsEveryNode(t *testing.T) {
	set := NewSet(parse[[]v1alpha1.Pool](t, "[{name: a, nodeSelector: {matchLabels: {pool: 'two words'}}}]"))
	if err := set.For(nil).KubeletError; err == nil || !strings.Contains(err.Error(), "the nodeSelector of the pool a") {
		t.Errorf("have %v", err)
	}
}
