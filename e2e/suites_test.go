package e2e

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// This file has no build tag, so `make test` runs it. A test that is in no suite would never run.
func TestEachTestIsInOneSuite(t *testing.T) {
	suites, err := os.ReadFile("suites.txt")
	if err != nil {
		t.Fatal(err)
	}
	var listed []string
	for line := range strings.Lines(string(suites)) {
		if words := strings.Fields(line); len(words) > 0 && !strings.HasPrefix(line, "#") {
			listed = append(listed, words[1:]...)
		}
	}
	slices.Sort(listed)
	if diff := cmp.Diff(clusterTests(t), listed); diff != "" {
		t.Errorf("the tests (-in the source +in suites.txt):\n%s", diff)
	}
}

// clusterTests returns the sorted names of the other tests in this directory.
func clusterTests(t *testing.T) []string {
	paths, err := filepath.Glob("*_test.go")
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			if function, ok := declaration.(*ast.FuncDecl); ok && function.Recv == nil && strings.HasPrefix(function.Name.Name, "Test") {
				names = append(names, function.Name.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(names, func(name string) bool { return name == "TestMain" || name == t.Name() })
}
