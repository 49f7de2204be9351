package nodejob

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

var template = Template{Image: "localhost/operator"}

func podFor(t *testing.T, request plan.Request) corev1.PodSpec {
	request.Version = plan.Version
	stored, err := template.Plan(request)
	if err != nil {
		t.Fatal(err)
	}
	return template.For(stored, &corev1.Node{}, time.Time{}).Spec.Template.Spec
}

func TestEachPodHasOnlyTheRightsOfItsTask(t *testing.T) {
	node := &corev1.Node{}
	forRequest := func(request plan.Request) corev1.PodSpec { return podFor(t, request) }
	swap := plan.Request{
		Image: "localhost/kubelet", Kubelet: &plan.Kubelet{Program: "/usr/bin/kubelet"},
		Command: &v1alpha1.Command{UpgradeKubelet: &v1alpha1.UpgradeKubeletCommand{}},
	}
	swapCheck := swap
	swapCheck.DryRun = true
	rehearsal := plan.Request{Rehearsal: &plan.Rehearsal{Candidate: &corev1.Pod{}}}
	rehearsal.Target.Component = v1alpha1.ComponentScheduler
	rehearsal.Rehearsal.Candidate.Spec.Containers = []corev1.Container{{Name: "kube-scheduler", Command: []string{"kube-scheduler"}}}

	backup := func(step plan.BackupStep) plan.Request {
		return plan.Request{Backup: &plan.BackupRequest{Step: step, APIServer: apiServerPod()}}
	}
	restartServices := plan.Request{
		Kubelet: &plan.Kubelet{}, Command: &v1alpha1.Command{RestoreEtcd: &v1alpha1.RestoreEtcdCommand{Step: v1alpha1.RestoreRestartServices}},
	}

	for name, c := range map[string]struct {
		pod  corev1.PodSpec
		want string
	}{
		"inspection":                 {template.Inspection("i", node, nil, 0, time.Time{}).Spec.Template.Spec, "[] spc_t"},
		"rehearsal":                  {forRequest(rehearsal), "[] spc_t"},
		"dry run":                    {forRequest(plan.Request{DryRun: true}), "[] spc_t"},
		"probe":                      {forRequest(plan.Request{DryRun: true, Probe: &plan.Probe{}}), "[]"},
		"pull of an image":           {forRequest(plan.Request{DryRun: true, Image: "localhost/coredns"}), "[]"},
		"check of a config":          {forRequest(plan.Request{DryRun: true, Kubelet: &plan.Kubelet{}}), "[] spc_t /proc"},
		"check of a kubelet upgrade": {forRequest(swapCheck), "[] spc_t /proc"},
		"writer":                     {forRequest(plan.Request{}), "[DAC_OVERRIDE] spc_t"},
		"recovery pod":               {template.Guard().Spec, "[DAC_OVERRIDE] spc_t"},
		"purge":                      {template.Purge("p", node, time.Time{}).Spec.Template.Spec, "[DAC_OVERRIDE] spc_t"},
		"kubelet's writer":           {forRequest(plan.Request{Kubelet: &plan.Kubelet{}}), "[DAC_OVERRIDE] spc_t hostPID"},
		"kubelet upgrade":            {forRequest(swap), "[DAC_OVERRIDE] spc_t hostPID"},
		"saving of a backup":         {forRequest(backup(plan.BackupSave)), "[DAC_OVERRIDE] spc_t"},
		"verification":               {forRequest(backup(plan.BackupVerify)), "[NET_BIND_SERVICE] spc_t"},
		"upload":                     {forRequest(backup(plan.BackupUpload)), "[] spc_t"},
		"fetch":                      {forRequest(backup(plan.BackupFetch)), "[DAC_OVERRIDE] spc_t"},
		"download":                   {template.BackupReader("cp-1").Spec, "[] spc_t"},
		"check of a restore":         {forRequest(plan.Request{DryRun: true, Restore: &plan.RestoreRequest{}}), "[] spc_t"},
		"start of a restore":         {forRequest(plan.Request{Restore: &plan.RestoreRequest{}}), "[DAC_OVERRIDE] spc_t"},
		"restore pod":                {template.RestorePod(&plan.RestoreRequest{}, "").Spec, "[DAC_OVERRIDE] spc_t hostPID"},
		"restart after a restore":    {forRequest(restartServices), "[DAC_OVERRIDE] spc_t hostPID"},
	} {
		if got := rightsOf(c.pod); got != c.want {
			t.Errorf("the %s has %s, want %s", name, got, c.want)
		}
	}
}

func TestThePodsForEtcdWriteOnlyWhereTheyHaveTo(t *testing.T) {
	directories := []string{"/srv/audit", "/srv/keys"}
	backup := func(step plan.BackupStep) corev1.PodSpec {
		return podFor(t, plan.Request{Backup: &plan.BackupRequest{Step: step, Directories: directories, APIServer: apiServerPod()}})
	}
	restore := &plan.RestoreRequest{DataDir: "/var/lib/etcd", Directories: directories}
	for name, c := range map[string]struct {
		pod      corev1.PodSpec
		writable []string
	}{
		"saving of a backup": {backup(plan.BackupSave), []string{kubeadm.Dir}},
		"verification":       {backup(plan.BackupVerify), []string{plan.BackupsDir}},
		"upload":             {backup(plan.BackupUpload), []string{plan.BackupsDir}},
		"fetch":              {backup(plan.BackupFetch), []string{kubeadm.Dir}},
		"download":           {template.BackupReader("cp-1").Spec, nil},
		"check of a restore": {podFor(t, plan.Request{DryRun: true, Restore: restore}), nil},
		"start of a restore": {podFor(t, plan.Request{Restore: restore}), []string{kubeadm.Dir}},
		"restore pod":        {template.RestorePod(restore, "/srv/keys/config").Spec, []string{kubeadm.Dir, "/srv/keys", "/var/lib/etcd"}},
	} {
		if got := writableHostPaths(c.pod); !slices.Equal(got, c.writable) {
			t.Errorf("the %s can write to %v, want %v", name, got, c.writable)
		}
	}
}

// apiServerPod has a writable mount of the node, which a verification must not inherit.
func apiServerPod() *corev1.Pod {
	return &corev1.Pod{Spec: corev1.PodSpec{
		Containers: []corev1.Container{{
			Name: "kube-apiserver", Command: []string{"kube-apiserver"}, VolumeMounts: []corev1.VolumeMount{{Name: "kms", MountPath: "/run/kms"}},
		}},
		Volumes: []corev1.Volume{{Name: "kms", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/run/kms"}}}},
	}}
}

func writableHostPaths(pod corev1.PodSpec) (paths []string) {
	for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, mount := range c.VolumeMounts {
			at := slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })
			if host := pod.Volumes[at].HostPath; host != nil && !mount.ReadOnly {
				paths = append(paths, host.Path)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

func rightsOf(pod corev1.PodSpec) string {
	var added []corev1.Capability
	for _, c := range append(pod.InitContainers, pod.Containers...) {
		added = append(added, c.SecurityContext.Capabilities.Add...)
	}
	rights := fmt.Sprint(added)
	if pod.SecurityContext != nil {
		rights += " " + pod.SecurityContext.SELinuxOptions.Type
	}
	if pod.HostPID {
		rights += " hostPID"
	}
	for _, volume := range pod.Volumes {
		if volume.HostPath != nil && volume.HostPath.Path == "/proc" {
			rights += " /proc"
		}
	}
	return rights
}
