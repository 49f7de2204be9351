package nodeservice

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// servicePort is a port on which nothing listens. With IPVS the Service's address is local to the node, so a process on the
// node that listened on the same port could answer instead.
const servicePort = 9

// createService creates a Service and returns its address. The Service points to the port of the node's own kubelet, so it
// needs neither a Pod nor a pod network. A Service that an earlier run left behind is replaced.
func (c *nodeCheck) createService(ctx context.Context) (string, error) {
	if err := c.deleteService(ctx); err != nil {
		return "", err
	}
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: c.service, OwnerReferences: c.owners},
		Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: servicePort}}},
	}
	if err := c.Client.Create(ctx, service); err != nil {
		return "", fmt.Errorf("create Service %s for the check of kube-proxy: %w", c.service, err)
	}
	address, err := netip.ParseAddr(service.Spec.ClusterIP)
	if err != nil {
		return "", fmt.Errorf("read the address of Service %s: %w", c.service, err)
	}
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: c.Namespace, Name: c.service, Labels: map[string]string{discoveryv1.LabelServiceName: c.service},
			OwnerReferences: c.owners,
		},
		AddressType: discoveryv1.AddressTypeIPv6,
		Ports:       []discoveryv1.EndpointPort{{Name: new(""), Port: new(c.object.Status.DaemonEndpoints.KubeletEndpoint.Port)}},
	}
	if address.Is4() {
		slice.AddressType = discoveryv1.AddressTypeIPv4
	}
	// If the node has no address of that family, the check also fails before the change, so the change is not blamed.
	for _, own := range c.object.Status.Addresses {
		if ip, err := netip.ParseAddr(own.Address); err == nil && own.Type == corev1.NodeInternalIP && ip.Is4() == address.Is4() {
			slice.Endpoints = []discoveryv1.Endpoint{{Addresses: []string{own.Address}, NodeName: &c.object.Name}}
		}
	}
	if err := c.Client.Create(ctx, slice); err != nil {
		return "", fmt.Errorf("create EndpointSlice %s for the check of kube-proxy: %w", c.service, err)
	}
	return netip.AddrPortFrom(address, servicePort).String(), nil
}

func (c *nodeCheck) deleteService(ctx context.Context) error {
	name := metav1.ObjectMeta{Namespace: c.Namespace, Name: c.service}
	err := errors.Join(
		client.IgnoreNotFound(c.Client.Delete(ctx, &discoveryv1.EndpointSlice{ObjectMeta: name})),
		client.IgnoreNotFound(c.Client.Delete(ctx, &corev1.Service{ObjectMeta: name})))
	if err != nil {
		return fmt.Errorf("delete Service %s after the check of kube-proxy: %w", c.service, err)
	}
	return nil
}
