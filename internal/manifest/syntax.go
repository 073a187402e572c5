package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	kubeyaml "sigs.k8s.io/yaml"
)

var (
	yamlError     = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced$`)
	jsonStart     = regexp.MustCompile(`^[\s\[]*\{\s*"`)
	jsonCharacter = regexp.MustCompile(`^invalid character '.+?' `)
)

// leftovers are what other tools leave in a file. The parser stumbles over
// them, but often on a later line and always for another reason.
var leftovers = []struct {
	mark       *regexp.Regexp
	cause, fix string
}{
	{regexp.MustCompile(`(?m)^<{7} `), "the file has a merge conflict", "resolve it"},
	{regexp.MustCompile("(?m)^```"), "this is a Markdown code fence", "remove the lines that start with ```"},
	{regexp.MustCompile(`(?m)^[ -]*[\w./-]+:\x{A0}`), "a no-break space follows the colon", "replace it with a plain space"},
	{regexp.MustCompile(`^\s*/[/*]`), "// and /* comments are not valid in JSON or YAML", "remove the comment"},
}

// syntaxProblem explains why a document did not parse. The parser's messages
// are fixed phrases, except for the name of an anchor, which is left out: it
// may be a password that starts with a star.
func syntaxProblem(d *document, err error) Problem {
	line, phrase := splitYAMLError(err)
	if strings.Contains(phrase, "exceeded max depth") {
		return tooDeep(d.origin(max(line, 1)))
	}
	for _, leftover := range leftovers {
		if at := leftover.mark.FindIndex(d.text); at != nil {
			return Problem{Origin: d.origin(lineAt(d.text, at[0])), Cause: leftover.cause, Fix: leftover.fix}
		}
	}
	if p, ok := jsonProblem(d); ok {
		return p
	}
	if anchor := unknownAnchor.FindStringSubmatch(phrase); anchor != nil {
		return Problem{
			Origin: d.origin(lineAt(d.text, bytes.Index(d.text, []byte("*"+anchor[1])))),
			Cause:  "a YAML alias (*name) has no matching anchor (&name) in this document",
			Fix:    "quote a value that starts with *, or define the anchor above it in the same document",
		}
	}
	line = faultLine(d.text, line, phrase)
	if at := templateLine(d.text, line); at > 0 {
		return unrendered(d.origin(at))
	}
	return Problem{Origin: d.origin(line), Cause: "invalid YAML: " + phrase, Fix: syntaxFix(d.text, line, phrase)}
}

func splitYAMLError(err error) (line int, phrase string) {
	parts := yamlError.FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(parts[1])
	return line, parts[2]
}

// faultLine corrects the parser's line. For faults of structure it counts from
// 0, and it names the start of the enclosing block, which may be pages away;
// kubectl's parser names the place where it stopped.
func faultLine(text []byte, line int, phrase string) int {
	switch phrase {
	case "control characters are not allowed":
		line = lineAt(text, bytes.IndexFunc(text, isForbidden))
	case "did not find expected key", "did not find expected '-' indicator":
		line = stopLine(text, line, phrase) + 1
	case "found a tab character that violates indentation", "found a tab character where an indentation space is expected",
		"found unknown escape character":
		line = stopLine(text, line, phrase)
	case "did not find expected ',' or ']'", "did not find expected ',' or '}'",
		"did not find expected node content", "did not find expected <document start>", "found undefined tag handle":
		line++
	}
	return min(max(line, 1), lineAt(text, len(text)-1))
}

// isForbidden reports whether YAML takes a character only as an escape.
func isForbidden(r rune) bool {
	return unicode.IsControl(r) && r != '\t' && r != '\n' && r != 0x85 || r == 0xfffe || r == 0xffff
}

func stopLine(text []byte, fallback int, phrase string) int {
	if _, err := kubeyaml.YAMLToJSON(text); err != nil {
		if line, same := splitYAMLError(err); same == phrase {
			return line
		}
	}
	return fallback
}

func syntaxFix(text []byte, line int, phrase string) string {
	content := lineOf(text, line)
	indent := content[:len(content)-len(bytes.TrimLeft(content, " \t\u00a0"))]
	switch {
	case len(bytes.Trim(indent, " ")) > 0:
		return "indent with plain spaces, not tabs or no-break spaces"
	case strings.Contains(phrase, "control characters"):
		return "remove the character, or write it as an escape in double quotes"
	case strings.Contains(phrase, "escape"):
		return "double the backslash, or use single quotes"
	case strings.Contains(phrase, "end of stream"), strings.Contains(phrase, "','"):
		return "close the quote or bracket that opens here, and check its commas"
	case strings.Contains(phrase, "cannot start any token"):
		return "quote a value that starts with @, % or `"
	}
	return "check the indentation here and just above, and quote any value that holds a colon and a space"
}

func lineOf(text []byte, number int) []byte {
	for line := range bytes.Lines(text) {
		if number--; number == 0 {
			return line
		}
	}
	return nil
}

// jsonProblem speaks of JSON to someone who was writing JSON.
func jsonProblem(d *document) (Problem, bool) {
	if !jsonStart.Match(d.text) {
		return Problem{}, false
	}
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(d.text, new(json.RawMessage)))
	if !ok {
		return Problem{}, false
	}
	phrase := jsonCharacter.ReplaceAllString(syntax.Error(), "unexpected character ")
	phrase, _, _ = strings.Cut(phrase, " in literal")
	return Problem{
		Origin: d.origin(lineAt(d.text, int(syntax.Offset)-1)), Cause: "invalid JSON: " + phrase,
		Fix: "check the commas, quotes and brackets here and just above",
	}, true
}
