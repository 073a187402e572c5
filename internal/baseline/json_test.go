package baseline

import (
	"go/constant"
	"go/types"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// The documents are found by their constants, so a new kind cannot be forgotten.
func TestBaselineOfTheJSONOutput(t *testing.T) {
	packages := load(t)
	report := packages[module+"/internal/report"].Scope()
	promises := []string{"apiVersion = " + report.Lookup("APIVersion").(*types.Const).Val().String()}
	for _, kind := range constants(report.Lookup("Kind").Type().(*types.Named)) {
		promises = append(promises, shape(constant.StringVal(kind.Val()), kind.Type().(*types.Named).TypeArgs().At(0), "", nil)...)
	}
	for _, id := range constants(packages[module+"/internal/diagnose"].Scope().Lookup("ID").Type().(*types.Named)) {
		promises = append(promises, "Report.findings[].id = "+id.Val().ExactString())
	}
	for _, name := range []string{"check", "validate"} {
		for _, id := range constants(packages[module+"/internal/"+name].Scope().Lookup("ID").Type().(*types.Named)) {
			promises = append(promises, "CheckReport.findings[].id = "+id.Val().ExactString())
		}
	}
	Check(t, "../../api/json.txt", promises, *update)
}

// constants returns those of a type that its own package declares.
func constants(of *types.Named) (found []*types.Const) {
	for _, object := range exported(of.Obj().Pkg()) {
		c, isConstant := object.(*types.Const)
		if named, ok := object.Type().(*types.Named); ok && isConstant && named.Origin() == of {
			found = append(found, c)
		}
	}
	return found
}

// shape describes what report's encoder writes for a type, and names no Go type: those may change.
func shape(path string, t types.Type, optional string, within []types.Type) (promises []string) {
	t = types.Unalias(t)
	if pointer, ok := t.(*types.Pointer); ok {
		return shape(path, pointer.Elem(), optional, within)
	}
	if t.String() == "time.Time" {
		return []string{path + " time" + optional}
	}
	if slices.Contains(within, t) {
		return []string{path + " recursive" + optional}
	}
	switch content := t.Underlying().(type) {
	case *types.Struct:
		return append(members(path, content, append(within, t)), path+" object"+optional)
	case *types.Slice:
		// A list is always there.
		return shape(path+"[]", content.Elem(), "", within)
	case *types.Map:
		return shape(path+".*", content.Elem(), optional, within)
	}
	if named, ok := t.(*types.Named); ok {
		for _, value := range constants(named) {
			promises = append(promises, path+" = "+value.Val().ExactString())
		}
	}
	return append(promises, path+" "+t.Underlying().String()+optional)
}

func members(path string, fields *types.Struct, within []types.Type) (promises []string) {
	for i := range fields.NumFields() {
		field, optional := fields.Field(i), ""
		name, option, _ := strings.Cut(reflect.StructTag(fields.Tag(i)).Get("json"), ",")
		if option != "" {
			optional = " optional"
		}
		switch {
		case name == "" && field.Embedded():
			promises = append(promises, shape(path, field.Type(), "", within)...)
		case name != "" && name != "-":
			promises = append(promises, shape(path+"."+name, field.Type(), optional, within)...)
		}
	}
	// The caller says whether the object that embeds another is optional.
	return slices.DeleteFunc(promises, func(promise string) bool { return promise == path+" object" })
}
