package main

import (
	"bytes"
	"crypto/sha256"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const backupName = "etcd-20270102-060000"

// encryptedBackup returns the file of a backup of cp-1, in a cluster of two members, and the file with its private key.
func encryptedBackup(t *testing.T) (file, keyFile string) {
	archive := &backup.Archive{Files: map[string]backup.File{}, Contents: backup.Contents{
		Name: backupName, Time: time.Date(2027, 1, 2, 6, 0, 0, 0, time.UTC), Manifests: map[v1alpha1.Component]string{},
		Members: []plan.Peer{{Name: "cp-2", URL: "https://192.0.2.11:2380"}},
	}}
	for name, text := range plainManifests(t) {
		archive.Manifests[v1alpha1.Component(strings.TrimSuffix(name, ".yaml"))] = "/etc/kubernetes/manifests/" + name
		archive.Files["/etc/kubernetes/manifests/"+name] = backup.File{Data: []byte(text)}
	}
	dir := t.TempDir()
	plain, err := os.Create(filepath.Join(dir, "plain.tar"))
	if err == nil {
		err = archive.Write(plain, func(to io.Writer) error {
			_, err := to.Write(new(sha256.Sum256(nil))[:])
			return err
		})
	}
	key, _ := age.GenerateX25519Identity()
	var encrypted bytes.Buffer
	if err == nil {
		_, err = backup.Encrypt(&encrypted, strings.NewReader(readFile(t, plain.Name())), []age.Recipient{key.Recipient()})
	}
	if err != nil {
		t.Fatal(err)
	}
	return writeFile(t, filepath.Join(dir, "backup.tar.age"), encrypted.String()), writeFile(t, filepath.Join(dir, "key.txt"), key.String())
}

func TestEtcdRestoreOnlyChecksWithoutYes(t *testing.T) {
	file, key := encryptedBackup(t)
	h := newHost(t, plainManifests(t))
	h.node("", "etcd", "restore", file, "--identity", key).want(cli.ExitDiffers,
		"loses everything that was stored in the cluster after 2027-01-02T06:00:00Z", "other members: cp-2", "--follow 192.0.2.10", "--yes")
	h.node("", "etcd", "restore", "--follow", "192.0.2.11").want(cli.ExitDiffers, "Once the restore starts on 192.0.2.11")
	h.node("", "inspect").want(0, "backup of etcd: "+backupName)
	h.wantManifests(plainManifests(t))
}

func TestEtcdRestoreNamesWhatIsWrong(t *testing.T) {
	file, key := encryptedBackup(t)
	_, otherKey := encryptedBackup(t)
	h := newHost(t, plainManifests(t))
	for args, want := range map[string]string{
		"":                               "name either a backup",
		backupName + " --own-data":       "name either a backup",
		backupName:                       "there is no backup " + backupName,
		"absent.tar":                     "no such file",
		file:                             "Give the file with the private key",
		file + " --identity " + otherKey: "does not open this backup",
		file + " --identity " + file:     "found no age private key",
		key:                              "the backup is damaged",
		"s3://bucket":                    "needs --s3-endpoint",
		"--own-data":                     "no etcd database of its own",
		"--follow 192.0.2.10":            "is this node",
		"--resume":                       "no restore of etcd is in progress",
		"--undo":                         "no restore of etcd is in progress",
	} {
		h.node("", strings.Fields("etcd restore --yes "+args)...).want(cli.ExitError, want)
	}
	h.wantManifests(plainManifests(t))
	newHost(t, nil).node("", "etcd", "restore", "--yes", file, "--identity", key).want(cli.ExitError, "with the address 192.0.2.10")
}

func TestCredentialsAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{
		"AWS_ACCESS_KEY_ID=id\nAWS_SECRET_ACCESS_KEY=a/b+c=",
		"\ufeffAWS_ACCESS_KEY_ID=id \r\n\r\n# AWS_ACCESS_KEY_ID=old\r\nAWS_SECRET_ACCESS_KEY=a/b+c=\r\n",
		"export AWS_ACCESS_KEY_ID='id'\n  export AWS_SECRET_ACCESS_KEY=\"a/b+c=\" # the store\n",
		"AWS_ACCESS_KEY_ID=id\rAWS_SECRET_ACCESS_KEY=a/b+c=\r",
		"[default]\naws_access_key_id = id\naws_secret_access_key = a/b+c=\n",
	} {
		if have, err := parseCredentials("s3.env", []byte(text)); err != nil || *have != (plan.Store{AccessKeyID: "id", SecretAccessKey: "a/b+c="}) {
			t.Errorf("%q gives %+v and the error %v", text, have, err)
		}
	}
	for text, want := range map[string]string{
		"AWS_ACCESS_KEY_ID=id\nAWS_SECRET_ACCESS_KEY=\n":           "no line AWS_SECRET_ACCESS_KEY",
		"[a]\naws_access_key_id = a\n[b]\naws_access_key_id = b\n": "more than once",
	} {
		if _, err := parseCredentials("s3.env", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: want an error with %q, have %v", text, want, err)
		}
	}
}
