package plugin

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
)

// writeArchive writes files that only their owner can read into a gzipped tar, which is new and private too. The name
// - is standard output.
func writeArchive(cmd *cobra.Command, name string, files map[string][]byte) error {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if err := archive.WriteHeader(&tar.Header{Name: path, Mode: 0o600, Size: int64(len(files[path])), ModTime: time.Now().Truncate(time.Second)}); err != nil {
			return err
		}
		if _, err := archive.Write(files[path]); err != nil {
			return err
		}
	}
	if err := errors.Join(archive.Close(), zipped.Close()); err != nil {
		return err
	}
	if name == "-" {
		if terminal(cmd.OutOrStdout()) {
			return errors.New("an archive is not for a terminal: pipe it, or name a file with --to")
		}
		_, err := packed.WriteTo(cmd.OutOrStdout())
		return err
	}
	file, err := os.OpenFile(name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = packed.WriteTo(file)
	return errors.Join(err, file.Close())
}
