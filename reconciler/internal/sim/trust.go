package sim

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"slices"
	"strings"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
)

const peersTrust = "every certificate in use is trusted by each running peer"

const (
	frontProxyCAFile     = pkiDir + "/front-proxy-ca.crt"
	frontProxyClientFile = pkiDir + "/front-proxy-client.crt"
	etcdCAFile           = pkiDir + "/etcd/ca.crt"
	etcdServerFile       = pkiDir + "/etcd/server.crt"
	etcdPeerFile         = pkiDir + "/etcd/peer.crt"
	etcdClientFile       = pkiDir + "/apiserver-etcd-client.crt"
	apiServerFile        = pkiDir + "/apiserver.crt"
	toKubeletFile        = pkiDir + "/apiserver-kubelet-client.crt"
	tokenKeysFile        = pkiDir + "/sa.pub"
	tokenSignerFile      = pkiDir + "/sa.key"
	adminConf            = kubeadm.Dir + "/admin.conf"
)

func kubeconfigOf(component v1alpha1.Component) string {
	return kubeadm.Dir + "/" + strings.TrimPrefix(string(component), "kube-") + ".conf"
}

// readAtStart lists the files that each program reads when it starts.
var readAtStart = map[v1alpha1.Component][]string{
	etcd: {etcdCAFile},
	apiServer: {
		clusterCAFile, frontProxyCAFile, etcdCAFile, etcdClientFile, toKubeletFile, frontProxyClientFile, tokenKeysFile, tokenSignerFile,
	},
	controllerManager: {kubeconfigOf(controllerManager), clusterCAFile, tokenSignerFile},
	scheduler:         {kubeconfigOf(scheduler)},
	kubeletComponent:  {kubeletConf, kubeletClientFile, clusterCAFile},
}

// loadedFiles are the contents of files, as a process has read them.
type loadedFiles map[string][]byte

func (n *node) load(files ...string) loadedFiles {
	loaded := loadedFiles{}
	for _, file := range files {
		loaded[file] = n.disk.Get(file)
	}
	return loaded
}

func (l loadedFiles) get(file string) trust.Bundle { return bundleIn(l[file]) }

func (n *node) onDisk(file string) trust.Bundle { return bundleIn(n.disk.Get(file)) }

// remembered saves the simulator from parsing and verifying the same files after every event.
func remembered[V any](compute func([]byte) V) func([]byte) V {
	known := map[string]V{}
	return func(data []byte) V {
		value, found := known[string(data)]
		if !found {
			if len(known) > 1000 {
				clear(known)
			}
			value = compute(data)
			known[string(data)] = value
		}
		return value
	}
}

// bundleIn returns the certificates in a file. For a file that has only keys, it returns their public halves.
var bundleIn = remembered(func(data []byte) trust.Bundle {
	certificates, _, hasKey := bytes.Cut(data, []byte("-----BEGIN EC PRIVATE KEY"))
	if hasKey && len(certificates) == 0 {
		data = must(x509.MarshalPKIXPublicKey(must(trust.ParseKey(data)).Public()))
		return trust.Bundle{must(trust.ParseAnchor(data))}
	}
	return must(trust.Parse(certificates))
})

var trustedByKubeconfig = remembered(func(kubeconfig []byte) trust.Bundle {
	data, _, err := pki.Trusted(kubeconfig)
	return bundleIn(must(data, err))
})

var userOfKubeconfig = remembered(func(kubeconfig []byte) trust.Bundle {
	return bundleIn(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(pki.Credentials(kubeconfig)).Leaf.Raw}))
})

func certificatesIn(bundle trust.Bundle) (all []*x509.Certificate) {
	for _, anchor := range bundle {
		all = append(all, anchor.Certificate)
	}
	return all
}

// trustHistory is what the checks remember about the cluster's authorities.
type trustHistory struct {
	// checked is the sum of the nodes' change counters at the last check.
	checked int
	// signed remembers whether the first certificate has signed the second.
	signed map[[2]*trust.Anchor]bool
	// skipped are the workers that the user has left out of a rotation, and that may therefore be locked out.
	skipped []*node
	// operation names the Operation that changes an authority. approved is true once the user has allowed one to be dropped.
	operation string
	spec      v1alpha1.OperationSpec
	approved  bool
	// requests are the kubelets' certificate signing requests.
	requests []*x509.CertificateRequest
}

// accepts reports whether a chain, or a key that signs tokens, leads to one of the roots. It ignores the dates.
func (h *trustHistory) accepts(roots, chain trust.Bundle) bool {
	if chain[0].Certificate == nil {
		return roots.Find(chain[0].ID) != nil
	}
	signs := func(ca *trust.Anchor) bool {
		pair := [2]*trust.Anchor{ca, chain[0]}
		if _, known := h.signed[pair]; !known {
			h.signed[pair] = ca.Signed(chain[0].Certificate)
		}
		return h.signed[pair]
	}
	return slices.ContainsFunc(roots, signs) || len(chain) > 1 && signs(chain[1]) && h.accepts(roots, chain[1:])
}

// party is one side of a connection: either what it presents, or what it trusts.
type party struct {
	node   string
	what   string
	bundle trust.Bundle
}

// link is a kind of connection. Everybody who trusts has to accept everything that is presented.
type link struct{ presented, trusting []party }

func (l *link) present(node, what string, bundles ...trust.Bundle) {
	for _, bundle := range bundles {
		l.presented = append(l.presented, party{node, what, bundle})
	}
}

func (l *link) trust(node, what string, bundle trust.Bundle) {
	l.trusting = append(l.trusting, party{node, what, bundle})
}

// links are the connections of a cluster, named after the server, and after the side that presents a certificate.
type links struct{ apiServers, apiClients, kubeletClients, frontProxy, etcd, tokens link }

func (l *links) all() []*link {
	return []*link{&l.apiServers, &l.apiClients, &l.kubeletClients, &l.frontProxy, &l.etcd, &l.tokens}
}

func (w *world) links() *links {
	l := &links{}
	for _, n := range w.nodes {
		if k := n.kubelet; k.pid != 0 && !slices.Contains(w.trust.skipped, n) {
			l.apiServers.trust(n.name, "the kubelet", trustedByKubeconfig(k.loaded[kubeletConf]))
			l.apiClients.present(n.name, "the kubelet's client certificate", k.loaded.get(kubeletClientFile))
			l.kubeletClients.trust(n.name, "the kubelet", k.loaded.get(clusterCAFile))
			if k.tokenKey != "" {
				l.tokens.present(n.name, "the token of a pod", trust.Bundle{{ID: k.tokenKey}})
			}
		}
		for _, s := range n.podSlots {
			if s.pod != nil && s.pod.component != "" && s.pod.process != nil && !s.pod.process.stopping {
				l.addProcess(n, s.pod)
			}
		}
	}
	l.frontProxy.trust("the API", "an aggregated API server", w.published(extensionsMap, frontProxyKey))
	// The user's kubeconfig, and the pods that never read their CA again, have to work until the approval.
	if first := certificateFiles[controlPlaneName(0)]; !w.trust.approved {
		l.apiServers.trust("the first day", "a client", bundleIn(first[clusterCAFile]))
		l.apiClients.present("the first day", "a kubeconfig", userOfKubeconfig(first[adminConf]))
	}
	return l
}

func (l *links) addProcess(n *node, pod *staticPod) {
	p, name := pod.process, string(pod.component)
	// An API server may or may not have read its client certificates again.
	either := func(file string) []trust.Bundle { return []trust.Bundle{p.loaded.get(file), n.onDisk(file)} }
	switch pod.component {
	case etcd:
		l.etcd.trust(n.name, name, p.loaded.get(etcdCAFile))
		l.etcd.present(n.name, "a certificate of etcd", n.onDisk(etcdServerFile), n.onDisk(etcdPeerFile))
	case apiServer:
		l.etcd.trust(n.name, name, p.loaded.get(etcdCAFile))
		l.etcd.present(n.name, etcdClientFile, either(etcdClientFile)...)
		l.apiServers.present(n.name, apiServerFile, n.onDisk(apiServerFile))
		l.apiClients.trust(n.name, name, p.reloaded.get(clusterCAFile))
		l.apiClients.present(n.name, adminConf, userOfKubeconfig(n.disk.Get(adminConf)))
		l.apiServers.trust(n.name, adminConf, trustedByKubeconfig(n.disk.Get(adminConf)))
		l.kubeletClients.present(n.name, toKubeletFile, either(toKubeletFile)...)
		l.frontProxy.present(n.name, frontProxyClientFile, either(frontProxyClientFile)...)
		l.tokens.trust(n.name, name, p.loaded.get(tokenKeysFile))
		l.tokens.present(n.name, "a token of "+name, p.loaded.get(tokenSignerFile))
	case controllerManager:
		l.tokens.present(n.name, "a token of "+name, p.loaded.get(tokenSignerFile))
		fallthrough
	default:
		kubeconfig := p.loaded[kubeconfigOf(pod.component)]
		l.apiServers.trust(n.name, name, trustedByKubeconfig(kubeconfig))
		l.apiClients.present(n.name, "the client certificate of "+name, userOfKubeconfig(kubeconfig))
	}
}

// checkTrust treats every connection as a new one, although a real connection that is open would hide a mistake for a while.
func (w *world) checkTrust() {
	changes := 0
	for _, n := range w.nodes {
		changes += n.changes + n.disk.Changes
	}
	if changes == w.trust.checked || !w.changesAuthority() {
		return
	}
	w.trust.checked = changes
	for _, l := range w.links().all() {
		for _, shown := range l.presented {
			for _, peer := range l.trusting {
				if !w.trust.accepts(peer.bundle, shown.bundle) {
					w.violate(peersTrust, "%s of %s does not trust %s of %s", peer.what, peer.node, shown.what, shown.node)
				}
			}
		}
	}
	for _, n := range w.controlPlane() {
		if s := n.listener(controllerManager); s != nil && len(n.onDisk(s.pod.flag(signingFlag))) != 1 {
			w.violate(peersTrust, "the controller manager of %s signs with a file that has several CAs, and so would exit", n.name)
		}
	}
}

// reloadClientCAs models how an API server reads its clients' CAs again within a minute, and adds them to a ConfigMap.
func (n *node) reloadClientCAs() {
	s := n.listener(apiServer)
	if s == nil || !n.w.changesAuthority() {
		return
	}
	switch p := s.pod.process; {
	case bytes.Equal(p.reloaded[clusterCAFile], n.disk.Get(clusterCAFile)) && bytes.Equal(p.reloaded[frontProxyCAFile], n.disk.Get(frontProxyCAFile)):
		p.reloadAt = time.Time{}
	case p.reloadAt.IsZero():
		p.reloadAt = time.Now().Add(pick(n.w, tick, tick, time.Minute))
	case reached(p.reloadAt):
		p.reloaded = n.load(clusterCAFile, frontProxyCAFile)
		n.changes++
	}
	if n.apiServes && !n.w.etcd.live.full {
		n.w.addToExtensions(clientCAKey, s.pod.process.reloaded.get(clusterCAFile))
		n.w.addToExtensions(frontProxyKey, s.pod.process.reloaded.get(frontProxyCAFile))
	}
}

// refreshTokens gives the node's pods new tokens when the kubelet starts, and after that at 80% of an hour.
func (n *node) refreshTokens() {
	if k := &n.kubelet; n.w.changesAuthority() && (k.tokenKey == "" || time.Since(k.tokenTime) > 48*time.Minute) {
		server := k.server
		if server == nil {
			server = n.balancedServer()
		}
		if s := server.listener(apiServer); s != nil {
			k.tokenKey = s.pod.process.loaded.get(tokenSignerFile)[0].ID
			k.tokenTime = time.Now()
			n.changes++
		}
	}
}

// balancedServer returns one of the API servers that the node reaches through the load balancer, or nil.
func (n *node) balancedServer() *node {
	serving := slices.DeleteFunc(slices.Clone(n.w.controlPlane()), func(other *node) bool { return !other.apiServes || !n.reaches(other) })
	if len(serving) == 0 {
		return nil
	}
	return pick(n.w, serving...)
}
