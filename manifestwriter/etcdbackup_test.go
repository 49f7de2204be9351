package manifestwriter

import (
	"context"
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"golang.org/x/crypto/nacl/secretbox"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/fixture"
	"kubeadm-operator.dev/kubeadm-operator/internal/programs"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/rehearsal"
)

func realAPIServer(t testing.TB) func(context.Context, *corev1.Container, string, time.Duration) (int, error) {
	binaries, err := programs.Kubernetes("1.34.3")
	must(t, err)
	return func(ctx context.Context, server *corev1.Container, dir string, limit time.Duration) (int, error) {
		server.Command[0] = filepath.Join(binaries, "kube-apiserver")
		return rehearsal.ReadSecrets(ctx, server, dir, limit)
	}
}

// putSecret stores a Secret as an API server with the key of useKey("key1") would.
func (n *etcdNode) putSecret() {
	var nonce [24]byte
	secret := `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s", "namespace": "default"}}`
	n.put("/registry/secrets/default/s", "k8s:enc:secretbox:v1:key1:"+string(secretbox.Seal(nonce[:], []byte(secret), &nonce, new(keyNamed("key1")))))
}

func TestRealEtcdVerificationReadsSecretsAndCallsNoWebhook(t *testing.T) {
	t.Parallel()
	n := newEtcdCluster(t, "3.6", 1)[0]
	var calls atomic.Int32
	webhook := httptest.NewUnstartedServer(nil)
	webhook.Config.ConnState = func(net.Conn, http.ConnState) { calls.Add(1) }
	webhook.StartTLS()
	defer webhook.Close()
	n.put("/registry/validatingwebhookconfigurations/all", fmt.Sprintf(`{"apiVersion": "admissionregistration.k8s.io/v1",
		"kind": "ValidatingWebhookConfiguration", "metadata": {"name": "all"}, "webhooks": [{"name": "all.example.org", "sideEffects": "None",
		"admissionReviewVersions": ["v1"], "clientConfig": {"url": %q},
		"rules": [{"operations": ["*"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"]}]}]}`, webhook.URL))
	n.putSecret()
	good := n.save().Name
	wantResult(t, n.verify(good, realAPIServer(t)), v1alpha1.OutcomeApplied, "is verified", "read its Secrets (1)")
	equal(t, "connections to the webhook", 0, calls.Load())

	n.useKey("key2")
	wantResult(t, n.verify(n.save().Name, realAPIServer(t)), v1alpha1.OutcomeRefused, "could not read its Secrets")
	all := n.host.EtcdBackups()
	equal(t, "which backups are verified", []bool{true, false}, []bool{all[0].Verified, all[1].Verified})
}

func flipBit(t testing.TB, file string) {
	data := []byte(read(t, file))
	data[len(data)-len(data)/10] ^= 1
	must(t, os.WriteFile(file, data, 0o600))
}

func TestRealEtcdBackupsAreDeletedOnlyAfterANewerOneHasPassed(t *testing.T) {
	t.Parallel()
	n := newEtcdCluster(t, "3.6", 1)[0]
	first, second := n.saveVerified().Name, n.saveVerified().Name
	equal(t, "the mode of a backup", 0o600, mode(t, n.archive(first)))
	damaged := n.save().Name
	flipBit(t, n.archive(damaged))
	wantResult(t, n.verify(damaged, nil), v1alpha1.OutcomeRefused, "the backup is damaged")
	equal(t, "the backups", []string{first, second, damaged}, n.backupNames())
	third := n.saveVerified().Name
	equal(t, "the backups", []string{second, damaged, third}, n.backupNames())

	n.disk.space = func(string) (int64, int64, error) { return 100 << 20, 1000 << 20, nil }
	n.apply(backupRequest(plan.BackupSave), v1alpha1.OutcomeRefused, "less than a tenth")
	equal(t, "the backups", []string{second, damaged, third}, n.backupNames())
}

// s3Store is SeaweedFS behind a proxy, through which a test can break requests.
type s3Store struct {
	config plan.Store
	client *minio.Client
	key    *age.X25519Identity
	// intercept, if set, returns true if it has answered a request itself.
	intercept atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

func newS3Store(t testing.TB) *s3Store {
	binaries, err := programs.SeaweedFS()
	must(t, err)
	dir, err := os.MkdirTemp("", "store") //nolint:usetesting // The path of a socket in t.TempDir would be too long.
	must(t, err)
	write(t, filepath.Join(dir, "accounts.json"), fixture.S3Accounts)
	port := reservePort(t)
	server := exec.CommandContext(t.Context(), filepath.Join(binaries, "weed"),
		fixture.SeaweedArgs(dir, "127.0.0.1", port, func() int { return reservePort(t) })...)
	must(t, server.Start())
	t.Cleanup(func() {
		_ = server.Wait()
		_ = os.RemoveAll(dir)
	})
	s, address := &s3Store{}, fmt.Sprint("127.0.0.1:", port)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	forward.ErrorLog = log.New(io.Discard, "", 0)
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := s.intercept.Load(); intercept == nil || !(*intercept)(w, r) {
			forward.ServeHTTP(w, r)
		}
	}))
	proxy.Config.ErrorLog = forward.ErrorLog
	proxy.StartTLS()
	t.Cleanup(proxy.Close)
	s.config = plan.Store{
		Endpoint: proxy.URL, Bucket: "backups", Prefix: "/lab/", AccessKeyID: fixture.S3AccessKey, SecretAccessKey: fixture.S3SecretKey,
		CAs: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw})),
	}
	s.key, err = age.GenerateX25519Identity()
	must(t, err)
	s.client, err = minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(fixture.S3AccessKey, fixture.S3SecretKey, ""), MaxRetries: 1})
	must(t, err)
	must(t, wait.PollUntilContextTimeout(t.Context(), 200*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		_ = s.client.MakeBucket(ctx, "backups", minio.MakeBucketOptions{}) // The next line shows whether this has worked.
		_, err := s.client.PutObject(ctx, "backups", "ready", strings.NewReader("yes"), 3, minio.PutObjectOptions{})
		return err == nil, nil
	}))
	return s
}

func (s *s3Store) request(step plan.BackupStep) plan.Request {
	request := backupRequest(step)
	request.Backup.Store = new(s.config)
	request.Backup.Recipients = []string{s.key.Recipient().String()}
	request.Backup.Identity = s.key.String()
	return request
}

func (s *s3Store) put(t testing.TB, key, content string) {
	_, err := s.client.PutObject(t.Context(), "backups", key, strings.NewReader(content), int64(len(content)), minio.PutObjectOptions{})
	must(t, err)
}

func (s *s3Store) get(t testing.TB, key string) string {
	object, err := s.client.GetObject(t.Context(), "backups", key, minio.GetObjectOptions{})
	must(t, err)
	data, err := io.ReadAll(object)
	must(t, err)
	return string(data)
}

// archives returns the keys of the encrypted archives.
func (s *s3Store) archives(t testing.TB) (keys []string) {
	for object := range s.client.ListObjectsIter(t.Context(), "backups", minio.ListObjectsOptions{Recursive: true}) {
		must(t, object.Err)
		if strings.HasSuffix(object.Key, ".tar.age") {
			keys = append(keys, object.Key)
		}
	}
	slices.Sort(keys)
	return keys
}

func stored(name string) string { return "lab/this-cluster/" + name + ".tar.age" }

func TestRealEtcdBackupsInAnS3Store(t *testing.T) {
	n, s := newEtcdCluster(t, "3.6", 1)[0], newS3Store(t)
	const foreign = "lab/another-cluster/etcd-20200101-000000"
	s.put(t, foreign+".tar.age", "theirs")
	s.put(t, foreign+".json", `{"version": 1, "name": "etcd-20200101-000000", "verified": true}`)
	// The backups come after a whole page of other keys, and the database needs an upload of two parts.
	for i := range 1000 {
		s.put(t, fmt.Sprint("lab/this-cluster/another-file-", i), "")
	}
	for i := range 18 {
		n.put(fmt.Sprint("/large/", i), strings.Repeat("a readable value ", 1<<20/17))
	}
	first, second := n.saveVerified().Name, n.saveVerified().Name
	upload := func(outcome v1alpha1.Outcome, words ...string) {
		t.Helper()
		n.apply(s.request(plan.BackupUpload), outcome, words...)
	}
	upload(v1alpha1.OutcomeApplied, first, second)
	if object := s.get(t, stored(first)); strings.Contains(object, "a readable value") || strings.Contains(object, "PRIVATE KEY") {
		t.Error("the stored backup is not encrypted")
	}
	third := n.saveVerified().Name
	before := s.archives(t)
	equal(t, "the archives", []string{foreign + ".tar.age", stored(first), stored(second)}, before)

	t.Run("wrong credentials are not replaced with ambient ones", func(t *testing.T) {
		t.Setenv("AWS_ACCESS_KEY_ID", fixture.S3AccessKey)
		t.Setenv("AWS_SECRET_ACCESS_KEY", fixture.S3SecretKey)
		request := s.request(plan.BackupUpload)
		request.Backup.Store.SecretAccessKey = "wrong"
		n.apply(request, v1alpha1.OutcomeRefused, "refused the credentials", "The backups stay on the node")
		found, err := n.host.Read()
		must(t, err)
		equal(t, "the report keeps the last listing", 2, len(found.Store.Backups))
		equal(t, "the report has the problem", true, strings.Contains(found.Store.Problem, "refused the credentials"))
	})
	t.Run("a store with an unknown CA is refused", func(*testing.T) {
		request := s.request(plan.BackupUpload)
		request.Backup.Store.CAs = ""
		n.apply(request, v1alpha1.OutcomeRefused, "certificate")
	})
	t.Run("an upload that is cut off deletes nothing", func(t *testing.T) {
		s.intercept.Store(new(func(_ http.ResponseWriter, r *http.Request) bool {
			if r.URL.Query().Get("partNumber") == "2" || r.Method == http.MethodDelete {
				panic(http.ErrAbortHandler)
			}
			return false
		}))
		upload(v1alpha1.OutcomeRefused, "upload "+third)
		equal(t, "the archives", before, s.archives(t))
	})
	t.Run("a copy that reads back wrong deletes nothing", func(t *testing.T) {
		s.intercept.Store(new(func(_ http.ResponseWriter, r *http.Request) bool {
			if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, stored(third)) && r.URL.RawQuery == "" {
				s.put(t, stored(third), rand.Text())
			}
			return false
		}))
		upload(v1alpha1.OutcomeRefused, "differs from what was uploaded")
		equal(t, "the archives", append(before, stored(third)), s.archives(t))
	})
	t.Run("a request that fails once is repeated, and only this cluster's oldest backup goes", func(t *testing.T) {
		var failed atomic.Bool
		s.intercept.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
			fails := r.URL.Query().Get("partNumber") == "2" && !failed.Swap(true)
			if fails {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			return fails
		}))
		upload(v1alpha1.OutcomeApplied, third)
		equal(t, "the archives", []string{foreign + ".tar.age", stored(second), stored(third)}, s.archives(t))
		for left := range s.client.ListIncompleteUploads(t.Context(), "backups", "lab/", true) {
			t.Errorf("an incomplete upload of %s is left: %v", left.Key, left.Err)
		}
	})
	t.Run("a fetch refuses what is wrong, and leaves nothing behind", func(t *testing.T) { tryFetches(t, n, s, third) })
}

func tryFetches(t *testing.T, n *etcdNode, s *s3Store, name string) {
	must(t, os.Remove(n.archive(name)))
	good, before := s.get(t, stored(name)), n.backupNames()
	wrongKey, err := age.GenerateX25519Identity()
	must(t, err)
	s.put(t, "lab/another-cluster/"+name+".tar.age", good)
	for want, prepare := range map[string]func(*plan.BackupRequest){
		"does not open this backup":  func(r *plan.BackupRequest) { r.Identity = wrongKey.String() },
		"belongs to another cluster": func(r *plan.BackupRequest) { r.Cluster = "another-cluster" },
		"there is no backup":         func(r *plan.BackupRequest) { r.Name = "etcd-20200101-000000" },
		"damaged":                    func(*plan.BackupRequest) { s.put(t, stored(name), good[:1<<20]+"x"+good[1<<20+1:]+"x") },
		"cut off":                    func(*plan.BackupRequest) { s.put(t, stored(name), good[:len(good)/2]) },
		"less than a tenth": func(*plan.BackupRequest) {
			n.disk.space = func(string) (int64, int64, error) { return 110 << 20, 1000 << 20, nil }
		},
	} {
		request, space := s.request(plan.BackupFetch), n.disk.space
		request.Backup.Name = name
		prepare(request.Backup)
		n.apply(request, v1alpha1.OutcomeRefused, want)
		equal(t, "the backups after a refusal", before, n.backupNames())
		n.disk.space = space
		s.put(t, stored(name), good)
	}
	request := s.request(plan.BackupFetch)
	request.Backup.Name = name
	equal(t, "the fetched backup", name, n.apply(request, v1alpha1.OutcomeApplied, "matches its digest").Backup.Name)
	equal(t, "the backups", append(before, name), n.backupNames())
	tryReplacedCAs(t, n, request)
}

// tryReplacedCAs uses etcd's CA as the new one.
func tryReplacedCAs(t *testing.T, n *etcdNode, fetch plan.Request) {
	fetch.Backup.Store = nil
	replacement := read(t, n.path("/etc/kubernetes/pki/etcd/ca.crt"))
	for name, description := range map[string]string{"ca.crt": "cluster CA", "front-proxy-ca.crt": "front-proxy CA"} {
		file := n.path("/etc/kubernetes/pki/" + name)
		old := read(t, file)
		write(t, file, replacement+old)
		fetch.ID += "-both"
		n.apply(fetch, v1alpha1.OutcomeApplied, "matches its digest")
		write(t, file, replacement)
		fetch.ID += "-new"
		n.apply(fetch, v1alpha1.OutcomeRefused, "before the "+description+" was replaced")
		write(t, file, old)
	}
}
