package effective

import (
	"maps"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/window"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// These rules repeat the CRDs' validation, for use without an API server. TestRulesAreThoseOfTheCRD keeps the two in sync.

type textRule struct {
	longest int
	pattern *regexp.Regexp
	hint    string
}

const filePathHint = "must be under /etc/kubernetes. File and directory names may contain only letters, digits and ._- " +
	"and must not start with a dot or a dash"

var (
	flagName      = textRule{128, regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`), "must be a flag's name, without leading dashes or a value"}
	envName       = textRule{256, regexp.MustCompile(`^[-._a-zA-Z][-._a-zA-Z0-9]*$`), "must be a valid name for an environment variable"}
	volumeName    = textRule{63, regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`), "must be lower-case letters, digits and dashes"}
	absolutePath  = textRule{4096, regexp.MustCompile(`^/`), "must be an absolute path"}
	quantity      = textRule{32, regexp.MustCompile(`^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$`), "must be an amount such as 250m or 1Gi"}
	selector      = textRule{512, regexp.MustCompile(`.`), "must not be empty"}
	patchText     = textRule{65536, regexp.MustCompile(`(?s).`), "must not be empty"}
	filePath      = textRule{256, regexp.MustCompile(`^/etc/kubernetes(/[A-Za-z0-9_][A-Za-z0-9._-]*)+$`), filePathHint}
	fileText      = textRule{maxFileBytes, regexp.MustCompile(``), ""}
	objectName    = textRule{253, regexp.MustCompile(`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`), "must be a valid name for a ConfigMap or Secret"}
	dataKey       = textRule{253, regexp.MustCompile(`^[-._a-zA-Z0-9]+$`), "must be a valid key of a ConfigMap or Secret"}
	sanText       = textRule{253, regexp.MustCompile(`^(\*\.)?([A-Za-z0-9.:-]|\$\(NODE_(IP|NAME)\))+$`), "must be a DNS name or an IP address"}
	containerName = textRule{63, regexp.MustCompile(``), ""}
	anyValue      = textRule{32768, regexp.MustCompile(``), ""}
)

type checker struct{ errs field.ErrorList }

func (c *checker) text(at *field.Path, value string, rule textRule) {
	if utf8.RuneCountInString(value) > rule.longest {
		c.errs = append(c.errs, field.TooLong(at, "", rule.longest))
	} else if !rule.pattern.MatchString(value) {
		c.errs = append(c.errs, field.Invalid(at, value, rule.hint))
	}
}

func (c *checker) count(at *field.Path, items, most int) {
	if items > most {
		c.errs = append(c.errs, field.TooMany(at, items, most))
	}
}

func (c *checker) require(ok bool, at *field.Path, detail string) {
	if !ok {
		c.errs = append(c.errs, field.Invalid(at, field.OmitValueType{}, detail))
	}
}

func oneOf[T ~string](c *checker, at *field.Path, value T, allowed ...T) {
	if value != "" && !slices.Contains(allowed, value) {
		c.errs = append(c.errs, field.NotSupported(at, value, allowed))
	}
}

// names validates the extra and remove lists of one kind of setting, and checks that no name is in both.
func (c *checker) names(at *field.Path, kind string, added, removed []string, rule textRule, most int) {
	extra, remove := at.Child("extra"+kind), at.Child("remove"+kind)
	c.count(extra, len(added), most)
	c.count(remove, len(removed), most)
	if len(added) > most || len(removed) > most {
		return
	}
	for i, name := range added {
		c.text(extra.Index(i).Child("name"), name, rule)
		if kind != "Args" && slices.Contains(added[:i], name) {
			c.errs = append(c.errs, field.Duplicate(extra.Index(i).Child("name"), name))
		}
	}
	for i, name := range removed {
		c.text(remove.Index(i), name, rule)
		if slices.Contains(removed[:i], name) {
			c.errs = append(c.errs, field.Duplicate(remove.Index(i), name))
		}
		if slices.ContainsFunc(added, func(other string) bool {
			return other == name || kind == "Args" && staticpod.FlagName(other) == staticpod.FlagName(name)
		}) {
			c.errs = append(c.errs, field.Invalid(remove.Index(i), name, "a name may not be in both extra"+kind+" and remove"+kind))
		}
	}
}

// ValidateBlock checks all of one component's block in a spec.
func ValidateBlock(component v1alpha1.Component, spec *v1alpha1.ControlPlane, at *field.Path) field.ErrorList {
	return append(ValidateSettings(*spec.For(component), at), validateSANs(component, spec, at)...)
}

// ValidateSettings checks one layer. No error quotes a value that may be secret.
func ValidateSettings(s v1alpha1.Settings, at *field.Path) field.ErrorList {
	c := &checker{}
	var args, envs, volumes []string
	for i, arg := range s.ExtraArgs {
		args = append(args, arg.Name)
		c.text(at.Child("extraArgs").Index(i).Child("value"), arg.Value, anyValue)
	}
	for i, v := range s.ExtraEnvs {
		envs = append(envs, v.Name)
		c.env(at.Child("extraEnvs").Index(i), v)
	}
	for i, v := range s.ExtraVolumes {
		volumes = append(volumes, v.Name)
		item := at.Child("extraVolumes").Index(i)
		c.text(item.Child("hostPath"), v.HostPath, absolutePath)
		c.text(item.Child("mountPath"), v.MountPath, absolutePath)
		oneOf(c, item.Child("pathType"), v.PathType, corev1.HostPathDirectoryOrCreate, corev1.HostPathDirectory,
			corev1.HostPathFileOrCreate, corev1.HostPathFile, corev1.HostPathSocket, corev1.HostPathCharDev, corev1.HostPathBlockDev)
	}
	c.names(at, "Args", args, s.RemoveArgs, flagName, 256)
	c.names(at, "Envs", envs, s.RemoveEnvs, envName, 128)
	c.names(at, "Volumes", volumes, s.RemoveVolumes, volumeName, 64)
	c.amounts(at.Child("resources", "requests"), s.Resources.Requests)
	c.amounts(at.Child("resources", "limits"), s.Resources.Limits)
	c.files(at.Child("files"), s.Files)
	c.count(at.Child("patches"), len(s.Patches), 32)
	for i, p := range s.Patches {
		item := at.Child("patches").Index(i)
		oneOf(c, item.Child("type"), p.Type, v1alpha1.PatchStrategic, v1alpha1.PatchMerge, v1alpha1.PatchJSON)
		c.text(item.Child("patch"), p.Patch, patchText)
	}
	return c.errs
}

func (c *checker) env(at *field.Path, v v1alpha1.EnvVar) {
	c.text(at.Child("value"), v.Value, anyValue)
	from := v.ValueFrom
	if from == nil {
		return
	}
	c.require(v.Value == "", at, "value and valueFrom exclude each other")
	at = at.Child("valueFrom")
	c.require((from.FieldRef == nil) != (from.ResourceFieldRef == nil), at,
		"set exactly one of fieldRef and resourceFieldRef; a static pod cannot read Secrets or ConfigMaps")
	if ref := from.FieldRef; ref != nil {
		oneOf(c, at.Child("fieldRef", "apiVersion"), ref.APIVersion, "v1")
		c.text(at.Child("fieldRef", "fieldPath"), ref.FieldPath, selector)
	}
	if ref := from.ResourceFieldRef; ref != nil {
		c.text(at.Child("resourceFieldRef", "containerName"), ref.ContainerName, containerName)
		c.text(at.Child("resourceFieldRef", "resource"), ref.Resource, selector)
		if ref.Divisor != "" {
			c.text(at.Child("resourceFieldRef", "divisor"), string(ref.Divisor), quantity)
		}
	}
}

func (c *checker) files(at *field.Path, files []v1alpha1.File) {
	const most = 32
	c.count(at, len(files), most)
	if len(files) > most {
		return
	}
	for i, f := range files {
		item, sources := at.Index(i), 0
		c.filePath(item.Child("path"), f.Path)
		if slices.ContainsFunc(files[:i], func(other v1alpha1.File) bool { return other.Path == f.Path }) {
			c.errs = append(c.errs, field.Duplicate(item.Child("path"), f.Path))
		}
		if f.Content != nil {
			sources++
			c.text(item.Child("content"), *f.Content, fileText)
		}
		for name, ref := range map[string]*v1alpha1.KeyRef{"configMapKeyRef": f.ConfigMapKeyRef, "secretKeyRef": f.SecretKeyRef} {
			if ref != nil {
				sources++
				c.text(item.Child(name, "name"), ref.Name, objectName)
				c.text(item.Child(name, "key"), ref.Key, dataKey)
			}
		}
		c.require(sources == 1, item, "set exactly one of content, configMapKeyRef and secretKeyRef")
	}
}

func (c *checker) filePath(at *field.Path, path string) {
	c.text(at, path, filePath)
	if _, state := staticpod.Within(StateDir, path); state || kubeadm.Owns(path, "") {
		c.errs = append(c.errs, field.Invalid(at, path, "belongs to kubeadm or to the operator"))
	}
}

// ValidateFilePath returns why no file may be delivered to a path, or nil.
func ValidateFilePath(path string) error {
	c := &checker{}
	c.filePath(field.NewPath("path"), path)
	return c.errs.ToAggregate()
}

func (c *checker) amounts(at *field.Path, list amounts) {
	c.count(at, len(list), 16)
	for _, name := range slices.Sorted(maps.Keys(list)) {
		c.text(at.Child(string(name)), string(list[name]), quantity)
	}
}

// ValidateRollout checks the rollout settings that matter on a single host.
func ValidateRollout(r v1alpha1.Rollout, at *field.Path) field.ErrorList {
	r.Default()
	c := &checker{}
	oneOf(c, at.Child("mode"), r.Mode, v1alpha1.ModeAuto, v1alpha1.ModeControlled, v1alpha1.ModeDryRun)
	oneOf(c, at.Child("driftPolicy"), r.DriftPolicy, v1alpha1.DriftCorrect, v1alpha1.DriftReport)
	oneOf(c, at.Child("apiServerStrategy"), r.APIServerStrategy, v1alpha1.StrategyReplace, v1alpha1.StrategySurge)
	for i, waiver := range r.AllowUnsafe {
		item := at.Child("allowUnsafe").Index(i)
		c.require(waiver.Guard != "" && waiver.Change != "", item, "needs both guard and change")
		oneOf(c, item.Child("guard"), waiver.Guard, append(v1alpha1.Guards(), v1alpha1.GuardCheck)...)
		c.require((waiver.Guard == v1alpha1.GuardCheck) == (waiver.Check != ""), item,
			"needs both `guard: check` and `check: NAME` to waive a cluster check")
	}
	c.require(r.Timeout.Duration >= 10*time.Second && r.Timeout.Duration <= 24*time.Hour, at.Child("timeout"),
		"must be a duration from 10s to 24h")
	c.require(*r.MinReadySeconds >= 0 && *r.MinReadySeconds <= 3600, at.Child("minReadySeconds"), "must be from 0 to 3600")
	if within := r.ConfirmWithin; within != nil {
		c.require(within.Duration >= 30*time.Second && within.Duration <= 168*time.Hour, at.Child("confirmWithin"),
			"must be a duration from 30s to 168h")
	}
	if limit := r.MaxUnavailableWorkers; limit != nil {
		c.require(limit.IntVal >= 1 && limit.IntVal <= 100_000 || percentage.MatchString(limit.StrVal), at.Child("maxUnavailableWorkers"),
			"must be a number from 1 to 100000 without quotes, or a percentage from 1% to 100%")
	}
	for i, own := range r.CustomChecks {
		item := at.Child("customChecks").Index(i)
		c.require(len(own.Name) <= 40 && len(validation.IsDNS1123Label(own.Name)) == 0, item.Child("name"),
			"must be at most 40 lower-case letters, digits and hyphens")
		c.require(len(validation.IsDNS1123Subdomain(own.CronJob)) == 0, item.Child("cronJob"), "must be the name of a CronJob")
	}
	_, invalid := window.Parse(r.Windows, at.Child("windows"))
	return append(c.errs, invalid...)
}

var percentage = regexp.MustCompile(`^(100|[1-9][0-9]?)%$`)
