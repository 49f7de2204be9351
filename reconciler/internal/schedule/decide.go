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
	// Wait says why it does not start. It is nil if it starts now.
	Wait *condition.Finding
	// Rehearse is true if its rehearsal runs now.
	Rehearse bool
	// inspecting is true if no gate is closed, and only inspections are missing.
	inspecting bool
}

// Decision is what to do about a State.
type Decision struct {
	// Verdicts are in the order in which the work was given.
	Verdicts []Verdict
	// Watched are the nodes that some work waits on, whose inspections should therefore be kept recent.
	Watched []string
	// Restarts is true if the change of a static pod starts, which would make any inspection out of date.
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

// queue is what the work that has had its turn means for the work behind it. Each text says what goes first.
type queue struct {
	State
	Decision
	// controlPlane and workers are set while those slots are taken.
	controlPlane, workers string
	// staticPod and service are set by the first change of that kind which has reached the gates.
	staticPod, service string
	// pending is set by a change of a static pod that waits for no person.
	pending string
	// operation is set by the Operation that gets its turn.
	operation string
	// unrehearsed is set if any change has yet to pass a rehearsal that is allowed to run, and rehearsing if one runs.
	unrehearsed string
	rehearsing  bool
}

// Decide says which work starts, and why the rest waits. Work of one rank goes in the order in which it is given.
//
// Work that waits for a person is passed over. A change that waits at a gate holds up the changes behind it.
func Decide(s State, all []work.Work) Decision {
	q := &queue{State: s, controlPlane: goesFirst(s.holder(false)), workers: goesFirst(s.holder(true))}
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
			q.unrehearsed = all[i].String() + " is rehearsed first"
		}
	}
	for _, i := range order {
		q.Verdicts[i] = q.judge(all[i])
		q.note(all[i], q.Verdicts[i])
	}
	// A write may take the API away from a rehearsal.
	for i := range q.Verdicts {
		q.Verdicts[i].Rehearse = q.Verdicts[i].Rehearse && !q.Restarts
	}
	return q.Decision
}

func goesFirst(step *work.Step) string {
	if step == nil {
		return ""
	}
	return step.String() + " goes first"
}

func wait(reason, why string) Verdict {
	return Verdict{Wait: &condition.Finding{Reason: reason, Message: why}}
}

func awaitInspection(reason, why string) Verdict {
	verdict := wait(reason, why)
	verdict.inspecting = true
	return verdict
}

// mayRehearse is true for a change that needs a rehearsal and is in the rollout. DryRun and approvals come later.
func (s State) mayRehearse(w work.Work) bool {
	w.Purpose = work.Rehearsal
	return w.Unrehearsed && s.Withheld(w) == nil
}

// judge takes one Work through the rules, the queue and the gates.
func (q *queue) judge(w work.Work) Verdict {
	if w.Obstacle != nil {
		return Verdict{Wait: w.Obstacle}
	}
	// Rehearsals run on all nodes at once.
	if q.mayRehearse(w) && !w.Unvalidated && q.Writing() == nil && q.node(w.Node).Known {
		verdict := wait(v1alpha1.ReasonRehearsing, "that is rehearsed first")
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
	closed := q.gate(w)
	_, unwitnessed := q.MissingWitnesses(w)
	q.lead(w, closed != "" || unwitnessed != "")
	if closed == inspectedFirst {
		return awaitInspection(v1alpha1.ReasonWaitingAtGate, closed)
	}
	if closed != "" {
		return wait(v1alpha1.ReasonWaitingAtGate, closed)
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

// ahead says what goes before a Work, or returns "". Everything waits for a write on the control plane, which may take
// the API away. The control plane's static pods and commands never wait for a worker.
func (q *queue) ahead(w work.Work) string {
	switch q.rank(w) {
	case rankService:
		return cmp.Or(q.controlPlane, q.workers, q.pending, q.service)
	case rankTurn: // a fix of the config should be in place when the Operation goes on
		return cmp.Or(q.operation, q.controlPlane, q.pending)
	case rankCommand:
		return cmp.Or(q.controlPlane, when(w.On.Worker, q.workers), when(q.rehearsing, q.unrehearsed))
	case rankRenewal:
		return cmp.Or(q.controlPlane, when(w.On.Worker, q.workers))
	}
	return cmp.Or(q.controlPlane, q.staticPod)
}

// lead puts a change that has reached the gates ahead of the others of its kind.
func (q *queue) lead(w work.Work, waits bool) {
	switch {
	case w.Purpose == work.Rollback && waits: // what it waits for may be a repair behind it
	case w.StaticPod():
		q.staticPod = goesFirst(&w.Step)
	case w.Purpose == work.Change && w.Node != "":
		q.service = goesFirst(&w.Step)
	}
}

// note applies a verdict to the work that follows.
func (q *queue) note(w work.Work, v Verdict) {
	for _, node := range q.justChanged(w) {
		if node.Held { // Only an inspection shows that the hold has gone.
			q.watch(node.Name)
		}
	}
	if q.watches(w, v) {
		q.watch(w.Node)
		// The witnesses are inspected alongside, but not again and again while a gate stays closed.
		if v.Rehearse || v.inspecting {
			witnesses, _ := q.MissingWitnesses(w)
			q.watch(witnesses...)
		}
	}
	q.rehearsing = q.rehearsing || v.Rehearse
	switch {
	case v.Wait != nil:
		passing := []string{v1alpha1.ReasonRehearsing, v1alpha1.ReasonInspecting, v1alpha1.ReasonQueued, v1alpha1.ReasonWaitingAtGate}
		if q.pending == "" && w.StaticPod() && slices.Contains(passing, v.Wait.Reason) {
			q.pending = "the change of " + w.String() + " goes first, unless spec.rollout.paused is set"
		}
	case w.Purpose == work.Turn:
		q.operation = w.String() + " is running"
	case !w.Purpose.Writes() || w.Node == "": // the DaemonSet's rollout may last for hours, and takes no slot
	case w.On.Worker:
		q.workers = goesFirst(&w.Step)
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

// watches reports whether a new inspection of its node may let a Work start.
func (q *queue) watches(w work.Work, v Verdict) bool {
	if !w.StaticPod() {
		return needsInspection(w) && v.Wait != nil && v.Wait.Reason == v1alpha1.ReasonWaitingAtGate
	}
	if v.Rehearse { // the first node to be written to need not wait for the rehearsal and the inspection in turn
		return len(q.Watched) == 0
	}
	if writing := q.Writing(); writing != nil && Disturbs(writing.Component) {
		return false
	}
	why := q.Withheld(w)
	return why == nil || why.Reason == v1alpha1.ReasonHeld
}
