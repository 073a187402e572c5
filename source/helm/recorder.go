package helm

import (
	"reflect"
	"slices"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
)

var randomFunctions = []string{
	"randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes", "uuidv4",
	"bcrypt", "htpasswd", "encryptAES", "genPrivateKey",
	"genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
}

// A randomCall is one call of a random function.
type randomCall struct {
	function string
	// inputs are the texts among its arguments, and parts those of its result:
	// one, or a certificate and its key.
	inputs, parts []string
	// traced is true if a later render is to be given the same result.
	traced bool
	// kept is true if parts are the live values.
	kept bool
	// detached is true if its CA is now a live one whose key is gone, so that it
	// can only be generated again from the first render's arguments.
	detached  bool
	firstArgs []reflect.Value
}

// A recorder holds the random values of a chart's first render, and replays them to later
// ones. Helm renders in a fixed order, so a call is known by its number.
type recorder struct {
	calls []*randomCall
	byID  map[callID]*randomCall
}

type callID struct {
	function string
	number   int
}

func newRecorder() *recorder { return &recorder{byID: map[callID]*randomCall{}} }

// functions returns those for one render. They are wrapped by reflection, since
// the type of a certificate is private to sprig.
func (r *recorder) functions(now time.Time) template.FuncMap {
	functions, originals := template.FuncMap{"now": func() time.Time { return now }}, sprig.TxtFuncMap()
	for _, name := range randomFunctions {
		original, count := reflect.ValueOf(originals[name]), 0
		functions[name] = reflect.MakeFunc(original.Type(), func(args []reflect.Value) []reflect.Value {
			count++
			return r.replay(callID{name, count}, original, args)
		}).Interface()
	}
	return functions
}

func (r *recorder) replay(c callID, original reflect.Value, args []reflect.Value) []reflect.Value {
	d := r.byID[c]
	if d == nil {
		d = &randomCall{function: c.function, firstArgs: args}
		r.byID[c], r.calls = d, append(r.calls, d)
	}
	if d.detached {
		args = d.firstArgs
	}
	inputs := textsOf(args...)
	// New inputs mean that an earlier random value was given its live value.
	if d.kept || d.traced && slices.Equal(inputs, d.inputs) {
		return resultsOf(original.Type(), d.parts)
	}
	results := original.Call(args)
	d.inputs, d.parts = inputs, textsOf(results[0])
	return results
}

// textFields returns v if it is a string, or the fields of a certificate.
func textFields(v reflect.Value) []reflect.Value {
	switch v.Kind() {
	case reflect.String:
		return []reflect.Value{v}
	case reflect.Struct:
		return []reflect.Value{v.FieldByName("Cert"), v.FieldByName("Key")}
	}
	return nil
}

func textsOf(values ...reflect.Value) (all []string) {
	for _, v := range values {
		for _, field := range textFields(v) {
			all = append(all, field.String())
		}
	}
	return all
}

func resultsOf(function reflect.Type, parts []string) []reflect.Value {
	results := make([]reflect.Value, function.NumOut())
	for i := range results {
		results[i] = reflect.New(function.Out(i)).Elem()
	}
	for i, field := range textFields(results[0]) {
		field.SetString(parts[i])
	}
	return results
}
