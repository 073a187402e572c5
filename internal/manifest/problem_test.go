package manifest

import (
	"errors"
	"testing"
)

func TestProblemsThatCallersTellApartHaveAReason(t *testing.T) {
	for name, c := range map[string]struct {
		text   string
		reason Reason
		object ID
	}{
		"only a comment":    {"# nothing\n", NoObjects, ID{}},
		"two declarations":  {widget + "a: 1\n---\n" + widget + "a: 2\n", DeclaredTwice, mustParse(t, widget)[0].ID()},
		"any other problem": {widget + "a: [", 0, ID{}},
	} {
		_, err := Parse([]File{{Name: "a.yaml", Data: []byte(c.text)}})
		if got, _ := errors.AsType[Problems](err); len(got) != 1 || got[0].Reason != c.reason || got[0].Object != c.object {
			t.Errorf("%s: got %#v", name, got)
		}
	}
}
