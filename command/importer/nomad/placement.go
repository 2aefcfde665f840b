package nomad

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/tree"
	"github.com/twine/twine/structs"
)

// facts has Twine's name for each of Nomad's attributes that has one.
var facts = map[string]string{
	"node.unique.name": "name", "attr.unique.hostname": "name", "node.datacenter": "datacenter", "node.region": "region",
	"attr.cpu.arch": "arch", "attr.cpu.modelname": "cpu_model", "attr.kernel.version": "kernel",
	"attr.cpu.numcores": "cpu", "attr.cpu.reservablecores": "cpu", "attr.memory.totalbytes": "memory", "attr.kernel.name": "'linux'",
}

var (
	attributePattern = regexp.MustCompile(`^\$\{ *([^{}]*?) *\}$`)
	sizePattern      = regexp.MustCompile(`^(\d+) *([MGT]i?B)$`)
	wordPattern      = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)
	notInLabel       = regexp.MustCompile(`[^A-Za-z0-9._/-]+|^[._/-]+`)
)

// owners returns the blocks whose settings the task has, the nearest first.
func (t *task) owners() []*tree.Node { return []*tree.Node{t.taskBlock, t.groupBlock, t.block} }

func (u *unit) translatePlacement() {
	u.requireDatacenters()
	if pool := u.block.Text("node_pool"); !slices.Contains([]string{"", "default", "all"}, draft.Settle(pool)) {
		u.out.Require = append(u.out.Require, "labels."+u.label(u.block.LineOf("node_pool"), "node_pool")+" == "+literal(pool))
	} else {
		u.block.Fixed("node_pool")
	}
	if u.block.Fixed("type") == "sysbatch" {
		u.spread(u.block.Line, "machine", "1")
	}

	owners := []*tree.Node{u.block, u.groupBlock}
	for _, t := range u.members {
		owners = append(owners, t.taskBlock)
	}
	for _, owner := range owners {
		for _, block := range owner.All("constraint") {
			u.translateConstraint(block)
		}
		if u.out.Type == structs.JobSystem {
			continue
		}

		for _, block := range owner.All("affinity") {
			if condition := u.condition(readRule(block)); condition != "" {
				u.out.Prefer.Set(condition, cmp.Or(block.Text("weight"), "50"))
			}
		}
		for _, block := range owner.All("spread") {
			u.spread(block.Line, u.level(block.Line, block.Text("attribute")), "")
		}
	}
}

// requireDatacenters also admits a machine that names no datacenter where Nomad's default, dc1, would do.
func (u *unit) requireDatacenters() {
	names := u.block.Texts("datacenters")
	settled := draft.Settle(strings.Join(names, "\n"))
	list := u.block.Spliced("datacenters")
	if len(list) == 0 || slices.Contains(list, "*") {
		return
	}

	var condition string
	switch whole := draft.Parts(list[0]); {
	case len(whole) == 1 && whole[0].Kind == draft.Splice && strings.Contains(settled, "*"):
		condition = "datacenter matches '^(" + draft.Refer(draft.Expression, `replace(join("|", `+whole[0].Source+`), "*", ".*")`) + ")$'"
	case len(whole) == 1 && whole[0].Kind == draft.Splice:
		condition = "datacenter in " + draft.Refer(draft.Expression, "jsonencode("+whole[0].Source+")")
	case strings.Contains(settled, "*"):
		condition = "datacenter matches " + literal("^("+strings.ReplaceAll(strings.Join(names, "|"), "*", ".*")+")$")
	default:
		for i, name := range names {
			names[i] = literal(name)
		}
		condition = "datacenter in [" + strings.Join(names, ", ") + "]"
	}

	if slices.Contains(strings.Split(settled, "\n"), "dc1") {
		unnamed := literal(structs.DefaultTopologyLevel)
		if list, is := strings.CutSuffix(condition, "]"); is {
			condition = list + ", " + unnamed + "]"
		} else {
			condition += " || datacenter == " + unnamed
		}
	}
	u.out.Require = append(u.out.Require, condition)
}

// literal returns a text as a string of Twine's expressions.
func literal(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`).Replace(text) + "'"
}

// rule is a constraint or an affinity.
type rule struct {
	line                       int
	attribute, operator, value string
}

func readRule(block *tree.Node) rule {
	r := rule{
		line: block.Line, attribute: block.Fixed("attribute"), operator: cmp.Or(block.Fixed("operator"), "="), value: block.Text("value"),
	}

	// An operator may be written as a field of its own.
	for _, operator := range strings.Fields("distinct_hosts regexp version semver set_contains set_contains_all set_contains_any") {
		if block.Has(operator) {
			r.operator, r.value = operator, block.Text(operator)
		}
	}
	if block.Has("distinct_property") {
		r.operator, r.attribute = "distinct_property", block.Fixed("distinct_property")
	}
	return r
}

func (u *unit) translateConstraint(block *tree.Node) {
	switch r := readRule(block); r.operator {
	case "distinct_hosts":
		if u.out.Type != structs.JobSystem && draft.Settle(r.value) != "false" {
			u.spread(r.line, "machine", "1")
			u.keepApart(block)
		}
	case "distinct_property":
		u.spread(r.line, u.level(r.line, r.attribute), cmp.Or(r.value, "1"))
	default:
		// Every machine of Twine's runs Linux.
		if condition := u.condition(r); condition != "" && condition != "'linux' == 'linux'" && len(u.out.Require) <= structs.MaxRules {
			u.out.Require = append(u.out.Require, condition)
		}
	}
}

// keepApart keeps the groups off each other's machines, if the constraint is the whole job's.
func (u *unit) keepApart(constraint *tree.Node) {
	if u != u.units[0] || u.apart || !slices.Contains(u.block.All("constraint"), constraint) {
		return
	}

	u.apart = true
	for _, other := range u.groups {
		if other != u.group {
			u.out.Settings.Add("apart", other.units[0].out.Name).Set("required", "true")
		}
	}
}

func (u *unit) spread(line int, level, most string) {
	if u.out.Type == structs.JobSystem {
		u.out.Note(line, "the constraint is left out, since a system job runs on every machine that meets require: narrow that")
		return
	}

	if u.spreads[level] == nil {
		u.spreads[level] = u.out.Settings.Add("spread", "").Set("by", draft.Quote(level))
	}
	u.spreads[level].Set("max_per", draft.Bare(most))
}

func (u *unit) level(line int, attribute string) string {
	switch name := attributePattern.ReplaceAllString(attribute, "$1"); {
	case name == "node.unique.id" || facts[name] == "name":
		return "machine"
	case name == "node.datacenter" || name == "node.region":
		return facts[name]
	default:
		label := u.label(line, name)
		if slices.Contains(structs.Levels, structs.Level(label)) {
			u.out.Note(line, `Twine has the level %s of its own: if the agents' -topology gives that, write "%s" in place of the label`,
				label, label)
		}
		return "labels." + label
	}
}

// label returns the label that stands for one of a node's attributes.
func (u *unit) label(line int, attribute string) string {
	name := attribute
	for _, prefix := range []string{"meta.", "attr.", "node."} {
		name = strings.TrimPrefix(name, prefix)
	}

	name = notInLabel.ReplaceAllString(draft.Show(name), "")
	u.out.Note(line, "%s is now a label: start the agents with -label %s=VALUE", attribute, name)
	return name
}

// operand returns one side of a rule as an expression, and its label if it is one.
func (u *unit) operand(line int, text string) (expression, label string) {
	match := attributePattern.FindStringSubmatch(text)
	if match == nil {
		return literal(text), ""
	}
	if fact := facts[match[1]]; fact != "" {
		return fact, ""
	}

	if label = u.label(line, match[1]); wordPattern.MatchString(label) {
		return "labels." + label, label
	}
	return "labels[" + literal(label) + "]", label
}

// condition returns a rule as an expression, or "" if it has none.
func (u *unit) condition(r rule) string {
	left, label := u.operand(r.line, r.attribute)
	right, _ := u.operand(r.line, r.value)
	_, err := strconv.ParseFloat(draft.Settle(r.value), 64)

	operator := cmp.Or(map[string]string{"=": "==", "is": "==", "not": "!="}[r.operator], r.operator)
	ordered := slices.Contains([]string{"<", "<=", ">", ">="}, operator)
	switch numeric := left == "cpu" || left == "memory"; {
	case numeric && (ordered || operator == "==" || operator == "!="):
		return fmt.Sprintf("%s %s %s", left, operator, sizePattern.ReplaceAllString(r.value, "$1 * $2"))
	case numeric:
	case ordered && err == nil:
		return fmt.Sprintf("float(%s) %s %s", left, operator, r.value)
	case ordered || operator == "==" || operator == "!=":
		if left == "'linux'" && operator == "==" && draft.Settle(r.value) != "linux" {
			u.out.Note(r.line, "no machine meets this, since Twine runs only on Linux: take it out of require if the job can run there")
		}
		return fmt.Sprintf("%s %s %s", left, operator, right)
	case operator == "regexp":
		return left + " matches " + right
	case strings.HasPrefix(operator, "set_contains"):
		return setCondition(left, r.value, operator == "set_contains_any")
	case operator == "is_set" && label != "":
		return literal(label) + " in labels"
	case operator == "is_not_set" && label != "":
		return "!(" + literal(label) + " in labels)"
	}

	u.out.Note(r.line,
		"the rule with the operator %s is left out: label the machines that meet it, and name the label in require or prefer", r.operator)
	return ""
}

// setCondition tests a list with commas for all of the members, or for any.
func setCondition(list, members string, anyOne bool) string {
	var tests []string
	for member := range strings.SplitSeq(members, ",") {
		tests = append(tests, list+" matches "+literal("(^|,) *"+regexp.QuoteMeta(strings.TrimSpace(member))+" *(,|$)"))
	}

	if anyOne {
		return strings.Join(tests, " || ")
	}
	return strings.Join(tests, " && ")
}
