package helm

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestHooksThatShareANameAreToldApart(t *testing.T) {
	object := func(kind, events, data string) string {
		annotations := ""
		if events != "" {
			annotations = fmt.Sprintf(", annotations: {helm.sh/hook: %q}", events)
		}
		return fmt.Sprintf("kind: %s\nmetadata: {name: a%s}\ndata: %s\n", kind, annotations, data)
	}
	for name, test := range map[string]struct{ objects, want []string }{
		"a Job of both phases runs twice": {
			[]string{object("Job", "pre-upgrade,post-upgrade,post-install", "x")}, []string{"a pre-upgrade,post-install", "a-post post-upgrade"},
		},
		"an account of both phases stays one": {[]string{object("ServiceAccount", "pre-install,post-install", "x")}, []string{"a pre-install,post-install"}},
		"two Jobs":                            {[]string{object("Job", "pre-install", "x"), object("Job", "pre-upgrade", "y")}, []string{"a pre-install", "a-pre-upgrade pre-upgrade"}},
		"an ordinary Job keeps its name":      {[]string{object("Job", "pre-install", "x"), object("Job", "", "y")}, []string{"a-pre-install pre-install", "a "}},
		"equal hooks become one":              {[]string{object("Secret", "pre-upgrade", "x"), object("Secret", "pre-install", "x")}, []string{"a pre-install,pre-upgrade"}},
		"an equal ordinary object stands in":  {[]string{object("Secret", "pre-install", "x"), object("Secret", "", "x")}, []string{"a "}},
		"but not after a delete":              {[]string{object("Secret", "post-delete", "x"), object("Secret", "", "x")}, []string{"a post-delete", "a "}},
		"different content is not dropped":    {[]string{object("Secret", "pre-install", "x"), object("Secret", "", "y")}, []string{"a pre-install", "a "}},
	} {
		all, err := distinguishHooks(documents(map[string]string{"t.yaml": strings.Join(test.objects, "---\n")}, nil), "default")
		var got []string
		for _, d := range all {
			written := &document{Document: d.Document}
			got = append(got, written.object().GetName()+" "+strings.Join(written.events(), ","))
		}
		if diff := cmp.Diff(test.want, got); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}
