package lab

import (
	"fmt"
	"io"
	"strings"

	"sigs.k8s.io/kind/pkg/log"
)

// progress is a logger for kind that prints one line for each step that has ended. The rest of what kind says is
// advice for users of its own command, and its errors are also returned.
type progress struct {
	log.NoopLogger
	out io.Writer
}

func (p progress) V(level log.Level) log.InfoLogger {
	if level > 0 {
		return log.NoopInfoLogger{}
	}
	return p
}

func (p progress) Enabled() bool { return true }

func (p progress) Infof(format string, args ...any) { p.Info(fmt.Sprintf(format, args...)) }

func (p progress) Info(message string) {
	mark, step, _ := strings.Cut(strings.TrimSpace(message), " ")
	if mark == "✓" || mark == "✗" {
		// kind ends each step with a pictogram.
		step = strings.TrimRightFunc(step, func(r rune) bool { return r == ' ' || r > '~' })
		fmt.Fprintln(p.out, step, mark)
	}
}
