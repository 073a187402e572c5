package manual

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// CheckGenerated fails unless the page at path has this text. With update, it writes the page first.
func CheckGenerated(t testing.TB, path, text string, update bool) {
	t.Helper()
	text = strings.TrimRight(text, "\n") + "\n"
	if update {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	written, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(written), text); diff != "" {
		t.Errorf("%s is stale; run make baselines\n%s", path, diff)
	}
}

// Row returns one line of a Markdown table.
func Row(cells ...string) string {
	escape := strings.NewReplacer("|", `\|`, "$", `\$`)
	row := "|"
	for _, cell := range cells {
		row += " " + escape.Replace(cell) + " |"
	}
	return row + "\n"
}

// Header returns the first two lines of a Markdown table.
func Header(titles ...string) string {
	return Row(titles...) + "|" + strings.Repeat(" --- |", len(titles)) + "\n"
}

// A Declaration is a type, a struct's field or a string constant in Go source.
type Declaration struct {
	// Name is TYPE.FIELD for a field.
	Name string
	// Doc is its comment, on one line.
	Doc string
	// Type, Value and Group are set for a constant. Group is the comment of its block.
	Type, Value, Group string
}

// Declarations returns those of the package in dir, in the order of its source and without those of its tests.
func Declarations(t testing.TB, dir string) (all []Declaration) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".go") || strings.HasSuffix(entry.Name(), "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, entry.Name()), nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			if block, ok := declaration.(*ast.GenDecl); ok {
				all = append(all, declared(block)...)
			}
		}
	}
	return all
}

func declared(block *ast.GenDecl) (all []Declaration) {
	for _, spec := range block.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			all = append(append(all, Declaration{Name: spec.Name.Name, Doc: oneLine(block.Doc)}), fields(spec)...)
		case *ast.ValueSpec:
			of, typed := spec.Type.(*ast.Ident)
			if !typed || block.Tok != token.CONST {
				continue
			}
			if literal, ok := spec.Values[0].(*ast.BasicLit); ok && literal.Kind == token.STRING {
				value, _ := strconv.Unquote(literal.Value) // The parser has checked it.
				all = append(all, Declaration{spec.Names[0].Name, oneLine(spec.Doc), of.Name, value, oneLine(block.Doc)})
			}
		}
	}
	return all
}

func fields(spec *ast.TypeSpec) (all []Declaration) {
	if content, ok := spec.Type.(*ast.StructType); ok {
		for _, field := range content.Fields.List {
			for _, name := range field.Names {
				all = append(all, Declaration{Name: spec.Name.Name + "." + name.Name, Doc: oneLine(field.Doc)})
			}
		}
	}
	return all
}

func oneLine(comment *ast.CommentGroup) string {
	return strings.Join(strings.Fields(comment.Text()), " ")
}
