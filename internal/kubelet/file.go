package kubelet

import (
	"fmt"
	"net"
	"path"
	"strconv"

	"k8s.io/kubelet/config/v1beta1"
	"k8s.io/utils/ptr"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/partial"
)

// Where kubeadm keeps the kubelet's configuration, on a node and in the cluster.
const (
	Dir        = "/var/lib/kubelet"
	ConfigFile = Dir + "/config.yaml"
	// CertificatesDir is the default of the kubelet's --cert-dir.
	CertificatesDir = Dir + "/pki"

	// PodLogsDir is where the writer watches static pods start and crash.
	PodLogsDir = "/var/log/pods"

	ConfigMapName = "kubelet-config"
	ConfigMapKey  = "kubelet"
)

// File is a whole KubeletConfiguration.
type File struct {
	*partial.File
	Config *v1beta1.KubeletConfiguration
	// Path is the file's path on the node. It is empty if this File is a substitute for a file that cannot be read.
	Path string
}

// Parse reads a KubeletConfiguration, and sets its Path to ConfigFile.
func Parse(text []byte) (*File, error) {
	f, err := Schema.Parse(text)
	if err != nil {
		return nil, err
	}
	return &File{File: f, Config: f.Object.(*v1beta1.KubeletConfiguration), Path: ConfigFile}, nil
}

// Healthz returns the URL of the kubelet's health endpoint, or "" if the endpoint is turned off.
func (f *File) Healthz() string {
	host, port := f.Config.HealthzBindAddress, ptr.Deref(f.Config.HealthzPort, 10248)
	if port == 0 {
		return ""
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, strconv.Itoa(int(port))) + "/healthz"
}

// manualFields are the fields that a restart alone cannot change, because running pods or the kubelet's state files still depend
// on the old value. The map gives each field's default.
var manualFields = map[string]string{"cpuManagerPolicy": "none", "memoryManagerPolicy": "None", "cgroupDriver": "cgroupfs"}

// CheckDrift returns an error if a change cannot be made safely by editing the file and restarting the kubelet.
func CheckDrift(drift []v1alpha1.Drift) error {
	for _, d := range drift {
		if d.Field == StaticPodPath && d.Actual != nil && path.Clean(*d.Actual) != path.Clean(ptr.Deref(d.Desired, "")) {
			return fmt.Errorf("the change %s is refused, because the kubelet would stop the static pods that it runs now. "+
				"Remove staticPodPath from the spec", d)
		}
		if d.Field == podLogsField && d.Desired != nil && movesLogs(*d.Desired) {
			return fmt.Errorf("the change %s is refused, because the operator needs the logs in %s to verify each change. "+
				"Remove %s from the spec", d, PodLogsDir, podLogsField)
		}
		if byDefault, found := manualFields[d.Field]; found && ptr.Deref(d.Actual, byDefault) != ptr.Deref(d.Desired, byDefault) {
			return fmt.Errorf("the change %s needs more than a restart of the kubelet, so the operator cannot make it. "+
				"Drain the node, make the change by hand in the kubelet's configuration file (usually %s), "+
				"delete any *_manager_state files from %s, and reboot the node", d, ConfigFile, Dir)
		}
	}
	return nil
}

const podLogsField = "podLogsDir"

func movesLogs(dir string) bool { return dir != "" && path.Clean(dir) != PodLogsDir }
