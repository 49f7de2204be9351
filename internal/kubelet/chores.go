package kubelet

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/partial"
)

// kubeadm's other files, and the annotation that the second replaces.
const (
	FlagsFile        = Dir + "/kubeadm-flags.env"
	InstanceFile     = Dir + "/instance-config.yaml"
	SocketAnnotation = "kubeadm.alpha.kubernetes.io/cri-socket"
)

// Node is what an upgrade's chores need to know of one.
type Node struct {
	Config *File
	// Flags and Instance are the texts of FlagsFile and InstanceFile, or nil.
	Flags, Instance []byte
	// Socket is the value of the Node's SocketAnnotation.
	Socket string
}

var flagsLine = regexp.MustCompile(`(?m)^KUBELET_KUBEADM_ARGS="(.*)"\r?$`)

// Chores returns the files that kubeadm would change for a release, and what it would do to them. The kubelet that
// runs would start with these too.
func (n Node) Chores(release kubeadm.Release) (files map[string][]byte, done []string, err error) {
	files = map[string][]byte{}
	const socketFlag = "container-runtime-endpoint"
	removed := release.RemovedKubeletFlags
	// The flag has to stay if the configuration file cannot be given the socket.
	movesSocket := release.InstanceConfig && n.Config.Path != ""
	if movesSocket {
		removed = append(slices.Clone(removed), socketFlag)
	}
	var values map[string]string
	if at := flagsLine.FindSubmatchIndex(n.Flags); at != nil {
		var kept []string
		kept, values = WithoutFlags(strings.Fields(string(n.Flags[at[2]:at[3]])), removed)
		if len(values) > 0 {
			files[FlagsFile] = slices.Concat(n.Flags[:at[2]], []byte(strings.Join(kept, " ")), n.Flags[at[3]:])
			done = append(done, FlagsFile+" loses --"+strings.Join(slices.Sorted(maps.Keys(values)), " and --"))
		}
	}
	// The flag has been winning over the file.
	socket := cmp.Or(values[socketFlag], n.Config.Config.ContainerRuntimeEndpoint, n.Socket)
	if !movesSocket || socket == "" {
		return files, done, nil
	}
	quoted, _ := json.Marshal(socket) // a string
	if n.Instance == nil {
		files[InstanceFile] = fmt.Appendf(nil, "containerRuntimeEndpoint: %s\n", quoted)
		done = append(done, InstanceFile+" names the runtime's socket")
	}
	text, drift, err := n.Config.Edit(partial.Values{"containerRuntimeEndpoint": quoted})
	if len(drift) > 0 {
		files[n.Config.Path] = text
		done = append(done, n.Config.Path+" names the runtime's socket")
	}
	return files, done, err
}

// WithoutFlags takes flags that have a value out of a command line, and returns the values of those that it has found.
func WithoutFlags(words, names []string) (kept []string, values map[string]string) {
	for values = map[string]string{}; len(words) > 0; words = words[1:] {
		name, value, joined := strings.Cut(strings.TrimPrefix(words[0], "--"), "=")
		if !slices.Contains(names, name) {
			kept = append(kept, words[0])
			continue
		}
		if !joined && len(words) > 1 {
			words = words[1:]
			value = words[0]
		}
		values[name] = value
	}
	return kept, values
}
