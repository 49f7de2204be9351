package nodeconfiguration

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/rehearsal"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// rehearsed is a rehearsal that has ended. Its result is valid for as long as its input digest, Subject, stays the same.
type rehearsed struct {
	Subject string `json:"subject"`
	v1alpha1.Rehearsal
	// Partial is true if the rehearsal has relied on that of another node.
	Partial bool `json:"partial,omitempty"`
	// InFull is true if the rehearsal has started an API server, so that other nodes may rely on it.
	InFull bool `json:"inFull,omitempty"`
}

func (a *assessment) rehearsalDigest(policy v1alpha1.Rollout) string {
	parts := []string{a.inputDigest(), policy.Retry, digest.JSON(policy.Waived(a.Change))}
	if a.trial != nil {
		// A trial affects the result, because the rehearsal refuses to put a change on trial that cannot be rolled back.
		parts = append(parts, "on trial")
	}
	return digest.Of(append(parts, policy.WaivedChecks(a.Change)...)...)
}

// judgeRehearsal collects the result of a rehearsal, and blocks the change if the rehearsal failed.
func (n *Node) judgeRehearsal(ctx context.Context, a *assessment, policy v1alpha1.Rollout) {
	remembered, subject := n.record.of(a.Name), a.rehearsalDigest(policy)
	end := func(passed bool, message string) {
		remembered.Rehearsals++
		remembered.Rehearsed = &rehearsed{
			Subject: subject, Partial: passed && a.rehearsedBy != "",
			Rehearsal: v1alpha1.Rehearsal{Revision: a.Revision, Passed: passed, Message: plan.Shorten(message, 2000)},
		}
	}
	switch last := remembered.Rehearsed; {
	case last != nil && last.Subject == subject && (!last.Partial || a.rehearsedBy != ""):
	case slices.Contains(policy.Waived(a.Change), v1alpha1.GuardRehearsal):
		end(true, "the rehearsal was skipped, because spec.rollout.allowUnsafe waives it")
	default:
		a.rehearsalJob = fmt.Sprintf("rehearse-%s-%s", a.Name,
			digest.Of(string(n.Object.UID), subject+a.rehearsedBy, strconv.Itoa(remembered.Rehearsals)))
		result := n.Jobs.Result(ctx, n.rehearsal(a, policy))
		a.Unrehearsed = result == nil || result.Outcome == v1alpha1.OutcomeStale
		if a.Unrehearsed {
			if result != nil {
				remembered.Rehearsals++
				n.record.invalidate()
			}
			return
		}
		end(result.Outcome == plan.Passed, result.Message)
		remembered.Rehearsed.InFull = result.RehearsedInFull
		if result.Outcome == plan.Passed {
			n.announcements = append(n.announcements, condition.Finding{
				Reason: v1alpha1.ReasonRehearsing, Message: fmt.Sprintf("%s passed its rehearsal: %s", a.step, result.Message),
			})
		}
	}
	if result := remembered.Rehearsed; !result.Passed {
		advice := work.HowToRetry(a.Name.SpecField()) + ". " + a.skipHint()
		if strings.Contains(result.Message, "spec.rollout.allowUnsafe") {
			// The message already suggests a waiver, and that one is narrower than skipping the whole rehearsal.
			advice = "Otherwise, change spec." + a.Name.SpecField()
		}
		a.block(true, string(v1alpha1.OutcomeRefused), "failed its rehearsal, so nothing was written: %s. %s", result.Message, advice)
	}
}

func (a *assessment) skipHint() string {
	return fmt.Sprintf("If you are sure that the change is good, skip the rehearsal: add {guard: %s, change: %q} to spec.rollout.allowUnsafe",
		v1alpha1.GuardRehearsal, a.Change)
}

func (n *Node) rehearsal(a *assessment, policy v1alpha1.Rollout) work.Attempt {
	attempt := n.attempt(a.step, work.Rehearsal, a.rehearsalJob)
	attempt.Limit = policy.Timeout.Duration + rehearsal.Limit
	return attempt
}

// rehearse starts or continues the rehearsal of a component's change.
func (n *Node) rehearse(ctx context.Context, a *assessment, policy v1alpha1.Rollout) error {
	return n.Jobs.Run(ctx, n.rehearsal(a, policy), func() (request plan.Request, err error) {
		request = a.request(policy)
		if a.rehearsesChecks {
			request.Checks = plan.ChecksFor(policy, n.Namespace, a.Change)
		}
		request.Rehearsal, err = n.rehearsalOf(ctx, a.Name, a.candidate.Pod, a.rehearsedBy)
		return request, err
	})
}

func (n *Node) rehearsalOf(ctx context.Context, component v1alpha1.Component, candidate *corev1.Pod, rehearsedBy string) (*plan.Rehearsal, error) {
	r := &plan.Rehearsal{Candidate: staticpod.Redact(candidate)}
	if component != v1alpha1.ComponentAPIServer {
		return r, nil
	}
	if rehearsedBy != "" {
		r.FlagsOnly = rehearsedBy + " rehearses the same change in full"
		return r, nil
	}
	r.EtcdImage = n.image(v1alpha1.ComponentEtcd)
	if r.EtcdImage == "" {
		r.FlagsOnly = "etcd is external, or the node has no manifest that names its image"
		return r, nil
	}
	return r, n.addAdmission(ctx, r, candidate)
}

// addAdmission makes the rehearsal check that the new API server would admit a writer's Pod. If the API server has a mirror
// pod now, the rehearsal also checks that its new mirror pod would be admitted.
func (n *Node) addAdmission(ctx context.Context, r *plan.Rehearsal, candidate *corev1.Pod) error {
	r.User = n.User
	r.Pods = []corev1.Pod{n.Jobs.Template.WriterPod(n.Object)}
	if n.Mirrors[v1alpha1.ComponentAPIServer] != nil {
		mirror := staticpod.Redact(candidate)
		mirror.ObjectMeta = metav1.ObjectMeta{
			Namespace: metav1.NamespaceSystem, Name: mirror.Name + "-" + n.Object.Name, Labels: mirror.Labels,
			Annotations: map[string]string{corev1.MirrorPodAnnotationKey: "rehearsal"},
		}
		mirror.Spec.NodeName = n.Object.Name
		r.Pods = append(r.Pods, *mirror)
	}
	for _, pod := range r.Pods {
		var stored corev1.Namespace
		if err := n.Reader.Get(ctx, client.ObjectKey{Name: pod.Namespace}, &stored); err != nil {
			return TemporaryError{fmt.Errorf("read namespace %s: %w", pod.Namespace, err)}
		}
		r.Namespaces = append(r.Namespaces, corev1.Namespace{
			ObjectMeta: metav1.ObjectMeta{Name: stored.Name, Labels: stored.Labels, Annotations: stored.Annotations},
		})
	}
	return nil
}
