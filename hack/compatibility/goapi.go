package main

import (
	"fmt"
	"go/token"
	"go/types"
	"io/fs"
	"strings"

	"golang.org/x/exp/apidiff"
)

// compareAPIs returns the incompatible changes to the public packages.
func compareAPIs(oldTree, newTree fs.FS) (problems []string, _ error) {
	before, err := loadAPI(oldTree)
	if err != nil {
		return nil, fmt.Errorf("read the released Go API: %w", err)
	}
	after, err := loadAPI(newTree)
	if err != nil {
		return nil, fmt.Errorf("read the Go API: %w", err)
	}
	for _, change := range apidiff.Changes(merge(before), merge(after)).Changes {
		if !change.Compatible {
			problems = append(problems, strings.ReplaceAll(change.Message, exportedPrefix, ""))
		}
	}
	return problems, nil
}

// exportedPrefix makes a name such as "reconciler.Run" count as exported.
const exportedPrefix = "Exported·"

// merged is one package with a copy of all that the public packages export.
//
// apidiff looks inside a type only if the package that it compares declares it. Given our packages one by one, it
// would report a type that has moved behind an alias, and miss a field that an internal type has lost.
type merged struct {
	*types.Package
	copies map[*types.Named]*types.Named
}

func merge(a *api) *types.Package {
	m := merged{types.NewPackage("merged", "merged"), map[*types.Named]*types.Named{}}
	for _, dir := range a.publicDirs() {
		for _, object := range exported(a.packages[dir]) {
			m.Scope().Insert(m.object(object))
		}
	}
	return m.Package
}

func nameOf(object types.Object) string {
	return exportedPrefix + strings.TrimPrefix(object.Pkg().Path(), module) + "." + object.Name()
}

func (m merged) object(object types.Object) types.Object {
	name, copied := nameOf(object), m.copy(object.Type())
	switch object := object.(type) {
	case *types.Const:
		return types.NewConst(token.NoPos, m.Package, name, copied, object.Val())
	case *types.Func:
		return types.NewFunc(token.NoPos, m.Package, name, copied.(*types.Signature))
	case *types.TypeName:
		if named, isNamed := copied.(*types.Named); isNamed && !object.IsAlias() {
			return named.Obj()
		}
		return types.NewTypeName(token.NoPos, m.Package, name, copied)
	}
	return types.NewVar(token.NoPos, m.Package, name, copied)
}

// copy returns a type that refers to the merged package wherever the original refers to one of ours. Generic functions
// and instances of generic types are left as they are, so apidiff compares the types in them by name.
func (m merged) copy(original types.Type) types.Type {
	switch t := types.Unalias(original).(type) {
	case *types.Named:
		if t.Obj().Pkg() == nil || !strings.HasPrefix(t.Obj().Pkg().Path(), module) || t.TypeArgs().Len() > 0 {
			return t
		}
		return m.named(t)
	case *types.Pointer:
		return types.NewPointer(m.copy(t.Elem()))
	case *types.Slice:
		return types.NewSlice(m.copy(t.Elem()))
	case *types.Array:
		return types.NewArray(m.copy(t.Elem()), t.Len())
	case *types.Chan:
		return types.NewChan(t.Dir(), m.copy(t.Elem()))
	case *types.Map:
		return types.NewMap(m.copy(t.Key()), m.copy(t.Elem()))
	case *types.Signature:
		if t.TypeParams().Len() > 0 {
			return t
		}
		return m.signature(nil, t)
	case *types.Struct:
		var fields []*types.Var
		for field := range t.Fields() {
			fields = append(fields, types.NewField(token.NoPos, m.Package, field.Name(), m.copy(field.Type()), field.Embedded()))
		}
		return types.NewStruct(fields, nil)
	case *types.Interface:
		return m.methodSet(nil, t)
	default:
		return t
	}
}

func (m merged) named(original *types.Named) *types.Named {
	if m.copies[original] != nil {
		return m.copies[original]
	}
	copied := types.NewNamed(types.NewTypeName(token.NoPos, m.Package, nameOf(original.Obj()), nil), nil, nil)
	m.copies[original] = copied // The type may refer to itself.
	if methods, isInterface := original.Underlying().(*types.Interface); isInterface {
		copied.SetUnderlying(m.methodSet(types.NewParam(token.NoPos, m.Package, "", copied), methods))
		return copied
	}
	copied.SetUnderlying(m.copy(original.Underlying()))
	for method := range original.Methods() {
		var receiver types.Type = copied
		if _, isPointer := method.Signature().Recv().Type().(*types.Pointer); isPointer {
			receiver = types.NewPointer(copied)
		}
		signature := m.signature(types.NewParam(token.NoPos, m.Package, "", receiver), method.Signature())
		copied.AddMethod(types.NewFunc(token.NoPos, m.Package, method.Name(), signature))
	}
	return copied
}

// methodSet copies an interface. The receiver, if there is one, gives apidiff the name to report it by.
func (m merged) methodSet(receiver *types.Var, original *types.Interface) *types.Interface {
	if !original.IsMethodSet() {
		return original
	}
	var methods []*types.Func
	for method := range original.Methods() {
		methods = append(methods, types.NewFunc(token.NoPos, m.Package, method.Name(), m.signature(receiver, method.Signature())))
	}
	return types.NewInterfaceType(methods, nil)
}

func (m merged) signature(receiver *types.Var, original *types.Signature) *types.Signature {
	return types.NewSignatureType(receiver, nil, nil, m.tuple(original.Params()), m.tuple(original.Results()), original.Variadic())
}

func (m merged) tuple(original *types.Tuple) *types.Tuple {
	var values []*types.Var
	for value := range original.Variables() {
		values = append(values, types.NewParam(token.NoPos, m.Package, value.Name(), m.copy(value.Type())))
	}
	return types.NewTuple(values...)
}
