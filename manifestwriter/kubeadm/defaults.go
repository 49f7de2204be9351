package kubeadm

import (
	"cmp"
	"fmt"
	"net"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

const defaultCertificatesDir = "/etc/kubernetes/pki"

// Facts are what kubeadm knew when it wrote a node's manifests, in addition to what each manifest contains.
type Facts struct {
	NodeName string `json:"nodeName,omitempty"`
	// NodeIP is the node's advertise address.
	NodeIP string `json:"nodeIP,omitempty"`
	// Version is the Kubernetes version to assume if an image's tag is not a version.
	Version string `json:"version,omitempty"`
	// Cluster is nil on a host without kubeadm's configuration. The values that depend on it are then copied from the manifest.
	Cluster *ClusterFacts `json:"cluster,omitempty"`
}

// Defaults is what kubeadm would write for one component on one node.
type Defaults struct {
	v1alpha1.Settings
	// KeptFlags and KeptVolumes name the defaults that cannot be derived, and so were copied from the manifest. They may be
	// absent there. Code that overrides one of them has to store the old value, so that it can be restored.
	KeptFlags, KeptVolumes []string
}

// DefaultsFor returns kubeadm's default flags, volumes and resource requests for the component that pod runs, in the version of
// its image. A few defaults depend on the user's flags, which are given in extra.
func DefaultsFor(component v1alpha1.Component, pod *corev1.Pod, extra []v1alpha1.Arg, facts Facts) (*Defaults, error) {
	c, err := staticpod.Container(pod, string(component))
	if err != nil {
		return nil, err
	}
	b := &builder{pod: pod, container: c, extra: extra, facts: facts}
	own := ImageVersion(c.Image)
	if component != v1alpha1.ComponentEtcd || own == "" {
		if own == "" && facts.Version == "" {
			return nil, fmt.Errorf("the Kubernetes version is not known, because the tag of image %s is not a version and no other "+
				"source gives one. Without the version, kubeadm's defaults cannot be determined", c.Image)
		}
		b.release, err = ReleaseOf(cmp.Or(own, facts.Version))
		if err != nil {
			return nil, err
		}
	}
	switch component {
	case v1alpha1.ComponentEtcd:
		if own == "" {
			own = b.release.Tags[0].Etcd
		}
		err = b.etcd(own)
	case v1alpha1.ComponentAPIServer:
		b.apiServer()
	case v1alpha1.ComponentControllerManager:
		b.controllerManager()
	case v1alpha1.ComponentScheduler:
		b.scheduler()
	default:
		err = fmt.Errorf("%q is not a control-plane component", component)
	}
	return &b.Defaults, err
}

type builder struct {
	Defaults
	pod       *corev1.Pod
	container *corev1.Container
	extra     []v1alpha1.Arg
	facts     Facts
	release   Release
}

func (b *builder) apiServer() {
	pki := b.certificatesDir("k8s-certs", "")
	b.keep("advertise-address", "secure-port")
	b.flag("allow-privileged", "true")
	if _, configured := b.extraValue("authorization-config"); !configured {
		b.flag("authorization-mode", "Node,RBAC")
	}
	b.flag("client-ca-file", pki("ca.crt"))
	b.flag("enable-admission-plugins", "NodeRestriction")
	b.flag("enable-bootstrap-token-auth", "true")
	b.flag("kubelet-client-certificate", pki("apiserver-kubelet-client.crt"))
	b.flag("kubelet-client-key", pki("apiserver-kubelet-client.key"))
	b.flag("kubelet-preferred-address-types", "InternalIP,ExternalIP,Hostname")
	b.flag("proxy-client-cert-file", pki("front-proxy-client.crt"))
	b.flag("proxy-client-key-file", pki("front-proxy-client.key"))
	b.flag("requestheader-allowed-names", "front-proxy-client")
	b.flag("requestheader-client-ca-file", pki("front-proxy-ca.crt"))
	b.flag("requestheader-extra-headers-prefix", "X-Remote-Extra-")
	b.flag("requestheader-group-headers", "X-Remote-Group")
	b.flag("requestheader-username-headers", "X-Remote-User")
	b.flag("service-account-key-file", pki("sa.pub"))
	b.flag("service-account-signing-key-file", pki("sa.key"))
	b.flag("tls-cert-file", pki("apiserver.crt"))
	b.flag("tls-private-key-file", pki("apiserver.key"))
	b.certificateVolumes(pki(""))
	b.requests("250m", "")

	cluster := b.facts.Cluster
	if cluster == nil {
		b.keep("service-cluster-ip-range", "service-account-issuer", "etcd-servers", "etcd-cafile", "etcd-certfile", "etcd-keyfile")
		return
	}
	b.flag("service-cluster-ip-range", cluster.ServiceSubnet)
	b.flag("service-account-issuer", "https://kubernetes.default.svc."+cluster.DNSDomain)
	etcd := cmp.Or(cluster.ExternalEtcd, &ExternalEtcd{
		Endpoints: []string{"https://" + b.loopback("2379")},
		CAFile:    pki("etcd/ca.crt"),
		CertFile:  pki("apiserver-etcd-client.crt"),
		KeyFile:   pki("apiserver-etcd-client.key"),
	})
	b.flag("etcd-servers", strings.Join(etcd.Endpoints, ","))
	if etcd.CAFile != "" {
		b.flag("etcd-cafile", etcd.CAFile)
	}
	if etcd.CertFile != "" && etcd.KeyFile != "" {
		b.flag("etcd-certfile", etcd.CertFile)
		b.flag("etcd-keyfile", etcd.KeyFile)
	}
}

func (b *builder) controllerManager() {
	pki := b.certificatesDir("k8s-certs", "")
	b.leaderElected("/etc/kubernetes/controller-manager.conf")
	b.flag("client-ca-file", pki("ca.crt"))
	b.flag("controllers", "*,bootstrapsigner,tokencleaner")
	b.flag("requestheader-client-ca-file", pki("front-proxy-ca.crt"))
	b.flag("root-ca-file", pki("ca.crt"))
	b.flag("service-account-private-key-file", pki("sa.key"))
	b.flag("use-service-account-credentials", "true")
	b.signingFlag("cluster-signing-cert-file", pki("ca.crt"), pki(SigningCAFile))
	b.signingFlag("cluster-signing-key-file", pki("ca.key"))
	b.certificateVolumes(pki(""))
	if b.release.FlexVolumeDir {
		dir, moved := b.extraValue("flex-volume-plugin-dir")
		if !moved {
			dir = "/usr/libexec/kubernetes/kubelet-plugins/volume/exec"
		}
		b.volume("flexvolume-dir", dir, false, corev1.HostPathDirectoryOrCreate)
	}
	b.requests("200m", "")

	cluster := b.facts.Cluster
	if cluster == nil {
		b.keep("cluster-name", "allocate-node-cidrs", "cluster-cidr", "service-cluster-ip-range")
		return
	}
	b.flag("cluster-name", cluster.ClusterName)
	if cluster.PodSubnet != "" {
		b.flag("allocate-node-cidrs", "true")
		b.flag("cluster-cidr", cluster.PodSubnet)
		b.flag("service-cluster-ip-range", cluster.ServiceSubnet)
	}
}

func (b *builder) scheduler() {
	b.leaderElected("/etc/kubernetes/scheduler.conf")
	b.requests("100m", "")
}

func (b *builder) etcd(etcdVersion string) error {
	if err := checkEtcdVersion(etcdVersion); err != nil {
		return err
	}
	if Number(etcdVersion).Minor() == 5 {
		b.flag("experimental-initial-corrupt-check", "true")
		b.flag("experimental-watch-progress-notify-interval", "5s")
	} else {
		b.flag("feature-gates", "InitialCorruptCheck=true")
		b.flag("watch-progress-notify-interval", "5s")
	}
	pki := b.certificatesDir("etcd-certs", "/etcd")
	b.keep("name", "advertise-client-urls", "listen-client-urls", "listen-peer-urls", "initial-advertise-peer-urls",
		"initial-cluster", "initial-cluster-state", "initial-cluster-token")
	b.flag("cert-file", pki("etcd/server.crt"))
	b.flag("client-cert-auth", "true")
	b.flag("key-file", pki("etcd/server.key"))
	b.flag("listen-metrics-urls", "http://"+b.loopback("2381"))
	b.flag("peer-cert-file", pki("etcd/peer.crt"))
	b.flag("peer-client-cert-auth", "true")
	b.flag("peer-key-file", pki("etcd/peer.key"))
	b.flag("peer-trusted-ca-file", pki("etcd/ca.crt"))
	b.flag("snapshot-count", "10000")
	b.flag("trusted-ca-file", pki("etcd/ca.crt"))
	b.volume("etcd-certs", pki("etcd"), false, corev1.HostPathDirectoryOrCreate)
	b.requests("100m", "100Mi")

	if b.facts.Cluster == nil {
		b.keep("data-dir")
		b.keepVolumes("etcd-data")
		return nil
	}
	b.flag("data-dir", b.facts.Cluster.EtcdDataDir)
	b.volume("etcd-data", b.facts.Cluster.EtcdDataDir, false, corev1.HostPathDirectoryOrCreate)
	return nil
}

func (b *builder) leaderElected(kubeconfig string) {
	b.flag("authentication-kubeconfig", kubeconfig)
	b.flag("authorization-kubeconfig", kubeconfig)
	b.flag("bind-address", "127.0.0.1")
	b.flag("kubeconfig", kubeconfig)
	b.flag("leader-elect", "true")
	b.volume("kubeconfig", kubeconfig, true, corev1.HostPathFileOrCreate)
}

// signingFlag sets a signing flag. It keeps an empty value, which kubeadm writes on a node that does not have the CA's key.
// It also keeps a value that is in kept.
func (b *builder) signingFlag(name, file string, kept ...string) {
	b.KeptFlags = append(b.KeptFlags, name)
	if values := staticpod.FlagValues(b.container, name); len(values) == 1 && (values[0] == "" || slices.Contains(kept, values[0])) {
		file = values[0]
	}
	b.flag(name, file)
}

func (b *builder) certificateVolumes(certificatesDir string) {
	b.volume("k8s-certs", certificatesDir, true, corev1.HostPathDirectoryOrCreate)
	b.volume("ca-certs", "/etc/ssl/certs", true, corev1.HostPathDirectoryOrCreate)
	// kubeadm mounts each CA directory only if the host has it, and an external etcd's directories only if no other mount covers
	// them. So these volumes are copied from the manifest.
	b.keepVolumes("etc-ca-certificates", "etc-pki-ca-trust", "etc-pki-tls-certs", "usr-local-share-ca-certificates",
		"usr-share-ca-certificates", "etcd-certs-0", "etcd-certs-1", "etcd-certs-2")
}

// certificatesDir returns a function that gives the path of a file in the certificate directory. Without kubeadm's configuration,
// the directory is taken from the named volume, which mounts the directory or the given subdirectory of it.
func (b *builder) certificatesDir(volume, subdirectory string) func(string) string {
	dir := defaultCertificatesDir
	if b.facts.Cluster != nil {
		dir = b.facts.Cluster.CertificatesDir
	} else {
		b.KeptVolumes = append(b.KeptVolumes, volume)
		for _, v := range staticpod.Volumes(b.pod, b.container) {
			if parent, found := strings.CutSuffix(path.Clean(v.MountPath), subdirectory); found && v.Name == volume {
				dir = cmp.Or(parent, "/")
			}
		}
	}
	return func(file string) string { return path.Join(dir, file) }
}

func (b *builder) loopback(port string) string {
	if strings.Contains(b.facts.NodeIP, ":") {
		return net.JoinHostPort("::1", port)
	}
	return net.JoinHostPort("127.0.0.1", port)
}

func (b *builder) extraValue(name string) (value string, found bool) {
	for _, arg := range b.extra {
		if staticpod.FlagName(arg.Name) == name {
			value = arg.Value
			found = true
		}
	}
	return value, found
}

func (b *builder) flag(name, value string) {
	b.ExtraArgs = append(b.ExtraArgs, v1alpha1.Arg{Name: name, Value: value})
}

func (b *builder) keep(names ...string) {
	b.KeptFlags = append(b.KeptFlags, names...)
	for _, name := range names {
		for _, value := range staticpod.FlagValues(b.container, name) {
			b.flag(name, value)
		}
	}
}

func (b *builder) volume(name, dir string, readOnly bool, pathType corev1.HostPathType) {
	b.ExtraVolumes = append(b.ExtraVolumes, v1alpha1.HostPathMount{
		Name: name, HostPath: dir, MountPath: dir, ReadOnly: readOnly, PathType: pathType,
	})
}

func (b *builder) keepVolumes(names ...string) {
	b.KeptVolumes = append(b.KeptVolumes, names...)
	for _, v := range staticpod.Volumes(b.pod, b.container) {
		if slices.Contains(names, v.Name) {
			b.ExtraVolumes = append(b.ExtraVolumes, v)
		}
	}
}

func (b *builder) requests(cpu, memory v1alpha1.Quantity) {
	b.Resources.Requests = map[corev1.ResourceName]v1alpha1.Quantity{corev1.ResourceCPU: cpu}
	if memory != "" {
		b.Resources.Requests[corev1.ResourceMemory] = memory
	}
}
