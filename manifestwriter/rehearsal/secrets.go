package rehearsal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// ReadSecrets starts an API server on the throwaway etcd in the scratch directory dir, and returns how many Secrets it has read.
// The API server decrypts each Secret, but sends only its metadata. settings needs only the flags that reading depends on.
func ReadSecrets(ctx context.Context, settings *corev1.Container, dir string, limit time.Duration) (int, error) {
	key, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return 0, err
	}
	keyFile := filepath.Join(dir, "service-accounts.key")
	if err := os.WriteFile(keyFile, key, 0o600); err != nil {
		return 0, err
	}
	script := &Script{}
	script.User = "kubeadm-operator-verification"
	// An API server that cannot decrypt a Secret never becomes ready, but it is live, and a request shows the cause at once.
	server, err := script.startAPIServerUntil(ctx, with(settings, flags{
		"service-account-key-file": keyFile, "service-account-signing-key-file": keyFile, "service-account-issuer": "throwaway",
		"watch-cache": "false", "anonymous-auth": "false",
	}), dir, "/livez", limit)
	if failed, ok := errors.AsType[*failure](err); ok {
		secrets := staticpod.Secrets(&corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{*settings}}})
		return 0, errors.New(instance.Explain("a throwaway API server with its data "+failed.what, failed.output, secrets))
	}
	if err != nil {
		return 0, err
	}
	defer server.stop()
	var count int
	err = server.await(ctx, cacheLag, func(ctx context.Context) (err error) {
		count, err = server.countSecrets(ctx)
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("a throwaway API server could not read its Secrets with the backup's encryption config: %w", err)
	}
	return count, nil
}

func (a *apiServer) countSecrets(ctx context.Context) (count int, _ error) {
	api, err := metadata.NewForConfig(&rest.Config{
		Host: "https://" + a.address(), BearerToken: a.token, Transport: loopbackClient.Transport, QPS: -1, Timeout: time.Minute,
	})
	if err != nil {
		return 0, err
	}
	for options := (metav1.ListOptions{Limit: 100}); ; {
		page, err := api.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).List(ctx, options)
		if err != nil {
			return 0, err
		}
		count += len(page.Items)
		options.Continue = page.Continue
		if options.Continue == "" {
			return count, nil
		}
	}
}
