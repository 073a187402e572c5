package manifest

import (
	"encoding/base64"
	"strconv"
	"strings"
	"testing"
)

func TestCiphertextAndPointersInsideAnObjectAreRefused(t *testing.T) {
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("0", 64) + "\nsize 12\n"
	value := "ENC[AES256_GCM,data:Yw==,iv:" + strings.Repeat("A", 43) + "=,tag:" + strings.Repeat("A", 22) + "==,type:str]"
	file := "[sops]\nmac     = ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]\n"
	encoded := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	configMap, secret := head("v1", "ConfigMap", "a"), head("v1", "Secret", "a")
	for name, c := range map[string]struct{ text, want string }{
		"a value":             {configMap + "data:\n  k: " + value, "in.yaml:5: data.k is encrypted with SOPS"},
		"a value in a URL":    {head("a.test/v1", "Widget", "a") + "spec:\n  urls:\n  - pg://u:" + value + "@db", "in.yaml:6: spec.urls[0] is encrypted"},
		"a file":              {configMap + "data:\n  a.ini: " + strconv.Quote(file), "in.yaml:5: data[a.ini] is encrypted"},
		"a file in base64":    {secret + "data: {k: " + encoded(file) + "}", "is encrypted with SOPS"},
		"a pointer":           {configMap + "data: {k: " + strconv.Quote(pointer) + "}", "data.k is a Git LFS pointer"},
		"a pointer in base64": {configMap + "binaryData: {k: " + encoded(strings.ReplaceAll(pointer, "\n", "\r\n")) + "}", "Git LFS pointer"},
		"a mention of both":   {configMap + "data: {k: " + strconv.Quote("see ENC[AES256_GCM,data:...] and "+pointer) + "}", ""},
		"a SopsSecret":        {head("a.test/v1", "SopsSecret", "a") + "spec:\n  k: " + value, ""},
		"on request":          {"{apiVersion: v1, kind: Secret, metadata: {name: a, annotations: {" + CiphertextAnnotation + ": 'true'}}, data: {k: " + encoded(file) + "}}", ""},
	} {
		bundle, err := Parse([]File{{Name: "in.yaml", Data: []byte(c.text)}})
		// The agent applies the objects that come with an error.
		if c.want == "" && err != nil || c.want != "" && (err == nil || !strings.Contains(err.Error(), c.want) || len(bundle.Objects) > 0) {
			t.Errorf("%s: got %d objects and %v, want %q", name, len(bundle.Objects), err, c.want)
		}
	}
}
