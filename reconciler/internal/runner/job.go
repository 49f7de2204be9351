package runner

import (
	"cmp"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodejob"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// Job is a Job together with its pods. Either may have been deleted.
type Job struct {
	Name string
	// Step has the component that a writer may restart, if any.
	work.Step
	NodeUID   types.UID
	Requested time.Time

	writer bool
	object *batchv1.Job
	pods   []*corev1.Pod
	// mayHaveStarted is true for a writer whose request was deleted, until it is known whether its kubelet has started it.
	mayHaveStarted bool
}

func newJob(object metav1.ObjectMeta) *Job {
	requested, _ := time.Parse(time.RFC3339, object.Annotations[nodejob.RequestedAnnotation]) // A zero time counts as long ago.
	job := &Job{Name: object.Labels[nodejob.NameLabel], NodeUID: types.UID(object.Labels[nodejob.NodeUIDLabel]), Requested: requested}
	job.writer = object.Labels[nodejob.KindLabel] == nodejob.KindWriter
	if job.writer {
		job.Component = v1alpha1.Component(object.Labels[nodejob.ComponentLabel])
		job.Command = object.Annotations[nodejob.CommandAnnotation]
	}
	return job
}

// answer returns the termination message of a container that exited with code 0. It is read from the pod, because the Job
// controller is part of the controller manager, which may be the component that is being restarted.
func (j *Job) answer() (message []byte, answered bool) {
	if run := j.successfulRun(); run != nil {
		return []byte(run.Message), true
	}
	return nil, false
}

// Ended returns when the Job's container exited with code 0, by its node's clock.
func (j *Job) Ended() time.Time {
	return cmp.Or(j.successfulRun(), &corev1.ContainerStateTerminated{}).FinishedAt.Time
}

// RunningPod returns a running pod of the Job, or nil.
func (j *Job) RunningPod() *corev1.Pod {
	return j.findPod(func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning })
}

// AnsweringPod returns the pod whose container has exited with code 0, or nil. The pod's phase may still be Running.
func (j *Job) AnsweringPod() *corev1.Pod {
	return j.findPod(func(pod *corev1.Pod) bool { return successfulRunOf(pod) != nil })
}

func (j *Job) findPod(matches func(*corev1.Pod) bool) *corev1.Pod {
	if j == nil {
		return nil
	}
	if at := slices.IndexFunc(j.pods, matches); at >= 0 {
		return j.pods[at]
	}
	return nil
}

func (j *Job) successfulRun() *corev1.ContainerStateTerminated {
	if pod := j.AnsweringPod(); pod != nil {
		return successfulRunOf(pod)
	}
	return nil
}

func successfulRunOf(pod *corev1.Pod) *corev1.ContainerStateTerminated {
	for _, status := range pod.Status.ContainerStatuses {
		if ended := status.State.Terminated; ended != nil && ended.ExitCode == 0 {
			return ended
		}
	}
	return nil
}

// Running reports whether the Job may still do something on its node.
func (j *Job) Running() bool {
	_, answered := j.answer()
	return !answered && j.imagePullFailure() == "" && (j.object != nil || slices.ContainsFunc(j.pods, alive))
}

// imagePullFailure is for a writer that runs in an image other than the operator's. It returns why that image cannot be pulled,
// or "". Such a writer has changed nothing, so the manager gives up on it. Otherwise it would hold the writer slot forever.
func (j *Job) imagePullFailure() string {
	if j.writer && !j.Started() && slices.ContainsFunc(j.pods, func(pod *corev1.Pod) bool { return len(pod.Spec.InitContainers) > 0 }) {
		return j.pullError()
	}
	return ""
}

// exists reports whether the Job exists. A Job that was deleted after it returned its result also counts, so that it is not
// created again.
func (j *Job) exists() bool {
	if j == nil {
		return false
	}
	_, answered := j.answer()
	return answered || j.object != nil
}

func alive(pod *corev1.Pod) bool { return pod.Status.Phase != corev1.PodFailed }

func (j *Job) trouble() (trouble string) {
	for _, pod := range j.pods {
		if !alive(pod) {
			trouble = pod.Status.Reason + " " + pod.Status.Message
			continue
		}
		trouble = ""
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			last := status.LastTerminationState.Terminated
			waiting := status.State.Waiting
			if last != nil && last.ExitCode != 0 && (last.Message != "" || last.Reason == "OOMKilled") {
				trouble = cmp.Or(last.Message, last.Reason)
			} else if waiting != nil && waiting.Reason != "ContainerCreating" && waiting.Reason != "PodInitializing" {
				trouble = waiting.Reason + " " + waiting.Message
			}
		}
		break
	}
	return strings.TrimSpace(trouble)
}

// pullError returns the kubelet's error if the kubelet could not pull the image of the Job's main container, or "".
func (j *Job) pullError() string {
	for _, pod := range j.pods {
		for _, status := range pod.Status.ContainerStatuses {
			w := status.State.Waiting
			if w != nil && slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"}, w.Reason) {
				return "image " + status.Image + " cannot be pulled: " + w.Message
			}
		}
	}
	return ""
}

// waited returns how long the Job has had a pod. It is zero while admission denies the pod.
func (j *Job) waited(now time.Time) (longest time.Duration) {
	for _, pod := range j.pods {
		longest = max(longest, now.Sub(pod.CreationTimestamp.Time))
	}
	return min(longest, now.Sub(j.Requested))
}

// Started reports whether one of the Job's pods is running, and so no longer needs the Secret with the request.
func (j *Job) Started() bool {
	return j.RunningPod() != nil
}
