package kubeadm

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

func TestFollowFlags(t *testing.T) {
	const scheduler, etcd, apiServer = v1alpha1.ComponentScheduler, v1alpha1.ComponentEtcd, v1alpha1.ComponentAPIServer
	const local, every, metrics = "--bind-address=127.0.0.1", "--bind-address=0.0.0.0", "--listen-metrics-urls="
	// Each probe starts as HTTPS on 127.0.0.1:10259.
	for name, c := range map[string]struct {
		component         v1alpha1.Component
		before, now, want string
	}{
		"every address":         {scheduler, local, every, "HTTPS  10259"},
		"flag removed":          {scheduler, local, "", "HTTPS  10259"},
		"one address":           {scheduler, local, "--bind-address=192.0.2.1", "HTTPS 192.0.2.1 10259"},
		"a variable":            {scheduler, local, "--bind-address=$(IP)", "HTTPS  10259"},
		"a probe that reaches":  {scheduler, every, every, "HTTPS 127.0.0.1 10259"},
		"a probe that does not": {scheduler, "--bind-address=::1", "--bind-address=::1", "HTTPS ::1 10259"},
		"only the port":         {scheduler, every, every + " --secure-port=1", "HTTPS 127.0.0.1 1"},
		"no port":               {scheduler, local, "--secure-port=0", "HTTPS 127.0.0.1 10259"},
		"API server":            {apiServer, "", "--bind-address=192.0.2.1 --secure-port=1", "HTTPS 127.0.0.1 1"},
		"etcd's first URL":      {etcd, metrics + "http://a:1", metrics + "http://b:2,https://c:3", "HTTP b 2"},
		"etcd's second URL":     {etcd, metrics + "http://a:1,https://localhost:10259", metrics + "http://a:1,https://localhost:10259", "HTTPS 127.0.0.1 10259"},
		"etcd with a variable":  {etcd, metrics + "http://a:1", metrics + "http://$(IP):2", "HTTP  2"},
		"etcd without a URL":    {etcd, metrics + "http://a:1", "", "HTTPS 127.0.0.1 10259"},
	} {
		t.Run(name, func(t *testing.T) {
			probe := &corev1.HTTPGetAction{Scheme: corev1.URISchemeHTTPS, Host: "127.0.0.1", Port: intstr.FromInt32(10259)}
			now := &corev1.Container{Args: strings.Fields(c.now), LivenessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: probe}}}
			FollowFlags(c.component, now, &corev1.Container{Args: strings.Fields(c.before)})
			if got := fmt.Sprintf("%s %s %d", probe.Scheme, probe.Host, probe.Port.IntVal); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
