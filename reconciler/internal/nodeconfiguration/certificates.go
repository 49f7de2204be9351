package nodeconfiguration

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// Certificates returns the node's certificates as last inspected.
func (n *Node) Certificates() pki.Certificates {
	return n.Inspection().Certificates
}

// proposeMissingSANs extends a component's change with the names that are missing from its certificates.
func (n *Node) proposeMissingSANs(a *assessment, policy v1alpha1.DriftPolicy, validity time.Duration) {
	for _, list := range a.Name.SANLists() {
		if c := n.Certificates().For(list); len(a.target.SANs[list]) > 0 && c.Expires.IsZero() && len(n.Certificates()) > 0 {
			warning := fmt.Sprintf("%s is not applied, because the certificate could not be read (%s)", list, c.Problem)
			a.warnings = append(a.warnings, plan.Shorten(warning, maxText))
		}
	}
	applied := n.status.Component(a.Name).AppliedRevision
	a.drift = append(slices.Clone(a.drift), a.missingSANs.Drift()...)
	if len(a.missingSANs) == 0 || a.blocked != nil || policy == v1alpha1.DriftReport && applied == a.Revision {
		a.missingSANs = nil
		// This keeps the writer from adding any name.
		a.target.SANs = nil
		return
	}
	if err := a.missingSANs.CanIssue(n.Certificates(), n.Now); err != nil {
		a.fileProblem = true
		a.block(false, v1alpha1.ReasonCannotReissue, "cannot get the new names in its certificate (%s), because %v. "+
			"Fix that, or remove the names from the spec", effective.Describe(a.missingSANs.Drift()), err)
		return
	}
	if a.Change == "" {
		a.Change = effective.Change(applied, a.Revision)
	}
	a.Summary = a.summarise(append(slices.Clone(a.candidate.Drift), a.missingSANs.Drift()...))
	a.proposed = a.Change
	a.validity = validity
}

func (n *Node) describeCertificates() {
	const most = 32
	n.status.Certificates = nil
	for _, c := range n.Certificates() {
		shown := v1alpha1.CertificateStatus{Name: plan.Shorten(c.Name, 63), Authority: c.Authority(), Message: plan.Shorten(c.Problem, maxText)}
		if !c.Expires.IsZero() {
			shown.Expires = new(metav1.NewTime(c.Expires))
		}
		listed := slices.ContainsFunc(n.status.Certificates, func(s v1alpha1.CertificateStatus) bool { return s.Name == shown.Name })
		if len(n.status.Certificates) < most && !listed {
			n.status.Certificates = append(n.status.Certificates, shown)
		}
	}
}

// Unloaded names the components that still use an old certificate, because they started before the one in their kubeconfig was
// issued.
func (n *Node) Unloaded() (components string) {
	var names []string
	for _, c := range n.Certificates() {
		if mirror := n.Mirrors[c.User()]; mirror != nil && !c.Starts.IsZero() && n.Known() &&
			!n.mirrorIsOutdated(c.User(), mirror, n.record.Inspection.Manifests[c.User()].Pod) {
			for _, status := range mirror.Status.ContainerStatuses {
				if running := status.State.Running; status.Name == string(c.User()) && running != nil && !running.StartedAt.IsZero() &&
					running.StartedAt.Time.Before(c.Starts) {
					names = append(names, status.Name)
				}
			}
		}
	}
	return strings.Join(names, " and ")
}
