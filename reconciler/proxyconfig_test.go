package reconciler

import (
	"context"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/proxy"
)

func TestKubeProxyIsNotRestartedBeforeItsConfigIsWritten(t *testing.T) {
	w := proxyWorld(t)
	pods := w.daemonSet().Spec.Template
	w.faults = &interceptor.Funcs{Update: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.UpdateOption) error {
		if o.GetName() == proxy.Name {
			return errUnavailable
		}
		return c.Update(ctx, o, options...)
	}}
	w.set("proxy: {config: {oomScoreAdj: 2}}")
	requireEqual(t, "the pods", pods, w.daemonSet().Spec.Template)
	w.faults = nil
	w.settle()
	requireWords(t, w.configMap(proxy.Name, proxy.ConfigKey), "oomScoreAdj: 2")
	w.runDaemonSet(2)
	w.requireReady(v1alpha1.ReasonConverged)
}
