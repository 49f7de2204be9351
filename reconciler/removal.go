package reconciler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/internal/addon"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/loop"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodejob"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeservice"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/runner"
)

// Removal is the part of uninstalling that concerns Jobs. No manager may run beside it. Each method looks once, and
// returns what is still to be waited for.
type Removal struct {
	Client client.Client
	// Manager is the manager's Pod or its template, with the namespace set.
	Manager *corev1.Pod

	refusals nodejob.Refusals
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

// Writers names the writes that are under way.
func (r *Removal) Writers(ctx context.Context) (running []string, err error) {
	jobs, nodes, err := r.read(ctx)
	if err != nil {
		return nil, err
	}
	for _, node := range nodes {
		if job := jobs.Writer(node.UID); job != nil {
			running = append(running, fmt.Sprintf("%s on %s%s", cmp.Or(job.Command, "the change of "+string(job.Component)), node.Name, jobs.Trouble(job.Name)))
		}
	}
	return running, nil
}

// Purge has a Job remove the state directory of each node, and deletes all other Jobs. It also names the nodes that no Job
// can reach.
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

// Forget deletes what the operator has stored in its namespace, and names the Secrets and ConfigMaps of others there.
// A pull secret is not among them.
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
		if configMap.Name == observe.AdoptionName || configMap.Name == observe.SlotsName || nodeservice.IsRecord(configMap.Name) || metav1.HasLabel(configMap.ObjectMeta, addon.InventoryLabel) {
			err = errors.Join(err, r.Client.Delete(ctx, &configMap))
		} else if configMap.Name != "kube-root-ca.crt" {
			others = append(others, "ConfigMap "+configMap.Name)
		}
	}
	return others, errors.Join(err, r.Client.DeleteAllOf(ctx, &batchv1.Job{}, in, client.HasLabels{nodejob.KindLabel}, client.PropagationPolicy(metav1.DeletePropagationBackground)))
}
