package sim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const (
	trialEnds = "a change on trial stays only if it is confirmed"
	// trialRollback takes the place of a Job's name in openWrite while a node rolls a trial back by itself, at the trial's deadline.
	trialRollback = "the end of a trial"
)

// startTrial sets confirmWithin and makes a change in the same edit. One time in three, the change locks the user out.
func startTrial(w *world) string {
	within := pick(w, 30*time.Second, 2*time.Minute, 5*time.Minute)
	w.editRollout(func(r *v1alpha1.Rollout) { r.ConfirmWithin = &metav1.Duration{Duration: within} })
	var change string
	if w.oneIn(3) {
		w.editSettings(apiServer, func(s *v1alpha1.Settings) { setFlag(s, fateFlag, string(locksOut)) })
		change = "makes a change that locks the user out"
	} else {
		change = setGoodFlag(w)
	}
	if !w.oneIn(4) {
		// Some confirmations come just at the deadline.
		w.confirmAfter(pick(w, 0, w.between(0, within), within-w.between(0, 12*time.Second)))
	}
	return fmt.Sprintf("sets confirmWithin to %s, and %s", within, change)
}

// confirmAfter waits until status shows the name of a trial, and confirms that trial after the delay.
func (w *world) confirmAfter(delay time.Duration) {
	shown := func() string { return cmp.Or(w.config().Status.Trial, &v1alpha1.Trial{}).Name }
	w.once(12*time.Minute, func() bool { return shown() != "" }, func() {
		name := shown()
		w.userAfter(delay, func() { w.confirm(name) })
	})
}

func (w *world) confirm(name string) {
	if slices.ContainsFunc(w.controlPlane(), func(n *node) bool { return n.apiServes && n.serving(apiServer).fate != locksOut }) {
		w.note("user", "confirms %s", name)
		w.user.confirmed = append(w.user.confirmed, name)
		w.editRollout(func(r *v1alpha1.Rollout) { r.Confirmed = name })
	}
}

func (n *node) trialIn(states ...plan.TrialState) *plan.Trial {
	if at := slices.IndexFunc(n.history.trials, func(t plan.Trial) bool { return slices.Contains(states, t.State) }); at >= 0 {
		return &n.history.trials[at]
	}
	return nil
}

// trialIsHeld reports whether a trial is past its deadline, and the recovery pod waits for the user. It waits while the node is on
// hold, and while etcd's quorum depends on the member that it would restart.
func (n *node) trialIsHeld() bool {
	trial := n.trialIn(plan.TrialOpen, plan.TrialExpired)
	if trial == nil || !n.now().After(trial.Deadline) || n.history.openWrite != "" {
		return false
	}
	return n.held() || trial.Component == etcd && n.w.lacksMember()
}

func (n *node) readTrials() []plan.Trial {
	journal := n.disk.Get(effective.StateDir + "/journal.json")
	var stored struct {
		Trials map[v1alpha1.Component]plan.Trial
	}
	if !bytes.Contains(journal, []byte(`"trials"`)) || json.Unmarshal(journal, &stored) != nil {
		return nil
	}
	return slices.SortedFunc(maps.Values(stored.Trials), func(a, b plan.Trial) int { return cmp.Compare(a.Component, b.Component) })
}

// followTrials is called when the node's disk has changed.
func (n *node) followTrials() {
	w := n.w
	trials := n.readTrials()
	for _, trial := range trials {
		if slices.ContainsFunc(n.history.trials, func(t plan.Trial) bool { return t.ID == trial.ID && t.State == trial.State }) {
			continue
		}
		w.count("trial", string(trial.State))
		w.note(n.name, "the trial of %s is %s", trial.Component, trial.State)
		if trial.State == plan.TrialExpired {
			n.history.expired = time.Now()
		}
		switch {
		case trial.State == plan.TrialConfirmed && !slices.Contains(w.user.confirmed, trial.Confirmation):
			w.violate(trialEnds, "the trial of %s on %s counts as confirmed, but the user has not confirmed it", trial.Component, n.name)
		case trial.State == plan.TrialExpired && n.now().Before(trial.Deadline) && !w.judge.clockJumped:
			w.violate(trialEnds, "the trial of %s on %s is rolled back before its deadline", trial.Component, n.name)
		case trial.State == plan.TrialTakenBack:
			// The manager learns about the rollback only from its next inspection.
			w.noteFailure(w.judge.decisions[trial.ID], time.Now().Add(time.Minute))
		}
	}
	n.history.trials = trials
}

// beforeTrialRollback is called before a node replaces a manifest to roll a trial back. These rollbacks take no writer slot, so
// another node may have a write open at the same time. That is only counted, and is not a violation. But etcd has to keep its
// quorum.
func (n *node) beforeTrialRollback(component v1alpha1.Component) {
	w := n.w
	others := slices.DeleteFunc(slices.Clone(w.controlPlane()), func(other *node) bool { return other == n })
	if slices.ContainsFunc(others, func(other *node) bool { return other.history.openWrite != "" }) {
		w.count("trial", "taken back while another node had a write open")
	}
	if trial := n.trialIn(plan.TrialExpired); component != etcd || trial.Component != etcd || !n.etcdServes || len(others) < 2 {
		return
	}
	left := slices.DeleteFunc(others, func(other *node) bool {
		since, isDown := other.downSince[etcd]
		return isDown && n.history.expired.Sub(since) > 5*time.Second
	})
	if len(left) < len(w.controlPlane())/2+1 {
		w.violate(quorumKept, "%s rolls back its etcd while another member is down", n.name)
	}
}

// checkTrialsAtRest is called once nothing has happened for a while.
func (w *world) checkTrialsAtRest() {
	for _, n := range w.controlPlane() {
		trial := n.trialIn(plan.TrialOpen, plan.TrialExpired)
		anyUnhealthy := slices.ContainsFunc(w.controlPlane(), (*node).unhealthy)
		if trial != nil && !n.held() && !anyUnhealthy && n.now().Sub(trial.Deadline) > trial.Later.Duration+patience {
			w.violate(trialEnds, "%s on %s is still on trial, long after its deadline %s", trial.Component, n.name, trial.Deadline)
		}
	}
}

// onTrial returns a node that is not excluded, and on which a trial has been running since that time. It returns nil if there is
// none.
func (w *world) onTrial(since time.Time) *node {
	for _, n := range w.controlPlane() {
		_, hasRole := n.object().Labels[roleLabel]
		if hasRole && n.trialIn(plan.TrialOpen, plan.TrialExpired) != nil && n.history.changed.Before(since) &&
			!slices.Contains(w.config().Spec.Rollout.ExcludeNodes, n.name) {
			return n
		}
	}
	return nil
}
