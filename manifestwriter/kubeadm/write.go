package kubeadm

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/yamledit"
)

// WithSettings returns the text of a kubeadm ClusterConfiguration with one component's extraArgs, extraEnvs and
// extraVolumes replaced. Its API version, comments and other fields stay. s must hold only what that version can say.
func WithSettings(text []byte, component v1alpha1.Component, s v1alpha1.Settings) ([]byte, error) {
	config, err := parseConfig(text, false)
	if err != nil {
		return nil, err
	}
	var block []byte
	if config.Legacy {
		args := argMap{}
		for _, arg := range s.ExtraArgs {
			args[arg.Name] = arg.Value
		}
		block, err = json.Marshal(writtenBlock[argMap]{args, nil, s.ExtraVolumes})
	} else {
		block, err = json.Marshal(writtenBlock[argList]{s.ExtraArgs, s.ExtraEnvs, s.ExtraVolumes})
	}
	if err != nil {
		return nil, err
	}
	// A merge patch would merge v1beta3's map of flags, so the lists are first taken out.
	return patchBlock(text, component, `{"extraArgs":null,"extraEnvs":null,"extraVolumes":null}`, string(block))
}

// WithSANs is WithSettings for one list of names.
func WithSANs(text []byte, component v1alpha1.Component, list v1alpha1.SANList, names []string) ([]byte, error) {
	patch, err := json.Marshal(map[v1alpha1.SANList][]string{list: names})
	if err != nil {
		return nil, err
	}
	return patchBlock(text, component, string(patch))
}

// patchBlock applies merge patches to one component's block.
func patchBlock(text []byte, component v1alpha1.Component, patches ...string) ([]byte, error) {
	document, err := yamledit.First(text)
	if err != nil {
		return nil, err
	}
	after := document.JSON
	for _, patch := range patches {
		for _, key := range slices.Backward(strings.Split(component.SpecField(), ".")) {
			patch = fmt.Sprintf("{%q:%s}", key, patch)
		}
		if err == nil {
			after, err = jsonpatch.MergePatch(after, []byte(patch))
		}
	}
	if err != nil {
		return nil, err
	}
	return yamledit.Apply(text, document.JSON, after, func(edited []byte) error {
		documents, err := yamledit.Documents(edited)
		if err != nil || len(documents) != 1 || !jsonpatch.Equal(documents[0].JSON, after) {
			return errors.New("the edited text is not the one document that was meant")
		}
		return nil
	})
}

type writtenBlock[A extraArgs] struct {
	ExtraArgs    A                        `json:"extraArgs,omitempty"`
	ExtraEnvs    []v1alpha1.EnvVar        `json:"extraEnvs,omitempty"`
	ExtraVolumes []v1alpha1.HostPathMount `json:"extraVolumes,omitempty"`
}
