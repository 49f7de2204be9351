package plugin

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
)

var authorityWords = []string{"cluster", "front-proxy", "etcd"}

// parseAuthority accepts the word of the command line, and the name in the API.
func parseAuthority(word string) (v1alpha1.Authority, error) {
	for _, authority := range v1alpha1.CertificateAuthorities() {
		if strings.EqualFold(strings.ReplaceAll(word, "-", ""), string(authority)) {
			return authority, nil
		}
	}
	return "", fmt.Errorf("%q is not one of kubeadm's CAs, which are: %s", word, strings.Join(authorityWords, ", "))
}

func certsExtendCommand(k *connection) *cobra.Command {
	var options startOptions
	var validity time.Duration
	cmd := &cobra.Command{
		Use: "extend-ca [cluster|front-proxy|etcd]...", Short: "Give the CAs a later expiry date, with the same keys",
		Long: `Create an Operation that gives the CAs a later expiry date, and follow it. The default is all of them. The keys stay the same, so
every certificate and every kubeconfig keeps working. Extending the cluster CA restarts every kubelet.

If a CA has already expired, use "kubeadm-operator node extend-ca" on each node instead.`,
		Example:   "  kubectl kubeadm certs extend-ca --dry-run\n  kubectl kubeadm certs extend-ca etcd --validity 43800h",
		ValidArgs: authorityWords, Args: cobra.MaximumNArgs(len(authorityWords)),
		RunE: k.connected(func(cmd *cobra.Command, args []string) error {
			extension := &v1alpha1.ExtendCAOperation{Validity: &metav1.Duration{Duration: validity}}
			for _, word := range args {
				authority, err := parseAuthority(word)
				if err != nil {
					return err
				}
				extension.Authorities = append(extension.Authorities, authority)
			}
			return k.startOperation(cmd, options, &v1alpha1.Operation{
				ObjectMeta: metav1.ObjectMeta{GenerateName: "extend-ca-"}, Spec: v1alpha1.OperationSpec{ExtendCA: extension},
			})
		}),
	}
	cmd.Flags().DurationVar(&validity, "validity", trust.DefaultValidity, "how long from now the CAs will be valid, in hours; 8760h is a year")
	options.addFlags(cmd)
	return cmd
}

const rotationApproval = `

To go on, run "kubectl kubeadm operation approve NAME". To return to the old one, run "kubectl kubeadm operation abort NAME".`

func certsRotateCommand(k *connection) *cobra.Command {
	options := startOptions{followOptions: followOptions{untilApproval: true}}
	cmd := &cobra.Command{
		Use: "rotate-ca cluster|front-proxy|etcd", Short: "Replace a CA with one that has a new key",
		Long: `Create an Operation that replaces a CA, and follow it until it waits for your approval. By then the cluster uses the new CA,
and still trusts the old one. The Operation says what would be locked out once the old CA is dropped.

For the cluster CA, this command then writes a new kubeconfig for you, named after the Operation. Approve with that one.` + rotationApproval,
		Example:   "  kubectl kubeadm certs rotate-ca cluster --dry-run\n  kubectl kubeadm certs rotate-ca etcd",
		ValidArgs: authorityWords, Args: cobra.ExactArgs(1),
		RunE: k.connected(func(cmd *cobra.Command, args []string) error {
			authority, err := parseAuthority(args[0])
			if err != nil {
				return err
			}
			object := &v1alpha1.Operation{ObjectMeta: metav1.ObjectMeta{GenerateName: "rotate-ca-"}}
			object.Spec.RotateCA = &v1alpha1.RotateCAOperation{Authority: authority}
			err = k.startOperation(cmd, options, object)
			if err != nil || authority != v1alpha1.AuthorityCluster || !options.follow || options.dryRun {
				return err
			}
			file := object.Name + ".kubeconfig"
			if err := k.writeKubeconfig(cmd, file); err != nil {
				return err
			}
			cli.Say(cmd, "To approve, run `kubectl kubeadm operation approve %s --kubeconfig %s`", object.Name, file)
			return nil
		}),
	}
	options.addFlags(cmd)
	return cmd
}

func certsRotateKeyCommand(k *connection) *cobra.Command {
	options := startOptions{followOptions: followOptions{untilApproval: true}}
	cmd := &cobra.Command{
		Use: "rotate-service-account-key", Short: "Replace the key that signs the tokens of service accounts",
		Long: `Create an Operation that replaces the service accounts' key, and follow it until it waits for your approval. By then the
cluster signs with the new key, and still accepts the old tokens. The Operation lists the old tokens that it knows of.` + rotationApproval,
		Example: "  kubectl kubeadm certs rotate-service-account-key", Args: cobra.NoArgs,
		RunE: k.connected(func(cmd *cobra.Command, _ []string) error {
			return k.startOperation(cmd, options, &v1alpha1.Operation{
				ObjectMeta: metav1.ObjectMeta{GenerateName: "rotate-key-"},
				Spec:       v1alpha1.OperationSpec{RotateServiceAccountKey: &v1alpha1.NoOptions{}},
			})
		}),
	}
	options.addFlags(cmd)
	return cmd
}

var errApprovalLocksOut = errors.New("your client certificate was issued by the old CA, so this approval would lock you out. " +
	"Approve with `--kubeconfig FILE`. Use the file that `certs rotate-ca` has written, or write one with `kubectl kubeadm certs kubeconfig FILE`")

// refuseLockOut returns an error if the step that waits for an approval would end the trust in this connection's certificate.
func (k *connection) refuseLockOut(t *tree) error {
	if t.Operation.Spec.Rotates() != v1alpha1.AuthorityCluster || t.Operation.Status.Approval == nil {
		return nil
	}
	own, _, err := k.certificates()
	for _, task := range t.tasks("") {
		for _, command := range task.Status.Commands {
			if own != nil && command.Authority != nil && bytes.Equal(own.RawIssuer, command.Authority.OldSubject) {
				return errApprovalLocksOut
			}
		}
	}
	return err
}
