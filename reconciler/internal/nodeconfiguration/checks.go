package nodeconfiguration

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/guard"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodejob"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
)

// guard blocks a change that a guard objects to, before any Job.
func (n *Node) guard(a *assessment, manifests effective.Node, config *v1alpha1.ClusterConfiguration) {
	waived := config.Spec.Rollout.Waived(a.Change)
	objections := guard.Change{
		Component: a.Name, Before: a.manifest.Pod, After: a.candidate.Pod, Cluster: *config.Spec.For(a.Name), Node: *n.Config.Spec.For(a.Name),
		Delivered: a.target.Contents.Data(), Keys: n.Keyrings()[0], DatabaseBytes: n.record.Inspection.DatabaseBytes,
	}.Objections()
	// A spec that merely leaves out what one component had is no reason to stop the others.
	stop := guard.Refuse(objections, a.Change, waived) != nil
	if fields := n.adoptedRemovals(a, manifests, config); len(fields) > 0 {
		objections = append(objections, guard.Objection{Guard: v1alpha1.GuardAdoptedRemoval, Message: fmt.Sprintf(
			"it would lose %s, which it had before the operator came and no spec mentions: set or remove each in spec.%s. "+
				"`kubectl kubeadm import --from-mirrors` prints their values",
			strings.Join(fields, ", "), a.Name.SpecField())})
	}
	if err := guard.Refuse(objections, a.Change, waived); err != nil {
		a.block(stop, v1alpha1.ReasonGuarded, "is not changed: %v", err)
	}
}

// validate blocks a candidate that is not a valid Pod. The kubelet would only log that, and stop the running one. It
// has the same rules as the API server, which is asked once for each candidate.
func (n *Node) validate(ctx context.Context, a *assessment) {
	remembered := n.record.of(a.Name)
	if remembered.Validated != a.inputDigest() {
		faults, judged := n.newFaults(ctx, a.manifest.Pod, a.candidate.Pod)
		if n.unanswered {
			// A repair goes ahead, because the webhook that is down may depend on the component.
			a.Unvalidated = a.Health != schedule.Broken && a.Health != schedule.Unhealthy
			return
		}
		if !judged { // The change goes ahead, and the question is asked again for as long as it waits.
			return
		}
		remembered.Validated = a.inputDigest()
		remembered.Invalid = plan.Shorten(strings.Join(faults, "; "), 1000)
	}
	if remembered.Invalid != "" {
		a.block(true, v1alpha1.ReasonInvalidSpec, "would not be a valid Pod, and nothing was written: %s", remembered.Invalid)
	}
}

// newFaults returns what is invalid in a Pod and was not before. judged is false if the Pod may not have been validated.
func (n *Node) newFaults(ctx context.Context, before, after *corev1.Pod) (faults []string, judged bool) {
	faults, judged = n.faultsOf(ctx, after)
	if len(faults) == 0 {
		return nil, judged
	}
	known, _ := n.faultsOf(ctx, before)
	return slices.DeleteFunc(faults, func(fault string) bool { return slices.Contains(known, fault) }), true
}

// quotedValue is how validation repeats what it was given, which may be a part of a patch.
var quotedValue = regexp.MustCompile(`^(\w+ value): "(\\.|[^"\\])*"`)

func (n *Node) faultsOf(ctx context.Context, pod *corev1.Pod) (faults []string, judged bool) {
	if n.unanswered {
		return nil, false
	}
	ctx, cancel := context.WithTimeout(ctx, nodejob.AdmissionTimeout)
	defer cancel()
	pod = staticpod.Redact(pod) // a dry run reaches webhooks and the audit log
	delete(pod.Annotations, corev1.MirrorPodAnnotationKey)
	pod.ObjectMeta = metav1.ObjectMeta{Namespace: n.Namespace, GenerateName: "candidate-", Labels: pod.Labels, Annotations: pod.Annotations}
	err := n.Client.Create(ctx, pod, client.DryRunAll)
	var refusal *apierrors.StatusError
	if !nodejob.Denied(err) || !errors.As(err, &refusal) {
		n.unanswered = err != nil
		return nil, err == nil
	}
	// A kubelet would not mind what admission has against the Pod.
	if details := refusal.Status().Details; apierrors.IsInvalid(err) && details != nil {
		for _, cause := range details.Causes {
			if cause.Field != "" {
				faults = append(faults, cause.Field+": "+quotedValue.ReplaceAllString(cause.Message, "$1"))
			}
		}
	}
	return faults, len(faults) > 0
}
