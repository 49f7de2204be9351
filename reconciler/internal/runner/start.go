package runner

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// Begin prepares a Job whose attempt is stored in a status, and returns the Job's name, which starts with prefix.
// Nothing runs until the caller has stored that name and has called Continue.
//
// A name is never used twice. If it were, the node's journal would return the earlier Job's result, and a manager that had been
// frozen could delete the new Job instead of the old one.
func (r *Runner) Begin(ctx context.Context, a work.Attempt, prefix string, request plan.Request) (string, error) {
	a.Job = prefix + "-" + digest.Of(string(a.NodeUID), r.slots.ResourceVersion, strconv.FormatInt(r.now.UnixNano(), 10), digest.JSON(request))
	if a.Purpose.Writes() {
		if err := r.reserve(ctx, a); err != nil {
			return "", err
		}
	}
	return a.Job, r.storeRequest(ctx, a, request)
}

// Run starts or continues a Job that needs no writer slot and has no stored attempt. The Job's name must change whenever anything
// changes that its result depends on. request is called only if the request is not stored yet.
func (r *Runner) Run(ctx context.Context, a work.Attempt, request func() (plan.Request, error)) error {
	if !r.Planned(a.Job) {
		made, err := request()
		if err != nil {
			return err
		}
		if err := r.storeRequest(ctx, a, made); err != nil {
			return err
		}
	}
	r.Continue(a)
	return nil
}

func (r *Runner) storeRequest(ctx context.Context, a work.Attempt, request plan.Request) error {
	request.Version = format.Request.Version()
	request.ID = a.Job
	secret, err := r.Template.Plan(request)
	if err != nil {
		return err
	}
	if err := r.client.Create(ctx, secret); client.IgnoreAlreadyExists(err) != nil {
		// A writer gets a new name at each try. If the error contained that name, the status would change in every pass.
		r.requestRefusal = hiddenJobNameError{fmt.Errorf("create the Secret with the request of a Job for %s: %w", a.Step, err), a.Job}
		return r.requestRefusal
	}
	r.requests[a.Job] = secret
	// Keep the request beyond this pass. The status update that names the Job may succeed even if it returns an error.
	r.wanted[a.Job] = nil
	work.Log(ctx, "Stored the request of a Job", a.Step, a.Purpose, "Planned", "job", a.Job)
	return nil
}

// hiddenJobNameError removes a Job's name from an error's text.
type hiddenJobNameError struct {
	cause error
	job   string
}

func (e hiddenJobNameError) Error() string { return strings.ReplaceAll(e.cause.Error(), e.job, "…") }
func (e hiddenJobNameError) Unwrap() error { return e.cause }

// Continue asks for the Jobs of attempts that have no result yet. The node's journal makes it safe to create the Job of
// a writer again.
func (r *Runner) Continue(attempts ...work.Attempt) {
	for _, a := range attempts {
		r.wanted[a.Job] = nil
		if !r.Planned(a.Job) {
			continue
		}
		if !r.jobs[a.Job].exists() {
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: a.Node, UID: a.NodeUID}}
			r.wanted[a.Job] = r.Template.For(r.requests[a.Job], node, r.now)
		}
		if a.Purpose.Writes() {
			r.writers = append(r.writers, a)
		}
	}
}

// Freeze keeps this pass from creating or deleting the Jobs of a node. It is used when what the pass has learnt or decided about
// those Jobs could not be stored.
func (r *Runner) Freeze(node types.UID) { r.frozen[node] = true }

// Purge asks for the Job that removes a node's state directory. It returns the Job's name, and whether it has ended.
func (r *Runner) Purge(node *corev1.Node) (name string, ended bool) {
	name = purgeName(node)
	r.wanted[name] = r.Template.Purge(name, node, r.now)
	return name, r.Purging(node) && !r.jobs[name].Running()
}

// Purging reports whether the Job that removes a node's state directory has been created.
func (r *Runner) Purging(node *corev1.Node) bool { return r.jobs[purgeName(node)] != nil }

func purgeName(node *corev1.Node) string { return "purge-" + digest.Of(string(node.UID)) }
