package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
)

func extendCACommand(o *nodeOptions) *cobra.Command {
	var extension manifestwriter.Extension
	var caFile string
	cmd := &cobra.Command{
		Use:   "extend-ca",
		Short: "Extend this node's CAs, even after they have expired",
		Long: `Give the CAs a later expiry date with the same keys, renew the node's other certificates, and restart its kubelet and its
control plane. This command works when the API server is down. While it is up, use "kubectl kubeadm certs extend-ca".

Run it on every control-plane node first. A worker has no CA key, so give it the extended ca.crt of a control-plane node, and a
token from "kubeadm token create".

The exit codes are the same as for "kubeadm-operator node apply".`,
		Example: "  kubeadm-operator node extend-ca\n  kubeadm-operator node extend-ca --ca-file ca.crt --token abcdef.0123456789abcdef",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if extension.Validity < time.Hour {
				return errors.New("--validity has to be at least 1h")
			}
			if caFile != "" {
				bundle, err := cli.ParseInput(cmd, caFile, parseBundle)
				if err != nil {
					return err
				}
				extension.ClusterCA = *bundle
			}
			extension.Token = strings.TrimSpace(extension.Token)
			// Look first, because taking the lock would create directories under a mistyped --root.
			if _, err := os.Stat(filepath.Join(o.root, kubeadm.Dir)); err != nil {
				return err
			}
			result, err := o.host(cmd).ExtendCA(cmd.Context(), extension)
			if err != nil {
				return fmt.Errorf("%w. The extension may be unfinished, so run this command again", err)
			}
			return printResult(cmd, "certificates", result)
		},
	}
	cmd.Flags().DurationVar(&extension.Validity, "validity", trust.DefaultValidity, "how long from now the CAs will be valid")
	cmd.Flags().StringVar(&caFile, "ca-file", "", "on a worker: a copy of the extended ca.crt of a control-plane node (- for standard input)")
	cmd.Flags().StringVar(&extension.Token, "token", "", "on a worker: a bootstrap token, if the kubelet's client certificate has expired")
	cmd.MarkFlagsMutuallyExclusive("validity", "ca-file")
	return cmd
}

func parseBundle(name string, data []byte) (*trust.Bundle, error) {
	bundle, err := trust.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w. It has to be a copy of ca.crt, which is plain ASCII text that begins with -----BEGIN CERTIFICATE-----", name, err)
	}
	return &bundle, nil
}
