package sourceset

import (
	"slices"
	"testing"

	"github.com/slipway-k8s/slipway/source/helm"
)

func TestSetFileIsMovedAsHelmReadsIt(t *testing.T) {
	move := func(path string) string {
		if path == "new.txt" {
			return ""
		}
		return `C:\base/` + path
	}
	for given, want := range map[string][]string{
		`a=one.txt,b=two.txt`:   {`a=C:\\base/one.txt`, `b=C:\\base/two.txt`},
		`a=new.txt,b=two.txt`:   {`b=C:\\base/two.txt`},
		`a=one\,two.txt`:        {`a=C:\\base/one\,two.txt`},
		`a\,b\=c=one.txt`:       {`a\,b\=c=C:\\base/one.txt`},
		`a={one.txt,two.txt}`:   {`a={C:\\base/one.txt,C:\\base/two.txt}`},
		`a={new.txt,two.txt}`:   {`a={C:\\base/two.txt}`},
		`a={new.txt},b=two.txt`: {`b=C:\\base/two.txt`},
	} {
		moved := Set{Chart: helm.Chart{Ref: "web", Repo: "https://charts.test", SetFile: []string{given}}}.Moved(move)
		if got := moved.Chart.SetFile; !slices.Equal(got, want) {
			t.Errorf("%s became %q, want %q", given, got, want)
		}
	}
}
