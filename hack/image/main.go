// Image packs the operator's binary as a container image archive, with no container engine.
package main

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

const program = "kubeadm-operator"

var architectures = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}

func main() {
	binary := flag.String("binary", "", "static Linux binary to pack")
	imageName := flag.String("name", "", "name and tag of the image")
	output := flag.String("output", "", "archive to write")
	flag.Parse()
	if *binary == "" || *imageName == "" || *output == "" {
		flag.Usage()
		os.Exit(2)
	}
	if err := pack(*binary, *imageName, *output); err != nil {
		fmt.Fprintf(os.Stderr, "pack %s: %v\n", *binary, err)
		os.Exit(1)
	}
}

// pack records no time, so the same binary gives the same archive.
func pack(binary, imageName, output string) error {
	tag, err := name.NewTag(imageName)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(binary)
	if err != nil {
		return err
	}
	architecture, err := architectureOf(content)
	if err != nil {
		return err
	}
	layer, err := layerWith(content)
	if err != nil {
		return err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: architecture,
		Config:       v1.Config{Entrypoint: []string{"/" + program}},
		RootFS:       v1.RootFS{Type: "layers"},
	})
	if err != nil {
		return err
	}
	if image, err = mutate.AppendLayers(image, layer); err != nil {
		return err
	}
	return tarball.WriteToFile(output, tag, image)
}

// architectureOf asks the binary, not this machine, so that the image is labelled for what it holds.
func architectureOf(binary []byte) (string, error) {
	file, err := elf.NewFile(bytes.NewReader(binary))
	if err != nil {
		return "", fmt.Errorf("not a Linux binary: %w", err)
	}
	architecture, ok := architectures[file.Machine]
	if !ok {
		return "", fmt.Errorf("unsupported architecture %s", file.Machine)
	}
	return architecture, nil
}

func layerWith(binary []byte) (v1.Layer, error) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	if err := writer.WriteHeader(&tar.Header{Name: program, Mode: 0o755, Size: int64(len(binary))}); err != nil {
		return nil, err
	}
	if _, err := writer.Write(binary); err != nil {
		return nil, err
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithCompressedCaching)
}
