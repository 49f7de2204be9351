package reconciler

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// RewriteSecrets is what the Job of that command does, with a node's own kubeconfig. So the manager needs no right to
// other namespaces' Secrets, and the Job asks for no more than their names.
func RewriteSecrets(ctx context.Context, kubeconfig string, request plan.Request) plan.Result {
	result := plan.NewResult(request.ID, "", "")
	switch count, err := rewriteSecrets(ctx, kubeconfig, request.DryRun); {
	case err != nil:
		result.Outcome = v1alpha1.OutcomeFailed
		result.Message = fmt.Sprintf("not every Secret is under the new key, so keep the old one: %v", err)
	case request.DryRun:
		result.Outcome = plan.Passed
		result.Message = fmt.Sprintf("would rewrite %d Secrets", count)
	default:
		result.Outcome = v1alpha1.OutcomeApplied
		result.Message = fmt.Sprintf("all %d Secrets are stored under the key that is in front", count)
	}
	return result
}

func rewriteSecrets(ctx context.Context, kubeconfig string, dryRun bool) (count int, err error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return 0, fmt.Errorf("read %s: %w", kubeconfig, err)
	}
	config.QPS = 100
	config.Burst = 100
	config.Timeout = time.Minute
	api, err := metadata.NewForConfig(config)
	if err != nil {
		return 0, err
	}
	secrets := api.Resource(corev1.SchemeGroupVersion.WithResource("secrets"))
	// The names come first, since a list's next page expires long before a large cluster is rewritten.
	var names []client.ObjectKey
	list := pager.New(func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return secrets.List(ctx, o) })
	if err := list.EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
		names = append(names, client.ObjectKeyFromObject(object.(*metav1.PartialObjectMetadata)))
		return nil
	}); err != nil {
		return 0, fmt.Errorf("list them: %w", err)
	}
	var options metav1.PatchOptions
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	for _, name := range names {
		// This changes nothing, and the API server stores the object again if it finds it under another key.
		if _, err := secrets.Namespace(name.Namespace).Patch(ctx, name.Name, types.MergePatchType, []byte("{}"), options); err != nil && !apierrors.IsNotFound(err) {
			return 0, fmt.Errorf("rewrite %s: %w", name, err)
		}
	}
	return len(names), nil
}
