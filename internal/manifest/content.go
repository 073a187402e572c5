package manifest

import (
	"bytes"
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-k8s/slipway/internal/advice"
)

// LFSFix is the fix for a Git LFS pointer.
const LFSFix = "run git lfs pull in a local clone and use that clone, because Slipway does not download LFS files"

var (
	lfsText = regexp.MustCompile(`\A\x{FEFF}?version https://git-lfs\S+\s+(ext-\S+ \S+\s+)*oid \S+\s+size \d+\s*\z`)
	// sopsText matches one encrypted value, a whole encrypted file, and a value within
	// other text. That last must have the lengths of a real one, which examples lack.
	sopsText = regexp.MustCompile(`\AENC\[AES256_GCM,[^\]]*\]\s*\z|mac"?\s*[:=]\s*"?ENC\[AES256_GCM,data:[\w+/=]+,iv:|` +
		`ENC\[AES256_GCM,data:[\w+/=]*,iv:[\w+/=]{44},tag:[\w+/=]{24},type:`)
)

// IsLFSPointer reports whether data is what Git holds in place of a file in LFS.
func IsLFSPointer(data []byte) bool {
	const longest = 1024 // by the specification
	return len(data) <= longest && lfsText.Match(data)
}

// checkContent finds the values that are SOPS ciphertext or a Git LFS pointer,
// as when another tool has put a file into an object without knowing either.
func checkContent(o *Object, text []byte) (problems Problems) {
	check := func(path string, value []byte) {
		switch {
		case IsLFSPointer(value):
			problems = append(problems, o.problemAt(path, path+" is a Git LFS pointer, not the file itself", LFSFix))
		case bytes.Contains(value, []byte(sopsValue)) && sopsText.Match(value) && !keepsCiphertext(o):
			problems = append(problems, o.problemAt(path, path+" is encrypted with SOPS",
				"decrypt its file before it goes into the object, as "+advice.SOPS.String()+" does for "+advice.Kustomize.String()+" and "+advice.Chart.String()+"; "+
					"if it is decrypted in the cluster, add the annotation "+CiphertextAnnotation+`: "true"`))
		}
	}
	if bytes.Contains(text, []byte(sopsValue)) || bytes.Contains(text, []byte("git-lfs")) {
		eachString("", o.Object, func(path, value string) { check(path, []byte(value)) })
	}
	if field := map[string]string{"Secret": "data", "ConfigMap": "binaryData"}[o.GetKind()]; field != "" {
		eachString(field, o.Object[field], func(path, value string) {
			decoded, _ := base64.StdEncoding.DecodeString(value) // the API server judges the encoding
			check(path, decoded)
		})
	}
	return problems[:min(len(problems), 1)] // the rest mostly come from the same file
}

// keepsCiphertext holds for an object that something in the cluster decrypts,
// and for a CRD, whose descriptions may give examples.
func keepsCiphertext(o *Object) bool {
	return o.GetKind() == "SopsSecret" || o.GetKind() == "CustomResourceDefinition" ||
		StringAt(o.Object, "metadata", "annotations", CiphertextAnnotation) == "true"
}

// eachString visits the strings in a value, with their paths as Locate takes them.
func eachString(path string, value any, visit func(path, value string)) {
	switch v := value.(type) {
	case string:
		visit(strings.TrimPrefix(path, "."), v)
	case []any:
		for i, item := range v {
			eachString(path+"["+strconv.Itoa(i)+"]", item, visit)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if strings.Contains(key, ".") {
				eachString(path+"["+key+"]", v[key], visit)
			} else {
				eachString(path+"."+key, v[key], visit)
			}
		}
	}
}
