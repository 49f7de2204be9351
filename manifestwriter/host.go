// Package manifestwriter reads and changes one node: its static pod manifests, its certificates, its kubelet and its
// kube-proxy. It needs no API server, except for the cluster checks.
package manifestwriter

import (
	"context"
	"io"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/check"
	"kubeadm-operator.dev/kubeadm-operator/internal/etcdfiles"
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

// NewHost returns the node whose root directory is at root. The host writes one line to progress for each step.
func NewHost(root string, progress io.Writer) *Host {
	m := machine.Real(root)
	m.EtcdFiles = etcdfiles.Real{}
	return NewHostOn(m, progress).WithChecker(check.NewLive())
}

// NewHostOn works like NewHost for any machine, such as a simulated one. The host runs no cluster checks.
func NewHostOn(m machine.Machine, progress io.Writer) *Host {
	return &Host{node: local.NewNode(m, progress)}
}

// WithChecker sets the checker that runs the cluster checks, and returns the host.
func (h *Host) WithChecker(checker check.Checker) *Host {
	h.node.Checker = checker
	return h
}

// WithProcessesIn makes the host look for the node's processes in the procfs that is mounted at dir, and returns the host.
func (h *Host) WithProcessesIn(dir string) *Host {
	h.node.Processes = machine.RealProcesses(dir)
	return h
}

// Read returns the node's manifests as they are, secrets included. It writes nothing and connects to nothing.
func (h *Host) Read() (*plan.Inspection, error) { return inspection.Read(h.node) }

// Inspect returns the facts that are safe to send off the node: the manifests, with each secret replaced by a digest, and the
// health of the components. It writes nothing.
func (h *Host) Inspect(ctx context.Context) (*plan.Inspection, error) {
	return inspection.Inspect(ctx, h.node)
}

// ReadFile reads a file of the node, for the guards.
func (h *Host) ReadFile(name string) ([]byte, error) { return h.node.ReadFile(name) }

// InspectFiles returns the digest of each delivered file at the given paths, or the reason why the file cannot be read.
func (h *Host) InspectFiles(paths []string) plan.Files { return inspection.Files(h.node, paths) }

// Revision is a backup of a manifest. It is stored in revisions/<component>/<number>/, together with a revision.json.
type Revision = staticpods.Revision

// Revisions returns the backups of a component's manifest, oldest first.
func (h *Host) Revisions(component v1alpha1.Component) ([]Revision, error) {
	return staticpods.Revisions(h.node, component)
}

// Unfinished describes the change that is in progress on the node or was interrupted. It returns "" if there is none.
func (h *Host) Unfinished() (string, error) {
	j, err := transaction.ReadJournal(h.node)
	if err != nil {
		return "", err
	}
	return j.Unfinished(), nil
}

// AwaitsVerdict reports whether the writer of a request has made its change and is waiting for the manager's check result.
func (h *Host) AwaitsVerdict(id string) bool { return verdict.Awaited(h.node, id) }

// DryRun checks whether a request's command could run, and says what the command would do. It writes nothing.
func (h *Host) DryRun(ctx context.Context, request plan.Request) plan.Result {
	request.DryRun = true
	return command.For(request).DryRun(ctx, h.node, request)
}

// SetUpRehearsal validates a request as Apply would, and returns the script for its rehearsal. It copies the files that the
// rehearsal mounts into the scratch directory dir, and writes nothing on the node.
func (h *Host) SetUpRehearsal(request plan.Request, dir string) (*rehearsal.Script, error) {
	return staticpods.SetUpRehearsal(h.node, request, dir)
}

// UsesAPI reports whether a request's command works on the cluster's API. A Host refuses to run such a command.
func UsesAPI(request plan.Request) bool { return command.For(request).UsesAPI }
