package check

import (
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

const (
	// customPatience allows for a controller manager that has just started. A Job's activeDeadlineSeconds are added to it.
	customPatience = 3 * time.Minute
	longestCustom  = 10 * time.Minute
	// customRetries replaces Kubernetes' default of 6, whose back-off would outlast the patience.
	customRetries = 2
	// keptForLogs is how long a Job stays that was not deleted, because it has failed or its writer was killed.
	keptForLogs = time.Hour
)

// NoCronJob is the error for a custom check whose CronJob does not exist.
type NoCronJob struct {
	v1alpha1.CustomCheck
	Namespace string
}

func (e NoCronJob) Error() string {
	return fmt.Sprintf("the custom check %s needs the CronJob %s in namespace %s, which does not exist. Create it or take the check out of spec.rollout.customChecks. A change that was refused for this then needs `kubectl kubeadm rollout retry`",
		e.Name, e.CronJob, e.Namespace)
}

// findCronJobs keeps a typing mistake from turning a check off, as it would if the check merely failed before each change.
func findCronJobs(ctx context.Context, api kubernetes.Interface, namespace string, custom []v1alpha1.CustomCheck) error {
	ctx, cancel := context.WithTimeout(ctx, briefly)
	defer cancel()
	for _, own := range custom {
		if _, err := api.BatchV1().CronJobs(namespace).Get(ctx, own.CronJob, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			return NoCronJob{own, namespace}
		}
	}
	return nil
}

// environment tells a custom check what is being changed. Behind the Service kubernetes it could reach any API server.
func (c Change) environment() []corev1.EnvVar {
	env := []corev1.EnvVar{{Name: "CHECK_NODE", Value: c.Node.Name}, {Name: "CHECK_COMPONENT", Value: string(c.Component)}}
	if _, port, err := net.SplitHostPort(c.Address); err == nil && c.Node.apiServerFlag("advertise-address") != "" {
		env = append(env, corev1.EnvVar{Name: "CHECK_API_SERVER", Value: "https://" + net.JoinHostPort(c.Node.apiServerFlag("advertise-address"), port)})
	}
	return env
}

func customSubject(own v1alpha1.CustomCheck) string {
	return "a Job from the CronJob " + own.CronJob + " completes"
}

func customChecks(custom []v1alpha1.CustomCheck, env []corev1.EnvVar) (checks []Check) {
	for _, own := range custom {
		checks = append(checks, Check{own.Name, customSubject(own), func(ctx context.Context, r *run) { r.add(r.runCustom(ctx, own, env)) }})
	}
	return checks
}

func (r *run) runCustom(ctx context.Context, own v1alpha1.CustomCheck, env []corev1.EnvVar) Finding {
	f := Finding{Subject: customSubject(own), State: Failed}
	for _, earlier := range r.before.Findings {
		if earlier.Subject == f.Subject && earlier.Check == own.Name && earlier.NoVerdict {
			return earlier // It cannot count against the change, so nobody should wait for it again.
		}
	}
	jobs, name := r.api.BatchV1().Jobs(r.Namespace), "check-"+own.Name+"-"+rand.String(8)
	if err := findCronJobs(ctx, r.api, r.Namespace, []v1alpha1.CustomCheck{own}); err != nil {
		f.Why = err.Error()
		return f
	}
	var job *batchv1.Job
	err := retry(ctx, r.Patience, func(ctx context.Context) error {
		template, err := r.api.BatchV1().CronJobs(r.Namespace).Get(ctx, own.CronJob, metav1.GetOptions{})
		if err != nil {
			return err
		}
		job = jobFrom(template, name, env)
		return ensure(ctx, jobs.Create, job)
	})
	if err != nil {
		f.Why = "its Job could not be created: " + err.Error()
		if r.cannotTell(f.Subject, err) {
			f.State = NotChecked
		}
		return f
	}
	patience := customPatience
	if seconds := job.Spec.ActiveDeadlineSeconds; seconds != nil {
		patience += time.Duration(min(*seconds, int64((longestCustom-customPatience).Seconds()))) * time.Second
	}
	repeat(ctx, patience, func(ctx context.Context) bool {
		if now, err := jobs.Get(ctx, name, metav1.GetOptions{}); err == nil {
			job = now
		}
		return endOf(job) != nil
	})
	f.State, f.Why, f.NoVerdict = verdictOf(job, r.Namespace, patience)
	if f.State == Passed || f.NoVerdict {
		cleaning, cancel := context.WithTimeout(context.WithoutCancel(ctx), briefly)
		defer cancel()
		_ = jobs.Delete(cleaning, name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}) // Otherwise it ends and goes by itself.
	}
	return f
}

func jobFrom(template *batchv1.CronJob, name string, env []corev1.EnvVar) *batchv1.Job {
	from := template.Spec.JobTemplate.DeepCopy()
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: from.Labels, Annotations: from.Annotations}, Spec: from.Spec}
	job.Spec.BackoffLimit = new(ptr.Deref(job.Spec.BackoffLimit, customRetries))
	job.Spec.TTLSecondsAfterFinished = new(int32(keptForLogs.Seconds())) // With a short one its result could be missed.
	pod := &job.Spec.Template.Spec
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			containers[i].Env = slices.Concat(env, containers[i].Env)
		}
	}
	return job
}

// endOf returns the condition with which a Job has ended, or nil.
func endOf(job *batchv1.Job) *batchv1.JobCondition {
	for i, c := range job.Status.Conditions {
		if (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}

// verdictOf quotes nothing that the Job has printed, which may be a secret.
func verdictOf(job *batchv1.Job, namespace string, patience time.Duration) (state State, why string, noVerdict bool) {
	end := endOf(job)
	switch {
	case end != nil && end.Type == batchv1.JobComplete:
		return Passed, "", false
	case end != nil && end.Reason == batchv1.JobReasonDeadlineExceeded:
		return Failed, "the Job did not end within its activeDeadlineSeconds", true
	case end != nil, job.Status.Failed > 0:
		return Failed, fmt.Sprintf("the Job has failed, and `kubectl -n %s logs job/%s` shows why", namespace, job.Name), false
	}
	return Failed, fmt.Sprintf("the Job did not end within %s", patience), true
}
