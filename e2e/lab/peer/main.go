// Peer is what a test's API server talks to on its own node: an OpenID Connect issuer, and a mutating webhook.
// It serves the working directory over TLS, with tls.crt and tls.key, and answers any admission review with patch.json.
package main

import (
	"encoding/json"
	"log"
	"net/http"
	"os"

	admissionv1 "k8s.io/api/admission/v1"
)

func main() {
	http.Handle("GET /", http.FileServer(http.Dir(".")))
	http.HandleFunc("POST /", mutate)
	log.Fatal(http.ListenAndServeTLS(os.Args[1], "tls.crt", "tls.key", nil))
}

func mutate(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	patch, err := os.ReadFile("patch.json")
	if err != nil || json.NewDecoder(r.Body).Decode(&review) != nil || review.Request == nil {
		http.Error(w, "there is no patch, or no review", http.StatusBadRequest)
		return
	}
	review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true, Patch: patch, PatchType: new(admissionv1.PatchTypeJSONPatch)}
	if err := json.NewEncoder(w).Encode(review); err != nil {
		log.Print(err)
	}
}
