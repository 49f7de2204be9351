package check

// A worker has no credentials with which its writer could check a kubelet or kube-proxy. So the manager runs those checks,
// and leaves its verdicts in annotations of the writer's Pod, which the kubelet turns into files. It gives the first
// verdict once that Pod runs, and the second once the Pod is Ready, by which the writer says that it has made the change.

// These checks exist only for a kubelet or for kube-proxy. Leases and Logs follow a change of a kubelet too.
const (
	// Pods passes if a new Pod starts on the node.
	Pods = "pods"
	// Services passes if the node can connect to a Service that has just been created.
	Services = "services"
)

// Moment says which of the two verdicts is meant. It is the name of the file too.
type Moment string

// The moments.
const (
	BeforeChange Moment = "before"
	AfterChange  Moment = "after"
)

// Annotation is where the writer's Pod has the verdict.
func (m Moment) Annotation() string { return "kubeadm-operator.dev/checks-" + string(m) }

// VerdictsDir is where the writer's container has the files.
const VerdictsDir = "/kubeadm-operator-verdicts"

// Verdict is the content of such an annotation.
type Verdict struct {
	// Job is the writer that it is for.
	Job string `json:"job"`
	Report
}

// Missed returns the report for a verdict that has not arrived. Whatever had passed before then has no result.
func Missed(before Report, why string) (report Report) {
	for _, f := range before.Findings {
		if f.State == Passed {
			report.Miss(f.Check, f.Subject, why)
		} else {
			report.Findings = append(report.Findings, f)
		}
	}
	return report
}
