package command

import (
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// everyCommand returns one command for each field of the API's Command type.
func everyCommand() (all []v1alpha1.Command) {
	for field := range reflect.TypeFor[v1alpha1.Command]().Fields() {
		var c v1alpha1.Command
		reflect.ValueOf(&c).Elem().FieldByIndex(field.Index).Set(reflect.New(field.Type.Elem()))
		all = append(all, c)
	}
	return all
}

func TestEachCommandOfTheAPIHasARow(t *testing.T) {
	for _, c := range everyCommand() {
		if row := For(c); row.Name != c.Name() || row.Name == "" {
			t.Errorf("%s has no row in the table", c)
		}
	}
}

func TestEachCommandForTheControlPlaneHasAHandlerOnTheNode(t *testing.T) {
	host := manifestwriter.NewHost(t.TempDir(), io.Discard)
	for _, c := range everyCommand() {
		request := plan.Request{Command: &c}
		switch { // These commands take several Jobs, so the node goes by the step in the request.
		case c.BackupEtcd != nil:
			request.Backup = &plan.BackupRequest{Step: plan.BackupSave}
		case c.UploadBackups != nil:
			request.Backup = &plan.BackupRequest{Step: plan.BackupUpload}
		case c.ReplaceEtcdMember != nil:
			request.Restore = &plan.RestoreRequest{Via: []string{}}
		}
		if !For(c).ControlPlaneOnly || manifestwriter.UsesAPI(request) {
			continue
		}
		if result := host.DryRun(t.Context(), request); strings.Contains(result.Message, "cannot be run on a node's files") {
			t.Errorf("%s has no handler in manifestwriter/internal/command: %s", c, result.Message)
		}
	}
	unhandled := host.DryRun(t.Context(), plan.Request{Command: &v1alpha1.Command{Wait: &v1alpha1.WaitCommand{}}})
	if !strings.Contains(unhandled.Message, "cannot be run on a node's files") {
		t.Errorf("this test would not notice a missing handler, because the message for one has changed to %q", unhandled.Message)
	}
}

func TestARowSaysWhatItsCommandRestarts(t *testing.T) {
	type traits struct {
		Text                        string
		Restarts, MayRestart        []v1alpha1.Component
		ControlPlaneOnly, FollowsUp bool
	}
	upgrade := func(part v1alpha1.Part) v1alpha1.Command {
		return v1alpha1.Command{UpgradeComponent: &v1alpha1.UpgradeComponentCommand{Component: part}}
	}
	etcd := []v1alpha1.Component{v1alpha1.ComponentEtcd}
	for _, c := range []struct {
		command v1alpha1.Command
		want    traits
	}{
		{v1alpha1.Command{RestartComponent: &v1alpha1.RestartComponentCommand{Component: etcd[0]}}, traits{"restartComponent etcd", etcd, etcd, true, false}},
		{v1alpha1.Command{RenewCertificates: &v1alpha1.NoOptions{}}, traits{"renewCertificates", controllers, everyComponent, true, false}},
		{upgrade(v1alpha1.PartEtcdPatch), traits{"upgradeComponent etcd-patch", etcd, etcd, true, false}},
		{upgrade(v1alpha1.PartKubeletFiles), traits{"upgradeComponent kubelet-files", nil, nil, false, true}},
		{upgrade(v1alpha1.PartKubeProxy), traits{"upgradeComponent kube-proxy", nil, nil, false, false}},
		{v1alpha1.Command{UpgradeKubelet: &v1alpha1.UpgradeKubeletCommand{}}, traits{"upgradeKubelet", nil, everyComponent, false, true}},
		{v1alpha1.Command{}, traits{Text: "a command that this release does not know"}},
	} {
		row := For(c.command)
		if diff := cmp.Diff(c.want, traits{c.command.String(), row.Restarts, row.MayRestart, row.ControlPlaneOnly, row.FollowsUp}); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}
