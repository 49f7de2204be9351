package rehearsal

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// process is a running component. Its output stays in memory, since it may quote secrets.
type process struct {
	// ended is closed once err is set and output is complete.
	ended  chan struct{}
	err    error
	output tail
	kill   context.CancelFunc
}

// start runs a container's command as the kubelet would.
func start(ctx context.Context, c *corev1.Container) (*process, error) {
	env, values := os.Environ(), map[string]string{}
	for _, v := range c.Env {
		values[v.Name] = expand(v.Value, values)
		if v.ValueFrom != nil {
			values[v.Name] = os.Getenv(v.Name)
		}
		env = append(env, v.Name+"="+values[v.Name])
	}
	words := slices.Concat(c.Command, c.Args)
	for i := range words {
		words[i] = expand(words[i], values)
	}
	ctx, kill := context.WithCancel(ctx)
	p := &process{ended: make(chan struct{}), kill: kill}
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Env = env
	cmd.Stdout = &p.output
	cmd.Stderr = &p.output
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		kill()
		return nil, &failure{what: "could not be run: " + err.Error()}
	}
	go func() {
		defer close(p.ended)
		defer kill()
		p.err = cmd.Wait()
	}()
	return p, nil
}

// stop ends the process, and returns its last lines.
func (p *process) stop() []string {
	p.kill()
	<-p.ended
	return strings.Split(string(p.output), "\n")
}

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

func expand(text string, values map[string]string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, known := values[match[2:len(match)-1]]; known {
			return value
		}
		return match
	})
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	const kept = 256 << 10
	*t = append(*t, data...)
	if len(*t) > 2*kept {
		*t = slices.Clone((*t)[len(*t)-kept:])
	}
	return len(data), nil
}
