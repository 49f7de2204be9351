package rescue

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/staticpods"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// forget drops all that the pod has seen of the components.
func (p *pod) forget() {
	p.watches = map[v1alpha1.Component]*watch{etcd: {}, apiServer: {}}
	p.files = map[v1alpha1.Component]fileList{}
	p.lastChores = time.Time{}
	p.expiry = expiry{}
}

// forgetFailures makes the wait for spec.rescue.after start again.
func (p *pod) forgetFailures() {
	for _, w := range p.watches {
		w.forgetFailure()
	}
	p.fullSince = time.Time{}
	p.expiry = expiry{}
	// A writer may have delivered other files.
	clear(p.files)
}

// podOf returns the Pod in a component's manifest. If that is damaged, it returns the last verified Pod, or nil.
func (p *pod) podOf(component v1alpha1.Component) *corev1.Pod {
	if m := p.manifests[component]; m != nil && m.Pod != nil {
		return m.Pod
	}
	if last := p.lastVerified(component); last != nil {
		return last.Pod
	}
	return nil
}

// container returns nil if the node has no such component.
func (p *pod) container(component v1alpha1.Component) *corev1.Container {
	if p.podOf(component) == nil {
		return nil
	}
	c, _ := staticpod.Container(p.podOf(component), string(component))
	return c
}

func (p *pod) hasExternalEtcd() bool { return p.manifests[etcd] == nil && p.lastVerified(etcd) == nil }

// observe looks at one component. Call it for etcd first.
func (p *pod) observe(ctx context.Context, component v1alpha1.Component) {
	s := sighting{at: p.now, excused: p.isPast(p.expiry.controlPlane)}
	if m := p.manifests[component]; m != nil {
		m.Files = p.filesOf(component, m)
		s.state = digest.Of(m.Digest, digest.JSON(m.Files))
	} else {
		s.excused = true // Moving a manifest away is how an administrator stops a component.
	}
	if c := p.container(component); c != nil {
		s.run.instance, s.run.restarts, _ = p.node.Logs().Newest(p.podOf(component), c.Name, nil)
		if s.run.instance == "" {
			s.run = run{}
		}
		probe, err := instance.NewProbe(p.node.Network, p.podOf(component), component, p.manifests.NodeIP())
		s.healthy = err == nil && (probe == nil || probe.Check(ctx) == nil)
		s.lacksPeers = component == etcd && !s.healthy && probe != nil && probe.Listens(ctx)
	}
	if component == apiServer && !p.hasExternalEtcd() {
		// An API server also exits if it cannot write while it starts.
		s.excused = s.excused || !p.watches[etcd].last.healthy || p.etcdHealth != nil && len(p.etcdHealth.Alarms) > 0
	}
	p.watches[component].see(s)
}

// fileList has the paths of the files that belong to the manifest with that content.
type fileList struct {
	manifest string
	paths    []string
	// backup is the component's newest backup, if a writer has written and kept that manifest.
	backup *local.Manifest
}

// filesOf reads the files that the manifest's flags name, and those that the operator has delivered for it. It leaves out
// kubeadm's certificates and kubeconfigs, and every other file to which the operator could not deliver.
func (p *pod) filesOf(component v1alpha1.Component, m *local.Manifest) effective.Contents {
	list := p.files[component]
	if list.manifest != string(m.Data) {
		list = fileList{manifest: string(m.Data), paths: kubeadm.HostFilesRead(map[v1alpha1.Component]*corev1.Pod{component: m.Pod})}
		backup, written := staticpods.NewestBackup(p.node, component)
		if written {
			list.backup = backup
		}
		for _, earlier := range []*local.Manifest{backup, p.lastVerified(component)} {
			if earlier != nil && (earlier.Digest == m.Digest || m.Pod == nil) {
				list.paths = slices.AppendSeq(list.paths, maps.Keys(earlier.Files))
			}
		}
		certificatesDir := kubeadm.CertificatesDir(p.manifests.Pods())
		list.paths = slices.DeleteFunc(list.paths, func(name string) bool {
			return kubeadm.Owns(name, certificatesDir) || effective.ValidateFilePath(name) != nil
		})
		p.files[component] = list
	}
	files := effective.Contents{}
	for _, name := range list.paths {
		if data, err := p.node.ReadDelivered(name); err == nil {
			files[name] = effective.Content{Data: data}
		}
	}
	return files
}

// askEtcd reads the alarms, which no probe shows, and notes where the other members are.
func (p *pod) askEtcd(ctx context.Context) {
	p.etcdHealth = nil
	if member := p.container(etcd); member != nil && p.watches[etcd].last.healthy {
		p.etcdHealth, _ = p.node.Etcd.Health(ctx, member) // The probe shows it if etcd is down.
	}
	if p.etcdHealth == nil {
		return
	}
	if !slices.Contains(p.etcdHealth.Alarms, plan.AlarmNoSpace) {
		p.fullSince = time.Time{}
		p.spacePause = 0
	} else if p.fullSince.IsZero() || p.fullSince.After(p.now) {
		p.fullSince = p.now
	}
	p.record.Peers = peersOf(p.etcdHealth.Members, p.record.Peers)
}

// peersOf returns the hosts of the other members. A member that is down does not tell its address, so the known hosts are kept
// until all members answer.
func peersOf(members []plan.EtcdMember, known []string) (peers []string) {
	for _, member := range members {
		if !member.Healthy {
			peers = append(peers, known...)
		} else if address, err := url.Parse(member.URL); err == nil && !member.Local {
			peers = append(peers, address.Hostname())
		}
	}
	slices.Sort(peers)
	return slices.Compact(peers)
}

// isSteady reports whether the node has been well for long enough that a new fault counts as a new cause.
func (p *pod) isSteady() bool {
	return p.watches[apiServer].healthyFor(steadyAfter) && (p.hasExternalEtcd() || p.watches[etcd].healthyFor(steadyAfter)) &&
		p.fullSince.IsZero() && !p.hasExpired()
}
