//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// The helpers in this file look at the nodes themselves, and do not rely on what the operator reports.

func manifestPath(component v1alpha1.Component) string {
	return "/etc/kubernetes/manifests/" + string(component) + ".yaml"
}

func (c *cluster) run(t testing.TB, node string, command ...string) string {
	t.Helper()
	out, err := c.Exec(t.Context(), node, nil, command...)
	must(t, err)
	return out
}

// handEdit replaces text in a manifest, as an administrator's editor would.
func (c *cluster) handEdit(t *testing.T, node string, component v1alpha1.Component, pairs ...string) {
	t.Helper()
	before := c.run(t, node, "cat", manifestPath(component))
	after := strings.NewReplacer(pairs...).Replace(before)
	if after == before {
		t.Fatalf("%s on %s has none of %q", component, node, pairs)
	}
	_, err := c.Exec(t.Context(), node, strings.NewReader(after), "sh", "-c", `cat >/etc/kubernetes/edit && mv /etc/kubernetes/edit "$0"`, manifestPath(component))
	must(t, err)
}

type process struct {
	PID string
	// Started is in clock ticks since the boot of the kernel that all nodes share.
	Started int64
	Args    []string
}

// process returns the one process whose command line starts with the pattern.
func (c *cluster) process(t testing.TB, node, pattern string) (process, error) {
	out, err := c.Exec(t.Context(), node, nil, "sh", "-ec",
		`pid=$(pgrep --oldest --full "^$0( |$)"); echo "$pid"; cut -d' ' -f22 "/proc/$pid/stat"; tr '\0' '\n' <"/proc/$pid/cmdline"`, pattern)
	lines := strings.Split(strings.TrimSpace(out), "\n")
	if err != nil || len(lines) < 3 {
		return process{}, fmt.Errorf("no process %s on %s: %w", pattern, node, err)
	}
	started, err := strconv.ParseInt(lines[1], 10, 64)
	return process{PID: lines[0], Started: started, Args: lines[2:]}, err
}

// runsWith returns nil if a component's process has a flag.
func (c *cluster) runsWith(t testing.TB, node string, component v1alpha1.Component, flag string) error {
	p, err := c.process(t, node, string(component))
	if err == nil && !slices.Contains(p.Args, flag) {
		err = fmt.Errorf("%s on %s runs without %s: %s", component, node, flag, p.Args)
	}
	return err
}

// waitRunning waits until a hand edit has reached both the process and a Ready mirror pod.
func (c *cluster) waitRunning(t testing.TB, node string, component v1alpha1.Component, flag string) {
	t.Helper()
	eventually(t, fmt.Sprintf("%s on %s runs with %s", component, node, flag), func() error {
		mirror, err := c.readyMirror(t, node, component)
		if err == nil && !slices.Contains(mirror.Spec.Containers[0].Command, flag) {
			err = fmt.Errorf("mirror pod %s does not have the flag yet", mirror.Name)
		}
		if err != nil {
			return err
		}
		return c.runsWith(t, node, component, flag)
	})
}

func (c *cluster) readyMirror(t testing.TB, node string, component v1alpha1.Component) (*corev1.Pod, error) {
	mirror := &corev1.Pod{}
	err := c.client.Get(t.Context(), client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: string(component) + "-" + node}, mirror)
	if statuses := mirror.Status.ContainerStatuses; err == nil && (len(statuses) == 0 || !statuses[0].Ready) {
		err = fmt.Errorf("mirror pod %s is not Ready", mirror.Name)
	}
	return mirror, err
}

type componentState struct {
	Manifest string
	Process  process
}

// snapshot holds every manifest's bytes and every process's identity.
type snapshot map[string]componentState

func (c *cluster) snapshot(t *testing.T) snapshot {
	t.Helper()
	s := snapshot{}
	for _, node := range c.ControlPlanes {
		for _, component := range c.options.Shape.Components() {
			p, err := c.process(t, node, string(component))
			must(t, err)
			s[node+"/"+string(component)] = componentState{c.run(t, node, "cat", manifestPath(component)), p}
		}
	}
	return s
}

func (c *cluster) requireUnchanged(t *testing.T, before snapshot) {
	t.Helper()
	if diff := cmp.Diff(before, c.snapshot(t)); diff != "" {
		t.Fatalf("the nodes changed (-before +after):\n%s", diff)
	}
}

// addressOf reads a control-plane node's address from its manifest, so it needs no API.
func (c *cluster) addressOf(t *testing.T, node string) string {
	return regexp.MustCompile(`advertise-address=(.*)`).FindStringSubmatch(c.run(t, node, "cat", manifestPath(apiServer)))[1]
}

// copyAuthorities gives a node what it needs before it can join the control plane. more are further paths in /etc/kubernetes.
func (c *cluster) copyAuthorities(t *testing.T, from, to string, more ...string) {
	files := c.run(t, from, "sh", "-ec", "cd /etc/kubernetes; tar --create pki/ca.* pki/sa.* pki/front-proxy-ca.* pki/etcd/ca.* "+strings.Join(more, " "))
	_, err := c.Exec(t.Context(), to, strings.NewReader(files), "tar", "--extract", "--directory=/etc/kubernetes")
	must(t, err)
}
