//go:build e2e

package e2e

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/lab"
	"kubeadm-operator.dev/kubeadm-operator/internal/fixture"
	"kubeadm-operator.dev/kubeadm-operator/internal/programs"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const (
	storeDir = "/opt/store"
	// precious is the value of a Secret that the tests delete, and expect to come back.
	precious = "a-value-that-only-the-backup-has"
)

// backedUp is a cluster whose worker runs an S3 store.
type backedUp struct {
	*cluster
	endpoint string
	key      *age.X25519Identity
	keyFile  string
}

func TestBackupsOnOneNode(t *testing.T) {
	b := withStore(t, installed(t, lab.Options{Workers: 1}, "it restores etcd three times"))
	b.kubectl(t, "create", "secret", "generic", "precious", "--from-literal=text="+precious)
	b.step(t, "with wrong credentials the backup stays on the node, and the upload follows later", b.uploadLater)
	b.step(t, "scheduled backups reach the store and are pruned, and no secret is readable there", b.pruneScheduled)
	b.step(t, "a download is encrypted, and standard tools unpack it", b.download)
	b.step(t, "a wrong key and a damaged backup are refused before anything stops", b.refuseBadBackups)
	b.step(t, "a restore from S3 brings the data back, and applying it again does nothing", b.restoreFromStore)
	b.step(t, "a node whose files and data are wiped is rebuilt from S3", b.rebuild)
	b.step(t, "a backup from before a key rotation can be read after its restore", b.restoreAfterRotation)
}

func withStore(t *testing.T, c *cluster) *backedUp {
	worker := c.Workers[0]
	address := c.kubectl(t, "get", "node", worker, "--output=jsonpath={.status.addresses[0].address}")
	dir, err := programs.SeaweedFS()
	must(t, err)
	c.putFile(t, worker, filepath.Join(dir, "weed"), "/opt/weed")
	c.put(t, worker, storeDir+"/accounts.json", []byte(fixture.S3Accounts))
	b := &backedUp{cluster: c, endpoint: "http://" + address + ":8333", keyFile: filepath.Join(t.TempDir(), "key.txt")}
	b.key, err = age.GenerateX25519Identity()
	must(t, err)
	must(t, os.WriteFile(b.keyFile, []byte(b.key.String()+"\n"), 0o600))
	port := 19000
	args := fixture.SeaweedArgs(storeDir, address, 8333, func() int { port++; return port })
	c.put(t, worker, "/etc/systemd/system/store.service", []byte("[Service]\nExecStart=/opt/weed "+strings.Join(args, " ")+"\n"))
	c.run(t, worker, "systemctl", "start", "store")
	eventually(t, "the store has a bucket", func() error {
		_, err := b.askStore(t, "PUT", "/backups")
		return err
	})
	return b
}

func (b *backedUp) askStore(t *testing.T, method, path string) (string, error) {
	return b.Exec(t.Context(), b.Workers[0], nil, "curl", "--silent", "--show-error", "--fail", "--request", method, b.endpoint+path,
		"--aws-sigv4", "aws:amz:us-east-1:s3", "--user", fixture.S3AccessKey+":"+fixture.S3SecretKey,
		"--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD")
}

// storedKeys asks the store itself for the keys that end with an extension.
func (b *backedUp) storedKeys(t *testing.T, extension string) (keys []string) {
	listing, err := b.askStore(t, "GET", "/backups")
	must(t, err)
	for _, match := range regexp.MustCompile(`<Key>(.*?)</Key>`).FindAllStringSubmatch(listing, -1) {
		if strings.HasSuffix(match[1], extension) {
			keys = append(keys, match[1])
		}
	}
	return keys
}

func (b *backedUp) setCredentials(t *testing.T, secretKey string) {
	b.kubectl(t, "delete", "secret", "s3", "--namespace", namespace, "--ignore-not-found")
	b.kubectl(t, "create", "secret", "generic", "s3", "--namespace", namespace,
		"--from-literal=AWS_ACCESS_KEY_ID="+fixture.S3AccessKey, "--from-literal=AWS_SECRET_ACCESS_KEY="+secretKey)
}

func (c *cluster) awaitEtcd(t *testing.T, what string, holds func(v1alpha1.EtcdStatus) bool) (status v1alpha1.EtcdStatus) {
	t.Helper()
	eventually(t, what, func() error {
		if status = c.config(t).Status.Etcd; !holds(status) {
			return fmt.Errorf("%+v", status)
		}
		return nil
	})
	return status
}

func lastIsInStore(s v1alpha1.EtcdStatus) bool {
	return s.LastBackup != nil && s.LastBackup.InS3 && len(s.Warnings) == 0
}

// takeBackup returns the name of the new backup.
func (c *cluster) takeBackup(t *testing.T) string {
	c.cli(t, "etcd backup", 0, "a throwaway etcd started on it", "A throwaway API server read its Secrets")
	return c.config(t).Status.Etcd.LastBackup.Name
}

func (b *backedUp) uploadLater(t *testing.T) {
	b.setCredentials(t, "wrong")
	before := b.snapshot(t)
	b.set(t, "", fmt.Sprintf("etcd: {backup: {schedule: '@yearly', keep: 2, recipients: [%s], "+
		"s3: {endpoint: '%s', bucket: backups, prefix: lab, credentialsSecret: s3}}}", b.key.Recipient(), b.endpoint))
	status := b.awaitEtcd(t, "the status warns", func(s v1alpha1.EtcdStatus) bool { return len(s.Warnings) > 0 })
	b.cli(t, "etcd status", 1, "refused the credentials", "only on "+b.ControlPlanes[0])
	b.run(t, b.ControlPlanes[0], "test", "-s", plan.BackupsDir+"/"+status.LastBackup.Name+".tar")
	b.setCredentials(t, fixture.S3SecretKey)
	b.awaitEtcd(t, "the backup is in the store", lastIsInStore)

	b.run(t, b.Workers[0], "systemctl", "stop", "store")
	b.cli(t, "etcd backup", 1, "connection refused", "The backups stay on the node")
	b.awaitEtcd(t, "the status warns", func(s v1alpha1.EtcdStatus) bool { return len(s.Warnings) > 0 && !s.LastBackup.InS3 })
	b.run(t, b.Workers[0], "systemctl", "start", "store")
	b.awaitEtcd(t, "the backup is in the store", lastIsInStore)
	b.requireUnchanged(t, before)
}

func (b *backedUp) pruneScheduled(t *testing.T) {
	earlier := b.config(t).Status.Etcd.Backups
	oldest := earlier[len(earlier)-1].Name
	b.set(t, "", "etcd: {backup: {schedule: '* * * * *'}}")
	b.awaitEtcd(t, "the oldest backup is gone", func(s v1alpha1.EtcdStatus) bool {
		return lastIsInStore(s) && !slices.ContainsFunc(s.Backups, func(found v1alpha1.Backup) bool { return found.Name == oldest })
	})
	b.set(t, "", "etcd: {backup: {schedule: null}}")
	eventually(t, "the node and the store have the same two backups", func() error {
		stored := b.storedKeys(t, ".tar.age")
		local := strings.Fields(b.run(t, b.ControlPlanes[0], "sh", "-c", "cd "+plan.BackupsDir+" && ls *.tar"))
		if len(stored) != 2 || len(local) != 2 || !strings.HasSuffix(stored[1], local[1]+".age") || !lastIsInStore(b.config(t).Status.Etcd) {
			return fmt.Errorf("the store has %s, and the node has %s", stored, local)
		}
		return nil
	})
	b.cli(t, "etcd backups", 0, "and in S3")
	shown := b.kubectl(t, "get", ourKinds+",operations,runtimetasks,events", "--output=yaml") + b.managerLogs(t)
	for _, secret := range []string{precious, "PRIVATE KEY", fixture.S3SecretKey} {
		found := b.run(t, b.Workers[0], "sh", "-c", `grep -rlF --exclude=accounts.json "$0" `+storeDir+" || true", secret)
		if found != "" || strings.Contains(shown, secret) {
			t.Errorf("%q is readable in a status, in a log, or in these files of the store: %s", secret, found)
		}
	}
}

func (b *backedUp) download(t *testing.T) {
	dir := t.TempDir()
	b.cli(t, "etcd download --file "+filepath.Join(dir, "backup.tar.age"), 0, "encrypted with age")
	encrypted, err := os.ReadFile(filepath.Join(dir, "backup.tar.age"))
	must(t, err)
	decrypted, err := age.Decrypt(bytes.NewReader(encrypted), b.key)
	must(t, err)
	plain, err := io.ReadAll(decrypted)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "backup.tar"), plain, 0o600))
	onHost(t, dir, "sh", "-ec", "tar -xf backup.tar; sha256sum --check --quiet SHA256SUMS; grep -qF "+precious+" etcd.db; cd files; "+
		"ls etc/kubernetes/pki/ca.key etc/kubernetes/pki/sa.key etc/kubernetes/pki/etcd/ca.key etc/kubernetes/manifests/etcd.yaml")
	if logged := b.run(t, b.ControlPlanes[0], "sh", "-c", "grep -rl age-encryption /var/log/pods || true"); logged != "" {
		t.Errorf("the download has gone through a log: %s", logged)
	}
}

func (b *backedUp) refuseBadBackups(t *testing.T) {
	node, before := b.ControlPlanes[0], b.snapshot(t)
	name := b.config(t).Status.Etcd.Backups[1].Name
	wrong, err := age.GenerateX25519Identity()
	must(t, err)
	wrongFile := filepath.Join(t.TempDir(), "wrong.txt")
	must(t, os.WriteFile(wrongFile, []byte(wrong.String()), 0o600))
	b.cli(t, "etcd restore "+name+" --identity "+wrongFile, 1, "the private key does not open this backup")
	b.run(t, node, "truncate", "--size=-100000", plan.BackupsDir+"/"+name+".tar")
	b.cli(t, "etcd restore "+name, 1, "the backup is damaged: it is cut off")
	b.kubectl(t, "delete", "operations", "--all")
	b.requireUnchanged(t, before)
}

func (b *backedUp) restoreFromStore(t *testing.T) {
	node, name := b.ControlPlanes[0], b.takeBackup(t)
	// The backup is deleted from the node, and only the store's copy is left.
	b.run(t, node, "sh", "-c", "rm "+plan.BackupsDir+"/"+name+".*")
	b.addFlags(t, scheduler, "--v=3")
	b.waitReady(t)
	b.cli(t, "etcd download "+name+" --file "+filepath.Join(t.TempDir(), "backup.tar.age"), 0, "encrypted with age")
	b.kubectl(t, "create", "secret", "generic", "age-key", "--namespace", namespace, "--from-file=key.txt="+b.keyFile)
	kubelet, verify := b.kubeletPID(t, b.Workers[0]), b.loseData(t)

	spec := "restoreEtcd: {backup: " + name + ", identitySecret: age-key}"
	b.operate(t, "from-git", spec)
	approval := b.awaitPhase(t, "from-git", v1alpha1.PhaseAwaitingApproval, "will be lost", "-before-restore").Status.Approval
	b.cli(t, "operation approve from-git", 0)
	b.cli(t, "operation status from-git --follow", 0, "etcd was restored from backup "+name)
	verify()
	b.awaitPhase(t, "after-restore-"+approval.Value, v1alpha1.PhaseSucceeded)
	if b.kubeletPID(t, b.Workers[0]) == kubelet {
		t.Error("the worker's kubelet was not restarted")
	}
	b.requireNewServiceWorks(t)

	before := b.snapshot(t)
	b.operate(t, "from-git", fmt.Sprintf("%s, approvals: [{task: %s, value: %q}]", spec, approval.Task, approval.Value))
	b.awaitPhase(t, "from-git", v1alpha1.PhaseSucceeded, "has already restored")
	b.cli(t, "diff", 1, "--v")
	b.requireUnchanged(t, before)
	must(t, b.runsWith(t, node, scheduler, "--v=3"))
	b.accept(t)
	if b.runsWith(t, node, scheduler, "--v=3") == nil {
		t.Error("the scheduler does not have the spec of the backup, although the restore was accepted")
	}
}

func (b *backedUp) rebuild(t *testing.T) {
	node := b.ControlPlanes[0]
	b.takeBackup(t)
	verify := b.loseData(t)
	b.putFile(t, node, "../bin/kubeadm-operator", "/opt/kubeadm-operator")
	b.putFile(t, node, b.keyFile, "/opt/key.txt")
	b.put(t, node, "/opt/s3.env", []byte("AWS_ACCESS_KEY_ID="+fixture.S3AccessKey+"\nAWS_SECRET_ACCESS_KEY="+fixture.S3SecretKey+"\n"))
	b.run(t, node, "sh", "-ec", "rm -rf /etc/kubernetes /var/lib/etcd/* /var/lib/kubelet/pki")
	b.reboot(t, node)
	out := b.run(t, node, "/opt/kubeadm-operator", "node", "etcd", "restore", "s3://backups/lab", "--yes",
		"--identity=/opt/key.txt", "--s3-endpoint="+b.endpoint, "--s3-credentials=/opt/s3.env")
	t.Log(out)
	verify()
	b.accept(t)
	b.cli(t, "check secrets tokens logs", 0) // The check addresses would dial the node from outside its network.
}

func (b *backedUp) restoreAfterRotation(t *testing.T) {
	key := b.createEncryptionKey(t)
	first := string(key.Data["config.yaml"])
	entry := regexp.MustCompile(`- \{name: key1.*`).FindString(first)
	second := fmt.Sprintf(`- {name: key2, secret: %q}`, base64.StdEncoding.EncodeToString([]byte(rand.Text()+"......")))
	store := func(text string) {
		must(t, b.client.Get(t.Context(), client.ObjectKeyFromObject(key), key))
		key.Data["config.yaml"] = []byte(text)
		must(t, b.client.Update(t.Context(), key))
	}
	b.addFlags(t, apiServer, retryAfter)
	b.addExamples(t, example(t, "encryption.yaml"))
	b.waitReady(t)
	b.cli(t, "secrets rewrite", 0)
	name := b.takeBackup(t)

	store(strings.Replace(first, entry, second+"\n      "+entry, 1))
	b.cli(t, "secrets rewrite", 0, "key2")
	store(strings.NewReplacer(entry, second, "- identity: {}", "").Replace(first))
	b.waiveGuard(t, apiServer, v1alpha1.GuardEncryption)
	b.waitReady(t)
	if strings.Contains(b.run(t, b.ControlPlanes[0], "cat", "/etc/kubernetes/encryption/config.yaml"), "key1") {
		t.Fatal("the node still has the old key")
	}
	verify := b.loseData(t)
	b.approveRestore(t, name)
	verify()
	values, err := b.etcdValues(t, b.ControlPlanes[0], "/registry/secrets/default/precious", etcdGateway...)
	if must(t, err); len(values) != 1 || !strings.HasPrefix(values[0], "k8s:enc:secretbox:v1:key1:") {
		must(t, errors.New("the restored Secret is not stored under the old key, so the test has shown nothing"))
	}
	b.accept(t)
}
