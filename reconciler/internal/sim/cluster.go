package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/memdisk"
)

const (
	roleLabel     = "node-role.kubernetes.io/control-plane"
	manifestsDir  = kubeadm.Dir + "/manifests"
	pkiDir        = kubeadm.Dir + "/pki"
	podLogsDir    = "/var/log/pods"
	kubeletBinary = "/usr/bin/kubelet"

	balancerAddress = "192.0.2.100"

	firstVersion = "v1.34.0"
	nextVersion  = "v1.34.3"

	kubeadmConfig = `apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: ` + firstVersion + `
imageRepository: localhost
controlPlaneEndpoint: ` + balancerAddress + `:6443
`
	kubeletConfig = `apiVersion: kubelet.config.k8s.io/v1beta1
authentication:
  x509:
    clientCAFile: ` + clusterCAFile + `
kind: KubeletConfiguration
maxPods: 100
`
)

// buildCluster creates the nodes, files and API objects that kubeadm would have created.
func (w *world) buildCluster(controlPlanes, workers int) {
	w.note("cluster", "%d control-plane nodes and %d workers", controlPlanes, workers)
	w.count("cluster", fmt.Sprint(controlPlanes, " control-plane nodes"))
	for _, name := range []string{metav1.NamespaceSystem, namespace} {
		w.api.Put(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	w.putConfigMap(kubeadm.ConfigMapName, kubeadm.ConfigMapKey, kubeadmConfig)
	w.putConfigMap(kubelet.ConfigMapName, kubelet.ConfigMapKey, kubeletConfig)
	w.publishFirstCA()
	w.etcd.live = w.newEtcdCluster("kubeadm")
	for range controlPlanes {
		w.addControlPlaneNode()
	}
	for i := range workers {
		n := w.addNode(workerName(i), nil)
		n.worker = true
		w.api.Put(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: metav1.NamespaceDefault, Name: "web-" + n.name,
				OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "web", Controller: new(true)}},
			},
			Spec: corev1.PodSpec{NodeName: n.name},
		})
	}
	for _, n := range w.nodes {
		n.boot()
	}
}

// addControlPlaneNode may be called only while the cluster has no worker, because the control-plane nodes have to come first in
// w.nodes.
func (w *world) addControlPlaneNode() *node {
	n := w.addNode(controlPlaneName(len(w.nodes)), map[string]string{roleLabel: ""})
	for _, component := range v1alpha1.Components() {
		n.disk.Put(manifestPath(component), kubeadmManifest(n, component))
	}
	w.addMember(n)
	return n
}

func (w *world) putConfigMap(name, key, text string) {
	w.api.Put(&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: name},
		Data:       map[string]string{key: text},
	})
}

func (w *world) addNode(name string, labels map[string]string) *node {
	n := &node{w: w, name: name, address: nodeAddress(len(w.nodes)), downSince: map[v1alpha1.Component]time.Time{}}
	n.history.applied = map[v1alpha1.Component]*decision{}
	n.history.stoppedByUs = map[v1alpha1.Component]time.Time{}
	n.restore.stopped = map[string]string{}
	n.disk = memdisk.New(n.now)
	n.disk.PutDirectory(manifestsDir)
	n.disk.PutDirectory(podLogsDir + "/default_web_0b7c5d1e-3f4a")
	n.disk.Put(kubelet.ConfigFile, []byte(kubeletConfig))
	n.disk.Put(kubeletBinary, []byte(firstVersion))
	for _, file := range slices.Sorted(maps.Keys(certificateFiles[name])) {
		n.disk.Put(file, certificateFiles[name][file])
	}
	w.api.Put(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}})
	w.nodes = append(w.nodes, n)
	return n
}

func controlPlaneName(index int) string { return fmt.Sprint("cp-", index+1) }
func workerName(index int) string       { return fmt.Sprint("w-", index+1) }
func nodeAddress(index int) string      { return fmt.Sprint("192.0.2.", 10+index) }

func manifestPath(component v1alpha1.Component) string {
	return manifestsDir + "/" + string(component) + ".yaml"
}

// kubeadmManifests caches the rendered manifests by node and component. They are the same in every seed.
var kubeadmManifests = map[string][]byte{}

func kubeadmManifest(n *node, component v1alpha1.Component) []byte {
	key := n.name + string(component)
	if kubeadmManifests[key] == nil {
		config := must(kubeadm.ParseConfig(kubeadm.ConfigMapName, []byte(kubeadmConfig)))
		target := effective.Target{
			Component: component,
			Facts:     kubeadm.Facts{Cluster: &config.Facts, NodeName: n.name, NodeIP: n.address},
		}
		pod, _, err := target.Render(barePod(n, component))
		kubeadmManifests[key] = must(yaml.Marshal(must(pod, err)))
	}
	return kubeadmManifests[key]
}

// barePod returns a Pod with only the parts that rendering does not add: the image, the probes and the flags that name the node.
func barePod(n *node, component v1alpha1.Component) *corev1.Pod {
	name := string(component)
	container := corev1.Container{Name: name, Image: "localhost/" + name + ":" + firstVersion, Command: []string{name}}
	get := corev1.HTTPGetAction{
		Host: "127.0.0.1", Path: "/readyz", Port: intstr.FromInt(probePorts[component]), Scheme: corev1.URISchemeHTTPS,
	}
	switch component {
	case etcd:
		container.Image = "localhost/etcd:3.6.4-0"
		container.Command = append(container.Command, memberFlags(n)...)
		get.Scheme = corev1.URISchemeHTTP
	case apiServer:
		container.Command = append(container.Command, "--advertise-address="+n.address, "--secure-port=6443")
		get.Host = n.address
	}
	container.ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &get}}
	return &corev1.Pod{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: metav1.NamespaceSystem, Name: name, Labels: map[string]string{"component": name, "tier": "control-plane"},
		},
		Spec: corev1.PodSpec{HostNetwork: true, Containers: []corev1.Container{container}},
	}
}

// memberFlags returns the flags with which kubeadm starts the first member of etcd, or joins a later one.
func memberFlags(n *node) []string {
	var members []string
	for _, earlier := range n.w.nodes[:slices.Index(n.w.nodes, n)+1] {
		members = append(members, earlier.name+"="+peerURL(earlier.address))
	}
	flags := []string{
		"--name=" + n.name, "--advertise-client-urls=" + clientURL(n.address),
		"--listen-client-urls=" + clientURL("127.0.0.1") + "," + clientURL(n.address),
		"--listen-peer-urls=" + peerURL(n.address), "--initial-advertise-peer-urls=" + peerURL(n.address),
		"--initial-cluster=" + strings.Join(members, ","),
	}
	if len(members) > 1 {
		flags = append(flags, "--initial-cluster-state=existing")
	}
	return flags
}
