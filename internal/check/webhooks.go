package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// webhook is what a mutating and a validating admission webhook have in common.
type webhook struct {
	name                string
	rules               []admissionv1.RuleWithOperations
	namespaces, objects *metav1.LabelSelector
}

// webhooks has the API server call each of the cluster's admission webhooks, by a dry run of a request that the webhook
// has asked to see. A refusal is an answer too.
func webhooks(ctx context.Context, r *run) {
	var all []webhook
	listed := r.await(ctx, "the admission webhooks are listed", func(ctx context.Context) (err error) {
		all, err = r.listWebhooks(ctx)
		return err
	})
	if !listed || len(all) == 0 {
		return
	}
	// The metrics are large, so all webhooks share their first attempt.
	firstRound := sync.OnceValue(func() map[string]error {
		ctx, cancel := context.WithTimeout(ctx, r.Patience/2)
		defer cancel()
		return r.callWebhooks(ctx, all)
	})
	for _, hook := range all {
		first := true
		r.try(ctx, "the webhook "+hook.name+" answers", func(ctx context.Context) error {
			if first {
				first = false
				return firstRound()[hook.name]
			}
			return r.callWebhooks(ctx, []webhook{hook})[hook.name]
		})
	}
}

// listWebhooks returns one webhook of each name, since the API server's errors and metrics have only the name.
func (s *session) listWebhooks(ctx context.Context) (all []webhook, _ error) {
	mutating, err := s.api.AdmissionregistrationV1().MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	validating, err := s.api.AdmissionregistrationV1().ValidatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, configuration := range mutating.Items {
		for _, hook := range configuration.Webhooks {
			all = append(all, webhook{hook.Name, hook.Rules, hook.NamespaceSelector, hook.ObjectSelector})
		}
	}
	for _, configuration := range validating.Items {
		for _, hook := range configuration.Webhooks {
			all = append(all, webhook{hook.Name, hook.Rules, hook.NamespaceSelector, hook.ObjectSelector})
		}
	}
	slices.SortStableFunc(all, func(a, b webhook) int { return strings.Compare(a.name, b.name) })
	return slices.CompactFunc(all, func(a, b webhook) bool { return a.name == b.name }), nil
}

// callWebhooks returns nil for each webhook that has answered, by its name.
func (s *session) callWebhooks(ctx context.Context, hooks []webhook) map[string]error {
	before, errBefore := s.metrics(ctx)
	answers := make([]error, len(hooks))
	var calls sync.WaitGroup
	for i, hook := range hooks {
		calls.Go(func() { answers[i] = s.provoke(ctx, hook) })
	}
	calls.Wait()
	after, errAfter := s.metrics(ctx)

	verdicts := map[string]error{}
	for i, hook := range hooks {
		verdicts[hook.name] = judgeWebhook(hook.name, answers[i], before, after, errors.Join(errBefore, errAfter))
	}
	return verdicts
}

// judgeWebhook needs the metrics for a request that went through, which it also does if the API server has passed over
// the webhook, or has ignored its failure.
func judgeWebhook(name string, answer error, before, after metrics, metricsError error) error {
	says := func(format string) bool {
		return answer != nil && strings.Contains(answer.Error(), fmt.Sprintf(format, name))
	}
	grew := func(family string) bool { return after.countsByName(family)[name] > before.countsByName(family)[name] }
	switch {
	case says("failed calling webhook %q"):
		return answer
	case says("admission webhook %q denied"):
		return nil
	case metricsError != nil:
		return metricsError
	case grew("apiserver_admission_webhook_fail_open_count"):
		return errors.New("the API server cannot call it, and lets requests pass without it")
	case grew("apiserver_admission_webhook_admission_duration_seconds"):
		return nil
	case answer != nil:
		return outOfReach{fmt.Errorf("no dry run got as far as the webhook: %w", answer)}
	}
	return outOfReach{errors.New("the API server did not call it for a dry run")}
}

// namespacesFor returns the namespaces that a webhook's selector matches. Those of the checks come and go, so they are left out.
func (s *session) namespacesFor(ctx context.Context, hook webhook) (names []string, _ error) {
	selector, err := metav1.LabelSelectorAsSelector(hook.namespaces)
	if err != nil {
		return nil, err
	}
	list, err := s.api.CoreV1().Namespaces().List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil, err
	}
	for _, namespace := range list.Items {
		if namespace.Status.Phase == corev1.NamespaceActive && namespace.Labels[label] == "" {
			names = append(names, namespace.Name)
		}
	}
	return names, nil
}
