package main

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup/store"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// etcdSendCommand is what `kubectl kubeadm etcd download` runs in its pod, through exec. Nothing that it writes reaches a log.
func etcdSendCommand(o *nodeOptions) *cobra.Command {
	return &cobra.Command{
		Use:    "send",
		Short:  "Read a request from standard input, and write the backup that it names to standard output, encrypted",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			request, err := cli.ParseInput(cmd, "-", func(_ string, data []byte) (request *plan.BackupRequest, _ error) {
				request = &plan.BackupRequest{}
				return request, json.Unmarshal(data, request)
			})
			if err != nil {
				return fmt.Errorf("read the request: %w", err)
			}
			if request.Store != nil {
				return sendFromStore(cmd, request)
			}
			recipients, err := backup.ParseRecipients(request.Recipients)
			if err != nil {
				return err
			}
			return o.host(cmd).StreamEtcdBackup(request.Name, func(plain io.Reader, _ int64) error {
				_, err := backup.Encrypt(cmd.OutOrStdout(), plain, recipients)
				return err
			})
		},
	}
}

// sendFromStore passes the stored copy on as it is, because that is already encrypted.
func sendFromStore(cmd *cobra.Command, request *plan.BackupRequest) error {
	source, err := store.Open(*request.Store, request.Cluster)
	if err != nil {
		return err
	}
	return source.Copy(cmd.Context(), request.Name, cmd.OutOrStdout())
}
