package lab

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"kubeadm-operator.dev/kubeadm-operator/internal/programs"
)

const exportImages = `
containerd 2>/dev/null >&2 &
until ctr version >/dev/null 2>&1; do sleep 0.2; done
ctr -n k8s.io images export /images.tar $(ctr -n k8s.io images list --quiet | grep -v '^sha256:') >&2
cat /images.tar`

// Stage prepares the nodes for `kubeadm upgrade`. They get that release's kubeadm and, in the lab, its images.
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
	if c.engine != labPodman {
		return nil
	}
	image, err := buildImage(ctx, Options{Log: io.Discard}, "node", version)
	if err != nil {
		return err
	}
	// The images exist only inside that release's node image.
	return c.loadOutput(ctx, "run", "--rm", "--privileged", "--network=none", "--log-driver=none", "--entrypoint=bash", image, "-ec", exportImages)
}

// LoadCoreDNS gives the nodes the image that a release's kubeadm names. In the lab it is CoreDNS 1.13.2, whatever the tag.
func (c *Cluster) LoadCoreDNS(ctx context.Context, version string) error {
	dir, err := programs.Kubernetes(version)
	if err != nil || c.engine != labPodman {
		return err
	}
	images, err := output(exec.CommandContext(ctx, filepath.Join(dir, "kubeadm"), "config", "images", "list", "--kubernetes-version=v"+version))
	if err != nil {
		return err
	}
	return c.LoadProgram(ctx, regexp.MustCompile(`\S+/coredns:\S+`).FindString(images))
}

// KubeletImage is the name of the images that LoadKubelet loads, without a tag.
const KubeletImage = "localhost/kubelet"

// LoadKubelet gives the nodes an image with a release's kubelet. The lab builds that image, even if another engine runs the cluster.
func (c *Cluster) LoadKubelet(ctx context.Context, version string) error {
	return c.LoadProgram(ctx, KubeletImage+":v"+version)
}

// LoadProgram builds an image of CoreDNS or of a kubelet with that name, and loads it into every node.
func (c *Cluster) LoadProgram(ctx context.Context, image string) error {
	if _, err := buildImage(ctx, Options{Log: io.Discard}, "program", image); err != nil {
		return err
	}
	return c.loadOutput(ctx, "save", image)
}

// loadOutput loads the archive that a command of the lab's engine prints.
func (c *Cluster) loadOutput(ctx context.Context, args ...string) error {
	checkout, err := programs.Checkout()
	if err != nil {
		return err
	}
	archive, err := output(exec.CommandContext(ctx, filepath.Join(checkout, "e2e/lab/engine/podman"), args...))
	if err != nil {
		return err
	}
	return c.loadImages([]byte(archive))
}
