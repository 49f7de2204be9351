package plugin

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
)

// helmRelease is the Helm release that the manager's Deployment belongs to.
type helmRelease struct {
	name, namespace string
}

// releaseOf returns nil if there is no manager, or if Helm does not manage it.
func releaseOf(manager *appsv1.Deployment) *helmRelease {
	if manager == nil || manager.Annotations["meta.helm.sh/release-name"] == "" {
		return nil
	}
	return &helmRelease{manager.Annotations["meta.helm.sh/release-name"], manager.Annotations["meta.helm.sh/release-namespace"]}
}

func (r *helmRelease) uninstallCommand() string {
	return fmt.Sprintf("`helm uninstall %s -n %s`", r.name, r.namespace)
}

func (r *helmRelease) refuseInstall() error {
	return fmt.Errorf("nothing was changed, because Helm manages the operator, as the release %s. "+
		"To upgrade the operator, run `helm upgrade %[1]s deploy/chart -n %s` with your values, or change the object from which your "+
		"GitOps tool installs the chart. To stop using Helm, run %s and then this command again", r.name, r.namespace, r.uninstallCommand())
}

func (r *helmRelease) refuseUninstall() error {
	return fmt.Errorf("nothing was changed, because Helm manages the operator, as the release %s. "+
		"Let any rollout or Operation finish, and then run %s, or remove the chart from your GitOps tool. To remove the CRDs, the specs "+
		"and the backups on the nodes as well, run `kubectl kubeadm uninstall --purge` first", r.name, r.uninstallCommand())
}
