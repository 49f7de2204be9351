package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"

	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
)

func (h testHost) read(name string) string { return readFile(h.t, filepath.Join(h.root, name)) }

// requireExtended requires that a CA is valid for years, and that the kubeconfigs trust exactly that certificate.
func (h testHost) requireExtended(ca string, kubeconfigs ...string) {
	h.t.Helper()
	text := h.read("etc/kubernetes/pki/" + ca + ".crt")
	if found, err := cert.ParseCertsPEM([]byte(text)); err != nil || len(found) != 1 || time.Until(found[0].NotAfter) < 80_000*time.Hour {
		h.t.Errorf("%s was not extended: %v", ca, err)
	}
	for _, name := range kubeconfigs {
		trusted, _, err := pki.Trusted([]byte(h.read("etc/kubernetes/" + name + ".conf")))
		if err != nil || string(trusted) != text {
			h.t.Errorf("%s.conf does not trust the extended CA: %v", name, err)
		}
	}
}

func TestExpiredCAsAreExtendedOnANodeAndThenOnAWorker(t *testing.T) {
	h := newCertifiedHost(t, "caCertificateValidityPeriod: 2s\ncertificateValidityPeriod: 1ns")
	key, expired := h.read("etc/kubernetes/pki/ca.key"), h.read("etc/kubernetes/pki/ca.crt")
	worker := newHost(t, nil)
	worker.write("etc/kubernetes/pki/ca.crt", expired)
	worker.write("etc/kubernetes/kubelet.conf", h.read("etc/kubernetes/kubelet.conf"))
	time.Sleep(2 * time.Second)

	h.node("", "extend-ca", "--token=abcdef.0123456789abcdef").want(cli.ExitDiffers, "are for a worker")
	h.node("", "extend-ca").want(0, "extended the cluster CA until", "renewed the node's other certificates",
		"the kubelet's client certificate was not renewed")
	h.requireExtended("ca", "admin", "super-admin", "controller-manager", "scheduler", "kubelet")
	h.requireExtended("front-proxy-ca")
	h.requireExtended("etcd/ca")
	if shown := h.node("", "inspect").want(0); h.read("etc/kubernetes/pki/ca.key") != key || strings.Count(shown, "EXPIRED") != 1 {
		t.Errorf("the key has changed, or more than the certificate inside kubelet.conf has still expired:\n%s", shown)
	}

	const token = "--token=abcdef.0123456789abcdef"
	extended := h.read("etc/kubernetes/pki/ca.crt")
	worker.node("", "extend-ca").want(cli.ExitDiffers, "--ca-file")
	worker.node(extended, "extend-ca", "--ca-file=-").want(cli.ExitDiffers, "needs a bootstrap token")
	worker.node(expired, "extend-ca", "--ca-file=-", token).want(cli.ExitDiffers, "has expired too")
	worker.node(h.read("etc/kubernetes/pki/etcd/ca.crt"), "extend-ca", "--ca-file=-", token).want(cli.ExitDiffers, "not the CA of this node's cluster")
	worker.node("hello", "extend-ca", "--ca-file=-", token).want(cli.ExitError, "no certificate")
	worker.node(strings.ReplaceAll(extended, "\n", "\r\n"), "extend-ca", "--ca-file=-", token).want(0, "extended the cluster CA")
	worker.requireExtended("ca", "kubelet", "bootstrap-kubelet")
}

func TestAnExternalCAIsNotExtended(t *testing.T) {
	h := newCertifiedHost(t, "")
	before := h.read("etc/kubernetes/pki/ca.crt")
	if err := os.Remove(filepath.Join(h.root, "etc/kubernetes/pki/etcd/ca.key")); err != nil {
		t.Fatal(err)
	}
	h.node("", "extend-ca").want(cli.ExitDiffers, "the etcd CA is an external one")
	if h.read("etc/kubernetes/pki/ca.crt") != before {
		t.Error("the cluster CA was written, although the command was refused")
	}
}
