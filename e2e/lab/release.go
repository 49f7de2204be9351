package lab

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"kubeadm-operator.dev/kubeadm-operator/hack/programs"
)

const exportImages = `
containerd 2>/dev/null >&2 &
until ctr version >/dev/null 2>&1; do sleep 0.2; done
ctr -n k8s.io images export /images.tar $(ctr -n k8s.io images list --quiet | grep -v '^sha256:') >&2
cat /images.tar`

// Stage readies the nodes for `kubeadm upgrade`: they get that release's kubeadm and, in the lab, its images.
func (c *Cluster) Stage(ctx context.Context, version string) error {
	dir, err := programs.Kubernetes(version)
	if err != nil {
		return err
	}
	for node := range c.nodes {
		kubeadm, err := os.Open(filepath.Join(dir, "kubeadm"))
		if err != nil {
			return err
		}
		_, err = c.Exec(ctx, node, kubeadm, "sh", "-c", `install /dev/stdin "$(command -v kubeadm)"`)
		if err := errors.Join(err, kubeadm.Close()); err != nil {
			return err
		}
	}
	engine, image, err := chooseEngine(ctx, Options{Version: version, Log: io.Discard})
	if err != nil || engine != labPodman {
		return err
	}
	checkout, err := programs.Checkout()
	if err != nil {
		return err
	}
	// The images exist only inside that release's node image.
	archive, err := output(exec.CommandContext(ctx, filepath.Join(checkout, "e2e/lab/engine/podman"),
		"run", "--rm", "--privileged", "--network=none", "--log-driver=none", "--entrypoint=bash", image, "-ec", exportImages))
	if err != nil {
		return err
	}
	return c.loadImages([]byte(archive))
}
