package reconciler

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const (
	clusterHead = "apiVersion: kubeadm-operator.dev/v1alpha1\nkind: ClusterConfiguration\nmetadata: {name: cluster}\n"

	proposal = clusterHead + `spec:
  scheduler:
    extraArgs: [{name: v, value: "2"}]
    extraVolumes: [{name: logs, hostPath: /var/log/s, mountPath: /var/log/s}]
    files: [{path: /etc/kubernetes/scheduler/note, configMapKeyRef: {name: note, key: text}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: note, namespace: kubeadm-operator-system}
data: {text: hello}
`
)

// digests returns the digest of every manifest, by node and component.
func (w *world) digests() map[string]string {
	all := map[string]string{}
	for _, k := range w.nodes {
		found, err := k.host().Read()
		must(w.t, err)
		for component, manifest := range found.Manifests {
			all[k.name+"/"+string(component)] = manifest.Digest
		}
	}
	return all
}

func TestDiffPredictsTheRolloutAndUndoRevertsIt(t *testing.T) {
	w := pluginWorld(t, 2)
	before := w.digests()
	version := w.config().ResourceVersion
	text := w.pluginWith(proposal, "diff -f -").want(1, "kube-scheduler on cp-2: restarts", "--v: (absent) → 2",
		"volume[logs]", "file[/etc/kubernetes/scheduler/note]", "The API stays up")
	var changes []Change
	must(t, json.Unmarshal([]byte(w.pluginWith(proposal, "diff -f - -o json --server-side").want(1)), &changes))
	requireEqual(t, "the object's version", version, w.config().ResourceVersion)

	var asJSON []string
	for document := range strings.SplitSeq(proposal, "---\n") {
		data, err := yaml.YAMLToJSON([]byte(document))
		must(t, err)
		asJSON = append(asJSON, string(data))
	}
	for name, form := range map[string]string{
		"CRLF and a byte-order mark": "\ufeff" + strings.ReplaceAll(proposal, "\n", "\r\n"),
		"a List in JSON":             `{"apiVersion": "v1", "kind": "List", "items": [` + strings.Join(asJSON, ",") + "]}",
	} {
		requireEqual(t, name, text, w.pluginWith(form, "diff -f -").want(1))
	}

	w.apply(proposal)
	requireEqual(t, "changes", 2, len(changes))
	for _, c := range changes {
		requireWords(t, w.nodeConfig(c.Node).Status.Component(c.Component).LastAttempt.Message, effective.Describe(c.Drift))
	}
	w.pluginWith(proposal, "diff -f -").want(0, "Nothing would change")
	w.pluginWith(w.start("", "get", "clusterconfigurations,nodeconfigurations", "--output=yaml").want(0), "diff -f -").want(0)
	// A field that an earlier apply has set is removed when the file omits it.
	w.pluginWith(clusterHead+"spec: {}", "diff -f -").want(1, "--v: 2 → (absent)")

	w.plugin("rollout history").want(0, "scheduler: --v, file[/etc/kubernetes/scheduler/note], volume[logs]")
	w.plugin("rollout undo --to-revision=7").want(2, "no such earlier settings")
	w.plugin("rollout undo").want(0, "revision 1")
	w.settle()
	requireEqual(t, "the manifests", before, w.digests())
}

func TestDiffNamesRefusalsOutagesAndMistakes(t *testing.T) {
	w := pluginWorld(t, 1)
	flag := func(text string) string { return clusterHead + "spec:\n  apiServer:\n    extraArgs: " + text }
	const adopted = "{name: event-ttl, value: 3h}"
	w.pluginWith(flag(`[`+adopted+`, {name: v, value: "2"}]`), "diff -f -").want(1, "The API will be unavailable")
	w.pluginWith(flag(`[`+adopted+`]`)+"\n  rescue: {enabled: true}", "diff -f -").want(1, "rescue.enabled: false → true", "Nothing restarts")
	w.pluginWith(flag(`[{name: v, value: "2"}]`), "diff -f -").want(1, "refused", "guard: adoptedRemoval")
	unsafe := flag(`[` + adopted + `, {name: etcd-prefix, value: /a}]`)
	shown := w.pluginWith(unsafe, "diff -f -").want(1, "guard: dataLocation", "no healthy component would be changed")
	w.apply(flag(`[{name: v, value: "2"}]`))
	w.requireReady(v1alpha1.ReasonGuarded, "import --from-mirrors")
	w.plugin("import --from-mirrors").want(0, "name: event-ttl\n      value: 3h")
	w.apply(unsafe)
	requireWords(t, shown, w.nodeConfig("cp-1").Status.Component(apiServer).Change)

	w.pluginWith(flag("[{name: v, value: 2}]"), "diff -f -").want(2, "standard input", "line 6", "extraArgs[0].value")
	w.pluginWith(flag(`{v: "2"}`), "diff -f -").want(2, "line 6", "extraArgs")
	w.pluginWith(strings.NewReplacer("ClusterC", "NodeC", "cluster", "cp-9").Replace(clusterHead), "diff -f -").want(1,
		"there is no Node named cp-9")
}

func TestHistoryIsBoundedAndKeepsTheLastSpecThatWasReady(t *testing.T) {
	w := pluginWorld(t, 1)
	w.setFlags(scheduler, "--v=2")
	w.requireReady(v1alpha1.ReasonConverged)
	for i := range 12 {
		w.setFlags(apiServer, fmt.Sprint("--etcd-prefix=/refused-", i%2))
	}
	past, err := History(w.ctx, admin, namespace, w.config())
	must(t, err)
	var revisions []int64
	for _, p := range past {
		revisions = append(revisions, p.Revision)
	}
	requireEqual(t, "the revisions", []int64{2, 6, 7, 8, 9, 10, 11, 12, 13, 14}, revisions)
	w.plugin("rollout history").want(0, "Revision 2 is the last that was Ready", "rollout undo --to-revision=2")
	w.plugin("rollout undo --to-revision=2").want(0)
	w.settle()
	w.requireReady(v1alpha1.ReasonConverged)
	requireEqual(t, "the scheduler's flags", args("--v=2"), w.config().Spec.Scheduler.ExtraArgs)
}

func TestImportChangesNothingAndAdoptKeepsARepair(t *testing.T) {
	w := pluginWorld(t, 2)
	w.editNode("cp-2", func(spec *nodeSpec) {
		spec.Scheduler = v1alpha1.Settings{ExtraArgs: args("--v=4"), Patches: []v1alpha1.Patch{{Patch: "spec: {terminationGracePeriodSeconds: 5}"}}}
	})
	w.edit(func(spec *clusterSpec) {
		spec.Rollout.DriftPolicy = v1alpha1.DriftReport
		spec.Rollout.Retry = "once"
	})
	w.writes = nil
	imported := w.plugin("import").want(0, "event-ttl", "name: cp-2", "driftPolicy: Report")
	for _, unwanted := range []string{"status", "resourceVersion", "retry", "timeout", "cp-1"} {
		if strings.Contains(imported, unwanted) {
			t.Errorf("the import should not contain %s:\n%s", unwanted, imported)
		}
	}
	w.pluginWith(w.plugin("import -o json").want(0), "diff -f -").want(0)
	w.apply(imported)

	w.nodes[1].handEdit(scheduler, "--v=4", "--v=5")
	w.nodes[1].addEnv(apiServer, "REPAIR", "by hand")
	w.settle()
	w.plugin("status").want(0, "drifted", "kubectl kubeadm adopt NODE")
	turn := func() { w.turn() }
	w.plugin("adopt cp-2 --dry-run").until("", turn).want(0, "would change in apiServer: env[REPAIR]; scheduler: --v")
	w.nodes[1].lagging[etcd] = true
	w.nodes[1].addFlag(etcd, "--log-level=warn")
	w.plugin("adopt cp-2").until("", turn).want(0, "has changed in etcd.local: --log-level")
	w.nodes[1].lagging[etcd] = false
	w.edit(func(spec *clusterSpec) { spec.Rollout.DriftPolicy = v1alpha1.DriftCorrect })
	w.requireWrites()
	w.requireReady(v1alpha1.ReasonConverged)
	requireEqual(t, "the value", "by hand", w.nodeConfig("cp-2").Spec.APIServer.ExtraEnvs[0].Value)
}

func TestControllingAndFollowingARollout(t *testing.T) {
	w := pluginWorld(t, 2)
	turn := func() { w.turn() }
	w.plugin("rollout approve").want(2, "only Controlled")
	w.plugin("rollout pause").want(0)
	w.edit(func(spec *clusterSpec) {
		spec.Rollout.Mode = v1alpha1.ModeControlled
		spec.Scheduler.ExtraArgs = args("--v=2")
	})
	w.plugin("status").want(1, "change pending", "Paused", "Next: kubectl kubeadm rollout resume")
	w.plugin("rollout status --timeout=1s").want(2, "after 1s")

	follower := w.plugin("rollout status").until("Paused", turn)
	w.plugin("rollout resume").want(0)
	follower.until("AwaitingApproval", turn)
	w.plugin("rollout approve").want(0, "approved kube-scheduler on cp-1: --v: (absent) → 2")
	w.settle()
	w.requireWrites("cp-1/kube-scheduler")
	w.nodes[1].answer = func(request plan.Request) []byte {
		answer, err := plan.Result{Version: plan.Version, ID: request.ID, Outcome: v1alpha1.OutcomeRolledBack, Message: "no luck"}.Encode()
		must(t, err)
		return answer
	}
	w.plugin("rollout approve cp-2").want(0)
	follower.until("", turn).want(1, "RolledBack", "no luck")
	w.settle()
	w.plugin("status -o yaml").want(1, "kube-scheduler: rolled back", "kube-scheduler: in sync")

	w.nodes[1].answer = nil
	w.plugin("rollout retry").want(0)
	w.plugin("rollout status").until("", turn).want(0, "Ready")
	requireEqual(t, "the flag is there", true, w.nodes[1].has(scheduler, "--v=2"))
}

func TestExportHasTheFilesAndAReportHasNoSecret(t *testing.T) {
	w := pluginWorld(t, 1)
	w.deliver("audit-policy-file", policyFile)
	w.plugin("files export").want(2, "not Ready")
	w.setSource("planted-marker")
	w.apply(clusterHead + `spec:
  scheduler:
    extraArgs: [{name: master, value: "https://user:planted-marker@127.0.0.1/?token=planted-marker"}]
    extraEnvs: [{name: TOKEN, value: planted-marker}]
    files: [{path: /etc/kubernetes/s/token, content: planted-marker-inline}]
    patches: [{patch: "metadata: {annotations: {token: planted-marker}}"}]`)
	requireEqual(t, "the files", map[string]string{policyFile[1:]: "planted-marker", "etc/kubernetes/s/token": "planted-marker-inline"},
		unpack(t, w.plugin("files export cp-9").want(0)))

	// Until the operator has seen the edit of a file's source, Ready still describes the earlier content.
	must(t, admin.Update(w.ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "source"},
		StringData: map[string]string{"text": "planted-marker 2"},
	}))
	w.plugin("files export").want(2, "has not seen the latest edit")
	w.plugin("rollout status").until("Unseen", func() {}).until("", func() { w.turn() }).want(0)
	requireEqual(t, "the file", "planted-marker 2", w.nodes[0].file(policyFile))

	must(t, admin.Create(w.ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: namespace, GenerateName: "e-"},
		InvolvedObject: corev1.ObjectReference{Namespace: namespace}, Message: "an event",
	}))
	w.edit(func(spec *clusterSpec) {
		invalid := &runtime.RawExtension{Raw: []byte(`{"staticPodURLHeader": {"Authorization": ["planted-marker"]}}`)}
		spec.Pools = []v1alpha1.Pool{{Name: "a", Kubelet: v1alpha1.Kubelet{Config: invalid}}}
		spec.Pools[0].NodeSelector.MatchLabels = map[string]v1alpha1.LabelValue{"pool": "a"}
	})
	report := unpack(t, w.plugin("report --to -").want(0))
	for name, text := range report {
		if strings.Contains(text, "planted-marker") || strings.HasSuffix(name, ".error") {
			t.Errorf("%s:\n%s", name, text)
		}
	}
	requireWords(t, fmt.Sprint(report), "report/nodes/cp-1/etcd.yaml", "name: TOKEN", "https://hidden@127.0.0.1/?hidden", "an event")
	w.plugin("images list").want(0, "localhost/kubeadm-operator:", "localhost/etcd:3.6.5-0")
}

func TestUndoLeavesTheCareOfEtcdAlone(t *testing.T) {
	w := pluginWorld(t, 1)
	w.edit(func(spec *clusterSpec) { spec.Scheduler.ExtraArgs = args("--v=2") })
	w.edit(func(spec *clusterSpec) { spec.Etcd.AutoDefragment = true })
	w.plugin("rollout undo").want(0)
	requireEqual(t, "autoDefragment", true, w.config().Spec.Etcd.AutoDefragment)
	requireEqual(t, "the scheduler's flags", nil, w.config().Spec.Scheduler.ExtraArgs)
}
