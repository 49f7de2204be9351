package instance

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const (
	longestQuote = 700
	// Shorter values are too likely to be ordinary words of a log line.
	shortestSecret = 6
)

var (
	fatalLine  = regexp.MustCompile(`^(F\d{4} |Error: |error: |fatal error: |panic: |flag provided but not defined|invalid (boolean )?value )|"command failed"|"level":"(fatal|panic)"`)
	errorLine  = regexp.MustCompile(`^[EW]\d{4} |"level":"(error|warn)"`)
	klogHeader = regexp.MustCompile(`^[IWEF]\d{4} [\d:.]+ +\d+ [^\]]+\] `)
	jsonNoise  = regexp.MustCompile(`"(level|ts|caller)":("[^"]*"|[\d.]+),|,"stacktrace":"(\\.|[^"\\])*"`)
	// After this one alone a process is sure to exit.
	klogFatal = regexp.MustCompile(`^F\d{4} `)
	// A fatal line that says only this much has its cause in a warning before it.
	vagueCause = regexp.MustCompile(`deadline exceeded|timed out|i/o timeout`)
	// These follow from giving up, and so come between the cause and the fatal line.
	aftermath = regexp.MustCompile(`operation was canceled|context canceled`)
)

// Explain adds to what happened to a component the lines of its output that say why. It shows none of the secrets.
func Explain(what string, output, secrets []string) string {
	hide := secretHider(secrets)
	lines := make([]string, len(output))
	for i := range output {
		lines[i] = hide.Replace(output[i])
	}
	what = plan.Shorten(hide.Replace(what), longestQuote) // it may quote the probe's answer
	if words := lastWords(lines); words != "" {
		what += ": " + words
	}
	return what
}

// HideInNotes takes the secrets out of the results of checks, whose reasons can quote a webhook or the API server.
// Parts of the namespace's name are not hidden, because messages quote it in commands.
func HideInNotes(results *v1alpha1.CheckResults, secrets []string, namespace string) {
	secrets = slices.DeleteFunc(slices.Clone(secrets), func(secret string) bool { return strings.Contains(namespace, secret) })
	const longestNote = 240 // It keeps the results of all checks within a Job's answer.
	for _, notes := range results.Notes() {
		for i := range notes {
			notes[i].Message = plan.Shorten(Explain(notes[i].Message, nil, secrets), longestNote)
		}
	}
}

// lastWords picks the lines of a component's output that say why it failed.
func lastWords(lines []string) string {
	last := func(lines []string, match func(string) bool) int {
		for i, line := range slices.Backward(lines) {
			if match(line) {
				return i
			}
		}
		return -1
	}
	complaint := func(line string) bool { return errorLine.MatchString(line) && !aftermath.MatchString(line) }
	at := last(lines, fatalLine.MatchString)
	if at < 0 {
		at = last(lines, complaint)
	}
	if at < 0 {
		at = last(lines, func(line string) bool { return strings.TrimSpace(line) != "" })
	}
	if at < 0 {
		return ""
	}
	words := quote(lines[at:])
	if before := last(lines[:at], complaint); before >= 0 && vagueCause.MatchString(words) {
		words += " (before that: " + quote(lines[before:]) + ")"
	}
	return words
}

// quote returns the log entry that lines begin with, without its time, source and stack.
func quote(lines []string) string {
	text := klogHeader.ReplaceAllString(lines[0], "")
	if strings.HasPrefix(text, "{") {
		text = jsonNoise.ReplaceAllString(text, "")
	}
	// klog writes a value that has line breaks as key=<, its lines indented, and >.
	if head, found := strings.CutSuffix(text, "=<"); found {
		text = head + ":"
		for _, line := range lines[1:] {
			if !strings.HasPrefix(line, "\t") {
				break
			}
			text += " " + strings.TrimSpace(line)
		}
	}
	return plan.Shorten(strings.TrimSpace(text), longestQuote)
}

// secretHider replaces secrets with digests, also where a log shows one escaped or in part.
func secretHider(secrets []string) *strings.Replacer {
	var forms []string
	for _, secret := range secrets {
		parts := append(strings.Fields(secret), secret)
		if u, err := url.Parse(secret); err == nil {
			password, _ := u.User.Password()
			parts = append(parts, password)
		}
		for _, part := range parts {
			if quoted := strconv.Quote(part); len(part) >= shortestSecret {
				forms = append(forms, part, quoted[1:len(quoted)-1])
			}
		}
	}
	// The longest goes first, or a secret that begins with another would be left half shown.
	slices.SortFunc(forms, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, form := range forms {
		pairs = append(pairs, form, digest.Hide(form))
	}
	return strings.NewReplacer(pairs...)
}
