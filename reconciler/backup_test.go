package reconciler

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const (
	everySixHours = "etcd: {backup: {schedule: '@every 6h'}}"
	takeABackup   = "backupEtcd: {}"

	accessKeyID, secretAccessKey = "the-access-key-id", "the-secret-access-key"
)

// requireEtcdJobs checks the Jobs for backups and restores that have run since it was last called, as "node/step".
func (w *world) requireEtcdJobs(want ...string) []etcdJob {
	w.t.Helper()
	jobs := w.etcdJobs
	w.etcdJobs = nil
	var have []string
	for _, job := range jobs {
		have = append(have, job.node+"/"+job.step)
	}
	requireEqual(w.t, "the Jobs for backups and restores", want, have)
	return jobs
}

// requireBackups checks where each backup in the status is, newest first, such as "cp-1 s3" or "cp-2 unverified".
func (w *world) requireBackups(want ...string) []v1alpha1.Backup {
	w.t.Helper()
	all := w.config().Status.Etcd.Backups
	var have []string
	for _, b := range all {
		place := b.Node
		if b.InS3 {
			place += " s3"
		}
		if !b.Verified {
			place += " unverified"
		}
		have = append(have, strings.TrimSpace(place))
	}
	requireEqual(w.t, "the backups in the status", want, have)
	return all
}

// requireBackupWarning checks that status.etcd has one warning with the words, or no warning if there are no words.
func (w *world) requireBackupWarning(words ...string) {
	w.t.Helper()
	warnings := w.config().Status.Etcd.Warnings
	if len(warnings) != min(1, len(words)) {
		w.t.Fatalf("want one warning with %q, or none if that list is empty, have %q", words, warnings)
	}
	requireWords(w.t, strings.Join(warnings, ""), words...)
}

// onlyOperation returns the name of the one Operation whose name starts with prefix.
func (w *world) onlyOperation(prefix string) string {
	w.t.Helper()
	names := slices.DeleteFunc(w.operations(), func(name string) bool { return !strings.HasPrefix(name, prefix) })
	if len(names) != 1 {
		w.t.Fatalf("want one Operation whose name starts with %s, have %v", prefix, w.operations())
	}
	return names[0]
}

func (w *world) putSecret(name string, values map[string]string) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, StringData: values}
	w.remove(secret)
	must(w.t, admin.Create(w.ctx, secret))
}

func (w *world) putS3Credentials() {
	w.putSecret("s3", map[string]string{v1alpha1.S3AccessKeyID: accessKeyID, v1alpha1.S3SecretAccessKey: secretAccessKey + "\n"})
}

// useS3 adds a store to the spec, and returns the private key. Nothing connects to the store, because the Jobs are simulated.
func (w *world) useS3(more string) *age.X25519Identity {
	w.t.Helper()
	key, err := age.GenerateX25519Identity()
	must(w.t, err)
	w.set(fmt.Sprintf("etcd: {backup: {recipients: [%s], s3: {endpoint: 'http://127.0.0.1:1', bucket: b, credentialsSecret: s3}, %s}}",
		key.Recipient(), more))
	return key
}

// requireNotShown checks that no value is in a status, an Event or the pod of a Job, and that no request is left in a Secret.
func (w *world) requireNotShown(values ...string) {
	w.t.Helper()
	shown := slices.Concat(w.shown, w.events)
	var secrets corev1.SecretList
	must(w.t, admin.List(w.ctx, &secrets, client.InNamespace(namespace), client.HasLabels{"kubeadm-operator.dev/job"}))
	requireEqual(w.t, "the requests that are left", 0, len(secrets.Items))
	for _, list := range []client.ObjectList{
		&v1alpha1.ClusterConfigurationList{}, &v1alpha1.NodeConfigurationList{},
		&v1alpha1.OperationList{}, &v1alpha1.RuntimeTaskGroupList{}, &v1alpha1.RuntimeTaskList{},
	} {
		must(w.t, admin.List(w.ctx, list))
		text, err := json.Marshal(list)
		must(w.t, err)
		shown = append(shown, string(text))
	}
	for _, value := range values {
		if at := slices.IndexFunc(shown, func(text string) bool { return strings.Contains(text, value) }); at >= 0 {
			w.t.Errorf("%s is shown in: %.3000s", value, shown[at])
		}
	}
}

func TestBackupsFollowTheScheduleInItsTimeZone(t *testing.T) {
	w := newWorld(t, 1)
	w.nodes[0].addEnv(apiServer, "TOKEN", "the-api-servers-token")
	w.nodes[0].sync()
	w.settle()
	noon := w.clock.Now().UTC().Truncate(24 * time.Hour).Add(36 * time.Hour)
	w.settleAt(noon)
	w.set("etcd: {backup: {schedule: '30 2 * * *', timeZone: Asia/Tokyo, keep: 2}}")
	jobs := w.requireEtcdJobs("cp-1/Save", "cp-1/Verify")
	first := w.requireBackups("cp-1")[0]
	requireEqual(t, "the last backup", &first, w.config().Status.Etcd.LastBackup)
	requireEqual(t, "the image of the throwaway etcd", "localhost/etcd:3.6.5-0", jobs[1].request.Backup.EtcdImage)
	requireEqual(t, "a Job has the value of one of the API server's variables", false, strings.Contains(fmt.Sprint(w.shown), "servers-token"))
	w.requireReady(v1alpha1.ReasonConverged)
	due := noon.Add(5*time.Hour + 30*time.Minute) // Tokyo is nine hours ahead of UTC all year.
	requireEqual(t, "the next backup", due, w.config().Status.Etcd.NextBackup.UTC())

	writes := w.apiWrites
	w.settleAfter(50 * time.Minute) // After an hour, the node would be inspected.
	requireEqual(t, "the API writes between two backups", writes, w.apiWrites)
	w.settleAt(due.Add(-10 * time.Second))
	w.requireEtcdJobs()
	w.settleAt(due)
	w.requireEtcdJobs("cp-1/Save", "cp-1/Verify")

	// A manager that was away for days takes one backup, and not one for each day.
	w.settleAfter(72 * time.Hour)
	w.requireEtcdJobs("cp-1/Save", "cp-1/Verify")
	requireEqual(t, "the older backup is the scheduled one", true, !w.requireBackups("cp-1", "cp-1")[1].Time.Time.Before(due))
	name := w.onlyOperation("")
	w.requirePhase(name, succeeded)
	requireEqual(t, "the tasks", []string{name + ".backup.cp-1"}, w.tasksIn(succeeded))

	w.remove(newOperation(t, name, "")) // The backups themselves then say when the next one is due.
	w.settle()
	w.set("etcd: {backup: {schedule: null, timeZone: null}}")
	w.settleAfter(48 * time.Hour)
	w.requireEtcdJobs()
	requireEqual(t, "the next backup", nil, w.config().Status.Etcd.NextBackup)
	requireEqual(t, "kubeadm's configuration mentions backups", false, strings.Contains(w.kubeadmText(), "backup"))
}

func TestABackupWaitsForNoOtherOperationPauseOrWindow(t *testing.T) {
	w := olderWorld(t, 1, "v1.34.2")
	w.set("kubelet: {upgrade: {method: Manual}}, upgrade: {renewCertificates: false}")
	w.upgradeTo("u", "v1.34.3", "")
	w.requirePhase("u", running, "install kubelet v1.34.3 on the node")
	jobs := w.requireEtcdJobs("cp-1/Save", "cp-1/Save", "cp-1/Verify")
	requireEqual(t, "the first Job only checks the disk", true, jobs[0].request.DryRun)
	requireEqual(t, "the upgrade's backup", backup.BeforeUpgrade, backup.SuffixOf(w.requireBackups("cp-1")[0].Name))

	w.set("etcd: {backup: {schedule: '@every 6h', keep: 1}}")
	w.requireEtcdJobs("cp-1/Save", "cp-1/Verify")
	w.windowIn(12 * time.Hour)
	w.set("rollout: {paused: true, mode: Controlled}")
	w.settleAfter(6 * time.Hour)
	w.requireEtcdJobs("cp-1/Save", "cp-1/Verify")
	w.requirePhase(w.onlyOperation("auto-backup-"), succeeded)
	w.requirePhase("u", running)
	requireEqual(t, "the oldest backup", backup.BeforeUpgrade, backup.SuffixOf(w.requireBackups("cp-1", "cp-1")[1].Name))
}

func TestABackupGoesToANodeThatCanTakeIt(t *testing.T) {
	w := adoptedWorld(t, 2)
	first := w.nodes[0]
	round := 0
	requireBackupOn := func(node string) {
		t.Helper()
		round++
		name := fmt.Sprint("b", round)
		w.operate(name, takeABackup)
		w.requirePhase(name, succeeded)
		w.requireEtcdJobs(node+"/Save", node+"/Verify")
	}
	first.setReady(corev1.ConditionUnknown)
	requireBackupOn("cp-2")
	first.setReady(corev1.ConditionTrue)
	first.crashing[etcd] = true
	w.settle()
	requireBackupOn("cp-2")
	first.crashing[etcd] = false
	w.setOn("cp-1", "paused: true")
	requireBackupOn("cp-2")
	must(t, os.MkdirAll(first.root+plan.HoldFile, 0o700))
	w.setOn("cp-1", "paused: false")
	w.settleAfter(2 * time.Hour)
	requireBackupOn("cp-2")
	must(t, os.Remove(first.root+plan.HoldFile))
	w.settleAfter(2 * time.Hour)
	requireBackupOn("cp-1")
	w.requireEvent("nothing was uploaded, because spec.etcd.backup.s3 is not set")
}

func TestAScheduledBackupThatFailsIsReportedAndTriedAgain(t *testing.T) {
	w := adoptedWorld(t, 1)
	w.nodes[0].disk.failing = map[string]string{"Verify": "its database is not sound"}
	w.set(everySixHours)
	w.requireEtcdJobs("cp-1/Save", "cp-1/Verify")
	w.requireBackups("cp-1 unverified")
	requireEqual(t, "the last verified backup", nil, w.config().Status.Etcd.LastBackup)
	w.requireBackupWarning("the scheduled backup has failed", w.onlyOperation(""), "its database is not sound")
	w.requireEvent("Warning", "the scheduled backup has failed")
	w.requireReady(v1alpha1.ReasonConverged)

	w.nodes[0].disk.failing = nil
	w.settleAfter(55 * time.Minute)
	w.requireEtcdJobs()
	w.settleAfter(5 * time.Minute)
	w.requireBackups("cp-1", "cp-1 unverified")
	w.requirePhase(w.onlyOperation(""), succeeded)
	w.requireBackupWarning()
}

func TestAScheduledBackupWhoseNodeStopsIsReportedAndReplaced(t *testing.T) {
	w := adoptedWorld(t, 2)
	w.nodes[0].hangsAt = "Verify"
	w.set(everySixHours)
	stuck := w.onlyOperation("")
	w.setFlags(scheduler, "--v=2") // A verification does not take the writer slot.
	w.requireWrites("cp-1/", "cp-1/kube-scheduler", "cp-2/kube-scheduler")
	w.requireBackupWarning()
	w.settleAfter(time.Hour)
	w.requireBackupWarning("has not finished after 15m", stuck, "taking a backup of etcd on cp-1")
	w.requireEtcdJobs("cp-1/Save")

	w.nodes[0].setReady(corev1.ConditionUnknown)
	w.settle()
	w.requireEtcdJobs("cp-2/Save", "cp-2/Verify")
	w.requirePhase(w.onlyOperation(""), succeeded)
	w.requireBackupWarning()
}

func TestAnUploadThatFailsFollowsLater(t *testing.T) {
	w := adoptedWorld(t, 1)
	node := w.nodes[0]
	key := w.useS3("schedule: '@every 6h', keep: 1")
	w.requireBackups("cp-1")
	w.requireBackupWarning("could not be uploaded", `secrets "s3" not found`)
	w.putSecret("s3", map[string]string{"accessKey": accessKeyID})
	w.settleAfter(30 * time.Second)
	w.requireBackupWarning("needs the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", `["accessKey"]`)
	w.requireEtcdJobs("cp-1/Save", "cp-1/Verify")

	w.putS3Credentials()
	node.disk.failing = map[string]string{"Upload": "connection refused"}
	w.settleAfter(time.Hour)
	request := w.requireEtcdJobs("cp-1/Upload")[0].request.Backup
	requireEqual(t, "the credentials and the recipients", []string{accessKeyID, secretAccessKey, key.Recipient().String()},
		append([]string{request.Store.AccessKeyID, request.Store.SecretAccessKey}, request.Recipients...))
	w.requireBackupWarning("from cp-1, failed: connection refused")
	w.requireBackups("cp-1")
	w.requireReady(v1alpha1.ReasonConverged)

	// The backup has waited for an hour, so the pause is a quarter of an hour.
	node.disk.failing = nil
	w.settleAfter(14 * time.Minute)
	w.requireEtcdJobs()
	w.settleAfter(2 * time.Minute)
	w.requireEtcdJobs("cp-1/Upload")
	w.requireBackups("cp-1 s3")
	w.requireBackupWarning()

	w.settleAfter(5 * time.Hour)
	w.requireEtcdJobs("cp-1/Save", "cp-1/Verify", "cp-1/Upload")
	w.requireBackups("cp-1 s3")
	w.requirePhase(w.onlyOperation("auto-upload-"), succeeded)
	writes := w.apiWrites
	w.settleAfter(50 * time.Minute)
	requireEqual(t, "the API writes after the upload", writes, w.apiWrites)
	w.requireNotShown(accessKeyID, secretAccessKey)

	w.bucket = nil
	w.set("etcd: {backup: {s3: {bucket: another}}}")
	w.requireEtcdJobs("cp-1/Upload")
	w.requireBackups("cp-1 s3")
}

func TestBackupSettingsThatCannotWorkAreStalled(t *testing.T) {
	w := adoptedWorld(t, 1)
	for settings, words := range map[string]string{
		"schedule: '61 * * * *'":                     `schedule "61 * * * *" is not valid`,
		"schedule: '0 0 30 2 *'":                     "no date matches it",
		"schedule: '@every 5s'":                      "at least a minute apart",
		"schedule: '@daily', recipients: [age1typo]": "recipient number 1 is not a valid age public key",
	} {
		w.set("etcd: {backup: {" + settings + "}}")
		w.requireReady(v1alpha1.ReasonInvalidSpec, words)
		w.requireShown(bothConfigurations[:1], shownAsStalled, words)
		w.requireBackupWarning(words)
		w.set("etcd: {backup: null}")
	}
	w.requireReady(v1alpha1.ReasonConverged)
	requireEqual(t, "the Operations", nil, w.operations())
}

func TestBackupsAndRestoresAreNotOfferedForAnExternalEtcd(t *testing.T) {
	w := newWorld(t, 1)
	must(t, os.Remove(w.nodes[0].path(etcd)))
	must(t, admin.Update(w.ctx, kubeadmConfigMap(kubeadmConfig+"etcd: {external: {endpoints: [https://127.0.0.1:2379]}}")))
	w.settle()
	const refusal = "this cluster has an external etcd"
	w.set(everySixHours)
	w.requireReady(v1alpha1.ReasonInvalidSpec, "remove spec.etcd.backup", refusal)
	requireEqual(t, "the Operations", nil, w.operations())
	w.operate("backup", takeABackup)
	w.requirePhase("backup", invalid, refusal)
	w.operate("restore", "restoreEtcd: {backup: etcd-20270102-060000}")
	w.requirePhase("restore", invalid, refusal)
	w.operate("custom", workflow("name: g, template: {commands: [{backupEtcd: {}}]}"))
	w.requirePhase("custom", failed, refusal)
	for _, line := range []string{"status", "backup", "backups", "download", "restore etcd-20270102-060000"} {
		w.plugin("etcd "+line).want(2, refusal)
	}
	w.requireEtcdJobs()
}
