package compattest

import (
	"fmt"
	"go/types"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

var publicPackages = []string{"structs", "api", "api/scheduler", "api/taskcontrol"}

// isKey matches the structs that programs may compare and use as keys. Any other may gain a list.
var isKey = regexp.MustCompile(`ID$|\.Topology$`)

func TestTheGoAPIIsKept(t *testing.T) {
	var today facts
	for _, dir := range publicPackages {
		today = append(today, goFacts(product(t)[dir].Types)...)
	}
	checkRecord(t, "go", today)
}

func TestChangesOfTheGoAPIAreToldApart(t *testing.T) {
	const before = `
		type Job struct { Name string 'json:"name"'; hidden int }
		type JobID struct { shard int }
		func (j Job) Valid() bool { return true }
		type Decider interface { Decide(job Job) }
		func Run(name string) error { return nil }
		const Running, MaxJobs = "running", 10`

	for _, change := range []struct {
		from, to string
		breaks   bool
	}{
		{"hidden int", "Tags []string", false},
		{", 10", ", 11", false},
		{", 10", ", 9", true},
		{"const Running", "func Stop() {}\nconst Running", false},
		{"shard int", "shard []int", true},
		{"Name string", "Title string", true},
		{"Name string", "Name int", true},
		{`"name"`, `"title"`, true},
		{"(j Job)", "(j *Job)", true},
		{"Decide(job Job)", "Decide(job Job); Close()", true},
		{"name string)", "name string, more ...int)", true},
		{`"running"`, `"started"`, true},
	} {
		after := strings.Replace(before, change.from, change.to, 1)
		checkChange(t, change.to, goFacts(sample(t, before).Types), goFacts(sample(t, after).Types), change.breaks)
	}
}

func goFacts(pkg *types.Package) (found facts) {
	for object := range declared(pkg) {
		if !object.Exported() {
			continue
		}

		name := dirOf(pkg) + "." + object.Name()
		switch object := object.(type) {
		case *types.Const:
			found.add("%s is a constant %s", name, goType(object.Type()))
			if strings.HasPrefix(object.Name(), "Max") {
				found.add("%s%s%s", name, atLeast, object.Val())
			} else {
				found.add("%s = %s", name, object.Val().ExactString())
			}
		case *types.TypeName:
			found = append(found, goTypeFacts(name, object.Type())...)
		case *types.Var:
			found.add("%s is a variable %s", name, goType(object.Type()))
		case *types.Func:
			found.add("%s is a %s", name, goType(object.Type()))
		}
	}
	return found
}

func goTypeFacts(name string, t types.Type) (found facts) {
	if alias, ok := t.(*types.Alias); ok {
		found.add("%s is an alias of %s", name, goType(alias.Rhs()))
		return found
	}
	if named, ok := t.(*types.Named); ok && named.TypeParams().Len() > 0 {
		found.add("%s has the type parameters %s", name, goTypeParameters(named.TypeParams()))
	}

	switch underlying := t.Underlying().(type) {
	case *types.Interface:
		var methods []string
		for method := range underlying.Methods() {
			methods = append(methods, method.Name()+" "+goType(method.Type()))
		}
		found.add("%s is an interface of exactly {%s}", name, strings.Join(methods, "; "))
		return found
	case *types.Struct:
		found.add("%s is a struct", name)
		if types.Comparable(t) && isKey.MatchString(name) {
			found.add("%s is comparable", name)
		}
		found = append(found, goFieldFacts(name, underlying)...)
	default:
		found.add("%s is a type of %s", name, goType(underlying))
	}

	for receiver, set := range map[string]types.Type{"values": t, "pointers": types.NewPointer(t)} {
		for method := range types.NewMethodSet(set).Methods() {
			if method.Obj().Exported() {
				found.add("%s.%s is a method of %s, %s", name, method.Obj().Name(), receiver, goType(method.Type()))
			}
		}
	}
	return found
}

func goFieldFacts(name string, fields *types.Struct) (found facts) {
	for i := range fields.NumFields() {
		field := fields.Field(i)
		if !field.Exported() {
			continue
		}

		fact := fmt.Sprintf("%s.%s is a field %s", name, field.Name(), goType(field.Type()))
		if field.Embedded() {
			fact += ", embedded"
		}
		if key, _, _ := strings.Cut(reflect.StructTag(fields.Tag(i)).Get("json"), ","); key != "" {
			fact += fmt.Sprintf(", %q in JSON", key)
		}
		found = append(found, fact)
	}
	return found
}

// goType leaves out the names of parameters, which callers do not depend on.
func goType(t types.Type) string {
	signature, ok := t.(*types.Signature)
	if !ok {
		return types.TypeString(t, dirOf)
	}

	parameters, results := goTypes(signature.Params()), goTypes(signature.Results())
	if signature.Variadic() {
		parameters += "..."
	}
	return strings.TrimSuffix(fmt.Sprintf("func%s(%s) (%s)", goTypeParameters(signature.TypeParams()), parameters, results), " ()")
}

func goTypes(tuple *types.Tuple) string {
	var names []string
	for variable := range tuple.Variables() {
		names = append(names, goType(variable.Type()))
	}
	return strings.Join(names, ", ")
}

func goTypeParameters(list *types.TypeParamList) (text string) {
	for parameter := range list.TypeParams() {
		text += fmt.Sprintf("[%s %s]", parameter, goType(parameter.Constraint()))
	}
	return text
}
