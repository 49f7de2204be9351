// Package manifestwriter reads and changes one node: its static pod manifests, its certificates, its kubelet and its
// kube-proxy. It needs no API server, except for the cluster checks.
package manifestwriter

import (
	"context"
	"io"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/check"
	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/command"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/inspection"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/staticpods"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/verdict"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/rehearsal"
)

// Host is one node.
type Host struct {
	node *local.Node
}

// NewHost returns the node whose / is at root. It tells progress what it is doing, a line a step.
func NewHost(root string, progress io.Writer) *Host {
	return NewHostOn(machine.Real(root), progress).WithChecker(check.NewLive())
}

// NewHostOn is NewHost for any machine, such as a simulated one. It runs no cluster checks.
func NewHostOn(m machine.Machine, progress io.Writer) *Host {
	return &Host{node: local.NewNode(m, progress)}
}

// WithChecker has the host run the cluster checks in that way, and returns it.
func (h *Host) WithChecker(checker check.Checker) *Host {
	h.node.Checker = checker
	return h
}

// Read returns the node's manifests as they are, secrets included. It writes nothing and connects to nothing.
func (h *Host) Read() (*plan.Inspection, error) { return inspection.Read(h.node) }

// Inspect returns what may leave the node: the manifests with their secrets as digests, and the components' health.
// It writes nothing.
func (h *Host) Inspect(ctx context.Context) (*plan.Inspection, error) {
	return inspection.Inspect(ctx, h.node)
}

// ReadFile reads a file of the node, for the guards.
func (h *Host) ReadFile(name string) ([]byte, error) { return h.node.ReadFile(name) }

// InspectFiles returns what may leave the node about the delivered files with those paths.
func (h *Host) InspectFiles(paths []string) plan.Files { return inspection.Files(h.node, paths) }

// Revision is a kept copy of a manifest, in revisions/<component>/<number>/ beside a revision.json.
type Revision = staticpods.Revision

// Revisions returns a component's kept manifests, oldest first.
func (h *Host) Revisions(component v1alpha1.Component) ([]Revision, error) {
	return staticpods.Revisions(h.node, component)
}

// Unfinished describes the change that is under way on the node or was interrupted, or returns "".
func (h *Host) Unfinished() (string, error) {
	j, err := transaction.ReadJournal(h.node)
	if err != nil {
		return "", err
	}
	return j.Unfinished(), nil
}

// AwaitsVerdict reports whether the writer of a request has made its change, and waits for the manager to check that.
func (h *Host) AwaitsVerdict(id string) bool { return verdict.Awaited(h.node, id) }

// DryRun makes the checks of a request's command, and says what it would do. It writes nothing.
func (h *Host) DryRun(ctx context.Context, request plan.Request) plan.Result {
	request.DryRun = true
	return command.For(request).DryRun(ctx, h.node, request)
}

// SetUpRehearsal makes the checks that Apply would, fills the scratch directory dir with the copies that a rehearsal of
// the request mounts, and returns its script. It writes nothing on the node.
func (h *Host) SetUpRehearsal(request plan.Request, dir string) (*rehearsal.Script, error) {
	return staticpods.SetUpRehearsal(h.node, request, dir)
}

// UsesAPI reports whether a request is for a command that works on the cluster's API, which a Host refuses to run.
func UsesAPI(request plan.Request) bool { return command.For(request).UsesAPI }
