// Package rescue is the static pod that repairs a control-plane node when no Job can start there. It needs no API server and no
// manager, and it changes the node with the lock, the journal and the transactions of every other writer.
//
// The pod only watches until the API server or etcd has been failing for a while. It then tries the first remedy that fits, and
// tries no remedy twice for one cause until the node has been healthy again. docs/rescue.md describes the remedies for users.
package rescue

import (
	"context"
	"fmt"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/etcdrestore"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const (
	etcd      = v1alpha1.ComponentEtcd
	apiServer = v1alpha1.ComponentAPIServer
)

// watched are the components without which no Job can start.
var watched = []v1alpha1.Component{etcd, apiServer}

const (
	pollInterval = 5 * time.Second
	// choreInterval is the time between the checks that cost more than a probe.
	choreInterval = 30 * time.Second
	// podLock is held by the rescue pod for as long as it runs.
	podLock = "rescue-lock"
)

// Settings are what the manager tells the rescue pod.
type Settings struct {
	// After is how long a component has to be failing before the pod acts.
	After time.Duration
	// Validity is how long a new certificate lasts. Zero means kubeadm's default.
	Validity time.Duration
	// Program is the path on the disk of the binary that the pod runs.
	Program string
}

type pod struct {
	Settings
	node   *local.Node
	record *record
	// digest is the plan.RescueDigest of the manifest that this process was started for.
	digest string

	// These are what the last look at the node has found.
	now        time.Time
	manifests  local.Manifests
	unfinished *transaction.Journal
	watches    map[v1alpha1.Component]*watch
	files      map[v1alpha1.Component]fileList
	etcdHealth *plan.EtcdHealth
	expiry     expiry
	// fullSince is when the alarm NOSPACE was first seen, or zero.
	fullSince time.Time
	// spacePause is how long the pod waits before it tries again to end that alarm.
	spacePause time.Duration
	lastChores time.Time
	// said is the last line of the log, so that a lasting state is logged only once.
	said string
}

// Run is what the rescue pod runs. It returns only when ctx has ended, or if the pod cannot start.
func Run(ctx context.Context, n *local.Node, settings Settings) error {
	unlock, err := n.LockNamed(ctx, podLock, "rescue pod")
	if err != nil {
		return err
	}
	defer unlock()
	p := &pod{Settings: settings, node: n, digest: installedDigest(n)}
	p.record, err = readRecord(n)
	if err != nil {
		return err
	}
	p.forget()
	p.closeInterrupted()
	for ; ctx.Err() == nil; n.Clock.Sleep(pollInterval) {
		// A pod that is being removed or replaced keeps running for a moment, and must not put its files back.
		if p.digest == "" || installedDigest(n) != p.digest {
			continue
		}
		if err := p.step(ctx); err != nil {
			p.say("%v", err)
		}
	}
	return nil
}

// step looks at the node once, and tries at most one remedy.
func (p *pod) step(ctx context.Context) (err error) {
	n := p.node
	if restore, _ := etcdrestore.InProgress(n); restore != "" || n.HasWriter() {
		p.forgetFailures() // The other writer answers for the node.
		return nil
	}
	p.now = n.Clock.Now()
	p.manifests, err = n.Scan()
	if err != nil {
		return err
	}
	p.unfinished, err = transaction.ReadJournal(n)
	if err != nil {
		return err
	}
	if p.now.Sub(p.lastChores).Abs() >= choreInterval {
		p.lastChores = p.now
		p.doChores(ctx)
	}
	p.noteRestores()
	for _, component := range watched {
		p.observe(ctx, component)
		p.verify(component)
	}
	// The pod is ready once it has seen etcd healthy. By then it has to know the other nodes, because etcd may fail at any time.
	if p.watches[etcd].healthySince.Equal(p.now) {
		p.askEtcd(ctx)
	}
	if p.isSteady() {
		p.record.Tried = nil
	}
	if err := p.record.save(n); err != nil {
		return err
	}
	if why := p.whyAway(); why != "" {
		p.say("doing nothing, because %s", why)
		p.forgetFailures()
		return nil
	}
	if next := p.choose(ctx); next != nil {
		return p.try(ctx, next)
	}
	return nil
}

func (p *pod) whyAway() string {
	switch {
	case p.node.Held():
		return plan.HoldFile + " exists"
	case p.node.KubeadmRun() != "":
		return "`kubeadm upgrade` is running on this node, or has just run"
	}
	return ""
}

func (p *pod) doChores(ctx context.Context) {
	p.askEtcd(ctx)
	p.readExpiry()
	if err := p.keepProgram(); err != nil {
		p.say("could not copy the operator's binary to %s: %v", plan.RescueProgram, err)
	}
	if p.whyAway() == "" {
		p.record.Warning = p.keepBootstrapFile()
	}
}

func (p *pod) say(text string, args ...any) {
	if line := fmt.Sprintf(text, args...); line != p.said {
		p.said = line
		p.node.Say("%s", line)
	}
}
