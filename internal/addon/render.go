package addon

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/specfile"
)

const (
	maxObjects    = 512
	maxValueBytes = 4096
	// maxFilledBytes bounds what all values add, since one may stand in any number of places.
	maxFilledBytes = 8 << 20
)

type object = unstructured.Unstructured

// Rendered is what an Addon is to have in the cluster.
type Rendered struct {
	// Version is empty for a package that has none.
	Version string
	Objects []*object
}

// Source is a package, with what it is to be filled in from.
type Source struct {
	Files Files
	// values, if not nil, stand in for the spec's, and repository is the default for its imageRepository.
	values     map[string]string
	repository string
}

// Validate repeats, for an Addon from a file, what the API server checks and rendering would not.
func Validate(a *v1alpha1.Addon) error {
	switch spec := a.Spec; {
	case len(validation.IsDNS1123Subdomain(a.Name)) > 0 || len(a.Name) > validation.LabelValueMaxLength:
		return fmt.Errorf("metadata.name %q must be a name of at most 63 lower-case letters, digits, dots and dashes", a.Name)
	case (spec.Package == "") == (spec.Source == nil):
		return errors.New("spec needs exactly one of package and source")
	case spec.Package != "" && spec.Package != v1alpha1.PackageNodeLocalDNS:
		return fmt.Errorf("spec.package %q is not built in; only %s is", spec.Package, v1alpha1.PackageNodeLocalDNS)
	case spec.Version != "" && spec.Channel != "":
		return errors.New("spec may have only one of version and channel")
	}
	return nil
}

// Render does no I/O. Its errors are Problems.
func Render(a *v1alpha1.Addon, source Source) (*Rendered, error) {
	r, err := source.Files.pick(a.Spec)
	if err != nil {
		return nil, Problem{v1alpha1.ReasonInvalidSpec, err}
	}
	objects, err := r.render(a, source)
	if err != nil && r.version != "" {
		err = fmt.Errorf("version %s: %w", r.version, err)
	}
	if err != nil {
		return nil, Problem{v1alpha1.ReasonInvalidSpec, err}
	}
	return &Rendered{r.version, objects}, nil
}

func (r *release) render(a *v1alpha1.Addon, source Source) ([]*object, error) {
	values, err := source.values, error(nil)
	if values == nil {
		declared, errDeclared := one[map[string]*string](r.files[valuesFile])
		if errDeclared != nil {
			return nil, fmt.Errorf("%s: %w", r.keys[valuesFile], errDeclared)
		}
		values, err = resolve(declared, a.Spec.Values)
		if err != nil {
			return nil, err
		}
	}
	objects, err := r.load()
	switch {
	case err != nil:
		return nil, err
	case len(objects) == 0: // all would be pruned
		return nil, errors.New("the package has no object")
	case len(objects) > maxObjects:
		return nil, fmt.Errorf("the package has %d objects, and may have %d", len(objects), maxObjects)
	}
	if err := fill(objects, values); err != nil {
		return nil, err
	}
	repository := a.Spec.ImageRepository
	if repository == "" {
		repository = source.repository
	}
	moveImages(objects, repository)
	for i, patch := range a.Spec.Patches {
		objects, err = applyPatch(objects, patch)
		if err != nil {
			return nil, fmt.Errorf("spec.patches[%d]: %w", i, err)
		}
	}
	if len(objects) == 0 {
		return nil, errors.New("spec.patches leave no object")
	}
	seen := map[identity]bool{}
	for _, o := range objects {
		if seen[identify(Reference(o))] {
			return nil, fmt.Errorf("the package has %s twice", Describe(Reference(o)))
		}
		seen[identify(Reference(o))] = true
		claim(o, a.Name)
	}
	return objects, nil
}

func (r *release) load() (objects []*object, _ error) {
	for _, name := range kustomizationFiles {
		if r.files[name] != nil {
			return r.kustomize(name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.files)) {
		switch suffix := path.Ext(name); {
		case name == valuesFile, suffix == ".md", suffix == ".txt":
		case suffix == ".yaml", suffix == ".yml", suffix == ".json":
			found, err := parse(r.files[name])
			if err != nil {
				return nil, fmt.Errorf("%s: %w", r.keys[name], err)
			}
			objects = append(objects, found...)
		default: // passing over a misspelt one would prune its objects
			return nil, fmt.Errorf("%s: a key must end in .yaml, .yml or .json, or in .md or .txt if it is no manifest", r.keys[name])
		}
	}
	return objects, nil
}

func parse(data []byte) ([]*object, error) {
	texts, err := specfile.Objects(data)
	objects := make([]*object, len(texts))
	for i := 0; i < len(texts) && err == nil; i++ {
		objects[i] = &object{}
		err = objects[i].UnmarshalJSON(texts[i])
	}
	return objects, err
}

// resolve lays the given values over the declared ones, of which those that are nil have no default.
func resolve(declared map[string]*string, given map[string]string) (map[string]string, error) {
	values, names := map[string]string{}, slices.Sorted(maps.Keys(declared))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, known := declared[name]; !known {
			return nil, fmt.Errorf("spec.values: the package has no value %q; its values are %s", name, listed(names))
		}
	}
	for _, name := range names {
		value, found := given[name]
		if !found && declared[name] == nil {
			return nil, fmt.Errorf("spec.values.%s is needed, since the package has no default for it", name)
		} else if !found {
			value = *declared[name]
		}
		values[name] = value
		if len(value) > maxValueBytes {
			return nil, fmt.Errorf("spec.values.%s is longer than %d bytes", name, maxValueBytes)
		}
	}
	return values, nil
}

var placeholder = regexp.MustCompile(`\$\{[^${}]+\}`)

// fill works on parsed strings, so no value can add to an object's structure. Other names, as in a script, stay.
func fill(objects []*object, values map[string]string) error {
	added := 0
	for _, o := range objects {
		editStrings(o.Object, nil, func(_ []string, text string) string {
			return placeholder.ReplaceAllStringFunc(text, func(match string) string {
				value, declared := values[match[2:len(match)-1]]
				added += len(value)
				if !declared || added > maxFilledBytes {
					return match
				}
				return value
			})
		})
	}
	if added > maxFilledBytes {
		return fmt.Errorf("its values fill in more than %d MiB", maxFilledBytes>>20)
	}
	return nil
}

func moveImages(objects []*object, repository string) {
	for _, o := range objects {
		editStrings(o.Object, nil, func(keys []string, text string) string {
			if n := len(keys); repository == "" || n < 2 || keys[n-1] != "image" || keys[n-2] != "containers" && keys[n-2] != "initContainers" {
				return text
			}
			return repository + "/" + text[strings.LastIndex(text, "/")+1:]
		})
	}
}

// editStrings gives edit each string of a JSON value, with the keys that lead to it.
func editStrings(value any, keys []string, edit func(keys []string, text string) string) any {
	switch value := value.(type) {
	case string:
		return edit(keys, value)
	case []any:
		for i := range value {
			value[i] = editStrings(value[i], keys, edit)
		}
	case map[string]any:
		for key := range value {
			value[key] = editStrings(value[key], append(keys, key), edit)
		}
	}
	return value
}

// claim labels an object, and takes out what a dump of it has from the cluster.
func claim(o *object, addon string) {
	for _, field := range []string{"resourceVersion", "uid", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(o.Object, "metadata", field)
	}
	delete(o.Object, "status")
	if labels, _, _ := unstructured.NestedFieldNoCopy(o.Object, "metadata", "labels"); labels == nil {
		o.SetLabels(map[string]string{})
	}
	// SetLabels would drop them all over one that is no string. The API server names that one.
	_ = unstructured.SetNestedField(o.Object, addon, "metadata", "labels", v1alpha1.AddonLabel)
}
