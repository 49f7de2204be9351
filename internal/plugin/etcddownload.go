package plugin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"filippo.io/age"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/deploy"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup/settings"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler"
)

// podStartLimit is how long a download waits for its pod.
const podStartLimit = 2 * time.Minute

// download is one run of `etcd download`.
type download struct {
	*connection
	cmd    *cobra.Command
	config *v1alpha1.ClusterConfiguration
	backup v1alpha1.Backup
	// file is where the backup is saved. recipients are the public keys to which that file is encrypted.
	file       string
	recipients []string
}

func etcdDownloadCommand(k *connection) *cobra.Command {
	d := &download{connection: k}
	cmd := &cobra.Command{
		Use:   "download [BACKUP]",
		Short: "Save a backup of etcd as a file on this machine",
		Long: `Save a backup of etcd as a file on this machine. The default is the last verified backup.

The backup is encrypted on its node, and travels through "exec" on a short-lived pod, so no log ever has it. The file is
encrypted to the keys in --recipient, or else to spec.etcd.backup.recipients. If there are none, the file is a plain tar file
that holds every key and Secret of the cluster.`,
		Example: "  kubectl kubeadm etcd download\n  kubectl kubeadm etcd download etcd-20270102-060000 --recipient age1…",
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: k.completeBackups,
		RunE: k.withLocalEtcd(func(cmd *cobra.Command, config *v1alpha1.ClusterConfiguration, args []string) error {
			d.cmd = cmd
			d.config = config
			if err := d.choose(strings.Join(args, "")); err != nil {
				return err
			}
			return d.run(cmd.Context())
		}),
	}
	cmd.Flags().StringVarP(&d.file, "file", "f", "", "file to create (default: the backup's name with .tar or .tar.age)")
	cmd.Flags().StringSliceVar(&d.recipients, "recipient", nil, "age public key whose owner can decrypt the file; may be repeated")
	return cmd
}

func (d *download) choose(name string) error {
	status := d.config.Status.Etcd
	if name == "" && status.LastBackup == nil {
		return errors.New("there is no verified backup. To take one, run `kubectl kubeadm etcd backup`")
	}
	name = cmp.Or(name, cmp.Or(status.LastBackup, &v1alpha1.Backup{}).Name)
	at := slices.IndexFunc(status.Backups, func(b v1alpha1.Backup) bool { return b.Name == name })
	if at < 0 {
		return fmt.Errorf("there is no backup %s. To list the backups, run `kubectl kubeadm etcd backups`", name)
	}
	d.backup = status.Backups[at]
	if d.backup.Node == "" && len(d.recipients) > 0 {
		return fmt.Errorf("backup %s is only in the S3 store, where it is already encrypted, so --recipient cannot apply", name)
	}
	if configured := d.config.Spec.Etcd.Backup; len(d.recipients) == 0 && configured != nil {
		d.recipients = configured.Recipients
	}
	if len(d.recipients) == 0 {
		d.file = cmp.Or(d.file, name+backup.PlainExtension)
		return nil
	}
	d.file = cmp.Or(d.file, name+backup.EncryptedExtension)
	_, err := backup.ParseRecipients(d.recipients)
	return err
}

// run leaves no file behind unless the whole backup has arrived and has matched its digest.
func (d *download) run(ctx context.Context) error {
	if _, err := os.Lstat(d.file); err == nil {
		return fmt.Errorf("%s already exists. Remove it, or name another file with --file", d.file)
	}
	unfinished := d.file + ".part"
	file, err := os.OpenFile(unfinished, os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(unfinished) }() // After the rename there is nothing to remove.
	if d.backup.Node == "" {
		err = d.fromStore(ctx, file)
	} else {
		err = d.fromNode(ctx, file)
	}
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return fmt.Errorf("download %s: %w", d.backup.Name, err)
	}
	if err := os.Rename(unfinished, d.file); err != nil {
		return err
	}
	if len(d.recipients) == 0 {
		cli.Say(d.cmd, "saved %s. It is NOT encrypted, and holds every key and Secret of the cluster", d.file)
	} else {
		cli.Say(d.cmd, "saved %s, encrypted with age", d.file)
	}
	return nil
}

// fromNode has the node encrypt the backup to a key that exists only in this process. That lets the plugin compare the backup with
// its digest, although it does not have the user's private key.
func (d *download) fromNode(ctx context.Context, file io.Writer) error {
	key, err := age.GenerateX25519Identity()
	if err != nil {
		return err
	}
	reader, writer := io.Pipe()
	sent := make(chan error, 1)
	go func() {
		err := d.send(ctx, d.backup.Node, plan.BackupRequest{Name: d.backup.Name, Recipients: []string{key.Recipient().String()}}, writer)
		sent <- err
		writer.CloseWithError(err)
	}()
	err = d.save(file, reader, key)
	select {
	case errSend := <-sent: // If the sender has failed first, its error is the cause.
		return cmp.Or(errSend, err)
	default:
		_ = reader.Close()
		return cmp.Or(err, <-sent)
	}
}

func (d *download) save(file io.Writer, encrypted io.Reader, key age.Identity) error {
	plain, err := backup.Decrypt(encrypted, []age.Identity{key})
	if err != nil {
		return err
	}
	if len(d.recipients) == 0 {
		_, err = backup.Read(io.TeeReader(plain, file), io.Discard)
		return err
	}
	recipients, err := backup.ParseRecipients(d.recipients)
	if err == nil {
		_, err = backup.Encrypt(file, plain, recipients)
	}
	return err
}

// fromStore goes through a node, because this machine may not be able to reach the store.
func (d *download) fromStore(ctx context.Context, file io.Writer) (err error) {
	members := d.config.Status.Etcd.Members
	at := slices.IndexFunc(members, func(m v1alpha1.EtcdMemberStatus) bool { return m.Healthy && m.Node != "" })
	if at < 0 || d.config.Spec.Etcd.Backup == nil || d.config.Spec.Etcd.Backup.S3 == nil {
		return errors.New("the backup is only in the S3 store, and either the spec no longer names that store or no node is healthy")
	}
	request := plan.BackupRequest{Name: d.backup.Name}
	request.Cluster, err = settings.ClusterID(ctx, d)
	if err != nil {
		return err
	}
	request.Store, err = settings.Store(ctx, d, deploy.Namespace, d.config.Spec.Etcd.Backup.S3)
	if err != nil {
		return err
	}
	return d.send(ctx, members[at].Node, request, file)
}

// send runs `kubeadm-operator node etcd send` in a new pod on a node, and deletes the pod afterwards.
func (d *download) send(ctx context.Context, node string, request plan.BackupRequest, to io.Writer) error {
	manager, err := d.requireManager(ctx)
	if err != nil {
		return err
	}
	pod := reconciler.BackupReaderPod(&corev1.Pod{ObjectMeta: manager.ObjectMeta, Spec: manager.Spec.Template.Spec}, node)
	if err := d.Create(ctx, pod); err != nil {
		return err
	}
	defer func() { _ = d.Delete(context.WithoutCancel(ctx), pod) }() // The pod also ends by itself.
	err = d.waitFor(d.cmd, podStartLimit, func(ctx context.Context) (string, error) {
		if err := d.Get(ctx, client.ObjectKeyFromObject(pod), pod); err != nil || pod.Status.Phase == corev1.PodRunning {
			return "", err
		}
		return fmt.Sprintf("waiting for the pod %s/%s to start on %s", pod.Namespace, pod.Name, node), nil
	})
	if err != nil {
		return err
	}
	input, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return d.exec(ctx, pod, []string{"/kubeadm-operator", "node", "etcd", "send"}, input, to)
}

func (k *connection) exec(ctx context.Context, pod *corev1.Pod, command []string, input []byte, output io.Writer) error {
	config := rest.CopyConfig(k.config)
	config.Timeout = 0
	api, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	options := &corev1.PodExecOptions{Container: pod.Spec.Containers[0].Name, Command: command, Stdin: true, Stdout: true, Stderr: true}
	address := api.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("exec").
		VersionedParams(options, scheme.ParameterCodec).URL()
	executor, err := remotecommand.NewWebSocketExecutor(config, "GET", address.String())
	if err != nil {
		return err
	}
	var complaint bytes.Buffer
	err = executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: bytes.NewReader(input), Stdout: output, Stderr: &complaint})
	if err != nil && complaint.Len() > 0 {
		return errors.New(strings.TrimPrefix(strings.TrimSpace(complaint.String()), "error: "))
	}
	return err
}
