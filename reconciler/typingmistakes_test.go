package reconciler

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

// specField is one field of one kind. In spec, VALUE stands for the field's value.
type specField struct{ kind, spec, path string }

// submit sends an object as a dry run, and returns the API server's objections. The object is unstructured, because the
// Go types cannot hold a duration such as 30d.
func (f specField) submit(t *testing.T, value string) []metav1.StatusCause {
	t.Helper()
	text, err := yaml.YAMLToJSON(fmt.Appendf(nil, "{apiVersion: %s, kind: %s, metadata: {name: cluster}, spec: {%s}}",
		v1alpha1.GroupVersion, f.kind, strings.Replace(f.spec, "VALUE", "'"+value+"'", 1)))
	must(t, err)
	object := &unstructured.Unstructured{}
	must(t, object.UnmarshalJSON(text))
	err = admin.Create(t.Context(), object, client.DryRunAll)
	if refusal, found := errors.AsType[*apierrors.StatusError](err); found && apierrors.IsInvalid(err) {
		return refusal.Status().Details.Causes
	}
	must(t, err)
	return nil
}

// requireMessages takes a part of the message that each value must get at each field, or "" for a valid value.
func requireMessages(t *testing.T, fields []specField, messages map[string]string) {
	t.Helper()
	for _, f := range fields {
		for value, want := range messages {
			causes := f.submit(t, value)
			explained := slices.ContainsFunc(causes, func(c metav1.StatusCause) bool {
				return c.Field == "spec."+f.path && strings.Contains(c.Message, want) && !strings.Contains(c.Message, "evaluating rule")
			})
			if want == "" && len(causes) > 0 || want != "" && !explained {
				t.Errorf("%s with %q in spec.%s: want the message %q, got %v", f.kind, value, f.path, want, causes)
			}
		}
	}
}

// inEveryComponent returns a field of Settings for each component of both kinds that have Settings.
func inEveryComponent(spec, path string) (fields []specField) {
	for _, kind := range []string{"ClusterConfiguration", "NodeConfiguration"} {
		for _, name := range []string{"apiServer", "controllerManager", "scheduler"} {
			fields = append(fields, specField{kind, name + ": {" + spec + "}", name + "." + path})
		}
		fields = append(fields, specField{kind, "etcd: {local: {" + spec + "}}", "etcd.local." + path})
	}
	return fields
}

// inEveryCommandList returns a field of a Command for each kind that has commands.
func inEveryCommandList(command, path string) []specField {
	commands := "commands: [{" + command + "}]"
	path = "commands[0]." + path
	return []specField{
		{"Operation", workflow("name: g, template: {" + commands + "}"), "custom.workflow[0].template." + path},
		{"RuntimeTaskGroup", "template: {" + commands + "}", "template." + path},
		{"RuntimeTask", "nodeName: cp-1, " + commands, path},
	}
}

func TestMistypedNamesGetTheirOwnMessage(t *testing.T) {
	const (
		dashes       = "without the leading dashes"
		intoValue    = "put the part after = into the field value"
		withoutValue = "without = and the value"
	)
	requireMessages(t, inEveryComponent("extraArgs: [{name: VALUE, value: ''}]", "extraArgs[0].name"),
		map[string]string{"--profiling": dashes, "-v": dashes, "v=2": intoValue, "log_dir.a-": ""})
	requireMessages(t, inEveryComponent("removeArgs: [VALUE]", "removeArgs[0]"),
		map[string]string{"--profiling": dashes, "v=2": withoutValue, "bind-address": ""})
	requireMessages(t, inEveryComponent("extraEnvs: [{name: VALUE}]", "extraEnvs[0].name"),
		map[string]string{"GOGC=50": intoValue, "-A": ""})
	requireMessages(t, inEveryComponent("removeEnvs: [VALUE]", "removeEnvs[0]"), map[string]string{"GOGC=50": withoutValue, "-A": ""})

	// Somebody who writes the value into the name usually leaves out the field value.
	const nameOnly = "extraArgs: [{name: VALUE}]"
	requireMessages(t, inEveryComponent(nameOnly, "extraArgs[0].name"), map[string]string{"--v=2": dashes, "v=2": intoValue})
	requireMessages(t, inEveryComponent(nameOnly, "extraArgs[0].value"), map[string]string{"v": "every flag needs a value"})
}

func TestMistypedDurationsGetTheirOwnMessage(t *testing.T) {
	const days, other = "days are not supported", "must be a duration"
	const drain, drainPath = "kubelet: {upgrade: {drain: {timeout: VALUE}}}", "kubelet.upgrade.drain.timeout"
	anyUnit := slices.Concat([]specField{
		{"ClusterConfiguration", "certificates: {renewBefore: VALUE}", "certificates.renewBefore"},
		{"ClusterConfiguration", "rollout: {timeout: VALUE}", "rollout.timeout"},
		{"ClusterConfiguration", "rollout: {balancerTimeout: VALUE}", "rollout.balancerTimeout"},
		{"ClusterConfiguration", drain, drainPath},
		{"NodeConfiguration", drain, drainPath},
	}, inEveryCommandList("drain: {timeout: VALUE}", "drain.timeout"), inEveryCommandList("wait: {duration: VALUE}", "wait.duration"))
	all := append([]specField{
		{"ClusterConfiguration", "rollout: {confirmWithin: VALUE}", "rollout.confirmWithin"},
		{"ClusterConfiguration", "rollout: {windows: [{start: '22:00', duration: VALUE}]}", "rollout.windows[0].duration"},
	}, anyUnit...)
	requireMessages(t, all, map[string]string{
		"30d": days, "1d12h": days, "2 days": days, "30": other, "5min": other, "30 seconds": other, "-1h": other, "0.5h": "", "10m0s": "",
	})

	// These fields accept every spelling that time.ParseDuration does.
	requireMessages(t, anyUnit, map[string]string{"+.5h1.m1s1ms1us1\u00b5s1\u03bcs1ns": ""})
	requireMessages(t, inEveryCommandList("wait: {duration: VALUE}", "wait.duration"), map[string]string{"0": "", "-0": ""})
}

func TestMistypedVersionsGetTheirOwnMessage(t *testing.T) {
	const message = "write the version with a leading v and three numbers"
	requireMessages(t, slices.Concat(
		[]specField{
			{"ClusterConfiguration", "kubernetesVersion: VALUE", "kubernetesVersion"},
			{"ClusterConfiguration", "upgrade: {via: [VALUE]}", "upgrade.via[0]"},
			{"Operation", "upgrade: {version: VALUE}", "upgrade.version"},
			{"Operation", "upgrade: {version: v1.35.0, via: [VALUE]}", "upgrade.via[0]"},
		},
		inEveryCommandList("preflight: {upgrade: {version: VALUE}}", "preflight.upgrade.version"),
		inEveryCommandList("preflight: {upgrade: {version: v1.35.0, via: [VALUE]}}", "preflight.upgrade.via[0]"),
		inEveryCommandList("upgradeComponent: {component: etcd, version: VALUE}", "upgradeComponent.version"),
		inEveryCommandList("upgradeKubelet: {version: VALUE}", "upgradeKubelet.version"),
	), map[string]string{"1.34.3": message, "v1.34": message, "v1.34.3": ""})

	// The version of a package is not a Kubernetes version, and needs no v.
	requireMessages(t, []specField{{"Addon", "package: node-local-dns, version: VALUE", "version"}}, map[string]string{"1.26.4": ""})
}

func TestMistypedBackupSettingsGetTheirOwnMessage(t *testing.T) {
	const store = "recipients: [age1a], s3: {credentialsSecret: s3, "
	inBackup := func(spec, path string) []specField {
		return []specField{{"ClusterConfiguration", "etcd: {backup: {" + spec + "}}", strings.TrimSuffix("etcd.backup."+path, ".")}}
	}
	const fields, zone, host = "must have five fields", "must be the name of a time zone", "followed by a host and nothing else"
	requireMessages(t, inBackup("schedule: VALUE", "schedule"), map[string]string{
		"0 */6 * *": fields, "0 0 */6 * * *": fields, "6h": fields, "daily": fields, "CRON_TZ=UTC 0 0 * * *": fields,
		"0 */6 * * *": "", "15,45 1-5 ? JAN mon-fri": "", "@daily": "", "@every 1h30m": "",
	})
	requireMessages(t, inBackup("schedule: '@daily', timeZone: VALUE", "timeZone"),
		map[string]string{"Local": zone, "+02:00": zone, "Europe/Berlin": "", "UTC": ""})
	requireMessages(t, inBackup("timeZone: VALUE", ""), map[string]string{"UTC": "timeZone applies only to a schedule"})
	requireMessages(t, inBackup("recipients: [VALUE]", "recipients[0]"), map[string]string{
		"AGE-SECRET-KEY-1QQQ": "this is a private key", "ssh-ed25519 AAAA": "must be an age public key", "age1a": "",
	})
	requireMessages(t, inBackup(store+"bucket: b, endpoint: VALUE}", "s3.endpoint"), map[string]string{
		"s3.example.org": host, "s3://b": host, "https://s3.example.org/b": host, "https://id:key@s3.example.org": host,
		"https://s3.example.org/": "", "http://[::1]:8333": "",
	})
	requireMessages(t, inBackup(store+"endpoint: 'https://s3.example.org', bucket: VALUE}", "s3.bucket"),
		map[string]string{"s3://b": "only the name of the bucket", "b/etcd": "only the name of the bucket", "my.b-1": ""})
	requireMessages(t, inBackup("s3: {credentialsSecret: s3, endpoint: 'https://s3.example.org', bucket: VALUE}", ""),
		map[string]string{"b": "s3 needs recipients"})

	const name = "must be the name of a backup"
	requireMessages(t, []specField{{"Operation", "restoreEtcd: {backup: VALUE}", "restoreEtcd.backup"}}, map[string]string{
		"latest": name, "etcd-20270102-060000.tar": name, "backups/etcd-20270102-060000": name,
		"etcd-20270102-060000": "", "etcd-20270102-060000-before-upgrade": "",
	})
	onANode := specField{"NodeConfiguration", "etcd: {backup: {schedule: VALUE}}", ""}
	requireWords(t, fmt.Sprint(onANode.submit(t, "@daily")), "Set it in the ClusterConfiguration")
}

// The API server limits what the rules may cost for one object.
func TestRulesAreCheapEnoughForTheLargestWorkflow(t *testing.T) {
	command := "{preflight: {upgrade: {version: v1.37.%d, via: [" + repeated(16, "v1.34.%d") + "]}}}"
	groups := repeated(64, "{name: g%d, template: {commands: ["+repeated(32, command)+"]}}")
	must(t, admin.Create(t.Context(), newOperation(t, "largest", "custom: {workflow: ["+groups+"]}"), client.DryRunAll))
}
