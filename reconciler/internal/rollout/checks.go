package rollout

// mayRehearse is false for a change that is out of the rollout for now. DryRun and approvals come after the rehearsal.
func (s State) mayRehearse(c candidate) bool {
	return c.node.Ready && !c.node.Paused && !c.node.Held && !s.excluded(c.node) && !s.Rollout.Paused && s.upgrading() == "" && !s.behindOperation(c)
}

// rehearsals run on all nodes at once, but not beside a write, which may take the API away from them.
func (s State) rehearsals() (steps []Step) {
	if s.Writing != nil {
		return nil
	}
	for _, c := range s.candidates() {
		if c.component.Unrehearsed && !c.component.Unvalidated && c.node.Known && s.mayRehearse(c) {
			steps = append(steps, c.step())
		}
	}
	return steps
}

// checkedFirst names a check, of any change on any node, that c has to wait for. A repair waits for none.
func (s State) checkedFirst(c candidate) string {
	if c.component.Health == Broken || c.component.Undo {
		return ""
	}
	for _, other := range s.candidates() {
		if other.component.Unrehearsed && s.mayRehearse(other) {
			return other.step().String() + " is rehearsed first"
		}
	}
	return s.onTrial()
}

func (s State) onTrial() string {
	for i, node := range s.Nodes {
		for _, other := range node.Components {
			if other.OnTrial && !s.excluded(&s.Nodes[i]) {
				return Step{Node: node.Name, Component: other.Name}.String() + " is on probation"
			}
		}
	}
	return ""
}
