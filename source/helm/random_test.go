package helm

import "testing"

func TestALiveValueIsFoundInEditedText(t *testing.T) {
	for _, c := range []struct{ text, live, want string }{
		{"NEWNEW", "any length at all", "any length at all"},
		{"NEWNEW\n", "oldold\n", "oldold"},
		{"pg://app:NEWNEW@db", "pg://app:oldold@db", "oldold"},
		{"pg://admin:NEWNEW@db2", "pg://app:oldold@db", "oldold"},
		{"a=XXXXXX\nlevel=debug\nb=NEWNEW\n", "a=yyyyyy\nb=oldold\n", "oldold"},
		{"pg://app:NEWNEW@db", "pg://app:short@db", ""},
		{"b=NEWNEW", "", ""},
	} {
		if got := counterpart("NEWNEW", c.text, c.live); got != c.want {
			t.Errorf("%q in %q: got %q, want %q", c.text, c.live, got, c.want)
		}
	}
}

func TestALiveFieldIsKeptOnlyIfNothingElseInItChanged(t *testing.T) {
	for _, c := range []struct {
		live any
		a, b string
		want bool
	}{
		{"anything else", "abc1", "xyz2", true},
		{"key=old debug=true", "key=abc debug=true", "key=xyz debug=true", true},
		{"key=old debug=true", "key=abc debug=false", "key=xyz debug=false", false},
		{"key=old debug=true", "key=abc", "key=xyz", false},
		{"key=old a=no b=yes", "key=abc a=yes b=no", "key=xyz a=yes b=no", false},
		{"az1vbGQgbj0x", "az1hYmMgbj0y", "az14eXogbj0y", false}, // n=1 and n=2, in base64
		{nil, "abc", "xyz", false},
	} {
		if got := isAnotherRender(c.live, c.a, c.b); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
