package rehearsal

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/check"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// earlierLimit limits the run with the current settings, so that most of the rehearsal's time is left for the new ones.
const earlierLimit = 40 * time.Second

// Checks asks an API server's rehearsal to run those cluster checks that work without a real cluster.
type Checks struct {
	plan.Checks
	// Change is the name by which a waiver refers to the change.
	Change string `json:"change"`
	// Earlier is Script.Before, with copies of the files that the change replaces or no longer mounts.
	Earlier *corev1.Container `json:"earlier"`
	// Kubeconfig is the node's admin.conf.
	Kubeconfig []byte `json:"kubeconfig"`
}

// brokenCheck is a refusal caused by a failed cluster check. Its text is the complete message, with secrets already hidden.
type brokenCheck string

func (b brokenCheck) Error() string { return string(b) }

func (c *Checks) on(server *apiServer) check.Change {
	const component = v1alpha1.ComponentAPIServer
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{*server.container}}}
	return check.Change{
		Component: component, Node: check.Node{Pods: map[v1alpha1.Component]*corev1.Pod{component: pod}},
		Namespace: c.Namespace, Waived: c.Waived, Address: server.address(), Kubeconfig: c.Kubeconfig,
	}.InRehearsal()
}

// checkEarlier runs the cluster checks with the current settings, to find out which of them pass before the change. The data that
// they create stays in the throwaway etcd. It returns nil if the checks are not requested or cannot run. They are then left to
// the writer.
func (s *Script) checkEarlier(ctx context.Context, dir string) *check.Report {
	if s.Checks == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, earlierLimit)
	defer cancel()
	server, err := s.startAPIServer(ctx, s.Checks.Earlier, dir)
	if err != nil {
		return nil
	}
	defer server.stop()
	api, err := kubernetes.NewForConfig(&rest.Config{
		Host: "https://" + server.address(), BearerToken: server.token, Transport: loopbackClient.Transport, QPS: -1,
	})
	if err != nil || check.Furnish(ctx, api, cacheLag) != nil {
		return nil
	}
	before, err := check.NewThrowaway().Before(ctx, s.Checks.on(server))
	if err != nil {
		return nil
	}
	return &before
}

// checkCandidate runs the cluster checks with the new settings. It returns a sentence for the rehearsal's message, or a
// brokenCheck.
func (s *Script) checkCandidate(ctx context.Context, server *apiServer, before *check.Report) (string, error) {
	const leftOut = ". The cluster checks could not be rehearsed, so they will run when the change is written"
	if s.Checks == nil {
		return "", nil
	}
	if before == nil {
		return leftOut, nil
	}
	change := s.Checks.on(server)
	results := change.Results(*before, check.NewThrowaway().After(ctx, change, *before), "")
	if ctx.Err() != nil {
		return leftOut, nil //nolint:nilerr // A rehearsal that has run out of time says nothing about the change.
	}
	if len(results.Failed) > 0 {
		instance.HideInNotes(results, s.Secrets, change.Namespace)
		return "", brokenCheck(check.ExplainRehearsal(results, s.Checks.Change))
	}
	return fmt.Sprintf(". It passed these cluster checks: %s", strings.Join(results.Passed, ", ")), nil
}
