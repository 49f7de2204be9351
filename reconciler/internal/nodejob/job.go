package nodejob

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
)

// Job is a Job together with its pods. Either may have been deleted.
type Job struct {
	Name    string
	Node    string
	NodeUID types.UID
	// Writes is the component that a writer may restart, if any. Command names what is no change of such a one's settings.
	Writes    v1alpha1.Component
	Command   string
	Requested time.Time

	writer bool
	object *batchv1.Job
	pods   []*corev1.Pod
}

func newJob(object metav1.ObjectMeta) *Job {
	requested, _ := time.Parse(time.RFC3339, object.Annotations[requestedAnnotation]) // zero counts as long ago
	job := &Job{Name: object.Labels[nameLabel], NodeUID: types.UID(object.Labels[nodeUIDLabel]), Requested: requested}
	if job.writer = object.Labels[KindLabel] == kindWriter; job.writer {
		job.Writes, job.Command = v1alpha1.Component(object.Labels[componentLabel]), object.Annotations[commandAnnotation]
	}
	return job
}

// Answer returns the termination message of a run that ended well. It is read from the pod, since the Job
// controller may be what is being restarted.
func (j *Job) Answer() (message []byte, answered bool) {
	if run := j.goodRun(); run != nil {
		return []byte(run.Message), true
	}
	return nil, false
}

// Ended returns when that run did, by its node's clock.
func (j *Job) Ended() time.Time {
	return cmp.Or(j.goodRun(), &corev1.ContainerStateTerminated{}).FinishedAt.Time
}

func (j *Job) goodRun() *corev1.ContainerStateTerminated {
	for _, pod := range j.pods {
		for _, status := range pod.Status.ContainerStatuses {
			if ended := status.State.Terminated; ended != nil && ended.ExitCode == 0 {
				return ended
			}
		}
	}
	return nil
}

// Running reports whether the Job may yet do something on its node.
func (j *Job) Running() bool {
	_, answered := j.Answer()
	return !answered && j.stillborn() == "" && (j.object != nil || slices.ContainsFunc(j.pods, alive))
}

// stillborn returns why a writer that is to run in another image than ours cannot. It has done nothing, so it is given
// up, or it would hold the slot for good.
func (j *Job) stillborn() string {
	if j.writer && !j.Started() && slices.ContainsFunc(j.pods, func(pod *corev1.Pod) bool { return len(pod.Spec.InitContainers) > 0 }) {
		return j.Unpulled()
	}
	return ""
}

// exists is also true for a Job that was deleted after it had answered.
func (j *Job) exists() bool {
	if j == nil {
		return false
	}
	_, answered := j.Answer()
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

// Unpulled returns the kubelet's words if it could not get the image of the Job's main container, or "".
func (j *Job) Unpulled() string {
	for _, pod := range j.pods {
		for _, status := range pod.Status.ContainerStatuses {
			if w := status.State.Waiting; w != nil && slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"}, w.Reason) {
				return "image " + status.Image + " cannot be pulled: " + w.Message
			}
		}
	}
	return ""
}

// Waited returns for how long the Job has had a pod. While admission refuses one, that is zero.
func (j *Job) Waited(now time.Time) (longest time.Duration) {
	for _, pod := range j.pods {
		longest = max(longest, now.Sub(pod.CreationTimestamp.Time))
	}
	return min(longest, now.Sub(j.Requested))
}

// Started reports whether one of its pods has got as far as running, and so no longer needs the plan's Secret.
func (j *Job) Started() bool {
	return slices.ContainsFunc(j.pods, func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning })
}
