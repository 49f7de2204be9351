package lab

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"

	"kubeadm-operator.dev/kubeadm-operator/internal/programs"
)

const (
	// releasedCommit is the last release of the operator.
	releasedCommit = "51f55c1"
	// ReleasedVersion is the version that BuildReleased gives it, so that its image has a name of its own.
	ReleasedVersion = "v0.0.0-" + releasedCommit
)

// BuildReleased builds the last release of the operator in an empty directory, from the repository's history.
// It returns the directory that holds the plugin and image.tar.
func BuildReleased(ctx context.Context, dir string) (bin string, err error) {
	checkout, err := programs.Checkout()
	if err != nil {
		return "", err
	}
	source := filepath.Join(dir, "source.tar")
	if _, err := output(exec.CommandContext(ctx, "git", "-C", checkout, "archive", "--output", source, releasedCommit)); err != nil {
		return "", fmt.Errorf("the released operator is built from commit %s, which this checkout does not have. "+
			"In a shallow clone, run `git fetch --unshallow`. In place of a source archive, use a clone: %w", releasedCommit, err)
	}
	if _, err := output(exec.CommandContext(ctx, "tar", "--extract", "--file", source, "--directory", dir)); err != nil {
		return "", err
	}
	if _, err := output(exec.CommandContext(ctx, "make", "--directory", dir, "image", "VERSION="+ReleasedVersion)); err != nil {
		return "", err
	}
	return filepath.Join(dir, "bin"), nil
}
