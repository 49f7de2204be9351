package runner

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// doubtLostPlans finds the writers that have a pod and no plan, and that may be running although their pod does not say so.
//
// A writer can stop the kubelet or the API server before the kubelet has reported its pod as running. Giving it up then
// would end it in the middle of its change. So an inspection is started on its node. Once the kubelet has reported on
// that later pod and still not on the writer's, the writer has not started, and without its plan it never will.
func (r *Runner) doubtLostPlans() {
	for name, job := range r.jobs {
		if !job.writer || r.Planned(name) || !job.Running() || job.Started() || !slices.ContainsFunc(job.pods, mayStillRun) {
			continue
		}
		later := Inspection{"lost plan", name}.Job(0)
		r.wanted[later] = r.Template.Inspection(later, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: job.Node, UID: job.NodeUID}}, nil, 0, r.now)
		job.mayHaveStarted = !r.jobs[later].reported()
	}
}

func mayStillRun(pod *corev1.Pod) bool { return alive(pod) && pod.DeletionTimestamp == nil }

// reported is true once the kubelet has said that a pod of the Job runs, or how it has ended.
func (j *Job) reported() bool {
	return j != nil && slices.ContainsFunc(j.pods, func(pod *corev1.Pod) bool {
		return slices.Contains([]corev1.PodPhase{corev1.PodRunning, corev1.PodSucceeded, corev1.PodFailed}, pod.Status.Phase)
	})
}

// runsWithoutPlan reports whether a Job may be running whatever has become of its plan.
func (j *Job) runsWithoutPlan() bool { return j != nil && (j.Started() || j.mayHaveStarted) }
