// Package kubeadm knows what kubeadm writes: the defaults of each release, how probes follow flags, and the formats
// of its configuration. It does no I/O.
package kubeadm

import (
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"
)

// Each file says what sets one minor release apart. Adding a file is what makes that release supported.
//
//go:embed releases/*.yaml
var releases embed.FS

// Release is what sets one minor release apart. Each field says how things are there, not what has changed.
type Release struct {
	// HopPatch is the patch release that an upgrade to a later minor goes through.
	HopPatch uint `json:"hopPatch"`
	// Tags are in ascending order. A later patch release than the last entry's gets that entry.
	Tags []Tags `json:"tags"`
	// EarliestEtcd is the tag that every member of etcd's minor before has to have reached.
	EarliestEtcd string `json:"earliestEtcd"`
	// FlexVolumeDir is true where the controller manager mounts the FlexVolume plugins.
	FlexVolumeDir bool `json:"flexVolumeDir"`
	// SchedulerReadiness is true where the scheduler is probed at /livez and /readyz.
	SchedulerReadiness bool `json:"schedulerReadiness"`
	// NamedProbePort is true where the containers declare the port of their probes.
	NamedProbePort bool `json:"namedProbePort"`
	// InstanceConfig is true where the runtime's socket is in a file of the node's, not in a flag and an annotation.
	InstanceConfig bool `json:"instanceConfig"`
	// RemovedKubeletFlags are those that kubeadm once wrote, and with which this kubelet does not start.
	RemovedKubeletFlags []string `json:"removedKubeletFlags"`
	// NeedsCgroupV2 is true where the kubelet's failCgroupV1 is on by default.
	NeedsCgroupV2 bool `json:"needsCgroupV2"`
	// KubeletClientBinding is true where the API server's rights at the kubelets come from a binding of its own.
	KubeletClientBinding bool `json:"kubeletClientBinding"`
}

// Tags are those of the images that kubeadm installs from one patch release on.
type Tags struct {
	FromPatch uint   `json:"fromPatch"`
	Etcd      string `json:"etcd"`
	CoreDNS   string `json:"coreDNS"`
}

// CheckVersion returns an error for a Kubernetes version whose defaults are not known.
func CheckVersion(kubernetesVersion string) error {
	_, err := ReleaseOf(kubernetesVersion)
	return err
}

// ReleaseOf returns the minor release that a version belongs to.
func ReleaseOf(kubernetesVersion string) (Release, error) {
	v, err := version.ParseGeneric(kubernetesVersion)
	if err != nil {
		return Release{}, fmt.Errorf("%q is no Kubernetes version", kubernetesVersion)
	}
	release, found := parsedReleases()[fmt.Sprintf("%d.%d.yaml", v.Major(), v.Minor())]
	if !found {
		return Release{}, fmt.Errorf("version %s of Kubernetes is not supported, only %s", kubernetesVersion, supported())
	}
	return release, nil
}

// parsedReleases leaves out a file that cannot be read, which a test of that minor then finds unsupported.
var parsedReleases = sync.OnceValue(func() map[string]Release {
	all := map[string]Release{}
	files, _ := fs.ReadDir(releases, "releases") // embedded, so it cannot fail
	for _, file := range files {
		var r Release
		if data, err := releases.ReadFile("releases/" + file.Name()); err == nil && yaml.UnmarshalStrict(data, &r) == nil {
			all[file.Name()] = r
		}
	}
	return all
})

func supported() string {
	files, _ := fs.ReadDir(releases, "releases") // embedded, so it cannot fail
	return strings.TrimSuffix(files[0].Name(), ".yaml") + " to " + strings.TrimSuffix(files[len(files)-1].Name(), ".yaml")
}

var versionTag = regexp.MustCompile(`:(v?\d+\.\d+\.\d+)([-_+.][^/:]*)?$`)

// ImageName returns an image without its tag and its digest.
func ImageName(image string) string {
	name, _, _ := strings.Cut(image, "@")
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		return name[:colon]
	}
	return name
}

// ImageVersion returns the version in an image's tag, without any suffix, or "" if the tag is no version.
func ImageVersion(image string) string {
	image, _, _ = strings.Cut(image, "@")
	if match := versionTag.FindStringSubmatch(image); match != nil {
		return match[1]
	}
	return ""
}
