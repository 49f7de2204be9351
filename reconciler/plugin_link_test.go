package reconciler_test

import (
	"kubeadm-operator.dev/kubeadm-operator/internal/plugin"
	"kubeadm-operator.dev/kubeadm-operator/reconciler"
)

// The plugin imports the reconciler, so the tests inside that package cannot import the plugin themselves.
func init() { reconciler.RunPlugin = plugin.Run }
