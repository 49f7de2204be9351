package reconciler

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// etcdDisk is what a simulated node keeps about backups and restores of etcd. No etcd runs here, so a backup is only its record.
// The tests of manifestwriter cover the real Jobs.
type etcdDisk struct {
	backups  []v1alpha1.CommandBackup
	report   *plan.StoreReport
	restores []plan.Restore
	quota    int64
	// started is the request with which the node's restore pod was started, or nil.
	started *plan.RestoreRequest
	// failing has the error with which a step, such as "Verify" or "Start", fails on this node.
	failing map[string]string
}

// etcdJob is a Job that has worked on a backup, a restore or a member.
type etcdJob struct {
	node, step string
	request    plan.Request
}

func concernsEtcd(request *plan.Request) bool {
	c := cmp.Or(request.Command, &v1alpha1.Command{})
	return request.Backup != nil || c.RestoreEtcd != nil || c.DefragmentEtcd != nil || c.ReplaceEtcdMember != nil || c.RemoveEtcdMember != nil
}

// playEtcdJob returns nil if the Job does not end yet.
func (k *kubelet) playEtcdJob(request *plan.Request) []byte {
	var step string
	switch {
	case request.Backup != nil:
		step = string(request.Backup.Step)
	case request.Command.RestoreEtcd != nil:
		step = request.Command.Subject()
	default:
		step = request.Command.Name()
	}
	if step == k.hangsAt {
		return nil
	}
	if !request.DryRun && (request.Backup == nil || request.Backup.Step == plan.BackupSave) {
		if k.stalled {
			return nil
		}
		k.w.writes = append(k.w.writes, k.name+"/")
	}
	k.w.etcdJobs = append(k.w.etcdJobs, etcdJob{k.name, step, *request})
	result := plan.NewResult(request.ID, v1alpha1.OutcomeApplied, step+" is done")
	var err error
	switch problem := k.disk.failing[step]; {
	case step == string(plan.BackupUpload) && !request.DryRun:
		err = k.upload(request.Backup, problem)
	case problem != "":
		err = errors.New(problem)
	case request.DryRun:
		result.Outcome = plan.Passed
	case step == string(plan.BackupSave):
		result.Backup = k.saveBackup(request.Backup.Suffix)
	case step == string(plan.BackupVerify):
		result.Backup = k.verifyBackup(request.Backup)
	case step == string(plan.BackupFetch):
		result.Backup, err = k.fetchBackup(request.Backup)
	case step == string(v1alpha1.RestoreStart), step == "replaceEtcdMember":
		k.disk.started = request.Restore
	}
	if err != nil {
		result = plan.NewResult(request.ID, v1alpha1.OutcomeRefused, err.Error())
	}
	return k.encode(result)
}

func indexOfBackup(all []v1alpha1.CommandBackup, name string) int {
	return slices.IndexFunc(all, func(b v1alpha1.CommandBackup) bool { return b.Name == name })
}

// listed returns backups as a node reports them, oldest first.
func listed(all []v1alpha1.CommandBackup) (list []v1alpha1.Backup) {
	for _, b := range all {
		list = append(list, b.Backup)
	}
	slices.SortFunc(list, func(a, b v1alpha1.Backup) int { return strings.Compare(a.Name, b.Name) })
	return list
}

func pruned(all []v1alpha1.CommandBackup, request *plan.BackupRequest) []v1alpha1.CommandBackup {
	surplus := backup.Surplus(listed(all), request.Keep)
	return slices.DeleteFunc(all, func(b v1alpha1.CommandBackup) bool {
		return slices.Contains(surplus, b.Name) && !slices.Contains(request.Needed, b.Name)
	})
}

func (k *kubelet) saveBackup(suffix string) *v1alpha1.CommandBackup {
	for indexOfBackup(k.disk.backups, backup.Name(k.w.clock.Now(), suffix)) >= 0 {
		k.w.clock.Step(time.Second) // A real Job also waits for a name that is free.
	}
	now := k.w.clock.Now().Truncate(time.Second)
	name := backup.Name(now, suffix)
	saved := v1alpha1.CommandBackup{Digest: digest.Of(name), Images: map[v1alpha1.Component]string{}}
	for component, static := range k.staticPods() {
		saved.Images[component] = staticpod.Image(static.pod, string(component))
	}
	saved.Backup = v1alpha1.Backup{
		Name: name, Time: metav1.NewTime(now), Size: 8 << 20, KubernetesVersion: kubeadm.ImageVersion(saved.Images[apiServer]),
	}
	k.disk.backups = append(k.disk.backups, saved)
	return &saved
}

func (k *kubelet) verifyBackup(request *plan.BackupRequest) *v1alpha1.CommandBackup {
	at := indexOfBackup(k.disk.backups, request.Name)
	k.disk.backups[at].Verified = true
	verified := k.disk.backups[at]
	k.disk.backups = pruned(k.disk.backups, request)
	return &verified
}

func (k *kubelet) fetchBackup(request *plan.BackupRequest) (*v1alpha1.CommandBackup, error) {
	source := k.disk.backups
	if request.Store != nil {
		source = k.w.bucket
	}
	at := indexOfBackup(source, request.Name)
	if at < 0 {
		return nil, fmt.Errorf("there is no backup %s", request.Name)
	}
	fetched := source[at]
	fetched.Verified = false
	if indexOfBackup(k.disk.backups, request.Name) < 0 {
		k.disk.backups = append(k.disk.backups, fetched)
	}
	return &fetched, nil
}

// upload leaves a report on the node, also if there is a problem.
func (k *kubelet) upload(request *plan.BackupRequest, problem string) error {
	if k.disk.report == nil || k.disk.report.Place != request.Store.Place() {
		k.disk.report = &plan.StoreReport{Place: request.Store.Place()}
	}
	report := k.disk.report
	report.Tried = k.w.clock.Now().UTC().Truncate(time.Second)
	report.Problem = problem
	if problem != "" {
		return errors.New(problem)
	}
	for _, b := range backup.ToUpload(listed(k.disk.backups), listed(k.w.bucket), request.Keep) {
		k.w.bucket = append(k.w.bucket, k.disk.backups[indexOfBackup(k.disk.backups, b.Name)])
	}
	k.w.bucket = pruned(k.w.bucket, request)
	report.Listed = report.Tried
	report.Backups = listed(k.w.bucket)
	return nil
}
