package plugin

import (
	"bytes"
	"io"
	"os"
	"testing"

	"filippo.io/age"

	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
)

func TestADownloadIsSavedOnlyIfItMatchesItsDigest(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	archive, err := os.ReadFile("../backup/testdata/version-1.tar")
	must(err)
	transferKey, err := age.GenerateX25519Identity()
	must(err)
	usersKey, err := age.GenerateX25519Identity()
	must(err)
	sent := func(plain []byte) []byte {
		var stream bytes.Buffer
		encrypted, err := age.Encrypt(&stream, transferKey.Recipient())
		must(err)
		_, err = encrypted.Write(plain)
		must(err)
		must(encrypted.Close())
		return stream.Bytes()
	}
	intact := sent(archive)
	flipped := bytes.Clone(archive)
	flipped[520] ^= 1 // This is in the first file of the archive.

	for _, recipients := range [][]string{nil, {usersKey.Recipient().String()}} {
		d := &download{recipients: recipients}
		var file bytes.Buffer
		must(d.save(&file, bytes.NewReader(intact), transferKey))
		var saved io.Reader = &file
		if recipients != nil {
			saved, err = backup.Decrypt(saved, []age.Identity{usersKey})
			must(err)
		}
		plain, err := io.ReadAll(saved)
		must(err)
		if !bytes.Equal(plain, archive) {
			t.Errorf("with the recipients %v, the file does not hold the backup that was sent", recipients)
		}
		for name, stream := range map[string][]byte{"has a flipped bit": sent(flipped), "is cut off": intact[:len(intact)-1], "is empty": nil} {
			if d.save(io.Discard, bytes.NewReader(stream), transferKey) == nil {
				t.Errorf("with the recipients %v, a download that %s was accepted", recipients, name)
			}
		}
	}
}
