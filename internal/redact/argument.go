package redact

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// withLogin matches a URL that has a user or a query, either of which may be a token.
	withLogin = regexp.MustCompile(`(?i)https?://(?:[^/\s]*@|\S*\?)`)
	// credentialList matches the start of a list of credentials, or an item of one.
	credentialList = regexp.MustCompile(`(?i)` + credentialName + `s?(?:=\{|\[\d+\]=)`)
)

// Reveals reports whether a command line's argument, such as a URL or KEY=VALUE,KEY=VALUE, may give a secret value away.
func (k Known) Reveals(argument string) bool {
	if withLogin.MatchString(argument) || credentialList.MatchString(argument) || slices.ContainsFunc(credentials(argument), func(text string) bool { return !trivial(text) }) {
		return true
	}
	var given []string
	_, values, _ := strings.Cut(argument, "=")
	for part := range strings.FieldsFuncSeq(values, func(r rune) bool { return strings.ContainsRune(",{}", r) }) {
		_, after, _ := strings.Cut(part, "=") // all but the first may follow a key of their own
		given = append(given, part, after)
	}
	return slices.ContainsFunc(k.Values, func(value Value) bool {
		return slices.ContainsFunc(given, value.holds) || !value.Setting() && !trivial(value.Text) && strings.Contains(argument, value.Text)
	})
}

func (v Value) holds(text string) bool {
	return text != "" && (text == v.Text || text == inBase64(v.Text)) || !trivial(text) && strings.Contains(v.Text, text)
}
