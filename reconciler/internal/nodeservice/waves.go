package nodeservice

import (
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/wave"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// inWave reports whether the service's changes go in waves.
func (s *service) inWave() bool { return s.worker && s.limit > 0 }

func (s *service) waveChange() wave.Change {
	return wave.Change{Node: s.object.Name, Pools: s.pools.Names, What: s.specField + " " + s.status.DesiredRevision}
}

// Wave returns the workers that are being changed, and what the earlier changes have shown. It returns nil unless
// spec.rollout.maxUnavailableWorkers is set. upgrading names the workers that an upgrade has taken out of service.
func (all *Services) Wave(upgrading []string) *wave.Wave {
	if all.limit == 0 {
		return nil
	}
	w := wave.New(all.limit, wave.Largest)
	for _, node := range all.known {
		if !nodeconfiguration.RunsWorkloads(node) && all.Node(node.Name) == nil && !all.Excludes(node.Name) {
			w.Unavailable(node.Name, wave.NotReady)
		}
	}
	for _, name := range upgrading {
		w.Unavailable(name, wave.Upgrading)
	}
	changed := slices.DeleteFunc(slices.Clone(all.services), func(s *service) bool {
		return !s.worker || s.status.LastAttempt == nil || all.Excludes(s.object.Name)
	})
	for _, s := range changed {
		if s.hasSucceeded() && s.doubt() == "" {
			w.Succeeded(s.waveChange())
		}
	}
	for _, s := range changed {
		last := s.status.LastAttempt
		switch {
		case work.PurposeOf(last) != work.Change:
		case s.writing():
			change := s.waveChange()
			change.What = s.specField + " " + last.Revision // The specs may have been edited since the writer began.
			w.Running(change, last.StartTime.Time)
		case s.awaitsCheckAfterWrite():
			w.Close()
		case s.mayTryAgain():
			w.GoesFirst(s.waveChange())
		case s.doubt() != "":
			w.InDoubt(s.waveChange(), s.doubt())
		}
		if last.CompletionTime != nil {
			w.Ended(last.CompletionTime.Time)
		}
	}
	return w
}

// hasKeptChange reports whether the operator has written the desired revision on this node, and it has passed the writer's checks.
func (s *service) hasKeptChange() bool {
	last := s.status.LastAttempt
	return last != nil && last.Outcome == v1alpha1.OutcomeApplied && last.Revision == s.status.DesiredRevision
}

func (s *service) hasSucceeded() bool {
	return s.hasKeptChange() && s.status.AppliedRevision == s.status.DesiredRevision
}

// doubt says what is wrong with a node that has kept its change, or returns "".
func (s *service) doubt() string {
	switch {
	case !s.hasKeptChange():
	case !nodeconfiguration.RunsWorkloads(s.object):
		return wave.NotReady
	case s.wasRefused():
		return "cannot be checked"
	}
	return ""
}

// awaitsCheckAfterWrite is true from the end of a write until a Job has read the files again. That also shows that the node still
// starts Pods.
func (s *service) awaitsCheckAfterWrite() bool {
	return s.checkJob != "" && !s.checked && s.available() &&
		(s.status.LastCheck == nil || !s.status.LastCheck.Time.After(s.status.LastAttempt.StartTime.Time))
}

// mayTryAgain reports whether the desired revision has already failed on this worker, and nothing prevents a second attempt there.
func (s *service) mayTryAgain() bool {
	last, w := s.status.LastAttempt, s.work(work.Change)
	s.kind.describe(&w)
	return work.Failed(last.Outcome) && last.Revision == s.status.DesiredRevision && (s.pending() || s.awaitsCheck()) &&
		w.On == work.Node{Worker: true} && w.Obstacle == nil
}

// CountPools updates status.pools.
func (all *Services) CountPools() {
	all.PoolStatuses = nil
	position := map[string]int{}
	for i, p := range all.Config.Spec.Pools {
		position[p.Name] = i
		all.PoolStatuses = append(all.PoolStatuses, v1alpha1.PoolStatus{Name: p.Name})
	}
	some := func(n *node, is func(*service) bool) bool { return slices.ContainsFunc(n.own, is) }
	for _, n := range all.nodes {
		for _, name := range n.pools.Names {
			counts := &all.PoolStatuses[position[name]]
			counts.Nodes++
			switch {
			case some(n, (*service).writing):
				counts.Changing++
			case some(n, (*service).needsUser):
				counts.Failed++
			case !some(n, (*service).mayDiffer):
				counts.InSync++
			}
		}
	}
}

func (s *service) needsUser() bool {
	return s.invalid != nil || s.failed() || s.checked && s.wasRefused()
}

func (s *service) mayDiffer() bool {
	return s.status.AppliedRevision != s.status.DesiredRevision || len(s.status.Drift) > 0
}
