package manifestwriter

import (
	"context"
	"encoding/pem"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/encryption"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// Read returns the node's manifests as they are, secrets included. It writes nothing and connects to nothing.
func (h *Host) Read() (*plan.Inspection, error) {
	files, err := h.scan()
	if err != nil {
		return nil, err
	}
	found := &plan.Inspection{Version: format.Inspection.Version(), Hold: h.held(), Kubeadm: h.kubeadmRun(), Manifests: map[v1alpha1.Component]plan.Manifest{}}
	found.Certificates = h.store(files).Survey()
	for component, f := range files {
		manifest := plan.Manifest{File: f.name, Pod: f.pod.DeepCopy(), Digest: f.digest()}
		if f.problem != nil {
			manifest.Problem = f.problem.Error()
		}
		found.Manifests[component] = manifest
	}
	if f := files[v1alpha1.ComponentAPIServer]; f != nil && f.pod != nil {
		if path, _ := encryption.ConfigPath(f.pod); path != "" {
			data, _ := h.readFile(path)
			found.Keys, _ = encryption.Parse(data) // whoever needs them says that they are not known
		}
	}
	return found, nil
}

// Inspect returns what may leave the node: the manifests with their secrets as digests, and the components' health.
// It writes nothing.
func (h *Host) Inspect(ctx context.Context) (*plan.Inspection, error) {
	found, err := h.Read()
	if err != nil {
		return nil, err
	}
	nodeIP := effective.NewNode("", found.Pods(), nil).Facts.NodeIP
	for _, component := range v1alpha1.Components() {
		manifest := found.Manifests[component]
		pod := manifest.Pod
		if pod == nil {
			continue
		}
		if c, err := staticpod.Container(pod, string(component)); err != nil {
			// A shell script may hold anything, and nothing in it is needed.
			manifest.Pod = nil
		} else {
			manifest.Pod = staticpod.Redact(pod)
			manifest.Down = h.down(ctx, pod, component, nodeIP)
			if component == v1alpha1.ComponentAPIServer {
				found.ServingCertificate = h.certificateDigest(staticpod.OnHost(pod, c, staticpod.FlagValue(c, "tls-cert-file")))
			}
			if component == v1alpha1.ComponentEtcd && !manifest.Down {
				if found.Etcd, err = h.machine.Etcd.Health(ctx, c); err != nil {
					h.say("etcd's members were not checked: %v", err)
				}
			}
		}
		found.Manifests[component] = manifest
	}
	return found, nil
}

// down is false for a component that has no probe.
func (h *Host) down(ctx context.Context, pod *corev1.Pod, component v1alpha1.Component, nodeIP string) bool {
	probe, err := instance.NewProbe(h.machine.Network, pod, component, nodeIP)
	return err != nil || probe != nil && probe.Check(ctx) != nil
}

// certificateDigest is empty for a file that cannot be read, such as one outside /etc/kubernetes.
func (h *Host) certificateDigest(file string) string {
	data, _ := h.readFile(file)
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			return digest.Of(string(block.Bytes))
		}
	}
	return ""
}
