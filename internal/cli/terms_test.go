package cli

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/slipway-k8s/slipway/internal/advice"
)

var (
	flagInText = regexp.MustCompile(`(?:^|[^\w-])(--[a-z][a-z0-9-]*|-[fk]\b)`)
	// command matches a command to run, which has its flags whoever prints it.
	command = regexp.MustCompile("\\b(slipway|kubectl|helm|flux) [a-z%][^;`]*")
)

// ownFlags returns the flags of all commands, with their dashes.
func ownFlags() map[string]bool {
	root, flags := newApp("slipway", nil, io.Discard, io.Discard).root(), map[string]bool{}
	note := func(f *pflag.Flag) { flags["--"+f.Name], flags["-"+f.Shorthand] = true, true }
	root.PersistentFlags().VisitAll(note)
	for _, cmd := range root.Commands() {
		cmd.Flags().VisitAll(note)
	}
	return flags
}

// suggests reports whether a node is a call that makes a command to run.
func suggests(node ast.Node) bool {
	call, ok := node.(*ast.CallExpr)
	if !ok {
		return false
	}
	method, ok := call.Fun.(*ast.SelectorExpr)
	return ok && slices.Contains([]string{"Command", "CommandOr", "Quoted", "suggest"}, method.Sel.Name)
}

// literals calls visit for each string in a Go file, apart from the arguments of a command to run.
func literals(t *testing.T, path string, visit func(at token.Position, text string)) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	ast.Inspect(file, func(node ast.Node) bool {
		if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			text, _ := strconv.Unquote(literal.Value) // it has been parsed
			visit(files.Position(literal.Pos()), text)
		}
		return !suggests(node)
	})
}

// libraryLiterals is literals for all of the product but the command line.
func libraryLiterals(t *testing.T, visit func(at token.Position, text string)) {
	err := filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		switch name := filepath.ToSlash(path); {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{"../../.git", "../../lab", "../../internal/cli", "../../internal/cmd"}, name):
			return filepath.SkipDir
		case name == "../../pulumi/internal/provider/suggest.go": // it gives commands their flags, as suggest.go here does
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go"):
			literals(t, path, visit)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyTheCommandLineNamesItsFlags(t *testing.T) {
	flags := ownFlags()
	libraryLiterals(t, func(at token.Position, text string) {
		for _, match := range flagInText.FindAllStringSubmatch(command.ReplaceAllString(text, ""), -1) {
			// Those that are passed over are Helm's and kubectl's.
			if flags[match[1]] && !strings.HasPrefix(text, "; add --no-hooks, or the chart's") && !strings.HasPrefix(text, " --type=merge --patch=") {
				t.Errorf("%s names %s: use an advice.Term", at, match[1])
			}
		}
	})
}

func TestACommandToRunCanTakeTheUsersFlags(t *testing.T) {
	// A command that follows these words, or that gets its arguments appended, is there to be pasted and is not just mentioned.
	toPaste := regexp.MustCompile("(\\b[Rr]un:?|with:) `?(kubectl|flux|slipway|helm (rollback|list)) |^(kubectl|helm|slipway) (\\w+ )?$")
	libraryLiterals(t, func(at token.Position, text string) {
		// The header of a backup is read later, and elsewhere.
		if toPaste.MatchString(text) && !strings.Contains(text, "# Restore it with:") {
			t.Errorf("%s suggests a command that would act on the current context: use an advice.Program", at)
		}
	})
}

func TestEveryOptionThatAMessageCanNameIsAFlag(t *testing.T) {
	flags := ownFlags()
	notOptions := []advice.Term{advice.GitCredentials, advice.OtherUser, advice.RunAgain, advice.Verb, advice.Separator, "fmt", "⟦", "⟧", " ", "a longer "}
	literals(t, "../advice/term.go", func(at token.Position, text string) {
		matches := flagInText.FindAllStringSubmatch(terms[advice.Term(text)], -1)
		unknown := slices.ContainsFunc(matches, func(match []string) bool { return !flags[match[1]] })
		if (matches == nil || unknown) && !slices.Contains(notOptions, advice.Term(text)) {
			t.Errorf("%s: terms has no flag for %q", at, text)
		}
	})
}
