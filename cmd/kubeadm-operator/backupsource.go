package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup/store"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// backupSource has the flags with which a node command reads a backup of etcd from a file or from an S3 store.
type backupSource struct {
	identity, endpoint, region, credentials, ca string
}

func (s *backupSource) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.identity, "identity", "", "file with the age private key, for an encrypted backup (- for standard input)")
	cmd.Flags().StringVar(&s.endpoint, "s3-endpoint", "", "address of the S3 store, such as https://s3.example.org")
	cmd.Flags().StringVar(&s.region, "s3-region", "", "region of the bucket (default: the store is asked)")
	cmd.Flags().StringVar(&s.credentials, "s3-credentials", "",
		"file with the lines "+v1alpha1.S3AccessKeyID+"=… and "+v1alpha1.S3SecretAccessKey+"=…. The environment is never used")
	cmd.Flags().StringVar(&s.ca, "s3-ca", "", "file with the PEM certificates of the store's CAs (default: the public CAs)")
}

// ontoNode adds the backup at a location to the node's backups, unless it is one of them already, and returns its name.
func (s *backupSource) ontoNode(cmd *cobra.Command, host *manifestwriter.Host, location string) (name string, _ error) {
	if _, isName := backup.TimeOf(location); isName {
		return location, nil
	}
	source, size, err := s.open(cmd, location)
	if err != nil {
		return "", err
	}
	defer func() { _ = source.Close() }()
	plain, err := s.decrypt(cmd, source)
	if err == nil {
		name, err = host.ImportEtcdBackup(plain, size)
	}
	if err != nil {
		return "", fmt.Errorf("read %s: %w", location, err)
	}
	return name, nil
}

func (s *backupSource) open(cmd *cobra.Command, location string) (io.ReadCloser, int64, error) {
	if address, inStore := strings.CutPrefix(location, "s3://"); inStore {
		return s.openInStore(cmd, address)
	}
	info, err := os.Stat(location)
	if err != nil {
		return nil, 0, fmt.Errorf("%w. Give the name of a backup on this node, a file, or an address that starts with s3://", err)
	}
	file, err := os.Open(location)
	return file, info.Size(), err
}

func (s *backupSource) openInStore(cmd *cobra.Command, address string) (io.ReadCloser, int64, error) {
	if s.endpoint == "" || s.credentials == "" || s.identity == "" {
		return nil, 0, errors.New("a backup in an S3 store needs --s3-endpoint, --s3-credentials and --identity")
	}
	config, err := cli.ParseInput(cmd, s.credentials, parseCredentials)
	if err != nil {
		return nil, 0, err
	}
	config.Endpoint = s.endpoint
	config.Region = s.region
	config.Bucket, config.Prefix, _ = strings.Cut(address, "/")
	if s.ca != "" {
		config.CAs, err = readText(cmd, s.ca)
		if err != nil {
			return nil, 0, err
		}
	}
	name := strings.TrimSuffix(path.Base(config.Prefix), backup.EncryptedExtension)
	if _, isName := backup.TimeOf(name); isName {
		config.Prefix = path.Dir(config.Prefix)
	} else {
		name = ""
	}
	root, err := store.Open(*config, "")
	if err != nil {
		return nil, 0, err
	}
	directory, name, err := root.Find(cmd.Context(), name)
	if err != nil {
		return nil, 0, err
	}
	cmd.PrintErrf("downloading %s%s%s\n", directory, name, backup.EncryptedExtension)
	return directory.Get(cmd.Context(), name)
}

// credentialLine matches a line of an env file, of a shell script, or of the AWS command line's credentials file.
var credentialLine = regexp.MustCompile(`(?im)^[^#;\w\n]*(?:export +)?(aws_\w+)[ \t]*=[ \t]*["']?([^"'\s]*)`)

func parseCredentials(name string, data []byte) (*plan.Store, error) {
	values := map[string]string{}
	for _, match := range credentialLine.FindAllStringSubmatch(strings.ReplaceAll(string(data), "\r", "\n"), -1) {
		key := strings.ToUpper(match[1])
		if _, repeated := values[key]; repeated {
			return nil, fmt.Errorf("%s sets %s more than once. Leave only the credentials for this store in the file", name, key)
		}
		values[key] = match[2]
	}
	for _, key := range []string{v1alpha1.S3AccessKeyID, v1alpha1.S3SecretAccessKey} {
		if values[key] == "" {
			return nil, fmt.Errorf("%s has no line %s=…, or is not plain UTF-8 text", name, key)
		}
	}
	return &plan.Store{
		AccessKeyID: values[v1alpha1.S3AccessKeyID], SecretAccessKey: values[v1alpha1.S3SecretAccessKey],
		SessionToken: values[v1alpha1.S3SessionToken],
	}, nil
}

func readText(cmd *cobra.Command, name string) (string, error) {
	text, err := cli.ParseInput(cmd, name, func(_ string, data []byte) (*string, error) { return new(string(data)), nil })
	if err != nil {
		return "", err
	}
	return *text, nil
}

// decrypt returns the plain archive. If the source is not encrypted, it is passed on unchanged.
func (s *backupSource) decrypt(cmd *cobra.Command, source io.Reader) (io.Reader, error) {
	const ageHeader = "age-encryption.org/"
	buffered := bufio.NewReader(source)
	if start, _ := buffered.Peek(len(ageHeader)); string(start) != ageHeader {
		return buffered, nil
	}
	if s.identity == "" {
		return nil, errors.New("the backup is encrypted. Give the file with the private key in --identity")
	}
	text, err := readText(cmd, s.identity)
	if err != nil {
		return nil, err
	}
	identities, err := backup.ParseIdentities(text)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", s.identity, err)
	}
	return backup.Decrypt(buffered, identities)
}
