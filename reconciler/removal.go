package reconciler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/internal/addon"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/loop"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodejob"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeservice"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/runner"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// Removal is the part of uninstalling that concerns Jobs. No manager may run at the same time. Its methods do not wait: each
// looks at the cluster once, and returns what the caller still has to wait for.
type Removal struct {
	Client client.Client
	// Manager is the manager's Pod or its template, with the namespace set.
	Manager *corev1.Pod

	refusals nodejob.Refusals
	// began makes the names of the Jobs that remove the rescue pods differ from those of an earlier removal.
	began time.Time
}

func (r *Removal) read(ctx context.Context) (*runner.Runner, []corev1.Node, error) {
	var nodes corev1.NodeList
	if err := r.Client.List(ctx, &nodes); err != nil {
		return nil, nil, err
	}
	nodes.Items = slices.DeleteFunc(nodes.Items, func(node corev1.Node) bool { return nodeconfiguration.IsWindows(&node) })
	if r.refusals == nil {
		r.refusals = nodejob.Refusals{}
	}
	found, err := observe.ReadJobs(ctx, r.Client, r.Manager.Namespace)
	if err != nil {
		return nil, nil, err
	}
	jobs := runner.New(found, r.Client, loop.JobTemplate(r.Manager), r.refusals, time.Now())
	jobs.CreatePods(ctx, jobPatience)
	return jobs, nodes.Items, nil
}

// Writers describes the writer Jobs that are still running.
func (r *Removal) Writers(ctx context.Context) (running []string, err error) {
	jobs, nodes, err := r.read(ctx)
	if err != nil {
		return nil, err
	}
	for _, node := range nodes {
		if job := jobs.Writer(node.UID); job != nil {
			running = append(running, fmt.Sprintf("the Job that is %s%s", job.Activity(), jobs.Trouble(job.Name)))
		}
	}
	return running, nil
}

// Purge runs a Job on each node that removes the node's state directory, and deletes all other Jobs. unreachable names the nodes
// that are not Ready, where no Job can run.
func (r *Removal) Purge(ctx context.Context) (running, unreachable []string, err error) {
	jobs, nodes, err := r.read(ctx)
	if err != nil {
		return nil, nil, err
	}
	const atOnce = 20
	for _, node := range nodes {
		if !nodeconfiguration.Ready(&node) {
			unreachable = append(unreachable, node.Name)
		} else if len(running) >= atOnce && !jobs.Purging(&node) {
			continue
		} else if name, ended := jobs.Purge(&node); !ended {
			running = append(running, "the state directory of "+node.Name+jobs.Trouble(name))
		}
	}
	return running, unreachable, jobs.Sync(ctx)
}

// RemoveRescuePods runs a Job on each of the nodes that removes its rescue pod, and deletes all other Jobs. left says on which
// nodes that is not possible, and why.
func (r *Removal) RemoveRescuePods(ctx context.Context, names []string) (running, left []string, err error) {
	jobs, nodes, err := r.read(ctx)
	if err != nil {
		return nil, nil, err
	}
	r.began = cmp.Or(r.began, time.Now())
	for _, node := range nodes {
		if !slices.Contains(names, node.Name) {
			continue
		}
		if !nodeconfiguration.Ready(&node) {
			left = append(left, node.Name+", which is not Ready")
			continue
		}
		attempt := work.Attempt{
			Step: work.Step{Node: node.Name}, Purpose: work.Rescue, NodeUID: node.UID, Limit: math.MaxInt64,
			Job: "rescue-" + digest.Of(string(node.UID), r.began.String()),
		}
		switch result := jobs.Result(ctx, attempt); {
		case result == nil:
			running = append(running, node.Name+jobs.Trouble(attempt.Job))
		case !result.Good():
			left = append(left, node.Name+", where "+result.Message)
		}
		err = errors.Join(err, jobs.Run(ctx, attempt, func() (plan.Request, error) { return plan.Request{Rescue: &plan.RescueRequest{}}, nil }))
	}
	if len(running) == 0 && err == nil {
		// A new runner wants none of the Jobs, so it deletes them.
		jobs, _, err = r.read(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	return running, left, jobs.Sync(ctx)
}

// Forget deletes what the operator has stored in its namespace. It returns the names of the other Secrets and ConfigMaps there,
// apart from image pull secrets.
func (r *Removal) Forget(ctx context.Context) (others []string, err error) {
	var secrets corev1.SecretList
	var configMaps corev1.ConfigMapList
	in := client.InNamespace(r.Manager.Namespace)
	if err := errors.Join(r.Client.List(ctx, &secrets, in), r.Client.List(ctx, &configMaps, in)); err != nil {
		return nil, err
	}
	for _, secret := range secrets.Items {
		if metav1.HasLabel(secret.ObjectMeta, observe.RecordLabel) {
			err = errors.Join(err, r.Client.Delete(ctx, &secret))
		} else if secret.Type != corev1.SecretTypeDockerConfigJson && !metav1.HasLabel(secret.ObjectMeta, nodejob.KindLabel) {
			others = append(others, "Secret "+secret.Name)
		}
	}
	for _, configMap := range configMaps.Items {
		if configMap.Name == observe.AdoptionName || configMap.Name == observe.SlotsName || nodeservice.IsRecord(configMap.Name) ||
			metav1.HasLabel(configMap.ObjectMeta, addon.InventoryLabel) {
			err = errors.Join(err, r.Client.Delete(ctx, &configMap))
		} else if configMap.Name != trust.RootCAName {
			others = append(others, "ConfigMap "+configMap.Name)
		}
	}
	background := client.PropagationPolicy(metav1.DeletePropagationBackground)
	return others, errors.Join(err, r.Client.DeleteAllOf(ctx, &batchv1.Job{}, in, client.HasLabels{nodejob.KindLabel}, background))
}
