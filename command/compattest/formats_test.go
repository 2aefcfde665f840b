package compattest

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/constant"
	"go/types"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

// The stored fixtures prove that old data opens, but only for the fields that they happen to fill. This has every key of
// every record: in logs, snapshots and data dirs, between members, and in the JSON that only the command line prints.
//
// A line begins with the name of a Go type that is not public. When that is renamed or moved, change its lines to match.
func TestTheKeysOfFormatsAreKept(t *testing.T) {
	var today facts
	for dir, pkg := range product(t) {
		if !strings.HasPrefix(dir, "command/importer") { // Its formats are others'.
			today = append(today, formatFacts(pkg)...)
		}
	}
	checkRecord(t, "formats", today)
}

func TestChangesOfFormatsAreToldApart(t *testing.T) {
	const before = `
		type phase int
		const (waiting phase = iota; done)
		type inner struct { Size int }
		type grant struct { Epoch uint64 'codec:"epoch"'; Phase phase 'codec:"phase"'; Parts []inner 'codec:"parts"' }
		func (*grant) Kind() string { return "grant" }`

	for _, change := range []struct {
		from, to string
		breaks   bool
	}{
		{"Size int", "Size int; More bool", false},
		{"; done", "; done; failed", false},
		{"Size int", "Bytes int", true},
		{`"epoch"`, `"serial"`, true},
		{"Epoch uint64", "Epoch string", true},
		{"; done", "; failed; done", true},
		{`return "grant"`, `return "give"`, true},
	} {
		after := strings.Replace(before, change.from, change.to, 1)
		checkChange(t, change.to, formatFacts(sample(t, before)), formatFacts(sample(t, after)), change.breaks)
	}
}

// formats collects the facts of types, and of those that they hold.
type formats struct {
	facts

	seen map[types.Type]bool
}

func formatFacts(pkg *packages.Package) facts {
	found := formats{seen: map[types.Type]bool{}}

	for _, file := range pkg.Syntax {
		for _, declaration := range file.Decls {
			if function, ok := declaration.(*ast.FuncDecl); ok {
				found.addKind(pkg.TypesInfo, function)
			}
		}
	}

	// The record of the Go API has the public types. Those that are stored come in with what holds them.
	public := slices.Contains(publicPackages, dirOf(pkg.Types))
	for object := range declared(pkg.Types) {
		if _, isType := object.(*types.TypeName); isType && tagged(object.Type()) && (!public || !object.Exported()) {
			found.shapeOf(object.Type())
		}
	}
	return found.facts
}

// addKind adds the stored name of a state machine's command, if the function returns one.
func (f *formats) addKind(info *types.Info, function *ast.FuncDecl) {
	if function.Name.Name != "Kind" || function.Recv == nil || len(function.Body.List) != 1 {
		return
	}

	if statement, ok := function.Body.List[0].(*ast.ReturnStmt); ok && info.Types[statement.Results[0]].Value != nil {
		receiver := info.TypeOf(function.Recv.List[0].Type)
		f.add("%s is of the kind %s", strings.TrimPrefix(goType(receiver), "*"), info.Types[statement.Results[0]].Value)
		f.shapeOf(receiver)
	}
}

func tagged(t types.Type) bool {
	fields, _ := t.Underlying().(*types.Struct)
	for i := 0; fields != nil && i < fields.NumFields(); i++ {
		if keyOf(fields.Tag(i)) != "" {
			return true
		}
	}
	return false
}

func keyOf(tag string) string {
	key, _, _ := strings.Cut(cmp.Or(reflect.StructTag(tag).Get("codec"), reflect.StructTag(tag).Get("json")), ",")
	return key
}

// shapeOf says how a value is written, without the names of Go types where it can.
func (f *formats) shapeOf(t types.Type) string {
	if named, ok := types.Unalias(t).(*types.Named); ok && named.Obj().Pkg() != nil {
		if !strings.HasPrefix(named.Obj().Pkg().Path(), module) {
			return goType(named)
		}
		f.addNamed(named.Origin())
		if named.TypeArgs().Len() > 0 {
			f.addFields(goType(named), named)
		}
	}

	switch underlying := t.Underlying().(type) {
	case *types.Pointer:
		return f.shapeOf(underlying.Elem())
	case *types.Slice:
		return "[]" + f.shapeOf(underlying.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", underlying.Len(), f.shapeOf(underlying.Elem()))
	case *types.Map:
		return fmt.Sprintf("map[%s]%s", f.shapeOf(underlying.Key()), f.shapeOf(underlying.Elem()))
	case *types.Struct:
		return "record"
	default:
		return goType(underlying)
	}
}

func (f *formats) addNamed(named *types.Named) {
	if f.seen[named] {
		return
	}
	f.seen[named] = true
	f.addFields(goType(named), named)

	if slices.Contains(publicPackages, dirOf(named.Obj().Pkg())) {
		return
	}
	for object := range declared(named.Obj().Pkg()) {
		switch value, ok := object.(*types.Const); {
		case !ok || value.Type() != named:
		case value.Val().Kind() == constant.String:
			f.add("%s may be %s", goType(named), value.Val().ExactString())
		default:
			f.add("%s writes %s as %s", goType(named), value.Name(), value.Val())
		}
	}
}

func (f *formats) addFields(name string, t types.Type) {
	if pointer, ok := t.(*types.Pointer); ok {
		t = pointer.Elem()
	}

	fields, _ := t.Underlying().(*types.Struct)
	for i := 0; fields != nil && i < fields.NumFields(); i++ {
		field, key := fields.Field(i), keyOf(fields.Tag(i))
		switch {
		case key == "" && field.Embedded():
			f.addFields(name, field.Type())
		case key != "-" && field.Exported():
			key = cmp.Or(key, field.Name())
			f.add("%s has %q, %s", name, key, f.shapeOf(field.Type()))
			if inner, unnamed := field.Type().(*types.Struct); unnamed {
				f.addFields(name+"."+key, inner)
			}
		}
	}
}
