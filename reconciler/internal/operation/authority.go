package operation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/command"
)

func (o *operation) rotates() bool { return o.object.Spec.Rotates() != "" && !o.dryRun() }

// earlierAuthorityChange returns the name of an older Operation that has to end before this one may begin, or "". A rotation
// gives up its turn while it waits for its approval, and another one must not change the same files in that time.
func (o *operation) earlierAuthorityChange() string {
	if o.status.Seal != "" || !o.object.Spec.ChangesAuthority() || o.dryRun() {
		return ""
	}
	for i, other := range o.open {
		isOlder := i < slices.Index(o.open, o) || other.status.Seal != ""
		if other != o && isOlder && other.object.Spec.ChangesAuthority() && !other.dryRun() {
			return other.object.Name
		}
	}
	return ""
}

// goesBack reports whether an aborted rotation returns to the old authority. It does so once the new one has been created, and
// until the old one begins to be dropped.
func (o *operation) goesBack() bool {
	if !o.object.Spec.Abort || !o.rotates() {
		return false
	}
	created := o.findTask(func(t *task) bool { return t.begun() && t.status.Commands[0].Authority != nil }) != nil
	return created && !o.hasBegunToDrop()
}

func (o *operation) hasBegunToDrop() bool {
	return o.findTask(func(t *task) bool {
		first := t.object.Spec.Commands[0].ChangeAuthority
		return t.begun() && first != nil && first.Phase == v1alpha1.AuthorityDrop && !first.Back
	}) != nil
}

// activeGroups returns the groups of the direction in which the Operation is going. For anything but a rotation, that is all of them.
func (o *operation) activeGroups() []*group {
	if !o.rotates() {
		return o.childGroups
	}
	back := o.goesBack()
	return slices.DeleteFunc(slices.Clone(o.childGroups), func(g *group) bool { return g.object.Spec.Template.GoesBack() != back })
}

func (t *task) isIn(group string) bool {
	return strings.HasPrefix(t.object.Name, t.operation.object.Name+"."+group+".")
}

// authority gathers what the Operation's tasks have settled about the authority of the task's current command.
func (t *task) authority() command.Authority {
	wanted := t.command().ChangeAuthority.Authority
	found := command.Authority{Recipients: map[string]string{}, SealedKeys: map[string][]byte{}, Nodes: map[string]bool{}}
	for other := range t.allTasks() {
		for i, status := range other.status.Commands[:min(len(other.status.Commands), len(other.object.Spec.Commands))] {
			switch c := other.object.Spec.Commands[i].ChangeAuthority; {
			case c == nil || c.Authority != wanted || status.Authority == nil:
			case c.Step == v1alpha1.AuthorityCreate:
				found.Created = status.Authority
			case c.Step == v1alpha1.AuthorityOffer:
				found.Recipients[other.node] = status.Authority.Recipient
			case c.Step == v1alpha1.AuthoritySeal:
				found.SealedKeys[c.Receiver] = status.Authority.SealedKey
			}
		}
	}
	if t.rotates() {
		t.noteNodes(&found)
	}
	return found
}

// noteNodes records which nodes take part in a rotation, and whether one that must has not.
func (o *operation) noteNodes(found *command.Authority) {
	announcing := trustGroup + publishSuffix
	if o.object.Spec.Rotates() == v1alpha1.AuthorityServiceAccount {
		announcing = clientsGroup
	}
	for _, g := range o.activeGroups() {
		if g.object.Name == o.object.Name+"."+announcing && g.status.CompletionTime != nil {
			found.Announced = g.status.CompletionTime.Time
		}
		for _, t := range g.tasks {
			complete, known := found.Nodes[t.node]
			skipped := t.skippedEssential()
			found.Nodes[t.node] = (complete || !known) && skipped == ""
			if skipped != "" && o.Node(t.node) != nil {
				found.Unsafe = cmp.Or(found.Unsafe, fmt.Errorf("%s was skipped on the control-plane node %s, and going on without it could take "+
					"the cluster down. %s", skipped, t.node, o.howToStartAgain()))
			}
		}
	}
	for _, n := range o.Nodes {
		if _, takesPart := found.Nodes[n.Object.Name]; !takesPart {
			found.Unsafe = fmt.Errorf("the control-plane node %s has joined during the rotation. %s", n.Object.Name, o.howToStartAgain())
		}
	}
}

func (o *operation) howToStartAgain() string {
	return "Run `kubectl delete operation " + o.object.Name + "`, and create the rotation again. The new Operation continues this one"
}

// skippedEssential names a skipped command of the task on which the node's trust depends, or returns "".
func (t *task) skippedEssential() string {
	dispensable := []v1alpha1.AuthorityStep{
		v1alpha1.AuthorityProxyToken, v1alpha1.AuthorityPublish, v1alpha1.AuthorityRestartAddons, v1alpha1.AuthorityListPods,
		v1alpha1.AuthorityListTokens, v1alpha1.AuthorityFinish,
	}
	for i, status := range t.status.Commands[:min(len(t.status.Commands), len(t.object.Spec.Commands))] {
		c := t.object.Spec.Commands[i]
		essential := c.RestartComponent != nil || c.ChangeAuthority != nil && !slices.Contains(dispensable, c.ChangeAuthority.Step)
		if essential && status.Phase == v1alpha1.PhaseSkipped {
			return c.String()
		}
	}
	return ""
}

var consequences = map[v1alpha1.Authority]string{
	v1alpha1.AuthorityCluster: "Every kubeconfig with a client certificate of the old CA will stop working, and so will the old hash for " +
		"`kubeadm join`. No earlier backup of etcd can be restored afterwards. " +
		"Do not run `kubeadm upgrade` or `kubeadm certs renew` until the rotation has ended. " +
		"Get a new kubeconfig first, with `kubectl kubeadm certs kubeconfig FILE`",
	v1alpha1.AuthorityFrontProxy: "A proxy of your own that has a client certificate of the old CA will be refused",
	v1alpha1.AuthorityEtcd:       "Every copy of an old client certificate for etcd will stop working, such as one for monitoring or backups",
	v1alpha1.AuthorityServiceAccount: "Every token that the old key has signed will stop working, including those that were copied out of " +
		"the cluster, which the operator cannot see",
}

// rotationWarning says what would be locked out.
func (o *operation) rotationWarning() string {
	authority := o.object.Spec.Rotates()
	sentences := []string{
		fmt.Sprintf("the cluster uses the new %s, and is waiting for your approval to drop the old one", authority.Description()),
		consequences[authority],
	}
	for t := range o.allTasks() {
		if (t.isIn("list-pods") || t.isIn("list-tokens")) && t.begun() && t.status.Commands[0].Message != "" {
			for sentence := range strings.SplitSeq(t.status.Commands[0].Message, ". ") {
				if !slices.Contains(sentences, sentence) {
					sentences = append(sentences, sentence)
				}
			}
		}
	}
	return strings.Join(append(sentences, "To return to the old one instead, abort this Operation"), ". ")
}

// abortedRotation returns the message of a rotation that was aborted after it had changed something, or "".
func (o *operation) abortedRotation() string {
	what := o.object.Spec.Rotates().Description()
	switch {
	case o.goesBack() && o.skippedOnWayBack():
		return "the rotation was aborted. The cluster uses the old " + what + " again. Some commands of the way back were skipped, " +
			"so a node or a ConfigMap may still trust the new one"
	case o.goesBack():
		return "the rotation was aborted. The cluster uses the old " + what + " again, and no longer trusts the new one"
	case o.rotates() && o.hasBegunToDrop():
		return "the rotation was aborted after it had begun to drop the old " + what + ", so there is no way back. " +
			"To finish it, create the rotation again"
	}
	return ""
}

func (o *operation) skippedOnWayBack() bool {
	return o.findTask(func(t *task) bool { return t.object.Spec.GoesBack() && t.skippedAny() }) != nil
}

// afterContinuedRotation ends the message of a rotation that has succeeded. The earlier rotation may be long past, and then the user
// expects a new key.
func (o *operation) afterContinuedRotation() string {
	continued := o.findTask(func(t *task) bool {
		return t.begun() && t.status.Commands[0].Authority != nil && t.status.Commands[0].Authority.Continued
	})
	if continued == nil {
		return ""
	}
	return ". " + continuedRotation
}

const continuedRotation = "This Operation has made no new key, because it has continued an earlier rotation that had not finished. " +
	"If the key of that rotation has to be replaced too, create another rotation"
