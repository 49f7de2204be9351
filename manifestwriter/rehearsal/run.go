package rehearsal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

const (
	// ScriptFile is the Script's name in Dir.
	ScriptFile = "script.json"
	// Limit is how long a rehearsal runs at most, once its Pod has started.
	Limit = 2 * time.Minute
)

// Script holds the instructions that the first container of a rehearsal leaves for the second. It may hold secrets.
type Script struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	// Result is set if there is nothing to run.
	Result    *plan.Result       `json:"result,omitempty"`
	Component v1alpha1.Component `json:"component,omitempty"`
	// Before is the component's current container, and After is the container with the change applied.
	Before  *corev1.Container `json:"before,omitempty"`
	After   *corev1.Container `json:"after,omitempty"`
	Secrets []string          `json:"secrets,omitempty"`
	// Checks may be set for an API server.
	Checks *Checks `json:"checks,omitempty"`
	plan.Rehearsal

	startedAPIServer bool
}

// failure describes how the component failed the rehearsal, and holds its output.
type failure struct {
	what   string
	output []string
}

func (f *failure) Error() string { return f.what }

// Run runs the rehearsal in the scratch directory dir. An error means that the rehearsal itself failed, not that the change is
// bad.
func (s *Script) Run(ctx context.Context, dir string) (plan.Result, error) {
	if s.Result != nil {
		return *s.Result, nil
	}
	limited, cancel := context.WithTimeout(ctx, Limit)
	defer cancel()
	checked, err := s.run(limited, dir)
	if ctx.Err() != nil {
		return plan.Result{}, ctx.Err()
	}
	result := plan.NewResult(s.ID, plan.Passed, checked)
	result.RehearsedInFull = s.startedAPIServer
	if broken, failed := errors.AsType[brokenCheck](err); failed {
		return plan.NewResult(s.ID, v1alpha1.OutcomeRefused, string(broken)), nil
	}
	if f, failed := errors.AsType[*failure](err); failed {
		result.Outcome = v1alpha1.OutcomeRefused
		result.Message = instance.Explain(string(s.Component)+" "+f.what, f.output, s.Secrets)
		err = nil
	}
	return result, err
}

// run runs the component, and returns a description of what was checked.
func (s *Script) run(ctx context.Context, dir string) (checked string, err error) {
	if len(s.After.Command) == 0 {
		if _, err := exec.LookPath(string(s.Component)); err != nil {
			return "nothing was run, because the manifest has no command and the name of the image's binary is not known", s.findNewFiles()
		}
		s.After.Command = []string{string(s.Component)}
	}
	// With --version, the component parses all its flags and exits. This also checks the flags that the later steps have to
	// replace.
	if err := s.runToEnd(ctx, with(s.After, flags{"version": "true"})); err != nil {
		return "", err
	}
	checked = "its flags were parsed"
	if s.Component == v1alpha1.ComponentAPIServer || s.Component == v1alpha1.ComponentScheduler {
		why := s.FlagsOnly
		if why == "" {
			why = s.unreadable()
		}
		switch {
		case why != "":
			checked = "only its flags were parsed, because " + why
		case s.Component == v1alpha1.ComponentAPIServer:
			s.startedAPIServer = true
			checked, err = s.serve(ctx, dir)
		default:
			// The scheduler binds its port before it writes the file. The real scheduler is using that port, so turn it off here.
			checked = "its flags and its configuration were loaded"
			err = s.runToEnd(ctx, with(s.After, flags{
				"secure-port": "0", "write-config-to": filepath.Join(dir, "scheduler-config.yaml"),
			}))
		}
	}
	if err != nil {
		return "", err
	}
	return checked, s.findNewFiles()
}

// flags maps flag names to replacement values. An empty value removes the flag.
type flags map[string]string

func with(c *corev1.Container, replacements flags) *corev1.Container {
	c = c.DeepCopy()
	for name, value := range replacements {
		if value == "" {
			staticpod.SetFlag(c, name, nil)
		} else {
			staticpod.SetFlag(c, name, []string{value})
		}
	}
	return c
}

func (s *Script) runToEnd(ctx context.Context, c *corev1.Container) error {
	p, err := start(ctx, c)
	if err != nil {
		return err
	}
	<-p.ended
	if p.err != nil {
		return &failure{"exited", p.stop()}
	}
	return nil
}

// unreadable describes a file that the real component can read but this Job cannot, because the Job has no capabilities. It
// returns "" if there is no such file.
func (s *Script) unreadable() string {
	for _, flag := range staticpod.Flags(s.After) {
		for _, name := range kubeadm.FilesRead(flag) {
			if file, err := os.Open(name); err == nil {
				_ = file.Close()
			} else if errors.Is(err, fs.ErrPermission) {
				return name + " belongs to another user"
			}
		}
	}
	return ""
}

// findNewFiles checks that the files named by new or changed flags exist. The other checks do not open most of them.
func (s *Script) findNewFiles() error {
	for _, flag := range staticpod.Flags(s.After) {
		if slices.Contains(staticpod.Flags(s.Before), flag) {
			continue
		}
		for _, name := range kubeadm.FilesRead(flag) {
			if _, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) {
				return &failure{what: fmt.Sprintf("would not find the file of --%s: %v", flag.Name, err)}
			}
		}
	}
	return nil
}
