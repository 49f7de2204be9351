package staticpod

import (
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
)

// FlagField is the name of a flag in a Drift.
func FlagField(name string) string { return "--" + FlagName(name) }

// EnvField is the name of a variable in a Drift.
func EnvField(name string) string { return "env[" + name + "]" }

// VolumeField is the name of a hostPath volume and its mount in a Drift.
func VolumeField(name string) string { return "volume[" + name + "]" }

// FileField is the name of a delivered file in a Drift.
func FileField(path string) string { return "file[" + path + "]" }

// RequestField is the name of a resource request in a Drift.
func RequestField(name corev1.ResourceName) string { return "resources.requests." + string(name) }

// LimitField is the name of a resource limit in a Drift.
func LimitField(name corev1.ResourceName) string { return "resources.limits." + string(name) }

// Diff returns the differences between two Pods of one component, sorted by field. It ignores the order of differently named
// flags, variables and volumes, and different spellings of the same value. Values that may be secret appear as digests.
func Diff(actual, desired *corev1.Pod, component v1alpha1.Component) ([]v1alpha1.Drift, error) {
	if _, err := Container(actual, string(component)); err != nil || reflect.DeepEqual(actual, desired) {
		return nil, err
	}
	have, err := flatten(actual, component)
	if err != nil {
		return nil, err
	}
	want, err := flatten(desired, component)
	if err != nil {
		return nil, err
	}
	both := maps.Clone(have)
	maps.Copy(both, want)
	var drift []v1alpha1.Drift
	for _, field := range slices.Sorted(maps.Keys(both)) {
		a, d := have[field], want[field]
		if a.shown == nil || d.shown == nil || a.meaning != d.meaning {
			drift = append(drift, v1alpha1.Drift{Field: field, Actual: a.shown, Desired: d.shown})
		}
	}
	return drift, nil
}

// FlagValues returns every value of one flag, in order.
func FlagValues(c *corev1.Container, name string) []string {
	var values []string
	name = FlagName(name)
	for flag := range terms(c) {
		if flag.Name == name && name != "" {
			values = append(values, flag.Value)
		}
	}
	return values
}

// FlagValue returns the effective value of a single-valued flag: the last one given, or "" if the flag is absent.
func FlagValue(c *corev1.Container, name string) string {
	if values := FlagValues(c, name); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

type fieldValue struct {
	meaning string
	shown   *string
}

type fields map[string]fieldValue

func (f fields) set(field, meaning, shown string) { f[field] = fieldValue{meaning, &shown} }

// flatten turns a Pod into a map of named fields. It first takes out the flags, variables, resources and volumes, which have
// their own names. Everything else is named by its path in the Pod.
func flatten(pod *corev1.Pod, component v1alpha1.Component) (fields, error) {
	pod = Redact(pod)
	c, err := Container(pod, string(component))
	if err != nil {
		return nil, err
	}
	f := fields{}
	f.takeFlags(c)

	for _, v := range Env(c) {
		f.set(EnvField(v.Name), envMeaning(v), envMeaning(v))
	}
	c.Env = nil

	requests, limits := Resources(c.Resources)
	for name, amount := range requests {
		f.set(RequestField(name), fmt.Sprint(amount.AsApproximateFloat64()), amount.String())
	}
	for name, amount := range limits {
		f.set(LimitField(name), fmt.Sprint(amount.AsApproximateFloat64()), amount.String())
	}
	c.Resources.Requests = nil
	c.Resources.Limits = nil

	f.takeVolumes(pod, c)

	ClearUID(pod)
	SetAnnotation(pod, NonceAnnotation, "")
	SetAnnotation(pod, ReplacedAnnotation, "")
	rest, err := runtime.DefaultUnstructuredConverter.ToUnstructured(pod)
	if err != nil {
		return nil, fmt.Errorf("compare %s: %w", component, err)
	}
	f.addTree("", rest)
	return f, nil
}

func (f fields) takeFlags(c *corev1.Container) {
	line, flags := readCommandLine(c), map[string][]string{}
	c.Command = nil
	c.Args = nil
	for _, t := range line {
		if t.isFlag() {
			flags[t.Name] = append(flags[t.Name], t.Value)
		} else {
			c.Command = append(c.Command, t.items[0].text)
		}
	}
	for name, values := range flags {
		if len(values) == 1 {
			f.set(FlagField(name), "="+values[0], values[0])
		} else {
			list := fmt.Sprintf("%q", values)
			f.set(FlagField(name), list, list)
		}
	}
}

func (f fields) takeVolumes(pod *corev1.Pod, c *corev1.Container) {
	for _, v := range Volumes(pod, c) {
		access := "read-write"
		if v.ReadOnly {
			access = "read-only"
		}
		text := fmt.Sprintf("the node's %s mounted %s at %s in the container", path.Clean(v.HostPath), access, path.Clean(v.MountPath))
		if v.PathType != "" {
			text += ", with pathType " + string(v.PathType)
		}
		f.set(VolumeField(v.Name), text, text)
		// The mount's other fields, such as subPath, stay in the Pod and are compared by path.
		at := mountIndex(c, v.Name)
		mount := &c.VolumeMounts[at]
		mount.MountPath = ""
		mount.ReadOnly = false
		if equality.Semantic.DeepEqual(*mount, corev1.VolumeMount{Name: v.Name}) {
			c.VolumeMounts = slices.Delete(c.VolumeMounts, at, at+1)
		}
		if !mounted(pod, v.Name) {
			RemoveVolume(pod, c, v.Name)
		}
	}
}

// addTree adds the leaves of any part of a Pod. Only patches change these fields, and a patch may hold a secret, so strings are
// shown as digests. The exceptions are images, and the host and scheme of a probe.
func (f fields) addTree(field string, node any) {
	switch node := node.(type) {
	case nil:
	case map[string]any:
		for key, child := range node {
			f.addTree(strings.TrimPrefix(field+"."+key, "."), child)
		}
	case []any:
		seen := map[string]bool{}
		for i, item := range node {
			object, _ := item.(map[string]any)
			name, _ := object["name"].(string)
			if name == "" || seen[name] {
				name = fmt.Sprint(i)
			}
			seen[name] = true
			f.addTree(field+"["+name+"]", item)
		}
	case string:
		if strings.HasSuffix(field, ".httpGet.host") || strings.HasSuffix(field, ".httpGet.scheme") || strings.HasSuffix(field, "].image") {
			f.set(field, node, node)
		} else {
			f.set(field, node, digest.Hide(node))
		}
	default:
		f.set(field, fmt.Sprint(node), fmt.Sprint(node))
	}
}
