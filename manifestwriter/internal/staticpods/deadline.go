package staticpods

import (
	"context"
	"slices"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/etcd"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// When trials expire, there may be no manager to let the nodes roll back one at a time. So each node has a different deadline,
// and it also checks the other nodes before it restarts its etcd or its API server.

const (
	deadlinePoll = time.Second
	// peersStartUp is how long the other API servers must have been listening. An API server listens some time before it is
	// ready.
	peersStartUp = 15 * time.Second
	// peersTimeout limits the wait for the other API servers, because one of them may never come back.
	peersTimeout = 3 * time.Minute
	// rejoinTimeout limits the wait for a member of etcd that has left, because it may have been removed for good.
	rejoinTimeout = 15 * time.Minute
)

// Deadlines tells the recovery pod when to roll back a trial.
type Deadlines struct {
	node *local.Node
	// trials is keyed by the trial's ID.
	trials map[string]*countdown
}

// countdown is what the recovery pod has observed about one trial.
type countdown struct {
	// seen is when the recovery pod first read the trial. overdue is true if the deadline had already passed by then, as after a
	// long power cut.
	seen    time.Time
	overdue bool
	// due is when the time ran out. peersUp is the time since which all other API servers have been listening. down is the time
	// since which the component has been failing its probe. Each of them may be zero.
	due, peersUp, down time.Time
	// hadThree is when etcd was last seen with three or more voting members, or zero.
	hadThree time.Time
}

// NewDeadlines returns the Deadlines of a node. It has not observed any trial yet.
func NewDeadlines(n *local.Node) *Deadlines {
	return &Deadlines{node: n, trials: map[string]*countdown{}}
}

// Await waits until a trial has to be rolled back, and returns its ID. It returns "" as soon as no trial is running or the
// journal has an unfinished change. It takes no lock.
func (d *Deadlines) Await(ctx context.Context) (id string, err error) {
	for n := d.node; ctx.Err() == nil; {
		n.Clock.Sleep(deadlinePoll)
		j, err := transaction.ReadJournal(n)
		if err != nil || j.StaticPod != nil || len(j.RunningTrials()) == 0 {
			return "", err
		}
		for _, t := range j.RunningTrials() {
			if d.isItsTurn(ctx, t) && !n.Held() {
				return t.ID, nil
			}
		}
	}
	return "", ctx.Err()
}

func (d *Deadlines) isItsTurn(ctx context.Context, t *transaction.Trial) bool {
	clock := d.node.Clock
	c := d.trials[t.ID]
	if c == nil {
		c = &countdown{seen: clock.Now(), overdue: clock.Now().After(t.Deadline)}
		d.trials[t.ID] = c
	}
	// The second term limits the wait if the clock is set back.
	left := min(t.Deadline.Sub(clock.Now()), t.Length()-clock.Since(c.seen))
	// All nodes may have booted at the same time. Wait for this node's offset, so that they still roll back one after another.
	if c.overdue && t.State == plan.TrialOpen {
		left = t.Later.Duration - clock.Since(c.seen)
	}
	if left > peersStartUp {
		return false
	}
	peersUp := d.peersAreUp(ctx, t, c)
	if left > 0 {
		return false
	}
	if c.due.IsZero() {
		c.due = clock.Now()
	}
	return d.staysDown(ctx, t, c) || (peersUp || clock.Since(c.due).Abs() > peersTimeout) && d.keepsQuorum(ctx, t, c, peersUp)
}

// peersAreUp returns false while another node may be in the middle of its own change.
func (d *Deadlines) peersAreUp(ctx context.Context, t *transaction.Trial, c *countdown) bool {
	n := d.node
	if len(t.Peers) == 0 || !t.Component.CarriesAPI() {
		return true
	}
	if slices.ContainsFunc(t.Peers, func(peer string) bool { return n.Network.Connect(ctx, peer) != nil }) {
		c.peersUp = time.Time{}
		return false
	}
	if c.peersUp.IsZero() {
		c.peersUp = n.Clock.Now()
	}
	return n.Clock.Since(c.peersUp).Abs() >= peersStartUp-deadlinePoll
}

// staysDown reports whether the component keeps failing its probe, in which case a restart cannot make things worse. One failed
// probe is not enough to show that.
func (d *Deadlines) staysDown(ctx context.Context, t *transaction.Trial, c *countdown) bool {
	n := d.node
	if manifests, err := n.Scan(); err == nil && n.Healthy(ctx, manifests, t.Component) {
		c.down = time.Time{}
		return false
	}
	if c.down.IsZero() {
		c.down = n.Clock.Now()
	}
	return n.Clock.Since(c.down).Abs() >= peersStartUp
}

// keepsQuorum reports whether etcd keeps its quorum if this node's member restarts. The wait for this has no time limit, because
// a working etcd with unconfirmed settings is better than one with the earlier settings and no quorum.
func (d *Deadlines) keepsQuorum(ctx context.Context, t *transaction.Trial, c *countdown, peersUp bool) bool {
	if t.Component != v1alpha1.ComponentEtcd {
		return true
	}
	member, err := etcd.Member(d.node)
	if err != nil {
		return true
	}
	health, err := d.node.Etcd.Health(ctx, member)
	if err != nil { // The members cannot be asked, so judge them by whether the API servers on their nodes are up.
		return peersUp
	}
	// Two members lose their quorum at every restart. But if a third has just left, it is probably being replaced.
	if len(health.Members) > 2 {
		c.hadThree = d.node.Clock.Now()
	} else if d.node.Clock.Since(c.hadThree).Abs() < rejoinTimeout {
		return false
	}
	return len(health.QuorumWaitsFor()) == 0
}
