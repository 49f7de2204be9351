// Package nodejob builds the Jobs that run on nodes, and the Secrets that hold their requests.
package nodejob

import (
	"encoding/json"
	"maps"
	"math"
	"path"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/internal/check"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// The labels and annotations of the Jobs, their pods and their request Secrets.
const (
	// KindLabel is "writer", "rehearsal", "dry-run", "confirm", "backup", "rescue", "inspect" or "purge".
	KindLabel      = "kubeadm-operator.dev/job"
	NameLabel      = "kubeadm-operator.dev/job-name"
	NodeUIDLabel   = "kubeadm-operator.dev/node-uid"
	ComponentLabel = "kubeadm-operator.dev/component"
	// RequestedAnnotation says when the Job was requested. It uses the manager's clock, because it is compared with other
	// times from that clock.
	RequestedAnnotation = "kubeadm-operator.dev/requested"
	CommandAnnotation   = "kubeadm-operator.dev/command"

	KindWriter    = "writer"
	kindInspect   = "inspect"
	kindRehearsal = "rehearsal"
	kindDryRun    = "dry-run"
	kindConfirm   = "confirm"
	kindPurge     = "purge"
	kindBackup    = "backup"
	kindRescue    = "rescue"
	requestKey    = "plan.json"
	// processesDir is where a Job mounts the node's /proc.
	processesDir = "/kubeadm-operator-processes"
)

// Refusals maps the name of a Job to the reason why the Job or its pod could not be created. It is kept from one pass to the
// next.
type Refusals map[string]error

// AdmissionTimeout limits an API call that a webhook may delay. Several such calls must fit into one pass of the loop.
const AdmissionTimeout = 3 * time.Second

// Denied reports whether an error is a refusal by admission, so that trying again would not help.
func Denied(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}

// Template holds the settings that every Job copies from the manager's own Pod.
type Template struct {
	Namespace   string
	Image       string
	PullPolicy  corev1.PullPolicy
	PullSecrets []corev1.LocalObjectReference
}

// Inspection returns the Job that reports one page of a node's inspection.
func (t Template) Inspection(name string, node *corev1.Node, files []string, page int, now time.Time) *batchv1.Job {
	args := []string{"--page", strconv.Itoa(page)}
	for _, file := range files {
		args = append(args, "--file="+file)
	}
	job := t.job(name, node, now, map[string]string{KindLabel: kindInspect}, args...)
	mountHost(job, "kubernetes", kubeadm.Dir, corev1.HostPathDirectory, true)
	return job
}

// Guard returns the recovery pod: the static pod that finishes a change after a reboot, and rolls back a trial that was not
// confirmed. It has the same rights as a writer, but no request.
func (t Template) Guard() *corev1.Pod {
	job := t.job("", &corev1.Node{}, time.Time{}, nil, "--guard")
	mountNode(job)
	return asStaticPod(job)
}

// RescuePod returns the static pod that repairs a node when no Job can start. It has the rights of a writer that restarts the
// kubelet, but of the kubelet's directory it has only the certificates. validity is the lifetime of a new certificate, or 0.
func (t Template) RescuePod(after, validity time.Duration) *corev1.Pod {
	job := t.job("", &corev1.Node{}, time.Time{}, nil, "--rescue-after="+after.String(), "--validity="+validity.String())
	mountNode(job)
	mountHost(job, "kubelet-certificates", kubelet.CertificatesDir, corev1.HostPathDirectoryOrCreate, false)
	allowSignals(&job.Spec.Template.Spec)
	return asStaticPod(job)
}

func asStaticPod(job *batchv1.Job) *corev1.Pod {
	spec := job.Spec.Template.Spec
	// A static pod cannot have a pull secret. It does not need one, because the writer has already pulled the same image.
	spec.RestartPolicy = corev1.RestartPolicyAlways
	spec.ImagePullSecrets = nil
	spec.Containers[0].ImagePullPolicy = corev1.PullIfNotPresent
	return &corev1.Pod{Spec: spec}
}

// Purge returns the Job that removes a node's state directory.
func (t Template) Purge(name string, node *corev1.Node, now time.Time) *batchv1.Job {
	job := t.job(name, node, now, map[string]string{KindLabel: kindPurge}, "--purge")
	mountNode(job)
	return job
}

// Plan returns the Secret in which a Job finds its request.
func (t Template) Plan(request plan.Request) (*corev1.Secret, error) {
	data, err := json.Marshal(request)
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: t.Namespace, Name: request.ID, Labels: map[string]string{KindLabel: kindOf(&request)}},
		Immutable:  new(true),
		Data:       map[string][]byte{requestKey: data},
	}, err
}

// For returns the Job for a stored request, or nil if this release cannot build that Job.
func (t Template) For(stored *corev1.Secret, node *corev1.Node, now time.Time) *batchv1.Job {
	request, err := plan.Decode[plan.Request](stored.Data[requestKey])
	switch {
	case err != nil:
		return nil
	case request.Rehearsal != nil:
		return t.rehearsal(node, request, now)
	case kindOf(request) == kindBackup:
		return t.backup(node, request, now)
	}
	return t.writer(node, request, now)
}

// mountNode gives a Job write access to the node. Without DAC_OVERRIDE, uid 0 could not write to a directory that belongs to
// another user, as /etc/kubernetes does with kubespray, or that has the mode 0555, as /usr/bin has on RHEL. Every writer gets
// the capability, so that a rollback still works if the owner changes in the meantime.
func mountNode(job *batchv1.Job) {
	job.Spec.Template.Spec.Containers[0].SecurityContext.Capabilities.Add = []corev1.Capability{"DAC_OVERRIDE"}
	mountHost(job, "kubernetes", kubeadm.Dir, corev1.HostPathDirectory, false)
	mountHost(job, "pod-logs", kubelet.PodLogsDir, corev1.HostPathDirectoryOrCreate, true)
}

func mountRequest(job *batchv1.Job, volume string) {
	mount(job, volume, "/plan", true, corev1.VolumeSource{
		Secret: &corev1.SecretVolumeSource{SecretName: job.Name, DefaultMode: new(int32(0o400))},
	})
}

func kindOf(request *plan.Request) string {
	switch {
	case request.Rehearsal != nil:
		return kindRehearsal
	case request.Backup != nil && request.Backup.Step != plan.BackupSave:
		return kindBackup
	case request.DryRun:
		return kindDryRun
	case request.Confirm != nil:
		return kindConfirm
	case request.Rescue != nil:
		return kindRescue
	}
	return KindWriter
}

func (t Template) writer(node *corev1.Node, request *plan.Request, now time.Time) *batchv1.Job {
	labels := map[string]string{KindLabel: kindOf(request), ComponentLabel: string(request.Target.Component)}
	job := t.job(request.ID, node, now, labels, "--plan", "/plan/"+requestKey)
	if request.Command != nil {
		// This annotates the pod too, because the Job and its pod template share the map.
		job.Annotations[CommandAnnotation] = request.Command.String()
	}
	if request.Image != "" {
		runInImage(job, request.Image)
	}
	switch {
	case !request.DryRun:
		mountNode(job)
	case request.Probe != nil:
		// The probe must be an ordinary Pod, because a kubelet admits a critical Pod even while it refuses all others.
		job.Spec.Template.Spec.PriorityClassName = ""
	case request.KubeletCertificates:
		// A full node would evict another pod to admit a critical one, which a list of dates is not worth.
		job.Spec.Template.Spec.PriorityClassName = ""
		mountHost(job, "kubelet-certificates", kubelet.CertificatesDir, corev1.HostPathDirectory, true)
	case request.Image == "" || request.Kubelet != nil || request.Proxy != nil:
		// Any other dry run only pulls an image, and needs nothing from the node.
		mountHost(job, "kubernetes", kubeadm.Dir, corev1.HostPathDirectory, true)
	}
	if request.Kubelet != nil {
		addKubeletAccess(job, request)
	}
	addEtcdAccess(job, request)
	if request.Proxy != nil {
		job.Annotations[CommandAnnotation] = work.ProxyChange
	}
	mountRequest(job, "plan")
	if kindOf(request) != KindWriter {
		return job
	}
	// A writer keeps working if its pod is deleted. The grace period is long enough to verify, roll back and verify again.
	longest := 2*(request.Wait.Timeout.Duration+request.Wait.MinReady.Duration) + time.Minute
	if request.Checks != nil {
		longest += check.LongestChange
		receiveCheckResults(job, request.Checks.ByManager)
	}
	job.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(longest.Seconds()))
	return job
}

func mountKubeletDir(job *batchv1.Job, readOnly bool) {
	mountHost(job, "kubelet", kubelet.Dir, corev1.HostPathDirectory, readOnly)
	mounts := job.Spec.Template.Spec.Containers[0].VolumeMounts
	// Without mount propagation, the Job would keep the volumes of other pods mounted after those pods have ended.
	mounts[len(mounts)-1].MountPropagation = new(corev1.MountPropagationHostToContainer)
}

// allowSignals lets a pod see the node's processes, and send signals to those that run as root.
func allowSignals(pod *corev1.PodSpec) {
	pod.HostPID = true
	// The runtime's default AppArmor profile does not let a container send signals to processes outside it.
	pod.Containers[0].SecurityContext.AppArmorProfile = &corev1.AppArmorProfile{Type: corev1.AppArmorProfileTypeUnconfined}
}

func addKubeletAccess(job *batchv1.Job, request *plan.Request) {
	mountKubeletDir(job, request.DryRun)
	pod, program := &job.Spec.Template.Spec, request.Kubelet.Program
	if request.Command == nil {
		job.Annotations[CommandAnnotation] = work.KubeletChange
	}
	if program != "" {
		// Let a writer with a wrong path start, so that it can report the mistake.
		kind := corev1.HostPathDirectoryOrCreate
		if request.DryRun {
			kind = corev1.HostPathDirectory
		}
		mount(job, "programs", plan.ProgramsDir, request.DryRun, corev1.VolumeSource{
			HostPath: &corev1.HostPathVolumeSource{Path: path.Dir(program), Type: &kind},
		})
	}
	if request.RestartsKubelet() && !request.DryRun {
		allowSignals(pod)
		return
	}
	// Mounting /proc lets the Job read the kubelet's command line. Unlike hostPID, it does not let the Job send signals.
	mount(job, "processes", processesDir, true, corev1.VolumeSource{
		HostPath: &corev1.HostPathVolumeSource{Path: "/proc", Type: new(corev1.HostPathDirectory)},
	})
	pod.Containers[0].Args = append(pod.Containers[0].Args, "--processes", processesDir)
}

// job returns the Job on which all others are based. It has no owner, so that deleting one of our objects never ends it. It
// requests no resources, so that no other pod is evicted to make room for it.
func (t Template) job(name string, node *corev1.Node, now time.Time, more map[string]string, args ...string) *batchv1.Job {
	labels := map[string]string{"app.kubernetes.io/name": "kubeadm-operator", NameLabel: name, NodeUIDLabel: string(node.UID)}
	maps.Copy(labels, more)
	annotations := map[string]string{RequestedAnnotation: now.UTC().Format(time.RFC3339)}
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: t.Namespace, Name: name, Labels: labels, Annotations: annotations},
		Spec: batchv1.JobSpec{
			// Container restarts count against this limit, and the Job controller deletes the running pod when it is reached.
			BackoffLimit:         new(int32(math.MaxInt32)),
			PodReplacementPolicy: new(batchv1.Failed),
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: annotations},
				Spec: corev1.PodSpec{
					NodeName:          node.Name,
					Tolerations:       []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
					PriorityClassName: "system-node-critical",
					// The components' probes use the node's own addresses, and there may be no pod network.
					HostNetwork: true,
					DNSPolicy:   corev1.DNSDefault,
					// With this policy the kubelet restarts the container even while no API server is available.
					RestartPolicy:                 corev1.RestartPolicyOnFailure,
					TerminationGracePeriodSeconds: new(int64(1)),
					AutomountServiceAccountToken:  new(false),
					EnableServiceLinks:            new(false),
					ImagePullSecrets:              t.PullSecrets,
					Containers: []corev1.Container{{
						Name:            "node",
						Image:           t.Image,
						ImagePullPolicy: t.PullPolicy,
						Args:            append([]string{"node", "job"}, args...),
						SecurityContext: &corev1.SecurityContext{
							RunAsUser:                new(int64(0)), // the owner of the manifests
							RunAsGroup:               new(int64(0)),
							Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
							AllowPrivilegeEscalation: new(false),
							ReadOnlyRootFilesystem:   new(true),
							SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
						},
					}},
				},
			},
		},
	}
}

// mountHost mounts a path of the node. It also asks for the SELinux type spc_t, because the ordinary type of a container may
// not use the node's files. A node without SELinux ignores the type.
func mountHost(job *batchv1.Job, name, path string, kind corev1.HostPathType, readOnly bool) {
	job.Spec.Template.Spec.SecurityContext = &corev1.PodSecurityContext{SELinuxOptions: &corev1.SELinuxOptions{Type: "spc_t"}}
	mount(job, name, path, readOnly, corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path, Type: &kind}})
}

func mount(job *batchv1.Job, name, path string, readOnly bool, source corev1.VolumeSource) {
	pod := &job.Spec.Template.Spec
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	pod.Containers[0].VolumeMounts = append(pod.Containers[0].VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path, ReadOnly: readOnly})
}
