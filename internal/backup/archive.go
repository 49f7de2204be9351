package backup

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// The entries of the archive, in their order.
const (
	contentsEntry = "backup.json"
	filesDir      = "files"
	snapshotEntry = "etcd.db"
	sumsEntry     = "SHA256SUMS"
)

const (
	tarBlock = 512
	// MaxFilesBytes limits the node's files in a backup, because they are held in memory.
	MaxFilesBytes = 32 << 20
	copyBuffer    = 256 << 10
)

// Contents is backup.json, which says what a backup is.
type Contents struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	// Cluster is the UID of the namespace kube-system. Namespace is the operator's namespace.
	Cluster   string    `json:"cluster"`
	Namespace string    `json:"namespace"`
	Node      string    `json:"node"`
	Time      time.Time `json:"time"`
	// Revision is etcd's revision just before the snapshot began.
	Revision int64                         `json:"revision"`
	Members  []plan.Peer                   `json:"members"`
	Images   map[v1alpha1.Component]string `json:"images"`
	// Manifests has the path of each component's manifest.
	Manifests map[v1alpha1.Component]string `json:"manifests"`
	// Links has the target of each symbolic link among the files. It is repeated here so that the digest covers it.
	Links map[string]string `json:"links,omitempty"`
	// LeftOut lists the files that were too large or could not be read.
	LeftOut []string `json:"leftOut,omitempty"`
}

// File is a file of the node.
type File struct {
	Data []byte
	Mode fs.FileMode
}

// Archive is a backup without its snapshot, which may be too large for memory.
type Archive struct {
	Contents
	// Files are indexed by their path on the node.
	Files map[string]File
	// Digest is the SHA-256 of the entry SHA256SUMS. Write and Read set it, and SnapshotBytes.
	Digest        string
	SnapshotBytes int64
}

// Write writes the archive as a tar file. snapshot must write etcd's snapshot. Its size is known only at its end, so Write goes
// back to fill in its header. That way the snapshot is written to the disk only once.
func (a *Archive) Write(out io.WriteSeeker, snapshot func(io.Writer) error) error {
	a.Version = format.BackupContents.Version()
	contents, err := json.MarshalIndent(a.Contents, "", "  ")
	if err != nil {
		return err
	}
	var sums []byte
	writer := tar.NewWriter(out)
	add := func(name string, f File) {
		sums = appendSum(sums, name, new(sha256.Sum256(f.Data))[:])
		if err == nil {
			err = a.writeEntry(writer, name, f)
		}
	}
	add(contentsEntry, File{append(contents, '\n'), 0o600})
	for _, name := range slices.Sorted(maps.Keys(a.Files)) {
		add(filesDir+name, a.Files[name])
	}
	for _, name := range slices.Sorted(maps.Keys(a.Links)) {
		if err == nil {
			err = writer.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: filesDir + name, Linkname: a.Links[name], ModTime: a.Time})
		}
	}
	if err != nil {
		return err
	}
	if err := writer.Flush(); err != nil {
		return err
	}
	sum, err := a.writeSnapshot(out, snapshot)
	if err != nil {
		return err
	}
	sums = appendSum(sums, snapshotEntry, sum)
	a.Digest = fmt.Sprintf("%x", sha256.Sum256(sums))
	if err := a.writeEntry(writer, sumsEntry, File{sums, 0o600}); err != nil {
		return err
	}
	return writer.Close()
}

// appendSum appends a line in the format of sha256sum.
func appendSum(sums []byte, name string, sum []byte) []byte {
	return fmt.Appendf(sums, "%x  %s\n", sum, name)
}

func (a *Archive) writeEntry(writer *tar.Writer, name string, f File) error {
	if err := writer.WriteHeader(&tar.Header{Name: name, Mode: int64(f.Mode.Perm()), Size: int64(len(f.Data)), ModTime: a.Time}); err != nil {
		return err
	}
	_, err := writer.Write(f.Data)
	return err
}

func (a *Archive) writeSnapshot(out io.WriteSeeker, snapshot func(io.Writer) error) (sum []byte, _ error) {
	start, err := out.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, err
	}
	if _, err := out.Write(make([]byte, tarBlock)); err != nil {
		return nil, err
	}
	hash := NewSnapshotHash()
	if err := snapshot(io.MultiWriter(out, hash)); err != nil {
		return nil, err
	}
	if sum, err = hash.Finish(); err != nil {
		return nil, err
	}
	a.SnapshotBytes = hash.size
	if _, err := out.Write(make([]byte, -hash.size&(tarBlock-1))); err != nil {
		return nil, err
	}
	if _, err := out.Seek(start, io.SeekStart); err != nil {
		return nil, err
	}
	// A header in the GNU format is one block long, even for a file of more than 8 GiB.
	header := &tar.Header{Name: snapshotEntry, Mode: 0o600, Size: hash.size, ModTime: a.Time, Format: tar.FormatGNU}
	if err := tar.NewWriter(out).WriteHeader(header); err != nil {
		return nil, err
	}
	_, err = out.Seek(0, io.SeekEnd)
	return sum, err
}

// ErrDamaged is wrapped by every error about a backup whose bytes are wrong.
var ErrDamaged = errors.New("the backup is damaged")

// Read reads an archive to its end, and compares every file with its digest. It copies etcd's snapshot to snapshot, which must
// not be used if there is an error.
func Read(in io.Reader, snapshot io.Writer) (*Archive, error) {
	a := &Archive{Files: map[string]File{}}
	err := a.read(tar.NewReader(in), snapshot)
	if err == nil {
		// An encrypted stream is authenticated only once its end has been read.
		_, err = io.Copy(io.Discard, in)
	}
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("%w: it is cut off", ErrDamaged)
	case errors.Is(err, tar.ErrHeader):
		return nil, fmt.Errorf("%w, or is not a backup: a header of the tar file is not valid", ErrDamaged)
	case err != nil:
		return nil, err
	}
	return a, nil
}

func (a *Archive) read(reader *tar.Reader, snapshot io.Writer) error {
	var sums, contents []byte
	room := int64(2 * MaxFilesBytes)
	for {
		header, err := reader.Next()
		if err != nil {
			return err
		}
		switch {
		case sums == nil && header.Name != contentsEntry:
			return errors.New("this is not a backup that kubeadm-operator wrote, because it does not start with " + contentsEntry)
		case header.Typeflag == tar.TypeSymlink:
			continue
		case header.Name == snapshotEntry:
			sum, err := a.readSnapshot(reader, snapshot)
			if err != nil {
				return err
			}
			sums = appendSum(sums, snapshotEntry, sum)
			continue
		}
		if room -= header.Size; room < 0 {
			return fmt.Errorf("%w: its files are larger than a backup's can be", ErrDamaged)
		}
		data, err := io.ReadAll(reader)
		if err != nil {
			return err
		}
		switch name, isFile := strings.CutPrefix(header.Name, filesDir+"/"); {
		case header.Name == sumsEntry:
			return a.finishReading(sums, data, contents)
		case header.Name == contentsEntry:
			contents = data
		case isFile && fs.ValidPath(name):
			a.Files["/"+name] = File{data, fs.FileMode(header.Mode).Perm()}
		}
		sums = appendSum(sums, header.Name, new(sha256.Sum256(data))[:])
	}
}

func (a *Archive) readSnapshot(reader io.Reader, snapshot io.Writer) ([]byte, error) {
	hash := NewSnapshotHash()
	if _, err := io.CopyBuffer(io.MultiWriter(snapshot, hash), reader, make([]byte, copyBuffer)); err != nil {
		return nil, err
	}
	a.SnapshotBytes = hash.size
	sum, err := hash.Finish()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return sum, nil
}

// finishReading compares the digests before it decodes backup.json, so that a damaged version is not taken for a newer one.
func (a *Archive) finishReading(computed, stored, contents []byte) error {
	if !bytes.Equal(computed, stored) || a.SnapshotBytes == 0 {
		return fmt.Errorf("%w: its files do not match the digests in %s", ErrDamaged, sumsEntry)
	}
	a.Digest = fmt.Sprintf("%x", sha256.Sum256(stored))
	decoded, err := format.Decode[Contents](format.BackupContents, contents)
	if err != nil {
		return fmt.Errorf("read %s: %w", contentsEntry, err)
	}
	if _, valid := TimeOf(decoded.Name); !valid {
		return fmt.Errorf("%w: %q is not the name of a backup", ErrDamaged, decoded.Name)
	}
	a.Contents = *decoded
	return nil
}
