package engine

import (
	"go/ast"
	"go/parser"
	"go/token"
	"testing"
)

// The handlers cannot be made without a cluster, so this goes by the source.
func TestEveryActionOfABundlesPlanHasAHandler(t *testing.T) {
	inspect := func(path string, visit func(ast.Node)) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			visit(node)
		}
	}
	handled, actions := map[string]bool{}, 0
	inspect("execute.go", func(node ast.Node) {
		if entry, ok := node.(*ast.KeyValueExpr); ok {
			if key, ok := entry.Key.(*ast.SelectorExpr); ok {
				handled[key.Sel.Name] = true
			}
		}
	})
	inspect("../event/plan.go", func(node ast.Node) {
		if constant, ok := node.(*ast.ValueSpec); ok {
			if kind, ok := constant.Type.(*ast.Ident); ok && kind.Name == "Action" {
				if actions++; !handled[constant.Names[0].Name] {
					t.Errorf("%s has no handler", constant.Names[0])
				}
			}
		}
	})
	if actions != len(handled) {
		t.Errorf("there are %d actions and %d handlers", actions, len(handled))
	}
}
