package manifestwriter

import (
	"errors"
	"maps"
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/guard"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

const staleMessage = "the manifest changed after it was read, so nothing was written"

// change is a request, worked out on the node's real files.
type change struct {
	current, next *manifestFile
	summary       string
}

// prepare returns what a request would write, or else the result with which it ends. It writes nothing.
func (h *Host) prepare(request plan.Request) (*change, *plan.Result) {
	end := func(outcome v1alpha1.Outcome, message string) (*change, *plan.Result) {
		return nil, new(plan.NewResult(request.ID, outcome, message))
	}
	manifests, err := h.scan()
	if err != nil {
		return end(v1alpha1.OutcomeRefused, err.Error())
	}
	c := &change{current: manifests[request.Target.Component]}
	if manifests.stale(request) {
		return end(v1alpha1.OutcomeStale, staleMessage)
	}
	switch {
	case c.current.problem != nil:
		err = c.current.problem
	case request.Undo != nil:
		err = h.prepareUndo(c, request)
	default:
		err = h.prepareTarget(c, request)
	}
	switch {
	case errors.Is(err, errStaleFile):
		return end(v1alpha1.OutcomeStale, err.Error())
	case err != nil:
		return end(v1alpha1.OutcomeRefused, err.Error())
	case c.next == nil:
		return end(v1alpha1.OutcomeUnchanged, "the manifest already means that")
	}
	return c, nil
}

var errStaleFile = errors.New("a delivered file changed after it was read, so nothing was written")

func (h *Host) prepareTarget(c *change, request plan.Request) (err error) {
	target := request.Target
	if c.current.files, err = h.readFiles(slices.Values(effective.FilePaths(target.Settings))); err != nil {
		return err
	}
	found := digestsOf(c.current.files)
	if !maps.Equal(found, request.ExpectFiles) {
		return errStaleFile
	}
	step, err := target.Step(c.current.pod, found)
	if err != nil || len(step.Drift) == 0 {
		return err
	}
	if c.next, err = c.current.edited(step.Pod); err != nil {
		return err
	}
	c.next.files, c.summary = effective.Contents{}, effective.Describe(step.Drift)
	for name, content := range c.current.files {
		content.Public = target.Contents[name].Public
		c.next.files[name] = content
	}
	maps.Copy(c.next.files, step.Files)
	target.Loaded = nil
	// A manifest that still drifts once written would be restarted for ever.
	if left, err := target.Step(c.next.pod, digestsOf(c.next.files)); err != nil || len(left.Drift) > 0 {
		return errors.Join(errors.New("the patches give another result each time that they are applied"), err)
	}
	return guard.Refuse(h.objections(target.Component, c.current, c.next), request.Change, request.Waived)
}

func digestsOf(files effective.Contents) map[string]string {
	digests := map[string]string{}
	for name, content := range files {
		digests[name] = effective.FileDigest(content.Data)
	}
	return digests
}

// prepareUndo asks no guard but that of the keys. Like any rollback, it only takes away what the change has brought.
func (h *Host) prepareUndo(c *change, request plan.Request) error {
	component := request.Target.Component
	kept, err := h.revision(component, request.Undo.Revision)
	if err != nil {
		return err
	}
	if c.next, err = kept.edited(kept.pod); err != nil {
		return err
	}
	if c.current.files, err = h.readFiles(maps.Keys(kept.files)); err != nil {
		return err
	}
	container, err := staticpod.Container(c.current.pod, string(component))
	if err != nil {
		return err
	}
	secrets := slices.Concat(staticpod.Secrets(c.current.pod), c.current.files.Secrets(), request.Target.Contents.Secrets())
	c.summary = instance.Explain(request.Undo.Reason, h.logs().LastCrash(c.current.pod, container.Name), secrets)
	return guard.Refuse(h.keyObjections(component, c.current, c.next), request.Change, request.Waived)
}

// objections runs the guards once more on the node, where they can also read the files that flags name.
func (h *Host) objections(component v1alpha1.Component, current, next *manifestFile) []guard.Objection {
	return guard.Change{Component: component, Before: current.pod, After: next.pod, ReadFile: h.readFile, Delivered: next.files.Data()}.Objections()
}

func (h *Host) keyObjections(component v1alpha1.Component, current, next *manifestFile) []guard.Objection {
	return slices.DeleteFunc(h.objections(component, current, next), func(o guard.Objection) bool { return o.Guard != v1alpha1.GuardEncryption })
}
