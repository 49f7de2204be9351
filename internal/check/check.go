// Package check has the cluster checks. Each does something real through the API, such as having a Pod scheduled, and
// reports what worked. A change is bad if something worked before it and fails after it.
//
// The checks pull no image and start no container. What they create lies in a namespace of their own, which they delete.
package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// Check is one row of the table below.
type Check struct {
	Name string
	// Shows says what has been seen when it passes.
	Shows string
	run   func(context.Context, *run)
}

// All returns the checks, in the order in which they are reported.
func All() []Check {
	return []Check{
		{Components, "the control plane's Pods are Ready", components},
		{Leases, "the controller manager, the scheduler and the control plane's kubelets renew their leases", leases},
		{"storage", "a write is stored and reaches a watch, and a deletion can keep the dependents", storage},
		{"secrets", "stored Secrets can be read", secrets},
		{"addresses", "the API servers can be reached, and are trusted under the names that clients use", addresses},
		{"apis", "the built-in and the aggregated APIs are served", apis},
		{"tokens", "the tokens of service accounts are accepted", tokens},
		{"joining", "a new node can find the cluster and use a bootstrap token", joining},
		{"permissions", "the control plane has its rights, and others lack them", permissions},
		{"admission", "the Pods of kube-system and of the operator are admitted, and admission refuses what it should", admission},
		{"webhooks", "the cluster's admission webhooks answer", webhooks},
		{Logs, "the logs of Pods can be read", logs},
		{"exec", "a connection for kubectl exec reaches the container runtime", execs},
		{"controllers", "the controller manager runs its controllers", controllers},
		{"namespaces", "a new namespace gets a service account, and a CA that verifies the API server", namespaces},
		{"workloads", "a Deployment and a Job get their Pods", workloads},
		{"endpoints", "a Service gets its endpoint objects", endpoints},
		{"certificates", "a certificate request is signed, and the certificate is accepted", certificates},
		{"garbage", "an object goes when its owner has gone", garbage},
		{"scheduling", "a Pod is scheduled if it fits a node, and only then", scheduling},
	}
}

// Select returns the checks with those names, or all of them for no name. It chooses among the user's own checks too.
func Select(custom []v1alpha1.CustomCheck, names ...string) ([]Check, error) {
	all := append(All(), customChecks(custom, nil)...)
	var known []string
	for _, c := range all {
		known = append(known, c.Name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no check %q. The checks are: %s", name, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(all, func(c Check) bool { return len(names) > 0 && !slices.Contains(names, c.Name) }), nil
}

// Cluster says where and how to check.
type Cluster struct {
	// Config needs an administrator's rights. What it has no right to do is reported as not checked.
	Config *rest.Config
	// Namespace is the operator's.
	Namespace string
	// Patience is how long something may take before it has failed.
	Patience time.Duration
	// Node is set if a writer runs the checks.
	Node *Node
}

// Run runs checks, all at once. The report from before a change says what is expected to work, and may be empty.
//
// If the error comes with findings, they are complete, and it says what could not be cleaned up.
func Run(ctx context.Context, cluster Cluster, checks []Check, before Report) (Report, error) {
	// client-go would log each request that the end of the patience cuts off.
	ctx = logr.NewContext(ctx, logr.Discard())
	s, err := newSession(ctx, cluster, before)
	if err != nil {
		return Report{}, err
	}
	runs := make([]*run, len(checks))
	var running sync.WaitGroup
	for i, c := range checks {
		runs[i] = &run{session: s, check: c.Name}
		running.Go(func() {
			c.run(ctx, runs[i])
			runs[i].attempts.Wait()
		})
	}
	running.Wait()
	err = s.cleanUp(ctx)
	if ctx.Err() != nil {
		return Report{}, cmp.Or(err, ctx.Err())
	}
	report := Report{token: s.token}
	for _, r := range runs {
		slices.SortFunc(r.findings, func(a, b Finding) int { return strings.Compare(a.Subject, b.Subject) })
		report.Findings = append(report.Findings, r.findings...)
		report.Slowest = max(report.Slowest, r.slowest)
	}
	return report, err
}
