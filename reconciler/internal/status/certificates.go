package status

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/clusterconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/schedule"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

func certificatesStatus(c *clusterconfiguration.Cluster) (status v1alpha1.CertificatesStatus) {
	status.Kubelets = c.KubeletCertificates
	warn := func(format string, args ...any) {
		warning := plan.Shorten(fmt.Sprintf(format, args...), 1024)
		if len(status.Warnings) < maxListed && !slices.Contains(status.Warnings, warning) {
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
		due := c.Due(n)
		for i, certificate := range due {
			expires := "expires at " + certificate.Expires.Format(time.RFC3339)
			if c.Now.After(certificate.Expires) {
				expires = "expired at " + certificate.Expires.Format(time.RFC3339)
			}
			switch {
			case certificate.Authority():
				warn("the CA %s %s. Run `kubectl kubeadm certs extend-ca`", certificate.Name, expires)
			case !certificate.Renewable():
				warn("the certificate %s on %s %s, and the operator cannot renew it: %s",
					certificate.Name, n.Object.Name, expires, certificate.Problem)
			case i == slices.IndexFunc(due, pki.Certificate.Renewable):
				warn("the certificate %s on %s %s. %s", certificate.Name, n.Object.Name, expires, renewalAdvice(c, n))
			}
		}
		for _, authority := range n.Inspection().Rotating {
			if !slices.ContainsFunc(c.OperationObjects.Open, func(o *v1alpha1.Operation) bool { return o.Spec.Rotates() == authority }) {
				warn("a rotation of the %s has begun, and no Operation is carrying it out. To finish it, create that rotation again",
					authority.Description())
			}
		}
		if components := n.Unloaded(); components != "" {
			warn("%s on %s started before the certificates were renewed, and will stop working when the old certificates expire. "+
				"To load the new ones, run `kubectl kubeadm restart kube-controller-manager kube-scheduler`", components, n.Object.Name)
		}
	}
	return status
}

// renewalAdvice returns the sentences that follow the warning about a certificate that is due for renewal.
func renewalAdvice(c *clusterconfiguration.Cluster, n *nodeconfiguration.Node) string {
	switch err := c.Unrenewable(n); {
	case err != nil:
		return "The operator cannot renew it: " + err.Error()
	case c.Excludes(n.Object.Name):
		return "The node is excluded, so the operator does not renew it. Remove the node from spec.rollout.excludeNodes, " +
			"or copy the kubeadm-operator binary to the node and run `kubeadm-operator node renew` there as root"
	case !c.Config.Spec.Certificates.AutoRenew:
		return "Run `kubectl kubeadm certs renew`, or set spec.certificates.autoRenew to true"
	}
	if why := schedule.Forbids(c.Config.Spec.Rollout, work.NewOperation); why != nil {
		return "Automatic renewal is waiting: " + why.Message
	}
	return "Automatic renewal is on. Run `kubectl kubeadm operation list` to see its progress"
}
