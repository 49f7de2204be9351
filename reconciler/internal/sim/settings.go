package sim

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/memapi"
)

// These are the flags that the user sets. The value of pairFlag is also written into the file that settingsFlag names, so the
// checks can tell whether a manifest and its delivered file belong together.
const (
	levelFlag    = "v"
	fateFlag     = "fate"
	pairFlag     = "pair"
	settingsFlag = "settings-file"

	// secretMarker is in every secret that the user sets, and must never be shown.
	secretMarker = "hunter2-top-secret"
)

// setting returns one value from a delivered file, which has a name=value on each line.
func setting(file []byte, name string) string {
	_, rest, _ := strings.Cut(string(file), name+"=")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

// setFlag sets a flag in the settings. If value is empty, it removes the flag's entry instead.
func setFlag(settings *v1alpha1.Settings, name, value string) {
	settings.ExtraArgs = slices.DeleteFunc(settings.ExtraArgs, func(arg v1alpha1.Arg) bool { return arg.Name == name })
	settings.RemoveArgs = slices.DeleteFunc(settings.RemoveArgs, func(removed string) bool { return removed == name })
	if value != "" {
		settings.ExtraArgs = append(settings.ExtraArgs, v1alpha1.Arg{Name: name, Value: value})
	}
}

func setFile(settings *v1alpha1.Settings, flag, name, secret string) {
	setFlag(settings, flag, name)
	settings.Files = slices.DeleteFunc(settings.Files, func(f v1alpha1.File) bool { return f.Path == name })
	settings.Files = append(settings.Files, v1alpha1.File{Path: name, SecretKeyRef: &v1alpha1.KeyRef{Name: secret, Key: "file"}})
}

func (w *world) putSecret(name, text string) {
	w.api.Put(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Data:       map[string][]byte{"file": []byte(text)},
	})
}

func (w *world) editSettings(component v1alpha1.Component, edit func(*v1alpha1.Settings)) {
	w.user.history = append(w.user.history, w.config().Spec.ControlPlane)
	memapi.Edit(&w.api, w.config(), func(config *v1alpha1.ClusterConfiguration) { edit(config.Spec.For(component)) })
	w.allowRepeat(component)
}

func (w *world) anyComponent() v1alpha1.Component { return pick(w, v1alpha1.Components()...) }

func (w *world) badFate(component v1alpha1.Component) fate {
	special := map[v1alpha1.Component]fate{apiServer: losesLogs, controllerManager: failsAsLeader}[component]
	if special != works && w.oneIn(3) {
		return special
	}
	return pick(w, refused, exits, exits, exits, exits, neverReady, neverReady, failsLate, breaksCluster, breaksCluster, breaksCluster)
}

func setGoodFlag(w *world) string {
	component := w.anyComponent()
	value := w.nextValue()
	w.editSettings(component, func(s *v1alpha1.Settings) {
		setFlag(s, levelFlag, value)
		setFlag(s, fateFlag, "")
	})
	return fmt.Sprintf("sets --%s=%s for %s", levelFlag, value, component)
}

func setBadFlag(w *world) string {
	component := w.anyComponent()
	f := w.badFate(component)
	w.editSettings(component, func(s *v1alpha1.Settings) {
		setFlag(s, fateFlag, string(f))
		s.ExtraEnvs = []v1alpha1.EnvVar{{Name: "TOKEN", Value: secretMarker}}
	})
	w.count("component", string(f))
	return fmt.Sprintf("sets --%s=%s for %s", fateFlag, f, component)
}

func setNodeFlag(w *world) string {
	n := pick(w, w.controlPlane()...)
	component := w.anyComponent()
	name, value := levelFlag, w.nextValue()
	if w.oneIn(3) {
		name = fateFlag
		value = string(w.badFate(component))
	}
	if !w.editNode(n, func(spec *v1alpha1.NodeConfigurationSpec) { setFlag(spec.For(component), name, value) }) {
		return ""
	}
	w.allowRepeat(component)
	return fmt.Sprintf("sets --%s=%s for %s on %s", name, value, component, n.name)
}

// deliverFile delivers a good or a bad file to a component. Half of the time it delivers a good version first, so that a rollback
// has an earlier file to restore.
func deliverFile(w *world, bad bool) string {
	component := w.anyComponent()
	f := works
	if bad {
		f = w.badFate(component)
	}
	if w.oneIn(2) {
		w.later(fmt.Sprintf("delivers another file (%s) to %s", cmp.Or(f, "good"), component), func() { w.setSettingsFile(component, f) })
		w.setSettingsFile(component, works)
		return fmt.Sprint("delivers a good file to ", component)
	}
	w.setSettingsFile(component, f)
	return fmt.Sprintf("delivers a file (%s) to %s", cmp.Or(f, "good"), component)
}

func (w *world) setSettingsFile(component v1alpha1.Component, f fate) {
	pair := w.nextValue()
	w.putSecret("settings-"+pair, fmt.Sprintf("%s=%s\n%s=%s\ntoken=%s\n", pairFlag, pair, fateFlag, f, secretMarker))
	w.editSettings(component, func(s *v1alpha1.Settings) {
		setFlag(s, pairFlag, pair)
		setFile(s, settingsFlag, fmt.Sprintf("%s/%s-settings/settings.conf", kubeadm.Dir, component), "settings-"+pair)
	})
}

func setKubelet(w *world) string {
	maxPods := pick(w, 13, 17, 200+w.user.serial, 300+w.user.serial)
	w.setMaxPods(maxPods)
	return fmt.Sprint("sets the kubelets' maxPods to ", maxPods)
}

func (w *world) setMaxPods(maxPods int) {
	w.user.history = append(w.user.history, w.config().Spec.ControlPlane)
	memapi.Edit(&w.api, w.config(), func(config *v1alpha1.ClusterConfiguration) {
		config.Spec.Kubelet.AllowRestart = new(true)
		config.Spec.Kubelet.Config = withMaxPods(maxPods)
	})
	w.allowRepeat(kubeletComponent)
}

func withMaxPods(maxPods int) *runtime.RawExtension {
	return &runtime.RawExtension{Raw: fmt.Appendf(nil, `{"maxPods":%d}`, maxPods)}
}

// maxPodsIn returns the value in a config that withMaxPods has made, or "" if there is no config.
func maxPodsIn(config *runtime.RawExtension) string {
	if config == nil {
		return ""
	}
	return strings.TrimSuffix(strings.TrimPrefix(string(config.Raw), `{"maxPods":`), "}")
}

// harmsKubelets reports whether a kubelet exits with that value of maxPods, or serves no logs.
func harmsKubelets(maxPods string) bool { return maxPods == "13" || maxPods == "17" }

func undo(w *world) string {
	if len(w.user.history) == 0 {
		return ""
	}
	last := len(w.user.history) - 1
	memapi.Edit(&w.api, w.config(), func(config *v1alpha1.ClusterConfiguration) {
		config.Spec.ControlPlane = *w.user.history[last].DeepCopy()
	})
	w.user.history = w.user.history[:last]
	w.allowAllRepeats()
	return "undoes the last change"
}

func editByHand(w *world) string {
	n := pick(w, w.controlPlane()...)
	component := w.anyComponent()
	if !n.powered || n.stoppedByRestore() {
		return ""
	}
	name, value := levelFlag, "99"
	if w.oneIn(5) {
		name = fateFlag
		value = string(exits)
		n.history.brokenByHand = n.history.brokenByHand || component.CarriesAPI()
	}
	n.setFlagByHand(component, name, value)
	return fmt.Sprintf("sets --%s=%s in the manifest of %s on %s", name, value, component, n.name)
}

func (n *node) setFlagByHand(component v1alpha1.Component, name, value string) {
	pod := n.manifest(component).pod.DeepCopy()
	c := &pod.Spec.Containers[0]
	c.Command = slices.DeleteFunc(c.Command, func(word string) bool { return strings.HasPrefix(word, "--"+name+"=") })
	if value != "" {
		c.Command = append(c.Command, "--"+name+"="+value)
	}
	n.disk.Put(manifestPath(component), must(yaml.Marshal(pod)))
	n.history.editedByHand = time.Now()
	n.history.editedDuringWrite = n.history.editedDuringWrite || n.history.openWrite != ""
	n.w.allowRepeat(component)
}

// difference describes a setting in which the node differs from the specs, or returns "". It uses none of the product's code, so
// that a bug there cannot hide itself.
func (n *node) difference() string {
	cluster := n.w.config().Spec
	own := cmp.Or(n.config(), &v1alpha1.NodeConfiguration{}).Spec
	if maxPods := n.wantedMaxPods(); maxPods != "" && !bytes.Contains(n.disk.Get(kubelet.ConfigFile), []byte("maxPods: "+maxPods+"\n")) {
		return "the kubelet on " + n.name + " lacks maxPods " + maxPods
	}
	if _, hasRole := n.object().Labels[roleLabel]; !hasRole {
		return ""
	}
	for _, component := range v1alpha1.Components() {
		for _, name := range []string{levelFlag, fateFlag, pairFlag} {
			have := n.manifest(component).flag(name)
			want := wantedFlag(name, cluster.For(component), own.For(component))
			if have != want {
				return fmt.Sprintf("%s on %s has --%s=%q, but the specs say %q", component, n.name, name, have, want)
			}
		}
	}
	return ""
}

func wantedFlag(name string, layers ...*v1alpha1.Settings) (value string) {
	for _, layer := range layers {
		if slices.Contains(layer.RemoveArgs, name) {
			value = ""
		}
		if at := slices.IndexFunc(layer.ExtraArgs, func(arg v1alpha1.Arg) bool { return arg.Name == name }); at >= 0 {
			value = layer.ExtraArgs[at].Value
		}
	}
	return value
}
