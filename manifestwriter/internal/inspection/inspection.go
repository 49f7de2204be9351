// Package inspection reads what the manager and the command line need to know about a node. It writes nothing.
package inspection

import (
	"context"
	"errors"
	"io/fs"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/encryption"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/guard"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/authority"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/backups"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/certificates"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/etcdrestore"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/rescue"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// Read returns the node's manifests as they are, secrets included. It connects to nothing.
func Read(n *local.Node) (*plan.Inspection, error) {
	manifests, err := n.Scan()
	if err != nil {
		return nil, err
	}
	found := &plan.Inspection{
		Version: format.Inspection.Version(), Hold: n.Held(), Kubeadm: n.KubeadmRun(), Manifests: map[v1alpha1.Component]plan.Manifest{},
		Certificates: certificates.Store(n, manifests).Survey(), DatabaseBytes: n.DatabaseBytes(manifests.Pods()[v1alpha1.ComponentEtcd]),
	}
	for component, m := range manifests {
		manifest := plan.Manifest{File: m.Name, Pod: m.Pod.DeepCopy(), Digest: m.Digest}
		if m.Problem != nil {
			manifest.Problem = m.Problem.Error()
		}
		found.Manifests[component] = manifest
	}
	if j, err := transaction.ReadJournal(n); err == nil { // The next writer reports a journal that cannot be read.
		found.Trials = j.ReportTrials()
	}
	found.Rescue = rescue.Report(n, manifests)
	found.Rotating = authority.Rotating(n)
	found.Backups = backups.List(n)
	found.Store = backups.StoreReport(n)
	found.Restores, _ = etcdrestore.Restores(n) // A journal that cannot be read stops every writer, which then reports it.
	if pod := manifests.Pods()[v1alpha1.ComponentAPIServer]; pod != nil {
		if file, _ := encryption.ConfigPath(pod); file != "" {
			data, _ := n.ReadFile(file)
			found.Keys, _ = encryption.Parse(data) // The code that needs the keys reports that they are unknown.
		}
	}
	return found, nil
}

// Inspect returns the facts that are safe to send off the node: the manifests, with each secret replaced by a digest, and the
// health of the components.
func Inspect(ctx context.Context, n *local.Node) (*plan.Inspection, error) {
	found, err := Read(n)
	if err != nil {
		return nil, err
	}
	pods := found.Pods()
	nodeIP := effective.NewNode("", pods, nil).Facts.NodeIP
	for _, component := range v1alpha1.Components() {
		pod := pods[component]
		if pod == nil {
			continue
		}
		manifest := found.Manifests[component]
		c, err := staticpod.Container(pod, string(component))
		if err != nil {
			// The component is started by something else, such as a shell script. That may contain any secret, and nothing in it
			// is needed.
			manifest.Pod = nil
			found.Manifests[component] = manifest
			continue
		}
		manifest.Pod = staticpod.Redact(pod)
		manifest.Down = n.Down(ctx, pod, component, nodeIP)
		found.Manifests[component] = manifest
		if component == v1alpha1.ComponentAPIServer {
			found.ServingCertificate = certificates.Digest(n, staticpod.OnHost(pod, c, staticpod.FlagValue(c, "tls-cert-file")))
		}
		if component == v1alpha1.ComponentEtcd {
			found.EtcdQuota = guard.EtcdQuota(c)
		}
		if component == v1alpha1.ComponentEtcd && !manifest.Down {
			askEtcd(ctx, n, c, found)
		}
	}
	return found, nil
}

func askEtcd(ctx context.Context, n *local.Node, member *corev1.Container, found *plan.Inspection) {
	health, err := n.Etcd.Health(ctx, member)
	if err != nil {
		n.Say("etcd's members were not checked: %v", err)
		return
	}
	found.Etcd = health
	// A Job does not mount the data directory, so ask etcd for the size instead of looking at the file.
	size, err := n.Etcd.Size(ctx, member)
	if err != nil {
		n.Say("the size of etcd's database is not known: %v", err)
		return
	}
	found.DatabaseBytes = size
}

// Files returns the digest of each delivered file at the given paths, or the reason why the file cannot be read.
func Files(n *local.Node, paths []string) plan.Files {
	files := plan.Files{}
	for _, name := range paths {
		if data, err := n.ReadDelivered(name); err == nil {
			files[name] = plan.File{Digest: effective.FileDigest(data)}
		} else if !errors.Is(err, fs.ErrNotExist) {
			files[name] = plan.File{Problem: err.Error()}
		}
	}
	return files
}
