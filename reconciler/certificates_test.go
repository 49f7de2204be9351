package reconciler

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/programs"
)

// certifiedWorld returns an adopted world whose nodes have real certificates. Each entry of nodes adds a node, and holds the lines
// of kubeadm's configuration with which that node's certificates are created. stored is appended to the ConfigMap kubeadm-config.
func certifiedWorld(t *testing.T, stored string, nodes ...string) *world {
	w := newWorld(t, len(nodes))
	must(t, admin.Update(w.ctx, kubeadmConfigMap(kubeadmConfig+stored)))
	for i, k := range w.nodes {
		must(t, programs.KubeadmPKI(k.root, k.name, nodes[i]))
	}
	w.settle()
	w.requireReady(v1alpha1.ReasonConverged)
	w.requireWrites()
	return w
}

func (k *kubelet) sans() []string {
	found, err := k.host().Read()
	must(k.w.t, err)
	return found.Certificates.For(v1alpha1.SANsAPIServer).SANs
}

// hide renames one of the node's files and waits for the next inspection. It returns a function that restores the file.
func (k *kubelet) hide(name string) (restore func()) {
	name = filepath.Join(k.root, "etc/kubernetes", name)
	must(k.w.t, os.Rename(name, name+".away"))
	k.w.settleAfter(2 * time.Hour)
	return func() {
		must(k.w.t, os.Rename(name+".away", name))
		k.w.settleAfter(2 * time.Hour)
	}
}

func (w *world) operations() (names []string) {
	var list v1alpha1.OperationList
	must(w.t, admin.List(w.ctx, &list))
	for _, object := range list.Items {
		names = append(names, object.Name)
	}
	return names
}

func TestNamesAreAdoptedAndAddedWithNoRestart(t *testing.T) {
	w := certifiedWorld(t, "  certSANs: [both.example, never.example, one.example]\n",
		"apiServer: {certSANs: [both.example, by-hand.example, one.example]}", "apiServer: {certSANs: [both.example, by-hand.example]}")
	// The certificates were created for 192.0.2.10. These nodes advertise other addresses, so it is adopted as an extra name.
	requireEqual(t, "the cluster's names",
		v1alpha1.SANs{"both.example", "by-hand.example", "192.0.2.10"}, w.config().Spec.APIServer.CertSANs)
	requireEqual(t, "cp-1's names", v1alpha1.SANs{"one.example"}, w.nodeConfig("cp-1").Spec.APIServer.CertSANs)
	requireEqual(t, "cp-2's spec", v1alpha1.ControlPlane{}, w.nodeConfig("cp-2").Spec.ControlPlane)

	w.runManager()
	w.pluginWith(clusterHead+"spec: {apiServer: {extraArgs: [{name: event-ttl, value: 3h}], certSANs: [new.example]}}", "diff -f -").
		want(1, "kube-apiserver on cp-2: gets a new certificate", "certSANs: (absent) → new.example", "Nothing restarts.")
	before := w.nodes[1].sans()
	restore := w.nodes[1].hide("pki/ca.key")
	w.edit(func(spec *clusterSpec) { spec.APIServer.CertSANs = []string{"new.example", "$(NODE_NAME).example"} })
	w.requireReady(v1alpha1.ReasonCannotReissue, "kube-apiserver on cp-2", "cp-2.example, new.example", "ca.key is not on the node")
	restore()
	w.requireReady(v1alpha1.ReasonConverged)
	w.requireWrites(everywhere(apiServer)[:2]...)
	requireEqual(t, "rehearsals", nil, w.rehearsals)
	requireEqual(t, "cp-2's names", slices.Sorted(slices.Values(append(before, "cp-2.example", "new.example"))),
		slices.Sorted(slices.Values(w.nodes[1].sans())))
	requireEqual(t, "effective", v1alpha1.SANs{"$(NODE_NAME).example", "new.example", "one.example"},
		w.nodeConfig("cp-1").Status.Effective.APIServer.CertSANs)
	stored := &corev1.ConfigMap{}
	must(t, admin.Get(w.ctx, client.ObjectKey{Namespace: "kube-system", Name: "kubeadm-config"}, stored))
	requireWords(t, stored.Data["ClusterConfiguration"],
		"[both.example, never.example, one.example, by-hand.example, 192.0.2.10, new.example]")
	w.plugin("rollout undo").want(0, "apiServer: certSANs")
	w.settle()

	w.edit(func(spec *clusterSpec) { spec.APIServer.CertSANs = []string{"a..b"} })
	w.requireReady(v1alpha1.ReasonInvalidSpec, `"a..b" is neither`)
	w.edit(func(spec *clusterSpec) {
		spec.APIServer.CertSANs, spec.APIServer.ExtraArgs = []string{"with-a-flag.example"}, args("--event-ttl=4h")
	})
	w.requireWrites(everywhere(apiServer)[:2]...)
	requireEqual(t, "cp-2 has the new flag and the new name",
		true, w.nodes[1].has(apiServer, "--event-ttl=4h") && slices.Contains(w.nodes[1].sans(), "with-a-flag.example"))
}

func TestAutoRenewRenewsOnce(t *testing.T) {
	const short = "certificateValidityPeriod: 20h\n"
	w := certifiedWorld(t, "certificateValidityPeriod: 96h\n", short, short)
	warnings := func() string { return strings.Join(w.config().Status.Certificates.Warnings, "\n") }
	requireWords(t, warnings(), "on cp-2 expires at", "Run `kubectl kubeadm certs renew`", "kubelet.conf on cp-1",
		"the operator cannot renew it")
	w.requireEvent("Warning Caution", "on cp-1 expires at")
	w.runManager()
	w.plugin("certs list").want(1, "cp-2   etcd-server", "in 19h", "front-proxy-ca", "warning:")

	restore := w.nodes[0].hide("pki/ca.key")
	w.edit(func(spec *clusterSpec) {
		spec.Certificates.AutoRenew, spec.Rollout.Mode, spec.Rollout.ExcludeNodes = true, v1alpha1.ModeControlled, []string{"cp-2"}
	})
	requireWords(t, warnings(), "The operator cannot renew it: the CA ca cannot sign", "Remove the node from spec.rollout.excludeNodes")
	requireEqual(t, "Operations", nil, w.operations())
	w.edit(func(spec *clusterSpec) { spec.Rollout.ExcludeNodes = nil })
	restore()
	first := w.operations()[0]
	w.requirePhase(first, waiting)
	w.patchOperation(first, "abort: true")
	w.edit(func(spec *clusterSpec) { spec.Rollout.Mode = v1alpha1.ModeAuto })
	requireEqual(t, "Operations after an abort", []string{first}, w.operations())
	w.requireWrites()

	w.settleAfter(24 * time.Hour)
	w.requirePhase(w.operations()[1], succeeded)
	w.requireWrites(everywhere(etcd)[:2]...)
	// The new certificates are valid for less time than renewBefore. They are due only after half of their lifetime.
	w.settleAfter(12 * time.Hour)
	requireEqual(t, "Operations", 2, len(w.operations()))
	for _, c := range w.nodeConfig("cp-2").Status.Certificates {
		if left := time.Until(c.Expires.Time).Round(time.Hour); !c.Authority && c.Name != "kubelet.conf" && left != 96*time.Hour {
			t.Errorf("%s has %s left", c.Name, left)
		}
	}
}

func TestARenewalWithNoCAKeyFailsLikeItsDryRun(t *testing.T) {
	w := certifiedWorld(t, "", "")
	w.runManager()
	w.plugin("certs renew --dry-run").until("", func() { w.turn() }).want(0, "would renew 11 certificates", "nothing was changed")
	w.nodes[0].hide("pki/etcd/ca.key")
	for _, flags := range []string{"--dry-run", "-l node-role.kubernetes.io/control-plane"} {
		w.plugin("certs renew "+flags).until("", func() { w.turn() }).want(1, "etcd/ca.key is not on the node", "operation retry",
			"use skip", "or abort")
	}
	requireWords(t, fmt.Sprint(w.nodeConfig("cp-1").Status.Certificates), "etcd-ca true", "is not on the node")
	w.plugin("certs renew -l a=(").want(2, "--selector")
}

func TestSecretsAreRewrittenOnlyWhenAllAPIServersUseTheSameKey(t *testing.T) {
	w := adoptedWorld(t, 2)
	w.editNode("cp-2", func(spec *nodeSpec) { spec.Paused = true })
	config, err := os.ReadFile("../deploy/examples/encryption.yaml")
	must(t, err)
	key := &corev1.Secret{StringData: map[string]string{"config.yaml": `
apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources: [{resources: [secrets], providers: [{secretbox: {keys: [{name: a, secret: YWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWE=}]}}, {identity: {}}]}]`}}
	key.Namespace, key.Name = namespace, "encryption"
	must(t, admin.Create(w.ctx, key))
	w.apply(strings.Replace(string(config), "    extraArgs:\n", "    extraArgs:\n    - {name: event-ttl, value: 3h}\n", 1))
	w.operate("o", "rewriteSecrets: {}")
	w.requirePhase("o", failed, "Wait for the rollout to finish")
	must(t, patch(newOperation(t, "o", ""), "recovery: [{task: o.rewrite.cp-1, attempt: 1, action: Retry}]"))
	w.writes = nil
	w.editNode("cp-2", func(spec *nodeSpec) { spec.Paused = false })
	w.requirePhase("o", succeeded)
	w.requireEvent("rewriteSecrets on cp-1", "Secrets are now stored with the encryption key \"a\"")
	requireEqual(t, "the rewrite and the two defragmentations", []string{"cp-1/", "cp-1/", "cp-2/"}, w.writes[len(w.writes)-3:])
}
