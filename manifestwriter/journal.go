package manifestwriter

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const keptResults = 8

// journal is what a writer that was killed needs in order to go on.
type journal struct {
	Version int `json:"version"`
	// Open is the transaction that has begun and not ended.
	Open *transaction `json:"open,omitempty"`
	// Reissue is the writing of certificates that has begun and not ended.
	Reissue *reissue `json:"reissue,omitempty"`
	// Kubelet is the change of the kubelet that has begun and not ended.
	Kubelet *kubeletChange `json:"kubelet,omitempty"`
	// KubeletOwn are the fields of its config that the node's own spec set at the last change.
	KubeletOwn []string `json:"kubeletOwn,omitempty"`
	// Results are the last decided requests, oldest first.
	Results []plan.Result `json:"results,omitempty"`
}

// transaction is journalled before the manifest is written. Whether that write, or the one that undoes it, has
// happened is then read from the manifest itself.
type transaction struct {
	ID        string             `json:"id"`
	Component v1alpha1.Component `json:"component"`
	File      string             `json:"file"`
	// Previous is the revision to go back to, or 0 if there was no file.
	Previous int `json:"previous"`
	// Before and After are the manifest's digests.
	Before string `json:"before"`
	After  string `json:"after"`
	// Nonce is that of the manifest before. A rollback changes it, which shows even if the journal was not writable.
	Nonce string `json:"nonce,omitempty"`
	// Summary says what changes.
	Summary string    `json:"summary"`
	NodeIP  string    `json:"nodeIP,omitempty"`
	Wait    plan.Wait `json:"wait"`
	// Known are the instances from before the write that is being verified.
	Known []string `json:"known,omitempty"`
	// ServedAPI is true for an etcd whose node had a ready API server before the write.
	ServedAPI bool `json:"servedAPI,omitempty"`
	// Repair is true for a restore of an API server or an etcd that did not serve. What it replaces is no way back.
	Repair bool `json:"repair,omitempty"`
	// Surge is true if a stand-in served on the port before the write.
	Surge bool `json:"surge,omitempty"`
	// Failure is set once the change has failed and is being rolled back.
	Failure string `json:"failure,omitempty"`
	// Files are the component's delivered files. They are written before the manifest, and put back before it.
	Files []fileChange `json:"files,omitempty"`
	// OneWay is that of the request, for as long as no rollback has begun.
	OneWay string `json:"oneWay,omitempty"`

	guard  *corev1.Pod
	bridge *instance.Bridge
	// instance is the hash of the one that was verified.
	instance string
	// unanswered is true while this writer, which began the change, has not seen the new instance listen.
	unanswered bool
}

// progress is how far a transaction has got with its manifest.
type progress int

const (
	// overtaken is a manifest of somebody else's.
	overtaken progress = iota
	unwritten
	written
	undone
)

func (t *transaction) progress(f *manifestFile) progress {
	switch digest := f.digest(); {
	case digest == t.Before && f.nonce() == t.Nonce:
		return unwritten
	case digest == t.After && (t.After != t.Before || !f.undone()):
		return written
	case digest == t.Before:
		return undone
	}
	return overtaken
}

func (h *Host) journalPath() string { return h.path(stateDir, "journal.json") }

func (h *Host) readJournal() (*journal, error) {
	data, err := h.machine.Disk.ReadFile(h.journalPath())
	if errors.Is(err, fs.ErrNotExist) {
		return &journal{Version: format.Journal.Version()}, nil
	}
	if err != nil {
		return nil, err
	}
	j, err := format.Decode[journal](format.Journal, data)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w; if no change is under way on this node, move it aside", h.journalPath(), err)
	}
	return j, nil
}

func (h *Host) writeJournal(j *journal) error {
	data, err := json.MarshalIndent(j, "", "  ")
	if err != nil {
		return err
	}
	return h.writeFile(h.journalPath(), append(data, '\n'))
}

func (j *journal) result(id string) (plan.Result, bool) {
	if at := slices.IndexFunc(j.Results, func(r plan.Result) bool { return r.ID == id }); at >= 0 {
		return j.Results[at], true
	}
	return plan.Result{}, false
}

// record notes how a request ended, in memory.
func (j *journal) record(id string, outcome v1alpha1.Outcome, message string) plan.Result {
	result := plan.NewResult(id, outcome, plan.Shorten(message, 3000))
	if j.Open != nil && j.Open.ID == id {
		if outcome == v1alpha1.OutcomeApplied {
			result.Previous, result.Instance = j.Open.Previous, j.Open.instance
		}
		j.Open = nil
	}
	if j.Reissue != nil && j.Reissue.ID == id {
		j.Reissue = nil
	}
	if j.Kubelet != nil && j.Kubelet.ID == id {
		j.Kubelet = nil
	}
	j.Results = append(slices.Clone(j.Results[max(0, len(j.Results)+1-keptResults):]), result)
	return result
}

// decide records and stores how a request ended. If that cannot be stored, the result still holds, and a later writer
// judges the open transaction again.
func (h *Host) decide(j *journal, id string, outcome v1alpha1.Outcome, message string) plan.Result {
	result := j.record(id, outcome, message)
	if err := h.writeJournal(j); err != nil {
		h.say("%v", err)
	}
	return result
}

// Unfinished describes the change that is under way on the node or was interrupted, or returns "".
func (h *Host) Unfinished() (string, error) {
	j, err := h.readJournal()
	switch {
	case err == nil && j.Open != nil:
		return fmt.Sprintf("%s (%s)", j.Open.Component, j.Open.Summary), nil
	case err == nil && j.Reissue != nil:
		return fmt.Sprintf("certificates (%s)", j.Reissue.Summary), nil
	case err == nil && j.Kubelet != nil:
		return fmt.Sprintf("the kubelet (%s)", j.Kubelet.Summary), nil
	}
	return "", err
}
