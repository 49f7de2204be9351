package guard

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// byContent returns the certificates and keys that a flag gives before and after, in place of the files' names, where
// both can be read. A delivered file can lose one under the same name, or keep all under another.
func byContent(before, after view, flag string, was, now []string) (_, _ []string) {
	delivered := slices.ContainsFunc(after.items(flag), func(file string) bool {
		_, found := after.delivered[staticpod.OnHost(after.pod, after.container, file)]
		return found
	})
	if !delivered {
		return was, now
	}
	if before.readFile == nil { // the node will tell
		return nil, nil
	}
	had, knownBefore := before.blocks(flag)
	has, knownAfter := after.blocks(flag)
	if !knownBefore || !knownAfter {
		return was, now
	}
	return had, has
}

// blocks names each certificate and key in a flag's files, or returns false if one of those cannot be read.
func (v view) blocks(flag string) (names []string, known bool) {
	for _, file := range v.items(flag) {
		data, known := v.read(file)
		if !known {
			return nil, false
		}
		for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
			name := "the key " + digest.Of(string(block.Bytes))
			if ca, err := x509.ParseCertificate(block.Bytes); err == nil { // a renewed one has the same key, and is as good
				name = fmt.Sprintf("the CA %q with the key %s", ca.Subject.CommonName, digest.Of(string(ca.RawSubjectPublicKeyInfo)))
			}
			names = append(names, name)
		}
	}
	return names, true
}
