package schedule

import (
	"cmp"
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// Verdict is the scheduler's answer for one Work.
type Verdict struct {
	// Wait says why the work does not start. It is nil if the work starts now.
	Wait *condition.Finding
	// Rehearse is true if the work's rehearsal runs now.
	Rehearse bool
	// inspecting is true if the work is waiting only for inspections.
	inspecting bool
}

// Decision is the scheduler's answer for all of the work in one pass.
type Decision struct {
	// Verdicts are in the order in which the work was given.
	Verdicts []Verdict
	// Watched are the nodes that some work is waiting for. Their inspections should be kept recent.
	Watched []string
	// Restarts is true if a change to a static pod starts now, which would make any inspection out of date.
	Restarts bool
}

// The ranks, in the order in which work gets its turn.
const (
	rankUrgent = iota
	// An unhealthy component goes early, because the same component on other nodes waits until it is healthy.
	rankUnhealthy
	rankLeader
	rankStaticPod
	rankService
	rankTurn
	rankCommand
	rankRenewal
)

func (s State) rank(w work.Work) int {
	switch {
	case s.urgent(w):
		return rankUrgent
	case s.health(w) == Unhealthy:
		return rankUnhealthy
	case w.StaticPod() && s.componentOf(w).GoesFirst:
		return rankLeader
	case w.StaticPod():
		return rankStaticPod
	case w.Purpose == work.Change:
		return rankService
	case w.Purpose == work.Turn:
		return rankTurn
	case w.Purpose == work.Renewal:
		return rankRenewal
	}
	return rankCommand
}

// queue tracks how the work that has been decided so far affects the work behind it. Each of its strings is the message for
// the work that has to wait, and is empty if there is nothing to wait for.
type queue struct {
	State
	Decision
	// controlPlane and workers are set while the corresponding writer slot is taken.
	controlPlane, workers string
	// staticPod and service are set by the first change of each kind that gets as far as the preconditions.
	staticPod, service string
	// pending is set by a change to a static pod that is waiting, but not for a person.
	pending string
	// operation is set by the Operation that gets its turn.
	operation string
	// unrehearsed is set if any change still has to pass a rehearsal that is allowed to run. rehearsing is true if a rehearsal
	// is running.
	unrehearsed string
	rehearsing  bool
	together    sharedSlot
}

// Decide says which work starts, and why the rest waits. Work of the same rank is handled in the order in which it is given.
//
// Work that waits for a person is skipped. A change that waits for a precondition delays the changes behind it.
func Decide(s State, all []work.Work) Decision {
	q := &queue{State: s, controlPlane: goesFirst(s.holder(false)), workers: goesFirst(s.holder(true))}
	q.together = s.sharedSlot()
	q.Verdicts = make([]Verdict, len(all))
	var order []int
	ranks := make([]int, len(all))
	for i, w := range all {
		order = append(order, i)
		ranks[i] = s.rank(w)
	}
	slices.SortStableFunc(order, func(a, b int) int { return ranks[a] - ranks[b] })
	for _, i := range order {
		if q.unrehearsed == "" && s.mayRehearse(all[i]) {
			q.unrehearsed = "the rehearsal of " + all[i].String() + " has to finish first" + work.NoActionYet
		}
	}
	for _, i := range order {
		q.Verdicts[i] = q.judge(all[i])
		q.note(all[i], q.Verdicts[i])
	}
	// Do not rehearse while a write starts, because the write may make the API unavailable to the rehearsal.
	for i := range q.Verdicts {
		q.Verdicts[i].Rehearse = q.Verdicts[i].Rehearse && !q.Restarts
	}
	return q.Decision
}

func goesFirst(step *work.Step) string {
	if step == nil {
		return ""
	}
	return step.Activity() + " goes first" + work.NoAction + " unless that work is stuck"
}

func wait(reason, why string) Verdict {
	return Verdict{Wait: &condition.Finding{Reason: reason, Message: why}}
}

func awaitInspection(reason, why string) Verdict {
	verdict := wait(reason, why)
	verdict.inspecting = true
	return verdict
}

// mayRehearse reports whether a change needs a rehearsal and no rule forbids one. DryRun mode and approvals apply only after
// the rehearsal.
func (s State) mayRehearse(w work.Work) bool {
	w.Purpose = work.Rehearsal
	return w.Unrehearsed && s.Withheld(w) == nil
}

// judge decides about one Work. It checks the rules, then the queue, then the preconditions.
func (q *queue) judge(w work.Work) Verdict {
	if w.Obstacle != nil {
		return Verdict{Wait: w.Obstacle}
	}
	// Rehearsals run on all nodes at once.
	if q.mayRehearse(w) && !w.Unvalidated && q.Writing() == nil && q.node(w.Node).Known {
		verdict := wait(v1alpha1.ReasonRehearsing, "the change is being rehearsed")
		verdict.Rehearse = true
		return verdict
	}
	if why := q.Withheld(w); why != nil {
		return Verdict{Wait: why}
	}
	if q.rank(w) == rankService && q.ServiceFailure != nil {
		return Verdict{Wait: q.ServiceFailure}
	}
	if ahead := cmp.Or(q.ahead(w), w.After); ahead != "" {
		return wait(v1alpha1.ReasonQueued, ahead)
	}
	unmet := q.unmetPrecondition(w)
	_, unwitnessed := q.MissingWitnesses(w)
	q.putAhead(w, unmet != "" || unwitnessed != "")
	if unmet == inspectedFirst {
		return awaitInspection(v1alpha1.ReasonWaitingAtGate, unmet)
	}
	if unmet != "" {
		return wait(v1alpha1.ReasonWaitingAtGate, unmet)
	}
	if w.InWave {
		return q.together.judge(w)
	}
	if !w.StaticPod() && unwitnessed != "" {
		return awaitInspection(v1alpha1.ReasonWaitingAtGate, unwitnessed)
	}
	if !w.StaticPod() {
		return Verdict{}
	}
	if node := q.node(w.Node); !node.Known || !node.Recent || w.Unrehearsed {
		return awaitInspection(v1alpha1.ReasonInspecting, inspectedFirst)
	}
	if unwitnessed != "" {
		return awaitInspection(v1alpha1.ReasonInspecting, unwitnessed)
	}
	if first := cmp.Or(q.unrehearsed, q.awaitsProbation()); first != "" && !q.urgent(w) {
		return wait(v1alpha1.ReasonQueued, first)
	}
	return Verdict{}
}

// ahead returns a message about the work that goes before w, or "". All work waits for a write on the control plane, because
// that write may make the API unavailable. The control plane's static pods and commands never wait for a worker.
func (q *queue) ahead(w work.Work) string {
	if w.InWave {
		return cmp.Or(q.controlPlane, q.together.ahead(w), when(w.Purpose == work.Change, q.pending), when(q.rehearsing, q.unrehearsed))
	}
	switch q.rank(w) {
	case rankService:
		return cmp.Or(q.controlPlane, q.workers, q.pending, q.service)
	case rankTurn:
		// Pending changes go first, so that a fix of the config is in place when the Operation continues. But they may be waiting
		// for the very member that a repair of etcd is about.
		return cmp.Or(q.operation, q.controlPlane, when(!w.Repair, q.pending))
	case rankCommand:
		return cmp.Or(q.controlPlane, when(w.On.Worker, q.workers), when(q.rehearsing, q.unrehearsed))
	case rankRenewal:
		return cmp.Or(q.controlPlane, when(w.On.Worker, q.workers))
	}
	return cmp.Or(q.controlPlane, q.staticPod)
}

// putAhead puts a change that has got as far as the preconditions ahead of the other changes of its kind.
func (q *queue) putAhead(w work.Work, waits bool) {
	switch {
	case w.Purpose == work.Rollback && waits:
		// A waiting rollback must not block the queue, because it may be waiting for a repair that is behind it.
	case w.StaticPod():
		q.staticPod = goesFirst(&w.Step)
	case w.Purpose == work.Change && w.Node != "":
		q.service = goesFirst(&w.Step)
	}
}

// note records how the decision about w affects the work that follows, and which nodes have to be inspected.
func (q *queue) note(w work.Work, v Verdict) {
	for _, node := range q.justChanged(w) {
		if node.Held {
			// Only an inspection can show that the hold file has been removed.
			q.watch(node.Name)
		}
	}
	if q.watches(w, v) {
		q.watch(w.Node)
		// Inspect the witnesses at the same time, but not repeatedly while some other precondition stays unmet.
		if v.Rehearse || v.inspecting {
			witnesses, _ := q.MissingWitnesses(w)
			q.watch(witnesses...)
		}
	}
	q.rehearsing = q.rehearsing || v.Rehearse
	switch {
	case v.Wait != nil:
		temporary := []string{v1alpha1.ReasonRehearsing, v1alpha1.ReasonInspecting, v1alpha1.ReasonQueued, v1alpha1.ReasonWaitingAtGate}
		if q.pending == "" && w.StaticPod() && w.AfterKubelets == "" && slices.Contains(temporary, v.Wait.Reason) {
			q.pending = "the change to " + w.String() + " goes first" + work.NoAction +
				" unless that change is stuck. To let an Operation go ahead of it, set spec.rollout.paused"
		}
	case w.Purpose == work.Turn:
		q.operation = w.String() + " is running, and only one Operation runs at a time" + work.NoAction
	case !w.Purpose.Writes() || w.Node == "":
		// This work takes no writer slot. That includes the rollout of kube-proxy's DaemonSet, which may last for hours.
	case w.On.Worker:
		q.workers = goesFirst(&w.Step)
		q.together.add(w)
	default:
		q.controlPlane = goesFirst(&w.Step)
		q.Restarts = w.StaticPod()
	}
}

func (q *queue) watch(nodes ...string) {
	for _, node := range nodes {
		if !slices.Contains(q.Watched, node) {
			q.Watched = append(q.Watched, node)
		}
	}
}

// watches reports whether a new inspection of a Work's node may allow the Work to start.
func (q *queue) watches(w work.Work, v Verdict) bool {
	if !w.StaticPod() {
		return needsInspection(w) && v.Wait != nil && v.Wait.Reason == v1alpha1.ReasonWaitingAtGate
	}
	if v.Rehearse {
		// Inspect the first node during its rehearsal, so that it does not have to wait for one and then for the other.
		return len(q.Watched) == 0
	}
	if writing := q.Writing(); writing != nil && Disturbs(writing.Component) {
		return false
	}
	why := q.Withheld(w)
	return why == nil || why.Reason == v1alpha1.ReasonHeld
}
