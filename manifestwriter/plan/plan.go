// Package plan holds what passes between the controller and its Jobs. Every format has a version, since a Job may
// outlive the release that started it.
package plan

import (
	"encoding/json"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/guard"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/partial"
)

// Version is the first version of every format. Each format counts its later versions by itself, and Decode reads them all.
const Version = 1

// HoldFile, while it exists on a node, keeps every writer off it.
const HoldFile = effective.StateDir + "/hold"

// MessageLimit is the most that the kubelet keeps of a termination message.
const MessageLimit = 4096

// Request asks a Job for one change, command or check on its node. It may hold secrets.
type Request struct {
	Version int `json:"version"`
	// ID names the request in the node's journal. One that was decided is answered from there, and never run again.
	ID     string           `json:"id"`
	Target effective.Target `json:"target"`
	// Expect is the staticpod.Digest of the manifest for which the request was made.
	Expect string `json:"expect"`
	Wait   Wait   `json:"wait"`
	// Change is the name by which a refusal refers to it, and Waived are the guards that it may pass.
	Change string           `json:"change,omitempty"`
	Waived []v1alpha1.Guard `json:"waived,omitempty"`
	// ExpectFiles has the effective.FileDigest of each of the target's files that existed when the request was made.
	ExpectFiles map[string]string `json:"expectFiles,omitempty"`
	// Guard, if set, is the static pod that stands beside the change, and finishes it if the node restarts.
	Guard *corev1.Pod `json:"guard,omitempty"`
	// Undo, if set, asks for a kept revision in place of the target.
	Undo *Undo `json:"undo,omitempty"`
	// Rehearsal, if set, asks for a rehearsal of the change, and for no write.
	Rehearsal *Rehearsal `json:"rehearsal,omitempty"`
	// Command, if set, is carried out in place of the target, unless that has an Upgrade. With DryRun it only makes its checks.
	Command *v1alpha1.Command `json:"command,omitempty"`
	DryRun  bool              `json:"dryRun,omitempty"`
	// Validity is how long a new certificate lasts, if not as long as kubeadm's do by default.
	Validity metav1.Duration `json:"validity,omitzero"`
	// SkipUnsignable has a renewal pass over the certificates that the node cannot sign, instead of being refused.
	SkipUnsignable bool `json:"skipUnsignable,omitempty"`
	// OneWay is set for the last member of etcd to change its minor, and names the snapshot that is then the way back.
	OneWay string `json:"oneWay,omitempty"`
	// Kubelet, if set, makes it a request about the kubelet's files: for the Command, or without one for its config.
	Kubelet *Kubelet `json:"kubelet,omitempty"`
	// Proxy, if set, makes it a request about kube-proxy.
	Proxy *Proxy `json:"proxy,omitempty"`
	// Image, if set, is the one that the Job runs in.
	Image string `json:"image,omitempty"`
	// Checks, if set, asks for the cluster checks before and after a change of a manifest.
	Checks *Checks `json:"checks,omitempty"`
	// Probe, if set, asks a dry run only to show that a Pod works on the node.
	Probe *Probe `json:"probe,omitempty"`
	// Trial, if set, has the node take a change of a manifest back unless it is confirmed in time.
	Trial *TrialTerms `json:"trial,omitempty"`
	// Confirm, if set, asks for nothing but to keep changes that are on trial.
	Confirm *Confirmation `json:"confirm,omitempty"`
	// Afterwards, if set, asks for the Result's Seen.
	Afterwards *Afterwards `json:"afterwards,omitempty"`
}

// Checks is the part of a Request that concerns the cluster checks.
type Checks struct {
	// Namespace is the operator's.
	Namespace string `json:"namespace"`
	// Waived names the checks to leave out.
	Waived []string `json:"waived,omitempty"`
	// ByManager names the checks of a kubelet or of kube-proxy, for whose verdicts the writer waits.
	ByManager []string `json:"byManager,omitempty"`
	// NewMinor is true if the change is an upgrade to another minor of Kubernetes.
	NewMinor bool `json:"newMinor,omitempty"`
	// Custom are the user's own checks.
	Custom []v1alpha1.CustomCheck `json:"custom,omitempty"`
}

// ChecksFor returns the Checks that a rollout asks of a change.
func ChecksFor(rollout v1alpha1.Rollout, namespace, change string) *Checks {
	return &Checks{Namespace: namespace, Waived: rollout.WaivedChecks(change), Custom: rollout.CustomChecks}
}

// Probe is the part of a Request for the Job by which the manager checks a node.
type Probe struct {
	// Service, if set, is an address to connect to.
	Service string `json:"service,omitempty"`
}

// ProgramsDir is where a Job has the node's directory of Kubelet.Program.
const ProgramsDir = "/kubeadm-operator-programs"

// Kubelet is the part of a Request that concerns the kubelet.
type Kubelet struct {
	Config partial.Values `json:"config,omitempty"`
	// Own are the fields of Config that the node's spec sets, and Fresh is true if that has never been applied.
	Own   []string `json:"own,omitempty"`
	Fresh bool     `json:"fresh,omitempty"`
	// Socket is the Node's kubelet.SocketAnnotation.
	Socket string `json:"socket,omitempty"`
	// Program is the path of the kubelet that is to be swapped.
	Program string `json:"program,omitempty"`
	// Reported is the kubelet version that the Node reports.
	Reported string `json:"reported,omitempty"`
}

// Proxy is the part of a Request that concerns kube-proxy.
type Proxy struct {
	// Pod is the static pod, or nil for none. Files are those that it reads, by their path on the node.
	Pod   *corev1.Pod        `json:"pod,omitempty"`
	Files effective.Contents `json:"files,omitempty"`
	// Account is the UID of its service account. A token of another is of no use. Token, if set, is a new one.
	Account types.UID `json:"account,omitempty"`
	Token   string    `json:"token,omitempty"`
	// Renew asks for nothing but the Token, and Try for nothing but a rehearsal of the config among the Files.
	Renew bool `json:"renew,omitempty"`
	Try   bool `json:"try,omitempty"`
	// Risks are what guards have against a change of those fields of the config.
	Risks map[string]guard.Objection `json:"risks,omitempty"`
	// Fresh is true if nothing is known of what was applied on this node.
	Fresh bool `json:"fresh,omitempty"`
}

// RestartsKubelet reports whether carrying the request out does.
func (r Request) RestartsKubelet() bool {
	return r.Kubelet != nil && (r.Command == nil || r.Command.UpgradeKubelet != nil)
}

// Undo takes back a change that failed after its writer had ended.
type Undo struct {
	// Revision is the Previous of that change's Result.
	Revision int    `json:"revision"`
	Reason   string `json:"reason"`
}

// Rehearsal says what a rehearsed API server has to do besides start.
type Rehearsal struct {
	// FlagsOnly, if set, says why it cannot be started at all.
	FlagsOnly string `json:"flagsOnly,omitempty"`
	// User asks it to admit Pods into Namespaces.
	User       string             `json:"user,omitempty"`
	Namespaces []corev1.Namespace `json:"namespaces,omitempty"`
	Pods       []corev1.Pod       `json:"pods,omitempty"`
	// Candidate is the Pod whose image and mounts the Job has. EtcdImage is set where an API server is started.
	Candidate *corev1.Pod `json:"candidate,omitempty"`
	EtcdImage string      `json:"etcdImage,omitempty"`
}

// Passed is the outcome of a rehearsal or a dry run that found nothing wrong. The others are Refused, Stale, Held and Unchanged.
const Passed v1alpha1.Outcome = "Passed"

// Wait says how a restarted component is judged. With a zero Timeout it is not.
type Wait struct {
	Timeout  metav1.Duration `json:"timeout"`
	MinReady metav1.Duration `json:"minReady"`
	// Surge asks for a stand-in while an API server is replaced.
	Surge bool `json:"surge,omitempty"`
}

// Result says how a Request ended. It holds no secret.
type Result struct {
	Version int              `json:"version"`
	ID      string           `json:"id"`
	Outcome v1alpha1.Outcome `json:"outcome"`
	Message string           `json:"message"`
	// Previous is the kept revision that an applied change replaced, or 0.
	Previous int `json:"previous,omitempty"`
	// Instance is the kubelet's hash of the static pod that an applied change has verified. It is empty unless that
	// passes every probe on which the kubelet's Ready rests.
	Instance string `json:"instance,omitempty"`
	// Seen comes only with an Instance, and only if there is room.
	Seen *Seen `json:"seen,omitempty"`
	// Checks says how the cluster checks have ended.
	Checks *v1alpha1.CheckResults `json:"checks,omitempty"`
	// Drift is what a check of the kubelet or of kube-proxy has found.
	Drift []v1alpha1.Drift `json:"drift,omitempty"`
	// KubeletPath is where the running kubelet's binary is, if the request has named another path.
	KubeletPath string `json:"kubeletPath,omitempty"`
	// Proxy is what the node has now, after a request about that.
	Proxy *v1alpha1.StaticProxy `json:"proxy,omitempty"`
}

// NewResult returns one in this release's format.
func NewResult(id string, outcome v1alpha1.Outcome, message string) Result {
	return Result{Version: format.Result.Version(), ID: id, Outcome: outcome, Message: message}
}

// SetDrift keeps as much as leaves room for the message.
func (r *Result) SetDrift(drift []v1alpha1.Drift) {
	const longest = 100
	for _, d := range drift {
		d = *d.DeepCopy()
		for _, text := range []*string{&d.Field, d.Actual, d.Desired} {
			if text != nil {
				*text = Shorten(*text, longest)
			}
		}
		if data, err := json.Marshal(append(r.Drift, d)); err != nil || len(data) > MessageLimit/2 {
			return
		}
		r.Drift = append(r.Drift, d)
	}
}

// Good reports whether what was asked for is done, or in a rehearsal could be.
func (r Result) Good() bool {
	return r.Outcome == v1alpha1.OutcomeApplied || r.Outcome == v1alpha1.OutcomeUnchanged || r.Outcome == Passed
}

// Encode returns the result as a termination message, shortening its text until it fits.
func (r Result) Encode() ([]byte, error) {
	for {
		data, err := json.Marshal(r)
		if err != nil || len(data) <= MessageLimit || len(r.Message) < 8 && r.Seen == nil {
			return data, err
		}
		// The message is cut last, because its end says what to do.
		if r.Seen != nil {
			r.Seen = nil
		} else if shorter, shortened := withShorterNotes(r.Checks); shortened {
			r.Checks = shorter
		} else {
			r.Message = Shorten(r.Message, len(r.Message)*3/4)
		}
	}
}

// withShorterNotes halves each reason, and drops those that would no longer say anything.
func withShorterNotes(checks *v1alpha1.CheckResults) (_ *v1alpha1.CheckResults, shortened bool) {
	if checks == nil {
		return nil, false
	}
	const shortest = 40
	checks = checks.DeepCopy()
	for _, notes := range checks.Notes() {
		for i, note := range notes {
			shortened = shortened || note.Message != ""
			notes[i].Message = ""
			if len(note.Message) > shortest {
				notes[i].Message = Shorten(note.Message, len(note.Message)/2)
			}
		}
	}
	return checks, shortened
}

// Decode reads a Request, a Result, an Inspection or a Page, as this release or an earlier one wrote it. For any other
// type it reads JSON with a "version" of 1.
func Decode[T any](data []byte) (*T, error) {
	var stored format.Format
	switch any(new(T)).(type) {
	case *Request:
		stored = format.Request
	case *Result:
		stored = format.Result
	case *Inspection:
		stored = format.Inspection
	case *Page:
		stored = format.Page
	}
	return format.Decode[T](stored, data)
}

// Shorten cuts text to at most limit bytes, on a character boundary, and marks the cut.
func Shorten(text string, limit int) string {
	const mark = "…"
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:max(0, limit-len(mark))], "") + mark
}

// WaitFor returns the Wait that a rollout asks for.
func WaitFor(rollout v1alpha1.Rollout) Wait {
	rollout.Default()
	return Wait{
		Timeout: *rollout.Timeout, MinReady: metav1.Duration{Duration: time.Duration(*rollout.MinReadySeconds) * time.Second},
		Surge: rollout.APIServerStrategy == v1alpha1.StrategySurge,
	}
}
