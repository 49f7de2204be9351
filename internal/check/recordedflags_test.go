package check

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/programs"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
)

var record = flag.String("record", "", "add the flags of this release, such as 1.37.2, and those of its etcd to "+flagsFile)

// flagsFile has a line "COMPONENT FLAG" for each flag that the help of a release lists, and "release VERSION" for each release.
const flagsFile = "testdata/flags.txt"

type flagList []string

func recordedFlags(t *testing.T) flagList {
	data, err := os.ReadFile(flagsFile)
	must(t, err)
	lines := slices.Collect(strings.Lines(string(data)))
	if *record != "" {
		lines = slices.Compact(slices.Sorted(slices.Values(append(lines, flagsInHelp(t, *record)...))))
		must(t, os.WriteFile(flagsFile, []byte(strings.Join(lines, "")), 0o644))
	}
	for _, version := range kubeadm.Versions() {
		if !slices.Contains(lines, "release "+version+"\n") {
			t.Errorf("%s lacks a supported release. Run: make support-release KUBERNETES_VERSION=%s", flagsFile, version)
		}
	}
	return lines
}

func (l flagList) of(component v1alpha1.Component) map[string]bool {
	flags := map[string]bool{}
	for _, line := range l {
		if name, found := strings.CutPrefix(line, string(component)+" "); found {
			flags[strings.TrimSpace(name)] = true
		}
	}
	return flags
}

var helpLine = regexp.MustCompile(`(?m)^ {2,6}(?:-\w, )?--([\w-]+)`)

func flagsInHelp(t *testing.T, version string) []string {
	release, err := kubeadm.ReleaseOf(version)
	must(t, err)
	lines := []string{"release " + version + "\n"}
	for _, component := range v1alpha1.Components() {
		dir, err := programs.Kubernetes(version)
		if component == etcd {
			dir, err = programs.Etcd(fmt.Sprint("3.", kubeadm.Number(release.Tags[0].Etcd).Minor()))
		}
		must(t, err)
		help, err := exec.Command(filepath.Join(dir, string(component)), "--help").CombinedOutput()
		must(t, err)
		for _, match := range helpLine.FindAllSubmatch(help, -1) {
			lines = append(lines, fmt.Sprintf("%s %s\n", component, match[1]))
		}
	}
	return lines
}
