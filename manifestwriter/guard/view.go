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
			if env.Name == etcdVariable(flag) {
				value = cmp.Or(value, digest.Hide(env.Value))
			}
		}
	}
	return value
}

func etcdVariable(flag string) string {
	return "ETCD_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// isSet tells a flag with an empty value from one that is absent.
func (v view) isSet(flag string) bool { return len(staticpod.FlagValues(v.container, flag)) > 0 }

// isOn is for a boolean flag that is false by default.
func (v view) isOn(flag string) bool {
	value := v.value(flag)
	return value != "" && !isFalse(value)
}

// items are those of a flag that takes a list, by commas or by repeating it. For etcd the last one wins.
func (v view) items(flag string) []string {
	joined := strings.Join(staticpod.FlagValues(v.container, flag), ",")
	if v.component == v1alpha1.ComponentEtcd {
		joined = v.value(flag)
	}
	return strings.FieldsFunc(joined, isSeparator)
}

func isSeparator(r rune) bool { return r == ',' || r == ' ' }

// exactItems is items for a flag of Kubernetes in which a space belongs to the item, as in "a, b".
func (v view) exactItems(flag string) []string {
	return strings.FieldsFunc(strings.Join(staticpod.FlagValues(v.container, flag), ","), func(r rune) bool { return r == ',' })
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
	return v.readOnHost(onHost)
}

// readOnHost is read for a path on the node.
func (v view) readOnHost(file string) ([]byte, bool) {
	if v.readFile == nil {
		return nil, false
	}
	data, err := v.readFile(file)
	return data, err == nil
}

// leftToTheNode reports whether a flag names the same file before and after, and only the node can read what that holds
// now. The node runs the guards again, and can then tell what is new in the file.
func leftToTheNode(before, after view, flag string) bool {
	file := before.place(before.value(flag))
	return before.readFile == nil && file != "" && file == after.place(after.value(flag))
}

// place says which file a path in the container is. It changes with the mount behind the path too.
func (v view) place(file string) string {
	if file == "" {
		return ""
	}
	return cmp.Or(staticpod.OnHost(v.pod, v.container, file), file+" inside the container")
}
