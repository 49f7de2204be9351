package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	certutil "k8s.io/client-go/util/cert"

	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
)

const examples = "../../deploy/examples/"

func TestEachExampleAppliesToKubeadmsManifests(t *testing.T) {
	key, err := exec.CommandContext(t.Context(), examples+"encryption-key.sh").Output()
	if err != nil {
		t.Fatal(err)
	}
	names, _ := filepath.Glob(examples + "*.yaml")
	for _, name := range names {
		h, config := newHost(t, plainManifests(t)), readFile(t, name)
		if strings.HasSuffix(name, "api-name.yaml") {
			h = newCertifiedHost(t, "")
		}
		if strings.HasSuffix(name, "kubelet-certificates.yaml") {
			h.apply(config).want(0, "the node commands ignore spec.kubelet", "kubelet-certificate-authority")
			continue
		}
		if strings.HasSuffix(name, "cis.yaml") {
			// node apply does not change the kubelet, and would warn about that part.
			config, _, _ = strings.Cut(config, "  kubelet:\n")
		}
		if strings.HasSuffix(name, "encryption.yaml") {
			h.apply(config).want(cli.ExitError, "key config.yaml of Secret encryption", "another document")
			config += "---\n" + string(key)
			h.apply(config).want(0, "apply again")
		}
		if result := h.apply(config); strings.Contains(result.stderr, "warning") {
			t.Errorf("%s: %s", name, result.stderr)
		} else {
			result.want(0, "Applied")
		}
		h.diff(config).want(0)
	}
}

func TestFilesAreMountedAsNeeded(t *testing.T) {
	for paths, want := range map[string]string{
		"a/one a/two a/deep/three": "the node's /etc/kubernetes/a mounted read-only at /etc/kubernetes/a in the container, with pathType DirectoryOrCreate",
		"policy.yaml":              "/etc/kubernetes/policy.yaml mounted read-only at /etc/kubernetes/policy.yaml in the container, with pathType File",
		"pki/oidc-ca.crt":          "",
	} {
		var files []string
		for path := range strings.FieldsSeq(paths) {
			files = append(files, "{path: /etc/kubernetes/"+path+", content: $(NODE_IP)}")
		}
		h, config := newHost(t, plainManifests(t)), clusterSpec("apiServer: {files: ["+strings.Join(files, ",")+"]}")
		if shown := h.diff(config).want(cli.ExitDiffers, want); strings.Count(shown, "volume[") != min(len(want), 1) {
			t.Errorf("%s: %s", paths, shown)
		}
		h.apply(config).want(0)
		if text := readFile(t, filepath.Join(h.root, "etc/kubernetes", strings.Fields(paths)[0])); text != "$(NODE_IP)" {
			t.Errorf("the file holds %q", text)
		}
	}
}

func TestFilesThatAreRefusedOnTheNode(t *testing.T) {
	plain := plainManifests(t)
	moved := manifests{apiServerFile: strings.ReplaceAll(plain[apiServerFile], "/etc/kubernetes/pki", "/etc/kubernetes/ssl")}
	h := newHost(t, moved)
	h.apply(clusterSpec("apiServer: {files: [{path: /etc/kubernetes/ssl/ca.key, content: x}]}")).want(cli.ExitError, "belongs to kubeadm")
	h.apply(clusterSpec("apiServer: {files: [{path: /etc/kubernetes/a, content: x}, {path: /etc/kubernetes/a/b, content: x}]}")).want(cli.ExitError, "which is itself a delivered file")
	if err := os.Symlink(t.TempDir(), filepath.Join(h.root, "etc/kubernetes/out")); err != nil {
		t.Fatal(err)
	}
	h.apply(clusterSpec("apiServer: {files: [{path: /etc/kubernetes/out/a, content: x}]}")).want(cli.ExitError, "symbolic link")
	h.wantManifests(moved)
}

func TestADeliveredAuthorizationConfigIsCheckedBeforeItIsWritten(t *testing.T) {
	config := func(authorizers string) string {
		return clusterSpec(`apiServer: {extraArgs: [{name: authorization-config, value: /etc/kubernetes/a/b}], files: [{path: /etc/kubernetes/a/b, content: "authorizers: [` + authorizers + `]"}]}`)
	}
	h := newHost(t, plainManifests(t))
	h.apply(config("{type: Node}, {type: RBAC}")).want(0, "--authorization-mode: Node,RBAC → (absent)")
	h.apply(config("{type: RBAC}")).want(cli.ExitDiffers, "would lose Node")
}

func TestADeliveredBundleHasToKeepTheClientCA(t *testing.T) {
	ca := func() string {
		text, _, err := certutil.GenerateSelfSignedCertKey("ca.example", nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	config := func(bundle string) string {
		return clusterSpec(fmt.Sprintf("apiServer: {extraArgs: [{name: client-ca-file, value: /etc/kubernetes/a/b}], files: [{path: /etc/kubernetes/a/b, content: %q}]}", bundle))
	}
	h, own, corporate := newHost(t, plainManifests(t)), ca(), ca()
	h.write("etc/kubernetes/pki/ca.crt", own)
	h.apply(config(corporate)).want(cli.ExitDiffers, "would lose the CA", "guard: credentials")
	h.apply(config(corporate + own)).want(0)
	h.apply(config(corporate)).want(cli.ExitDiffers, "would lose the CA")
}
