package kubelet

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"strconv"

	"k8s.io/kubelet/config/v1beta1"
	"k8s.io/utils/ptr"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/yamledit"
)

// Where kubeadm keeps the kubelet's configuration, on a node and in the cluster.
const (
	Dir        = "/var/lib/kubelet"
	ConfigFile = Dir + "/config.yaml"

	ConfigMapName = "kubelet-config"
	ConfigMapKey  = "kubelet"
)

// File is a whole KubeletConfiguration. It may have fields of a later release.
type File struct {
	Values Values
	Config v1beta1.KubeletConfiguration

	text     []byte
	document yamledit.Document
}

// Parse reads one.
func Parse(text []byte) (f *File, err error) {
	f = &File{text: text}
	if f.document, err = yamledit.First(text); err != nil {
		return nil, err
	}
	if err := yamledit.Decode(f.document, &f.Config, false); err != nil {
		return nil, err
	}
	if f.Config.Kind != "KubeletConfiguration" {
		return nil, errors.New("it is no KubeletConfiguration")
	}
	f.Values = leaves(f.document.JSON)
	return f, nil
}

// Edit returns the text with those values, and how the file differs from them in meaning. The rest of the text stays.
func (f *File) Edit(want Values) (text []byte, drift []v1alpha1.Drift, err error) {
	after, drift := f.Values.apply(want)
	if len(drift) == 0 {
		return f.text, nil, nil
	}
	text, err = yamledit.Rewrite(f.text, f.document, after.JSON())
	return text, drift, err
}

// Drift returns how the values differ in meaning from those that are wanted.
func (v Values) Drift(want Values) []v1alpha1.Drift {
	_, drift := v.apply(want)
	return drift
}

func (v Values) apply(want Values) (after Values, drift []v1alpha1.Drift) {
	after = v
	for _, field := range want.Fields() {
		changed := after.With(Values{field: want[field]})
		maps.DeleteFunc(changed, func(other string, value json.RawMessage) bool { return other == field && string(value) == null })
		if !bytes.Equal(meaning(after), meaning(changed)) {
			after, drift = changed, append(drift, v1alpha1.Drift{Field: field, Actual: shown(v[field]), Desired: shown(changed[field])})
		}
	}
	return after, drift
}

// meaning is the same for 1m and 1m0s, and for a zero and no value, as kubeadm writes either for the other.
func meaning(v Values) []byte {
	var config v1beta1.KubeletConfiguration
	if json.Unmarshal(v.JSON(), &config) != nil {
		return v.JSON()
	}
	data, _ := json.Marshal(config) // it has just been decoded
	return data
}

func shown(value json.RawMessage) *string {
	text := string(value)
	if value == nil || text == null {
		return nil
	}
	_ = json.Unmarshal(value, &text) // what is no string stays as it is
	return &text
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
		if absent, found := byHand[d.Field]; found && ptr.Deref(d.Actual, absent) != ptr.Deref(d.Desired, absent) {
			return fmt.Errorf("%s takes more than a restart: drain the node, make that change in %s by hand, remove any *_manager_state beside it, and reboot", d, ConfigFile)
		}
	}
	return nil
}
