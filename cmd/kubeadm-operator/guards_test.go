package main

import (
	"regexp"
	"testing"

	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
)

func TestAGuardRefusesTheWholeConfigUntilThatChangeIsWaived(t *testing.T) {
	plain := plainManifests(t)
	h := newHost(t, plain)
	spec := func(prefix, waiver string) string {
		return clusterSpec(`etcd: {local: {extraArgs: [{name: log-level, value: warn}]}},
  apiServer: {extraArgs: [{name: etcd-prefix, value: ` + prefix + `}]}, rollout: {allowUnsafe: [` + waiver + `]}`)
	}
	h.diff(spec("/a", "")).want(cli.ExitDiffers, "Refused: --etcd-prefix would go from /registry to /a")
	refused := h.apply(spec("/a", ""))
	refused.want(cli.ExitDiffers, "kube-apiserver: Refused")
	h.wantManifests(plain)

	waiver := regexp.MustCompile(`\{guard: dataLocation, change: "\w{8}"\}`).FindString(refused.stderr)
	h.apply(spec("/b", waiver)).want(cli.ExitDiffers, "Refused")
	h.apply(spec("/a", waiver)).want(0, "kube-apiserver: Applied")

	h.node("", "restore", "kube-apiserver", "--no-wait").want(cli.ExitDiffers, "--allow-unsafe=dataLocation")
	h.node("", "restore", "kube-apiserver", "--no-wait", "--allow-unsafe=all").want(cli.ExitError, `"all" is none of`)
	h.node("", "restore", "kube-apiserver", "--no-wait", "--allow-unsafe=dataLocation").want(0)
	if got := h.manifests()[apiServerFile]; got != plain[apiServerFile] {
		t.Errorf("restored:\n%s", got)
	}
}

func TestTheWriterLooksIntoTheAuthorizationConfig(t *testing.T) {
	plain := plainManifests(t)
	h := newHost(t, plain)
	spec := clusterSpec(`apiServer: {extraArgs: [{name: authorization-config, value: /etc/kubernetes/pki/authz.yaml}]}`)
	h.write("etc/kubernetes/pki/authz.yaml", "authorizers: [{type: RBAC}]")
	h.apply(spec).want(cli.ExitDiffers, "would lose Node", "{guard: authorization")
	h.wantManifests(plain)
	h.write("etc/kubernetes/pki/authz.yaml", "authorizers: [{type: Node}, {type: RBAC}]")
	h.apply(spec).want(0)
}

func TestAPatchMayReferToNoAPIObject(t *testing.T) {
	plain := plainManifests(t)
	h := newHost(t, plain)
	for patch, words := range map[string]string{
		"{serviceAccountName: a}":                                                                        "a service account",
		"{imagePullSecrets: [{name: a}]}":                                                                "imagePullSecrets",
		"{volumes: [{name: a, configMap: {name: a}}]}":                                                   "volume a",
		"{volumes: [{name: a, projected: {sources: [{secret: {}}]}}]}":                                   "volume a",
		"{containers: [{name: kube-scheduler, envFrom: [{prefix: a}]}]}":                                 "envFrom",
		"{initContainers: [{name: a, image: a, env: [{name: A, valueFrom: {secretKeyRef: {key: a}}}]}]}": "variable A",
	} {
		h.apply(clusterSpec(`scheduler: {patches: [{patch: "spec: `+patch+`"}]}`)).want(cli.ExitError, words, "no API object")
	}
	h.wantManifests(plain)
}
