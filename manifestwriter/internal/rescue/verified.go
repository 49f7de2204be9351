package rescue

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/guard"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/etcdrestore"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const (
	// verifyAfter is how long a manifest that no writer has checked has to be healthy before it counts as verified.
	verifyAfter = 30 * time.Second
	// recentChange is how long after a change the pod may still go back to the manifest from before it.
	recentChange = time.Hour
	// mostVerified limits the record if a manifest changes many times within recentChange.
	mostVerified = 5
)

// lastVerified returns the newest manifest that is known to have worked, or nil.
func (p *pod) lastVerified(component v1alpha1.Component) *local.Manifest {
	if all := p.record.Verified[component]; len(all) > 0 {
		return all[len(all)-1].manifest(component)
	}
	return nil
}

// matches reports whether the manifest in place is the earlier one, and has all of that one's files.
func matches(inPlace, earlier *local.Manifest) bool {
	if inPlace == nil || earlier == nil || inPlace.Digest != earlier.Digest {
		return false
	}
	for name, content := range earlier.Files {
		if found, exists := inPlace.Files[name]; !exists || !bytes.Equal(found.Data, content.Data) {
			return false
		}
	}
	return true
}

// isVerified reports whether a component's manifest and files are the last ones that are known to have worked.
func (p *pod) isVerified(component v1alpha1.Component) bool {
	return matches(p.manifests[component], p.lastVerified(component))
}

// verify brings the list of a component's verified manifests up to date.
func (p *pod) verify(component v1alpha1.Component) {
	m, w, all := p.manifests[component], p.watches[component], p.record.Verified[component]
	if open := p.unfinished.StaticPod; m == nil || m.Problem != nil || open != nil && open.Component == component {
		return
	}
	if component == etcd && guard.ForcesNewCluster(p.container(etcd)) {
		return // That flag is meant for one start, and must never come back.
	}
	serves := p.hasLoaded(component) && w.last.healthy
	byWriter := matches(m, p.files[component].backup)
	switch at := slices.IndexFunc(all, func(v verified) bool { return matches(m, v.manifest(component)) }); {
	case at >= 0:
		// If the component has returned to an earlier manifest, the later ones may be the reason. Never restore those.
		all = all[:at+1]
		if (serves || byWriter) && len(m.Files) > len(all[at].Files) {
			all[at] = verified{Time: all[at].Time, Data: m.Data, Files: maps.Clone(m.Files)}
		}
	case serves && (len(all) == 0 || w.healthyFor(verifyAfter)), byWriter && len(all) > 0:
		all = append(all, verified{Time: p.now.UTC(), Data: m.Data, Files: maps.Clone(m.Files)})
		p.node.Say("recorded the manifest of %s as a good one", component)
	default:
		if serves {
			p.record.Served[component] = true
		}
		return
	}
	delete(p.record.Served, component)
	for len(all) > mostVerified || len(all) > 1 && w.last.healthy && !p.isRecent(all[1]) {
		all = all[1:]
	}
	p.record.Verified[component] = all
}

// hasLoaded reports whether a component has started since its manifest or its files changed. The record remembers that it has not,
// because a new watch cannot know.
func (p *pod) hasLoaded(component v1alpha1.Component) bool {
	w := p.watches[component]
	now := digest.Of(w.last.state, w.last.run.instance, strconv.Itoa(w.last.run.restarts))
	if !w.loaded() {
		p.record.NotLoaded[component] = now
	}
	return p.record.NotLoaded[component] != now
}

func (p *pod) isRecent(v verified) bool { return p.now.Sub(v.Time).Abs() < recentChange }

// noteRestores forgets the verified manifests after a restore of etcd. They may be of another version than the restored data needs,
// or lack its encryption keys.
func (p *pod) noteRestores() {
	restores, _ := etcdrestore.Restores(p.node) // While that journal cannot be read, a restore counts as in progress.
	restores = slices.DeleteFunc(slices.Clone(restores), func(r plan.Restore) bool { return r.Outcome == plan.NotRestored })
	if len(restores) == 0 || restores[len(restores)-1].ID == p.record.Restore {
		return
	}
	p.record.Restore = restores[len(restores)-1].ID
	clear(p.record.Verified)
	clear(p.record.Served)
	p.forget()
}
