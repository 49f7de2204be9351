package manifestwriter

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// keptKubeletConfig is the file that the last change replaced.
const keptKubeletConfig = stateDir + "/kubelet-config.yaml"

// kubeletChange is journalled before the kubelet's files are written. Only its own Job has their folders, so no other
// writer finishes it.
type kubeletChange struct {
	ID      string       `json:"id"`
	Summary string       `json:"summary"`
	Files   []fileChange `json:"files"`
	// Failure is set once the change is being rolled back.
	Failure string `json:"failure,omitempty"`
}

// changeKubelet writes, restarts and verifies. The Job's container needs no kubelet to go on, so neither does a rollback.
func (h *Host) changeKubelet(ctx context.Context, j *journal, request plan.Request) (plan.Result, error) {
	if c := j.Kubelet; c != nil && (c.ID != request.ID || c.Failure == "" && !h.wrote(c)) {
		if c.ID == request.ID { // it never came to the restart
			if err := h.undoKubelet(c); err != nil {
				return plan.Result{}, err
			}
		}
		h.sweepChanges(c.Files)
		j.Kubelet = nil
	}
	if j.Kubelet == nil {
		if request.Command != nil {
			h.handOverEtcd(ctx)
		}
		files, result := h.prepareKubelet(ctx, j, request)
		if result.Outcome == plan.Passed {
			if err := h.beginKubelet(j, &kubeletChange{ID: request.ID, Summary: result.Message}, files); err != nil {
				result.Outcome, result.Message = v1alpha1.OutcomeRefused, err.Error()
			}
		}
		if result.Outcome != plan.Passed {
			return h.decide(j, request.ID, result.Outcome, result.Message), nil
		}
		h.say("kubelet: written (%s)", result.Message)
	}
	outcome, message, err := h.finishKubelet(ctx, j, request)
	if err != nil {
		return plan.Result{}, err
	}
	if outcome == v1alpha1.OutcomeApplied && request.Command == nil {
		j.KubeletOwn = request.Kubelet.Own
	}
	defer h.sweepChanges(j.Kubelet.Files)
	return h.decide(j, request.ID, outcome, message), nil
}

// handOverEtcd comes before a kubelet's upgrade. The new one kills the static pods of the old with no grace, and a
// leader that dies so stalls every API server until the next election.
func (h *Host) handOverEtcd(ctx context.Context) {
	manifests, _ := h.scan() // a worker may have no such folder
	pod := manifests.pods()[v1alpha1.ComponentEtcd]
	if pod == nil {
		return
	}
	c, err := staticpod.Container(pod, string(v1alpha1.ComponentEtcd))
	if err == nil {
		err = h.machine.Etcd.StepDown(ctx, c)
	}
	if err != nil {
		h.say("etcd may still lead here: %v", err)
	}
}

func (h *Host) beginKubelet(j *journal, c *kubeletChange, files map[string][]byte) (err error) {
	defer func() {
		if err != nil {
			err = errors.Join(err, h.undoKubelet(c))
			h.sweepChanges(c.Files)
		}
	}()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := h.stageKubeletFile(c, name, files[name]); err != nil {
			return err
		}
	}
	begun := *j
	begun.Kubelet = c
	if err := h.writeJournal(&begun); err != nil {
		return err
	}
	// config.yaml comes first, so that a kubelet which starts in between lacks no setting that was a flag.
	if err := h.installFiles(c.Files); err != nil {
		return err
	}
	*j = begun
	return nil
}

// stageKubeletFile takes all the space that writing a file and putting it back will need.
func (h *Host) stageKubeletFile(c *kubeletChange, name string, data []byte) error {
	old, err := h.machine.Disk.ReadFile(h.path(name))
	if c.Files = append(c.Files, fileChange{Path: name, After: effective.FileDigest(data)}); errors.Is(err, fs.ErrNotExist) {
		_, err := h.stage(stagedNew, h.path(name), data)
		return err
	} else if err != nil {
		return err
	}
	c.Files[len(c.Files)-1].Before = effective.FileDigest(old)
	undo := stagedName(stagedUndo, h.path(name))
	_ = h.machine.Disk.Remove(undo) // left by a writer that was killed
	if err := h.machine.Disk.Link(h.path(name), undo); err != nil {
		return writeError(name, err)
	}
	if name == kubelet.ConfigFile {
		if err := h.writeFile(h.path(keptKubeletConfig), old); err != nil {
			return err
		}
	}
	return h.stageLike(name, data)
}

func (h *Host) finishKubelet(ctx context.Context, j *journal, request plan.Request) (v1alpha1.Outcome, string, error) {
	c := j.Kubelet
	if !request.RestartsKubelet() || !verifies(request.Wait) {
		return v1alpha1.OutcomeApplied, c.Summary, nil
	}
	restart := func(patient bool) error {
		config, err := h.kubeletConfig()
		if err != nil {
			return instance.Failure("cannot be checked: " + err.Error())
		}
		return instance.RestartKubelet(ctx, h.machine, config.Healthz(), request.Wait, patient)
	}
	var failure instance.Failure
	if c.Failure == "" {
		if err := restart(false); !errors.As(err, &failure) {
			return v1alpha1.OutcomeApplied, c.Summary, err
		}
		c.Failure = fmt.Sprintf("with the change (%s) the kubelet %v; `journalctl -u kubelet` on the node has its words", c.Summary, failure)
		if err := h.writeJournal(j); err != nil {
			h.say("%v", err) // getting the kubelet back matters more
		}
	}
	if err := h.undoKubelet(c); err != nil {
		return "", "", err
	}
	if err := restart(true); !errors.As(err, &failure) {
		return v1alpha1.OutcomeRolledBack, c.Failure, err
	}
	return v1alpha1.OutcomeFailed, fmt.Sprintf("%s. The earlier files are back, but with them it %v", c.Failure, failure), nil
}

func (h *Host) wrote(c *kubeletChange) bool {
	return !slices.ContainsFunc(c.Files, func(f fileChange) bool { return !h.holds(h.path(f.Path), f.After) })
}

// undoKubelet leaves a file that somebody has edited since.
func (h *Host) undoKubelet(c *kubeletChange) (err error) {
	for _, f := range c.Files {
		switch name := h.path(f.Path); {
		case !h.holds(name, f.After):
		case f.Before == "":
			err = errors.Join(err, h.machine.Disk.Remove(name))
		default:
			err = errors.Join(err, h.rename(stagedName(stagedUndo, name), name))
		}
	}
	return err
}
