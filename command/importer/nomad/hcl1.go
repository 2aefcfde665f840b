package nomad

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/hcl/ast"
	"github.com/hashicorp/hcl/hcl/parser"
	"github.com/hashicorp/hcl/hcl/token"

	"github.com/twine/twine/command/importer/tree"
	"github.com/twine/twine/structs/jobspec"
)

// readHCL1 reads the older syntax, in which keys may be quoted and "${...}" is plain text.
func readHCL1(text string) (root *tree.Node, err error) {
	// The library reports a malformed string or number by a panic.
	defer func() {
		if fault := recover(); fault != nil {
			root, err = nil, fmt.Errorf("%v", fault)
		}
	}()

	file, err := parser.Parse([]byte(text))
	if err != nil {
		return nil, err
	}
	root = &tree.Node{Line: 1}
	return root, fillFromHCL1(root, file.Node, 0)
}

func fillFromHCL1(n *tree.Node, value ast.Node, depth int) error {
	if depth > jobspec.MaxDepth {
		return errors.New("it is nested too deeply")
	}

	var inner []ast.Node
	switch value := value.(type) {
	case *ast.LiteralType:
		if n.Value, n.Heredoc = wordOf(value.Token), value.Token.Type == token.HEREDOC; n.Heredoc {
			n.Value = strings.TrimRight(n.Value, " \t") // That is the indentation of its closing word.
		}
	case *ast.ObjectType:
		return fillFromHCL1(n, value.List, depth)
	case *ast.ListType:
		n.Shape, inner = tree.List, value.List
		for _, element := range value.List {
			n.Children = append(n.Children, &tree.Node{Line: element.Pos().Line})
		}
	case *ast.ObjectList:
		n.Shape = tree.Block
		for _, item := range value.Items {
			child := &tree.Node{Key: wordOf(item.Keys[0].Token), Line: item.Pos().Line}
			if len(item.Keys) > 1 {
				child.Label = wordOf(item.Keys[1].Token)
			}
			n.Children, inner = append(n.Children, child), append(inner, item.Val)
		}
	}

	for i, child := range n.Children {
		if err := fillFromHCL1(child, inner[i], depth+1); err != nil {
			return err
		}
	}
	return nil
}

func wordOf(word token.Token) string {
	if word.Type == token.STRING || word.Type == token.HEREDOC {
		return fmt.Sprint(word.Value())
	}
	return word.Text
}
