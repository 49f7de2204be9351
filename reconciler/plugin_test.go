package reconciler

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The plugin is tested here, as a program, since this is where a control plane is played for it.

var pluginDir string

var buildPlugin = sync.OnceValue(func() (err error) {
	if pluginDir, err = os.MkdirTemp("", "plugin"); err != nil {
		return err
	}
	out, err := exec.CommandContext(context.Background(), "go", "build", "-ldflags=-X main.version=v9.9.9", "-o", pluginDir, "../cmd/kubectl-kubeadm").CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
})

// command is a run of kubectl, or of the plugin through it.
type command struct {
	t     testing.TB
	cmd   *exec.Cmd
	ended chan struct{}
	// stdout and stderr are files, so that they can be read while it runs.
	dir string
}

func (w *world) start(stdin string, args ...string) *command {
	must(w.t, buildPlugin())
	c := &command{t: w.t, cmd: exec.CommandContext(w.t.Context(), shared.ControlPlane.KubectlPath, args...), ended: make(chan struct{}), dir: w.t.TempDir()}
	must(w.t, os.WriteFile(filepath.Join(c.dir, "config"), kubeconfig, 0o600))
	c.cmd.Env, c.cmd.Stdin = []string{"PATH=" + pluginDir, "HOME=" + c.dir, "KUBECONFIG=" + filepath.Join(c.dir, "config")}, strings.NewReader(stdin)
	for name, stream := range map[string]*io.Writer{"stdout": &c.cmd.Stdout, "stderr": &c.cmd.Stderr} {
		file, err := os.Create(filepath.Join(c.dir, name))
		must(w.t, err)
		defer file.Close()
		*stream = file
	}
	must(w.t, c.cmd.Start())
	go func() {
		defer close(c.ended)
		_ = c.cmd.Wait() // want looks at the exit code
	}()
	return c
}

func (w *world) plugin(line string) *command { return w.pluginWith("", line) }

func (w *world) pluginWith(stdin, line string) *command {
	return w.start(stdin, append([]string{"kubeadm"}, strings.Fields(line)...)...)
}

func (c *command) read(stream string) string {
	data, err := os.ReadFile(filepath.Join(c.dir, stream))
	must(c.t, err)
	return string(data)
}

// until keeps calling step until the command has printed that, or with no words has ended.
func (c *command) until(words string, step func()) *command {
	c.t.Helper()
	for start := time.Now(); words == "" || !strings.Contains(c.read("stdout"), words); step() {
		select {
		case <-c.ended:
			requireWords(c.t, c.read("stdout")+c.read("stderr"), words)
			return c
		case <-time.After(50 * time.Millisecond):
		}
		if time.Since(start) > patience {
			c.t.Fatalf("%s does not get to %q:\n%s", c.cmd.Args, words, c.read("stdout"))
		}
	}
	return c
}

// want waits for the end, checks the exit code and that each phrase was printed, and returns standard output.
func (c *command) want(code int, words ...string) string {
	c.t.Helper()
	c.until("", func() {})
	printed := c.read("stdout") + c.read("stderr") // an archive is no text, and may have any bytes
	if got := c.cmd.ProcessState.ExitCode(); got != code || utf8.ValidString(printed) && strings.Contains(printed, "\x1b[") {
		c.t.Fatalf("%s: exit code %d, want %d and no colour:\n%s", c.cmd.Args[1:], got, code, printed)
	}
	requireWords(c.t, printed, words...)
	return c.read("stdout")
}

func requireWords(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Fatalf("%q is not in:\n%.5000s", word, text)
		}
	}
}

// runManager plays the Deployment controller, and reports whether a manager runs.
func (w *world) runManager() bool {
	manager := &appsv1.Deployment{}
	if admin.Get(w.ctx, client.ObjectKey{Namespace: namespace, Name: name}, manager) != nil {
		return false
	}
	n := *manager.Spec.Replicas
	manager.Status = appsv1.DeploymentStatus{ObservedGeneration: manager.Generation, Replicas: n, UpdatedReplicas: n, ReadyReplicas: n, AvailableReplicas: n}
	pod, now := managerPod(), w.clock.Now()
	pod.Labels = manager.Spec.Selector.MatchLabels
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: coordinationv1.LeaseSpec{
		HolderIdentity: new(pod.Name), AcquireTime: new(metav1.NewMicroTime(now.Add(-time.Minute))), RenewTime: new(metav1.NewMicroTime(now)),
	}}
	for _, object := range []client.Object{pod, lease} {
		if n == 0 {
			w.remove(object)
		} else {
			must(w.t, client.IgnoreAlreadyExists(admin.Create(w.ctx, object)))
		}
	}
	return admin.Status().Update(w.ctx, manager) == nil && n > 0
}

func pluginWorld(t *testing.T, nodes int) *world {
	w := adoptedWorld(t, nodes)
	w.runManager()
	return w
}

func (w *world) apply(text string) {
	w.t.Helper()
	w.start(text, "apply", "--filename=-").want(0)
	w.settle()
}

func unpack(t *testing.T, archive string) map[string]string {
	unzipped, err := gzip.NewReader(strings.NewReader(archive))
	must(t, err)
	files := map[string]string{}
	for entries := tar.NewReader(unzipped); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		must(t, err)
		data, err := io.ReadAll(entries)
		must(t, err)
		files[header.Name] = string(data)
		requireEqual(t, "the mode", 0o600, header.Mode)
	}
}
