package reconciler

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

func TestAnApplyKeepsAnAdoptedSettingThatItsFileNeverHad(t *testing.T) {
	const head = `{"apiVersion": "kubeadm-operator.dev/v1alpha1", "kind": "ClusterConfiguration", "metadata": {"name": "cluster"}, "spec": {"apiServer": {"extraArgs": `
	for name, way := range map[string]struct {
		kind    types.PatchType
		options []client.PatchOption
	}{
		"server-side apply": {types.ApplyPatchType, []client.PatchOption{client.FieldOwner("kustomize-controller"), client.ForceOwnership}},
		"client-side apply": {types.MergePatchType, []client.PatchOption{client.FieldOwner("kubectl-client-side-apply")}},
	} {
		t.Run(name, func(t *testing.T) {
			w := adoptedWorld(t, 1)
			apply := func(list string) {
				must(t, admin.Patch(w.ctx, w.config(), client.RawPatch(way.kind, []byte(head+list+"}}}")), way.options...))
				w.settle()
			}
			apply(`[{"name": "v", "value": "2"}]`)
			w.requireReady(v1alpha1.ReasonGuarded, "--event-ttl", "guard: adoptedRemoval")
			w.edit(func(spec *clusterSpec) { spec.Rollout.Retry = "an edit of something else" })
			w.requireWrites()

			apply(`[{"name": "v", "value": "2"}, {"name": "event-ttl", "value": "3h"}]`)
			w.requireWrites("cp-1/kube-apiserver")
			apply(`[{"name": "v", "value": "2"}]`)
			w.requireWrites("cp-1/kube-apiserver")
			w.requireReady(v1alpha1.ReasonConverged)
		})
	}
}

func TestAnEditCanRemoveAnAdoptedSetting(t *testing.T) {
	w := adoptedWorld(t, 1)
	w.setFlags(apiServer, "--v=2")
	w.requireWrites("cp-1/kube-apiserver")
	requireEqual(t, "the manifest still has the adopted flag", false, w.nodes[0].has(apiServer, "--event-ttl=3h"))
}

func TestAnApplyKeepsASettingThatWasAdoptedForOneNode(t *testing.T) {
	w := newWorld(t, 2)
	w.nodes[1].addFlag(scheduler, "--v=4")
	w.settle()
	const file = `{"apiVersion": "kubeadm-operator.dev/v1alpha1", "kind": "NodeConfiguration", "metadata": {"name": "cp-2"},
		"spec": {"scheduler": {"extraArgs": [{"name": "profiling", "value": "false"}]}}}`
	must(t, admin.Patch(w.ctx, w.nodeConfig("cp-2"), client.RawPatch(types.ApplyPatchType, []byte(file)),
		client.FieldOwner("kustomize-controller"), client.ForceOwnership))
	w.settle()
	w.requireReady(v1alpha1.ReasonGuarded, "--v", "guard: adoptedRemoval")
	w.requireWrites()
}
