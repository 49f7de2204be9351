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

// Certificates returns the node's as last inspected.
func (n *Node) Certificates() pki.Certificates {
	if n.record.Inspection == nil {
		return nil
	}
	return n.record.Inspection.Certificates
}

// proposeNames adds to a component's change the names that its certificates lack.
func (n *Node) proposeNames(a *assessment, policy v1alpha1.DriftPolicy, validity time.Duration) {
	for _, list := range a.Name.SANLists() {
		if c := n.Certificates().For(list); len(a.target.SANs[list]) > 0 && c.Expires.IsZero() && len(n.Certificates()) > 0 {
			a.warnings = append(a.warnings, plan.Shorten(fmt.Sprintf("%s is not applied, since the certificate was %s", list, c.Problem), maxText))
		}
	}
	applied := n.status.Component(a.Name).AppliedRevision
	a.drift = append(slices.Clone(a.drift), a.names.Drift()...)
	if len(a.names) == 0 || a.blocked != nil || policy == v1alpha1.DriftReport && applied == a.Revision {
		a.names = nil
		a.target.SANs = nil // so a writer adds none
		return
	}
	if err := a.names.CanIssue(n.Certificates(), n.Now); err != nil {
		a.fileProblem = true
		a.block(false, v1alpha1.ReasonCannotReissue, "is not changed (%s), since %v. Mend that, or take the names out of the spec", effective.Describe(a.names.Drift()), err)
		return
	}
	if a.Change == "" {
		a.Change = effective.Change(applied, a.Revision)
	}
	a.Summary = plan.Shorten(effective.Describe(append(slices.Clone(a.candidate.Drift), a.names.Drift()...)), 1000)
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
		if len(n.status.Certificates) < most && !slices.ContainsFunc(n.status.Certificates, func(s v1alpha1.CertificateStatus) bool { return s.Name == shown.Name }) {
			n.status.Certificates = append(n.status.Certificates, shown)
		}
	}
}

// Unloaded names the components that have been running since before their kubeconfig's certificate was issued.
func (n *Node) Unloaded() (components string) {
	var names []string
	for _, c := range n.Certificates() {
		if mirror := n.Mirrors[c.User()]; mirror != nil && !c.Starts.IsZero() && n.Known() && !n.lags(c.User(), mirror, n.record.Inspection.Manifests[c.User()].Pod) {
			for _, status := range mirror.Status.ContainerStatuses {
				if running := status.State.Running; status.Name == string(c.User()) && running != nil && !running.StartedAt.IsZero() && running.StartedAt.Time.Before(c.Starts) {
					names = append(names, status.Name)
				}
			}
		}
	}
	return strings.Join(names, " and ")
}
