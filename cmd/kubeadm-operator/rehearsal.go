package main

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/rehearsal"
)

// stageRehearsal runs in the operator's image. It puts everything into dir that rehearse needs, because rehearse runs in the
// component's image.
func stageRehearsal(cmd *cobra.Command, host *manifestwriter.Host, requestFile, dir string) error {
	request, err := readVersioned[plan.Request](cmd, format.Request, requestFile)
	if err != nil {
		return err
	}
	script, err := host.SetUpRehearsal(*request, dir)
	if err != nil {
		return err
	}
	data, err := json.Marshal(script)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(filepath.Join(dir, rehearsal.ScriptFile), data, 0o600), copySelf(filepath.Join(dir, rehearsal.Program)))
}

func copySelf(to string) error {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer func() { _ = self.Close() }()
	copied, err := os.OpenFile(to, os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, self)
	return errors.Join(err, copied.Close())
}

func rehearse(cmd *cobra.Command, dir string) ([]byte, error) {
	script, err := readVersioned[rehearsal.Script](cmd, format.RehearsalScript, filepath.Join(dir, rehearsal.ScriptFile))
	if err != nil {
		return nil, err
	}
	result, err := script.Run(cmd.Context(), dir)
	if err != nil {
		return nil, err
	}
	cli.Say(cmd, "%s: %s: %s", script.Component, result.Outcome, result.Message)
	return result.Encode()
}

// stageVerification runs in the operator's image, and finishVerification in the API server's, as in a rehearsal.
func stageVerification(cmd *cobra.Command, o *nodeOptions, requestFile string) error {
	request, err := readVersioned[plan.Request](cmd, format.Request, requestFile)
	if err != nil {
		return err
	}
	return errors.Join(o.host(cmd).StageVerification(*request), copySelf(filepath.Join(o.root, rehearsal.Dir, rehearsal.Program)))
}

func finishVerification(cmd *cobra.Command, host *manifestwriter.Host) ([]byte, error) {
	result, err := host.FinishVerification(cmd.Context(), rehearsal.ReadSecrets)
	if err != nil {
		return nil, err
	}
	cli.Say(cmd, "%s: %s: %s", result.ID, result.Outcome, result.Message)
	return result.Encode()
}
