package sim

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strconv"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/sim/memapi"
)

// These ConfigMaps hold CAs.
var (
	extensionsMap  = types.NamespacedName{Namespace: metav1.NamespaceSystem, Name: "extension-apiserver-authentication"}
	rootCAMap      = types.NamespacedName{Namespace: metav1.NamespaceDefault, Name: trust.RootCAName}
	clusterInfoMap = types.NamespacedName{Namespace: metav1.NamespacePublic, Name: "cluster-info"}
)

const (
	clientCAKey   = "client-ca-file"
	frontProxyKey = "requestheader-client-ca-file"
	signingFlag   = "cluster-signing-cert-file"
)

func (w *world) publishFirstCA() {
	first := certificateFiles[controlPlaneName(0)]
	put := func(name types.NamespacedName, data map[string]string) {
		w.api.Put(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}, Data: data})
	}
	put(extensionsMap, map[string]string{clientCAKey: string(first[clusterCAFile]), frontProxyKey: string(first[frontProxyCAFile])})
	put(rootCAMap, map[string]string{corev1.ServiceAccountRootCAKey: string(first[clusterCAFile])})
	put(clusterInfoMap, map[string]string{"kubeconfig": string(kubeconfig(balancerAddress, first[clusterCAFile], ""))})
	w.trust.signed = map[[2]*trust.Anchor]bool{}
}

func (w *world) configMap(name types.NamespacedName) *corev1.ConfigMap {
	return memapi.Get[*corev1.ConfigMap](&w.api, name.Namespace, name.Name)
}

func (w *world) published(name types.NamespacedName, key string) trust.Bundle {
	return bundleIn([]byte(w.configMap(name).Data[key]))
}

func (w *world) publish(name types.NamespacedName, key string, data []byte) {
	if w.configMap(name).Data[key] != string(data) {
		memapi.Edit(&w.api, w.configMap(name), func(object *corev1.ConfigMap) { object.Data[key] = string(data) })
	}
}

// addToExtensions never takes a CA out, and neither does a real API server.
func (w *world) addToExtensions(key string, cas trust.Bundle) {
	for _, ca := range cas {
		had := w.published(extensionsMap, key)
		if !slices.ContainsFunc(had, func(other *trust.Anchor) bool { return other.Certificate.Equal(ca.Certificate) }) {
			w.publish(extensionsMap, key, slices.Concat(had, trust.Bundle{ca}).Encode())
		}
	}
}

func (w *world) publishRootCA() {
	if w.changesAuthority() && !w.etcd.live.full {
		w.publish(rootCAMap, corev1.ServiceAccountRootCAKey, w.controllers.process.loaded[clusterCAFile])
	}
}

// apiCall is a request that a writer sends to an API server.
type apiCall struct {
	*http.Request
	server *node
	user   *x509.Certificate
}

type handler func(apiCall) []byte

var handlers = map[string]handler{
	"selfsubjectreviews": func(call apiCall) []byte {
		review := authenticationv1.SelfSubjectReview{}
		review.Status.UserInfo.Username = call.user.Subject.CommonName
		return must(json.Marshal(review))
	},
	"certificatesigningrequests": createSigningRequest,
	"jwks": func(call apiCall) []byte {
		var keys []map[string]string
		for _, key := range call.loaded().get(tokenKeysFile) {
			keys = append(keys, map[string]string{"kid": key.ID})
		}
		return fmt.Appendf(nil, `{"keys": %s}`, must(json.Marshal(keys)))
	},
	"token": func(call apiCall) []byte {
		header := fmt.Appendf(nil, `{"kid": %q}`, call.loaded().get(tokenSignerFile)[0].ID)
		status := authenticationv1.TokenRequestStatus{Token: base64.RawURLEncoding.EncodeToString(header) + ".claims.signature"}
		return must(json.Marshal(authenticationv1.TokenRequest{Status: status}))
	},
	"secrets": func(apiCall) []byte { return must(json.Marshal(corev1.SecretList{})) },
	"metrics": func(apiCall) []byte { return nil },
}

// handlerFor returns nil for a probe.
func handlerFor(request *http.Request) handler {
	if path.Base(path.Dir(request.URL.Path)) == "certificatesigningrequests" {
		return readSigningRequest
	}
	if request.URL.Port() != strconv.Itoa(probePorts[apiServer]) {
		return nil
	}
	return handlers[path.Base(request.URL.Path)]
}

func (call apiCall) loaded() loadedFiles { return call.server.serving(apiServer).loaded }

func (c *container) callAPI(request *http.Request, user *tls.Certificate, serve handler) (*http.Response, error) {
	c.process.Check()
	w := c.n.w
	server := c.n.balancedServer()
	if at := slices.IndexFunc(w.nodes, func(n *node) bool { return n.address == request.URL.Hostname() }); at >= 0 {
		server = w.nodes[at]
	}
	if server == nil || server.serving(apiServer) == nil || !c.n.reaches(server) {
		return nil, errUnreachable
	}
	response := &http.Response{StatusCode: http.StatusUnauthorized, Status: "401 Unauthorized", Body: http.NoBody}
	response.TLS = &tls.ConnectionState{PeerCertificates: certificatesIn(server.onDisk(apiServerFile))}
	if slices.ContainsFunc(server.serving(apiServer).reloaded.get(clusterCAFile), func(ca *trust.Anchor) bool { return ca.Signed(user.Leaf) }) {
		response.StatusCode = http.StatusOK
		response.Body = io.NopCloser(bytes.NewReader(serve(apiCall{request, server, user.Leaf})))
	}
	return response, nil
}

func createSigningRequest(call apiCall) []byte {
	var object certificatesv1.CertificateSigningRequest
	err := json.NewDecoder(call.Body).Decode(&object)
	block, _ := pem.Decode(must(object.Spec.Request, err))
	h := &call.server.w.trust
	object.Name = strconv.Itoa(len(h.requests))
	h.requests = append(h.requests, must(x509.ParseCertificateRequest(block.Bytes)))
	return must(json.Marshal(object))
}

func readSigningRequest(call apiCall) []byte {
	w := call.server.w
	request := w.trust.requests[must(strconv.Atoi(path.Base(call.URL.Path)))]
	var object certificatesv1.CertificateSigningRequest
	object.Status.Certificate = w.sign(request.Subject, request.PublicKey)
	return must(json.Marshal(object))
}

// sign lets the controller manager that leads sign a certificate, and returns nil if none does. That one reads its CA and its key
// again when they change.
func (w *world) sign(subject pkix.Name, key crypto.PublicKey) []byte {
	leader := w.controllers.node
	if leader == nil || !leader.apiServes || leader.serving(controllerManager) != w.controllers.process {
		return nil
	}
	ca, err := trust.SignerIn(leader.onDisk(leader.listener(controllerManager).pod.flag(signingFlag)), leader.disk.Get(pkiDir+"/ca.key"))
	if err != nil {
		return nil
	}
	template := &x509.Certificate{Subject: subject, NotBefore: time.Now().Add(-5 * time.Minute), NotAfter: time.Now().AddDate(1, 0, 0)}
	signed := must(x509.CreateCertificate(rand.Reader, template, ca.Certificate, key, ca.Key))
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})
}
