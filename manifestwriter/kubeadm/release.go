// Package kubeadm knows what kubeadm writes: the defaults of each release, how probes follow flags, and the formats
// of its configuration. It does no I/O.
package kubeadm

import (
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"
)

// Each file says what sets one minor release apart. Adding a file is what makes that release supported.
//
//go:embed releases/*.yaml
var releases embed.FS

type release struct {
	// Etcd is the version that the first patch release installs.
	Etcd string `json:"etcd"`
	// FlexVolumeDir is true where the controller manager mounts the FlexVolume plugins.
	FlexVolumeDir bool `json:"flexVolumeDir"`
}

// CheckVersion returns an error for a Kubernetes version whose defaults are not known.
func CheckVersion(kubernetesVersion string) error {
	_, err := releaseOf(kubernetesVersion)
	return err
}

func releaseOf(kubernetesVersion string) (release, error) {
	v, err := version.ParseGeneric(kubernetesVersion)
	if err != nil {
		return release{}, fmt.Errorf("%q is no Kubernetes version", kubernetesVersion)
	}
	data, err := releases.ReadFile(fmt.Sprintf("releases/%d.%d.yaml", v.Major(), v.Minor()))
	if err != nil {
		return release{}, fmt.Errorf("version %s of Kubernetes is not supported, only %s", kubernetesVersion, supported())
	}
	var r release
	return r, yaml.UnmarshalStrict(data, &r)
}

func supported() string {
	files, _ := fs.ReadDir(releases, "releases") // embedded, so it cannot fail
	return strings.TrimSuffix(files[0].Name(), ".yaml") + " to " + strings.TrimSuffix(files[len(files)-1].Name(), ".yaml")
}

var versionTag = regexp.MustCompile(`:(v?\d+\.\d+\.\d+)([-_+.][^/:]*)?$`)

// ImageVersion returns the version in an image's tag, without any suffix, or "" if the tag is no version.
func ImageVersion(image string) string {
	image, _, _ = strings.Cut(image, "@")
	if match := versionTag.FindStringSubmatch(image); match != nil {
		return match[1]
	}
	return ""
}
