package kubeadm

import (
	"errors"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// CanSharePort returns why a stand-in for one API server cannot share a port with it, and then with the next.
func CanSharePort(current, next *corev1.Pod) error {
	ports := map[string]bool{}
	for _, pod := range []*corev1.Pod{current, next} {
		c, err := staticpod.Container(pod, string(v1alpha1.ComponentAPIServer))
		if err != nil {
			return err
		}
		if shares, _ := strconv.ParseBool(staticpod.FlagValue(c, v1alpha1.PortSharingFlag)); !shares {
			return errors.New("that takes --" + v1alpha1.PortSharingFlag + " before the change and after it")
		}
		if !everyAddress(staticpod.FlagValue(c, "bind-address")) {
			return errors.New("with --bind-address it does not listen on loopback")
		}
		ports[staticpod.FlagValue(c, "secure-port")] = true
	}
	if len(ports) > 1 {
		return errors.New("its port changes")
	}
	return nil
}
