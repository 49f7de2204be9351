// Package kubeletcerts reads the certificates of every kubelet when the user asks for that, once or daily, and stores them in
// the NodeConfigurations. At any other time it reads no Node and starts no Job.
package kubeletcerts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/clusterconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

const (
	jobsAtOnce = 20
	// maxWrites limits the API writes of one pass, so that thousands of nodes that are down do not delay a repair.
	maxWrites = 50
	// jobLimit keeps a node that cannot start the pod from holding up the others.
	jobLimit = 2 * time.Minute
)

// Reading is the work on the user's request during one pass.
type Reading struct {
	cluster *clusterconfiguration.Cluster
	// request identifies the annotation and the day, or is "" if there is nothing to do.
	request string
	// unread are the nodes whose status has no result for the request.
	unread []unreadNode
}

type unreadNode struct {
	object *corev1.Node
	// config is nil for a worker that has no NodeConfiguration yet. result is nil until the node's Job has ended.
	config *v1alpha1.NodeConfiguration
	result *plan.Result
}

// Start collects the results of the Jobs, and asks for the next Jobs. A Job is kept until its result is stored, so an
// interrupted pass loses nothing. The Reading is never nil.
func Start(ctx context.Context, cluster *clusterconfiguration.Cluster) (*Reading, error) {
	r := &Reading{cluster: cluster}
	if cluster.Config == nil || cluster.Idle() != nil {
		return r, nil
	}
	value := cluster.Config.Annotations[v1alpha1.ReadKubeletCertificatesAnnotation]
	daily := cluster.Config.Spec.Certificates.ReadKubeletsDaily
	if value == "" && !daily {
		cluster.KubeletCertificates = v1alpha1.KubeletsProgress{}
		return r, nil
	}
	request := digest.Of(value)
	if daily {
		request += "-" + cluster.Now.UTC().Format(time.DateOnly)
	}
	if cluster.KubeletCertificates == (v1alpha1.KubeletsProgress{Request: request}) {
		return r, nil
	}
	nodes, err := cluster.KnownNodes(ctx)
	if err != nil {
		return r, err
	}
	r.request = request
	r.findUnread(nodes)
	return r, r.runJobs(ctx)
}

func (r *Reading) findUnread(nodes []*corev1.Node) {
	configs := map[string]*v1alpha1.NodeConfiguration{}
	for _, config := range slices.Concat(r.cluster.NodeConfigs(), r.cluster.Others) {
		configs[config.Name] = config
	}
	for _, node := range nodes {
		n := unreadNode{object: node, config: configs[node.Name]}
		// Only an adoption may create the NodeConfiguration of a control-plane node, because an empty spec would reset the node.
		unadopted := n.config == nil && r.cluster.Node(node.Name) != nil
		if !unadopted && n.stored().Request != r.request {
			r.unread = append(r.unread, n)
		}
	}
}

// stored returns what the status says about this Node, and not about an earlier one with the same name.
func (n unreadNode) stored() v1alpha1.KubeletCertificates {
	if n.config != nil && n.config.Status.KubeletCertificates != nil && n.config.Status.KubeletCertificates.NodeUID == n.object.UID {
		return *n.config.Status.KubeletCertificates
	}
	return v1alpha1.KubeletCertificates{NodeUID: n.object.UID}
}

func (r *Reading) runJobs(ctx context.Context) error {
	jobs := r.cluster.Jobs
	var begun, waiting []work.Attempt
	for i, n := range r.unread {
		attempt := work.Attempt{
			Step: work.Step{Node: n.object.Name, Command: "the kubelet's certificates"}, Purpose: work.Check, NodeUID: n.object.UID,
			Job: "read-certificates-" + digest.Of(string(n.object.UID), r.request), Limit: jobLimit,
		}
		switch {
		case nodeconfiguration.IsWindows(n.object):
			r.unread[i].result = &plan.Result{Message: "the operator runs no Job on a Windows node"}
		case !nodeconfiguration.Ready(n.object):
			r.unread[i].result = &plan.Result{Message: "the node was not Ready"}
		case jobs.Planned(attempt.Job):
			r.unread[i].result = jobs.Result(ctx, attempt)
			begun = append(begun, attempt)
		default:
			waiting = append(waiting, attempt)
		}
	}
	jobs.Continue(begun...)
	for _, attempt := range waiting[:min(len(waiting), max(0, jobsAtOnce-len(begun)))] {
		request := func() (plan.Request, error) { return plan.Request{DryRun: true, KubeletCertificates: true}, nil }
		if err := jobs.Run(ctx, attempt, request); err != nil {
			return err
		}
	}
	return nil
}

// Save stores the results, and notes how many nodes remain. Call it after everything else that creates NodeConfigurations.
func (r *Reading) Save(ctx context.Context) error {
	if r.request == "" {
		return nil
	}
	progress := v1alpha1.KubeletsProgress{Request: r.request, Remaining: int32(len(r.unread))}
	var errs []error
	writes := 0
	for _, n := range r.unread {
		if n.result == nil || writes >= maxWrites {
			continue
		}
		writes++
		var err error
		if n.config == nil {
			// The next pass gives the new object its conditions, and then stores the result.
			config := &v1alpha1.NodeConfiguration{ObjectMeta: metav1.ObjectMeta{Name: n.object.Name}}
			err = client.IgnoreAlreadyExists(r.cluster.Client.Create(ctx, config))
		} else if err = r.store(ctx, n); err == nil {
			progress.Remaining--
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("store the kubelet's certificates in NodeConfiguration %s: %w", n.object.Name, err))
		} else {
			r.cluster.Moved = true
		}
	}
	r.cluster.KubeletCertificates = progress
	return errors.Join(errs...)
}

func (r *Reading) store(ctx context.Context, n unreadNode) error {
	found := n.stored()
	found.Request = r.request
	found.Error = plan.Shorten(n.result.Message, 1024)
	if n.result.Good() {
		found.Error = ""
		found.ReadTime = r.cluster.Timestamp()
		found.Certificates = n.result.KubeletCertificates
	}
	config := n.config.DeepCopy()
	config.Status.KubeletCertificates = &found
	return r.cluster.Client.Status().Update(ctx, config)
}
