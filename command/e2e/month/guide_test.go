package month

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

// step is one thing that a reader of the guide does. It has a file, an act or a command.
//
//   - A block whose first line is a comment with a file's name is that file.
//   - An HTML comment is an act, for what the text says and no command does, such as "power off: m5 m6".
//   - Any other block of sh is one command, which must succeed.
//   - In a block of console, each line after "$ " is a command. It must succeed unless "echo $?" follows it, and print the lines
//     below it. With "eventually" after the block's language, it is repeated until it does.
type step struct {
	line int

	file, content string
	act           string

	command    string
	output     []string
	mayFail    bool
	eventually bool
}

var (
	fileName = regexp.MustCompile(`\A(?:#!.*\n)?# ([\w-]+\.\w+)\n`)
	comment  = regexp.MustCompile(`\A<!-- (.*) -->\n\z`)
	hostRow  = regexp.MustCompile("`(\\w+)` (10\\.0\\.0\\.\\d+)")
)

// addressesIn returns the address of each host that the guide's table names.
func addressesIn(guide string) map[string]string {
	addresses := map[string]string{}
	for _, match := range hostRow.FindAllStringSubmatch(guide, -1) {
		addresses[match[1]] = match[2]
	}
	return addresses
}

// stepsIn refuses a block that it does not understand, so that none is passed over.
func stepsIn(guide string) (steps []step, err error) {
	source := []byte(guide)
	err = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering || node.Type() != ast.TypeBlock || !node.IsRaw() || node.Lines().Len() == 0 {
			return ast.WalkContinue, nil
		}

		var info []string
		if fenced, ok := node.(*ast.FencedCodeBlock); ok && fenced.Info != nil {
			info = strings.Fields(string(fenced.Info.Value(source)))
		}
		line := 1 + strings.Count(guide[:node.Lines().At(0).Start], "\n")

		found, err := stepsOfBlock(line, strings.Join(info, " "), string(node.Lines().Value(source)))
		steps = append(steps, found...)
		return ast.WalkContinue, err
	})
	return steps, err
}

func stepsOfBlock(line int, info, content string) ([]step, error) {
	switch name, act := fileName.FindStringSubmatch(content), comment.FindStringSubmatch(content); {
	case name != nil:
		return []step{{line: line, file: name[1], content: content}}, nil
	case act != nil:
		return []step{{line: line, act: act[1]}}, nil
	case info == "sh":
		return []step{{line: line, command: content}}, nil
	case (info == "console" || info == "console eventually") && strings.HasPrefix(content, "$ "):
		return stepsOfConsole(line, content, info != "console"), nil
	}
	return nil, fmt.Errorf("line %d: this block is no file, command or act:\n%s", line, content)
}

func stepsOfConsole(line int, content string, eventually bool) (steps []step) {
	for i, row := range strings.Split(strings.TrimSuffix(content, "\n"), "\n") {
		command, isCommand := strings.CutPrefix(row, "$ ")
		if command == "echo $?" && len(steps) > 0 {
			steps[len(steps)-1].mayFail = true
		}

		if isCommand {
			steps = append(steps, step{line: line + i, command: command, eventually: eventually})
		} else {
			steps[len(steps)-1].output = append(steps[len(steps)-1].output, row)
		}
	}
	return steps
}

// missing returns the first stated line that the output lacks, after those before it.
// Each must be a whole line, but for its spacing, and "…" stands for any text.
func missing(stated []string, output string) (string, bool) {
	lines := strings.Split(output, "\n")
	for _, want := range stated {
		if strings.Trim(want, " …") == "" {
			continue
		}

		pattern := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(squeeze(want)), "…", ".*") + "$")
		found := slices.IndexFunc(lines, func(line string) bool { return pattern.MatchString(squeeze(line)) })
		if found < 0 {
			return want, true
		}
		lines = lines[found+1:]
	}
	return "", false
}

func squeeze(line string) string { return strings.Join(strings.Fields(line), " ") }
