// Package runner starts, collects and deletes every Job that runs on a node.
//
// Every Job goes through the same steps. Its request is stored in a Secret. The Job is created at the end of a pass in which some
// feature has asked for it. Its result is read from its pod. The Job and its Secret are deleted at the end of the first pass in
// which no feature asks for the Job any more.
package runner

import (
	"maps"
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

// Runner holds the operator's Jobs and their requests during one pass.
type Runner struct {
	Template nodejob.Template
	// Parallel may be nil.
	Parallel work.Parallel

	client   client.Client
	refusals nodejob.Refusals
	now      time.Time

	jobs     map[string]*Job
	requests map[string]*corev1.Secret
	slots    slots
	// wanted has the Jobs that this pass has asked for. A nil entry means: keep whatever exists, but do not create the Job.
	wanted map[string]*batchv1.Job
	// writers are the wanted Jobs that need a writer slot.
	writers []work.Attempt
	// open has the writers whose attempts this pass has seen, and that have no result yet.
	open map[string]bool
	// writersOn has the writers' Jobs on each node, sorted by name.
	writersOn map[types.UID][]*Job
	// logged has the Jobs whose results this pass has logged.
	logged map[string]bool
	frozen map[types.UID]bool
	// requestRefusal is why this pass could not store a request, or nil.
	requestRefusal error
}

// New returns the runner for the Jobs that a pass has read.
func New(found observe.Jobs, c client.Client, template nodejob.Template, refusals nodejob.Refusals, now time.Time) *Runner {
	r := &Runner{
		Template: template, client: c, refusals: refusals, now: now, slots: newSlots(found.Slots),
		jobs: map[string]*Job{}, requests: map[string]*corev1.Secret{}, wanted: map[string]*batchv1.Job{},
		open: map[string]bool{}, writersOn: map[types.UID][]*Job{}, logged: map[string]bool{}, frozen: map[types.UID]bool{},
	}
	for i, object := range found.Jobs {
		r.entry(object.ObjectMeta, object.Spec.Template.Spec.NodeName).object = &found.Jobs[i]
	}
	for i, pod := range found.Pods {
		job := r.entry(pod.ObjectMeta, pod.Spec.NodeName)
		job.pods = append(job.pods, &found.Pods[i])
	}
	for i, secret := range found.Plans {
		r.requests[secret.Name] = &found.Plans[i]
	}
	for _, name := range slices.Sorted(maps.Keys(r.jobs)) {
		if job := r.jobs[name]; job.writer {
			r.writersOn[job.NodeUID] = append(r.writersOn[job.NodeUID], job)
		}
	}
	r.checkWritersWithoutRequest()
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

// Writers returns the Jobs that may still change their nodes. A Job that has no request and has not started never will.
func (r *Runner) Writers() (writers []*Job) {
	for _, job := range r.jobs {
		if r.mayWrite(job) {
			writers = append(writers, job)
		}
	}
	slices.SortFunc(writers, func(a, b *Job) int { return strings.Compare(a.Name, b.Name) })
	return writers
}

func (r *Runner) mayWrite(job *Job) bool {
	return job.writer && job.Running() && (r.Planned(job.Name) || job.mayRunWithoutRequest())
}

// Writer returns a writer that is running on a node, or nil.
func (r *Runner) Writer(node types.UID) *Job {
	for _, job := range r.writersOn[node] {
		if r.mayWrite(job) {
			return job
		}
	}
	return nil
}

// Attempt describes a writer from its Job alone. It is used when the object whose status held the attempt has been deleted.
func (j *Job) Attempt(onWorker bool) work.Attempt {
	return work.Attempt{Step: j.Step, Purpose: work.Command, Job: j.Name, NodeUID: j.NodeUID, OnWorker: onWorker}
}

// Planned reports whether the request of a Job is stored.
func (r *Runner) Planned(name string) bool { return r.requests[name] != nil }

// Busy reports whether any Job is wanted.
func (r *Runner) Busy() bool { return len(r.wanted) > 0 }
