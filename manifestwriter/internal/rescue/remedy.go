package rescue

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"syscall"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/writer"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const (
	// idPrefix begins the ID of each action, which is also the ID of its change in the journal.
	idPrefix    = "repair-"
	keptActions = 8
	// mostInterruptions limits how often a remedy starts again after a stop of the pod or a full disk has interrupted it. The remedy
	// itself may be the cause of either.
	mostInterruptions = 3
	longestText       = 1000
)

// remedy is one thing to try for one cause.
type remedy struct {
	name      v1alpha1.Remedy
	component v1alpha1.Component
	// cause is the text that tells the user what is wrong.
	cause string
	// about identifies what has failed, such as one edit of a manifest. The remedy is tried once for each value.
	about string
	// run is called while the node's lock is held. id is for the journal.
	run func(ctx context.Context, j *transaction.Journal, id string) (plan.Result, error)
}

func (r *remedy) key() string { return string(r.name) + "/" + string(r.component) + "/" + r.about }

// choose returns the first remedy that fits and has not been tried, or nil.
func (p *pod) choose(ctx context.Context) *remedy {
	finders := []func(context.Context) *remedy{p.finishChange, p.renewCertificates, p.freeSpace}
	for _, component := range watched {
		for _, find := range []func(v1alpha1.Component) *remedy{p.restoreManifest, p.stopOldProcess, p.undoChange} {
			finders = append(finders, func(context.Context) *remedy { return find(component) })
		}
	}
	for _, find := range append(finders, p.useOwnAPIServer, p.useOtherAPIServer) {
		if found := find(ctx); found != nil && !slices.Contains(p.record.Tried, found.key()) {
			return found
		}
	}
	return nil
}

// try stores the attempt before it changes anything, so that not even a reboot makes the pod repeat it without end.
func (p *pod) try(ctx context.Context, r *remedy) error {
	n, id := p.node, idPrefix+strings.ToLower(rand.Text()[:12])
	begun := false
	result, err := writer.WithJournal(ctx, n, id, func(j *transaction.Journal) (plan.Result, error) {
		if p.hasMovedOn() {
			return plan.Result{}, nil
		}
		if err := p.begin(r, id); err != nil {
			return plan.Result{}, err
		}
		begun = true
		n.Say("acting, because %s", r.cause)
		return r.run(ctx, j, id)
	})
	if !begun || ctx.Err() != nil {
		return err
	}
	if err != nil {
		result = plan.NewResult(id, v1alpha1.OutcomeFailed, err.Error())
	}
	if lackedRoom(result.Message) {
		p.allowAgain()
		p.forgetFailures() // The next try waits as long as the first did.
	} else {
		p.record.Interrupted = 0
	}
	p.end(result)
	return p.record.save(n)
}

// lackedRoom reports whether the message of a result says that the disk was full. Such a remedy has not really been tried.
func lackedRoom(message string) bool { return strings.Contains(message, syscall.ENOSPC.Error()) }

// allowAgain lets the last remedy be tried once more, unless that has happened too often.
func (p *pod) allowAgain() {
	r := p.record
	r.Interrupted++
	if r.Interrupted <= mostInterruptions && len(r.Tried) > 0 {
		r.Tried = r.Tried[:len(r.Tried)-1]
	}
}

// hasMovedOn reports whether somebody has changed the node since the pod looked at it. Probes can take seconds.
func (p *pod) hasMovedOn() bool {
	now, err := p.node.Scan()
	return err != nil || p.whyAway() != "" || installedDigest(p.node) != p.digest ||
		slices.ContainsFunc(watched, func(component v1alpha1.Component) bool {
			return textOf(now[component]) != textOf(p.manifests[component])
		})
}

func textOf(m *local.Manifest) string {
	if m == nil {
		return ""
	}
	return string(m.Data)
}

func (p *pod) begin(r *remedy, id string) error {
	before := *p.record
	p.record.Tried = append(slices.Clip(before.Tried), r.key())
	p.record.Actions = append(slices.Clone(before.Actions[max(0, len(before.Actions)+1-keptActions):]), v1alpha1.RescueAction{
		ID: id, Time: metav1.NewTime(p.now.Truncate(time.Second)), Remedy: r.name, Component: r.component,
		Cause: plan.Shorten(r.cause, longestText),
	})
	err := p.record.save(p.node)
	if err != nil {
		*p.record = before
	}
	return err
}

func (p *pod) end(result plan.Result) {
	action := &p.record.Actions[len(p.record.Actions)-1]
	action.Outcome = result.Outcome
	action.Message = plan.Shorten(result.Message, longestText)
	p.node.Say("%s", action)
}

// closeInterrupted ends the action during which the previous process was stopped, and allows its remedy again.
func (p *pod) closeInterrupted() {
	r := p.record
	if len(r.Actions) == 0 || r.Actions[len(r.Actions)-1].Outcome != "" {
		return
	}
	p.allowAgain()
	p.end(plan.NewResult("", v1alpha1.OutcomeUnknown, "the rescue pod was stopped before it had finished, for example by a reboot"))
}

// wait is how long the pod waits for a component that it has restarted.
func wait() plan.Wait { return plan.WaitFor(v1alpha1.Rollout{}) }

// resultOf turns the answer of a remedy that has no transaction into its result.
func resultOf(id, done string, err error) (plan.Result, error) {
	return plan.NewResult(id, v1alpha1.OutcomeApplied, done), err
}
