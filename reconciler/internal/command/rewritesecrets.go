package command

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
)

// rewriteSecrets starts its Job only if every API server already encrypts with the key that the specs list first.
func (s *Step) rewriteSecrets(_ context.Context, node *corev1.Node) error {
	s.ProposeJob(node, func(ctx context.Context) (plan.Request, error) {
		request, err := s.nodeRequest(ctx)
		if err != nil {
			return request, err
		}
		if err := nodeconfiguration.WriteAlike(s.Nodes); err != nil {
			return request, err
		}
		request.SecretsKey = new(s.Nodes[0].Keyrings()[0].WritingKey("secrets"))
		return request, nil
	})
	return nil
}
