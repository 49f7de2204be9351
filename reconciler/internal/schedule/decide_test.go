package schedule

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// Indexes of a node's components.
const (
	e = iota
	api
	manager
	sched
)

// scene is the state of a cluster, together with the work that is proposed in it.
type scene struct {
	State
	work []work.Work
}

func (s *scene) add(all ...work.Work) { s.work = append(s.work, all...) }

func (s *scene) writing(step work.Step, onWorker bool) {
	s.Attempts = append(s.Attempts, work.Attempt{Step: step, Purpose: work.Change, OnWorker: onWorker})
}

func (s *scene) change(node, component int) *work.Work {
	step := work.Step{Node: s.Nodes[node].Name, Component: s.at(node, component).Name}
	return &s.work[slices.IndexFunc(s.work, func(w work.Work) bool { return w.Step == step })]
}

// decide passes the work to Decide in the order in which the loop proposes it: by node, and on a node by component.
func (s *scene) decide() Decision {
	slices.SortStableFunc(s.work, func(a, b work.Work) int {
		return cmp.Or(strings.Compare(a.Node, b.Node),
			slices.Index(v1alpha1.Components(), a.Component)-slices.Index(v1alpha1.Components(), b.Component))
	})
	for i, w := range s.work {
		if w.Node != "" && !w.On.Worker {
			s.work[i].On = s.node(w.Node).Node
		}
	}
	return Decide(s.State, s.work)
}

func kubelet(worker string) work.Work {
	return work.Work{
		Step: work.Step{Node: worker, Command: "the kubelet"}, Purpose: work.Change, Revision: "kubelet", On: work.Node{Worker: true},
	}
}

func command(node string) work.Work {
	return work.Work{Step: work.Step{Node: node, Command: "a command"}, Purpose: work.Command, Disrupts: v1alpha1.Components()}
}

func turn(name string) work.Work {
	return work.Work{Step: work.Step{Command: "Operation " + name}, Purpose: work.Turn}
}

func healthy(names ...string) *scene {
	s := &scene{}
	for _, name := range names {
		node := Node{Name: name, Known: true, Recent: true}
		for _, component := range v1alpha1.Components() {
			node.Components = append(node.Components, Component{Name: component, Health: Healthy, Revision: string(component)})
		}
		s.Nodes = append(s.Nodes, node)
	}
	return s
}

func (s *scene) at(node, component int) *Component { return &s.Nodes[node].Components[component] }

func (s *scene) pending(component int, nodes ...int) {
	for _, node := range nodes {
		c := s.at(node, component)
		s.add(work.Work{
			Step: work.Step{Node: s.Nodes[node].Name, Component: c.Name}, Purpose: work.Change, Change: "change", Revision: c.Revision,
		})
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
		given func(*scene)
		// start is the step that should start, if any. waits is text that should be in the reason or message of a step that
		// waits.
		start, waits string
	}{
		"work is ordered by node, then by component": {
			given: func(s *scene) { s.pending(sched, 0); s.pending(e, 1) },
			start: "kube-scheduler on a",
		},
		"etcd first on a node": {
			given: func(s *scene) { s.pending(api, 0); s.pending(e, 0) },
			start: "etcd on a",
		},
		"any rehearsal goes before every write": {
			given: func(s *scene) { s.pending(e, 0); s.pending(sched, 2); s.change(2, sched).Unrehearsed = true },
			waits: "the rehearsal of kube-scheduler on c has to finish first",
		},
		"a write does not wait for the rehearsal of a paused node": {
			given: func(s *scene) {
				s.pending(sched, 0, 2)
				s.change(2, sched).Unrehearsed = true
				s.Nodes[2].Paused = true
			},
			start: "kube-scheduler on a",
		},
		"a repair waits only for its own rehearsal": {
			given: func(s *scene) {
				s.pending(sched, 0, 2)
				s.change(0, sched).Unrehearsed = true
				s.at(2, sched).Health = Broken
			},
			start: "kube-scheduler on c",
		},
		"a rollback does not block the repair that it waits for": {
			given: func(s *scene) {
				s.pending(api, 0, 1)
				s.change(0, api).Purpose = work.Rollback
				s.at(1, api).Health = Unhealthy
			},
			start: "kube-apiserver on b",
		},
		"a rollback waits while its node is on hold": {
			given: func(s *scene) {
				s.pending(manager, 0)
				s.change(0, manager).Purpose = work.Rollback
				s.Nodes[0].Held = true
			},
			waits: "Held",
		},
		"even a repair waits while the writer slot is taken": {
			given: func(s *scene) {
				s.pending(sched, 0)
				s.at(0, sched).Health = Broken
				s.writing(work.Step{Node: "c", Component: etcd}, false)
			},
			waits: "Queued: the change to kube-scheduler on a () has not started yet: changing etcd on c goes first",
		},
		"a broken component goes first and skips the preconditions": {
			given: func(s *scene) {
				s.pending(api, 0, 2)
				s.at(2, api).Health = Broken
				s.at(1, api).Health = Unhealthy
			},
			start: "kube-apiserver on c",
		},
		"an unhealthy component that still serves does not skip the preconditions": {
			given: func(s *scene) {
				s.pending(api, 0)
				s.at(0, api).Health = Unhealthy
				s.at(1, api).Health = Broken
			},
			waits: "kube-apiserver on b is unhealthy",
		},
		"an unhealthy component goes before the healthy ones on other nodes": {
			given: func(s *scene) { s.pending(api, 0, 1); s.at(1, api).Health = Unhealthy },
			start: "kube-apiserver on b",
		},
		"an unhealthy component does not wait for other unhealthy ones": {
			given: func(s *scene) {
				s.pending(api, 0, 1)
				s.at(0, api).Health = Unhealthy
				s.at(1, api).Health = Unhealthy
			},
			start: "kube-apiserver on a",
		},
		"the component itself is starting": {
			given: func(s *scene) { s.pending(sched, 0, 1); s.at(0, sched).Health = Unknown },
			waits: "yet: kube-scheduler on a is not known to be healthy",
		},
		"the same component is starting on another node": {
			given: func(s *scene) { s.pending(sched, 1); s.at(0, sched).Health = Unknown },
			waits: "kube-scheduler on a is not known",
		},
		"a different component on another node does not matter": {
			given: func(s *scene) { s.pending(sched, 0); s.at(1, manager).Health = Broken },
			start: "kube-scheduler on a",
		},
		"the API server on the same node is not up": {
			given: func(s *scene) { s.pending(manager, 0); s.at(0, api).Health = Unknown },
			waits: "kube-apiserver on a",
		},
		"etcd waits for the API servers on other nodes": {
			given: func(s *scene) { s.pending(e, 0); s.at(2, api).Health = Unhealthy },
			waits: "kube-apiserver on c",
		},
		"a node is down": {
			given: func(s *scene) { s.pending(sched, 0); s.Nodes[2].Down = true },
			waits: "node c is not Ready",
		},
		"a node is not inspected": {
			given: func(s *scene) { s.pending(sched, 0); s.Nodes[2] = Node{Name: "c"} },
			waits: "has to inspect node c first",
		},
		"the candidate is not validated": {
			given: func(s *scene) { s.pending(sched, 0); s.change(0, sched).Unvalidated = true },
			waits: "dry run",
		},
		"the inspection is old": {
			given: func(s *scene) { s.pending(sched, 0, 1); s.Nodes[0].Recent = false },
			waits: "Inspecting",
		},
		"an API server waits for the load balancer": {
			given: func(s *scene) { s.pending(api, 1); s.Nodes[0].Unbalanced = true },
			waits: "load balancer",
		},
		"a scheduler does not wait for the load balancer": {
			given: func(s *scene) { s.pending(sched, 1); s.Nodes[0].Unbalanced = true },
			start: "kube-scheduler on b",
		},
		"etcd has an alarm": {
			given: func(s *scene) { s.pending(sched, 0); s.Nodes[0].Etcd = &plan.EtcdHealth{Alarms: []string{"NOSPACE"}} },
			waits: "NOSPACE",
		},
		"one of three members is down": {
			given: func(s *scene) { s.pending(e, 0); s.Nodes[0].Etcd = members(true, true, false) },
			waits: "quorum while member-c",
		},
		"one of four members is down": {
			given: func(s *scene) { s.pending(e, 0); s.Nodes[0].Etcd = members(true, true, true, false) },
			waits: "quorum",
		},
		"one of five members is down": {
			given: func(s *scene) { s.pending(e, 0); s.Nodes[0].Etcd = members(true, true, true, true, false) },
			start: "etcd on a",
		},
		"with two members the quorum cannot be kept, so etcd does not wait": {
			given: func(s *scene) { s.Nodes = s.Nodes[:2]; s.pending(e, 0); s.Nodes[0].Etcd = members(true, true) },
			start: "etcd on a",
		},
		"an excluded node still counts towards the quorum": {
			given: func(s *scene) {
				s.pending(e, 0)
				s.Rollout.ExcludeNodes = []string{"c"}
				s.Nodes[2] = Node{Name: "c", Node: work.Node{Down: true}}
			},
			waits: "quorum while c",
		},
		"an API server waits for a recent inspection of another node": {
			given: func(s *scene) {
				s.pending(api, 0)
				s.Nodes[1].Recent = false
				s.Nodes[2].Recent = false
			},
			waits: "first inspects b or c,",
		},
		"a command that restarts components waits for witnesses": {
			given: func(s *scene) {
				s.add(command("a"))
				s.Nodes[1].Recent = false
				s.Nodes[2].Recent = false
			},
			waits: "first inspects b and c,",
		},
		"one witness is enough for an API server": {
			given: func(s *scene) { s.pending(api, 0); s.Nodes[1].Recent = false },
			start: "kube-apiserver on a",
		},
		"a late inspection does not make a node a witness": {
			given: func(s *scene) {
				s.pending(api, 0)
				s.Nodes[1].Late = true
				s.Nodes[2].Late = true
			},
			waits: "first inspects b or c,",
		},
		"a late inspection is not trusted about etcd's members": {
			given: func(s *scene) {
				s.pending(e, 0)
				s.Nodes[0].Etcd = members(true, true, true)
				s.Nodes[0].Late = true
			},
			waits: "first inspects a,",
		},
		"one witness is enough if etcd reported its members": {
			given: func(s *scene) {
				s.pending(e, 0)
				s.Nodes[0].Etcd = members(true, true, true)
				s.Nodes[2].Recent = false
			},
			start: "etcd on a",
		},
		"every node must be a witness if etcd did not report its members": {
			given: func(s *scene) { s.pending(e, 0); s.Nodes[2].Recent = false },
			waits: "first inspects c,",
		},
		"the message says why an inspection is stuck": {
			given: func(s *scene) {
				s.pending(api, 0)
				s.Nodes[1].Recent = false
				s.Nodes[2].Recent = false
				s.Nodes[2].Stuck = "no image"
			},
			waits: "no image",
		},
		"a repair goes before a rollback that has no witness": {
			given: func(s *scene) {
				s.pending(api, 0)
				s.pending(sched, 0)
				s.change(0, api).Purpose = work.Rollback
				s.at(0, sched).Health = Broken
				s.Nodes[1].Recent = false
				s.Nodes[2].Recent = false
			},
			start: "kube-scheduler on a",
		},
		"a repair needs no witness": {
			given: func(s *scene) {
				s.pending(api, 0)
				s.at(0, api).Health = Broken
				s.Nodes[1].Recent = false
				s.Nodes[2].Recent = false
			},
			start: "kube-apiserver on a",
		},
		"a failure stops other components": {
			given: func(s *scene) { s.pending(sched, 0); s.at(2, api).Failed = true },
			waits: "Stopped: the change to kube-scheduler on a () has not started yet: the rollout has stopped at kube-apiserver on c",
		},
		"a failure does not stop a repair": {
			given: func(s *scene) {
				s.pending(sched, 0)
				s.at(0, sched).Health = Broken
				s.at(2, api).Failed = true
			},
			start: "kube-scheduler on a",
		},
		"a failure stops a repair with the revision that failed": {
			given: func(s *scene) {
				s.pending(api, 0, 2)
				s.at(0, api).Health = Broken
				s.at(2, api).Failed = true
			},
			waits: "Stopped",
		},
		"a pause stops a repair too": {
			given: func(s *scene) {
				s.pending(api, 0)
				s.at(0, api).Health = Broken
				s.Rollout.Paused = true
			},
			waits: "Paused",
		},

		"a worker's Job does not hold up the control plane": {
			given: func(s *scene) { s.pending(sched, 0); s.writing(kubelet("w1").Step, true) },
			start: "kube-scheduler on a",
		},
		"a worker's Job does not hold up a command on the control plane": {
			given: func(s *scene) { s.add(command("a")); s.writing(kubelet("w1").Step, true) },
			start: "a command on a",
		},
		"a worker's Job holds up another worker": {
			given: func(s *scene) { s.add(kubelet("w2")); s.writing(kubelet("w1").Step, true) },
			waits: "the kubelet on w1 goes first",
		},
		"an excluded worker's Job does not hold up another worker": {
			given: func(s *scene) {
				s.add(kubelet("w2"))
				s.writing(kubelet("w1").Step, true)
				s.Rollout.ExcludeNodes = []string{"w1"}
			},
			start: "the kubelet on w2",
		},
		"one kubelet at a time": {
			given: func(s *scene) { s.add(kubelet("w1"), kubelet("w2")) },
			start: "the kubelet on w1", waits: "w1 goes first",
		},
		"a static pod that waits for a precondition holds up kubelets and Operations": {
			given: func(s *scene) { s.add(kubelet("w1"), turn("x")); s.pending(sched, 0); s.Nodes[1].Down = true },
			waits: "the change to kube-scheduler on a goes first",
		},
		"a static pod that waits for a person does not hold up kubelets": {
			given: func(s *scene) { s.add(kubelet("w1")); s.pending(sched, 0); s.Nodes[0].Paused = true },
			start: "the kubelet on w1",
		},
		"one Operation gets the turn": {
			given: func(s *scene) { s.add(turn("x"), turn("y")) },
			start: "Operation x", waits: "Operation x is running",
		},
		"one command gets the writer slot": {
			given: func(s *scene) { s.add(command("a"), command("b")) },
			start: "a command on a", waits: "on a goes first",
		},
		"a command ignores the rollout's pause": {
			given: func(s *scene) { s.add(command("a")); s.Rollout.Paused = true },
			start: "a command on a",
		},
		"a command waits for the preconditions": {
			given: func(s *scene) { s.add(command("a")); s.Nodes[1].Down = true },
			waits: "etcd cannot be restarted safely yet",
		},
		"a rollback ignores a pause and approvals": {
			given: func(s *scene) {
				s.pending(manager, 0)
				s.change(0, manager).Purpose = work.Rollback
				s.Rollout = v1alpha1.Rollout{Paused: true, Mode: v1alpha1.ModeControlled}
			},
			start: "kube-controller-manager on a",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := healthy("a", "b", "c")
			c.given(s)
			start, waits := "", ""
			for i, v := range s.decide().Verdicts {
				if v.Wait == nil {
					start += s.work[i].String()
				} else {
					waits += v.Wait.Reason + ": " + s.work[i].Waiting(*v.Wait).Message + "\n"
				}
			}
			if start != c.start || !strings.Contains(waits, c.waits) {
				t.Errorf("want %q to start and a wait that contains %q, but %q started and the waits are:\n%s", c.start, c.waits, start, waits)
			}
		})
	}
}

func TestNoWriterSlotIsGivenTwiceAndNoChangeIgnoresAPauseOrAHold(t *testing.T) {
	starts := 0
	for seed := range uint64(3000) {
		s := randomScene(rand.New(rand.NewPCG(seed, 0)))
		writers := map[bool]int{}
		for _, a := range s.Attempts {
			writers[a.OnWorker]++
		}
		for i, v := range s.decide().Verdicts {
			w := s.work[i]
			if v.Wait != nil {
				continue
			}
			starts++
			writers[w.On.Worker]++
			if writers[w.On.Worker] > 1 || w.On.Down || w.On.Held || w.Purpose == work.Change && (w.On.Paused || s.Rollout.Paused) {
				t.Fatalf("seed %d: %+v starts in %+v", seed, w, s.State)
			}
		}
	}
	if starts < 1000 {
		t.Errorf("work started only %d times, which is too few to test the rules", starts)
	}
}

func randomScene(random *rand.Rand) *scene {
	s := healthy("a", "b", "c")
	rarely := func() bool { return random.IntN(6) == 0 }
	s.Rollout.Paused = rarely()
	if rarely() {
		s.writing(command("c").Step, false)
	}
	if rarely() {
		s.writing(kubelet("w").Step, true)
	}
	for i, node := range s.Nodes {
		s.Nodes[i].Node = work.Node{Down: rarely(), Paused: rarely(), Held: rarely()}
		for component := range node.Components {
			if rarely() {
				s.at(i, component).Health = Health(random.IntN(4))
			}
			if rarely() {
				s.pending(component, i)
				s.change(i, component).Purpose = []work.Purpose{work.Change, work.Rollback}[random.IntN(2)]
			}
		}
		if rarely() {
			s.add(command(node.Name), kubelet("w"+node.Name))
		}
	}
	return s
}

func TestACommandKeepsALastingReasonWhileItsInspectionAges(t *testing.T) {
	command := work.Work{Step: work.Step{Node: "cp-1", Command: "snapshotEtcd"}, Purpose: work.Command}
	for held, want := range map[bool]string{true: nodeHeld, false: inspectedFirst} {
		s := State{Nodes: []Node{{Name: "cp-1", Node: work.Node{Held: held}, Known: true}}}
		d := Decide(s, []work.Work{command})
		if wait := d.Verdicts[0].Wait; wait == nil || wait.Message != want || len(d.Watched) != 1 {
			t.Errorf("held=%t: the command waits for %v and watches %v, want %q and only its own node", held, wait, d.Watched, want)
		}
	}
}
