package nodeservice

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/check"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/partial"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

const noRestart = "the kubelet would have to be restarted, and spec.kubelet.allowRestart is not set. Set it to true to allow the restart"

type kubeletService struct {
	*service
	*kubeletPlan
}

// kubeletPlan is what the specs ask of a kubelet. Nodes with the same kubeletInputs share it, so nobody may change it.
type kubeletPlan struct {
	// desired is the part of request.Config that the specs set.
	desired  partial.Values
	revision string
	warnings []string
	request  plan.Kubelet
	err      error
}

// kubeletInputs is what a kubeletPlan depends on, apart from the cluster's spec and kubeadm's ConfigMap.
type kubeletInputs struct {
	layered, own    *runtime.RawExtension
	fields, version string
	fresh           bool
}

var noKubeletPlan = &kubeletPlan{}

func hasKubelet(config *v1alpha1.NodeConfiguration) bool {
	return config != nil && (config.Spec.Kubelet.Config != nil || config.Status.Kubelet.DesiredRevision != "")
}

func newKubelet(n *node) *service {
	s := &service{node: n, name: "the kubelet", specField: "kubelet", status: &n.next.Kubelet.AgentStatus}
	s.kind = &kubeletService{service: s, kubeletPlan: noKubeletPlan}
	return s
}

func (k *kubeletService) prepare() (wanted bool, err error) {
	if k.pools.KubeletError != nil {
		return false, k.pools.KubeletError
	}
	inputs := kubeletInputs{
		layered: k.spec.Kubelet.Config, own: k.ownSpec().Kubelet.Config, fields: strings.Join(k.next.Kubelet.Fields, "\n"),
		version: k.object.Status.NodeInfo.KubeletVersion, fresh: k.status.AppliedRevision == "",
	}
	if k.kubeletPlans[inputs] == nil {
		k.kubeletPlans[inputs] = k.newPlan(inputs)
	}
	k.kubeletPlan = k.kubeletPlans[inputs]
	if k.err != nil {
		return false, k.err
	}
	k.status.DesiredRevision = k.revision
	k.warn()
	return len(k.request.Config) > 0, nil
}

func (k *kubeletService) newPlan(inputs kubeletInputs) *kubeletPlan {
	desired, err := kubelet.Schema.Merge(k.Config.Spec.Kubelet.Config, inputs.layered)
	if err != nil {
		return &kubeletPlan{err: err}
	}
	// There can be no error, because the same config has just been merged.
	own, _ := kubelet.Schema.Merge(inputs.own)
	fields := k.next.Kubelet.Fields
	if inputs.fresh {
		// The node may have joined with settings that the operator wrote back into kubelet-config.
		fields = slices.Concat(fields, k.kubeletConfig.replaced.Fields())
	}
	// When this field is removed from the specs, the node keeps its value, even if kubelet-config does not have the field.
	fields = slices.DeleteFunc(slices.Clone(fields), func(field string) bool { return field == kubelet.StaticPodPath })
	return &kubeletPlan{
		desired: desired, revision: desired.Revision(), warnings: kubelet.Warnings(desired, inputs.version),
		request: plan.Kubelet{
			Config: k.kubeletConfig.values().Only(fields).With(desired), Own: own.Fields(), Fresh: inputs.fresh, Reported: inputs.version,
		},
	}
}

func (k *kubeletService) warn() {
	known := k.next.Kubelet.Warnings
	k.next.Kubelet.Warnings = k.warnings
	for _, warning := range k.next.Kubelet.Warnings {
		if !slices.Contains(known, warning) && !k.worker {
			// Workers get no Event, because thousands of them would each repeat it.
			k.announcements = append(k.announcements, condition.Finding{
				Reason: v1alpha1.ReasonCaution, Message: k.step().String() + ": " + warning,
			})
		}
	}
}

func (k *kubeletService) forget() {
	// Keep the revisions for as long as kubelet-config has written-back settings. Without them, the node would be mistaken for
	// one that has just joined.
	k.next.Kubelet = (v1alpha1.KubeletStatus{})
	if len(k.kubeletConfig.replaced) > 0 {
		k.status.DesiredRevision = k.revision
		k.status.AppliedRevision = k.revision
	}
}

func (k *kubeletService) fillRequest(request *plan.Request) { request.Kubelet = new(k.request) }

func (k *kubeletService) applied() { k.next.Kubelet.Fields = k.desired.Fields() }

func (k *kubeletService) asksForCertificate() bool {
	return string(k.desired["serverTLSBootstrap"]) == "true"
}

func (k *kubeletService) describe(w *work.Work) {
	if !k.spec.Kubelet.MayRestart(k.Config.Spec.Kubelet) {
		w.Obstacle = &condition.Finding{Reason: v1alpha1.ReasonRestartNotAllowed, Message: noRestart}
	} else {
		w.Obstacle = k.uncertified // No kubelet is changed while another is waiting for its certificate.
	}
	// If the kubelet stays down, the cluster has to be able to do without this node.
	w.Disrupts = []v1alpha1.Component{v1alpha1.ComponentEtcd, v1alpha1.ComponentAPIServer}
}

func (k *kubeletService) start(_ context.Context, request *plan.Request, _ *v1alpha1.Attempt) error {
	const most = 1024
	request.Checks = k.checksFor(request.Change, check.Leases, check.Pods, check.Logs)
	fields := slices.Compact(slices.Sorted(slices.Values(slices.Concat(k.next.Kubelet.Fields, k.request.Config.Fields()))))
	k.next.Kubelet.Fields = fields[:min(len(fields), most)]
	return nil
}

// The kubelet needs none of these hooks.
func (*kubeletService) inputs() string                             { return "" }
func (*kubeletService) noteResult(*plan.Result, *v1alpha1.Attempt) {}
func (*kubeletService) renewal() []work.Proposal                   { return nil }
func (*kubeletService) startingUp() string                         { return "" }
func (*kubeletService) findings() []condition.Finding              { return nil }
func (*kubeletService) act(context.Context) error                  { return nil }

// WriteBack puts the cluster's kubelet config into the ConfigMap kubelet-config, which a node reads when it joins. It does so
// only once every kubelet runs with that config.
func (all *Services) WriteBack(ctx context.Context) error {
	cluster, invalid := kubelet.Schema.Merge(all.Config.Spec.Kubelet.Config)
	if invalid != nil || all.kubeletConfig.file == nil || !all.WritesBack() ||
		!all.sum(func(s *service) bool { return s.specField == "kubelet" }).Ready() {
		return nil //nolint:nilerr // status says what is invalid
	}
	if err := all.kubeletConfig.write(ctx, cluster); err != nil {
		return err
	}
	return all.kubeletConfig.keepOnly(ctx, cluster)
}
