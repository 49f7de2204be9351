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
	// mayHaveStarted is set for a writer with no plan, until its kubelet has been heard from.
	mayHaveStarted bool
}

func newJob(object metav1.ObjectMeta) *Job {
	requested, _ := time.Parse(time.RFC3339, object.Annotations[nodejob.RequestedAnnotation]) // zero counts as long ago
	job := &Job{Name: object.Labels[nodejob.NameLabel], NodeUID: types.UID(object.Labels[nodejob.NodeUIDLabel]), Requested: requested}
	job.writer = object.Labels[nodejob.KindLabel] == nodejob.KindWriter
	if job.writer {
		job.Component = v1alpha1.Component(object.Labels[nodejob.ComponentLabel])
		job.Command = object.Annotations[nodejob.CommandAnnotation]
	}
	return job
}

// answer returns the termination message of a run that ended well. It is read from the pod, since the Job
// controller may be what is being restarted.
func (j *Job) answer() (message []byte, answered bool) {
	if run := j.goodRun(); run != nil {
		return []byte(run.Message), true
	}
	return nil, false
}

// Ended returns when that run did, by its node's clock.
func (j *Job) Ended() time.Time {
	return cmp.Or(j.goodRun(), &corev1.ContainerStateTerminated{}).FinishedAt.Time
}

// RunningPod returns nil if the Job has no pod that runs.
func (j *Job) RunningPod() *corev1.Pod {
	return j.podThat(func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning })
}

// AnsweringPod returns the pod whose container has ended well, or nil. Its phase may still be Running.
func (j *Job) AnsweringPod() *corev1.Pod {
	return j.podThat(func(pod *corev1.Pod) bool { return goodRunOf(pod) != nil })
}

func (j *Job) podThat(matches func(*corev1.Pod) bool) *corev1.Pod {
	if j == nil {
		return nil
	}
	if at := slices.IndexFunc(j.pods, matches); at >= 0 {
		return j.pods[at]
	}
	return nil
}

func (j *Job) goodRun() *corev1.ContainerStateTerminated {
	if pod := j.AnsweringPod(); pod != nil {
		return goodRunOf(pod)
	}
	return nil
}

func goodRunOf(pod *corev1.Pod) *corev1.ContainerStateTerminated {
	for _, status := range pod.Status.ContainerStatuses {
		if ended := status.State.Terminated; ended != nil && ended.ExitCode == 0 {
			return ended
		}
	}
	return nil
}

// Running reports whether the Job may yet do something on its node.
func (j *Job) Running() bool {
	_, answered := j.answer()
	return !answered && j.imagePullFailure() == "" && (j.object != nil || slices.ContainsFunc(j.pods, alive))
}

// imagePullFailure returns why a writer cannot get the other image that it is to run in. It has done nothing, so it is
// given up, or it would hold the slot for good.
func (j *Job) imagePullFailure() string {
	if j.writer && !j.Started() && slices.ContainsFunc(j.pods, func(pod *corev1.Pod) bool { return len(pod.Spec.InitContainers) > 0 }) {
		return j.unpulled()
	}
	return ""
}

// exists is also true for a Job that was deleted after it had answered.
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
			if last := status.LastTerminationState.Terminated; last != nil && last.ExitCode != 0 && (last.Message != "" || last.Reason == "OOMKilled") {
				trouble = cmp.Or(last.Message, last.Reason)
			} else if waiting := status.State.Waiting; waiting != nil && waiting.Reason != "ContainerCreating" && waiting.Reason != "PodInitializing" {
				trouble = waiting.Reason + " " + waiting.Message
			}
		}
		break
	}
	return strings.TrimSpace(trouble)
}

// unpulled returns the kubelet's words if it could not get the image of the Job's main container, or "".
func (j *Job) unpulled() string {
	for _, pod := range j.pods {
		for _, status := range pod.Status.ContainerStatuses {
			if w := status.State.Waiting; w != nil && slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"}, w.Reason) {
				return "image " + status.Image + " cannot be pulled: " + w.Message
			}
		}
	}
	return ""
}

// waited returns for how long the Job has had a pod. While admission refuses one, that is zero.
func (j *Job) waited(now time.Time) (longest time.Duration) {
	for _, pod := range j.pods {
		longest = max(longest, now.Sub(pod.CreationTimestamp.Time))
	}
	return min(longest, now.Sub(j.Requested))
}

// Started reports whether one of its pods has got as far as running, and so no longer needs the plan's Secret.
func (j *Job) Started() bool {
	return slices.ContainsFunc(j.pods, func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning })
}
