// Package nodejob is the one place that builds, starts and collects the Jobs that run on nodes.
package nodejob

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
)

// AdmissionTimeout bounds a request that a webhook may hold up. Several must fit into one pass of the loop.
const AdmissionTimeout = 3 * time.Second

// Refusals say, from one pass to the next, why a Job of that name or its pod could not be created.
type Refusals map[string]error

// Jobs are the operator's Jobs and plans at one moment.
type Jobs struct {
	client   client.Client
	template Template
	refusals Refusals
	now      time.Time

	jobs  map[string]*Job
	plans map[string]*corev1.Secret
	// wanted are the Jobs that have been asked for. One is nil if it can only be kept, for lack of its plan.
	wanted map[string]*batchv1.Job
}

// Read lists them.
func Read(ctx context.Context, c client.Client, template Template, refusals Refusals, now time.Time) (*Jobs, error) {
	var jobs batchv1.JobList
	var pods corev1.PodList
	var secrets corev1.SecretList
	for _, list := range []client.ObjectList{&jobs, &pods, &secrets} {
		if err := c.List(ctx, list, client.InNamespace(template.Namespace), client.HasLabels{KindLabel}); err != nil {
			return nil, fmt.Errorf("list the Jobs: %w", err)
		}
	}
	all := &Jobs{client: c, template: template, refusals: refusals, now: now, jobs: map[string]*Job{}, plans: map[string]*corev1.Secret{}, wanted: map[string]*batchv1.Job{}}
	entry := func(object metav1.ObjectMeta) *Job {
		job := newJob(object)
		if all.jobs[job.Name] == nil {
			all.jobs[job.Name] = job
		}
		return all.jobs[job.Name]
	}
	for i := range jobs.Items {
		job := entry(jobs.Items[i].ObjectMeta)
		job.object, job.Node = &jobs.Items[i], jobs.Items[i].Spec.Template.Spec.NodeName
	}
	for i := range pods.Items {
		job := entry(pods.Items[i].ObjectMeta)
		job.pods, job.Node = append(job.pods, &pods.Items[i]), pods.Items[i].Spec.NodeName
	}
	for i := range secrets.Items {
		all.plans[secrets.Items[i].Name] = &secrets.Items[i]
	}
	return all, nil
}

// Get returns a Job by name, or nil.
func (all *Jobs) Get(name string) *Job { return all.jobs[name] }

// Writers returns those that are running.
func (all *Jobs) Writers() (writers []*Job) {
	for _, name := range slices.Sorted(maps.Keys(all.jobs)) {
		if job := all.jobs[name]; job.writer && job.Running() {
			writers = append(writers, job)
		}
	}
	return writers
}

// Writer returns a writer that is running on a node, or nil.
func (all *Jobs) Writer(node types.UID) *Job {
	for _, job := range all.Writers() {
		if job.NodeUID == node {
			return job
		}
	}
	return nil
}

// HasPlan reports whether the Job of that name can be started.
func (all *Jobs) HasPlan(name string) bool { return all.plans[name] != nil }

// StorePlan puts a request where its Job will find it. Its ID follows from its content, and names the Job.
func (all *Jobs) StorePlan(ctx context.Context, request plan.Request) error {
	data, err := json.Marshal(request)
	if err != nil {
		return err
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: all.template.Namespace, Name: request.ID, Labels: map[string]string{KindLabel: kindOf(&request)}},
		Immutable:  new(true),
		Data:       map[string][]byte{planKey: data},
	}
	if err := all.client.Create(ctx, secret); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("store the plan of Job %s: %w", request.ID, err)
	}
	// It outlives this pass, since a status that names it may be stored though that seems to fail.
	all.plans[request.ID], all.wanted[request.ID] = secret, nil
	return nil
}

// Want asks for the Job of a stored plan. The node's journal makes it safe to start a writer again.
func (all *Jobs) Want(name string, node *corev1.Node) {
	if all.wanted[name] = nil; !all.HasPlan(name) {
		return
	}
	switch request, err := plan.Decode[plan.Request](all.plans[name].Data[planKey]); {
	case err != nil: // a plan of another release's format is kept for the Job that that release made
	case request.Rehearsal != nil:
		all.wanted[name] = all.template.rehearsal(node, request, all.now)
	default:
		all.wanted[name] = all.template.writer(node, request, all.now)
	}
}

// Freeze leaves the Jobs of a node as they are, because what the pass has learnt or decided about them is not stored.
func (all *Jobs) Freeze(node types.UID) {
	for name, job := range all.jobs {
		if job.NodeUID == node {
			all.wanted[name] = nil
		}
	}
	for name := range all.plans {
		if all.jobs[name] == nil && all.wanted[name] == nil {
			all.wanted[name] = nil
		}
	}
}

// WantInspection asks for the Job that reports one page of a node's inspection.
func (all *Jobs) WantInspection(name string, node *corev1.Node, files []string, page int) {
	all.wanted[name] = all.template.inspection(name, node, files, page, all.now)
}

func purgeName(node *corev1.Node) string { return "purge-" + digest.Of(string(node.UID)) }

// Purging reports whether that Job has been made for a node.
func (all *Jobs) Purging(node *corev1.Node) bool { return all.Get(purgeName(node)) != nil }

// WantPurge asks for the Job that removes a node's state folder, and returns its name.
func (all *Jobs) WantPurge(node *corev1.Node) string {
	name := purgeName(node)
	all.wanted[name] = all.template.job(name, node, all.now, map[string]string{KindLabel: kindPurge}, "--purge")
	mountNode(all.wanted[name])
	return name
}

// Result returns the result of a writer or a dry run, or nil while there may yet be one.
func (all *Jobs) Result(name string) *plan.Result {
	lost := func(why string) *plan.Result { return &plan.Result{Outcome: v1alpha1.OutcomeUnknown, Message: why} }
	job := all.Get(name)
	if job != nil {
		if answer, answered := job.Answer(); answered {
			result, err := plan.Decode[plan.Result](answer)
			if err != nil {
				return lost(fmt.Sprintf("the result of Job %s is of no use: %v", name, err))
			}
			if result.ID != name {
				return lost(fmt.Sprintf("the result of Job %s is not one to its plan", name))
			}
			return result
		}
		if why := job.stillborn(); why != "" {
			return &plan.Result{Outcome: v1alpha1.OutcomeRefused, Message: why}
		}
	}
	if all.HasPlan(name) || job != nil && job.Started() {
		return nil
	}
	return lost(fmt.Sprintf("the plan of Job %s was deleted before its result came in", name))
}

// Verdict is Result for a Job that writes nothing, and so can be given up: for a host path that is missing, or once it
// has had a pod for that long.
func (all *Jobs) Verdict(ctx context.Context, name string, limit time.Duration) *plan.Result {
	refused := func(why string) *plan.Result { return &plan.Result{Outcome: v1alpha1.OutcomeRefused, Message: why} }
	job := all.Get(name)
	if result := all.Result(name); result != nil || job == nil {
		return result
	}
	if words := all.missingHostPath(ctx, name); words != "" {
		return refused("the kubelet would not start it: " + words)
	}
	if job.Waited(all.now) > limit {
		return refused(fmt.Sprintf("it had no result within %s%s", limit, all.Trouble(name)))
	}
	return nil
}

// Guard returns the static pod for a Request.
func (all *Jobs) Guard() *corev1.Pod { return all.template.guard() }

// Busy reports whether any Job is wanted.
func (all *Jobs) Busy() bool { return len(all.wanted) > 0 }

// StandIn creates the pod of each Job that has had none for that long. The Job controller is part of the controller
// manager, which may be the very thing to repair.
func (all *Jobs) StandIn(ctx context.Context, patience time.Duration) {
	var missing []client.Object
	for _, name := range slices.Sorted(maps.Keys(all.jobs)) {
		job := all.jobs[name]
		if job.object == nil || job.object.DeletionTimestamp != nil || slices.ContainsFunc(job.pods, alive) || all.now.Sub(job.Requested) < patience {
			continue
		}
		owner := metav1.NewControllerRef(job.object, batchv1.SchemeGroupVersion.WithKind("Job"))
		owner.BlockOwnerDeletion = nil // which would take the right to update Jobs
		pod := &corev1.Pod{ObjectMeta: job.object.Spec.Template.ObjectMeta, Spec: job.object.Spec.Template.Spec}
		pod.Namespace, pod.Name, pod.OwnerReferences = job.object.Namespace, job.Name, []metav1.OwnerReference{*owner}
		if at := slices.IndexFunc(job.pods, func(p *corev1.Pod) bool { return p.Name == pod.Name }); at < 0 {
			missing = append(missing, pod)
		} else if all.now.Sub(job.pods[at].CreationTimestamp.Time) > time.Minute { // so as not to flood a kubelet that rejects it
			_ = all.remove(ctx, job.pods[at]) // the next pass tries again
		}
	}
	all.create(ctx, missing)
}

// create notes each failure instead of returning it. Admission may refuse every pod, or hang, and the loop has to go on
// so that status can say so. All objects share one time limit, and writers go first.
func (all *Jobs) create(ctx context.Context, objects []client.Object) {
	ctx, cancel := context.WithTimeout(ctx, AdmissionTimeout)
	defer cancel()
	for _, writers := range []bool{true, false} {
		for _, object := range objects {
			if (object.GetLabels()[KindLabel] == kindWriter) != writers {
				continue
			}
			delete(all.refusals, object.GetName())
			err := client.IgnoreAlreadyExists(all.client.Create(ctx, object))
			if err != nil && ctx.Err() != nil {
				err = errAdmissionHangs
			}
			if err != nil {
				all.refusals[object.GetName()] = err
			}
		}
	}
}

var errAdmissionHangs = fmt.Errorf("the API server did not create it or its pod within %s: check whether an admission webhook hangs", AdmissionTimeout)

// Refusal returns why a Job or its pod could not be created, or nil.
func (all *Jobs) Refusal(name string) error {
	if job := all.jobs[name]; job != nil && len(job.pods) > 0 {
		return nil
	}
	return all.refusals[name]
}

// Denied reports whether an error is admission's verdict, so that asking again would not help.
func Denied(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}

// Blocked returns a finding if admission denies a Job or its pod, and otherwise nil.
func (all *Jobs) Blocked() *condition.Finding {
	for _, name := range slices.Sorted(maps.Keys(all.refusals)) {
		if err := all.Refusal(name); Denied(err) {
			return &condition.Finding{Reason: v1alpha1.ReasonBlocked, Message: fmt.Sprintf(
				"Job %s cannot run, because the API server denies it or its pod. Exempt namespace %s from the policy or quota that this error names: %v",
				name, all.template.Namespace, err)}
		}
	}
	return nil
}

// Trouble says what keeps a Job from running, in a form that can end a sentence, or returns "".
func (all *Jobs) Trouble(name string) string {
	var trouble string
	if err := all.Refusal(name); err != nil {
		trouble = err.Error()
	}
	if job := all.jobs[name]; job != nil && len(job.pods) > 0 {
		trouble = job.trouble()
	}
	if trouble == "" {
		return ""
	}
	return "; Job " + name + " is in trouble: " + trouble
}

// Sync deletes the Jobs, pods and plans that have not been asked for since Read, and only then creates the missing
// Jobs. So two writers never exist at once, not even a finished one beside the next.
func (all *Jobs) Sync(ctx context.Context) error {
	if err := all.prune(ctx); err != nil {
		return fmt.Errorf("prune the Jobs: %w", err)
	}
	maps.DeleteFunc(all.refusals, func(name string, _ error) bool { return all.wanted[name] == nil })
	var missing []client.Object
	for _, name := range slices.Sorted(maps.Keys(all.wanted)) {
		if object := all.wanted[name]; object != nil && !all.jobs[name].exists() {
			missing = append(missing, object)
		}
	}
	all.create(ctx, missing)
	return nil
}

func (all *Jobs) prune(ctx context.Context) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(all.jobs)) {
		job := all.jobs[name]
		if _, wanted := all.wanted[name]; wanted {
			continue
		}
		if job.object != nil {
			errs = append(errs, all.remove(ctx, job.object))
		}
		for _, pod := range job.pods { // the garbage collector may be away too
			errs = append(errs, all.remove(ctx, pod))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(all.plans)) {
		if _, wanted := all.wanted[name]; !wanted {
			errs = append(errs, all.remove(ctx, all.plans[name]))
		}
	}
	return errors.Join(errs...)
}

func (all *Jobs) remove(ctx context.Context, object client.Object) error {
	if object.GetDeletionTimestamp() != nil {
		return nil
	}
	return client.IgnoreNotFound(all.client.Delete(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground)))
}
