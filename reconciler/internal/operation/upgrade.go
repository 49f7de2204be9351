package operation

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/upgrade"
)

// upgrading returns the part and the release of an upgrade command. The part is empty for a kubelet.
func upgrading(c v1alpha1.Command) (v1alpha1.Part, v1alpha1.Version) {
	switch {
	case c.UpgradeComponent != nil:
		return c.UpgradeComponent.Component, c.UpgradeComponent.Version
	case c.UpgradeKubelet != nil:
		return "", c.UpgradeKubelet.Version
	}
	return "", ""
}

func (t *task) upgrade(ctx context.Context, node *corev1.Node) error {
	part, release := upgrading(t.command())
	if why := t.schedule.Uninspected(); why != "" && !t.afterJob() {
		t.say("%s", why)
		return nil
	}
	err := kubeadm.CheckVersion(string(release))
	// An upgrade's checks all come before its first hop, when the rules would hold for few of them.
	if err == nil && (!t.dryRun() || t.operation.object.Spec.Upgrade == nil) {
		err = upgrade.VersionsOf(t.Cluster).Skew(part, release)
	}
	switch {
	case err != nil:
		t.fail("%v", err)
		return nil
	case part == "":
		return t.upgradeKubelet(ctx, node, release)
	case part == v1alpha1.PartKubeletFiles:
		return t.doKubeletChores(ctx, node, release)
	case part.Component() != "":
		return t.upgradeStaticPod(ctx, node, part, release)
	case part == v1alpha1.PartKubeadm:
		said, err := upgrade.Record(ctx, t.writer(), t.Cluster, release)
		if err == nil {
			t.succeed("%s", said)
		}
		return t.failIfRefused(err)
	}
	return t.failIfRefused(t.upgradeAddOn(ctx, node, part, release))
}

// writer returns a client whose writes change nothing in a dry run.
func (t *task) writer() client.Client {
	if t.dryRun() {
		return client.NewDryRunClient(t.Client)
	}
	return t.Client
}

func (t *task) upgradeStaticPod(ctx context.Context, node *corev1.Node, part v1alpha1.Part, release v1alpha1.Version) error {
	n, versions := t.Node(t.node), upgrade.VersionsOf(t.Cluster)
	if n == nil {
		t.fail("it is a control-plane node no longer")
		return nil
	}
	to := versions.Next(t.node, part, release)
	if to == nil {
		t.succeed("it needs no change")
		return nil
	}
	switch why, err := n.Unsettled(part.Component()); {
	case err != nil:
		t.fail("%v", err)
		return nil
	case why != "":
		t.say("%s", why)
		return nil
	}
	if step, err := n.UpgradeDrift(part.Component(), *to); err == nil && len(step.Drift) == 0 {
		t.succeed("its manifest already means that")
		return nil
	}
	if part.Component() == v1alpha1.ComponentAPIServer && !t.dryRun() {
		nodes, err := t.AllNodes(ctx)
		if err != nil {
			return err
		}
		if err := upgrade.OldKubelets(nodes, release); err != nil {
			t.fail("%v", err)
			return nil
		}
	}
	t.proposeJob(node, func(ctx context.Context) (plan.Request, error) {
		request, err := n.UpgradeRequest(ctx, t.command(), *to, t.schedule.Rollout, t.dryRun())
		if part == v1alpha1.Part(v1alpha1.ComponentEtcd) && versions.LastOfItsMinor(t.node, release) {
			request.OneWay = t.wayBack()
		}
		return request, err
	})
	return nil
}

func (t *task) upgradeAddOn(ctx context.Context, node *corev1.Node, part v1alpha1.Part, release v1alpha1.Version) error {
	image := t.Kubeadm.Image(part, release)
	switch a, err := upgrade.ReadAddOn(ctx, t.writer(), part); {
	case err != nil:
		return fmt.Errorf("read %s: %w", part, err)
	case a == nil || image == "":
		t.succeed("it has been removed or disabled, and stays so")
	case a.Begun() && !t.dryRun():
		return t.awaitAddOn(ctx, a, image)
	case a.Stays(image) != "":
		t.succeed("%s", a.Stays(image))
	case t.dryRun():
		if _, err := a.Begin(ctx, image); err != nil {
			return err
		}
		t.proposeJob(node, func(context.Context) (plan.Request, error) { return plan.Request{Image: image}, nil })
		return nil
	case t.schedule.Writing() != nil:
		t.say("%s goes first", t.schedule.Writing())
	case a.Reconfiguring():
		t.say("the change of its config goes first")
	default:
		note, err := a.Begin(ctx, image)
		if err == nil && note != "" {
			t.announce(note)
		}
		t.state().StartTime = t.now()
		return err
	}
	return nil
}

// awaitAddOn gives each pod the time that a component has.
func (t *task) awaitAddOn(ctx context.Context, a *upgrade.AddOn, image string) error {
	switch progress, done := a.Progress(); {
	case done:
		// It may be the image of an Operation that was aborted.
		if err := a.Confirm(ctx); err != nil || a.Stays(image) == "" {
			return err
		}
		t.succeed("%s", progress)
	case progress != t.state().Message:
		t.say("%s", progress)
		t.state().StartTime = t.now()
	case t.overdue():
		if err := a.RollBack(ctx); err != nil {
			return err
		}
		t.fail("it was rolled back to %s, since it got no further within %s: %s, and not all are available", a.Image(), t.schedule.Rollout.Timeout.Duration, progress)
	}
	return nil
}

// preflightUpgrade comes after the node's own checks.
func (t *task) preflightUpgrade(ctx context.Context, to v1alpha1.UpgradeOperation) error {
	hops, err := upgrade.VersionsOf(t.Cluster).Route(to)
	if err != nil {
		t.fail("%v", err)
		return nil
	}
	nodes, err := t.AllNodes(ctx)
	if err != nil {
		return err
	}
	blockers, err := upgrade.Blockers(ctx, t.Cluster, t.api, nodes, hops)
	if len(blockers) > 0 {
		t.fail("%s", strings.Join(blockers, "; "))
	} else if err == nil {
		t.succeed("the control plane is whole and healthy, and nothing is known to speak against %s", to.Version)
	}
	return t.failIfRefused(err)
}
