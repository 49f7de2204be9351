// Package programs gives tests the real binaries that they run. It calls hack/fetch.sh, so the first call for a
// version downloads or builds it, and later calls find it in the cache.
package programs

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Kubernetes returns a directory with kubeadm, kubectl, kubelet, kube-proxy and the control plane of one release,
// such as "1.34.3".
func Kubernetes(version string) (dir string, err error) {
	return fetch("kubernetes", version)
}

// Etcd returns a directory with etcd of one minor version, such as "3.6".
func Etcd(minor string) (dir string, err error) {
	return fetch("etcd", minor)
}

// Etcdutl returns a directory with etcdutl of one minor version, such as "3.6".
func Etcdutl(minor string) (dir string, err error) {
	return fetch("etcdutl", minor)
}

// CoreDNS returns a directory with coredns, in the version that the lab's images have.
func CoreDNS() (dir string, err error) {
	return fetch("coredns", "1.13.2")
}

// Helm returns a directory with helm of one release, such as HelmVersion.
func Helm(version string) (dir string, err error) {
	return fetch("helm", version)
}

// HelmVersion is the release of Helm that the chart is written for.
const HelmVersion = "4.2.0"

// SeaweedFS returns a directory with weed, which serves an S3 store.
func SeaweedFS() (dir string, err error) {
	return fetch("seaweedfs", "4.18")
}

// Prometheus returns a directory with prometheus and promtool.
func Prometheus() (dir string, err error) {
	return fetch("prometheus")
}

// Cache returns the directory, outside the checkout, for everything that is fetched or built once. It may not exist yet.
func Cache() (dir string, err error) {
	return fetch("cache")
}

// Checkout returns the root of the source tree that holds the working directory.
func Checkout() (dir string, err error) {
	dir, err = os.Getwd()
	if err != nil {
		return "", fmt.Errorf("find the checkout: %w", err)
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, script)); err == nil {
			return dir, nil
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", errors.New("find the checkout: no " + script + " above the working directory")
		}
		dir = parent
	}
}

const script = "hack/fetch.sh"

func fetch(args ...string) (string, error) {
	checkout, err := Checkout()
	if err != nil {
		return "", err
	}
	var stderr bytes.Buffer
	cmd := exec.Command(filepath.Join(checkout, script), args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("fetch %s: %w\n%s", strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(string(out)), nil
}
