package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	config "k8s.io/kube-proxy/config/v1alpha1"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// Where a node has what the DaemonSet's pod gets from the cluster.
const (
	Dir        = kubeadm.Dir + "/kube-proxy"
	ConfigDir  = Dir + "/config"
	ConfigFile = ConfigDir + "/" + ConfigKey
	accountDir = Dir + "/serviceaccount"
	TokenFile  = accountDir + "/token"
	CAFile     = accountDir + "/ca.crt"
)

// imageAt returns the DaemonSet's image at a kubelet's version.
func imageAt(daemonSet, kubelet string) string {
	if kubeadm.Number(kubeadm.ImageVersion(daemonSet)).EqualTo(kubeadm.Number(kubelet)) {
		return daemonSet // with any digest, or a vendor's suffix
	}
	return kubeadm.ImageName(daemonSet) + ":" + strings.ReplaceAll(kubelet, "+", "_")
}

// StaticPod returns the DaemonSet's pod for a node, with the node's directories in place of the ConfigMap and the token.
// So what has been edited there carries over, and kubeadm's kubeconfig serves as it is.
func StaticPod(template *corev1.PodTemplateSpec, kubelet string, configuration []byte) (*corev1.Pod, error) {
	template = template.DeepCopy()
	pod := &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: Name, Labels: template.Labels},
		Spec:       template.Spec,
	}
	spec := &pod.Spec
	spec.ServiceAccountName = ""
	spec.DeprecatedServiceAccount = ""
	spec.ImagePullSecrets = nil
	spec.Affinity = nil
	spec.NodeSelector = nil
	// The kubelet cannot look the class up, and spares only a pod with the number.
	spec.PriorityClassName = "system-node-critical"
	spec.Priority = new(int32(2_000_001_000))
	c, err := staticpod.Container(pod, Name)
	if err != nil {
		return nil, err
	}
	directory := func(name string) corev1.VolumeSource {
		return corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: name, Type: new(corev1.HostPathDirectory)}}
	}
	at := slices.IndexFunc(spec.Volumes, func(v corev1.Volume) bool { return v.ConfigMap != nil && v.ConfigMap.Name == Name })
	if at < 0 || !spec.HostNetwork {
		return nil, errors.New("it does not mount ConfigMap " + Name + " on the host network, as kubeadm's does")
	}
	spec.Volumes[at].VolumeSource = directory(ConfigDir)
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: path.Base(accountDir), VolumeSource: directory(accountDir)})
	c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: path.Base(accountDir), MountPath: "/var/run/secrets/kubernetes.io/serviceaccount", ReadOnly: true})
	// The Job that tries the config has pulled it, with secrets that a static pod cannot have.
	c.Image = imageAt(c.Image, kubelet)
	c.ImagePullPolicy = corev1.PullIfNotPresent
	c.ReadinessProbe, err = probe(configuration)
	if err != nil {
		return nil, err
	}
	if references := effective.APIReferences(pod); len(references) > 0 {
		return nil, fmt.Errorf("%s, but a static pod can refer to no API object", references[0])
	}
	return pod, nil
}

// probe asks /livez, since /healthz also fails on a node that is about to be removed.
func probe(configuration []byte) (*corev1.Probe, error) {
	f, err := Schema.Parse(configuration)
	if err != nil {
		return nil, err
	}
	host, port := f.Object.(*config.KubeProxyConfiguration).HealthzBindAddress, "10256"
	if h, p, err := net.SplitHostPort(host); err == nil {
		host = h
		port = p
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return nil, fmt.Errorf("healthzBindAddress has the port %q, at which no health can be asked for", port)
	}
	if ip := net.ParseIP(host); ip.IsUnspecified() {
		host = ""
	}
	get := &corev1.HTTPGetAction{Host: cmp.Or(host, "127.0.0.1"), Port: intstr.FromInt32(int32(number)), Path: "/livez", Scheme: corev1.URISchemeHTTP}
	return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: get}}, nil
}
