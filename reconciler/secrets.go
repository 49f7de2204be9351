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

// RewriteSecrets runs in the Job of the command rewriteSecrets, with the node's own kubeconfig. That way the manager needs no
// access to the Secrets of other namespaces. The Job itself asks only for their metadata.
func RewriteSecrets(ctx context.Context, kubeconfig string, request plan.Request) plan.Result {
	result := plan.NewResult(request.ID, "", "")
	switch count, err := rewriteSecrets(ctx, kubeconfig, request.DryRun); {
	case err != nil:
		result.Outcome = v1alpha1.OutcomeFailed
		result.Message = fmt.Sprintf("not every Secret could be rewritten with the new encryption key, "+
			"so do not remove the old key yet: %v", err)
	case request.DryRun:
		result.Outcome = plan.Passed
		result.Message = fmt.Sprintf("would rewrite %d Secrets %s", count, describeKey(request.SecretsKey))
	default:
		result.Outcome = v1alpha1.OutcomeApplied
		result.Message = fmt.Sprintf("all %d Secrets are now stored %s", count, describeKey(request.SecretsKey))
	}
	return result
}

func describeKey(name *string) string {
	switch {
	case name == nil: // The request comes from an earlier release.
		return "with the first key of the encryption configuration"
	case *name == "":
		return "without encryption"
	}
	return fmt.Sprintf("with the encryption key %q", *name)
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
	// Collect all names first. In a large cluster, the token for a list's next page would expire while the Secrets are rewritten.
	var names []client.ObjectKey
	list := pager.New(func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return secrets.List(ctx, o) })
	if err := list.EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
		names = append(names, client.ObjectKeyFromObject(object.(*metav1.PartialObjectMetadata)))
		return nil
	}); err != nil {
		return 0, fmt.Errorf("list the Secrets: %w", err)
	}
	var options metav1.PatchOptions
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	for _, name := range names {
		// The empty patch changes no data, but the API server stores the Secret again if it is encrypted with another key.
		_, err := secrets.Namespace(name.Namespace).Patch(ctx, name.Name, types.MergePatchType, []byte("{}"), options)
		if err != nil && !apierrors.IsNotFound(err) {
			return 0, fmt.Errorf("rewrite Secret %s: %w", name, err)
		}
	}
	return len(names), nil
}
