package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/internal/programs"
)

func newCertifiedHost(t *testing.T, fields string) testHost {
	h := newHost(t, plainManifests(t))
	if err := programs.KubeadmPKI(h.root, "cp-1", fields); err != nil {
		t.Fatal(err)
	}
	return h
}

func TestRenewRenewsWhatHasExpired(t *testing.T) {
	h := newCertifiedHost(t, "certificateValidityPeriod: 1ns")
	expired := func() int { return strings.Count(h.node("", "inspect").want(0), "EXPIRED") }
	h.node("", "renew", "--dry-run").want(0, "would renew 11 certificates")
	h.wantManifests(plainManifests(t))
	if expired() != 12 {
		t.Fatalf("%d have expired", expired())
	}
	h.node("apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\ncertificateValidityPeriod: soon", "renew", "--kubeadm-config=-").want(cli.ExitError, "standard input", "certificateValidityPeriod: must be a duration")
	h.node("apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\ncertificateValidityPeriod: 241h", "renew", "--no-wait", "--kubeadm-config=-").want(0, "renewed 11")
	if h.node("", "inspect").want(0, "in 10d", "EXPIRED  (the kubelet rotates it)"); expired() != 1 {
		t.Errorf("%d have expired", expired())
	}
	for name, text := range h.manifests() {
		if restarts := name == controllerFile || name == schedulerFile; (text != plainManifests(t)[name]) != restarts {
			t.Errorf("%s:\n%s", name, text)
		}
	}
}

func TestADryRunOfRenewTellsOfAHold(t *testing.T) {
	h := newCertifiedHost(t, "")
	h.write("etc/kubernetes/kubeadm-operator/hold", "")
	h.node("", "renew", "--dry-run").want(0, "would renew", "kubeadm-operator/hold exists")
	h.node("", "renew", "--no-wait").want(cli.ExitDiffers, "Held")
}

func TestNamesAreAdoptedDiffedAndApplied(t *testing.T) {
	h := newCertifiedHost(t, "controlPlaneEndpoint: lb.example.org:6443\napiServer: {certSANs: [old.example.org]}\netcd: {local: {peerCertSANs: [192.0.2.99]}}")
	config := h.write("config.yaml", "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\ncontrolPlaneEndpoint: lb.example.org:6443\n")
	adopted := h.node("", "adopt", "--kubeadm-config", config).want(0, "certSANs:\n    - old.example.org\n  ", "peerCertSANs:\n      - 192.0.2.99\n")
	if strings.Contains(adopted, "serverCertSANs") || strings.Contains(adopted, "lb.example.org") {
		t.Errorf("kubeadm's own names were adopted:\n%s", adopted)
	}
	h.diff(adopted, "--kubeadm-config", config).want(0)

	spec := clusterSpec(`apiServer: {certSANs: ["*.example.org", old.example.org, $(NODE_IP)]}`)
	h.diff(spec).want(cli.ExitDiffers, "certSANs: (absent) → *.example.org\n")
	h.diff(clusterSpec(`apiServer: {certSANs: [a..b]}`)).want(cli.ExitError, `"a..b" is neither`)
	key := filepath.Join(h.root, "etc/kubernetes/pki/ca.key")
	text := readFile(t, key)
	if err := os.Remove(key); err != nil {
		t.Fatal(err)
	}
	h.apply(spec).want(cli.ExitDiffers, "ca.key is not on the node")
	writeFile(t, key, text)
	h.apply(spec).want(0, "Applied")
	h.diff(spec).want(0)
	h.wantManifests(plainManifests(t))
}
