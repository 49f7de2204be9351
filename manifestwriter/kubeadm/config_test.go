package kubeadm

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

func configOf(version, lines string) string {
	return "apiVersion: kubeadm.k8s.io/" + version + "\nkind: ClusterConfiguration\n" + lines
}

func inConfigMap(text string) string {
	return "apiVersion: v1\nkind: ConfigMap\ndata:\n  ClusterConfiguration: |\n    " + strings.ReplaceAll(text, "\n", "\n    ")
}

func TestParseConfigReadsEachForm(t *testing.T) {
	const shared = "kubernetesVersion: v1.33.1\nnetworking: {podSubnet: 10.1.0.0/16}\nfuture: 1\n"
	list := configOf("v1beta4", shared+`scheduler: {extraArgs: [{name: a, value: ""}, {name: v, value: "2"}]}`)
	want := &Config{
		KubernetesVersion: "v1.33.1", CertificateValidity: 8760 * time.Hour,
		Facts: ClusterFacts{
			ClusterName: "kubernetes", CertificatesDir: "/etc/kubernetes/pki", DNSDomain: "cluster.local",
			ServiceSubnet: "10.96.0.0/12", PodSubnet: "10.1.0.0/16", EtcdDataDir: "/var/lib/etcd",
		},
		Settings: v1alpha1.ControlPlane{Scheduler: v1alpha1.Settings{ExtraArgs: []v1alpha1.Arg{{Name: "a"}, {Name: "v", Value: "2"}}}},
	}
	for name, text := range map[string]string{
		"v1beta4":                    list,
		"v1beta3 knows no extraEnvs": configOf("v1beta3", shared+`scheduler: {extraArgs: {v: "2", a: ""}, extraEnvs: [{name: A}]}`),
		"among other documents":      "# top\n---\nkind: InitConfiguration\n---\n" + list + "\n---\n",
		"ConfigMap":                  inConfigMap(list),
		"saved on Windows":           "\ufeff" + strings.ReplaceAll(list, "\n", "\r\n"),
	} {
		got, err := ParseConfig("c.yaml", []byte(text))
		want.Legacy = strings.Contains(text, "v1beta3")
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestParseConfigRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"":                              "no kubeadm ClusterConfiguration document; found nothing",
		"kind: A\n---\nkind: B\n":       "no kubeadm ClusterConfiguration document; found A, B",
		configOf("v1beta2", ""):         "line 1: kubeadm.k8s.io/v1beta2 is not supported",
		configOf("v1beta4", "a: 'b' c"): "line 3: not valid YAML",
		inConfigMap(configOf("v1beta4", "scheduler: {extraArgs: {v: a}}")): "line 7: scheduler.extraArgs: must be a list",
	} {
		if _, err := ParseConfig("c.yaml", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), "read c.yaml: "+want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestCheckFields(t *testing.T) {
	for text, want := range map[string]string{
		configOf("v1beta4", "apiServer: {extraArg: []}"):                           "line 3: apiServer.extraArg: unknown field",
		configOf("v1beta4", "scheduler: {extraArgs: [{name: v, valu: a}]}"):        "scheduler.extraArgs[0].valu: unknown field",
		configOf("v1beta4", "scheduler: {certSANs: [a]}"):                          "scheduler.certSANs: unknown field",
		configOf("v1beta4", "etcd: {local: {extraVolumes: []}}"):                   "etcd.local.extraVolumes: unknown field",
		configOf("v1beta4", "apiServer: {extraVolumes: [{readonly: true}]}"):       "apiServer.extraVolumes[0].readonly: unknown field",
		configOf("v1beta3", "apiServer: {extraEnvs: []}"):                          "apiServer.extraEnvs: unknown field",
		inConfigMap(configOf("v1beta4", "apiserver: {}")):                          "line 7: apiserver: unknown field",
		configOf("v1beta3", "apiServer: {timeoutForControlPlane: 4m}\ndns: {}"):    "",
		configOf("v1beta4", "proxy: {}\nfeatureGates: {A: true}\nscheduler: null"): "",
	} {
		err := CheckFields("c.yaml", []byte(text))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
