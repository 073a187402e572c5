package redact

import "testing"

func TestAnArgumentThatMayGiveASecretAwayIsKnown(t *testing.T) {
	known := Known{Values: []Value{{Path: "data.dsn", Text: "db://app/x7Tq-92kd/main"}, {Path: "data.pin", Text: "42"}, {Path: "data.token", Text: "k8Zp-41vw"}}}
	for argument, want := range map[string]bool{
		"manifests/app.yaml":                       false,
		"https://charts.example/app.tgz#sha256=ab": false,
		"git@git.example:team/app.git":             false,
		"replicas=2,crds.enabled=true":             false,
		"auth.token=false":                         false,
		"replicas=2,login=x7Tq-92kd":               true,
		"users={ann,x7Tq-92kd}":                    true,
		"tokens={only-hashed,b}":                   true,
		"hosts={a.example,b.example}":              false,
		"https://files.example/k8Zp-41vw/app.yaml": true,
		"code=42":                                true,
		"admin.password=only-hashed":             true,
		"https://ghp-token@git.example/app.git":  true,
		"https://files.example/app.yaml?sig=abc": true,
		"env={db://app/x7Tq-92kd/main}":          true,
	} {
		if got := known.Reveals(argument); got != want {
			t.Errorf("%s: %t, want %t", argument, got, want)
		}
	}
}
