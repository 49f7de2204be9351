// Package diagnosis works out why a node's control plane is down. It writes nothing.
package diagnosis

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/etcdrestore"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/rescue"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// Finding is one thing that is wrong.
type Finding struct {
	// Cause says what is wrong, and Repair says what to do about it.
	Cause  string `json:"cause"`
	Repair string `json:"repair"`
}

const (
	etcd      = v1alpha1.ComponentEtcd
	apiServer = v1alpha1.ComponentAPIServer
)

type examination struct {
	node      *local.Node
	manifests local.Manifests
	findings  []Finding
	// down is true for each component that fails its probe, or has no usable manifest.
	down map[v1alpha1.Component]bool
}

func (e *examination) add(repair, cause string, args ...any) {
	e.findings = append(e.findings, Finding{Cause: fmt.Sprintf(cause, args...), Repair: repair})
}

// Find returns the findings in an order in which an earlier one may explain a later one, so the first is the most likely cause.
func Find(ctx context.Context, n *local.Node) ([]Finding, error) {
	manifests, err := n.Scan()
	if err != nil {
		return nil, fmt.Errorf("%w. Run this command as root on a control-plane node", err)
	}
	if restore, blocks := etcdrestore.InProgress(n); blocks {
		return []Finding{{restore, "Wait for it. If nothing is carrying it out, run `kubeadm-operator node etcd restore --resume`"}}, nil
	}
	e := &examination{node: n, manifests: manifests, down: map[v1alpha1.Component]bool{}}
	components := e.components()
	if len(components) == 0 {
		return nil, errors.New("found no control-plane manifest, and no backup of one. Run this command on a control-plane node")
	}
	for _, component := range components {
		e.down[component] = !n.Healthy(ctx, manifests, component)
	}
	e.checkDisks()
	e.checkCertificates()
	e.checkKubelet()
	e.checkUnfinished()
	for _, component := range components {
		e.checkComponent(ctx, component)
	}
	if n.Held() && len(e.findings) > 0 {
		e.add("When you have finished, run `rm "+plan.HoldFile+"`. Until then, `node restore` needs --ignore-hold",
			"the node is on hold, so neither the operator nor its rescue pod repairs it")
	}
	if report := rescue.Report(n, manifests); report != nil && report.Running && !n.Held() && len(e.findings) > 0 {
		e.add("Wait for a few minutes. To repair the node yourself and keep the rescue pod away, run `touch "+plan.HoldFile+"`",
			"the node has a rescue pod, which undoes a hand edit that breaks etcd or the API server, renews expired certificates "+
				"and makes room in a full etcd")
	}
	return e.findings, ctx.Err()
}

// components returns those that the node should run.
func (e *examination) components() []v1alpha1.Component {
	if len(e.manifests) == 0 && !e.node.Exists(local.StateDir+"/revisions") {
		return nil
	}
	return slices.DeleteFunc(v1alpha1.Components(), func(c v1alpha1.Component) bool {
		return c == etcd && e.manifests[etcd] == nil && !e.usesOwnEtcd()
	})
}

func (e *examination) checkUnfinished() {
	j, err := transaction.ReadJournal(e.node)
	if err == nil && j.Unfinished() != "" && !e.node.HasWriter() {
		e.add("Run `kubeadm-operator node finish`", "a change of %s was interrupted", j.Unfinished())
	}
}
