// Package runner starts, collects and deletes every Job that runs on a node.
//
// Every Job has the same life. Its request is stored in a Secret, the plan. It is created at the end of a pass in which
// somebody has asked for it. Its result is read from its pod. It is deleted, with its plan, at the end of the first pass
// in which nobody asks for it any more.
package runner

import (
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodejob"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// Runner has the operator's Jobs and plans during one pass.
type Runner struct {
	Template nodejob.Template

	client   client.Client
	refusals nodejob.Refusals
	now      time.Time

	jobs  map[string]*Job
	plans map[string]*corev1.Secret
	slots slots
	// wanted has the Jobs that this pass has asked for. An entry is nil if what exists is only to be kept.
	wanted map[string]*batchv1.Job
	// writers are those among the wanted that need a slot.
	writers []work.Attempt
	// logged has the Jobs whose results this pass has logged.
	logged map[string]bool
	frozen map[types.UID]bool
	// planRefusal is why this pass could not store a plan, or nil.
	planRefusal error
}

// New returns the runner for the Jobs that a pass has read.
func New(found observe.Jobs, c client.Client, template nodejob.Template, refusals nodejob.Refusals, now time.Time) *Runner {
	r := &Runner{
		Template: template, client: c, refusals: refusals, now: now, slots: slots{found.Slots},
		jobs: map[string]*Job{}, plans: map[string]*corev1.Secret{}, wanted: map[string]*batchv1.Job{},
		logged: map[string]bool{}, frozen: map[types.UID]bool{},
	}
	for i, object := range found.Jobs {
		r.entry(object.ObjectMeta, object.Spec.Template.Spec.NodeName).object = &found.Jobs[i]
	}
	for i, pod := range found.Pods {
		job := r.entry(pod.ObjectMeta, pod.Spec.NodeName)
		job.pods = append(job.pods, &found.Pods[i])
	}
	for i, secret := range found.Plans {
		r.plans[secret.Name] = &found.Plans[i]
	}
	r.doubtLostPlans()
	return r
}

func (r *Runner) entry(object metav1.ObjectMeta, node string) *Job {
	job := newJob(object)
	job.Node = node
	if work.InFuture(job.Requested, r.now) {
		job.Requested = time.Time{} // Its age is not known, and zero counts as long ago.
	}
	if r.jobs[job.Name] == nil {
		r.jobs[job.Name] = job
	}
	return r.jobs[job.Name]
}

// Get returns a Job by name, or nil.
func (r *Runner) Get(name string) *Job { return r.jobs[name] }

// Writers returns the Jobs that may yet change their nodes. One that has no plan and has not started never will.
func (r *Runner) Writers() (writers []*Job) {
	for _, job := range r.jobs {
		if job.writer && job.Running() && (r.Planned(job.Name) || job.runsWithoutPlan()) {
			writers = append(writers, job)
		}
	}
	slices.SortFunc(writers, func(a, b *Job) int { return strings.Compare(a.Name, b.Name) })
	return writers
}

// Writer returns a writer that is running on a node, or nil.
func (r *Runner) Writer(node types.UID) *Job {
	for _, job := range r.Writers() {
		if job.NodeUID == node {
			return job
		}
	}
	return nil
}

// Attempt describes a writer by its Job alone, for when the object that stored its attempt has been deleted.
func (j *Job) Attempt(onWorker bool) work.Attempt {
	return work.Attempt{Step: j.Step, Purpose: work.Command, Job: j.Name, NodeUID: j.NodeUID, OnWorker: onWorker}
}

// Planned reports whether the plan of a Job is stored.
func (r *Runner) Planned(name string) bool { return r.plans[name] != nil }

// Busy reports whether any Job is wanted.
func (r *Runner) Busy() bool { return len(r.wanted) > 0 }
