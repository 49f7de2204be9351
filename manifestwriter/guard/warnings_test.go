package guard_test

import (
	"strings"
	"testing"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/guard"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
)

func TestWarnings(t *testing.T) {
	proxy := func(direct string) string {
		return `extraEnvs: [{name: HTTPS_PROXY, value: "http://user:planted-marker@proxy"}, {name: no_proxy, value: "` + direct + `"}]`
	}
	anonymous := func(block string) string {
		return `{extraArgs: [{name: authentication-config, value: /etc/kubernetes/a/b}], files: [{path: /etc/kubernetes/a/b, content: "` + block + `"}]}`
	}
	const policy = "--audit-policy-file=/etc/kubernetes/pki/policy.yaml"
	for text, want := range map[string]string{
		proxy("localhost, 10.96.0.0/16"):    "subnet 10.244.0.0/16",
		proxy("10.96.0.0/24,10.244.0.0/16"): "subnet 10.96.0.0/16",
		proxy("10.0.0.0/8"):                 "",
		proxy("*"):                          "",
		`extraEnvs: [{name: HTTPS_PROXY}]`:  "",

		anonymous("anonymous: {enabled: true, conditions: [{path: /livez}, {path: /readyz}]}"):                                "kubeadm join",
		anonymous("anonymous: {enabled: true, conditions: [{path: /api/v1/namespaces/kube-public/configmaps/cluster-info}]}"): "",
		anonymous("jwt: []"): "",

		"--enable-bootstrap-token-auth=false":       "`kubeadm join` with a token will fail",
		"removeArgs: [enable-bootstrap-token-auth]": "`kubeadm join` with a token will fail",

		"--audit-log-path=-":                        "nothing is logged",
		policy + " --audit-log-path=-":              "",
		policy + " --audit-log-path=/var/log/a.log": "lost with the container",
	} {
		target, err := effective.Target{Component: api, Settings: settings(t, text), Facts: kubeadm.Facts{
			Cluster: &kubeadm.ClusterFacts{ServiceSubnet: "10.96.0.0/16", PodSubnet: "10.244.0.0/16"},
		}}.Resolve(effective.Sources{})
		if err != nil {
			t.Fatal(err)
		}
		got := guard.Warnings(target, rendered(t, api, target.Settings))
		if all := strings.Join(got, "\n"); len(got) != min(len(want), 1) || !strings.Contains(all, want) || strings.Contains(all, "planted-marker") {
			t.Errorf("%s: %q, want %q", text, got, want)
		}
	}
}

func TestWarningsAboutTheControllerManager(t *testing.T) {
	for text, want := range map[string]string{
		ranges: "",
		"--cluster-cidr=10.244.0.0/16 --allocate-node-cidrs=false": "new nodes get no pod range",
		"removeArgs: [allocate-node-cidrs, cluster-cidr]":          "",
		"--node-monitor-grace-period=10s":                          "several times the kubelets' heartbeat",
		"--node-monitor-grace-period=30s":                          "",
		"--controllers=*,-ttl":                                     "does not name bootstrapsigner",
		"--controllers=*,bootstrap-signer-controller":              "",
	} {
		target := effective.Target{Component: manager, Settings: settings(t, text)}
		got := guard.Warnings(target, rendered(t, manager, target.Settings))
		if len(got) != min(len(want), 1) || !strings.Contains(strings.Join(got, "\n"), want) {
			t.Errorf("%s: %q, want %q", text, got, want)
		}
	}
}
