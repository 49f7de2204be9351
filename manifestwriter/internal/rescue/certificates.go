package rescue

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/certificates"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// expiry says when the first certificate expires without which no Job can start. The probes still pass after that.
type expiry struct {
	// controlPlane is for the certificates of etcd and the API server. A time is zero if it is not known.
	controlPlane, kubelet time.Time
	read                  time.Time
	// noticed is when the pod first found an expired certificate.
	noticed time.Time
}

// expiryInterval is the time between two readings of the certificates while all is well.
const expiryInterval = 10 * time.Minute

func (p *pod) isPast(moment time.Time) bool { return !moment.IsZero() && p.now.After(moment) }

func (p *pod) hasExpired() bool { return p.isPast(p.expiry.controlPlane) || p.isPast(p.expiry.kubelet) }

func (p *pod) readExpiry() {
	// Somebody may have put older files back, so the last reading does not rule out that an expiry is the cause of a failure.
	if !p.hasExpired() && p.watches[apiServer].last.healthy && p.now.Sub(p.expiry.read).Abs() < expiryInterval {
		return
	}
	noticed := p.expiry.noticed
	p.expiry = expiry{read: p.now, kubelet: certificates.KubeletClientExpiry(p.node)}
	for _, c := range certificates.Store(p.node, p.manifests).Survey() {
		if first := p.expiry.controlPlane; c.User().CarriesAPI() && !c.Expires.IsZero() && (first.IsZero() || c.Expires.Before(first)) {
			p.expiry.controlPlane = c.Expires
		}
	}
	if p.hasExpired() {
		p.expiry.noticed = cmp.Or(noticed, p.now)
	}
}

func (p *pod) renewCertificates(context.Context) *remedy {
	e := p.expiry
	if !p.hasExpired() || e.noticed.IsZero() || p.now.Sub(e.noticed) < p.After {
		return nil
	}
	cause := "the kubelet's client certificate expired at " + e.kubelet.Format(time.RFC3339)
	if p.isPast(e.controlPlane) {
		cause = "a certificate of the control plane expired at " + e.controlPlane.Format(time.RFC3339)
	}
	return &remedy{name: v1alpha1.RemedyRenewCertificates, cause: cause, about: fmt.Sprint(e.controlPlane.Unix(), e.kubelet.Unix()), run: p.renew}
}

// renew does not wait for the components, because they may need the other nodes to renew theirs too.
func (p *pod) renew(ctx context.Context, j *transaction.Journal, id string) (plan.Result, error) {
	n, validity := p.node, cmp.Or(p.Validity, kubeadm.DefaultCertificateValidity)
	defer p.forget()
	done := "renewed"
	if p.isPast(p.expiry.controlPlane) {
		result, err := certificates.RenewUnattended(ctx, n, j, plan.Request{ID: id, Validity: metav1.Duration{Duration: validity}})
		if err != nil {
			return result, err
		}
		if result = j.Decide(result); !result.Good() {
			return result, nil
		}
		done += " the control plane's certificates"
		if p.isPast(p.expiry.kubelet) {
			done += " and"
		}
	}
	if p.isPast(p.expiry.kubelet) {
		if err := certificates.RenewKubeletClient(n, p.manifests, validity); err != nil {
			return plan.Result{}, fmt.Errorf("renew the kubelet's client certificate: %w", err)
		}
		done += " the kubelet's client certificate"
	}
	// A new kubelet loads its certificate, and starts the components that have crashed without waiting for their back-off.
	until := n.Clock.Now().Add(validity).UTC().Format(time.RFC3339)
	return resultOf(id, done+" until "+until+", and restarted the kubelet", n.KillKubelet())
}

const (
	kubeletConf   = kubeadm.Dir + "/kubelet.conf"
	bootstrapFile = kubeadm.Dir + "/bootstrap-kubelet.conf"
	// bootstrapMark is stored on the nodes, and tells the pod's own file from somebody else's. So it must not change.
	bootstrapMark = "# Written by kubeadm-operator's rescue pod. This file has no credentials. It only lets the kubelet start, and run\n" +
		"# the rescue pod, after the kubelet's client certificate has expired.\n"
)

// keepBootstrapFile makes sure that the kubelet would start with an expired client certificate. Without a bootstrap kubeconfig it
// exits, and no static pod runs. It returns a warning, or "".
func (p *pod) keepBootstrapFile() (warning string) {
	const consequence = ", so the rescue pod would not run after a reboot with an expired kubelet certificate"
	pid, args := p.node.Processes.Kubelet()
	if pid == 0 {
		return p.record.Warning
	}
	const flag = "bootstrap-kubeconfig"
	if _, values := kubelet.WithoutFlags(args, []string{flag}); values[flag] != bootstrapFile {
		return "the kubelet does not run with --" + flag + "=" + bootstrapFile + consequence
	}
	if err := writeBootstrapFile(p.node); err != nil {
		return plan.Shorten(fmt.Sprintf("%s could not be written (%v)%s", bootstrapFile, err, consequence), longestText)
	}
	return ""
}

// writeBootstrapFile follows kubelet.conf, because a kubelet that uses the file copies its server and its CA into kubelet.conf.
func writeBootstrapFile(n *local.Node) error {
	have, err := n.ReadFile(bootstrapFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) || err == nil && !bytes.HasPrefix(have, []byte(bootstrapMark)) {
		return err
	}
	kubeconfig, err := n.ReadFile(kubeletConf)
	if err != nil {
		return err
	}
	want, err := pki.WithoutCredentials(kubeconfig)
	if want = append([]byte(bootstrapMark), want...); err != nil || bytes.Equal(have, want) {
		return err
	}
	return n.WriteFile(bootstrapFile, want)
}

func removeBootstrapFile(n *local.Node) error {
	if have, _ := n.ReadFile(bootstrapFile); !bytes.HasPrefix(have, []byte(bootstrapMark)) {
		return nil
	}
	return n.Remove(bootstrapFile)
}
