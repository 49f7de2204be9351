package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"kubeadm-operator.dev/kubeadm-operator/internal/programs"
)

// realKubeadm runs one release of kubeadm for one shape of cluster. It needs no root and no network.
type realKubeadm struct {
	program, version string
	shape            shape
}

type shape struct {
	name, address string
	// fields are lines of kubeadm's ClusterConfiguration.
	fields                   string
	externalEtcd, externalCA bool
}

func newKubeadm(t *testing.T, version string) realKubeadm {
	dir, err := programs.Kubernetes(version)
	if err != nil {
		t.Fatal(err)
	}
	return realKubeadm{program: filepath.Join(dir, "kubeadm"), version: version}
}

func (k realKubeadm) config(settings, patchDir string) string {
	return fmt.Sprintf(`apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: %q}
nodeRegistration: {name: cp-1, criSocket: "unix:///absent.sock"}
patches: {directory: %q}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v%s
encryptionAlgorithm: ECDSA-P256
%s
%s
`, k.shape.address, patchDir, k.version, k.shape.fields, settings)
}

// write returns the manifests that kubeadm writes for lines of its ClusterConfiguration and for patch files.
func (k realKubeadm) write(t *testing.T, settings string, patches map[string]string) manifests {
	t.Helper()
	dir, patchDir := t.TempDir(), ""
	for name, text := range patches {
		patchDir = filepath.Dir(writeFile(t, filepath.Join(dir, "patches", name), text))
	}
	writeFile(t, filepath.Join(dir, "config"), k.config(settings, patchDir))
	phases := []string{"control-plane all", "etcd local"}
	if k.shape.externalEtcd {
		phases = phases[:1]
	}
	if k.shape.externalCA {
		k.phase(t, dir, "certs all")
		k.phase(t, dir, "kubeconfig all")
		if err := os.Remove(filepath.Join(dir, "etc/kubernetes/pki/ca.key")); err != nil {
			t.Fatal(err)
		}
	}
	for _, phase := range phases {
		k.phase(t, dir, phase)
	}

	// The releases differ in how deep below the directory a dry run writes.
	written := manifests{}
	err := filepath.WalkDir(dir, func(file string, _ fs.DirEntry, err error) error {
		switch name := filepath.Base(file); name {
		case etcdFile, apiServerFile, controllerFile, schedulerFile:
			written[name] = readFile(t, file)
		}
		return err
	})
	if err != nil || len(written) != len(phases)+2 {
		t.Fatalf("kubeadm wrote %d manifests: %v", len(written), err)
	}
	return written
}

func (k realKubeadm) phase(t *testing.T, dir, phase string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), k.program, strings.Fields("init phase "+phase)...)
	// With no other variable, kubeadm finds no proxy to copy into the manifests.
	cmd.Env = []string{"KUBEADM_INIT_DRYRUN_DIR=" + dir}
	if k.shape.externalCA {
		// Here kubeadm insists on kubeconfigs in /etc/kubernetes, also in a dry run. So it gets a root of its own.
		cmd.Args = append(cmd.Args, "--rootfs", dir, "--config", "/config")
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
	} else {
		cmd.Args = append(cmd.Args, "--dry-run", "--config", filepath.Join(dir, "config"))
	}
	out, err := cmd.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && k.shape.externalCA && (!ran || strings.Contains(string(out), "unable to chroot")) {
		t.Skipf("this user may not chroot in a user namespace: %v %s", err, out)
	}
	if err != nil {
		t.Fatalf("kubeadm %s: %v\n%s", phase, err, out)
	}
}
