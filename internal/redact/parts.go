package redact

import (
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// shortest keeps a value such as "1" from blotting out every message.
	shortest = 4
	// shortestLine does the same for the lines of a longer value that have several words.
	shortestLine = 8
	// longestInHex is the size of a key. Nobody prints a file in hexadecimal.
	longestInHex = 128
)

// A rarity says how unlikely a text is to stand somewhere by chance.
type rarity int

const (
	// common is a setting, such as a user's name or a line of a configuration file.
	common rarity = iota
	// word is a credential that is an ordinary word, such as the password "admin".
	word
	unique
)

// A part is a text by which a value is recognised.
type part struct {
	text   string
	rarity rarity
	of     Value
}

const credentialName = `(?:password|passwd|passphrase|pass|pwd|secret|token|[\w.-]key|auth|credentials?|salt)`

var (
	credentialKey = regexp.MustCompile(`(?i)` + credentialName + `$`)
	settingKey    = regexp.MustCompile(`(?i)(?:user|login|name|namespace|host|server|addr|address|domain|port|url|uri|endpoint|database|db|schema|region|bucket|email|type|mode|level|path|version)$`)
	// assignment finds a credential in a configuration file, JSON or a connection string.
	assignment = regexp.MustCompile(`(?i)(` + credentialName + `)["']?[ \t]*[:=][ \t]*("(?:[^"\\]|\\.)*"|'[^']*'|[^\s"',;&{}\[\]]+)`)
	inURL      = regexp.MustCompile(`://[^/\s:@]*:([^\s/]+)@`)

	oneWord = regexp.MustCompile(`^(?:[A-Z]?[a-z]{1,10}|\d{1,5})$`)
	// shortName matches the likes of kube-system.
	shortName = regexp.MustCompile(`^[a-z]{1,8}[-_.][a-z]{1,8}$`)
	// address matches names, hosts, paths and URLs that have nothing made up in them.
	address = regexp.MustCompile(`^/?(?:[A-Z]?[a-z]{0,20}\d{0,5}[a-z]?(?:[-_./:@]+|$))+$`)
	// generated matches a line of a key.
	generated    = regexp.MustCompile(`^[\w+/=]{24,}$`)
	certificates = regexp.MustCompile(`-----BEGIN CERTIFICATE-----[\w+/=\s]*-----END CERTIFICATE-----`)
)

// trivial reports whether a value is too short or too usual to look for.
func trivial(text string) bool {
	return len(text) < shortest || len(text) <= len("false") && slices.Contains([]string{"true", "false", "null"}, strings.ToLower(text))
}

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// parts returns the texts that give a value away: all of it, each line, and each credential inside.
func parts(value Value) (all []part) {
	seen := map[string]rarity{}
	add := func(text string, r rarity) {
		if earlier, ok := seen[text]; !ok || earlier < r {
			seen[text], all = r, append(all, part{text, r, value})
		}
	}
	trimmed, r := strings.TrimSpace(value.Text), value.rarity()
	if trivial(trimmed) {
		return nil
	}
	add(value.Text, r)
	add(trimmed, r)
	add(strings.Join(strings.Fields(trimmed), " "), r)
	if len(value.Text) <= longestInHex {
		add(hex.EncodeToString([]byte(value.Text)), r)
	}
	for line := range strings.Lines(trimmed) {
		for _, credential := range credentials(line) {
			add(credential, Value{Text: credential}.rarity())
		}
	}
	if !strings.Contains(trimmed, "\n") {
		return all
	}
	for line := range strings.Lines(certificates.ReplaceAllString(trimmed, "")) {
		switch line = strings.TrimSpace(line); {
		case strings.HasPrefix(line, "-----"):
		case generated.MatchString(line):
			add(line, unique)
		case len(line) >= shortestLine, !strings.ContainsAny(line, " :=") && !oneWord.MatchString(line):
			add(line, common)
		}
	}
	return all
}

// rarity goes by the value and by its key. A value without a key is known to be a credential.
func (v Value) rarity() rarity {
	text, credential := strings.TrimSpace(v.Text), v.Path == "" || credentialKey.MatchString(v.Path)
	switch {
	case oneWord.MatchString(text) && credential:
		return word
	case oneWord.MatchString(text),
		!credential && shortName.MatchString(text) && !credentialKey.MatchString(text),
		!credential && settingKey.MatchString(v.Path) && address.MatchString(text) && !inURL.MatchString(text),
		strings.TrimSpace(certificates.ReplaceAllString(text, "")) == "":
		return common
	}
	return unique
}

// credentials returns the passwords and tokens inside a value, such as a URL or a Docker configuration.
func credentials(text string) (found []string) {
	if !strings.ContainsAny(text, ":=") {
		return nil
	}
	for _, m := range inURL.FindAllStringSubmatch(text, -1) {
		plain, _ := url.PathUnescape(m[1]) // if it is not escaped, it is known as it stands
		found = append(found, m[1], plain)
	}
	for _, m := range assignment.FindAllStringSubmatch(text, -1) {
		value, err := strconv.Unquote(m[2])
		if err != nil {
			value = strings.Trim(m[2], `"'`)
		}
		found = append(found, value)
		if login, err := base64.StdEncoding.DecodeString(value); err == nil && strings.EqualFold(m[1], "auth") {
			_, password, _ := strings.Cut(string(login), ":")
			found = append(found, password)
		}
	}
	return found
}
