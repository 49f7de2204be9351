package nodeservice

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/internal/check"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodejob"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// These keep a large wave, or many kubelets that hang, from delaying a repair of the control plane.
const (
	// lookFor is how long a pass keeps turning to further nodes.
	lookFor       = 2 * time.Second
	mostNewProbes = 100
)

// writerCheck is a run of the checks that a writer is waiting for.
type writerCheck struct {
	nodeCheck
	job    string
	pod    *corev1.Pod
	report *check.Report
}

// sendCheckResults runs the checks that writers are waiting for, and sends each its results in an annotation of its pod.
func (all *Services) sendCheckResults(ctx context.Context, services []*service, hurry bool) error {
	var runs, probed []*writerCheck
	var errs []error
	begun := 0
	for _, s := range services {
		run := s.awaitedCheck()
		if run == nil {
			continue
		}
		if s.worker && !all.Jobs.Planned(run.probeName()) {
			begun++
			if hurry || begun > mostNewProbes {
				continue
			}
		}
		refused, err := run.runProbe(ctx)
		errs = append(errs, err)
		runs = append(runs, run)
		if err == nil {
			run.report = refused
		}
		if run.result != nil && (!hurry || !s.worker) {
			probed = append(probed, run)
		}
	}
	began := time.Now()
	errs = append(errs, work.Each(ctx, all.Parallel, probed, func(ctx context.Context, run *writerCheck) error {
		if time.Since(began) > lookFor {
			return nil
		}
		return run.lookAtNode(ctx)
	}))
	for _, run := range probed {
		report, err := run.conclude(ctx)
		errs = append(errs, err)
		if err == nil {
			run.report = report
		}
	}
	runs = slices.DeleteFunc(runs, func(run *writerCheck) bool { return run.report == nil })
	return errors.Join(append(errs, work.Each(ctx, all.Parallel, runs, func(ctx context.Context, run *writerCheck) error {
		return run.send(ctx)
	}))...)
}

// awaitedCheck returns nil unless the service's writer is waiting for the results of checks.
func (s *service) awaitedCheck() *writerCheck {
	if !s.writing() || s.PodLog == nil {
		return nil
	}
	job := s.status.LastAttempt.Job
	pod := s.Jobs.Get(job).RunningPod()
	if pod == nil || len(nodejob.WantedChecks(pod)) == 0 {
		return nil
	}
	moment := check.BeforeChange
	if metav1.HasAnnotation(pod.ObjectMeta, moment.Annotation()) {
		moment = check.AfterChange
	}
	if changed, _ := nodeconfiguration.PodReady(pod); moment == check.AfterChange &&
		(!changed || metav1.HasAnnotation(pod.ObjectMeta, moment.Annotation())) {
		return nil
	}
	run := nodeCheck{
		Services: s.Services, object: s.object, names: nodejob.WantedChecks(pod), moment: moment, id: string(pod.UID),
		service: "check-control-plane",
	}
	if s.worker {
		run.service = "check-worker-" + digest.Of(string(s.object.UID))
		run.owners = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID}}
	}
	return &writerCheck{nodeCheck: run, job: job, pod: pod}
}

// lookAtNode also reads the Node, because the pass's copy of a worker lacks the conditions that report pressure.
func (c *writerCheck) lookAtNode(ctx context.Context) error {
	c.look(ctx)
	if !c.looked || !slices.Contains(c.names, check.Pods) {
		return nil
	}
	node, err := observe.Get(ctx, c.Reader, "", c.object.Name, &corev1.Node{})
	c.looked = node != nil
	if c.looked {
		c.object = node
	}
	return err
}

func (c *writerCheck) send(ctx context.Context) error {
	results, err := json.Marshal(check.Verdict{Job: c.job, Report: *c.report})
	if err != nil {
		return err
	}
	annotated := c.pod.DeepCopy()
	metav1.SetMetaDataAnnotation(&annotated.ObjectMeta, c.moment.Annotation(), string(results))
	if err := c.Client.Patch(ctx, annotated, client.MergeFrom(c.pod)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("send the check results to Job %s: %w", c.job, err)
	}
	return nil
}
