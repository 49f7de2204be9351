package reconciler

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// follow runs a command of the plugin, and lets the manager and the kubelets work until the command ends.
func (w *world) follow(stdin, line string) *command {
	return w.pluginWith(stdin, line).until("", w.settle)
}

func TestThePluginTakesAndListsBackups(t *testing.T) {
	w := pluginWorld(t, 1)
	node := w.nodes[0]
	w.plugin("etcd status").want(1, "The members are not known", "Last verified backup: none", "spec.etcd.backup.schedule is not set")
	w.plugin("etcd backups").want(0, "There is no backup")
	requireEqual(t, "an empty list", "[]", strings.TrimSpace(w.plugin("etcd backups -o json").want(0)))
	w.follow("", "etcd backup --dry-run").want(0, "nothing was changed")
	w.requireBackups()
	w.requireWrites()

	node.etcd = &plan.EtcdHealth{Members: []plan.EtcdMember{{Name: "cp-1", Healthy: true, Version: "3.6.5"}}}
	w.putS3Credentials()
	w.useS3("")
	w.follow("", "etcd backup").want(0, "created Operation backup-etcd-", "backupEtcd Succeeded", "uploadBackups Succeeded")
	w.requireEtcdJobs("cp-1/Save", "cp-1/Save", "cp-1/Verify", "cp-1/Upload")
	name := w.requireBackups("cp-1 s3")[0].Name
	w.plugin("etcd status").want(0, "Healthy", "3.6.5", "Last verified backup: "+name, "on cp-1 and in S3")
	w.plugin("etcd backups").want(0, name, "8 MiB", "v1.34.3", "yes")
	requireEqual(t, "the name in JSON", name, decodeOutput[[]v1alpha1.Backup](t, w.plugin("etcd backups -o json").want(0))[0].Name)

	node.disk.failing = map[string]string{"Upload": "access denied"}
	w.follow("", "etcd backup").want(1, "backupEtcd Succeeded", "uploadBackups Failed: access denied")
	w.plugin("etcd status").want(1, "only on cp-1", "warning: the last upload to the S3 store")
	w.plugin("status").want(0, "warning: the last upload to the S3 store")

	node.disk.failing = nil
	node.etcd.Members = append(node.etcd.Members, plan.EtcdMember{Name: "cp-0"})
	w.settleAfter(2 * time.Hour)
	w.requireBackupWarning("cp-0 has no control-plane Node")
	w.plugin("etcd status").want(1, "cp-0", "none", "NotHealthy")
}

// The transfer needs a kubelet, so only the tests on a cluster cover it.
func TestADownloadThatCannotWorkLeavesNoFileAndNoPod(t *testing.T) {
	w, name := restorableWorld(t, 1)
	w.runManager()
	file := filepath.Join(t.TempDir(), "backup.tar")
	download := "etcd download --file=" + file
	w.plugin(download+" etcd-20200101-000000").want(2, "there is no backup etcd-20200101-000000")
	w.plugin(download+" --recipient=age1typo").want(2, "not a valid age public key")

	// The API server refuses the exec, because the Node has no address.
	downloads := func() []corev1.Pod {
		var pods corev1.PodList
		must(t, admin.List(w.ctx, &pods, client.MatchingLabels{"app.kubernetes.io/component": "download"}))
		return pods.Items
	}
	command := w.plugin(download).until("waiting for the pod", func() {})
	pod := downloads()[0]
	requireEqual(t, "the pod's node", "cp-1", pod.Spec.NodeName)
	w.nodes[0].frozen = true
	w.settle()
	pod.Status.Phase = corev1.PodRunning
	must(t, admin.Status().Update(w.ctx, &pod)) // This fails if the manager has deleted the pod.
	command.want(2, "download "+name)
	w.nodes[0].frozen = false
	w.settle()
	requireEqual(t, "the pods", nil, downloads())
	left, err := os.ReadDir(filepath.Dir(file))
	must(t, err)
	requireEqual(t, "the files", 0, len(left))

	must(t, os.WriteFile(file, nil, 0o600))
	w.plugin(download).want(2, "already exists")
}

func TestThePluginFollowsARestoreThatErasesItsOperation(t *testing.T) {
	w, name := restorableWorld(t, 1)
	w.runManager()
	w.putS3Credentials()
	key := w.useS3("").String()
	w.plugin("etcd accept").want(2, "no restore is waiting to be accepted")
	w.plugin("etcd restore "+name+".tar.age").want(2, "without .tar or .age")
	w.pluginWith("age1public", "etcd restore --identity=- "+name).want(2, "found no age private key")
	w.operate("early", "paused: true, "+restoreOf(name, ""))
	w.plugin("operation approve early").want(2, "cannot be approved before it has said what will be lost")

	output := w.follow(key, "etcd restore --identity=- "+name).want(0, "will be lost", "Next: kubectl kubeadm operation approve restore-etcd-")
	operation := w.onlyOperation("restore-etcd-")
	requireEqual(t, "the output has the private key", false, strings.Contains(output, key))
	requireWords(t, w.etcdJobs[1].request.Backup.Identity, key)
	err := admin.Get(w.ctx, client.ObjectKey{Namespace: namespace, Name: operation}, &corev1.Secret{})
	requireEqual(t, "the Secret with the private key is gone", true, apierrors.IsNotFound(err))

	w.plugin("operation approve "+operation).want(0, "approved "+operation+".restore.cp-1")
	w.settle()
	follower := w.plugin("operation status --follow "+operation).until("the restore pod has started", func() {})
	w.finishRestore()
	follower.until("Waiting for the operator to report the restore", func() {})
	w.settle()
	follower.want(0, "etcd was restored from backup "+name, "kubectl kubeadm etcd accept")
	w.plugin("operation status another").want(2, "there is no Operation another")

	w.runManager()
	w.plugin("etcd status").want(1, "Last restore: from "+name, "not accepted yet")
	w.plugin("status").want(1, v1alpha1.ReasonRestored)
	w.plugin("etcd accept").want(0, w.config().Status.Etcd.Restore.ID)
	w.settle()
	w.requireReady(v1alpha1.ReasonConverged)
	w.plugin("etcd status").want(0, "ago, accepted")
}

func TestThePluginKeepsTheSettingsOfBackups(t *testing.T) {
	w := pluginWorld(t, 1)
	w.setFlags(scheduler, "--v=2")
	w.set("etcd: {backup: {keep: 7}}, rollout: {acceptRestore: an-old-restore}")
	requireEqual(t, "the history entries", 2, len(decodeOutput[[]struct{}](t, w.plugin("rollout history -o json").want(0))))
	requireEqual(t, "the import has acceptRestore", false, strings.Contains(w.plugin("import").want(0, "keep: 7"), "acceptRestore"))
	w.plugin("import --from-mirrors").want(0, "keep: 7")
	requireWords(t, unpack(t, w.plugin("report --to -").want(0))["report/cluster.yaml"], "keep: 7")

	w.plugin("rollout undo").want(0, "revision 1")
	w.settle()
	w.set("rollout: {driftPolicy: Report}")
	w.nodes[0].addFlag(etcd, "--log-level=warn")
	w.follow("", "adopt cp-1").want(0, "has changed in etcd")
	requireEqual(t, "the settings of backups", &v1alpha1.EtcdBackup{Keep: 7}, w.config().Spec.Etcd.Backup)
}
