// Package schema pins the Go declarations that decide a stored format, as the lines of a text file.
// A sample pins only the fields that it happens to use; such a file pins them all.
package schema

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"atajo/internal/testkit/must"
)

// Pin fails unless a file has exactly some lines, in any order. Nothing writes the file, so no line is lost by accident.
func Pin(t *testing.T, path string, lines []string) {
	t.Helper()
	text, err := os.ReadFile(path)
	must.Do(t, err)
	pinned := strings.Split(strings.TrimSpace(string(text)), "\n")
	if lost := without(pinned, lines); lost != "" {
		t.Errorf("stored data depends on these lines of %s, in which only a Go name may change:\n%s", path, lost)
	}
	if added := without(lines, pinned); added != "" {
		t.Errorf("add these lines to %s:\n%s", path, added)
	}
}

func without(all, others []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(all), func(line string) bool { return slices.Contains(others, line) }), "\n")
}

// Fields returns a line for each field that is stored with some values: its name, its keys and its type.
// It fails if the package under test declares a struct with cbor tags that none of them holds.
func Fields(t *testing.T, values ...any) []string {
	t.Helper()
	w := walk{seen: map[string]bool{}}
	for _, v := range values {
		w.shape(reflect.TypeOf(v))
	}
	for _, object := range declared(t, ".") {
		name := object.Pkg().Name() + "." + object.Name()
		if _, isType := object.(*types.TypeName); isType && strings.Contains(object.Type().Underlying().String(), "cbor:") && !w.seen[name] {
			t.Errorf("%s has cbor tags, and is not among the stored values of this test", name)
		}
	}
	slices.Sort(w.lines)
	return w.lines
}

type walk struct {
	seen  map[string]bool
	lines []string
}

// shape returns a type as an encoder sees it, and notes the fields of its structs.
func (w *walk) shape(of reflect.Type) string {
	switch of.Kind() {
	case reflect.Pointer:
		return "*" + w.shape(of.Elem())
	case reflect.Slice:
		return "[]" + w.shape(of.Elem())
	case reflect.Array:
		return fmt.Sprintf("[%d]%s", of.Len(), w.shape(of.Elem()))
	case reflect.Map:
		return "map[" + w.shape(of.Key()) + "]" + w.shape(of.Elem())
	case reflect.Struct:
		name := regexp.MustCompile(`[\w/]+/`).ReplaceAllString(of.String(), "") // of a type argument
		if !w.seen[name] {
			generic, _, _ := strings.Cut(name, "[")
			w.seen[name], w.seen[generic] = true, true
			w.fields(name, of)
		}
		return name
	}
	return of.Kind().String()
}

func (w *walk) fields(name string, of reflect.Type) {
	var isArray bool
	for field := range of.Fields() {
		key := regexp.MustCompile(`^(\d+),keyasint`).ReplaceAllString(field.Tag.Get("cbor"), "#$1")
		isArray = isArray || key == ",toarray"
		switch {
		case key == "-" || !field.IsExported() && !field.Anonymous:
			continue
		case isArray:
			key = fmt.Sprintf("[%d]", field.Index[0]-1)
		case key == "": // CBOR then goes by the JSON form
			key = fmt.Sprintf("%q", field.Tag.Get("json"))
		}
		if patch := field.Tag.Get("patch"); patch != "" {
			key += ",patch=" + patch
		}
		w.lines = append(w.lines, fmt.Sprintf("%s.%s %s %s", name, field.Name, key, w.shape(field.Type)))
	}
}

// Constants returns a line for each constant of the package in dir whose name or type matches a pattern.
func Constants(t *testing.T, dir, pattern string) (lines []string) {
	t.Helper()
	matches := regexp.MustCompile(pattern).MatchString
	for _, object := range declared(t, dir) {
		if c, ok := object.(*types.Const); ok && (matches(c.Name()) || matches(c.Type().String())) {
			lines = append(lines, fmt.Sprintf("%s.%s = %s", c.Pkg().Name(), c.Name(), c.Val().ExactString()))
		}
	}
	return lines
}

// declared reads a package without its imports, so whatever rests on those is invalid.
func declared(t *testing.T, dir string) (all []types.Object) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	must.Do(t, err)
	var files []*ast.File
	set := token.NewFileSet()
	for _, path := range paths {
		if !strings.HasSuffix(path, "_test.go") {
			file, err := parser.ParseFile(set, path, nil, parser.SkipObjectResolution)
			must.Do(t, err)
			files = append(files, file)
		}
	}
	config := types.Config{IgnoreFuncBodies: true, Error: func(error) {}}
	pkg, _ := config.Check(files[0].Name.Name, set, files, nil)
	for _, name := range pkg.Scope().Names() {
		all = append(all, pkg.Scope().Lookup(name))
	}
	return all
}
