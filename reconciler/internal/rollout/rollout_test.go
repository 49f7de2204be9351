package rollout

import (
	"strings"
	"testing"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// Indexes of a node's components.
const (
	e = iota
	api
	manager
	sched
)

func healthy(names ...string) State {
	var s State
	for _, name := range names {
		node := Node{Name: name, Ready: true, Known: true, Recent: true}
		for _, component := range v1alpha1.Components() {
			node.Components = append(node.Components, Component{Name: component, Health: Healthy, Revision: string(component)})
		}
		s.Nodes = append(s.Nodes, node)
	}
	return s
}

func (s *State) at(node, component int) *Component { return &s.Nodes[node].Components[component] }

func (s *State) pending(component int, nodes ...int) {
	for _, node := range nodes {
		s.at(node, component).Change = "change"
	}
}

func members(healthy ...bool) *plan.EtcdHealth {
	health := &plan.EtcdHealth{}
	for i, ok := range healthy {
		health.Members = append(health.Members, plan.EtcdMember{Name: "member-" + string(rune('a'+i)), Local: i == 0, Healthy: ok})
	}
	return health
}

func TestDecide(t *testing.T) {
	for name, c := range map[string]struct {
		given func(*State)
		// start is the step that goes. Where none does, waits is part of the reason and message of one.
		start, waits string
	}{
		"nodes by name, before components": {given: func(s *State) { s.pending(sched, 0); s.pending(e, 1) }, start: "kube-scheduler on a"},
		"etcd first on a node":             {given: func(s *State) { s.pending(api, 0); s.pending(e, 0) }, start: "etcd on a"},
		"any rehearsal goes before every write": {
			given: func(s *State) { s.pending(e, 0); s.pending(sched, 2); s.at(2, sched).Unrehearsed = true },
			waits: "kube-scheduler on c is rehearsed first",
		},
		"but not that of a paused node": {
			given: func(s *State) { s.pending(sched, 0, 2); s.at(2, sched).Unrehearsed, s.Nodes[2].Paused = true, true },
			start: "kube-scheduler on a",
		},
		"a repair waits for its own rehearsal alone": {
			given: func(s *State) {
				s.pending(sched, 0, 2)
				s.at(0, sched).Unrehearsed, s.at(2, sched).Health = true, Broken
			},
			start: "kube-scheduler on c",
		},
		"an undo lets the repair pass that it waits for": {
			given: func(s *State) { s.pending(api, 0, 1); s.at(0, api).Undo, s.at(1, api).Health = true, Unhealthy },
			start: "kube-apiserver on b",
		},
		"an undo keeps off a node that is held": {
			given: func(s *State) { s.pending(manager, 0); s.at(0, manager).Undo, s.Nodes[0].Held = true, true },
			waits: "Held",
		},
		"the slot is taken": {
			given: func(s *State) {
				s.pending(sched, 0)
				s.at(0, sched).Health = Broken
				s.Writing = &Step{Node: "c", Component: etcd}
			},
			waits: "Queued: kube-scheduler on a is to change (), but etcd on c goes first",
		},
		"broken goes first and around the gates": {
			given: func(s *State) { s.pending(api, 0, 2); s.at(2, api).Health, s.at(1, api).Health = Broken, Unhealthy },
			start: "kube-apiserver on c",
		},
		"unhealthy but serving does not": {
			given: func(s *State) { s.pending(api, 0); s.at(0, api).Health, s.at(1, api).Health = Unhealthy, Broken },
			waits: "kube-apiserver on b is unhealthy",
		},
		"but it goes before its healthy twins": {given: func(s *State) { s.pending(api, 0, 1); s.at(1, api).Health = Unhealthy }, start: "kube-apiserver on b"},
		"and beside those that are like it": {
			given: func(s *State) { s.pending(api, 0, 1); s.at(0, api).Health, s.at(1, api).Health = Unhealthy, Unhealthy },
			start: "kube-apiserver on a",
		},
		"it is starting itself":          {given: func(s *State) { s.pending(sched, 0, 1); s.at(0, sched).Health = Unknown }, waits: "it is not known to be healthy"},
		"a twin is starting":             {given: func(s *State) { s.pending(sched, 1); s.at(0, sched).Health = Unknown }, waits: "kube-scheduler on a is not known"},
		"another component is no twin":   {given: func(s *State) { s.pending(sched, 0); s.at(1, manager).Health = Broken }, start: "kube-scheduler on a"},
		"its own API server is not up":   {given: func(s *State) { s.pending(manager, 0); s.at(0, api).Health = Unknown }, waits: "kube-apiserver on a"},
		"etcd takes its API server out":  {given: func(s *State) { s.pending(e, 0); s.at(2, api).Health = Unhealthy }, waits: "kube-apiserver on c"},
		"a node is down":                 {given: func(s *State) { s.pending(sched, 0); s.Nodes[2].Ready = false }, waits: "node c is not Ready"},
		"a node is not inspected":        {given: func(s *State) { s.pending(sched, 0); s.Nodes[2] = Node{Name: "c", Ready: true} }, waits: "node c has yet"},
		"the candidate is not validated": {given: func(s *State) { s.pending(sched, 0); s.at(0, sched).Unvalidated = true }, waits: "dry run"},
		"the inspection is old":          {given: func(s *State) { s.pending(sched, 0, 1); s.Nodes[0].Recent = false }, waits: "Inspecting"},
		"the balancer is behind":         {given: func(s *State) { s.pending(api, 1); s.Nodes[0].Unbalanced = true }, waits: "load balancer"},
		"which no scheduler minds":       {given: func(s *State) { s.pending(sched, 1); s.Nodes[0].Unbalanced = true }, start: "kube-scheduler on b"},
		"an alarm": {
			given: func(s *State) { s.pending(sched, 0); s.Nodes[0].Etcd = &plan.EtcdHealth{Alarms: []string{"NOSPACE"}} },
			waits: "NOSPACE",
		},
		"one of three members is down": {given: func(s *State) { s.pending(e, 0); s.Nodes[0].Etcd = members(true, true, false) }, waits: "quorum while member-c"},
		"one of four":                  {given: func(s *State) { s.pending(e, 0); s.Nodes[0].Etcd = members(true, true, true, false) }, waits: "quorum"},
		"one of five":                  {given: func(s *State) { s.pending(e, 0); s.Nodes[0].Etcd = members(true, true, true, true, false) }, start: "etcd on a"},
		"two members have none to keep": {
			given: func(s *State) { s.Nodes = s.Nodes[:2]; s.pending(e, 0); s.Nodes[0].Etcd = members(true, true) },
			start: "etcd on a",
		},
		"an excluded node still votes": {
			given: func(s *State) { s.pending(e, 0); s.Rollout.ExcludeNodes, s.Nodes[2] = []string{"c"}, Node{Name: "c"} },
			waits: "quorum while c",
		},
		"a failure stops other components": {
			given: func(s *State) { s.pending(sched, 0); s.at(2, api).Failed = true },
			waits: "Stopped: kube-scheduler on a is to change (), but the rollout has stopped at kube-apiserver on c",
		},
		"but not a repair": {
			given: func(s *State) { s.pending(sched, 0); s.at(0, sched).Health, s.at(2, api).Failed = Broken, true },
			start: "kube-scheduler on a",
		},
		"unless it is with what failed": {
			given: func(s *State) { s.pending(api, 0, 2); s.at(0, api).Health, s.at(2, api).Failed = Broken, true },
			waits: "Stopped",
		},
		"a pause stops a repair too": {
			given: func(s *State) { s.pending(api, 0); s.at(0, api).Health, s.Rollout.Paused = Broken, true },
			waits: "Paused",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := healthy("a", "b", "c")
			c.given(&s)
			d := Decide(s)
			start, waits := "", ""
			if d.Start != nil {
				start = d.Start.String()
			}
			for _, wait := range d.Waits {
				waits += wait.Reason + ": " + wait.Message + "\n"
			}
			if start != c.start || !strings.Contains(waits, c.waits) {
				t.Errorf("want start %q and a wait with %q, have %q and:\n%s", c.start, c.waits, start, waits)
			}
		})
	}
}
