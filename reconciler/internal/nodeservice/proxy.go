package nodeservice

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/check"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/internal/proxy"
	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/guard"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

const (
	// betweenRenewals keeps a node with a wrong clock or a faulty disk from taking the writer slot in every pass.
	betweenRenewals = time.Minute
	// unreadyGracePeriod is how long a pod may be not Ready before it counts as unhealthy. It is longer than a mirror pod needs to
	// catch up after a restart.
	unreadyGracePeriod = 2 * time.Minute
)

// proxyService is kube-proxy on a node where it is, or will become, a static pod. The DaemonSet stays, and a label keeps it
// off the node. So a node that joins has a kube-proxy at once, and removing the label returns a node to the DaemonSet.
type proxyService struct {
	*service
	rendered
	// renewalDelay says why the token is not renewed now although it is due.
	renewalDelay string
}

// renderInputs is what a static pod depends on, apart from the cluster's spec and kubeadm's objects.
type renderInputs struct {
	config  *runtime.RawExtension
	version string
}

type rendered struct {
	request  plan.Proxy
	revision string
	err      error
}

func hasProxy(config *v1alpha1.NodeConfiguration) bool {
	return config != nil && (config.Spec.Proxy.Config != nil || config.Status.Proxy.DesiredRevision != "")
}

func labelled(node *corev1.Node) bool {
	return node.Labels[v1alpha1.ProxyLabel] == string(v1alpha1.ProxyStaticPod)
}

func newProxy(n *node) *service {
	s := &service{node: n, name: proxy.Name, specField: "proxy", status: &n.next.Proxy.AgentStatus}
	s.kind = &proxyService{service: s}
	return s
}

func (p *proxyService) found() *v1alpha1.StaticProxy { return &p.next.Proxy.StaticProxy }

func (p *proxyService) prepare() (wanted bool, err error) {
	d, own, version := &p.daemonSet, p.spec.Proxy, p.object.Status.NodeInfo.KubeletVersion
	switch key := (renderInputs{own.Config, version}); {
	case p.pools.ProxyError != nil:
		return false, p.pools.ProxyError
	case !d.static() && own.Config != nil: // This comes before the next case, because the DaemonSet may not have been read.
		return false, errors.New("a node or a pool can have its own kube-proxy config only if spec.proxy.mode is StaticPod in the ClusterConfiguration")
	case d.object == nil:
		return false, errNoDaemonSet
	case !d.covers(p.object):
		// This happens if someone changes the selector of a DaemonSet that looks unused, in order to disable it.
		p.rendered = rendered{revision: digest.Of("none"), request: plan.Proxy{Risks: map[string]guard.Objection{proxy.ModeField: {
			Guard:   v1alpha1.GuardProxyAgreement,
			Message: "the node would be left with no kube-proxy, because the DaemonSet's node selector or affinity no longer matches the node",
		}}}}
	case !d.static():
		p.rendered = rendered{revision: digest.Of(string(v1alpha1.ProxyDaemonSet))}
	case d.renders[key].revision == "":
		d.renders[key] = d.render(own, version)
		fallthrough
	default:
		p.rendered = d.renders[key]
	}
	if p.err != nil {
		return false, p.err
	}
	wanted = p.request.Pod != nil || labelled(p.object) || p.found().Image != "" || p.startingUp() != ""
	p.request.Account = d.account.UID
	p.request.Fresh = p.status.AppliedRevision == ""
	p.status.DesiredRevision = p.revision
	return wanted, nil
}

// render returns the static pod and its files, for a node with the given spec.proxy and kubelet version.
func (d *daemonSet) render(own v1alpha1.Proxy, kubeletVersion string) (r rendered) {
	cluster, errCluster := proxy.Schema.Merge(d.Config.Spec.Proxy.Config)
	values, errOwn := proxy.Schema.Merge(own.Config)
	text, _, errText := d.config.with(cluster.With(values))
	r.err = cmp.Or(errCluster, errOwn, errText)
	if r.err != nil {
		return r
	}
	if d.account.UID == "" || d.ca.Data[corev1.ServiceAccountRootCAKey] == "" {
		return rendered{err: fmt.Errorf("a static kube-proxy needs ServiceAccount %s/%s and ConfigMap %s, but at least one of them is missing",
			metav1.NamespaceSystem, proxy.Name, trust.RootCAName)}
	}
	pod, errPod := proxy.StaticPod(&d.object.Spec.Template, kubeletVersion, text)
	file, errFile := proxy.Schema.Parse(text)
	if err := cmp.Or(errPod, errFile); err != nil {
		return rendered{err: fmt.Errorf("the DaemonSet cannot be converted into a static pod: %w", err)}
	}
	files := effective.Contents{proxy.CAFile: {Data: []byte(d.ca.Data[corev1.ServiceAccountRootCAKey]), Public: true}}
	for key, data := range d.config.stored.Data {
		files[path.Join(proxy.ConfigDir, key)] = effective.Content{Data: []byte(data), Public: true}
	}
	// The revision uses the parsed config instead of its text, so that formatting does not change the revision.
	delete(files, proxy.ConfigFile)
	r.revision = digest.Of(digest.JSON(pod), digest.JSON(files), digest.JSON(file.Object))
	files[proxy.ConfigFile] = effective.Content{Data: text, Public: true}
	r.request = plan.Proxy{Pod: pod, Files: files, Risks: proxy.Risks(d.config.values(), cluster, values, d.Kubeadm.Facts.PodSubnet)}
	return r
}

func (p *proxyService) forget() { p.next.Proxy = v1alpha1.ProxyStatus{} }

// fillRequest makes the check Job run in kube-proxy's image, which also pulls that image onto the node.
func (p *proxyService) fillRequest(request *plan.Request) {
	request.Proxy = new(p.request)
	request.Image = staticpod.Image(p.request.Pod, proxy.Name)
}

// inputs changes when the manifest is edited by hand or the service account is replaced, so that the node is checked again at
// once.
func (p *proxyService) inputs() string {
	mirror := cmp.Or(p.daemonSet.mirrors[p.object.Name], &corev1.Pod{})
	return string(p.daemonSet.account.UID) + mirror.Annotations[corev1.MirrorPodAnnotationKey]
}

func (p *proxyService) noteResult(result *plan.Result, attempt *v1alpha1.Attempt) {
	if result.Proxy != nil {
		*p.found() = *result.Proxy
	}
	if attempt != nil && result.Good() {
		p.status.AppliedRevision = attempt.Revision
	}
}

func (p *proxyService) applied() {}

func (p *proxyService) asksForCertificate() bool { return false }

func (p *proxyService) describe(w *work.Work) {
	d := &p.daemonSet
	w.Repair = d.staysUnready(cmp.Or(d.mirrors[p.object.Name], d.pods[p.object.Name]))
	if p.daemonSet.begun() {
		w.Unsafe = "the change to " + daemonSetName + " has to finish first" + work.NoAction
	}
}

func (p *proxyService) tokenDue() bool {
	found := p.found()
	return p.assessed && found.Image != "" && !p.writing() && (found.TokenRenewal == nil || p.Now.After(found.TokenRenewal.Time))
}

func (p *proxyService) renewal() []work.Proposal {
	if !p.tokenDue() || p.config == nil {
		return nil
	}
	if last := p.status.LastAttempt; last != nil && last.CompletionTime != nil && p.Now.Sub(last.CompletionTime.Time) < betweenRenewals {
		p.renewalDelay = "the operator waits a minute after the last write, whose result was: " + last.Message
		return nil
	}
	return []work.Proposal{{
		Work:  p.work(work.Renewal),
		Start: func(ctx context.Context) error { return p.begin(ctx, work.Renewal) },
		Wait: func(why condition.Finding) {
			switch why.Reason {
			case v1alpha1.ReasonQueued:
			case v1alpha1.ReasonWaitingAtGate, v1alpha1.ReasonRetrying:
				p.renewalDelay = why.Message
			default:
				p.renewalDelay = "the spec does not allow writing to this node: " + why.Message
			}
		},
	}}
}

func (p *proxyService) start(ctx context.Context, request *plan.Request, attempt *v1alpha1.Attempt) error {
	request.Image = ""
	if attempt.Purpose == v1alpha1.PurposeRenewal {
		request.Proxy = &plan.Proxy{Renew: true, Account: p.daemonSet.account.UID}
		attempt.Revision = p.status.AppliedRevision
		attempt.Message = "renewing its service account token, with no restart"
	} else if request.Proxy.Pod == nil {
		return nil
	} else if p.found().Image != "" {
		// A node's first static pod gets no check, because the DaemonSet's pod is already being removed when the writer
		// starts.
		request.Checks = p.checksFor(request.Change, check.Services)
	}
	var err error
	request.Proxy.Token, err = newToken(ctx, p.Cluster)
	return err
}

// startingUp keeps the next node from returning to the DaemonSet until the DaemonSet has a Ready pod on this node.
func (p *proxyService) startingUp() string {
	d := &p.daemonSet
	ready, _ := nodeconfiguration.PodReady(cmp.Or(d.pods[p.object.Name], &corev1.Pod{}))
	if ready || d.static() || p.status.LastAttempt == nil || !d.covers(p.object) || p.writing() || p.found().Image != "" {
		return ""
	}
	return fmt.Sprintf("%s has no Ready pod on %s yet", daemonSetName, p.object.Name)
}

// staysUnready reports whether a kube-proxy pod has been not Ready for longer than it needs to start.
func (d *daemonSet) staysUnready(pod *corev1.Pod) bool {
	ready, since := nodeconfiguration.PodReady(cmp.Or(pod, &corev1.Pod{}))
	return !ready && !since.IsZero() && d.Now.Sub(since) > unreadyGracePeriod
}

func (p *proxyService) findings() (all []condition.Finding) {
	if why := p.startingUp(); why != "" && p.Config != nil &&
		p.Now.Sub(p.status.LastAttempt.StartTime.Time) > p.Config.Spec.Rollout.Timeout.Duration {
		why += ", so the node's Service rules are no longer updated. Fix that pod, or set spec.proxy.mode to StaticPod again"
		all = append(all, condition.Finding{Reason: v1alpha1.ReasonUnhealthy, Message: why})
	} else if why != "" {
		all = append(all, condition.Finding{Reason: v1alpha1.ReasonStarting, Message: why + work.NoActionYet})
	}
	all = append(all, p.disagreements()...)
	found := p.found()
	if found.Image != "" && !p.writing() && p.daemonSet.staysUnready(p.daemonSet.mirrors[p.object.Name]) {
		all = append(all, p.finding(v1alpha1.ReasonUnhealthy, "is not Ready. To see why, run `kubectl -n %s logs %s-%s`",
			metav1.NamespaceSystem, proxy.Name, p.object.Name))
	}
	switch why := cmp.Or(p.renewalDelay, "another write has to finish first"); {
	case !p.tokenDue():
	case found.TokenExpires == nil:
		all = append(all, p.finding(v1alpha1.ReasonUnhealthy, "has no valid token, and cannot get a new one yet: %s", why))
	case p.Now.Sub(found.TokenRenewal.Time) > found.TokenExpires.Sub(p.Now):
		all = append(all, p.finding(v1alpha1.ReasonUnhealthy, "has a token that expires at %s, and cannot get a new one yet: %s",
			found.TokenExpires.UTC().Format(time.RFC3339), why))
	}
	return all
}

// disagreements reports fields that must be the same on all nodes, and that differ here although nothing changed on this node.
// That happens if the node's spec sets the same value as the cluster's, and the cluster's value changes later.
func (p *proxyService) disagreements() (all []condition.Finding) {
	if p.request.Pod == nil || !p.checked || len(p.status.Drift) > 0 ||
		slices.ContainsFunc(p.Config.Spec.Rollout.AllowUnsafe, func(w v1alpha1.Waiver) bool {
			return w.Guard == v1alpha1.GuardProxyAgreement
		}) {
		return nil
	}
	for _, field := range slices.Sorted(maps.Keys(p.request.Risks)) {
		if risk := p.request.Risks[field]; risk.Guard == v1alpha1.GuardProxyAgreement {
			all = append(all, p.finding(v1alpha1.ReasonGuarded,
				"overrides a setting that has since changed for the rest of the cluster: %s", risk.Message))
		}
	}
	return all
}

// act sets or removes ProxyLabel, depending on whether the node had a static kube-proxy when it was last checked.
func (p *proxyService) act(ctx context.Context) error {
	static := p.writing() || p.found().Image != ""
	if static {
		if err := p.daemonSet.keepOffLabelled(ctx); err != nil {
			return err
		}
	}
	if static == labelled(p.object) || p.status.LastCheck == nil {
		return nil
	}
	patch := client.MergeFrom(p.object)
	p.object = p.object.DeepCopy() // Later passes share the Node.
	delete(p.object.Labels, v1alpha1.ProxyLabel)
	if static {
		metav1.SetMetaDataLabel(&p.object.ObjectMeta, v1alpha1.ProxyLabel, string(v1alpha1.ProxyStaticPod))
	}
	p.Moved = true
	if err := p.Client.Patch(ctx, p.object, patch); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("set %s on Node %s: %w", v1alpha1.ProxyLabel, p.object.Name, err)
	}
	return nil
}
