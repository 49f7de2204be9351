package effective

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// Target is everything that determines a component's desired manifest, apart from the current manifest.
type Target struct {
	Component v1alpha1.Component `json:"component"`
	// Settings are the cluster's and the node's, merged.
	Settings v1alpha1.Settings `json:"settings"`
	Facts    kubeadm.Facts     `json:"facts"`
	// Since, if set, holds the settings that were last applied. Only fields that differ from them are changed, so hand edits
	// stay.
	Since *v1alpha1.Settings `json:"since,omitempty"`
	// Contents holds the contents of Settings.Files. Resolve fills it in.
	Contents Contents `json:"contents,omitempty"`
	// Loaded lists the files that have changed since the running component loaded them, each with the digest that it had before.
	Loaded map[string]string `json:"loaded,omitempty"`
	// SANs are the names that the component's certificates must have.
	SANs SANs `json:"sans,omitempty"`
	// Upgrade, if set, changes the image. No other field does, apart from a patch.
	Upgrade *Upgrade `json:"upgrade,omitempty"`
}

// Upgrade is an image, and the release of Kubernetes whose kubeadm would write it.
type Upgrade struct {
	Image string `json:"image"`
	// Version is empty if only the image changes.
	Version v1alpha1.Version `json:"version,omitempty"`
}

// Render returns the desired Pod, and the drift from pod to it. If there is no drift, nothing needs to be written.
func (t Target) Render(pod *corev1.Pod) (*corev1.Pod, []v1alpha1.Drift, error) {
	shared, err := remembered(comparisons, t, pod, t.compare)
	var drift []v1alpha1.Drift
	for _, d := range shared.drift {
		drift = append(drift, *d.DeepCopy())
	}
	return shared.want.DeepCopy(), drift, err
}

type comparison struct {
	want  *corev1.Pod
	drift []v1alpha1.Drift
}

func (t Target) compare(pod *corev1.Pod) (comparison, error) {
	want, err := t.render(pod)
	if err == nil && t.Since != nil {
		want, err = t.keepHandEdits(pod, want)
	}
	if err != nil {
		return comparison{}, err
	}
	drift, err := staticpod.Diff(pod, want, t.Component)
	if err != nil || len(drift) == 0 {
		return comparison{want: pod.DeepCopy()}, err
	}
	return comparison{want, drift}, checkRunnable(pod, want, t.Component)
}

// render returns the Pod with the target's settings, whatever was edited by hand.
func (t Target) render(pod *corev1.Pod) (*corev1.Pod, error) {
	shared, err := t.sharedRender(pod)
	return shared.DeepCopy(), err
}

// sharedRender is like render, but the caller must not change the result.
func (t Target) sharedRender(pod *corev1.Pod) (*corev1.Pod, error) {
	return remembered(renderings, t, pod, t.applyTo)
}

// applyTo first undoes earlier patches and overridden node facts. It then sets the flags, variables, volumes and resources,
// applies the patches, and stores what it replaced in an annotation.
func (t Target) applyTo(pod *corev1.Pod) (*corev1.Pod, error) {
	before, err := staticpod.Container(pod, string(t.Component))
	if err != nil {
		return nil, err
	}
	base, err := restore(pod, t.Component)
	if err != nil {
		return nil, err
	}
	if u := t.Upgrade; u != nil {
		t.Facts.Version = cmp.Or(string(u.Version), t.Facts.Version)
		if err := kubeadm.Upgrade(t.Component, base, u.Image, u.Version); err != nil {
			return nil, err
		}
	}
	settings, err := t.expanded()
	if err != nil {
		return nil, err
	}
	defaults, err := kubeadm.DefaultsFor(t.Component, base, settings.ExtraArgs, t.Facts)
	if err != nil {
		return nil, err
	}
	want := Merge(defaults.Settings, settings)
	if err := checkOwnFiles(settings.Files, t.Facts, defaults.Settings); err != nil {
		return nil, err
	}
	want.ExtraVolumes = append(want.ExtraVolumes, fileMounts(want.Files, want.ExtraVolumes)...)
	want.Files = nil
	managed, err := withProbedSettings(base, t.Component, want, before)
	if err != nil {
		return nil, err
	}
	have, err := settingsOf(base, t.Component)
	if err != nil {
		return nil, err
	}
	note := replacedFacts(defaults, have, want)

	patched, err := withPatches(managed, t.Component, settings.Patches)
	if err != nil {
		return nil, err
	}
	if t.Upgrade != nil && staticpod.Image(patched, string(t.Component)) != t.Upgrade.Image {
		return nil, errors.New("a patch sets the image, so the upgrade cannot change it. Remove the image from the patch")
	}
	if len(settings.Patches) > 0 {
		note.Patch, err = undoPatch(patched, managed, t.Component, want, defaults)
		if err != nil {
			return nil, err
		}
	}
	return patched, note.store(patched)
}

// withProbedSettings is like withSettings, but also updates the probes if the flags have changed the address that before listened
// on.
func withProbedSettings(pod *corev1.Pod, component v1alpha1.Component, want v1alpha1.Settings, before *corev1.Container) (*corev1.Pod, error) {
	pod, err := withSettings(pod, component, want)
	if err != nil {
		return nil, err
	}
	c, err := staticpod.Container(pod, string(component))
	if err != nil {
		return nil, err
	}
	kubeadm.FollowFlags(component, c, before)
	return pod, nil
}

// withSettings returns a copy of pod whose flags, env, hostPath volumes and resources are exactly want.
func withSettings(pod *corev1.Pod, component v1alpha1.Component, want v1alpha1.Settings) (*corev1.Pod, error) {
	pod = pod.DeepCopy()
	c, err := staticpod.Container(pod, string(component))
	if err != nil {
		return nil, err
	}
	var names []string
	present := map[string][]string{}
	for _, flag := range staticpod.Flags(c) {
		names = append(names, flag.Name)
		present[flag.Name] = append(present[flag.Name], flag.Value)
	}
	wanted := map[string][]string{}
	for _, arg := range want.ExtraArgs {
		names = append(names, arg.Name)
		canonical := staticpod.FlagName(arg.Name)
		wanted[canonical] = append(wanted[canonical], arg.Value)
	}
	for _, name := range names {
		// SetFlag reads the whole command line each time, and most flags are right already.
		if canonical := staticpod.FlagName(name); !slices.Equal(wanted[canonical], present[canonical]) {
			staticpod.SetFlag(c, name, wanted[canonical])
		}
	}

	for _, have := range staticpod.Volumes(pod, c) {
		if findVolume(want, have.Name) == nil {
			staticpod.RemoveVolume(pod, c, have.Name)
		}
	}
	for _, v := range want.ExtraVolumes {
		if err := staticpod.SetVolume(pod, c, v); err != nil {
			return nil, err
		}
	}

	env, err := podEnv(want.ExtraEnvs)
	if err != nil {
		return nil, err
	}
	staticpod.SetEnv(c, env)
	resources, err := podResources(want.Resources)
	if err != nil {
		return nil, err
	}
	staticpod.SetResources(c, resources)
	return pod, nil
}

func argValues(s v1alpha1.Settings, name string) []string {
	var values []string
	for _, arg := range s.ExtraArgs {
		if staticpod.FlagName(arg.Name) == staticpod.FlagName(name) {
			values = append(values, arg.Value)
		}
	}
	return values
}

func findVolume(s v1alpha1.Settings, name string) *v1alpha1.HostPathMount {
	if at := slices.IndexFunc(s.ExtraVolumes, func(v v1alpha1.HostPathMount) bool { return v.Name == name }); at >= 0 {
		return &s.ExtraVolumes[at]
	}
	return nil
}

// nodeVariable also matches $$, so that $$(NODE_IP) is not expanded. $$ is how a reference is escaped for the kubelet.
var nodeVariable = regexp.MustCompile(`\$\$|\$\((NODE_IP|NODE_NAME)\)`)

// expanded returns the settings with $(NODE_IP) and $(NODE_NAME) filled in. If the container defines its own variable with such a
// name, references to it in flags and variables are left for the kubelet to expand.
func (t Target) expanded() (v1alpha1.Settings, error) {
	s := *t.Settings.DeepCopy()
	values := map[string]string{"$(NODE_IP)": t.Facts.NodeIP, "$(NODE_NAME)": t.Facts.NodeName}
	var err error
	expand := func(text *string) {
		*text = nodeVariable.ReplaceAllStringFunc(*text, func(reference string) string {
			value, ours := values[reference]
			if !ours {
				return reference
			}
			if value == "" {
				err = fmt.Errorf("%s is used in the spec, but its value cannot be determined from this node's manifests. "+
					"Write the value itself instead", reference)
			}
			return value
		})
	}
	for i := range s.ExtraVolumes {
		expand(&s.ExtraVolumes[i].HostPath)
		expand(&s.ExtraVolumes[i].MountPath)
	}
	for _, v := range s.ExtraEnvs {
		if reference := "$(" + v.Name + ")"; v.Value != reference {
			delete(values, reference)
		}
	}
	for i := range s.ExtraArgs {
		expand(&s.ExtraArgs[i].Value)
	}
	for i := range s.ExtraEnvs {
		expand(&s.ExtraEnvs[i].Value)
	}
	return s, err
}
