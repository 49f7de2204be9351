package guard

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// view is a Pod as its component's process would see it.
type view struct {
	component v1alpha1.Component
	pod       *corev1.Pod
	container *corev1.Container
	readFile  func(string) ([]byte, error)
	delivered map[string][]byte
}

// value is that of a flag which takes one. etcd also reads it from a variable, of which only the digest is given.
func (v view) value(flag string) string {
	value := staticpod.FlagValue(v.container, flag)
	if v.component == v1alpha1.ComponentEtcd {
		for _, env := range staticpod.Env(v.container) {
			if env.Name == "ETCD_"+strings.ToUpper(strings.ReplaceAll(flag, "-", "_")) {
				value = cmp.Or(value, digest.Hide(env.Value))
			}
		}
	}
	return value
}

// items are those of a flag that takes a list, by commas or by repeating it. For etcd the last one wins.
func (v view) items(flag string) []string {
	joined := strings.Join(staticpod.FlagValues(v.container, flag), ",")
	if v.component == v1alpha1.ComponentEtcd {
		joined = v.value(flag)
	}
	return strings.FieldsFunc(joined, func(r rune) bool { return r == ',' || r == ' ' })
}

// read returns the content of a file in the container, or false if that is not known.
func (v view) read(file string) ([]byte, bool) {
	onHost := staticpod.OnHost(v.pod, v.container, file)
	if file == "" || onHost == "" {
		return nil, false
	}
	if data, delivered := v.delivered[onHost]; delivered {
		return data, true
	}
	if v.readFile == nil {
		return nil, false
	}
	data, err := v.readFile(onHost)
	return data, err == nil
}

// place says which file a path in the container is. It changes with the mount behind the path too.
func (v view) place(file string) string {
	if file == "" {
		return ""
	}
	return cmp.Or(staticpod.OnHost(v.pod, v.container, file), file+" inside the container")
}
