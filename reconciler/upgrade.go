package reconciler

import (
	"context"
	"errors"
	"fmt"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/drain"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/upgrade"
)

// UpgradePlan is what an upgrade would do.
type UpgradePlan struct {
	From string           `json:"from"`
	To   v1alpha1.Version `json:"to"`
	Hops []UpgradeHop     `json:"hops"`
	// APIAway is true if the cluster's API would be unavailable during some of the restarts.
	APIAway bool `json:"apiAway"`
	// RenewsCertificates is true if the last hop would renew the control plane's certificates.
	RenewsCertificates bool `json:"renewsCertificates"`
	// Blockers are the problems that would stop the upgrade, as far as they can be found without running a Job.
	Blockers []string `json:"blockers"`
	// NotChecked says which checks were left out because the caller lacks the permissions for them.
	NotChecked []string `json:"notChecked,omitempty"`
}

// UpgradeHop is the steps that lead to one release.
type UpgradeHop = upgrade.Hop

// CanUpgradeTo reports whether the cluster can be upgraded to a version. Unlike PlanUpgrade, it does not call the API.
func (v *View) CanUpgradeTo(to v1alpha1.UpgradeOperation) bool {
	if v.cluster.Idle() != nil {
		return false
	}
	_, err := upgrade.VersionsOf(v.cluster).Route(to)
	return err == nil
}

// PlanUpgrade returns the upgrade plan. It writes nothing and rehearses nothing, but it tries every drain in a dry run.
func (v *View) PlanUpgrade(ctx context.Context, api kubernetes.Interface, to v1alpha1.UpgradeOperation) (_ *UpgradePlan, err error) {
	if idle := v.cluster.Idle(); idle != nil {
		return nil, errors.New(idle.Message)
	}
	p := &UpgradePlan{From: upgrade.VersionsOf(v.cluster).Lowest(), To: to.Version, Hops: []UpgradeHop{}, Blockers: []string{}}
	releases, noRoute := upgrade.VersionsOf(v.cluster).Route(to)
	if noRoute != nil {
		p.Blockers = append(p.Blockers, noRoute.Error())
		return p, nil //nolint:nilerr // The plan reports this error as a blocker.
	}
	p.Hops, err = v.hops(ctx, releases)
	if err != nil {
		return nil, err
	}
	p.RenewsCertificates = v.cluster.Config == nil || v.cluster.RenewsCertificates(&to)
	for _, hop := range p.Hops {
		p.APIAway = p.APIAway || slices.ContainsFunc(hop.Steps, func(s upgrade.Step) bool {
			return v.interruptsAPI(v1alpha1.Part(s.Part).Component())
		})
	}
	nodes, _ := v.cluster.AllNodes(ctx) // This cannot fail, because hops has already listed the Nodes.
	blockers, err := upgrade.Blockers(ctx, v.cluster, api, nodes, releases)
	if err != nil {
		return nil, err
	}
	p.Blockers = append(p.Blockers, blockers...)
	return p, v.tryDrains(ctx, api, nodes, p)
}

func (v *View) tryDrains(ctx context.Context, api kubernetes.Interface, nodes []corev1.Node, p *UpgradePlan) error {
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{Verb: "create", Resource: "pods", Subresource: "eviction"}
	review, err := api.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("check whether you have permission to evict pods: %w", err)
	}
	if !review.Status.Allowed {
		p.NotChecked = append(p.NotChecked, "The drains were not tried, because you do not have permission to evict pods. "+
			"The upgrade itself tries them before it changes anything.")
		return nil
	}
	for _, node := range nodes {
		if !upgrade.Lags(&node, p.To) || v.cluster.Excludes(node.Name) {
			continue
		}
		_, why, err := drain.Try(ctx, api, node.Name, nodes, v.cluster.KubeletUpgrade(&node).Drain, drain.UpgradeSettings)
		if err != nil {
			return err
		}
		if why != "" {
			p.Blockers = append(p.Blockers, node.Name+" cannot be drained: "+why)
		}
	}
	return nil
}

func (v *View) hops(ctx context.Context, releases []v1alpha1.Version) ([]UpgradeHop, error) {
	nodes, err := v.cluster.AllNodes(ctx)
	if err != nil {
		return nil, err
	}
	return upgrade.VersionsOf(v.cluster).Plan(ctx, v.cluster.Client, releases, nodes, v.cluster.KubeletUpgrade)
}

// upgradeChanges returns the changes of the upgrade that starts if spec.kubernetesVersion is higher than the running version.
func (v *View) upgradeChanges(ctx context.Context) (changes []Change, _ error) {
	spec, versions := v.cluster.Config.Spec, upgrade.VersionsOf(v.cluster)
	if kubeadm.Reached(versions.Lowest(), spec.KubernetesVersion) {
		return nil, nil
	}
	releases, err := versions.Route(v1alpha1.UpgradeOperation{Version: spec.KubernetesVersion, Via: spec.Upgrade.Via})
	if err != nil {
		return nil, err
	}
	hops, err := v.hops(ctx, releases)
	for _, hop := range hops {
		for _, step := range hop.Steps {
			for _, node := range step.Nodes {
				changes = append(changes, Change{
					Node: node, Component: v1alpha1.Component(step.Part), Restarts: 1,
					APIAway: v.interruptsAPI(v1alpha1.Part(step.Part).Component()),
					Drift:   []v1alpha1.Drift{{Field: "kubernetesVersion", Actual: new(versions.Lowest()), Desired: new(string(hop.Version))}},
				})
			}
		}
	}
	return changes, err
}

// UpgradeImages returns the images that an upgrade would pull for the control plane and its add-ons, in order.
func (s *Survey) UpgradeImages(
	ctx context.Context, c client.Client, to v1alpha1.UpgradeOperation, kubelets []v1alpha1.KubeletUpgrade,
) (images []string, _ error) {
	versions := upgrade.Versions{Kubeadm: s.Kubeadm, Pods: s.Mirrors}
	releases, err := versions.Route(to)
	if err != nil {
		return nil, err
	}
	hops, err := versions.Plan(ctx, c, releases, nil, nil)
	for _, hop := range hops {
		for _, step := range hop.Steps {
			images = append(images, step.Image)
		}
		for _, how := range kubelets {
			if image := upgrade.KubeletImage(how, hop.Version); image != "" {
				images = append(images, image)
			}
		}
	}
	return images, err
}
