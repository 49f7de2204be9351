package upgrade

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
)

// Skew returns why a part may not go to a release while the control plane is as it is, or nil. For a kubelet it is "".
func (v Versions) Skew(part v1alpha1.Part, release v1alpha1.Version) error {
	minor := kubeadm.Number(release).Minor()
	switch component := part.Component(); component {
	case etcd:
		for _, member := range v.instances(etcd) {
			if member.minor()+1 < v.etcdFor(release) {
				return fmt.Errorf("etcd goes one minor at a time, and %s", member)
			}
			if earliest := v.unripe(member.node, release); earliest != "" && part != v1alpha1.PartEtcdPatch {
				return fmt.Errorf("every member of etcd has to run %s or later first, and %s: upgrade etcd-patch", earliest, member)
			}
		}
	case apiServer:
		if all := v.kubernetes(); len(all) > 0 && all[0].minor()+1 < minor {
			return fmt.Errorf("Kubernetes goes one minor at a time, and %s", all[0]) //nolint:staticcheck // a name
		}
	default:
		if all := v.instances(apiServer); len(all) > 0 && all[0].minor() < minor {
			return fmt.Errorf("nothing may be newer than an API server, and %s", all[0])
		}
	}
	return nil
}

// OldKubelets returns why the API servers may not go to a release beside those nodes, or nil.
func OldKubelets(nodes []corev1.Node, release v1alpha1.Version) error {
	const mostBehind = 3
	for _, node := range nodes {
		if have := node.Status.NodeInfo.KubeletVersion; have != "" && kubeadm.Number(have).Minor()+mostBehind < kubeadm.Number(release).Minor() {
			return fmt.Errorf("the kubelet on %s is %s, more than three minors below %s: upgrade it first", node.Name, have, release)
		}
	}
	return nil
}
