package clusterconfiguration

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
)

// authorityNotice is long, since replacing a CA is a project.
const authorityNotice = 180 * 24 * time.Hour

func (c *Cluster) dueAt(certificate pki.Certificate) time.Time {
	if certificate.Authority() {
		return certificate.Expires.Add(-authorityNotice)
	}
	return certificate.Expires.Add(-c.Config.Spec.Certificates.Window(c.Kubeadm.CertificateValidity))
}

// due returns the node's certificates that are, the first to expire first.
func (c *Cluster) due(n *nodeconfiguration.Node) pki.Certificates {
	due := slices.DeleteFunc(slices.Clone(n.Certificates()), func(certificate pki.Certificate) bool {
		return certificate.Expires.IsZero() || c.Now.Before(c.dueAt(certificate))
	})
	slices.SortStableFunc(due, func(a, b pki.Certificate) int { return a.Expires.Compare(b.Expires) })
	return due
}

// unrenewable returns why a renewal on the node would be refused, or nil.
func (c *Cluster) unrenewable(n *nodeconfiguration.Node) (err error) {
	for _, certificate := range n.Certificates() {
		if certificate.Renewable() {
			err = cmp.Or(err, n.Certificates().CanIssue(certificate, c.Now))
		}
	}
	return err
}

// RenewalDue returns since when a renewal has had something to do that it can do, or zero.
func (c *Cluster) RenewalDue() (since time.Time) {
	for _, n := range c.Nodes {
		if !n.Known() || c.Excludes(n.Object.Name) || c.unrenewable(n) != nil {
			continue
		}
		for _, certificate := range c.due(n) {
			if certificate.Renewable() && (since.IsZero() || c.dueAt(certificate).Before(since)) {
				since = c.dueAt(certificate)
			}
		}
	}
	return since
}

func (c *Cluster) certificatesStatus() (status v1alpha1.CertificatesStatus) {
	warn := func(format string, args ...any) {
		if warning := plan.Shorten(fmt.Sprintf(format, args...), 1024); len(status.Warnings) < maxListed && !slices.Contains(status.Warnings, warning) {
			status.Warnings = append(status.Warnings, warning)
		}
	}
	for _, n := range c.Nodes {
		for _, certificate := range n.Certificates() {
			first := &status.Expires
			if certificate.Authority() {
				first = &status.AuthorityExpires
			}
			if !certificate.Expires.IsZero() && (*first == nil || certificate.Expires.Before((*first).Time)) {
				*first = new(metav1.NewTime(certificate.Expires))
			}
		}
		if c.Kubeadm == nil {
			continue
		}
		due := c.due(n)
		for i, certificate := range due {
			expires := "expires at " + certificate.Expires.Format(time.RFC3339)
			if c.Now.After(certificate.Expires) {
				expires = "expired at " + certificate.Expires.Format(time.RFC3339)
			}
			switch {
			case certificate.Authority():
				warn("the CA %s %s, and nothing renews a CA", certificate.Name, expires)
			case !certificate.Renewable():
				warn("%s on %s %s, and a renewal does not cover it: %s", certificate.Name, n.Object.Name, expires, certificate.Problem)
			case i == slices.IndexFunc(due, pki.Certificate.Renewable):
				warn("%s on %s %s: %s", certificate.Name, n.Object.Name, expires, c.renewalAdvice(n))
			}
		}
		if components := n.Unloaded(); components != "" {
			warn("%s on %s started before the certificates were renewed, and will stop working when the old ones expire: create a restart Operation", components, n.Object.Name)
		}
	}
	return status
}

func (c *Cluster) renewalAdvice(n *nodeconfiguration.Node) string {
	switch err := c.unrenewable(n); {
	case err != nil:
		return "it cannot be renewed, since " + err.Error()
	case c.Excludes(n.Object.Name):
		return "take the node out of spec.rollout.excludeNodes, or run `kubeadm-operator node renew` there"
	case !c.Config.Spec.Certificates.AutoRenew:
		return "run `kubectl kubeadm certs renew`, or set spec.certificates.autoRenew"
	case c.Config.Spec.Rollout.Paused:
		return "autoRenew waits while spec.rollout.paused is set"
	}
	return "`kubectl kubeadm operation list` shows how far autoRenew has got"
}
