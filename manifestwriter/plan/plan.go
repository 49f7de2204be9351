// Package plan holds the requests and results that pass between the manager and its Jobs. Every format has a version, because a
// Job may still be running when the operator is upgraded.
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

// Version is the first version of every format. Later versions are numbered separately for each format, and Decode reads them
// all.
const Version = 1

// HoldFile stops writers from changing a node for as long as it exists there.
const HoldFile = effective.StateDir + "/hold"

// MessageLimit is the most that the kubelet keeps of a termination message.
const MessageLimit = 4096

// Request asks a Job for one change, command or check on its node. It may hold secrets.
type Request struct {
	Version int `json:"version"`
	// ID identifies the request in the node's journal. A request that already has a result there gets that result, and is never
	// run again.
	ID     string           `json:"id"`
	Target effective.Target `json:"target"`
	// Expect is the staticpod.Digest of the manifest for which the request was made.
	Expect string `json:"expect"`
	Wait   Wait   `json:"wait"`
	// Change is the name of the change, which a refusal quotes. Waived lists the guards that must not refuse it.
	Change string           `json:"change,omitempty"`
	Waived []v1alpha1.Guard `json:"waived,omitempty"`
	// ExpectFiles has the effective.FileDigest of each of the target's files that existed when the request was made.
	ExpectFiles map[string]string `json:"expectFiles,omitempty"`
	// Guard, if set, is the recovery pod: a static pod that exists during the change, and finishes it if the node reboots.
	Guard *corev1.Pod `json:"guard,omitempty"`
	// Undo, if set, asks to restore a backup instead of writing the target.
	Undo *Undo `json:"undo,omitempty"`
	// Rehearsal, if set, asks only for a rehearsal of the change. Nothing is written.
	Rehearsal *Rehearsal `json:"rehearsal,omitempty"`
	// Command, if set, is run instead of writing the target, unless the target has an Upgrade. With DryRun, only its checks run.
	Command *v1alpha1.Command `json:"command,omitempty"`
	DryRun  bool              `json:"dryRun,omitempty"`
	// Validity is how long a new certificate lasts. Zero means kubeadm's default.
	Validity metav1.Duration `json:"validity,omitzero"`
	// SkipUnsignable makes a renewal skip the certificates that the node cannot sign. Otherwise the renewal is refused.
	SkipUnsignable bool `json:"skipUnsignable,omitempty"`
	// SecretsKey, if set, is the name of the key with which the API servers write Secrets. It is "" if they do not encrypt them.
	SecretsKey *string `json:"secretsKey,omitempty"`
	// OneWay is set when the last etcd member is upgraded to a new minor version, which cannot be rolled back. It names the
	// backup to restore if the upgrade has to be undone.
	OneWay string `json:"oneWay,omitempty"`
	// Kubelet, if set, makes this a request about the kubelet's files. It runs the Command if there is one, and otherwise changes
	// the config.
	Kubelet *Kubelet `json:"kubelet,omitempty"`
	// Proxy, if set, makes this a request about kube-proxy.
	Proxy *Proxy `json:"proxy,omitempty"`
	// Image, if set, is the image that the Job runs in.
	Image string `json:"image,omitempty"`
	// Checks, if set, asks for the cluster checks before and after a change of a manifest.
	Checks *Checks `json:"checks,omitempty"`
	// Probe, if set, makes a dry run check only that a Pod can run on the node.
	Probe *Probe `json:"probe,omitempty"`
	// KubeletCertificates makes a dry run only report the kubelet's certificates.
	KubeletCertificates bool `json:"kubeletCertificates,omitempty"`
	// Trial, if set, makes the node roll back the change of a manifest unless it is confirmed in time.
	Trial *TrialTerms `json:"trial,omitempty"`
	// Confirm, if set, asks only to confirm changes that are on trial.
	Confirm *Confirmation `json:"confirm,omitempty"`
	// Backup, if set, makes this a request about etcd's backups. Restore, if set, makes it a step of a restore of etcd, or of
	// the replacement of a member.
	Backup  *BackupRequest  `json:"backup,omitempty"`
	Restore *RestoreRequest `json:"restore,omitempty"`
	// Member is the etcd member that the command removeEtcdMember removes. Its URL is empty if that is not known.
	Member *Peer `json:"member,omitempty"`
	// DataDir is etcd's data directory, for the command defragmentEtcd.
	DataDir string `json:"dataDir,omitempty"`
	// Authority is set for the command changeAuthority.
	Authority *AuthorityRequest `json:"authority,omitempty"`
	// Rescue, if set, asks only to start, replace or remove the rescue pod.
	Rescue *RescueRequest `json:"rescue,omitempty"`
	// Afterwards, if set, asks for an inspection after the change, which is returned in Result.Seen.
	Afterwards *Afterwards `json:"afterwards,omitempty"`
}

// Checks is the part of a Request that concerns the cluster checks.
type Checks struct {
	// Namespace is the operator's namespace.
	Namespace string `json:"namespace"`
	// Waived names the checks to skip.
	Waived []string `json:"waived,omitempty"`
	// ByManager names the checks of a kubelet or kube-proxy that the manager runs. The writer waits for their results.
	ByManager []string `json:"byManager,omitempty"`
	// NewMinor is true if the change is an upgrade to another minor version of Kubernetes.
	NewMinor bool `json:"newMinor,omitempty"`
	// Custom are the user's own checks.
	Custom []v1alpha1.CustomCheck `json:"custom,omitempty"`
}

// ChecksFor returns the Checks for a change, according to the rollout settings.
func ChecksFor(rollout v1alpha1.Rollout, namespace, change string) *Checks {
	return &Checks{Namespace: namespace, Waived: rollout.WaivedChecks(change), Custom: rollout.CustomChecks}
}

// Probe is the part of a Request that concerns the Job with which the manager checks a node.
type Probe struct {
	// Service, if set, is an address to connect to.
	Service string `json:"service,omitempty"`
}

// ProgramsDir is where a Job mounts the node's directory that contains Kubelet.Program.
const ProgramsDir = "/kubeadm-operator-programs"

// Kubelet is the part of a Request that concerns the kubelet.
type Kubelet struct {
	Config partial.Values `json:"config,omitempty"`
	// Own lists the fields of Config that the node's spec sets. Fresh is true if that spec has never been applied.
	Own   []string `json:"own,omitempty"`
	Fresh bool     `json:"fresh,omitempty"`
	// Socket is the Node's kubelet.SocketAnnotation.
	Socket string `json:"socket,omitempty"`
	// Program is the path of the kubelet binary to replace.
	Program string `json:"program,omitempty"`
	// Reported is the kubelet version that the Node reports.
	Reported string `json:"reported,omitempty"`
}

// Proxy is the part of a Request that concerns kube-proxy.
type Proxy struct {
	// Pod is the static pod, or nil if there should be none. Files are the files that it reads, by their path on the node.
	Pod   *corev1.Pod        `json:"pod,omitempty"`
	Files effective.Contents `json:"files,omitempty"`
	// Account is the UID of kube-proxy's service account. A token for any other UID does not work. Token, if set, is a new token.
	Account types.UID `json:"account,omitempty"`
	Token   string    `json:"token,omitempty"`
	// Renew asks only to write the Token. Try asks only to rehearse the config that is in Files.
	Renew bool `json:"renew,omitempty"`
	Try   bool `json:"try,omitempty"`
	// Risks has, for each guarded field of the config, the objection to raise if that field changes.
	Risks map[string]guard.Objection `json:"risks,omitempty"`
	// Fresh is true if the manager does not know what was last applied on this node.
	Fresh bool `json:"fresh,omitempty"`
}

// RestartsKubelet reports whether the request restarts the kubelet.
func (r Request) RestartsKubelet() bool {
	if r.Command != nil && r.Command.ChangeAuthority != nil {
		return r.Command.ChangeAuthority.Step == v1alpha1.AuthorityKubelet
	}
	return r.Kubelet != nil && (r.Command == nil || r.Command.UpgradeKubelet != nil || r.Command.RestoreEtcd != nil)
}

// Undo rolls back a change that failed after its writer had finished.
type Undo struct {
	// Revision is the number of the backup to restore, from Result.Previous of that change.
	Revision int    `json:"revision"`
	Reason   string `json:"reason"`
}

// Rehearsal says what a rehearsed API server has to do in addition to starting.
type Rehearsal struct {
	// FlagsOnly, if set, is the reason why the component cannot be started, so that only its flags are checked.
	FlagsOnly string `json:"flagsOnly,omitempty"`
	// User is the user who asks the API server to admit Pods into Namespaces.
	User       string             `json:"user,omitempty"`
	Namespaces []corev1.Namespace `json:"namespaces,omitempty"`
	Pods       []corev1.Pod       `json:"pods,omitempty"`
	// Candidate is the Pod whose image and mounts the Job uses. EtcdImage is set if the rehearsal starts an API server.
	Candidate *corev1.Pod `json:"candidate,omitempty"`
	EtcdImage string      `json:"etcdImage,omitempty"`
}

// Passed is the outcome of a rehearsal or a dry run that found nothing wrong. Their other possible outcomes are Refused, Stale,
// Held and Unchanged.
const Passed v1alpha1.Outcome = "Passed"

// Wait says how long to wait for a restarted component to become healthy. If Timeout is zero, the component is not verified.
type Wait struct {
	Timeout  metav1.Duration `json:"timeout"`
	MinReady metav1.Duration `json:"minReady"`
	// Surge asks for a temporary API server while the real one is replaced.
	Surge bool `json:"surge,omitempty"`
}

// Result says how a Request ended. It holds no secret.
type Result struct {
	Version int              `json:"version"`
	ID      string           `json:"id"`
	Outcome v1alpha1.Outcome `json:"outcome"`
	Message string           `json:"message"`
	// Previous is the number of the backup of the manifest that an applied change replaced, or 0.
	Previous int `json:"previous,omitempty"`
	// Instance is the kubelet's hash of the static pod that the writer verified after applying a change. It is set only if that
	// pod passes every probe that the kubelet needs to report it as Ready.
	Instance string `json:"instance,omitempty"`
	// Seen is set only if Instance is set, and only if it fits in the termination message.
	Seen *Seen `json:"seen,omitempty"`
	// Checks holds the results of the cluster checks.
	Checks *v1alpha1.CheckResults `json:"checks,omitempty"`
	// Drift is what a check of the kubelet or of kube-proxy has found.
	Drift []v1alpha1.Drift `json:"drift,omitempty"`
	// KubeletCertificates is the answer to Request.KubeletCertificates.
	KubeletCertificates []v1alpha1.CertificateStatus `json:"kubeletCertificates,omitempty"`
	// KubeletPath is the path of the running kubelet's binary. It is set only if the request named a different path.
	KubeletPath string `json:"kubeletPath,omitempty"`
	// Proxy is the state of kube-proxy on the node, after a request about kube-proxy.
	Proxy *v1alpha1.StaticProxy `json:"proxy,omitempty"`
	// Backup is the backup of etcd that the request has saved, fetched or verified.
	Backup *v1alpha1.CommandBackup `json:"backup,omitempty"`
	// Authority is the output of a step of the command changeAuthority.
	Authority *v1alpha1.AuthorityOutput `json:"authority,omitempty"`
	// RehearsedInFull is true if a rehearsal has started an API server, and has not only parsed its flags.
	RehearsedInFull bool `json:"rehearsedInFull,omitempty"`
}

// NewResult returns a Result in this release's format.
func NewResult(id string, outcome v1alpha1.Outcome, message string) Result {
	return Result{Version: format.Result.Version(), ID: id, Outcome: outcome, Message: message}
}

// SetDrift stores as much of the drift as fits in half a termination message, to leave room for Message.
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

// Good reports whether the request succeeded. For a rehearsal, that means that the change could be made.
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

// withShorterNotes halves the message of each note, and clears messages that would become too short to be useful.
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

// WaitFor returns the Wait for the rollout settings.
func WaitFor(rollout v1alpha1.Rollout) Wait {
	rollout.Default()
	return Wait{
		Timeout: *rollout.Timeout, MinReady: metav1.Duration{Duration: time.Duration(*rollout.MinReadySeconds) * time.Second},
		Surge: rollout.APIServerStrategy == v1alpha1.StrategySurge,
	}
}
