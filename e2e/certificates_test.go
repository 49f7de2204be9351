//go:build e2e

package e2e

import (
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/lab"
)

const pkiDir = "/etc/kubernetes/pki/"

func TestCertificates(t *testing.T) {
	c := installed(t, lab.Options{ControlPlanes: 3, Workers: 1}, "it waits for certificates to expire")
	c.step(t, "a new name is served beside the old ones", c.addName)
	c.step(t, "with no CA key, or an expired CA, nothing is written", c.refuseRenewal)
	c.step(t, "a renewal covers the same certificates as kubeadm's, and no client notices", c.renew)
	c.step(t, "autoRenew renews short-lived certificates once, and the cluster still works after the old ones expire", c.autoRenew)
	c.step(t, "a cluster that boots with expired certificates is renewed on its nodes", c.renewExpired)
}

// servedCertificate returns the certificate that a node presents at a port of its own address.
func (c *cluster) servedCertificate(t *testing.T, node, port string) *x509.Certificate {
	t.Helper()
	// Only the handshake matters: etcd's peer port may end the request with no answer.
	text := c.run(t, node, "sh", "-ec", `curl --silent --insecure --output /dev/null $(test -e "$1.crt" && echo --cert "$1.crt" --key "$1.key") --write-out '%{certs}' "https://$(hostname -I | cut -d' ' -f1 | sed 's/.*:.*/[&]/'):$0/version" || true`,
		port, pkiDir+"etcd/peer")
	chain, err := certutil.ParseCertsPEM([]byte(text))
	must(t, err)
	return chain[0]
}

func (c *cluster) certificateOnDisk(t *testing.T, node, name string) *x509.Certificate {
	t.Helper()
	chain, err := certutil.ParseCertsPEM([]byte(c.run(t, node, "cat", pkiDir+name+".crt")))
	must(t, err)
	return chain[0]
}

func names(certificate *x509.Certificate) []string {
	all := slices.Clone(certificate.DNSNames)
	for _, ip := range certificate.IPAddresses {
		all = append(all, ip.String())
	}
	return slices.Sorted(slices.Values(all))
}

func (c *cluster) addName(t *testing.T) {
	added := map[string]string{"6443": "api.example.org", "2379": "192.0.2.7", "2380": "$(NODE_NAME).peers.example.org"}
	want := map[string][]string{}
	for _, node := range c.ControlPlanes {
		for port, name := range added {
			want[node+port] = slices.Sorted(slices.Values(append(names(c.servedCertificate(t, node, port)), strings.ReplaceAll(name, "$(NODE_NAME)", node))))
		}
	}
	before, reads := c.snapshot(t), c.watchAPI(t, 1)
	c.addExamples(t, example(t, "api-name.yaml"))
	c.edit(t, func(spec *v1alpha1.ClusterConfigurationSpec) {
		spec.Etcd.Local.ServerCertSANs, spec.Etcd.Local.PeerCertSANs = []string{added["2379"]}, []string{added["2380"]}
	})
	c.waitReady(t)
	reads()
	c.requireUnchanged(t, before)
	for _, node := range c.ControlPlanes {
		for port := range added {
			if diff := cmp.Diff(want[node+port], names(c.servedCertificate(t, node, port))); diff != "" {
				t.Errorf("%s:%s (-want +got):\n%s", node, port, diff)
			}
		}
	}
	c.kubectl(t, "get", "--raw=/readyz", "--tls-server-name=api.example.org")
	requireWords(t, c.kubectl(t, "get", "--namespace=kube-system", "configmap/kubeadm-config", "--output=yaml"), "api.example.org", "192.0.2.7", "localhost")
}

func (c *cluster) refuseRenewal(t *testing.T) {
	node := c.ControlPlanes[0]
	refused := func(words ...string) {
		t.Helper()
		before := c.files(t, "pki", "manifests", "*.conf")
		out := c.cli(t, "certs renew", 1, append(words, "nothing was written")...)
		c.cli(t, "operation abort "+regexp.MustCompile(`renew-\w+`).FindString(out), 0)
		if diff := cmp.Diff(before, c.files(t, "pki", "manifests", "*.conf")); diff != "" {
			t.Errorf("files have changed:\n%s", diff)
		}
	}
	c.run(t, node, "mv", pkiDir+"etcd/ca.key", "/opt/")
	refused("the CA etcd-ca cannot sign", pkiDir+"etcd/ca.key is not on the node")
	c.run(t, node, "mv", "/opt/ca.key", pkiDir+"etcd/")

	text := c.run(t, node, "cat", pkiDir+"front-proxy-ca.crt")
	c.put(t, node, pkiDir+"front-proxy-ca.crt", c.expiredCA(t, node, "front-proxy-ca"))
	refused("the CA front-proxy-ca expired at")
	c.put(t, node, pkiDir+"front-proxy-ca.crt", []byte(text))
}

// expiries returns the expiry date of each certificate on a node, according to kubeadm.
func (c *cluster) expiries(t *testing.T, node string) map[string]time.Time {
	t.Helper()
	var report struct {
		Certificates []struct {
			Name           string
			ExpirationDate time.Time
			Missing        bool
		}
	}
	out := c.run(t, node, "sh", "-c", "kubeadm certs check-expiration --output=json 2>/dev/null")
	must(t, json.Unmarshal([]byte(out[max(0, strings.Index(out, "{")):]), &report))
	dates := map[string]time.Time{}
	for _, certificate := range report.Certificates {
		if !certificate.Missing {
			dates[certificate.Name] = certificate.ExpirationDate
		}
	}
	if len(dates) < 10 {
		t.Fatal(out)
	}
	return dates
}

// requireRenewed requires that kubeadm reports new certificates, that the status has the same dates, and that the API server and
// etcd serve the certificates that are on disk.
func (c *cluster) requireRenewed(t *testing.T, since time.Time, validity time.Duration) {
	t.Helper()
	c.waitReady(t)
	for _, node := range c.ControlPlanes {
		shown := c.nodeConfig(t, node).Status.Certificates
		for name, expires := range c.expiries(t, node) {
			if issued := expires.Add(-validity); issued.Before(since.Truncate(time.Second)) || issued.After(time.Now()) {
				t.Errorf("%s on %s expires at %s", name, node, expires)
			}
			if !slices.ContainsFunc(shown, func(s v1alpha1.CertificateStatus) bool { return s.Name == name && s.Expires.Time.Equal(expires) }) {
				t.Errorf("the status does not say that %s on %s expires at %s: %v", name, node, expires, shown)
			}
		}
		for port, name := range map[string]string{"6443": "apiserver", "2379": "etcd/server", "2380": "etcd/peer"} {
			if !c.servedCertificate(t, node, port).Equal(c.certificateOnDisk(t, node, name)) {
				t.Errorf("%s:%s does not serve %s", node, port, name)
			}
		}
	}
}

func (c *cluster) renew(t *testing.T) {
	start, before, reads := time.Now(), c.snapshot(t), c.watchAPI(t, 3)
	c.cli(t, "certs renew", 0, "renewed 1", "kube-apiserver has reloaded its certificates", "kube-scheduler has restarted")
	c.requireRenewed(t, start, 365*24*time.Hour)
	reads()
	for key, after := range c.snapshot(t) {
		_, component, _ := strings.Cut(key, "/")
		if restarted := after.Process.PID != before[key].Process.PID; restarted == v1alpha1.Component(component).CarriesAPI() {
			t.Errorf("%s: restarted is %t", key, restarted)
		}
	}
	c.cli(t, "certs list", 0, "admin.conf", "front-proxy-ca", "kubelet.conf")
}

// shortenCertificates uses kubeadm to give every control-plane node short-lived certificates. It returns when the last of them will expire.
func (c *cluster) shortenCertificates(t *testing.T, validity time.Duration) time.Time {
	for _, node := range c.ControlPlanes {
		c.put(t, node, "/opt/short.yaml", fmt.Appendf(nil, "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.3\ncertificateValidityPeriod: %s\n", validity))
		c.run(t, node, "kubeadm", "certs", "renew", "all", "--config=/opt/short.yaml")
	}
	return time.Now().Add(validity)
}

func waitUntilExpired(t *testing.T, moment time.Time) {
	eventually(t, "the old certificates have expired", func() error {
		if left := time.Until(moment); left > 0 {
			return fmt.Errorf("%s are left", left)
		}
		return nil
	})
}

// requireWorking checks what an expired certificate would break: the renewal of leases, and reading logs through each API server.
func (c *cluster) requireWorking(t *testing.T) {
	t.Helper()
	since := time.Now()
	for _, name := range []v1alpha1.Component{controllerManager, scheduler} {
		eventually(t, string(name)+" renews its lease", func() error {
			lease := &coordinationv1.Lease{}
			if err := c.client.Get(t.Context(), client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: string(name)}, lease); err != nil || lease.Spec.RenewTime.After(since) {
				return err
			}
			return errors.New("the lease has not been renewed yet")
		})
	}
	for _, node := range c.ControlPlanes {
		eventually(t, "logs can be read through "+node, func() error {
			_, err := c.Exec(t.Context(), node, nil, "kubectl", "--kubeconfig=/etc/kubernetes/admin.conf", "--server=https://"+node+":6443",
				"logs", "--namespace=kube-system", "--tail=1", "kube-scheduler-"+node)
			return err
		})
	}
}

func (c *cluster) autoRenew(t *testing.T) {
	stored := &corev1.ConfigMap{}
	must(t, c.client.Get(t.Context(), client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "kubeadm-config"}, stored))
	stored.Data["ClusterConfiguration"] = regexp.MustCompile(`(?m)^certificateValidityPeriod: .*`).ReplaceAllString(stored.Data["ClusterConfiguration"], "certificateValidityPeriod: 12h")
	must(t, c.client.Update(t.Context(), stored))
	expiry := c.shortenCertificates(t, 6*time.Minute)
	c.operate(t, "load", "restart: {components: [kube-controller-manager, kube-scheduler]}")
	c.awaitPhase(t, "load", v1alpha1.PhaseSucceeded)
	c.waitReady(t)
	c.cli(t, "certs list", 1, "Run `kubectl kubeadm certs renew`")

	start, reads := time.Now(), c.watchAPI(t, 3)
	c.edit(t, func(spec *v1alpha1.ClusterConfigurationSpec) { spec.Certificates.AutoRenew = true })
	made := func() []string {
		return regexp.MustCompile(`auto-renew-\S+`).FindAllString(c.kubectl(t, "get", "operations", "--output=name"), -1)
	}
	eventually(t, "autoRenew has created an Operation", func() error {
		if len(made()) == 0 {
			return errors.New("there is none")
		}
		return nil
	})
	c.awaitPhase(t, made()[0], v1alpha1.PhaseSucceeded)
	c.requireRenewed(t, start, 12*time.Hour)
	waitUntilExpired(t, expiry)
	c.requireWorking(t)
	// The new certificates also expire within renewBefore, but that must not start another renewal.
	consistently(t, 30*time.Second, func() error {
		if all := made(); len(all) != 1 {
			return fmt.Errorf("want one Operation, have %s", all)
		}
		return nil
	})
	reads()
	c.edit(t, func(spec *v1alpha1.ClusterConfigurationSpec) { spec.Certificates.AutoRenew = false })
}

// bootWithExpiredCertificates lets the certificates expire, reboots the control plane, and requires the API to stay down.
func (c *cluster) bootWithExpiredCertificates(t *testing.T) {
	waitUntilExpired(t, c.shortenCertificates(t, 10*time.Second))
	for _, node := range c.ControlPlanes {
		must(t, c.PowerOff(t.Context(), node))
	}
	for _, node := range c.ControlPlanes {
		must(t, c.PowerOn(t.Context(), node))
	}
	c.requireAPIStaysDown(t)
}

func (c *cluster) requireAPIStaysDown(t *testing.T) {
	t.Helper()
	consistently(t, 40*time.Second, func() error {
		if _, err := c.Kubectl(t.Context(), "get", "--raw=/readyz", "--request-timeout=3s"); err == nil {
			return errors.New("the API answers although its certificates have expired")
		}
		return nil
	})
}

func (c *cluster) renewExpired(t *testing.T) {
	c.bootWithExpiredCertificates(t)
	start := time.Now()
	for _, node := range c.ControlPlanes {
		c.putFile(t, node, "../bin/kubeadm-operator", "/opt/kubeadm-operator")
		requireWords(t, c.run(t, node, "/opt/kubeadm-operator", "node", "inspect"), "EXPIRED")
		t.Log(c.run(t, node, "/opt/kubeadm-operator", "node", "renew"))
	}
	c.requireWorking(t)
	for _, node := range c.ControlPlanes {
		eventually(t, "the operator has seen "+node, func() error {
			if ready := meta.FindStatusCondition(c.nodeConfig(t, node).Status.Conditions, v1alpha1.ConditionReady); ready.LastTransitionTime.Time.Before(start) {
				return errors.New(ready.Message)
			}
			return nil
		})
	}
	c.requireRenewed(t, start, 365*24*time.Hour)
}
