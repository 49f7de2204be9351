package sim

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/rehearsal"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// etcdClient is a container's client for etcd.
type etcdClient struct{ c *container }

// dial returns the node whose etcd listens at the member's client URL.
func (e etcdClient) dial(member *corev1.Container) (*node, error) {
	e.c.process.Check()
	urls := staticpod.FlagValue(member, "listen-client-urls")
	for _, n := range e.c.n.w.controlPlane() {
		if strings.Contains(urls, clientURL(n.address)) && e.c.n.reaches(n) && n.memberOf != nil {
			return n, nil
		}
	}
	return nil, context.DeadlineExceeded
}

// serving returns the member's cluster if the member has a leader.
func (e etcdClient) serving(member *corev1.Container) (*etcdCluster, error) {
	if staticpod.FlagValue(member, "listen-client-urls") == rehearsal.EtcdURL(rehearsal.Dir) && e.c.throwaway != nil {
		return e.c.throwaway, nil
	}
	n, err := e.dial(member)
	if err != nil || !n.etcdServes || n.isDefragmenting() {
		return nil, context.DeadlineExceeded
	}
	return n.memberOf, nil
}

func (e etcdClient) Health(_ context.Context, member *corev1.Container) (*plan.EtcdHealth, error) {
	cluster, err := e.serving(member)
	if err != nil {
		return nil, err
	}
	health := &plan.EtcdHealth{}
	for _, m := range cluster.members {
		if m.Learner {
			continue
		}
		n := e.c.n.w.node(m.Name)
		found := plan.EtcdMember{Name: m.Name, Local: n == e.c.n, Healthy: n != nil && n.etcdServes && e.c.n.reaches(n)}
		found.Healthy = found.Healthy && !n.isDefragmenting()
		if found.Healthy {
			found.URL = clientURL(n.address)
		}
		health.Members = append(health.Members, found)
	}
	slices.SortFunc(health.Members, func(a, b plan.EtcdMember) int { return strings.Compare(a.Name, b.Name) })
	if cluster.full {
		health.Alarms = []string{plan.AlarmNoSpace}
	}
	return health, nil
}

func (e etcdClient) Size(_ context.Context, member *corev1.Container) (int64, error) {
	_, err := e.serving(member)
	return 8 << 20, err
}

func (e etcdClient) Revision(_ context.Context, member *corev1.Container) (int64, error) {
	cluster, err := e.serving(member)
	if err != nil {
		return 0, err
	}
	return e.c.n.w.objectsOf(cluster).Revision(), nil
}

func (e etcdClient) Snapshot(_ context.Context, member *corev1.Container, to io.Writer) error {
	cluster, err := e.serving(member)
	if err != nil {
		return err
	}
	w := e.c.n.w
	taken := snapshot{api: w.objectsOf(cluster).Copy(), storedUnder: slices.Clone(w.judge.storedUnder)}
	data := database{Snapshot: len(w.etcd.snapshots), Revision: taken.api.Revision()}.encode()
	w.etcd.snapshots = append(w.etcd.snapshots, taken)
	e.c.process.Sleep(w.between(tick, 3*time.Second))
	if _, err := e.serving(member); err != nil {
		return err
	}
	hash := sha256.Sum256(data)
	_, err = to.Write(append(data, hash[:]...))
	return err
}

func (e etcdClient) Members(_ context.Context, member *corev1.Container) ([]machine.Member, error) {
	n, err := e.dial(member)
	if err != nil {
		return nil, err
	}
	return slices.Clone(n.memberOf.members), nil
}

// change makes a change of the membership. Time passes before the change and before its answer, so the answer may be lost.
func (e etcdClient) change(member *corev1.Container, apply func(*etcdCluster) error) error {
	w := e.c.n.w
	e.c.process.Sleep(w.between(time.Millisecond, 100*time.Millisecond))
	cluster, err := e.serving(member)
	if err != nil {
		return err
	}
	if err := apply(cluster); err != nil {
		return err
	}
	w.refreshHealth()
	e.c.process.Sleep(w.between(time.Millisecond, 100*time.Millisecond))
	_, err = e.dial(member)
	return err
}

func (e etcdClient) AddLearner(_ context.Context, member *corev1.Container, peerURL string) error {
	return e.change(member, func(cluster *etcdCluster) error {
		for _, m := range cluster.members {
			switch {
			case m.URL == peerURL:
				return errors.New("etcdserver: Peer URLs already exists")
			case m.Learner:
				return errors.New("etcdserver: too many learner members in cluster")
			}
		}
		cluster.add(plan.Peer{URL: peerURL}, true)
		return nil
	})
}

func (e etcdClient) Promote(_ context.Context, member *corev1.Container, id uint64) error {
	return e.change(member, func(cluster *etcdCluster) error {
		at := slices.IndexFunc(cluster.members, func(m machine.Member) bool { return m.ID == id && m.Learner })
		if at < 0 {
			return errors.New("etcdserver: can only promote a learner member")
		}
		if n := e.c.n.w.node(cluster.members[at].Name); n == nil || n.memberOf != cluster || n.cutOff > 0 {
			return errors.New("etcdserver: can only promote a learner member which is in sync with leader")
		}
		cluster.members[at].Learner = false
		return nil
	})
}

func (e etcdClient) DeleteKeys(_ context.Context, member *corev1.Container, prefix string, which func(rest string) bool) error {
	cluster, err := e.serving(member)
	if err != nil {
		return err
	}
	e.c.n.w.objectsOf(cluster).Erase(func(object client.Object) bool {
		resource := strings.ToLower(reflect.TypeOf(object).Elem().Name()) + "s"
		rest, found := strings.CutPrefix("/registry/"+resource+"/"+object.GetNamespace()+"/"+object.GetName(), prefix)
		return found && (which == nil || which(rest))
	})
	return nil
}

// StepDown has no leadership to move, because the modelled members are all alike.
func (e etcdClient) StepDown(_ context.Context, member *corev1.Container) error {
	_, err := e.serving(member)
	return err
}

// Disarm clears NOSPACE, which is the only alarm that the modelled etcd raises.
func (e etcdClient) Disarm(_ context.Context, member *corev1.Container, _ []string) error {
	cluster, err := e.serving(member)
	if err == nil {
		cluster.full = false
	}
	return err
}
