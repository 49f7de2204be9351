// Package nodejob builds the Jobs that run on nodes, and the Secrets that hold their plans.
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
)

// Labels of the Jobs, their pods and their plans.
const (
	// KindLabel is "writer", "rehearsal", "dry-run", "confirm", "inspect" or "purge".
	KindLabel      = "kubeadm-operator.dev/job"
	NameLabel      = "kubeadm-operator.dev/job-name"
	NodeUIDLabel   = "kubeadm-operator.dev/node-uid"
	ComponentLabel = "kubeadm-operator.dev/component"
	// RequestedAnnotation is the manager's own time, since it is compared with other times of the manager's.
	RequestedAnnotation = "kubeadm-operator.dev/requested"
	CommandAnnotation   = "kubeadm-operator.dev/command"

	KindWriter    = "writer"
	kindInspect   = "inspect"
	kindRehearsal = "rehearsal"
	kindDryRun    = "dry-run"
	kindConfirm   = "confirm"
	kindPurge     = "purge"
	planKey       = "plan.json"
	// processesDir is where a Job has the node's /proc.
	processesDir = "/kubeadm-operator-processes"
)

// Refusals say, from one pass to the next, why a Job of that name or its pod could not be created.
type Refusals map[string]error

// AdmissionTimeout bounds a request that a webhook may hold up. Several must fit into one pass of the loop.
const AdmissionTimeout = 3 * time.Second

// Denied reports whether an error is admission's verdict, so that asking again would not help.
func Denied(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}

// Template is what every Job takes from the manager's own Pod.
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

// Guard returns the static pod that finishes a change if the node restarts, and takes a trial back. It has a writer's rights and no plan.
func (t Template) Guard() *corev1.Pod {
	job := t.job("", &corev1.Node{}, time.Time{}, nil, "--guard")
	mountNode(job)
	spec := job.Spec.Template.Spec
	// The writer's own image is on the node, and a static pod can have no pull secret.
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
		Data:       map[string][]byte{planKey: data},
	}, err
}

// For returns the Job of a stored plan, or nil if this release cannot make it.
func (t Template) For(stored *corev1.Secret, node *corev1.Node, now time.Time) *batchv1.Job {
	request, err := plan.Decode[plan.Request](stored.Data[planKey])
	switch {
	case err != nil:
		return nil
	case request.Rehearsal != nil:
		return t.rehearsal(node, request, now)
	}
	return t.writer(node, request, now)
}

// mountNode is for the Jobs that write. Without DAC_OVERRIDE, uid 0 could not write a directory that belongs to another
// user, as /etc/kubernetes does with kubespray, or that has the mode 0555, as /usr/bin has on RHEL. Every writer gets it,
// so that a rollback still works if the owner changes in the meantime.
func mountNode(job *batchv1.Job) {
	job.Spec.Template.Spec.Containers[0].SecurityContext.Capabilities.Add = []corev1.Capability{"DAC_OVERRIDE"}
	mountHost(job, "kubernetes", kubeadm.Dir, corev1.HostPathDirectory, false)
	mountHost(job, "pod-logs", kubelet.PodLogsDir, corev1.HostPathDirectoryOrCreate, true)
}

func mountPlan(job *batchv1.Job, volume string) {
	mount(job, volume, "/plan", true, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: job.Name, DefaultMode: new(int32(0o400))}})
}

func kindOf(request *plan.Request) string {
	switch {
	case request.Rehearsal != nil:
		return kindRehearsal
	case request.DryRun:
		return kindDryRun
	case request.Confirm != nil:
		return kindConfirm
	}
	return KindWriter
}

func (t Template) writer(node *corev1.Node, request *plan.Request, now time.Time) *batchv1.Job {
	labels := map[string]string{KindLabel: kindOf(request), ComponentLabel: string(request.Target.Component)}
	job := t.job(request.ID, node, now, labels, "--plan", "/plan/"+planKey)
	if request.Command != nil {
		job.Annotations[CommandAnnotation] = request.Command.String() // the pod shares the map
	}
	if request.Image != "" {
		runIn(job, request.Image)
	}
	switch {
	case !request.DryRun:
		mountNode(job)
	case request.Probe != nil:
		job.Spec.Template.Spec.PriorityClassName = "" // A kubelet would admit a critical Pod although it refuses all others.
	case request.Image == "" || request.Kubelet != nil || request.Proxy != nil: // else it is only pulled
		mountHost(job, "kubernetes", kubeadm.Dir, corev1.HostPathDirectory, true)
	}
	if request.Kubelet != nil {
		reachKubelet(job, request)
	}
	if request.Proxy != nil {
		job.Annotations[CommandAnnotation] = "kube-proxy's change"
	}
	mountPlan(job, "plan")
	if request.DryRun || request.Confirm != nil {
		return job
	}
	// A writer whose pod is deleted goes on. This is time enough to verify, roll back and verify again.
	longest := 2*(request.Wait.Timeout.Duration+request.Wait.MinReady.Duration) + time.Minute
	if request.Checks != nil {
		longest += check.LongestChange
		hearVerdicts(job, request.Checks.ByManager)
	}
	job.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(longest.Seconds()))
	return job
}

func reachKubelet(job *batchv1.Job, request *plan.Request) {
	mountHost(job, "kubelet", kubelet.Dir, corev1.HostPathDirectory, request.DryRun)
	pod, program := &job.Spec.Template.Spec, request.Kubelet.Program
	// Without this the Job would hold on to the volumes of pods that have since ended.
	pod.Containers[0].VolumeMounts[len(pod.Containers[0].VolumeMounts)-1].MountPropagation = new(corev1.MountPropagationHostToContainer)
	if request.Command == nil {
		job.Annotations[CommandAnnotation] = "the kubelet's change"
	}
	if program != "" {
		kind := corev1.HostPathDirectoryOrCreate // so that a writer with a wrong path starts, and refuses
		if request.DryRun {
			kind = corev1.HostPathDirectory
		}
		mount(job, "programs", plan.ProgramsDir, request.DryRun, corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path.Dir(program), Type: &kind}})
	}
	pod.HostPID = request.RestartsKubelet() && !request.DryRun
	if pod.HostPID {
		// The runtime's default profile lets no signal out of a container.
		pod.Containers[0].SecurityContext.AppArmorProfile = &corev1.AppArmorProfile{Type: corev1.AppArmorProfileTypeUnconfined}
		return
	}
	// This shows the kubelet's command line, and unlike hostPID it lets no signal reach a process.
	mount(job, "processes", processesDir, true, corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/proc", Type: new(corev1.HostPathDirectory)}})
	pod.Containers[0].Args = append(pod.Containers[0].Args, "--processes", processesDir)
}

// job has no owner, so that deleting one of our objects never ends it. It requests no resources, so that it evicts
// nothing to fit.
func (t Template) job(name string, node *corev1.Node, now time.Time, more map[string]string, args ...string) *batchv1.Job {
	labels := map[string]string{"app.kubernetes.io/name": "kubeadm-operator", NameLabel: name, NodeUIDLabel: string(node.UID)}
	maps.Copy(labels, more)
	annotations := map[string]string{RequestedAnnotation: now.UTC().Format(time.RFC3339)}
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: t.Namespace, Name: name, Labels: labels, Annotations: annotations},
		Spec: batchv1.JobSpec{
			// Restarts count against the limit, and on reaching it the Job controller deletes the running pod.
			BackoffLimit:         new(int32(math.MaxInt32)),
			PodReplacementPolicy: new(batchv1.Failed),
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: annotations},
				Spec: corev1.PodSpec{
					NodeName:          node.Name,
					Tolerations:       []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
					PriorityClassName: "system-node-critical",
					// The probes are on the node's own addresses, and there may be no pod network.
					HostNetwork: true,
					DNSPolicy:   corev1.DNSDefault,
					// The kubelet restarts the container with no API server.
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

// mountHost also asks for the SELinux type spc_t, since the ordinary type of a container may not use the node's files.
// A node without SELinux ignores that.
func mountHost(job *batchv1.Job, name, path string, kind corev1.HostPathType, readOnly bool) {
	job.Spec.Template.Spec.SecurityContext = &corev1.PodSecurityContext{SELinuxOptions: &corev1.SELinuxOptions{Type: "spc_t"}}
	mount(job, name, path, readOnly, corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path, Type: &kind}})
}

func mount(job *batchv1.Job, name, path string, readOnly bool, source corev1.VolumeSource) {
	pod := &job.Spec.Template.Spec
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	pod.Containers[0].VolumeMounts = append(pod.Containers[0].VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path, ReadOnly: readOnly})
}
