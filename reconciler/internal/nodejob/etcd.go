package nodejob

import (
	"cmp"
	"path"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/rehearsal"
)

// backup returns the Job that verifies, uploads or fetches backups of etcd. None of these is a writer.
func (t Template) backup(node *corev1.Node, request *plan.Request, now time.Time) *batchv1.Job {
	job := t.job(request.ID, node, now, map[string]string{KindLabel: kindBackup}, "--plan", "/plan/"+requestKey)
	// Without a priority, the Job is evicted first when memory runs short.
	job.Spec.Template.Spec.PriorityClassName = ""
	switch request.Backup.Step {
	case plan.BackupVerify:
		return verification(job, request.Backup)
	case plan.BackupFetch:
		mountNode(job)
		mountDirectories(job, request.Backup.Directories, "")
	default:
		mountBackups(job, request.DryRun)
	}
	mountRequest(job, "plan")
	return job
}

func mountBackups(job *batchv1.Job, readOnly bool) {
	mountHost(job, "kubeadm-operator-backups", plan.BackupsDir, corev1.HostPathDirectoryOrCreate, readOnly)
}

// verification gives a Job the three containers that package backups describes. It returns nil if the request does not say what
// to run.
func verification(job *batchv1.Job, request *plan.BackupRequest) *batchv1.Job {
	// The API server's own mounts are needed for the socket of a KMS plugin.
	set, err := rehearsal.SetFor(v1alpha1.ComponentAPIServer, cmp.Or(request.APIServer, &corev1.Pod{}), nil)
	if err != nil {
		return nil
	}
	pod := &job.Spec.Template.Spec
	scratch := mountScratch(job)
	mount(job, "kubeadm-operator-verification", plan.VerificationDir, false, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	data := pod.Containers[0].VolumeMounts[1]
	mountBackups(job, false)
	backups := pod.Containers[0].VolumeMounts[2]
	mountRequest(job, rehearsal.Scratch+"-plan")

	stage := pod.Containers[0]
	stage.Name = "stage"
	stage.Args = append(stage.Args, "--verify")
	etcd := throwawayEtcd(request.EtcdImage, stage, scratch, data)
	// The quota is far above any real one, because the backup's own quota is not known here.
	etcd.Command = append(etcd.Command, "--data-dir="+plan.VerifiedDataDir, "--unsafe-no-fsync", "--quota-backend-bytes="+strconv.Itoa(1<<40))
	pod.InitContainers = []corev1.Container{stage, etcd}
	run := componentContainer(set, v1alpha1.ComponentAPIServer, stage, "--verify")
	run.VolumeMounts = append(run.VolumeMounts, scratch, backups)
	pod.Containers = []corev1.Container{run}
	pod.Volumes = append(pod.Volumes, set.Volumes...)
	return job
}

// addEtcdAccess adds what a writer or a dry run needs in order to save a backup, or to see how much room etcd's data has.
func addEtcdAccess(job *batchv1.Job, request *plan.Request) {
	if request.Backup != nil {
		mountKubeletDir(job, true)
		mountDirectories(job, request.Backup.Directories, "")
	}
	if dir := cmp.Or(request.DataDir, cmp.Or(request.Restore, &plan.RestoreRequest{}).DataDir); dir != "" {
		mountHost(job, "etcd-data", dir, corev1.HostPathDirectoryOrCreate, true)
	}
}

// mountDirectories mounts directories of the node read-only, except for the one that holds writableFile.
func mountDirectories(job *batchv1.Job, directories []string, writableFile string) {
	for i, dir := range directories {
		mountHost(job, "directory-"+strconv.Itoa(i), dir, corev1.HostPathUnset, dir != path.Dir(writableFile))
	}
}

// RestorePod returns the static pod that carries out a restore of etcd. It has the rights of a writer that restarts the kubelet,
// and etcd's data directory. encryptionConfig is the API server's file on the node, or "".
func (t Template) RestorePod(request *plan.RestoreRequest, encryptionConfig string) *corev1.Pod {
	job := t.job("", &corev1.Node{}, time.Time{}, nil, "--restore")
	mountNode(job)
	mountHost(job, "etcd-data", request.DataDir, corev1.HostPathDirectoryOrCreate, false)
	mountDirectories(job, request.Directories, encryptionConfig)
	allowSignals(&job.Spec.Template.Spec)
	return asStaticPod(job)
}

// BackupReader returns the pod through which the plugin downloads a backup. It has none of the labels of a Job, because the
// manager would delete it. It ends by itself if the plugin is killed.
func (t Template) BackupReader(node string) *corev1.Pod {
	job := t.job("", &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}}, time.Time{}, nil, "--idle")
	mountBackups(job, true)
	spec := job.Spec.Template.Spec
	spec.RestartPolicy = corev1.RestartPolicyNever
	spec.PriorityClassName = ""
	spec.ActiveDeadlineSeconds = new(int64((12 * time.Hour).Seconds()))
	labels := map[string]string{"app.kubernetes.io/name": "kubeadm-operator", "app.kubernetes.io/component": "download"}
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: t.Namespace, GenerateName: "download-", Labels: labels}, Spec: spec}
}
