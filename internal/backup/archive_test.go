package backup

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/google/go-cmp/cmp"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sample returns an archive, its snapshot and its bytes.
func sample(t *testing.T, snapshotBytes int) (archive *Archive, snapshot, data []byte) {
	snapshot = bytes.Repeat([]byte("etcd"), snapshotBytes/4)
	snapshot = append(snapshot, new(sha256.Sum256(snapshot))[:]...)
	archive = &Archive{
		Contents: Contents{
			Name: "etcd-20270102-060000", Cluster: "uid", Time: time.Date(2027, 1, 2, 6, 0, 0, 0, time.UTC), Revision: 7,
			Links: map[string]string{"/etc/kubernetes/pki": "ssl"},
		},
		Files: map[string]File{
			"/etc/kubernetes/ssl/ca.key":                                 {[]byte("a key"), 0o600},
			"/etc/kubernetes/größe " + strings.Repeat("long", 40) + ".x": {[]byte("a long name"), 0o644},
		},
	}
	file, err := os.Create(filepath.Join(t.TempDir(), "backup.tar"))
	must(t, err)
	must(t, archive.Write(file, func(to io.Writer) error {
		_, err := io.CopyBuffer(to, io.LimitReader(bytes.NewReader(snapshot), int64(len(snapshot))), make([]byte, 13))
		return err
	}))
	must(t, file.Close())
	data, err = os.ReadFile(file.Name())
	must(t, err)
	return archive, snapshot, data
}

func TestAnArchiveReadsBackAsItWasWritten(t *testing.T) {
	for _, size := range []int{4, 480, 4096} { // With etcd's hash, 480 bytes fill a block of the tar file exactly.
		written, snapshot, data := sample(t, size)
		var copied bytes.Buffer
		read, err := Read(bytes.NewReader(data), &copied)
		must(t, err)
		if diff := cmp.Diff(written, read) + cmp.Diff(snapshot, copied.Bytes()); diff != "" {
			t.Errorf("with a snapshot of %d bytes (-written +read):\n%s", size, diff)
		}
	}
}

func TestStandardToolsUnpackAndCheckAnArchive(t *testing.T) {
	archive, _, data := sample(t, 4096)
	cmd := exec.CommandContext(t.Context(), "sh", "-ec",
		"tar -xf -; sha256sum --check --quiet SHA256SUMS; cat files/etc/kubernetes/pki/ca.key; sha256sum SHA256SUMS")
	cmd.Dir = t.TempDir()
	cmd.Stdin = bytes.NewReader(data)
	out, err := cmd.CombinedOutput()
	if want := "a key" + archive.Digest; err != nil || !strings.Contains(string(out), want) {
		t.Fatalf("want %q, have %v: %s", want, err, out)
	}
}

// A flipped bit in a tar file's padding changes nothing that is read, so such a file may pass.
func TestNoDamageGoesUnnoticed(t *testing.T) {
	written, snapshot, data := sample(t, 1000)
	requireRefusedOrSame := func(what string, at int, damaged []byte) (refused bool) {
		var copied bytes.Buffer
		read, err := Read(bytes.NewReader(damaged), &copied)
		if err == nil && (!cmp.Equal(written, read) || !bytes.Equal(snapshot, copied.Bytes())) {
			t.Fatalf("%s at byte %d gives another backup and no error", what, at)
		}
		return err != nil
	}
	random := rand.New(rand.NewPCG(1, 2))
	for at := range data {
		flipped := bytes.Clone(data)
		flipped[at] ^= 1 << random.IntN(8)
		if !requireRefusedOrSame("a flipped bit", at, flipped) && bytes.HasPrefix(data[at:], []byte("etcdetcd")) {
			t.Fatalf("a flipped bit in the snapshot, at byte %d, was accepted", at)
		}
		if !requireRefusedOrSame("a cut", at, data[:at]) && at < bytes.LastIndex(data, []byte(snapshotEntry)) {
			t.Fatalf("a backup that is cut off at byte %d was accepted", at)
		}
	}
}

func TestABadSnapshotIsNotWritten(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "backup.tar"))
	must(t, err)
	err = (&Archive{}).Write(file, func(to io.Writer) error {
		_, err := to.Write(make([]byte, 4096+sha256.Size))
		return err
	})
	if err == nil || !strings.Contains(err.Error(), "does not match the hash") {
		t.Fatalf("want an error about the hash, have %v", err)
	}
}

func TestEncryption(t *testing.T) {
	written, _, data := sample(t, 200<<10)
	first, second, wrong := newKey(t), newKey(t), newKey(t)
	recipients, err := ParseRecipients([]string{first.Recipient().String(), " " + second.Recipient().String() + "\n"})
	must(t, err)
	open := func(encrypted []byte, key *age.X25519Identity) (*Archive, error) {
		plain, err := Decrypt(bytes.NewReader(encrypted), []age.Identity{key})
		if err != nil {
			return nil, err
		}
		return Read(plain, io.Discard)
	}
	var encrypted, ofDamaged bytes.Buffer
	_, err = Encrypt(&encrypted, bytes.NewReader(data), recipients)
	must(t, err)
	if read, err := open(encrypted.Bytes(), second); err != nil || read.Digest != written.Digest {
		t.Fatalf("the second key does not open the backup: %v", err)
	}
	data[len(data)/2] ^= 1
	if _, err := Encrypt(&ofDamaged, bytes.NewReader(data), recipients); !errors.Is(err, ErrDamaged) {
		t.Fatalf("a damaged backup was encrypted: %v", err)
	}
	flipped := bytes.Clone(encrypted.Bytes())
	flipped[len(flipped)/2] ^= 1
	for name, c := range map[string]struct {
		data []byte
		key  *age.X25519Identity
		want string
	}{
		"a wrong key":                   {encrypted.Bytes(), wrong, "does not open this backup"},
		"a flipped bit":                 {flipped, first, "damaged"},
		"a missing last byte":           {encrypted.Bytes()[:encrypted.Len()-1], first, "damaged"},
		"a damaged backup's encryption": {ofDamaged.Bytes(), first, "damaged"},
		"no encryption":                 {data, first, "not an age file"},
	} {
		if _, err := open(c.data, c.key); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: want an error with %q, have %v", name, c.want, err)
		}
	}
}

func newKey(t *testing.T) *age.X25519Identity {
	key, err := age.GenerateX25519Identity()
	must(t, err)
	return key
}

func TestKeysAsPeopleSaveThem(t *testing.T) {
	key, old := newKey(t).String(), newKey(t).String()
	for _, text := range []string{
		key, "\ufeff" + key + "\r\n", "# created: today\r" + key + "\r", "# created: today\r\n# " + old + "\r\n  " + key + "  \r\n\r\n",
	} {
		if found, err := ParseIdentities(text); err != nil || len(found) != 1 || found[0].(*age.X25519Identity).String() != key {
			t.Errorf("%q gives %d keys and the error %v", text, len(found), err)
		}
	}
	_, errPublic := ParseIdentities(newKey(t).Recipient().String())
	_, errShort := ParseIdentities(key[:len(key)-1])
	_, errPrivate := ParseRecipients([]string{key})
	for want, err := range map[string]error{"found no age private key": errPublic, "incomplete": errShort, "recipient number 1": errPrivate} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), key[20:40]) {
			t.Errorf("want an error with %q and without the key, have %v", want, err)
		}
	}
}

// The sample is never written again, because every later release has to open it.
func TestAnArchiveOfVersion1Opens(t *testing.T) {
	data, err := os.ReadFile("testdata/version-1.tar")
	must(t, err)
	read, err := Read(bytes.NewReader(data), io.Discard)
	must(t, err)
	want, _, _ := sample(t, 4)
	want.Digest = read.Digest
	if diff := cmp.Diff(want, read); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
