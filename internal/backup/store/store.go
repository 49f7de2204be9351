// Package store keeps encrypted backups in an S3-compatible store.
//
// A backup is two objects in <prefix>/<cluster>/. The encrypted archive is uploaded first. Its record is written only after the
// archive has been read back and has matched, and a backup without a record does not count.
package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	_ "golang.org/x/crypto/x509roots/fallback" // The operator's image has no CA certificates.

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const (
	// partBytes is how much of an upload is held in memory. With S3's limit of 10,000 parts, it allows a backup of 156 GiB.
	partBytes = 16 << 20
	// triesPerRequest keeps the wait for a store that is down to a few seconds. The manager repeats the whole upload later.
	triesPerRequest = 5
	maxRecordBytes  = 64 << 10
)

// Store is one cluster's directory in a bucket.
type Store struct {
	client *minio.Client
	bucket string
	// dir is empty or ends with a slash.
	dir string
}

// Open returns the directory of a cluster. It does not connect yet.
func Open(config plan.Store, cluster string) (*Store, error) {
	endpoint, err := url.Parse(config.Endpoint)
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, fmt.Errorf("the endpoint %q must be an address such as https://s3.example.org", config.Endpoint)
	}
	if config.AccessKeyID == "" || config.SecretAccessKey == "" {
		return nil, errors.New("the credentials need both " + v1alpha1.S3AccessKeyID + " and " + v1alpha1.S3SecretAccessKey)
	}
	transport, err := minio.DefaultTransport(true)
	if err != nil {
		return nil, err
	}
	if config.CAs != "" {
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(config.CAs)) {
			return nil, errors.New("the CAs for the S3 store contain no PEM certificate")
		}
	}
	// Static credentials are the only kind that never asks the environment or a cloud's metadata address.
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds:  credentials.NewStaticV4(config.AccessKeyID, config.SecretAccessKey, config.SessionToken),
		Secure: endpoint.Scheme == "https", Region: config.Region, Transport: transport, MaxRetries: triesPerRequest,
	})
	if err != nil {
		return nil, err
	}
	return &Store{client: client, bucket: config.Bucket, dir: strings.TrimLeft(path.Join("/", config.Prefix, cluster)+"/", "/")}, nil
}

func (s *Store) String() string { return "s3://" + s.bucket + "/" + s.dir }

// failed words an error of the store. It adds S3's code, because many stores give the same message for every refusal.
func (s *Store) failed(action string, err error) error {
	code := minio.ToErrorResponse(err).Code
	switch code {
	case "":
		return fmt.Errorf("%s %s: %w", action, s, err)
	case "AccessDenied", "InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken":
		return fmt.Errorf("%s %s: the store refused the credentials (%s). Check the keys, and their rights in the bucket", action, s, code)
	}
	return fmt.Errorf("%s %s: %w (%s)", action, s, err, code)
}

// keys returns the keys below the directory, without the directory's own name. The client follows the pages of the listing.
func (s *Store) keys(ctx context.Context, recursive bool) (keys []string, _ error) {
	for object := range s.client.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: s.dir, Recursive: recursive}) {
		if object.Err != nil {
			return nil, s.failed("list", object.Err)
		}
		keys = append(keys, strings.TrimPrefix(object.Key, s.dir))
	}
	slices.Sort(keys)
	return keys, ctx.Err()
}

// complete returns the keys, without their extension, of the backups that have both their archive and their record.
func complete(keys []string) (found []string) {
	for _, key := range keys {
		base, isArchive := strings.CutSuffix(key, backup.EncryptedExtension)
		_, isBackup := backup.TimeOf(path.Base(base))
		if _, hasRecord := slices.BinarySearch(keys, base+backup.RecordExtension); isArchive && isBackup && hasRecord {
			found = append(found, base)
		}
	}
	return found
}

// List returns the cluster's backups, oldest first. It leaves out a backup whose record cannot be decoded, so that such a backup
// is never deleted.
func (s *Store) List(ctx context.Context) (all []v1alpha1.Backup, _ error) {
	keys, err := s.keys(ctx, false)
	if err != nil {
		return nil, err
	}
	for _, name := range complete(keys) {
		record, err := s.record(ctx, name)
		if err != nil {
			return nil, err
		}
		if record != nil {
			all = append(all, record.Backup)
		}
	}
	return all, nil
}

// record returns nil for a record that cannot be decoded.
func (s *Store) record(ctx context.Context, name string) (*backup.Record, error) {
	var data bytes.Buffer
	if err := s.read(ctx, name+backup.RecordExtension, &data, maxRecordBytes); err != nil {
		return nil, err
	}
	if record, _ := format.Decode[backup.Record](format.BackupRecord, data.Bytes()); record != nil && record.Name == name {
		return record, nil
	}
	return nil, nil
}

// Copy writes the encrypted archive of a backup, and compares it with the digest in its record. It is for a reader that has no
// private key, and so cannot check the archive itself.
func (s *Store) Copy(ctx context.Context, name string, to io.Writer) error {
	record, err := s.record(ctx, name)
	if err != nil {
		return err
	}
	hash := sha256.New()
	if err := s.read(ctx, name+backup.EncryptedExtension, io.MultiWriter(to, hash), math.MaxInt64); err != nil {
		return err
	}
	if record == nil || record.StoredSHA256 != fmt.Sprintf("%x", hash.Sum(nil)) {
		return fmt.Errorf("%w: the copy of %s in %s does not match its record", backup.ErrDamaged, name, s)
	}
	return nil
}

func (s *Store) read(ctx context.Context, key string, to io.Writer, limit int64) error {
	object, err := s.client.GetObject(ctx, s.bucket, s.dir+key, minio.GetObjectOptions{})
	if err == nil {
		defer func() { _ = object.Close() }()
		_, err = io.Copy(to, io.LimitReader(object, limit))
	}
	if err != nil {
		return s.failed("read "+key+" in", err)
	}
	return nil
}

// Put stores a backup, and returns nil only after the stored copy has been read back and has matched. encrypt must write the
// encrypted archive.
func (s *Store) Put(ctx context.Context, record backup.Record, encrypt func(io.Writer) error) error {
	key := record.Name + backup.EncryptedExtension
	// The parts of an upload that was cut off are invisible, but cost money. Not every account may delete them.
	_ = s.client.RemoveIncompleteUpload(ctx, s.bucket, s.dir+key)

	reader, writer := io.Pipe()
	sent, encrypted := sha256.New(), make(chan error, 1)
	go func() {
		err := encrypt(io.MultiWriter(writer, sent))
		encrypted <- err
		writer.CloseWithError(err)
	}()
	info, err := s.client.PutObject(ctx, s.bucket, s.dir+key, reader, -1, minio.PutObjectOptions{PartSize: partBytes})
	_ = reader.Close()
	if errEncrypt := <-encrypted; errEncrypt != nil && !errors.Is(errEncrypt, io.ErrClosedPipe) {
		return errEncrypt
	}
	if err != nil {
		return s.failed("upload "+key+" to", err)
	}

	stored := sha256.New()
	if err := s.read(ctx, key, stored, info.Size+1); err != nil {
		return err
	}
	if !bytes.Equal(stored.Sum(nil), sent.Sum(nil)) {
		return fmt.Errorf("the copy of %s in %s differs from what was uploaded, so it does not count as a backup", key, s)
	}
	record.Version = format.BackupRecord.Version()
	record.StoredSHA256 = fmt.Sprintf("%x", stored.Sum(nil))
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	key = record.Name + backup.RecordExtension
	if _, err := s.client.PutObject(ctx, s.bucket, s.dir+key, bytes.NewReader(data), int64(len(data)), minio.PutObjectOptions{}); err != nil {
		return s.failed("upload "+key+" to", err)
	}
	return nil
}

// Get returns the encrypted archive of a backup, and its size.
func (s *Store) Get(ctx context.Context, name string) (io.ReadCloser, int64, error) {
	key := name + backup.EncryptedExtension
	body, info, _, err := minio.Core{Client: s.client}.GetObject(ctx, s.bucket, s.dir+key, minio.GetObjectOptions{})
	if minio.ToErrorResponse(err).Code == "NoSuchKey" {
		return nil, 0, fmt.Errorf("there is no backup %s in %s", name, s)
	}
	if err != nil {
		return nil, 0, s.failed("read "+key+" in", err)
	}
	return body, info.Size, nil
}

// Delete deletes a backup. The archive goes first, so that an interruption leaves only a small record behind.
func (s *Store) Delete(ctx context.Context, name string) error {
	for _, extension := range []string{backup.EncryptedExtension, backup.RecordExtension} {
		if err := s.client.RemoveObject(ctx, s.bucket, s.dir+name+extension, minio.RemoveObjectOptions{}); err != nil {
			return s.failed("delete "+name+extension+" in", err)
		}
	}
	return nil
}

// DeleteIncomplete deletes what interrupted uploads have left of backups older than the named one. Such backups are never
// uploaded again. It ignores errors, because the leftovers only take up space.
func (s *Store) DeleteIncomplete(ctx context.Context, olderThan string) {
	isOld := func(name string) bool {
		_, isBackup := backup.TimeOf(name)
		return isBackup && name < olderThan
	}
	for upload := range s.client.ListIncompleteUploads(ctx, s.bucket, s.dir, false) {
		if isOld(strings.TrimSuffix(strings.TrimPrefix(upload.Key, s.dir), backup.EncryptedExtension)) {
			_ = s.client.RemoveIncompleteUpload(ctx, s.bucket, upload.Key)
		}
	}
	keys, _ := s.keys(ctx, false)
	whole := complete(keys)
	for _, key := range keys {
		name, _, _ := strings.Cut(key, ".")
		ours := key == name+backup.EncryptedExtension || key == name+backup.RecordExtension
		if ours && isOld(name) && !slices.Contains(whole, name) {
			_ = s.client.RemoveObject(ctx, s.bucket, s.dir+key, minio.RemoveObjectOptions{})
		}
	}
}

// Find is for a user who does not know the cluster's directory. It searches below the store's directory for the backup with the
// given name, or for the newest one if name is empty. It refuses to choose between clusters.
func (s *Store) Find(ctx context.Context, name string) (_ *Store, found string, _ error) {
	keys, err := s.keys(ctx, true)
	if err != nil {
		return nil, "", err
	}
	var dirs []string
	for _, key := range complete(keys) {
		if dir, base := path.Split(key); name == "" || base == name {
			dirs = append(dirs, s.dir+dir)
			found = base
		}
	}
	switch dirs = slices.Compact(dirs); len(dirs) {
	case 0:
		return nil, "", fmt.Errorf("there is no %s below %s", strings.TrimSpace("backup "+name), s)
	case 1:
		return &Store{client: s.client, bucket: s.bucket, dir: dirs[0]}, found, nil
	}
	return nil, "", fmt.Errorf("%s has backups of several clusters. Name one of these directories: %s", s, strings.Join(dirs, ", "))
}
