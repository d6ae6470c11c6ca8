package state

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"atajo/internal/testkit/must"
)

// steady is the packages that Apply may use, since no version of them changes a result.
// A pattern leaves out those of their names that could.
var steady = map[string]string{
	"bytes": unicodeAware, "strings": unicodeAware, "strconv": `Quote|Unquote|IsPrint|IsGraphic`,
	"time": `^(Now|Since|Until|Local|LoadLocation)$`,
	"cmp":  "", "context": "", "errors": "", "iter": "", "maps": "", "math": "", "reflect": "", "math/bits": "", "slices": "", "sync": "", "sync/atomic": "",
	"encoding/binary": "", "encoding/hex": "", "unicode/utf8": "",
	// Golden logs and rows pin these.
	"crypto/sha256": "", "hash/crc32": "", "github.com/cespare/xxhash/v2": "", "github.com/dchest/siphash": "",
	"github.com/fxamacker/cbor/v2": "", "github.com/cockroachdb/pebble/v2": "",
}

const unicodeAware = `Fold|Fields(Seq)?$|Space|Title|Lower|Upper`

// pinned is what only some of our packages may use, because a fingerprint or a golden
// test holds its results there.
var pinned = map[string]string{
	"golang.org/x/text/unicode/norm": `^atajo/internal/unicode15 `,
	"golang.org/x/net/idna":          `^atajo/internal/unicode15 (Punycode|ToASCII|ToUnicode)$`,
	"encoding/json":                  `^atajo/(core/internal/state|internal/link) `,
	"net/url":                        `^atajo/internal/link QueryEscape$`,
	"net/netip":                      ``,
	// These give back the bytes that were packed, or an error.
	"github.com/klauspost/compress/zstd": `^atajo/core/internal/index (NewReader|WithDecoderMaxMemory|DecodeAll)$`,
	"runtime":                            `^atajo/snapshot KeepAlive$`,
	"runtime/debug":                      `^atajo/snapshot SetPanicOnFault$`,
	// The texts of errors are never stored.
	"fmt":     ` Errorf$|^atajo/snapshot Sprintf$`,
	"strconv": `^atajo/internal/destination Quote$`,
}

func allowed(user string, used types.Object) bool {
	if except, ok := steady[used.Pkg().Path()]; ok && (except == "" || !regexp.MustCompile(except).MatchString(used.Name())) {
		return true
	}
	only, ok := pinned[used.Pkg().Path()]
	return ok && regexp.MustCompile(only).MatchString(user+" "+used.Name())
}

func TestApplyUsesNothingThatChangesWithAVersion(t *testing.T) {
	code := readDeclarations(t)
	const apply = "(*atajo/core/internal/state.Store).Apply"
	paths := map[string]string{apply: "Apply"}
	for queue := []string{apply}; len(queue) > 0; queue = queue[1:] {
		d, path := code[queue[0]], paths[queue[0]]
		for _, used := range d.uses {
			if used.Pkg().Path() == "atajo/core/internal/database" || used.Name() == "beginDigest" {
				continue // the first decides only whether the node stops, and the second only reads
			}
			if !strings.HasPrefix(used.Pkg().Path(), "atajo/") && !isInterfaceMethod(used) && !allowed(d.pkg, used) {
				t.Errorf("%s uses %s, whose results may depend on a version or on the node", path, fullName(used))
			}
			for _, name := range targets(code, used) {
				if paths[name] == "" {
					paths[name], queue = path+" > "+used.Name(), append(queue, name)
				}
			}
		}
	}
	for _, name := range []string{"atajo/internal/unicode15.joinersFit", "atajo/core/internal/index.classify", "atajo/internal/link.AppendFolded"} {
		if paths[name] == "" {
			t.Errorf("the search did not get as far as %s", name)
		}
	}
}

// targets returns the declarations of ours that a use can lead to. For an interface's
// method that is every method of its name, and for an encoder every method that it looks for.
func targets(code map[string]declaration, used types.Object) (names []string) {
	encodes := slices.Contains([]string{"Marshal", "Unmarshal", "Encode", "Decode"}, used.Name())
	if _, ours := code[fullName(used)]; ours {
		return []string{fullName(used)}
	}
	for name := range code {
		_, method, _ := strings.Cut(name, ").")
		// Neither of these two adds to the state.
		if isInterfaceMethod(used) && method == used.Name() && method != "Error" && method != "Close" || encodes && strings.Contains(method, "arshal") {
			names = append(names, name)
		}
	}
	return names
}

func isInterfaceMethod(o types.Object) bool {
	f, ok := o.(*types.Func)
	return ok && f.Signature().Recv() != nil && types.IsInterface(f.Signature().Recv().Type())
}

func fullName(o types.Object) string {
	if f, ok := o.(*types.Func); ok {
		return f.Origin().FullName()
	}
	return o.Pkg().Path() + "." + o.Name()
}

// A declaration is a function or a package's variable, with the others that it names.
type declaration struct {
	pkg  string
	uses []types.Object
}

// readDeclarations returns those of this package and of ours that it imports, by full name.
func readDeclarations(t *testing.T) map[string]declaration {
	listing, err := exec.Command("go", "list", "-deps", "-export", "-json=ImportPath,Dir,GoFiles,Export").Output()
	must.Do(t, err)
	exports, positions, code := map[string]string{}, token.NewFileSet(), map[string]declaration{}
	config := types.Config{Importer: importer.ForCompiler(positions, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })}
	for packages := json.NewDecoder(bytes.NewReader(listing)); packages.More(); { // each comes after its imports
		var p struct {
			ImportPath, Dir, Export string
			GoFiles                 []string
		}
		must.Do(t, packages.Decode(&p))
		if exports[p.ImportPath] = p.Export; !strings.HasPrefix(p.ImportPath, "atajo/") {
			continue
		}
		var files []*ast.File
		for _, name := range p.GoFiles {
			file, err := parser.ParseFile(positions, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
			must.Do(t, err)
			files = append(files, file)
		}
		info := &types.Info{Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}}
		_, err := config.Check(p.ImportPath, positions, files, info)
		must.Do(t, err)
		for _, file := range files {
			ast.Inspect(file, func(node ast.Node) bool {
				var names []*ast.Ident
				switch node := node.(type) {
				case *ast.FuncDecl:
					names = []*ast.Ident{node.Name}
				case *ast.ValueSpec:
					names = node.Names
				}
				for _, name := range names {
					code[fullName(info.Defs[name])] = declaration{p.ImportPath, usesIn(node, info)}
				}
				return names == nil
			})
		}
	}
	return code
}

func usesIn(node ast.Node, info *types.Info) (uses []types.Object) {
	for inner := range ast.Preorder(node) {
		name, _ := inner.(*ast.Ident)
		o := info.Uses[name]
		_, isFunc := o.(*types.Func)
		if v, isVar := o.(*types.Var); (isFunc || isVar && v.Kind() == types.PackageVar) && o.Pkg() != nil {
			uses = append(uses, o)
		}
	}
	return uses
}
