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

	// PodLogsDir is where the writer watches static pods start and crash.
	PodLogsDir = "/var/log/pods"

	ConfigMapName = "kubelet-config"
	ConfigMapKey  = "kubelet"
)

// File is a whole KubeletConfiguration.
type File struct {
	*partial.File
	Config *v1beta1.KubeletConfiguration
	// Path is where a node has it, or is empty for one that stands in for a file which cannot be read.
	Path string
}

// Parse reads one, and takes it to be at ConfigFile.
func Parse(text []byte) (*File, error) {
	f, err := Schema.Parse(text)
	if err != nil {
		return nil, err
	}
	return &File{File: f, Config: f.Object.(*v1beta1.KubeletConfiguration), Path: ConfigFile}, nil
}

// Healthz returns where the kubelet answers health checks, or "" if it does not.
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

// byHand are the fields that running pods or the kubelet's state files contradict once they change. Each has the
// value that its absence stands for.
var byHand = map[string]string{"cpuManagerPolicy": "none", "memoryManagerPolicy": "None", "cgroupDriver": "cgroupfs"}

// CheckDrift returns why a restart alone cannot make a change, or nil.
func CheckDrift(drift []v1alpha1.Drift) error {
	for _, d := range drift {
		if d.Field == StaticPodPath && d.Actual != nil && path.Clean(*d.Actual) != path.Clean(ptr.Deref(d.Desired, "")) {
			return fmt.Errorf("%s is refused, because the kubelet would stop the static pods that it runs now: take staticPodPath out of the spec", d)
		}
		if d.Field == podLogsField && d.Desired != nil && movesLogs(*d.Desired) {
			return fmt.Errorf("%s is refused, because the operator checks each change by the logs in %s: take %s out of the spec", d, PodLogsDir, podLogsField)
		}
		if absent, found := byHand[d.Field]; found && ptr.Deref(d.Actual, absent) != ptr.Deref(d.Desired, absent) {
			return fmt.Errorf("%s takes more than a restart: drain the node, make that change by hand in the kubelet's configuration file (usually %s), "+
				"remove any *_manager_state from %s, and reboot", d, ConfigFile, Dir)
		}
	}
	return nil
}

const podLogsField = "podLogsDir"

func movesLogs(dir string) bool { return dir != "" && path.Clean(dir) != PodLogsDir }
