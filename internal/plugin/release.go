package plugin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

var (
	plainVersion = regexp.MustCompile(`^v?(\d{1,4}\.\d{1,4}\.\d{1,4})$`)
	markerName   = regexp.MustCompile(`^(stable|latest)(-\d+(\.\d+)?)?$`)
)

// destination is the flags that say where an upgrade goes.
type destination struct {
	markers string
	via     []string
}

func (d *destination) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&d.markers, "release-markers", "https://dl.k8s.io/release",
		"URL or directory that has stable.txt, latest.txt, stable-1.34.txt and so on; or one such file")
	cmd.Flags().StringSliceVar(&d.via, "via", nil, "patch releases to hop through (default: spec.upgrade.via, else the built-in ones)")
}

// resolve reads a marker only for a name that is one. via is the spec's.
func (d *destination) resolve(ctx context.Context, name string, via []v1alpha1.Version) (to v1alpha1.UpgradeOperation, err error) {
	if len(d.via) == 0 {
		to.Via = via
	}
	for _, text := range d.via {
		hop, err := parseVersion(text)
		if err != nil {
			return to, fmt.Errorf("--via: %w", err)
		}
		to.Via = append(to.Via, hop)
	}
	if !markerName.MatchString(name) {
		to.Version, err = parseVersion(name)
		if err != nil {
			err = fmt.Errorf("%w, nor a marker such as stable, latest or stable-1.34", err)
		}
		return to, err
	}
	text, err := d.readMarker(ctx, name)
	if err == nil {
		to.Version, err = parseVersion(text)
	}
	if err != nil {
		return to, fmt.Errorf("read the marker %s from %s: %w. Name a version, or a mirror with --release-markers", name, d.markers, err)
	}
	return to, nil
}

func parseVersion(text string) (v1alpha1.Version, error) {
	match := plainVersion.FindStringSubmatch(text)
	if match == nil {
		return "", fmt.Errorf("%.40q is no release such as v1.34.3", text)
	}
	return v1alpha1.Version("v" + match[1]), nil
}

func (d *destination) readMarker(ctx context.Context, name string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	source, err := d.open(ctx, name+".txt")
	if err != nil {
		return "", err
	}
	data, err := io.ReadAll(io.LimitReader(source, 1024))
	return string(bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))), errors.Join(err, source.Close())
}

func (d *destination) open(ctx context.Context, file string) (io.ReadCloser, error) {
	if !strings.HasPrefix(d.markers, "http://") && !strings.HasPrefix(d.markers, "https://") {
		path := strings.TrimPrefix(d.markers, "file://")
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			path = filepath.Join(path, file)
		}
		return os.Open(path)
	}
	address := d.markers
	if !strings.HasSuffix(address, ".txt") {
		address = strings.TrimSuffix(address, "/") + "/" + file
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, errors.New(err.Error()) // wrapped, it would pass for an API server that is away
	}
	if response.StatusCode != http.StatusOK {
		return nil, errors.Join(errors.New(response.Status), response.Body.Close())
	}
	return response.Body, nil
}
