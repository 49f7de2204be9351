// Aggregated is the smallest aggregated API server. It runs in a pod, and serves the group lab.example.org with no resources. Like a
// real one, it accepts only the clients of the CAs that the cluster publishes for this purpose.
//
// Given a name as its argument, it only prints that name's addresses, because the pod has no other program that could.
package main

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
)

const groupVersion = "lab.example.org/v1"

func main() {
	if len(os.Args) < 2 {
		log.Fatal(serve())
	}
	addresses, err := net.LookupHost(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(addresses)
}

func serve() error {
	config, err := rest.InClusterConfig()
	if err != nil {
		return err
	}
	api, err := corev1client.NewForConfig(config)
	if err != nil {
		return err
	}
	certificate, key, err := cert.GenerateSelfSignedCertKey("aggregated", nil, nil)
	if err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return err
	}
	http.HandleFunc("GET /apis/"+groupVersion, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		list := metav1.APIResourceList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: groupVersion}
		if err := json.NewEncoder(w).Encode(list); err != nil {
			log.Print(err)
		}
	})
	server := &http.Server{Addr: ":8443", TLSConfig: &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		published, err := api.ConfigMaps(metav1.NamespaceSystem).Get(hello.Context(), "extension-apiserver-authentication", metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		accepted, err := cert.NewPoolFromBytes([]byte(published.Data["requestheader-client-ca-file"]))
		return &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: accepted}, err
	}}}
	// Each request needs a handshake, so that an open connection does not hide a change of the CAs.
	server.SetKeepAlivesEnabled(false)
	return server.ListenAndServeTLS("", "")
}
