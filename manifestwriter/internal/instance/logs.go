package instance

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
)

// Logs is the kubelet's pod log directory. It has <namespace>_<pod>-<node>_<hash>/<container>/<restarts>.log for every instance
// of a static pod. So it shows when an instance starts and when it crashes, without access to the container runtime.
type Logs struct {
	Disk machine.Disk
	Dir  string
}

// Usable returns false if the directory is empty, which means that the kubelet keeps its logs elsewhere.
func (l Logs) Usable() bool {
	entries, _ := l.Disk.ReadDir(l.Dir)
	return len(entries) > 0
}

// nodeAndHash matches the end of a static pod's log directory. A pod from the API, such as etcd-backup-x7k2p, has dashes
// in its UID, while a static pod's hash has none.
var nodeAndHash = regexp.MustCompile("^[^_]+_[0-9a-f]+$")

// Instances returns the directories of a static pod, oldest first.
func (l Logs) Instances(pod *corev1.Pod) []string {
	entries, _ := l.Disk.ReadDir(l.Dir)
	prefix := cmp.Or(pod.Namespace, corev1.NamespaceDefault) + "_" + pod.Name + "-"
	var names []string
	made := map[string]time.Time{}
	for _, entry := range entries {
		if rest, found := strings.CutPrefix(entry.Name(), prefix); !found || !nodeAndHash.MatchString(rest) {
			continue
		}
		if info, err := entry.Info(); err == nil {
			names = append(names, entry.Name())
			made[entry.Name()] = info.ModTime()
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return made[a].Compare(made[b]) })
	return names
}

// restarts returns how often an instance's container was restarted, or -1 if it has not started.
func (l Logs) restarts(instance, container string) int {
	entries, _ := l.Disk.ReadDir(filepath.Join(l.Dir, instance, container))
	most := -1
	for _, entry := range entries {
		if n, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), ".log")); err == nil {
			most = max(most, n)
		}
	}
	return most
}

// lines returns the end of one run's output.
func (l Logs) lines(instance, container string, run int) []string {
	const tail = 256 << 10
	file, err := l.Disk.OpenFile(filepath.Join(l.Dir, instance, container, strconv.Itoa(run)+".log"), os.O_RDONLY, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	_, _ = file.Seek(-tail, io.SeekEnd) // In a shorter file this fails, and reading starts at the beginning.
	data, _ := io.ReadAll(io.LimitReader(file, tail))

	var lines []string
	partial := map[string]string{}
	for line := range strings.Lines(string(data)) {
		// <time> <stream> <F or P> <text>, where P means that the text continues in that stream's next line.
		if parts := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 4); len(parts) == 4 {
			stream := parts[1]
			partial[stream] += parts[3]
			if parts[2] != "P" {
				lines = append(lines, partial[stream])
				partial[stream] = ""
			}
		}
	}
	return lines
}

// LastCrash returns the output of the run before the latest restart of a static pod's newest instance, if any.
func (l Logs) LastCrash(pod *corev1.Pod, container string) []string {
	instances := l.Instances(pod)
	if len(instances) == 0 {
		return nil
	}
	newest := instances[len(instances)-1]
	return l.lines(newest, container, l.restarts(newest, container)-1)
}

// LastRun returns the output of the latest run of a static pod's newest instance, if any.
func (l Logs) LastRun(pod *corev1.Pod, container string) []string {
	instance, restarts, _ := l.Newest(pod, container, nil)
	return l.lines(instance, container, restarts)
}

// Newest looks at the instances that are not in known. It returns the newest one that has started the container, and how often
// the container was restarted. restarts is -1 if no such instance has started the container. begun reports whether the kubelet
// has created any new instance.
func (l Logs) Newest(pod *corev1.Pod, container string, known []string) (instance string, restarts int, begun bool) {
	restarts = -1
	for _, name := range l.Instances(pod) {
		if slices.Contains(known, name) {
			continue
		}
		begun = true
		if n := l.restarts(name, container); n >= 0 {
			instance = name
			restarts = n
		}
	}
	return instance, restarts, begun
}

// NewestUID returns the UID of the newest instance that has started the container, or "".
func (l Logs) NewestUID(pod *corev1.Pod, container string) types.UID {
	instance, _, _ := l.Newest(pod, container, nil)
	return types.UID(hashOf(instance))
}

func hashOf(instance string) string { return instance[strings.LastIndex(instance, "_")+1:] }
