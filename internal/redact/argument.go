package redact

import (
	"regexp"
	"slices"
	"strings"
)

// withLogin matches a URL that has a user or a query, either of which may be a token.
var withLogin = regexp.MustCompile(`(?i)https?://(?:[^/\s]*@|\S*\?)`)

// Reveals reports whether a command line's argument, such as a URL or KEY=VALUE,KEY=VALUE, may give a secret value away.
func (k Known) Reveals(argument string) bool {
	if withLogin.MatchString(argument) || slices.ContainsFunc(credentials(argument), func(text string) bool { return !trivial(text) }) {
		return true
	}
	for assignment := range strings.SplitSeq(argument, ",") {
		_, given, _ := strings.Cut(assignment, "=")
		for _, value := range k.Values {
			inside := !trivial(given) && (strings.Contains(value.Text, given) || inBase64(value.Text) == given)
			if inside || given != "" && given == value.Text || !value.Setting() && !trivial(value.Text) && strings.Contains(argument, value.Text) {
				return true
			}
		}
	}
	return false
}
