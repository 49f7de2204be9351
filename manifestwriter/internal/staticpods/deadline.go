package staticpods

import (
	"context"
	"slices"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// With no manager, nothing gives the nodes their turns. Their deadlines lie apart, and each node also looks at the others
// before it takes its etcd or its API server away.

const (
	deadlinePoll = time.Second
	// peersSettle is how long the other API servers must have listened, since one is not ready as soon as it does.
	peersSettle = 15 * time.Second
	// peersPatience bounds the wait for them, since one may be gone for good.
	peersPatience = 3 * time.Minute
)

// Deadlines tells the reboot guard when a trial is to be taken back.
type Deadlines struct {
	node *local.Node
	// trials are by their ID.
	trials map[string]*countdown
}

// countdown is what the reboot guard has seen of one trial.
type countdown struct {
	// seen is when it first read the trial, and overdue is true if the deadline had passed by then, as after a long power cut.
	seen    time.Time
	overdue bool
	// due is when the time ran out. peersUp is since when all other API servers have listened, and down since when the
	// component has failed its probe. Each may be zero.
	due, peersUp, down time.Time
}

// NewDeadlines starts counting.
func NewDeadlines(n *local.Node) *Deadlines {
	return &Deadlines{node: n, trials: map[string]*countdown{}}
}

// Await returns the ID of a trial once that is to be taken back. It returns "" as soon as no trial is running, or a change
// is unfinished. It takes no lock.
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
	// The second term holds if the clock is set back.
	left := min(t.Deadline.Sub(clock.Now()), t.Length()-clock.Since(c.seen))
	if c.overdue && t.State == plan.TrialOpen { // All nodes may have come back at once, so they keep their distance.
		left = t.Later.Duration - clock.Since(c.seen)
	}
	if left > peersSettle {
		return false
	}
	settled := d.peersHaveSettled(ctx, t, c)
	if left > 0 {
		return false
	}
	if c.due.IsZero() {
		c.due = clock.Now()
	}
	return d.staysDown(ctx, t, c) || (settled || clock.Since(c.due).Abs() > peersPatience) && d.keepsQuorum(ctx, t, settled)
}

// peersHaveSettled is false while another node may be in the middle of a change of its own.
func (d *Deadlines) peersHaveSettled(ctx context.Context, t *transaction.Trial, c *countdown) bool {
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
	return n.Clock.Since(c.peersUp).Abs() >= peersSettle-deadlinePoll
}

// staysDown is true for a component whose restart costs nothing. One failed probe does not show that.
func (d *Deadlines) staysDown(ctx context.Context, t *transaction.Trial, c *countdown) bool {
	n := d.node
	if manifests, err := n.Scan(); err == nil && n.Healthy(ctx, manifests, t.Component) {
		c.down = time.Time{}
		return false
	}
	if c.down.IsZero() {
		c.down = n.Clock.Now()
	}
	return n.Clock.Since(c.down).Abs() >= peersSettle
}

// keepsQuorum has no time limit. An etcd that serves is better than one with the earlier settings and no quorum.
func (d *Deadlines) keepsQuorum(ctx context.Context, t *transaction.Trial, peersServe bool) bool {
	manifests, err := d.node.Scan()
	if err != nil || t.Component != v1alpha1.ComponentEtcd || manifests.Pods()[t.Component] == nil {
		return true
	}
	member, err := staticpod.Container(manifests.Pods()[t.Component], string(t.Component))
	if err != nil {
		return true
	}
	health, err := d.node.Etcd.Health(ctx, member)
	if err != nil { // The other API servers answer for the members that cannot be asked.
		return peersServe
	}
	return len(health.QuorumWaitsFor()) == 0
}
