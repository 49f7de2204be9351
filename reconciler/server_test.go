package reconciler

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubeadm-operator.dev/kubeadm-operator/hack/programs"
)

const namespace = "kubeadm-operator-system"

// The tests share one real API server, with deploy/ applied to it. Our kinds are cluster-scoped, so they take turns.
var (
	admin client.WithWatch
	// operator has the rights of deploy/rbac.yaml and no others.
	operator       client.WithWatch
	operatorConfig *rest.Config
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	server := &envtest.Environment{}
	err := start(server)
	code := 1
	if err == nil {
		code = m.Run()
	}
	if err := errors.Join(err, server.Stop()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// What a CRD's rules may cost, for one, differs between releases.
func TestOlderAPIServersTakeTheInstall(t *testing.T) {
	for _, version := range []string{"1.31.4", "1.32.3", "1.33.4"} {
		server := &envtest.Environment{}
		if err := errors.Join(startInstalled(server, version), server.Stop()); err != nil {
			t.Errorf("%s: %.1000v", version, err)
		}
	}
}

func startInstalled(server *envtest.Environment, version string) error {
	kubernetes, errKubernetes := programs.Kubernetes(version)
	etcd, errEtcd := programs.Etcd("3.6")
	if err := errors.Join(errKubernetes, errEtcd); err != nil {
		return err
	}
	server.UseExistingCluster = new(false)
	server.CRDDirectoryPaths = []string{"../deploy/crds"}
	server.ControlPlaneStartTimeout, server.ControlPlaneStopTimeout, server.CRDInstallOptions.MaxTime = patience, patience, patience
	server.ControlPlane.KubectlPath = filepath.Join(kubernetes, "kubectl")
	server.ControlPlane.Etcd = &envtest.Etcd{Path: filepath.Join(etcd, "etcd")}
	server.ControlPlane.GetAPIServer().Path = filepath.Join(kubernetes, "kube-apiserver")
	server.ControlPlane.GetAPIServer().Configure().
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		Append("enable-admission-plugins", "OwnerReferencesPermissionEnforcement")
	if _, err := server.Start(); err != nil {
		return err
	}
	return install(server)
}

func start(server *envtest.Environment) error {
	if err := startInstalled(server, "1.34.3"); err != nil {
		return err
	}
	config := server.Config
	scheme, err := newScheme()
	if err != nil {
		return err
	}
	operatorConfig = rest.CopyConfig(config)
	operatorConfig.Impersonate.UserName = "system:serviceaccount:" + namespace + ":kubeadm-operator"
	if admin, err = client.NewWithWatch(config, client.Options{Scheme: scheme, FieldValidation: "Strict"}); err != nil {
		return err
	}
	operator, err = client.NewWithWatch(operatorConfig, client.Options{Scheme: scheme})
	return err
}

func install(server *envtest.Environment) error {
	dir, err := os.MkdirTemp("", "kubectl")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	kubeconfig := filepath.Join(dir, "config")
	if err := os.WriteFile(kubeconfig, server.KubeConfig, 0o600); err != nil {
		return err
	}
	out, err := exec.CommandContext(context.Background(), server.ControlPlane.KubectlPath,
		"--kubeconfig", kubeconfig, "--cache-dir", dir, "apply", "--kustomize", "../deploy").CombinedOutput()
	if err != nil {
		return fmt.Errorf("kubectl apply: %w\n%s", err, out)
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
