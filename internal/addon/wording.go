package addon

import "regexp"

// rewordings replace those messages of the kstatus library that a reader would have to guess at.
var rewordings = []struct {
	pattern *regexp.Regexp
	text    string
}{
	{
		regexp.MustCompile(`^(\w+ status.observedGeneration not found|Missing .status.desiredNumberScheduled)$`),
		"Kubernetes has not started to roll it out yet. If this lasts, check that kube-controller-manager is running",
	},
	{
		regexp.MustCompile(`^\w+ generation is \d+, but latest observed generation is \d+$`),
		"its controller has not acted on the latest change yet. If this lasts, check that the controller is running",
	},
	{regexp.MustCompile(`^(?:Replicas|Current): (\d+)/(\d+)$`), "$1 of $2 pods have been created"},
	{regexp.MustCompile(`^(?:[Uu]pdated|current): (\d+)/(\d+)$`), "$1 of $2 pods have the latest settings"},
	{regexp.MustCompile(`^Available: (\d+)/(\d+)$`), "$1 of $2 pods are available"},
	{regexp.MustCompile(`^Ready: (\d+)/(\d+)$`), "$1 of $2 pods are Ready"},
	{regexp.MustCompile(`^Pending termination: (\d+)$`), "waiting for old pods to stop ($1 left)"},
	{regexp.MustCompile(`^PVC is not Bound. phase: (\w+)$`), "the claim has no volume, and is in the phase $1"},
	{regexp.MustCompile(`^Install in progress$`), "the API server does not serve the new kind yet"},
}

// reword returns a message of kstatus in plain words. It returns any other message as it is.
func reword(message string) string {
	for _, r := range rewordings {
		if r.pattern.MatchString(message) {
			return r.pattern.ReplaceAllString(message, r.text)
		}
	}
	return message
}
